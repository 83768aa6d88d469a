"""The holder's end of connection scopes: a node's leased right to call an App for a user."""

from openbot_runtime.scopes.hints import on_connections_changed
from openbot_runtime.scopes.holder import Scopes
from openbot_runtime.scopes.scope import Scope

__all__ = ["Scope", "Scopes", "on_connections_changed"]
