"""Moves new items to where they are searched, in batches and off the path of any call.

Filing takes turns under one lock and numbers the items as it goes. An item whose commit came late is simply
filed late, with a higher position, so a follower that remembers a position skips nothing.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import lru_cache

from sqlalchemy import delete, func, insert, select
from yarl import URL

from openbot_protos.common.v1.audit_pb2 import AuditItem
from openbot_runtime.audit.log import AuditLog
from openbot_runtime.audit.tables import ItemRow, NewItemRow, key_of
from openbot_runtime.audit.totals import count_calls
from openbot_runtime.database import Database, Prepared, Tx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import now

FILING_SECONDS = 1
_BATCH = 256

_NEW, _ITEMS = NewItemRow.__table__, ItemRow.__table__
_NEWEST = select(func.max(_NEW.c.id))
_TAKE_OLDEST = (
    delete(_NEW)
    .where(_NEW.c.id.in_(select(_NEW.c.id).order_by(_NEW.c.id).limit(_BATCH)))
    .returning(_NEW.c.id, _NEW.c.sealed)
)
_INSERT = Prepared(insert(_ITEMS))
_LAST_POSITION = select(func.max(_ITEMS.c.position))


class Filing:
    def __init__(self, db: Database, log: AuditLog, sealer: Sealer) -> None:
        # Each is given every item once, in the commit that files it.
        self.listeners: list[Callable[[Tx, Iterable[AuditItem]], None]] = []
        self._lock = asyncio.Lock()
        self._db = db
        self._log = log
        self._sealer = sealer

    async def catch_up(self) -> None:
        """Files every item that has committed so far."""
        # Those who come meanwhile find their items filed, and need no commit of their own.
        async with self._lock:
            newest = await self._db.read(lambda tx: tx.rows(_NEWEST).scalar())
            while newest and (reached := await self._db.write(self._file_batch)) and reached < newest:
                pass

    def _file_batch(self, tx: Tx) -> str | None:
        """Gives the id of the last item that it filed."""
        tx.lock("audit filing")
        connection = tx.connection()
        taken = sorted(map(tuple, connection.execute(_TAKE_OLDEST).all()))
        if not taken:
            return None
        # From the clock, so that positions also grow past a restore, or a retention that left nothing.
        first = max((connection.scalar(_LAST_POSITION) or 0) + 1, now() * 1000)
        items = {position: self._log.open_item(*row) for position, row in enumerate(taken, first)}
        # Resealed, since a key rotation may have passed this table and not yet the other.
        rows = [
            {"position": position, "id": item_id, "sealed": self._sealer.reseal(sealed), **_keys_of(item)}
            for (position, item), (item_id, sealed) in zip(items.items(), taken, strict=True)
        ]
        tx.write_many(_INSERT, rows)
        count_calls(tx, items)
        for listener in self.listeners:
            listener(tx, items.values())
        return str(taken[-1][0])


def host_of(url: str) -> str:
    """The same for every address of one origin, however it is spelt."""
    try:
        return URL(url.strip()).host_port_subcomponent or ""
    except ValueError:
        return ""


def _keys_of(item: AuditItem) -> dict[str, object]:
    who = (item.user.id, item.agent.id, item.actor.id)
    return _keys(item.organization_id, item.action, *who, item.app, item.app_url, item.tool, item.status)


# One call is much like the last.
@lru_cache(maxsize=4096)
def _keys(
    organization_id: str,
    action: str,
    user: str,
    agent: str,
    actor: str,
    app: str,
    url: str,
    tool: str,
    status: str,
) -> dict[str, object]:
    optional = {
        "agent": agent,
        "actor": actor,
        "app": app,
        "origin": host_of(url),
        "tool": tool,
        "status": status,
    }
    return {
        "organization_id": organization_id,
        "organization_key": key_of(organization_id),
        "action_key": key_of(organization_id, action),
        "user_key": key_of(organization_id, user),
        **{
            f"{name}_key": key_of(organization_id, value) if value else None
            for name, value in optional.items()
        },
    }
