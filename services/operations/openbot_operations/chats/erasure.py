"""Erases what a deleted Chat held, a batch at a time, so that a long history stalls nobody."""

from functools import partial

from sqlmodel import col, delete, select, text

from openbot_operations.calls import ids
from openbot_operations.tables.calls import ItemRow, RequestRow, WaitRow
from openbot_runtime.database import Tx
from openbot_runtime.ledger import Done, ExecutionRow, Kind, Ledger, Outcome, Retry, Run
from openbot_runtime.ledger.tables import NOT_ENDED, PayloadRow

_CANCEL_BATCH = 50
_ERASE_BATCH = 200


class Erasure:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._kind = ledger.register(Kind("chat.erase", self._erase, as_service=True))

    def begin(self, tx: Tx, chat_id: str) -> None:
        self._cancel_some(tx, chat_id)
        self._ledger.add(tx, self._ledger.new(self._kind, None), chat_id.encode())

    async def _erase(self, run: Run) -> Outcome:
        chat_id = run.input.decode()
        while await run.write(partial(self._cancel_some, chat_id=chat_id)):
            pass
        if await self._ledger.db.read(lambda tx: _work_in(tx, chat_id, "cancelling")):
            return Retry()
        while await run.write(partial(_erase_some, chat_id=chat_id)):
            pass
        return Done()

    def _cancel_some(self, tx: Tx, chat_id: str) -> bool:
        batch = _work_in(tx, chat_id, "queued", "running", "waiting")
        for execution_id in batch:
            self._ledger.cancel(tx, execution_id)
        return bool(batch)


def _work_in(tx: Tx, chat_id: str, *statuses: str) -> list[str]:
    query = select(ExecutionRow.id).where(ExecutionRow.target == chat_id, text(NOT_ENDED))
    return list(tx.exec(query.where(col(ExecutionRow.status).in_(statuses)).limit(_CANCEL_BATCH)))


def _erase_some(tx: Tx, chat_id: str) -> bool:
    """An execution's own row and its command key stay, so that a repeated command still does nothing."""
    sequence = col(ItemRow.sequence)
    oldest = select(sequence, ItemRow.execution_id).where(ItemRow.chat_id == chat_id).order_by(sequence)
    batch = tx.exec(oldest.limit(_ERASE_BATCH)).all()
    if not batch:
        return False
    calls = {execution_id for _, execution_id in batch if execution_id}
    tx.exec(delete(PayloadRow).where(col(PayloadRow.execution_id).in_(calls)))
    tx.exec(delete(WaitRow).where(col(WaitRow.execution_id).in_(calls)))
    tx.exec(delete(RequestRow).where(col(RequestRow.id).in_([ids.request_id(call) for call in calls])))
    tx.exec(delete(ItemRow).filter_by(chat_id=chat_id).where(sequence <= batch[-1][0]))
    return True
