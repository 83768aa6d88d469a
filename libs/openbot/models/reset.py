"""Starting over with no Apps."""

from openbot.models.base import Model
from openbot.models.executions import Execution


class Reset(Model):
    """The removal of all of a user's connections."""

    execution: Execution
    connection_ids: list[str]
    """The connections that the user had when the reset was accepted."""
    children: list[Execution]
    """Their removals."""
