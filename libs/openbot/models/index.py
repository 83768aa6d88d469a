"""The public App Index."""

from typing import Literal, Self

from pydantic import Field

from openbot.models.base import AppRestriction, Input, JsonObject, Model, Omittable, Timestamp

OWN_SOURCE = "openbot"
SEARCH_PATH = "/v1/app-index/apps"
MAX_QUERY_LENGTH = 200
DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 50

CheckState = Literal["Pending", "Indexed", "Excluded", "Withdrawn", "Unconfirmed", "Failed"]
Association = Literal["CardOrigin", "CardLink", "Website"]
MatchedField = Literal["name", "description", "publisher"]


class IndexSource(Model):
    """An index that searches cover: this hub's, or another server's."""

    id: str
    name: str
    url: str
    simulated: bool

    @classmethod
    def of_hub(cls, public_url: str, *, dev: bool) -> Self:
        name = "OpenBot Development Index" if dev else "OpenBot Index"
        return cls(id=OWN_SOURCE, name=name, url=public_url + SEARCH_PATH, simulated=dev)


class PublisherEvidence(Model):
    """A Catalog of the publisher that lists the Card."""

    publisher_url: str
    catalog_url: str
    card_url: str
    association: Association
    """The Catalog is at the Card's origin, linked from the Card's response, or on its `websiteUrl`."""


class CardValidators(Model):
    """The HTTP validators with which the Card was last served."""

    etag: Omittable[str] = None
    last_modified: Omittable[str] = None


class IndexEntry(Model):
    """A listed Card, with the evidence for its listing."""

    card_url: str
    card: JsonObject
    evidence: list[PublisherEvidence]
    checked_at: Timestamp
    validators: CardValidators = Field(default_factory=CardValidators)


class CheckIssue(Model):
    """What a check found wrong at one address."""

    url: str
    message: str


class IndexCheck(Model):
    """How the last check of a Card came out."""

    tag: CheckState
    attempted_at: Omittable[Timestamp] = None
    reason: Omittable[str] = None
    message: Omittable[str] = None
    """What the publisher has to fix."""
    issues: list[CheckIssue] = Field(default_factory=list, exclude_if=lambda issues: not issues)
    error_id: Omittable[str] = None
    """The private cause of a check that is `Unconfirmed` or `Failed`, for a platform admin."""


class IndexedApp(Model):
    """An App that one or more sources list."""

    entry: IndexEntry
    sources: list[IndexSource]
    matches: list[MatchedField]
    """Where the query was found. `name` covers the title too."""
    check: IndexCheck
    restriction: Omittable[AppRestriction] = None


class SourceIssue(Model):
    """Why a source could not be read."""

    source: IndexSource
    message: str


class IndexPage(Model):
    """One page of a search."""

    apps: list[IndexedApp]
    next_cursor: str | None = None
    issues: list[SourceIssue]
    """The sources that failed. Show them, since the list may be incomplete."""


class CheckRequest(Input):
    """A Card that its publisher wants checked."""

    card_url: str


class CheckReport(Model):
    """A Card's last check, and when the next is due."""

    check: IndexCheck
    next_check_at: Timestamp | None = None
