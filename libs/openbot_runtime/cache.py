"""A cache for answers that come from another service or from disk."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class TtlCache(Generic[K, V]):
    """Loads a key once however many ask, keeps no failure, and never serves a stale answer."""

    def __init__(
        self, load: Callable[[K], Coroutine[Any, Any, V]], *, seconds: float = 5, max_size: int = 10_000
    ) -> None:
        self._load = load
        self._seconds = seconds
        self._max_size = max_size
        self._entries: OrderedDict[K, tuple[float, asyncio.Task[V]]] = OrderedDict()

    def get(self, key: K) -> Awaitable[V]:
        clock = time.monotonic()
        entry = self._entries.get(key)
        if entry is None or entry[0] <= clock:
            entry = self._start(key, clock)
        task = entry[1]
        return task if task.done() else asyncio.shield(task)

    def invalidate(self, key: K) -> None:
        self._entries.pop(key, None)

    def on_hint(self: "TtlCache[str, V]", key: str) -> None:
        """A listener for the bus, whose empty hint says that anything may have changed."""
        if key:
            self.invalidate(key)
        else:
            self.clear()

    def clear(self) -> None:
        self._entries.clear()

    def _start(self, key: K, clock: float) -> tuple[float, asyncio.Task[V]]:
        entries = self._entries
        entries.pop(key, None)
        while entries and (len(entries) >= self._max_size or next(iter(entries.values()))[0] <= clock):
            entries.popitem(last=False)
        # Age counts from the question, since the answer may be that old when it arrives.
        entry = entries[key] = (clock + self._seconds, asyncio.create_task(self._load(key)))

        def drop_failure(task: asyncio.Task[V]) -> None:
            if (task.cancelled() or task.exception()) and entries.get(key) is entry:
                del entries[key]

        entry[1].add_done_callback(drop_failure)
        return entry
