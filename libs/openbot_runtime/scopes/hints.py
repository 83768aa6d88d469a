"""The hints about connections that cross nodes."""

from collections.abc import Callable

from openbot_runtime.bus import Bus
from openbot_runtime.directory import SETTINGS_CHANGED

# Holds a user's id.
CONNECTIONS_CHANGED = "connections.changed"
# Holds a user's id, a space, and a connection's id.
SIGN_IN_CHANGED = "sign-ins.changed"
# Each holds a scope's id.
SCOPE_RETIRED = "scopes.retired"
SCOPE_CLOSING = "scopes.closing"


async def on_connections_changed(bus: Bus, forget: Callable[[str], object]) -> None:
    """Calls `forget` with the user whose offers may have changed, or with "" for every user."""
    await bus.subscribe(CONNECTIONS_CHANGED, forget)
    await bus.subscribe(SIGN_IN_CHANGED, lambda hint: forget(hint.partition(" ")[0]))
    await bus.subscribe(SETTINGS_CHANGED, lambda _: forget(""))
