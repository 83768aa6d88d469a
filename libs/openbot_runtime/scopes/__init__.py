"""The holder's end of connection scopes: a node's leased right to call an App for a user."""

from openbot_runtime.scopes.hints import on_connections_changed

__all__ = ["on_connections_changed"]
