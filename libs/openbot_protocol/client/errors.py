"""What became of a request that gave no result."""

from collections.abc import Collection
from typing import Any, NamedTuple

from yarl import URL

from openbot_protocol import jsontext
from openbot_protocol.client.secrets import without
from openbot_protocol.egress import EgressError
from openbot_protocol.errors import ClientError, Redacted, error_cause, with_cause
from openbot_protocol.wire import Json, as_object

_LONGEST_MESSAGE = 4000
_ADVICE = {
    403: "Check the connection's credentials and what they allow.",
    404: "Check that the address is the App's MCP endpoint.",
    405: "Check that the address is the App's MCP endpoint.",
    413: "Send smaller arguments.",
    429: "It limits its rate: try again later.",
}


class NotSent(ClientError):
    """The request never left, so it is safe to send again."""


class OutcomeUnknown(ClientError):
    """The request left and no usable reply came. The App may have acted on it."""


class TimedOut(OutcomeUnknown):
    """The App stayed silent."""


class Unreadable(OutcomeUnknown):
    """The App answered, but not in MCP as this client knows it."""

    def __init__(self, message: str = "The App's reply is not an MCP message.") -> None:
        super().__init__(message)


class StartingUp(OutcomeUnknown):
    """A 502, 503 or 504 that says when to come back."""

    def __init__(self, status: int, seconds: float) -> None:
        super().__init__(f"The App answered with HTTP {status}.")
        self.seconds = seconds


class ReplyTooLarge(OutcomeUnknown):
    """The reply is past the limit of size or of nesting, so it was not read."""


class Refused(ClientError):
    """The App turned the request away before running it, so it is safe to send again."""

    def __init__(self, status: int, message: str | None = None) -> None:
        advice = _ADVICE.get(status, "Check the connection's address and settings.")
        super().__init__(message or f"The App refused the request with HTTP {status}. {advice}")
        self.status = status


class Unauthorized(Refused):
    """The App wants a sign-in (401), or more access than the sign-in has (403)."""

    def __init__(
        self, status: int, challenge: str, scopes: tuple[str, ...], insufficient_scope: bool
    ) -> None:
        needs = "more access than it was given" if insufficient_scope else "a sign-in or a valid key"
        super().__init__(status, f"The App needs {needs} (HTTP {status}).")
        self.challenge = challenge
        """The `WWW-Authenticate` header, which may be empty."""
        self.scopes = scopes
        self.insufficient_scope = insufficient_scope


class Redirected(Refused):
    """To another address on the same origin."""

    def __init__(self, status: int, target: URL) -> None:
        super().__init__(status, "The App has moved its endpoint. Try again, or verify the connection.")
        self.target = target


class SessionEnded(Refused):
    """The App no longer knows the session, or no longer speaks its version."""

    def __init__(self, status: int) -> None:
        super().__init__(status, f"The App does not accept the session (HTTP {status}). Try again later.")


class AppError(ClientError):
    """The App answered with a JSON-RPC error. `details` holds it, in the App's own words."""

    def __init__(self, error: Any, message: str | None = None) -> None:
        details = as_object(error)
        code = details.get("code")
        self.code: int = code if isinstance(code, int) and abs(code) < 1 << 31 else 0
        self.details: Redacted[Json] = Redacted(details)
        super().__init__(message or f"The App answered with error {self.code}.")
        with_cause(self, RemoteFault(None, error))


class TaskFailed(AppError):
    """The task itself has ended with an error, as opposed to a request about it."""


class TaskCancelled(OutcomeUnknown):
    """The App's task was cancelled, and may have done part of its work."""


class LimitExceeded(ClientError):
    """The App's lists are larger or slower than the client accepts."""


class RemoteText(Exception):
    """What the App said. It is only ever a private cause."""


class RemoteFault(RemoteText):
    """A failure in the App's words: an HTTP status, if any, and a JSON-RPC error or a body."""

    secrets: Collection[str] = ()


class AppFault(NamedTuple):
    """It is the App's data, like a result: keep it out of logs."""

    code: int | None
    status: int | None
    message: str
    data: Any


def app_fault(error: BaseException) -> AppFault | None:
    """What the App itself said about this failure, or None if it said nothing."""
    if (fault := _fault_behind(error)) is None:
        return None
    status, said = fault.args
    if isinstance(said, bytes):
        said = _error_in(said)
    details = as_object(said)
    code, words = (
        details.get("code"),
        (details.get(key) for key in ("message", "error_description", "detail")),
    )
    message = next(filter(None, words), "" if "code" in details else said or "")
    text = message if isinstance(message, str) else jsontext.dumps(message).decode()
    code = code if type(code) is int and abs(code) < 1 << 31 else None
    return AppFault(
        code, status, without(text, fault.secrets).strip()[:_LONGEST_MESSAGE], details.get("data")
    )


def conceal(error: BaseException, secrets: Collection[str]) -> None:
    """Keeps these out of the message that `app_fault` gives."""
    if fault := _fault_behind(error):
        fault.secrets = secrets


def _fault_behind(error: BaseException) -> RemoteFault | None:
    while not isinstance(error, RemoteFault):
        if not (cause := error_cause(error)):
            return None
        error = cause.reveal()
    return error


def _error_in(body: bytes) -> Any:
    try:
        reply = jsontext.loads(body)
    except ValueError:
        return body.decode(errors="replace")
    error = as_object(reply).get("error")
    return error if isinstance(error, dict) or (error and len(reply) == 1) else reply


def from_egress(error: EgressError) -> ClientError:
    lost = ReplyTooLarge if error.reason == "TooLarge" else OutcomeUnknown
    return with_cause((lost if error.sent else NotSent)(error.message), error)
