"""Durable work and its event log."""

from typing import Annotated, Any, Literal

from pydantic import Field

from openbot.models.base import Command, Failure, Model, Timestamp

ExecutionStatus = Literal[
    "queued", "running", "waiting", "outcome_unknown", "cancelling", "completed", "failed", "cancelled"
]
Answer = Literal["retry", "succeeded", "failed"]

ENDED = frozenset({"completed", "failed", "cancelled"})
NEEDS_A_PERSON = frozenset({"approval", "input", "decision"})


def is_settled(status: str, waiting_for: str | None) -> bool:
    return status in ENDED or waiting_for in NEEDS_A_PERSON


class Execution(Model):
    id: str
    kind: str
    status: ExecutionStatus
    attempt: int
    parent_id: str | None = None
    waiting_for: str | None = None
    """`approval`, `input` and `decision` need a person. Any other wait ends by itself."""
    failure: Failure | None = None
    created_at: Timestamp
    updated_at: Timestamp

    @property
    def settled(self) -> bool:
        return is_settled(self.status, self.waiting_for)


class Decision(Command):
    attempt: int
    """The attempt whose outcome is unknown, so that a late decision cannot hit the next one."""
    answer: Answer


class Accepted(Model):
    tag: Literal["Accepted"] = "Accepted"


class Started(Model):
    tag: Literal["Started"] = "Started"
    attempt: int


class Sending(Model):
    """An outside write is about to leave."""

    tag: Literal["Sending"] = "Sending"


class SendResolved(Model):
    """The outside write was answered or never left, and the work goes on."""

    tag: Literal["SendResolved"] = "SendResolved"


class Waiting(Model):
    tag: Literal["Waiting"] = "Waiting"
    waiting_for: str


class Resumed(Model):
    tag: Literal["Resumed"] = "Resumed"


class Progress(Model):
    tag: Literal["Progress"] = "Progress"
    progress: float
    total: float | None = None
    message: str | None = None


class TextDelta(Model):
    tag: Literal["TextDelta"] = "TextDelta"
    text: str


class TextDiscarded(Model):
    """The model's reply starts over: drop the text streamed since the last step."""

    tag: Literal["TextDiscarded"] = "TextDiscarded"


class ChildStarted(Model):
    tag: Literal["ChildStarted"] = "ChildStarted"
    execution_id: str


class ChildChanged(Model):
    tag: Literal["ChildChanged"] = "ChildChanged"
    execution_id: str
    status: ExecutionStatus
    waiting_for: str | None = None


class Result(Model):
    tag: Literal["Result"] = "Result"
    value: Any


class CancelRequested(Model):
    tag: Literal["CancelRequested"] = "CancelRequested"


class OutcomeUnknown(Model):
    tag: Literal["OutcomeUnknown"] = "OutcomeUnknown"
    failure: Failure


class Decided(Model):
    tag: Literal["Decided"] = "Decided"
    attempt: int
    answer: Answer


class Completed(Model):
    tag: Literal["Completed"] = "Completed"


class Failed(Model):
    tag: Literal["Failed"] = "Failed"
    failure: Failure


class Cancelled(Model):
    tag: Literal["Cancelled"] = "Cancelled"


EventBody = Annotated[
    Accepted
    | Started
    | Sending
    | SendResolved
    | Waiting
    | Resumed
    | Progress
    | TextDelta
    | TextDiscarded
    | ChildStarted
    | ChildChanged
    | Result
    | CancelRequested
    | OutcomeUnknown
    | Decided
    | Completed
    | Failed
    | Cancelled,
    Field(discriminator="tag"),
]


class ExecutionEvent(Model):
    sequence: int
    at: Timestamp
    body: EventBody


class EventLog(Model):
    events: list[ExecutionEvent]
    terminal: bool
    """The execution has ended, and no event follows these."""


class ErrorRecord(Model):
    id: str
    category: str
    cause: str
    execution_id: str | None = None
    created_at: Timestamp
