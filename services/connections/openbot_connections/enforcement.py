"""Closes the scopes of connections that a restriction has come to cover."""

import time
from contextlib import suppress
from functools import partial

from sqlmodel import select

from openbot.errors import Unavailable
from openbot_connections.parts import Parts
from openbot_connections.tables import ScopeRow
from openbot_runtime.database import Tx
from openbot_runtime.directory import SETTINGS_CHANGED
from openbot_runtime.scopes.hints import CONNECTIONS_CHANGED

_LOOK_EVERY_SECONDS = 2
# Until then, a replica that missed the hint may still open a scope under the old settings.
_WATCHFUL_SECONDS = 10


class Enforcement:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._seen: object = ((), ())
        self._watchful_until: float | None = None

    async def start(self) -> None:
        async def look_now() -> None:
            with suppress(Unavailable):
                await self._look()

        node = self._parts.node
        await node.bus.subscribe(SETTINGS_CHANGED, lambda _: node.tasks.spawn(look_now()))
        node.tasks.every(_LOOK_EVERY_SECONDS, self._look)

    async def _look(self) -> None:
        parts, began_at = self._parts, time.monotonic()
        current = await parts.restrictions.current()
        if current != self._seen:
            self._seen, self._watchful_until = current, began_at + _WATCHFUL_SECONDS
            parts.node.bus.publish(CONNECTIONS_CHANGED)
        if self._watchful_until is None or not current[0]:
            return
        in_use = select(ScopeRow.connection_id).where(ScopeRow.state != "closing").distinct()
        for connection_id in await parts.db.read(lambda tx: tx.exec(in_use).all()):
            saved = await parts.db.read(partial(parts.store.find, connection_id=connection_id))
            if saved and await parts.restrictions.of(saved.setup, saved.health.learned.url):
                await parts.db.write(partial(self._close, connection_id=connection_id))
        if self._watchful_until is not None and began_at > self._watchful_until:
            self._watchful_until = None

    def _close(self, tx: Tx, connection_id: str) -> None:
        self._parts.store.find(tx, connection_id, lock=True)
        self._parts.closing.close(tx, connection_id)
