"""What a service tells the ledger: its kinds of work, and how each run ended."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from openbot_runtime.database import Step
from openbot_runtime.ledger.tables import Execution

if TYPE_CHECKING:
    from openbot_runtime.ledger.run import Run


@dataclass(slots=True)
class Outcome:
    """`also` commits with it, and not at all if the run has lost its claim."""

    also: Sequence[Step] = field(default=(), kw_only=True)


@dataclass(slots=True)
class Done(Outcome):
    result: bytes | None = None


@dataclass(slots=True)
class Fail(Outcome):
    """After a mark, only for a write that is known not to have run, or whose reply is a failure."""

    category: str
    cause: BaseException | str


@dataclass(slots=True)
class Wait(Outcome):
    """Lets go until `wake` or `until`. The handler then starts again from its top."""

    reason: str
    until: int | None = None
    state: bytes | None = None


@dataclass(slots=True)
class Retry(Outcome):
    """Starts the next attempt after a pause that doubles each time. Nothing may be in flight."""

    longest_pause: float = 10
    first_pause: float = 0.25


@dataclass(slots=True)
class Unknown(Outcome):
    """The marked request may have run."""

    cause: BaseException | str
    category: str = "OutcomeUnknown"


@dataclass(slots=True)
class Cancelled(Outcome):
    pass


Handler = Callable[["Run"], Awaitable[Outcome]]


@dataclass(frozen=True)
class Kind:
    """A handler may start again from its top at any time, except while it has a mark."""

    name: str
    handler: Handler
    # Steps to commit with every change of status, the ledger's own too (a cancel, a decision, a lapse).
    on_change: Callable[[Execution], Sequence[Step]] | None = None
    # Runs in place of the handler once cancelled, until it gives `Cancelled`. By default, cancels children.
    unwind: Handler | None = None
    # Runs without its user's token, and no user can cancel it.
    as_service: bool = False
    # It makes or leads to an outside write, so after a restore its outcome is unknown.
    writes: bool = False
    agent_may_cancel: bool = False
    # A person may decide that its unknown outcome was a success.
    may_succeed: bool = False
