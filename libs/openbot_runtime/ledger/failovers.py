"""Notices when PostgreSQL comes back without its last commits, as a standby that lagged does.

A lost mark makes a write that ran look as if it had not. Only the node that made the mark can tell, so each node is a
witness. A promotion starts a new timeline, and no write is resumed until every witness has found its marks there.
If one finds a mark missing, or has died and cannot say, unfinished writes are doubted as after a restore.
"""

import structlog
from sqlalchemy import text, tuple_
from sqlalchemy.exc import DBAPIError
from sqlmodel import col, delete, func, select

from openbot_runtime.database import DatabaseClock, ReadTx, Tx
from openbot_runtime.ids import DAY_MS, now
from openbot_runtime.ledger.ledger import Ledger
from openbot_runtime.ledger.restores import doubt_unfinished_writes
from openbot_runtime.ledger.tables import EventRow, NodeRow, WitnessRow
from openbot_runtime.settings import Settings
from openbot_runtime.telemetry import metrics

log = structlog.get_logger()

_TIMELINE = "substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)"
_LIVING = select(NodeRow.id).where(NodeRow.lease_ends_at > DatabaseClock())


class FailoverWatch:
    def __init__(self, ledger: Ledger, node_id: str, settings: Settings) -> None:
        self._ledger = ledger
        self._node_id = node_id
        self._settings = settings
        self._ask_server = text(f"SELECT {_TIMELINE}, pg_postmaster_start_time()")
        # The timeline and the start time of the server on which this node last found its marks.
        self._checked: tuple[object, ...] | None = None
        self._waiting_since: int | None = None

    async def start(self) -> None:
        try:
            await self._ledger.db.read(self._server)
        except DBAPIError:
            log.warning("this PostgreSQL hides its timeline, so only a running node can notice lost commits")
            self._ask_server = text("SELECT '', pg_postmaster_start_time()")
        await self.check()

    def may_resume(self, tx: ReadTx) -> bool:
        if self._settings.database_url is None:
            return True
        server = self._server(tx)
        return server == self._checked and set(tx.exec(select(WitnessRow.timeline))) <= {server[0]}

    async def check(self) -> None:
        if not await self._ledger.db.read(self._all_is_well):
            self._checked = await self._ledger.db.write(self._settle)

    def _server(self, tx: ReadTx) -> tuple[str, object]:
        timeline, started_at = tx.rows(self._ask_server).one()
        return timeline, started_at

    def _all_is_well(self, tx: ReadTx) -> bool:
        witnesses = set(tx.exec(select(WitnessRow.node_id)))
        well = self.may_resume(tx) and self._node_id in witnesses and witnesses <= set(tx.exec(_LIVING))
        if well:
            self._waiting_since = None
        return well

    def _settle(self, tx: Tx) -> tuple[str, object]:
        tx.lock(f"{self._ledger.service} witnesses")
        timeline, _ = server = self._server(tx)
        if self._checked and timeline != self._checked[0]:
            log.warning("PostgreSQL has failed over", service=self._ledger.service, timeline=timeline)
        if server != self._checked and self._has_lost_a_mark(tx):
            self._doubt(tx, timeline, now(), "PostgreSQL has lost commits")
        tx.merge(WitnessRow(node_id=self._node_id, timeline=timeline))
        # Commits survive in order, so if this deletion outlives the next failover, so do the dead node's marks.
        dead = col(WitnessRow.node_id).not_in(_LIVING), col(WitnessRow.node_id) != self._node_id
        tx.exec(delete(WitnessRow).filter_by(timeline=timeline).where(*dead))
        if tx.exec(select(WitnessRow).where(WitnessRow.timeline != timeline)).first():
            self._waiting_since = self._waiting_since or now()
            if now() - self._waiting_since > self._settings.lease_seconds * 1000:
                self._doubt(tx, timeline, self._waiting_since, "PostgreSQL may have lost commits")
        return server

    def _has_lost_a_mark(self, tx: ReadTx) -> bool:
        days = self._settings.retention_days
        kept_since = now() - days * DAY_MS if days else 0
        marks = [
            (marked, sequence, at) for marked, sequence, at in self._ledger.last_marked if at > kept_since
        ]
        event = tuple_(col(EventRow.execution_id), col(EventRow.sequence), col(EventRow.at))
        return tx.exec(select(func.count()).where(event.in_(marks))).one() < len(marks)

    def _doubt(self, tx: Tx, timeline: str, begun_before: int, what: str) -> None:
        def report() -> None:
            self._ledger.last_marked.clear()
            metrics.LOST_COMMITS.labels(self._ledger.service).inc()
            log.error(f"{what}, so unfinished writes are now outcome_unknown", service=self._ledger.service)

        doubt_unfinished_writes(
            tx, self._ledger, f"{what} in a failover, so this may have run.", begun_before
        )
        tx.exec(delete(WitnessRow).where(col(WitnessRow.timeline) != timeline))
        tx.after(report)
