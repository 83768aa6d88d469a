"""The OAuth clients that an operator has registered."""

from openbot.models.base import Input, Omittable


class OAuthClient(Input):
    issuer: str
    client_id: str | None = None
    client_secret: Omittable[str] = None
    """Never read back. Leave it out to keep the saved one, or send an empty string to delete it."""
    has_client_secret: bool = False
    """Only in replies."""
