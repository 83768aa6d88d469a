"""The interface of both databases, and the queue that lets concurrent commits share one fsync."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, Self, TypeVar

from sqlalchemy import Dialect

from openbot.errors import Unavailable
from openbot_runtime.database.steps import After, Prepared, ReadTx, Row, Step, Tx, Write
from openbot_runtime.tasks import Tasks
from openbot_runtime.telemetry import metrics

T = TypeVar("T")

_MOST_QUEUED = 20_000
_LARGEST_GROUP = 256
_GATHERING_ITERATIONS, _GATHERING_SECONDS = 32, 0.02
# An iteration of the event loop that is this short has done nothing else.
_IDLE_SECONDS = 0.000_03
_STATEMENT, _VALUES = attrgetter("statement"), attrgetter("values")


class Conflict(Exception):
    """A commit broke a constraint, and none of it was saved."""


class Refused(Exception):
    """The server turned the hub's settings down. As the cause of an `Unavailable`, it stops a start."""


class Unit:
    """One caller's share of a group commit. It is saved whole or not at all."""

    __slots__ = ("callbacks", "done", "error", "is_plain", "steps", "writes")

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.writes: list[Write] = []
        self.callbacks: list[Callable[[], object]] = []
        # A plain one has no function among its steps.
        self.is_plain = True
        for step in steps:
            if type(step) is Write:
                self.writes.append(step)
            elif type(step) is After:
                self.callbacks.append(step.callback)
            elif callable(step):
                self.is_plain = False
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.error: Exception | None = None


def batches(units: list[Unit], dialect: Dialect) -> Iterator[tuple[str, list[Row]]]:
    """Plain units made of the same statements go together, each keeping the order of its own writes."""
    shapes: dict[tuple[Prepared, ...], list[list[Write]]] = defaultdict(list)
    for unit in units:
        shapes[tuple(map(_STATEMENT, unit.writes))].append(unit.writes)
    for alike in shapes.values():
        for statement, batch in groupby(chain.from_iterable(zip(*alike, strict=True)), _STATEMENT):
            sql, arguments = statement.compiled(dialect)
            yield sql, list(map(arguments, map(_VALUES, batch)))


class Database(ABC):
    """Work is a plain function of a `Tx`. It cannot await, may run more than once, and must be quick."""

    def __init__(self) -> None:
        self._queue: list[Unit] = []
        self._committing = False
        # Whether the event loop had nothing else to do when the present group was gathered.
        self._is_loop_idle = False
        self._tasks = Tasks()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def read(self, work: Callable[[ReadTx], T]) -> T:
        """Each statement sees the latest commit."""
        metrics.READS.inc()
        return await self._read(work)

    @abstractmethod
    async def write(self, work: Callable[[Tx], T]) -> T:
        """Returns once on disk. After `Unavailable` the commit may or may not have happened."""

    def commit(self, steps: Sequence[Step]) -> Awaitable[None]:
        """Like `write`, but it may be queued before it is awaited. Steps with no function are the cheapest.

        Commits that are under way together may be applied in any order.
        """
        if (unit := Unit(steps)).is_plain:
            return self._join_group(unit)
        return self.write(lambda tx: tx.apply(steps))

    def require_room(self, size: int) -> None:  # noqa: B027
        """Ask before accepting a call. Raises `Unavailable` if the space that is left is kept for deleting."""

    async def close(self) -> None:
        await self._tasks.join(10)

    @abstractmethod
    async def _read(self, work: Callable[[ReadTx], T]) -> T: ...

    @abstractmethod
    async def _commit_group(self, units: list[Unit]) -> None:
        """Sets the `error` of each unit that fails by itself, and raises if all of them do."""

    def _join_group(self, unit: Unit) -> asyncio.Future[None]:
        if len(self._queue) >= _MOST_QUEUED:
            raise Unavailable(message="The database is too far behind. Try again shortly.")
        self._queue.append(unit)
        if not self._committing:
            self._committing = True
            self._tasks.spawn(self._commit_queued())
        return unit.done

    async def _commit_queued(self) -> None:
        try:
            while self._queue:
                self._is_loop_idle = await _let_others_join()
                units, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
                started = time.perf_counter()
                try:
                    await self._commit_group(units)
                except Exception as error:
                    for unit in units:
                        unit.error = error
                metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
                for unit in units:
                    _report(unit)
        finally:
            self._committing = False


async def _let_others_join() -> bool:
    """Lets the work that is ready reach the queue, and waits for nothing else. False if some is still ready.

    Calls then move through the hub together, which takes a sixth less CPU than passing each step alone.
    """
    until = time.monotonic() + _GATHERING_SECONDS
    for _ in range(_GATHERING_ITERATIONS):
        began = time.monotonic()
        await asyncio.sleep(0)
        if (ended := time.monotonic()) - began < _IDLE_SECONDS:
            return True
        if ended > until:
            break
    return False


def _report(unit: Unit) -> None:
    if unit.callbacks and unit.error is None:
        run_callbacks(unit.callbacks)
    if unit.done.cancelled():
        return
    if unit.error is None:
        unit.done.set_result(None)
    else:
        unit.done.set_exception(unit.error)


def run_callbacks(callbacks: Sequence[Callable[[], Any]]) -> None:
    # Through the loop, so that one failing callback cannot strand the rest of its group.
    loop = asyncio.get_running_loop()
    for callback in callbacks:
        loop.call_soon(callback)
