"""Server Cards, in the schema's shape and in the older ones still found on the web."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from openbot_protocol.discovery.endpoints import Endpoint
from openbot_protocol.discovery.errors import DiscoveryError
from openbot_protocol.discovery.fields import JsonObject, array, mapping, text
from openbot_protocol.discovery.remotes import UnusableRemote, read_remote, transport_named

CARD_TYPE = "application/mcp-server-card+json"
SCHEMA = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json"
MAX_REMOTES = 32
MAX_NAME_LENGTH = 200

_IDENTITY = ("name", "title", "version", "description", "websiteUrl")
_MARKS = ("remotes", "serverInfo", "transport", "transports", "serverUrl", "packages")
_NAME = re.compile(r"[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+")
_VERSION_RANGE = re.compile(r"^[\^~<>=]|\.[x*]$")
_LONGEST = {"version": 255, "description": 100, "title": 100}


@dataclass(frozen=True)
class Card:
    document: JsonObject
    """All that the publisher wrote. An older Card also gets the schema's identity fields and `remotes`."""
    endpoints: tuple[Endpoint, ...]
    notes: tuple[str, ...]
    """Each departure from the schema."""

    @property
    def name(self) -> str:
        return text(self.document["name"])

    @property
    def title(self) -> str:
        """The name to show to people."""
        return text(self.document.get("title"))[:MAX_NAME_LENGTH] or self.name

    @property
    def description(self) -> str:
        return text(self.document.get("description"))

    def endpoint(self, index: int) -> Endpoint | None:
        return next((endpoint for endpoint in self.endpoints if endpoint.index == index), None)

    def unchanged(self, fingerprint: str) -> Endpoint | None:
        """The endpoint that a user reviewed, wherever it now is in `remotes`. None calls for a review."""
        return next((endpoint for endpoint in self.endpoints if endpoint.fingerprint == fingerprint), None)


def looks_like_card(value: Any) -> bool:
    """Tells a Card, valid or not, from whatever other JSON a site answers with."""
    document = mapping(value)
    return (
        any(mark in document for mark in _MARKS)
        or "server-card" in text(document.get("$schema"))
        or {"name", "url"} <= document.keys()
        or {"name", "version", "description"} <= document.keys()
    )


def parse_card(value: Any, card_url: str) -> Card:
    """Raises DiscoveryError. Parsing a Card's `document` again gives the same endpoints."""
    if not isinstance(value, dict):
        raise DiscoveryError("InvalidCard", "The Server Card is not a JSON object.")
    notes: list[str] = []
    document = _with_identity(value, notes)
    if not 0 < len(text(document.get("name"))) <= MAX_NAME_LENGTH:
        raise DiscoveryError(
            "InvalidCard", f"The Server Card needs a `name` of 1 to {MAX_NAME_LENGTH} characters."
        )
    notes += [*_identity_departures(document), *_link_departures(document)]
    remotes = array(document.get("remotes"))
    if not remotes and (remotes := _older_remotes(document)):
        notes.append("The endpoint is not in `remotes`.")
    if len(remotes) > MAX_REMOTES:
        raise DiscoveryError("LimitExceeded", f"The Server Card is over the limit of {MAX_REMOTES} remotes.")
    document["remotes"] = [_absolute(remote, card_url, notes) for remote in remotes]
    endpoints = _endpoints(document["remotes"], notes)
    return Card(document, endpoints, tuple(dict.fromkeys(notes)))


def _with_identity(card: JsonObject, notes: list[str]) -> JsonObject:
    info = mapping(card.get("serverInfo"))
    older = {field: info[field] for field in _IDENTITY if text(info.get(field))}
    if text(card.get("name")):
        return card | {field: value for field, value in older.items() if field not in card}
    if older:
        notes.append("The Card's identity is in `serverInfo`, not at the top level.")
    # Beside `serverInfo`, a top-level `version` is that of the Card's format.
    return card | older


def _identity_departures(card: JsonObject) -> Iterator[str]:
    if "$schema" not in card:
        yield "`$schema` is missing."
    elif card["$schema"] != SCHEMA:
        yield f"`$schema` is not {SCHEMA}."
    if not _NAME.fullmatch(card["name"]):
        yield "`name` is not in reverse-DNS form, such as com.example/calendar."
    for field, longest in _LONGEST.items():
        if field not in card:
            if field != "title":
                yield f"`{field}` is missing."
        elif not text(card[field]):
            yield f"`{field}` is empty or is not text."
        elif len(card[field]) > longest:
            yield f"`{field}` is longer than {longest} characters."
    if _VERSION_RANGE.search(text(card.get("version"))):
        yield "`version` is a range, not one version."


def _link_departures(card: JsonObject) -> Iterator[str]:
    if "websiteUrl" in card and "://" not in text(card["websiteUrl"]):
        yield "`websiteUrl` is not a URL."
    icons = card.get("icons", [])
    if not isinstance(icons, list) or not all(text(mapping(icon).get("src")) for icon in icons):
        yield "`icons` is not a list of objects with a `src`."
    if "repository" in card and not {"url", "source"} <= mapping(card["repository"]).keys():
        yield "`repository` lacks `url` or `source`."


def _older_remotes(card: JsonObject) -> list[JsonObject]:
    declared = card.get("transport") or card.get("transports") or "http"
    shared_url = text(card.get("serverUrl")) or text(card.get("endpoint")) or text(card.get("url"))
    remotes = []
    for entry in declared[: MAX_REMOTES + 1] if isinstance(declared, list) else [declared]:
        fields = {"type": entry} if isinstance(entry, str) else mapping(entry)
        name = text(fields.get("type")) or "http"
        url = text(fields.get("endpoint")) or text(fields.get("url")) or shared_url
        transport = transport_named(name)
        if transport is None:
            remotes.append({"type": name})
        elif url:
            settings = {key: fields[key] for key in ("headers", "variables") if key in fields}
            remotes.append({"type": transport, "url": url, **settings})
    return remotes


def _absolute(remote: Any, card_url: str, notes: list[str]) -> Any:
    url = text(mapping(remote).get("url"))
    if not url.startswith("/") or url.startswith("//"):
        return remote
    notes.append("An endpoint's URL is relative, and is read against the Card URL.")
    return remote | {"url": urljoin(card_url, url)}


def _endpoints(remotes: list[Any], notes: list[str]) -> tuple[Endpoint, ...]:
    endpoints, unusable = [], []
    for index, remote in enumerate(remotes):
        try:
            endpoints.append(read_remote(index, mapping(remote), notes))
        except UnusableRemote as fault:
            unusable.append(str(fault))
            notes.append(f"remotes[{index}] {fault}, and is left out.")
    if not endpoints:
        why = "".join(f" One {fault}." for fault in dict.fromkeys(unusable))
        raise DiscoveryError(
            "NoEndpoint",
            f"The Server Card has no endpoint that a hub can reach.{why} "
            "Its publisher has to list a Streamable HTTP or SSE URL in `remotes`.",
        )
    return tuple(endpoints)
