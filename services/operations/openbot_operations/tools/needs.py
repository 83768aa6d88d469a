"""Why a connection cannot be used, as a model is told."""

from openbot_protos.connections.v1.connections_pb2 import Connection

_TURNED_OFF = "It is turned off, and the user must turn the connection on."
_NEEDS = {
    "unverified": "The user must verify the connection.",
    "pending_authorization": "The user must sign in to the App.",
    "authorization_expired": "The sign-in has expired, and the user must sign in to the App again.",
    "connection_failed": "The user must check the App and its settings, and verify the connection again.",
    "needs_revalidation": "The App has changed, and the user must review it.",
    "cleanup_pending": "The connection is being removed.",
    "restricted": "This deployment blocks the App.",
    "pending_configuration": "The user must fill in the missing settings.",
}
# The hub itself turns these off, and turning them on would not help.
_OFF_FOR_A_REASON = ("authorization_expired", "cleanup_pending", "restricted")


def needs_of(connection: Connection) -> str | None:
    state = connection.availability.WhichOneof("tag") or ""
    return _NEEDS.get(state) if connection.enabled or state in _OFF_FOR_A_REASON else _TURNED_OFF


def why_unusable(connection: Connection) -> tuple[str, str]:
    """A failure's category, and what the model is told."""
    category = "AppRestricted" if connection.availability.HasField("restricted") else "ConnectionUnavailable"
    text = f'The connection "{connection.name}" cannot be used, so nothing was sent. {needs_of(connection)}'
    return category, text
