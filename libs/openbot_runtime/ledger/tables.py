"""The ledger's tables. Each service has its own copy, so its rows and its executions commit together."""

from typing import get_args

from sqlalchemy import CheckConstraint, Index
from sqlmodel import Field

from openbot.models.executions import ENDED, ExecutionStatus, is_settled
from openbot_protos.common.v1 import executions_pb2 as pb
from openbot_protos.common.v1.common_pb2 import Failure
from openbot_runtime.convert import numbers
from openbot_runtime.database import Table, partial_index

NOT_ENDED = "status NOT IN ('completed', 'failed', 'cancelled')"
NOT_COMPLETED = "status <> 'completed'"

_CLUSTERED = {"sqlite_with_rowid": False}


class Execution(Table):
    """An execution as it stood at `sequence`."""

    id: str = Field(primary_key=True)
    kind: str
    # Empty for work that belongs to no user, and so is shown to none.
    user_id: str
    organization_id: str
    token_id: str
    parent_id: str | None = None
    # What the work is about, such as a connection's id.
    target: str | None = None
    traceparent: str | None = None

    status: str = "queued"
    attempt: int = 1
    waiting_for: str | None = None
    failure_category: str | None = None
    error_id: str | None = None

    # When a worker should take it. Never set while a node holds it.
    due_at: int | None = None
    node_id: str | None = None
    claim: int = 0
    # `write` or `read`, from before a request leaves until its outcome is known.
    mark: str | None = None
    # A wake-up came while it ran, so its next wait ends at once.
    woken: bool = False

    # The number of its last event.
    sequence: int = 0
    created_at: int
    updated_at: int

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    @property
    def settled(self) -> bool:
        return is_settled(self.status, self.waiting_for)

    @property
    def public_status(self) -> pb.ExecutionStatus.ValueType:
        return pb.ExecutionStatus.ValueType(numbers(pb.ExecutionStatus.DESCRIPTOR)[self.status])

    @property
    def failure(self) -> Failure | None:
        if self.failure_category is None:
            return None
        return Failure(category=self.failure_category, error_id=self.error_id or "")

    def to_message(self) -> pb.Execution:
        return pb.Execution(
            id=self.id,
            kind=self.kind,
            status=self.public_status,
            attempt=self.attempt,
            parent_id=self.parent_id,
            waiting_for=self.waiting_for,
            failure=self.failure,
            created_at=self.created_at,
            updated_at=self.updated_at,
        )


class ExecutionRow(Execution, table=True):
    """Join and filter on it freely. Only the ledger changes it."""

    __tablename__ = "executions"
    __table_args__ = (
        CheckConstraint(f"status IN {get_args(ExecutionStatus)}", name="known_status"),
        CheckConstraint("due_at IS NULL OR node_id IS NULL", name="due_or_held"),
        CheckConstraint("due_at IS NULL OR mark IS NULL", name="marked_work_never_reruns"),
        Index("executions_by_user", "user_id", "id"),
        partial_index("executions_by_status", "user_id", "status", "id", where=NOT_COMPLETED),
        partial_index("executions_due", "due_at", where="due_at IS NOT NULL"),
        partial_index("executions_held", "node_id", where="node_id IS NOT NULL"),
        partial_index("executions_by_parent", "parent_id", where="parent_id IS NOT NULL"),
        partial_index("executions_by_target", "target", where=f"target IS NOT NULL AND {NOT_ENDED}"),
        _CLUSTERED,
    )


class EventRow(Table, table=True):
    """Its key also fences writers: two that start from the same sequence cannot both commit."""

    __tablename__ = "execution_events"
    __table_args__ = _CLUSTERED

    execution_id: str = Field(primary_key=True, foreign_key="executions.id", ondelete="CASCADE")
    sequence: int = Field(primary_key=True)
    at: int
    sealed_body: bytes


class PayloadRow(Table, table=True):
    """Kept apart, so that a change of status never rewrites megabytes."""

    __tablename__ = "execution_payloads"

    execution_id: str = Field(primary_key=True, foreign_key="executions.id", ondelete="CASCADE")
    slot: str = Field(primary_key=True)
    sealed: bytes


class CommandRow(Table, table=True):
    __tablename__ = "commands"
    __table_args__ = _CLUSTERED

    # A hash of the user, the target and the command key.
    id: bytes = Field(primary_key=True)
    execution_id: str
    # Sealed, since a short argument could be guessed from its hash.
    sealed_body_hash: bytes


class NodeRow(Table, table=True):
    __tablename__ = "nodes"

    id: str = Field(primary_key=True)
    lease_ends_at: int
    # The key that it seals with.
    key_id: bytes


class RestoreRow(Table, table=True):
    """Exists from a restore until a node has dealt with it."""

    __tablename__ = "pending_restore"

    id: int = Field(default=1, primary_key=True)


class ErrorRow(Table, table=True):
    __tablename__ = "error_records"

    id: str = Field(primary_key=True)
    execution_id: str | None = None
    category: str
    sealed_cause: bytes
    created_at: int
