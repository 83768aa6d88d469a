"""A Chat runs one Turn at a time, in the order in which they were accepted."""

from sqlmodel import col, delete, select, text

from openbot.errors import RateLimited
from openbot_operations.calls.ids import chat_of
from openbot_operations.chats import store
from openbot_operations.tables.agents import TurnRow
from openbot_runtime.database import Tx
from openbot_runtime.ids import now
from openbot_runtime.ledger import Execution, ExecutionRow, Ledger
from openbot_runtime.ledger.tables import NOT_ENDED, EventRow, PayloadRow

MODEL_TURN = "turn"
MOST_QUEUED = 100
# Long enough for observers to read that their Turn was cancelled.
_ERASE_AFTER_MS = 60_000
_ERASE_BATCH = 50


class Queue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def of(self, tx: Tx, chat_id: str) -> list[Execution]:
        return [each for row in _rows(tx, chat_id) if (each := self._ledger.get(tx, row.execution_id))]

    def check_room(self, tx: Tx, chat_id: str) -> None:
        if len(_rows(tx, chat_id)) >= MOST_QUEUED:
            raise RateLimited(
                message=f"This Chat has {MOST_QUEUED} Turns in its queue. Wait, or cancel some."
            )

    def join(self, tx: Tx, new: Execution, payload: bytes) -> str:
        chat_id = chat_of(new)
        tx.apply([store.lock(chat_id)])
        ahead = _rows(tx, chat_id)
        self._ledger.add(tx, new, payload, waiting_for="turn" if ahead else None)
        position = (ahead[-1].position or 0) + 1 if ahead else 1
        tx.add(TurnRow(execution_id=new.id, chat_id=chat_id, position=position))
        return new.id

    def is_behind(self, tx: Tx, execution: Execution) -> bool:
        return any(row.execution_id == execution.id for row in _rows(tx, chat_of(execution))[1:])

    def leave(self, tx: Tx, execution: Execution) -> None:
        tx.apply([store.lock(chat_of(execution))])
        rows = _rows(tx, chat_of(execution))
        for row in rows:
            if row.execution_id == execution.id:
                row.position = None
        if len(rows) > 1 and rows[0].position is None:
            self._ledger.wake(tx, rows[1].execution_id)

    async def erase_deleted(self) -> None:
        """The Turns of a deleted Chat keep their status, and lose their input, text and results."""
        query = select(TurnRow.execution_id).where(
            col(TurnRow.chat_id).is_(None),
            ExecutionRow.id == TurnRow.execution_id,
            ExecutionRow.updated_at < now() - _ERASE_AFTER_MS,
            text(f"NOT ({NOT_ENDED})"),
        )

        def erase_some(tx: Tx) -> None:
            batch = tx.exec(query.limit(_ERASE_BATCH)).all()
            for table in (EventRow, PayloadRow, TurnRow):
                tx.exec(delete(table).where(table.__table__.c.execution_id.in_(batch)))

        while await self._ledger.db.read(lambda tx: tx.exec(query.limit(1)).first()):
            await self._ledger.db.write(erase_some)


def _rows(tx: Tx, chat_id: str) -> list[TurnRow]:
    position = col(TurnRow.position)
    return list(
        tx.exec(select(TurnRow).filter_by(chat_id=chat_id).where(position.is_not(None)).order_by(position))
    )
