"""What happened in a run, as the client, the hub and the App each saw it, and the promises that it must keep."""

from collections import Counter
from dataclasses import dataclass, field

ENDS = ("completed", "failed", "cancelled", "outcome_unknown")


@dataclass
class Write:
    text: str
    connection: str
    execution_id: str
    retries_decided: int = 0
    # As the hub has them at the end. No status means that it knows no such execution.
    status: str | None = None
    failure: str | None = None
    reply: str | None = None
    # For each unknown outcome: when the write was marked, and when the hub gave up on it.
    unknowns: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class Window:
    """A time in which a write that is out may fairly be lost. With `connection`, only that one's."""

    start: int
    end: float = float("inf")
    connection: str | None = None


@dataclass
class Record:
    writes: list[Write] = field(default_factory=list)
    faults: Counter = field(default_factory=Counter)
    windows: list[Window] = field(default_factory=list)
    # The App's log: each request's connection, and the text of its call if it is one.
    requests: list[tuple[str | None, str | None]] = field(default_factory=list)
    ran: Counter = field(default_factory=Counter)
    dropped: set[str] = field(default_factory=set)
    # How long the App's log was when a connection's removal was seen to have completed.
    closed_at: dict[str, int] = field(default_factory=dict)
    # How often the provider got each code and refresh token.
    grants_sent: Counter = field(default_factory=Counter)
    # Any other execution that was accepted, or is unfinished, with its status at the end.
    other_work: dict[str, str | None] = field(default_factory=dict)


def violations(record):
    statuses = {write.execution_id: write.status for write in record.writes} | record.other_work
    for execution_id, status in statuses.items():
        if status is None:
            yield f"lost: {execution_id} was accepted, and the hub does not know it"
        elif status not in ENDS:
            yield f"stuck: {execution_id} is still {status}"
    for write in record.writes:
        yield from _of_write(record, write)
    for text in record.ran.keys() - {write.text for write in record.writes}:
        yield f"unrecorded: the App ran {text}, which the hub never accepted"
    if repeated := [count for count in record.grants_sent.values() if count > 1]:
        yield f"repeated: {len(repeated)} codes or refresh tokens were sent again"
    # A write that was marked before the close may still arrive, and is then on record as unknown.
    on_record = {write.text for write in record.writes if write.unknowns}
    for position, (connection, text) in enumerate(record.requests):
        if position >= record.closed_at.get(connection, len(record.requests)) and text not in on_record:
            yield f"after close: a request ({text}) used the removed connection {connection}"


def _of_write(record, write):
    ran = record.ran[write.text]
    if ran > 1 + write.retries_decided:
        yield f"repeated: {write.execution_id} ran {ran} times, with {write.retries_decided} decisions"
    if write.status == "completed" and not (ran and write.text in (write.reply or "")):
        yield f"wrong: {write.execution_id} completed with a reply that the App never gave it"
    if write.status in ("failed", "cancelled") and ran > write.retries_decided:
        yield f"wrong: {write.execution_id} is {write.status}, but it ran"
    for marked, given_up in write.unknowns:
        in_flight = any(
            window.start <= given_up
            and marked <= window.end
            and window.connection in (None, write.connection)
            for window in record.windows
        )
        if not in_flight and write.text not in record.dropped:
            yield f"needless unknown: {write.execution_id} was in flight at no fault"
