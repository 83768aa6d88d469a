"""Reads every page of an App's four lists, within bounds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from openbot_protocol import jsontext
from openbot_protocol.client.errors import AppError, LimitExceeded
from openbot_protocol.client.handshake import Server
from openbot_protocol.mirroring import has_valid_annotations
from openbot_protocol.wire import METHOD_NOT_FOUND, MODERN_VERSION, Json, as_object

MAX_CAPABILITIES = 5000
MAX_PAGES = 1000
MAX_BYTES = 32 << 20

Kind = Literal["tool", "resource", "resourceTemplate", "prompt"]


class Skipped(NamedTuple):
    kind: Kind
    name: str
    reason: str


@dataclass(frozen=True, repr=False)
class Listing:
    """The App's own definitions, whole. Each has a `name`, and a `uri` or `uriTemplate` if it needs one."""

    tools: list[Json]
    resources: list[Json]
    resource_templates: list[Json]
    prompts: list[Json]
    skipped: list[Skipped]


class _List(NamedTuple):
    kind: Kind
    capability: str
    method: str
    member: str
    key: str


_LISTS = (
    _List("tool", "tools", "tools/list", "tools", "name"),
    _List("resource", "resources", "resources/list", "resources", "uri"),
    _List("resourceTemplate", "resources", "resources/templates/list", "resourceTemplates", "uriTemplate"),
    _List("prompt", "prompts", "prompts/list", "prompts", "name"),
)


class Lister:
    def __init__(self, server: Server, request: Callable[[str, Json], Awaitable[Json]]) -> None:
        self._server = server
        self._request = request
        self._skipped: list[Skipped] = []
        self._count = self._pages = self._bytes = 0

    async def read(self) -> Listing:
        tools, resources, templates, prompts = [await self._read_list(listed) for listed in _LISTS]
        return Listing(tools, resources, templates, prompts, self._skipped)

    async def _read_list(self, listed: _List) -> list[Json]:
        is_declared = listed.capability in self._server.capabilities
        if not is_declared and listed.kind != "tool":  # Some Apps serve tools and declare nothing.
            return []
        found: dict[str, Json] = {}
        params: Json = {}
        seen_cursors = set()
        while True:
            try:
                page = await self._request(listed.method, params)
            except AppError as error:
                # An empty cursor is a valid one, but many Apps write it for "no more".
                if error.code == METHOD_NOT_FOUND or not is_declared or params.get("cursor") == "":
                    return list(found.values())
                raise
            self._take(listed, page, found)
            cursor = page.get("nextCursor")
            if not isinstance(cursor, str) or cursor in seen_cursors:
                return list(found.values())
            seen_cursors.add(cursor)
            params = {"cursor": cursor}

    def _take(self, listed: _List, page: Json, found: dict[str, Json]) -> None:
        self._pages += 1
        self._bytes += len(jsontext.dumps(page))
        if self._pages > MAX_PAGES or self._bytes > MAX_BYTES:
            raise LimitExceeded(
                f"The App's lists are over the limit of {MAX_PAGES} pages or {MAX_BYTES >> 20} MiB."
            )
        entries = page.get(listed.member)
        for entry in map(as_object, entries if isinstance(entries, list) else ()):
            key = entry.get(listed.key)
            key = key if isinstance(key, str) else ""
            if not isinstance(entry.get("name"), str):
                entry["name"] = key
            if found.get(key) == entry:
                continue
            self._count += 1
            if self._count > MAX_CAPABILITIES:
                raise LimitExceeded(f"The App has more capabilities than the limit of {MAX_CAPABILITIES:,}.")
            if fault := self._fault(listed, key, entry, found):
                self._skipped.append(Skipped(listed.kind, entry["name"], fault))
            else:
                found[key] = entry

    def _fault(self, listed: _List, key: str, entry: Json, found: dict[str, Any]) -> str | None:
        if not key:
            return f"It has no {listed.key}."
        if key in found:
            return f"An earlier entry has the same {listed.key}."
        if self._server.protocol_version == MODERN_VERSION and not has_valid_annotations(
            entry.get("inputSchema")
        ):
            return "Its schema has an invalid x-mcp-header annotation."
        return None
