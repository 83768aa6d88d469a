"""Browser sessions."""

from openbot.models.base import Model, Timestamp


class SignInOptions(Model):
    oidc: bool
    """Whether `/auth/sign-in` leads to an OpenID Connect provider."""


class OpenedSession(Model):
    expires_at: Timestamp
