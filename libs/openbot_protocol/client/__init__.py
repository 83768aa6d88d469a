"""An MCP client that knows whether a request was sent, and whose errors are safe to show."""

from openbot_protocol.client.client import McpClient
from openbot_protocol.client.errors import (
    AppError,
    LimitExceeded,
    NotSent,
    OutcomeUnknown,
    Refused,
    ReplyTooLarge,
    Unauthorized,
)
from openbot_protocol.client.exchange import Progress
from openbot_protocol.client.handshake import Server, Transport
from openbot_protocol.client.listing import Listing, Skipped
from openbot_protocol.client.outcomes import Completed, InputRequired, Outcome, Resume, with_defaults

__all__ = [
    "AppError",
    "Completed",
    "InputRequired",
    "LimitExceeded",
    "Listing",
    "McpClient",
    "NotSent",
    "Outcome",
    "OutcomeUnknown",
    "Progress",
    "Refused",
    "ReplyTooLarge",
    "Resume",
    "Server",
    "Skipped",
    "Transport",
    "Unauthorized",
    "with_defaults",
]
