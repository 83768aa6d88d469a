"""The service's tables."""

from openbot_operations.tables import agents as agents
from openbot_operations.tables import calls as calls
