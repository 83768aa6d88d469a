"""What became of a request that gave no result."""

from typing import Any

from openbot_protocol.egress import EgressError
from openbot_protocol.errors import ClientError, Redacted, with_cause
from openbot_protocol.wire import Json, as_object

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
        with_cause(self, RemoteText(error))


class LimitExceeded(ClientError):
    """The App's lists are larger or slower than the client accepts."""


class RemoteText(Exception):
    """What the App said. It is only ever a private cause."""


def from_egress(error: EgressError) -> ClientError:
    lost = ReplyTooLarge if error.reason == "TooLarge" else OutcomeUnknown
    return with_cause((lost if error.sent else NotSent)(error.message), error)
