"""Signing in to an App, and out of it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from openbot.models.base import Command, Model, Timestamp
from openbot.models.executions import Execution

_MOST_SCOPES = 100


def _one_each(scopes: list[str]) -> list[str]:
    """An entry may hold several, as OAuth writes them."""
    each = list(dict.fromkeys(" ".join(scopes).split()))
    if len(each) > _MOST_SCOPES:
        raise ValueError(f"must name at most {_MOST_SCOPES} scopes")
    return each


Scopes = Annotated[
    list[Annotated[str, StringConstraints(max_length=500, pattern=r"^[\s!#-\[\]-~]*$")]],
    Field(max_length=_MOST_SCOPES),
    AfterValidator(_one_each),
]
FlowStatus = Literal["Waiting", "Received", "Processing", "Succeeded", "Cancelled", "Failed"]


class BeginAuthorization(Command):
    """Starts a sign-in to an App."""

    revision: Annotated[int, Field(ge=0)]
    """The connection's present revision."""
    scopes: Scopes = Field(default=[])
    """Empty means those that the App asks for."""
    return_to: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = "/"
    """A path on the hub, or a URL on a client origin or on loopback."""
    issuer: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = None
    """One of those in `IssuerSelectionRequired`."""


class CompleteAuthorization(Command):
    """Exchanges the code with which the browser came back."""

    proof: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] | None = None
    """From the `#proof=` of the redirect. A browser that holds the callback's cookie can leave it out."""


class AuthorizationProblem(Model):
    """Why a sign-in stopped and what to do about it. It never holds a provider's text."""

    reason: str
    message: str
    issuer: str | None = None
    redirect_uri: str | None = None
    """Given when an operator has to register it with the provider."""


class AuthorizationFlow(Model):
    """One trip through an App's provider."""

    id: str
    connection_id: str
    status: FlowStatus
    issuer: str
    scopes: list[str]
    return_to: str
    execution_id: str | None = None
    """The execution that exchanges the code, once `complete` has been submitted."""
    problem: AuthorizationProblem | None = None
    created_at: Timestamp
    expires_at: Timestamp


class AuthorizationStarted(Model):
    """The flow is saved, and waits for the user's browser."""

    tag: Literal["AuthorizationStarted"] = "AuthorizationStarted"
    flow_id: str
    authorization_url: str
    """Open this in the user's browser."""
    expires_at: Timestamp


class IssuerSelectionRequired(Model):
    """Let the user pick one, and begin again with `issuer`."""

    tag: Literal["IssuerSelectionRequired"] = "IssuerSelectionRequired"
    issuers: list[str]


class AuthorizationNotRequired(Model):
    """The App needs no sign-in."""

    tag: Literal["AuthorizationNotRequired"] = "AuthorizationNotRequired"


class Authorized(Model):
    """The user is signed in to the App."""

    tag: Literal["Authorized"] = "Authorized"


class Refreshed(Model):
    """The sign-in has new tokens."""

    tag: Literal["Refreshed"] = "Refreshed"


class RevocationPending(Model):
    """The hub no longer uses the tokens, and the provider has yet to revoke them."""

    tag: Literal["RevocationPending"] = "RevocationPending"


class Revoked(Model):
    """The provider has revoked the tokens."""

    tag: Literal["Revoked"] = "Revoked"


class LocalOnly(Model):
    """The hub no longer holds the tokens, and the provider does not revoke them."""

    tag: Literal["LocalOnly"] = "LocalOnly"


class Removed(Model):
    """The connection is gone. `cleanupExecutions` shows whether its tokens are revoked yet."""

    tag: Literal["Removed"] = "Removed"


AuthorizationResult = Annotated[
    AuthorizationStarted
    | IssuerSelectionRequired
    | AuthorizationNotRequired
    | Authorized
    | Refreshed
    | RevocationPending
    | Revoked
    | LocalOnly
    | Removed,
    Field(discriminator="tag"),
]


class AuthorizationAction(Model):
    """A begin, complete, refresh, sign-out or removal."""

    execution: Execution
    result: AuthorizationResult | None = None
    cleanup_executions: list[Execution]
    problem: AuthorizationProblem | None = None


class ClientMetadata(BaseModel):
    """The hub's OAuth Client ID Metadata Document. Its fields are spelt as RFC 7591 has them."""

    client_id: str
    client_name: str
    client_uri: str
    redirect_uris: list[str]
    grant_types: list[str]
    response_types: list[str]
    token_endpoint_auth_method: str
