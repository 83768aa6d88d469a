"""Starting over with no Apps."""

from openbot.models.base import Model
from openbot.models.executions import Execution


class Reset(Model):
    execution: Execution
    connection_ids: list[str]
    """The connections that the user had when the reset was accepted."""
    children: list[Execution]
    """Their removals."""
