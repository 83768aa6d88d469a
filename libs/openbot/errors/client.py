"""Errors that the SDK raises by itself. No hub sends them."""

from openbot.errors.base import OpenBotError


class HubUnreachable(OpenBotError):
    """No reply came, even after retries."""

    maybe_applied: bool = False
    """The request was a write, and it may have reached the hub."""
    command_key: str | None = None
    """Repeat the command with this key, and it still takes effect once."""


class UnexpectedReply(OpenBotError):
    """What answered is not an OpenBot hub, or is one that this SDK does not understand."""


class WaitTimeout(OpenBotError):
    """The time to wait ran out. The work goes on."""

    execution_id: str
