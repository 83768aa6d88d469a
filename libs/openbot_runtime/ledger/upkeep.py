"""The loops that make up for a dead node or a lost message."""

from collections.abc import Sequence
from functools import partial

from sqlmodel import col, delete, select

from openbot_runtime import metrics
from openbot_runtime.database import DatabaseClock, Tx
from openbot_runtime.ids import now
from openbot_runtime.ledger.book import Ledger
from openbot_runtime.ledger.tables import ExecutionRow, NodeRow
from openbot_runtime.ledger.worker import Worker

SWEEP_SECONDS = 0.5
_SWEEP_BATCH = 256


class Upkeep:
    def __init__(self, ledger: Ledger, worker: Worker, lease_seconds: float, key_id: bytes) -> None:
        self._key_id = key_id
        self._ledger = ledger
        self._worker = worker
        self._lease_ms = int(lease_seconds * 1000)

    async def renew_lease(self) -> None:
        """One heartbeat covers all the work that this node holds."""

        def renew(tx: Tx) -> None:
            clock = tx.exec(select(DatabaseClock())).one()
            tx.merge(
                NodeRow(id=self._worker.node_id, lease_ends_at=clock + self._lease_ms, key_id=self._key_id)
            )

        await self._ledger.db.write(renew)

    async def end_lease(self) -> None:
        await self._ledger.db.write(lambda tx: tx.exec(delete(NodeRow).filter_by(id=self._worker.node_id)))

    async def end_every_lease(self) -> None:
        """For the only process of a locked data folder, whose predecessor is certainly dead."""
        await self._ledger.db.write(lambda tx: tx.exec(delete(NodeRow)))

    async def reclaim(self) -> None:
        """Takes work from nodes whose lease is over, and squares this node's rows with its memory."""
        me = self._worker.node_id

        def held(tx: Tx) -> Sequence[tuple[str, str | None, str]]:
            living = select(NodeRow.id).where(NodeRow.lease_ends_at > DatabaseClock(), NodeRow.id != me)
            node_id = col(ExecutionRow.node_id)
            columns = select(ExecutionRow.id, node_id, ExecutionRow.status)
            return tx.exec(columns.where(node_id.is_not(None), node_id.not_in(living))).all()

        for execution_id, node_id, status in await self._ledger.db.read(held):
            if node_id != me or execution_id not in self._worker.runs:
                await self._ledger.db.write(partial(self._take_back, execution_id=execution_id))
            elif status == "cancelling":
                self._worker.notice_cancel(execution_id)

    async def sweep(self) -> None:
        """Starts what is overdue: timers, and work whose message was lost or found no room."""

        def overdue(tx: Tx) -> Sequence[tuple[str, str, int | None]]:
            due_at = col(ExecutionRow.due_at)
            return tx.exec(
                select(ExecutionRow.id, ExecutionRow.user_id, due_at)
                .where(due_at <= now() - 100, col(ExecutionRow.user_id).not_in(self._worker.busy_users))
                .order_by(due_at)
                .limit(_SWEEP_BATCH)
            ).all()

        rows = await self._ledger.db.read(overdue)
        oldest = rows[0][2] if rows else None
        metrics.OVERDUE_SECONDS.labels(self._ledger.service).set((now() - oldest) / 1000 if oldest else 0)
        for execution_id, user_id, _ in rows:
            self._worker.offer(execution_id, user_id)

    def _take_back(self, tx: Tx, execution_id: str) -> None:
        execution = self._ledger.get(tx, execution_id, lock=True)
        if execution is None or execution.node_id is None:
            return
        if execution.node_id == self._worker.node_id:
            alive = execution_id in self._worker.runs
        else:
            tx.exec(delete(NodeRow).where(col(NodeRow.lease_ends_at) <= DatabaseClock()))
            alive = tx.get(NodeRow, execution.node_id) is not None
        if not alive:
            tx.apply(self._ledger.abandoning(execution, "Its node stopped while the request was out.").steps)
