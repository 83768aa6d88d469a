"""What discovery finds, and a list of Apps as a file."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from openbot.models.base import AppRestriction, Input, JsonObject, Model, Name, Omittable, Timestamp

MOST_CONNECTIONS = 30

Transport = Literal["streamable-http", "sse"]
WebAddress = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4096)]
RemoteIndex = Annotated[int, Field(ge=0, lt=2**31, description="The endpoint's `index` in its Card.")]


class AppAddress(Input):
    """An address as people paste it."""

    input: WebAddress
    """A domain, an App's page, a Catalog link or a Card link."""


class Requirement(Model):
    """A value that an endpoint asks the user for."""

    key: str
    """`variable:<name>`, `header:<name>` or `header:<name>:variable:<name>`."""
    description: str
    required: bool
    secret: bool
    default: Omittable[str] = None
    choices: Omittable[list[str]] = None


class AppEndpoint(Model):
    """One of the MCP endpoints that a Card names."""

    index: int
    url: str
    """A template, with its variables in braces."""
    transport: Transport
    requirements: list[Requirement]


class Candidate(Model):
    """An App that discovery found."""

    card_url: str
    card: JsonObject
    endpoints: list[AppEndpoint]
    sources: list[str]
    """The documents that led to the Card."""
    notes: list[str]
    """Each of the Card's departures from the schema."""
    restriction: Omittable[AppRestriction] = None
    """Set if this deployment blocks the App, which then cannot be connected."""


class Single(Model):
    """The address leads to one App."""

    tag: Literal["Single"] = "Single"
    candidate: Candidate

    @property
    def candidates(self) -> list[Candidate]:
        return [self.candidate]


class Multiple(Model):
    """Let the user choose one."""

    tag: Literal["Multiple"] = "Multiple"
    candidates: list[Candidate]


Discovery = Annotated[Single | Multiple, Field(discriminator="tag")]


class ExportedApp(Model):
    """One App of an exported list."""

    name: Name | None = None
    """An entry written by hand may leave it out, and gets the App's own."""
    card_url: WebAddress
    remote_index: RemoteIndex = 0


class ConnectionDraft(Model):
    """A saved discovery, for the user to review within 24 hours."""

    id: str
    revision: int
    expires_at: Timestamp
    discovery: Discovery
    imported: Omittable[ExportedApp] = None
    """The name and the endpoint that an imported file gave."""


class AppsFile(Model):
    """Holds no secret and no sign-in."""

    format: Literal["openbot-apps-v1"]
    apps: Annotated[list[ExportedApp], Field(max_length=MOST_CONNECTIONS)]
    skipped: list[str] = Field(default_factory=list)
    """The names of manual connections, which have no Card to export."""


class ImportedApp(Model):
    """Has either a `draft` to review or an `error`."""

    name: str
    card_url: str
    draft: Omittable[ConnectionDraft] = None
    error: Omittable[JsonObject] = None
    """An error's usual body, with `_tag` and `message`."""


class DiscoveryIssue(Model):
    """What was wrong at one address."""

    url: str
    message: str
