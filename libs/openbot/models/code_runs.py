"""Programs that a model ran in Code Mode."""

from typing import Any

from openbot.models.base import Failure, Model, Timestamp
from openbot.models.executions import ExecutionStatus


class CodeRunCall(Model):
    """A call that a program made."""

    name: str
    execution_id: str
    operation_id: str | None = None
    status: ExecutionStatus


class CodeRun(Model):
    """A program that a model ran in Code Mode."""

    id: str
    execution_id: str
    chat_id: str
    code: str
    status: ExecutionStatus
    waiting_for: str | None = None
    failure: Failure | None = None
    result: Any = None
    """The value of the program's last expression."""
    output: str
    """What it printed."""
    error: str | None = None
    """Why it stopped early: an exception of its own, or a limit."""
    calls: list[CodeRunCall]
    created_at: Timestamp
