"""Turns with the hub's own model."""

from pydantic import Field

from openbot.models.base import Command, Model


class NewMessage(Command):
    """A message that starts a Turn."""

    input: str = Field(min_length=1)
    """What the user says."""


class TurnReceipt(Model):
    """The command is on disk. It names its Chat, and the Turn that follows."""

    execution_id: str
    command_key: str
    chat: str
    turn: str | None = None
    """The id of the Turn's own execution. Null if no Turn follows."""


class HubModel(Model):
    """The hub's own model, if it has one."""

    configured: bool
    """Whether the hub can run Turns."""
    name: str | None = None
    code_mode: bool
    """Whether the tools include `openbot_code_api` and `openbot_run_code`."""
