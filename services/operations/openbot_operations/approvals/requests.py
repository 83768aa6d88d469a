"""A call's side of a request: asking, and what the answer means for it."""

from dataclasses import dataclass

from pydantic import Field
from sqlmodel import delete, func, select

from openbot_operations.permissions.decision import Verdict
from openbot_operations.permissions.refusals import Refusal
from openbot_operations.records import ids
from openbot_operations.records.audit import call_facts
from openbot_operations.records.saved import notes_of, noting
from openbot_operations.tables.calls import RequestRow, RequestStatus
from openbot_protos.common.v1.decisions_pb2 import DECIDER_EXPIRY, CallDecision
from openbot_protos.operations.v1.saved_calls_pb2 import CallNotes, SavedCall
from openbot_runtime.cache import TtlCache
from openbot_runtime.database import ReadTx, Tx
from openbot_runtime.ids import HOUR_MS, now
from openbot_runtime.ledger import Execution, Outcome, Run, Status, Wait, WaitReason
from openbot_runtime.node import Node
from openbot_runtime.settings import EnvSettings

UNANSWERED = "Nobody answered the request for this call in time, so nothing was sent."
# Of a larger group, the rest find the request in their inbox but get no event.
_MOST_TOLD = 200


class RequestSettings(EnvSettings):
    # Too short, and a person who is asleep denies everything. Too long, and a stale call can still run.
    request_hours: float = Field(default=24, gt=0, le=24 * 365)
    most_pending_requests: int = Field(default=100_000, ge=1)


@dataclass
class _Count:
    pending: int


class Requests:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._ledger = node.ledger
        self._settings = RequestSettings()
        # Counting is slow once there are many, so each node adds its own to a count that it remembers.
        self._counts = TtlCache(self._count)

    async def ask(self, run: Run, saved: SavedCall, verdict: Verdict) -> Outcome:
        user_id, most = run.execution.user_id, self._settings.most_pending_requests
        if (await self._counts.get(user_id)).pending >= most:
            # Some may have been answered since they were counted.
            self._counts.invalidate(user_id)
        count = await self._counts.get(user_id)
        if count.pending >= most:
            text = f"The user has {most:,} requests to answer, which is the limit, so this call was not made."
            return Refusal("RateLimited", text).failure(self._ledger, run.id)
        count.pending += 1
        expires_at = now() + int(self._settings.request_hours * HOUR_MS)
        told = await self.to_tell(user_id, verdict.approvers)

        def add(tx: Tx) -> None:
            execution = self._ledger.get(tx, run.id)
            if execution is None or execution.status == Status.CANCELLING:
                return
            request = RequestRow(
                execution_id=run.id,
                user_id=user_id,
                token_id=execution.token_id,
                chat_id=ids.chat_of(execution),
                rule_id=verdict.id,
                approvers=verdict.approvers,
                told=told,
                expires_at=expires_at,
                created_at=now(),
            )
            if tx.exec(delete(RequestRow).filter_by(execution_id=run.id)).rowcount:
                tx.apply([noting(self._ledger, run.id, CallNotes(decision=CallDecision()))])
            tx.add(request)
            self._node.audit.add(tx, run.caller, "request.open", **call_facts(execution, saved))

        return Wait(WaitReason.APPROVAL, expires_at, also=[add])

    async def to_tell(self, user_id: str, approvers: str | None) -> str | None:
        if approvers is None:
            return None
        members = set(await self._node.directory.group_members(approvers)) - {user_id}
        return " ".join(sorted(members)[:_MOST_TOLD])

    def outcome_of(self, tx: ReadTx, request: RequestRow) -> Outcome:
        """For one that has not been allowed."""
        if request.status == RequestStatus.PENDING and request.expires_at > now():
            return Wait(WaitReason.APPROVAL, request.expires_at)
        notes = notes_of(tx, self._ledger, request.execution_id)
        if notes.HasField("closed"):
            refusal = Refusal(notes.closed.category, notes.closed.text)
        elif request.status == RequestStatus.DENIED:
            reason = request.answer_reason.open_if_set(self._node.sealer)
            text = (
                f"{'An approver' if request.approvers else 'The user'} denied this call, so nothing was sent."
            )
            refusal = Refusal("Denied", f"{text} Their reason: {reason}" if reason else text)
        else:
            refusal = Refusal("Denied", UNANSWERED)
        return refusal.failure(self._ledger, request.execution_id)

    def is_spent(self, tx: ReadTx, request: RequestRow) -> bool:
        """An approver allows one sending. The user could otherwise cut it short and retry, again and again."""
        return request.approvers is not None and self._was_retried_since(tx, request)

    def is_void(self, tx: ReadTx, request: RequestRow) -> bool:
        """A restore closed it unanswered, and the user has chosen to retry its call."""
        is_unanswered = request.status in (RequestStatus.CANCELLED, RequestStatus.EXPIRED)
        return is_unanswered and self._was_retried_since(tx, request)

    def _was_retried_since(self, tx: ReadTx, request: RequestRow) -> bool:
        events = self._ledger.events(tx, request.execution_id, 0)
        return any(event.body.HasField("decided") and event.at > request.created_at for event in events)

    def release(self, tx: Tx, execution: Execution, request: RequestRow) -> None:
        """Its request has just closed. The execution must be locked."""
        if request.status == RequestStatus.ALLOWED or execution.node_id:
            self._ledger.wake(tx, execution.id)
        else:
            tx.apply(self._ledger.concluding(execution, self.outcome_of(tx, request)).steps)

    def refuse(self, tx: Tx, execution_id: str, refusal: Refusal) -> None:
        """Closes a pending request whose call can no longer run."""
        execution = self._ledger.get(tx, execution_id, lock=True)
        request = tx.get(RequestRow, execution_id)
        if execution and request and request.status == RequestStatus.PENDING:
            request.status = RequestStatus.DENIED if refusal.decision else RequestStatus.CANCELLED
            closed = SavedCall.Refusal(category=refusal.category, text=refusal.text)
            tx.apply(
                [noting(self._ledger, execution_id, CallNotes(closed=closed, decision=refusal.decision))]
            )
            self.release(tx, execution, request)

    def close(self, tx: Tx, request: RequestRow) -> None:
        """Its call waits for it no more."""
        if request.status == RequestStatus.PENDING:
            request.status = RequestStatus.EXPIRED if request.expires_at <= now() else RequestStatus.CANCELLED
        if request.status == RequestStatus.EXPIRED:
            expiry = CallDecision(
                by=DECIDER_EXPIRY, at=request.expires_at, id=ids.request_id(request.execution_id)
            )
            tx.apply([noting(self._ledger, request.execution_id, CallNotes(decision=expiry))])

    async def _count(self, user_id: str) -> _Count:
        query = select(func.count()).where(
            RequestRow.user_id == user_id, RequestRow.status == RequestStatus.PENDING
        )
        return _Count(await self._node.db.read(lambda tx: tx.exec(query).one()))
