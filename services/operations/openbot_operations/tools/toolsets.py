"""Each user's tools, kept ready. A connection's are built again only when its capabilities change."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property

from openbot.errors import ConnectionNotFound
from openbot_operations.records.state import KINDS
from openbot_operations.tools import templates
from openbot_operations.tools.names import alias_prefix, aliases, listed_name
from openbot_operations.tools.readings import plainest, readings
from openbot_operations.tools.schemas import BeyondRepair
from openbot_operations.tools.tool import Tool, named, tool_of
from openbot_protocol import jsontext
from openbot_protocol.wire import Json
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.connections.v1 import offers_pb2 as pb
from openbot_protos.connections.v1.offers_pb2_grpc import OfferServiceStub
from openbot_protos.operations.v1.saved_calls_pb2 import SavedCall
from openbot_runtime.cache import TtlCache
from openbot_runtime.ids import now
from openbot_runtime.node import Node
from openbot_runtime.scopes import on_connections_changed

_KEEP_UNUSED_SECONDS = 600
_LONGEST_STRETCH_SECONDS = 0.005


@dataclass(repr=False)
class ConnectionTools:
    """The tools of one connection."""

    built_from: tuple[object, ...]
    tools: list[Tool] = field(default_factory=list)
    skipped: list[Json] = field(default_factory=list)
    instructions: str = ""

    @cached_property
    def entries_json(self) -> bytes:
        """The entries that a model sees, with commas between them."""
        return jsontext.dumps([tool.entry for tool in self.tools if "model" in tool.visibility])[1:-1]

    def template_for(self, uri: str, *, loosely: bool = False) -> Tool | None:
        """The template that spells out most of it."""
        fitting = {
            tool: closeness
            for tool in self._templates
            if (closeness := templates.closeness(tool.uri or "", uri, loosely=loosely)) is not None
        }
        return max(fitting, key=fitting.__getitem__, default=None)

    def leading_to(self, uri: str) -> list[Tool]:
        """The resource that is listed under this very URI, or else all that the App may take it for."""
        folded = {reading.casefold() for reading in readings(uri)}
        resources = [tool for each in sorted(folded) for tool in self._resources.get(each, ())]
        if listed := [tool for tool in resources if tool.uri == uri]:
            return listed
        spellings = sorted(folded | readings(uri))
        fitting = list(map(self.template_for, spellings))
        if not any(fitting):
            fitting = [self.template_for(each, loosely=True) for each in spellings]
        return [*resources, *dict.fromkeys(filter(None, fitting))]

    @cached_property
    def _templates(self) -> list[Tool]:
        return [tool for tool in self.tools if tool.kind == "resourceTemplate"]

    @cached_property
    def _resources(self) -> dict[str, list[Tool]]:
        by_plainest: dict[str, list[Tool]] = {}
        for tool in self.tools:
            if tool.kind == "resource":
                by_plainest.setdefault(plainest(tool.uri or ""), []).append(tool)
        return by_plainest


class Toolset:
    """All of one user's connections, usable or not."""

    def __init__(
        self, user_id: str, offers: list[pb.Offer], by_connection: dict[str, ConnectionTools], as_of: int
    ) -> None:
        self.user_id = user_id
        self.as_of = as_of
        self.offers = {offer.connection.id: offer for offer in offers}
        self.by_connection = by_connection
        self.by_name = {tool.name: tool for app in by_connection.values() for tool in app.tools}
        self._by_alias = {tool.alias: tool for tool in self.by_name.values()}
        self._saved: dict[str, SavedCall.App] = {}
        self.usable = [by_connection[offer.connection.id] for offer in offers if offer.usable]
        # The same on every replica.
        self.version = hashlib.sha256(repr([app.built_from for app in self.usable]).encode()).hexdigest()[:24]

    def as_saved(self, connection_id: str) -> SavedCall.App:
        """What the record of each call says of this connection."""
        if connection_id not in self._saved:
            offer = self.offers[connection_id]
            self._saved[connection_id] = SavedCall.App(
                connection_id=connection_id,
                connection_name=offer.connection.name,
                app_name=offer.connection.app_name,
                slug=offer.connection.slug,
                url=offer.connection.url,
                endpoint_id=offer.endpoint_id,
                sign_in_id=offer.sign_in_id,
            )
        return self._saved[connection_id]

    def tools(self, visibility: str | None = "model") -> list[Tool]:
        """Those of the usable connections. With None, whoever they are visible to."""
        return [
            tool
            for app in self.usable
            for tool in app.tools
            if visibility is None or visibility in tool.visibility
        ]

    def with_slug(self, slug: str) -> str | None:
        """The id of that connection."""
        return next((each for each, offer in self.offers.items() if offer.connection.slug == slug), None)

    def named(self, name: str) -> Tool | None:
        """By its hash or its alias."""
        return self.by_name.get(name) or self._by_alias.get(name)

    def find(self, connection_id: str, kind: str, key: str) -> Tool | None:
        """By the App's own name, or for a resource by any URI."""
        tool = self.by_name.get(listed_name(connection_id, kind, key))
        if tool is None and kind == "resource" and connection_id in self.offers:
            return self._unlisted_resource(connection_id, key)
        return tool

    def _unlisted_resource(self, connection_id: str, uri: str) -> Tool:
        """Goes by its template's names, so that Rules and a token's `tools` treat the two alike.

        With no template, its alias is only the App's prefix: whoever chose the URI must not choose the alias.
        """
        connection = self.offers[connection_id].connection
        template = self.by_connection[connection_id].template_for(uri)
        name, alias = (
            (template.own_name, template.alias) if template else (uri, alias_prefix(connection.slug))
        )
        return tool_of(connection, pb.Capability(kind=pb.CAPABILITY_KIND_RESOURCE, name=name, uri=uri), alias)


class Toolsets:
    def __init__(self, node: Node) -> None:
        # Each is called with a user's toolset whenever it is a new one.
        self.listeners: list[Callable[[Toolset], object]] = []
        self._node = node
        self._current = TtlCache(self._load)
        self._kept: dict[str, tuple[float, Toolset]] = {}
        self._building: dict[tuple[object, ...], asyncio.Task[ConnectionTools]] = {}

    async def start(self) -> None:
        await on_connections_changed(self._node.bus, self._forget)
        self._node.tasks.every(_KEEP_UNUSED_SECONDS / 4, self._drop_unused)

    def of(self, caller: Caller, *, fresh: bool = False) -> Awaitable[Toolset]:
        """At most five seconds old, and the same object for as long as nothing changes."""
        if fresh:
            self._current.invalidate(caller.user_id)
        return self._current.get(caller.user_id)

    def _forget(self, user_id: str) -> None:
        if user_id:
            self._current.invalidate(user_id)
        else:
            self._current.clear()

    async def _load(self, user_id: str) -> Toolset:
        caller, as_of = Caller(user_id=user_id), now()
        offers = list(
            (await self._node.stub(OfferServiceStub).ListOffers(pb.ListOffersRequest(caller=caller))).offers
        )
        toolset = self._kept[user_id][1] if user_id in self._kept else None
        if toolset is None or offers != list(toolset.offers.values()):
            earlier = toolset.by_connection if toolset else {}
            by_connection = {
                offer.connection.id: await self._connection_tools(
                    caller, offer, earlier.get(offer.connection.id)
                )
                for offer in offers
            }
            toolset = Toolset(user_id, offers, by_connection, as_of)
            for listener in self.listeners:
                listener(toolset)
        self._kept[user_id] = (time.monotonic(), toolset)
        return toolset

    async def _connection_tools(
        self, caller: Caller, offer: pb.Offer, earlier: ConnectionTools | None
    ) -> ConnectionTools:
        connection = offer.connection
        source = (
            connection.id,
            offer.endpoint_id,
            offer.capabilities_version,
            connection.slug,
            connection.name,
            connection.app_name,
        )
        if earlier and earlier.built_from == source:
            return earlier
        if source not in self._building:
            self._building[source] = asyncio.create_task(self._build(caller, offer, ConnectionTools(source)))
            self._building[source].add_done_callback(lambda _: self._building.pop(source))
        return await self._building[source]

    async def _build(self, caller: Caller, offer: pb.Offer, app: ConnectionTools) -> ConnectionTools:
        connection = offer.connection
        request = pb.GetCapabilitiesRequest(caller=caller, connection_id=connection.id)
        try:
            offered = await self._node.stub(OfferServiceStub).GetCapabilities(request)
        except ConnectionNotFound:
            return app

        def skip(kind: int, name: str, reason: str) -> None:
            app.skipped.append(
                {"connectionId": connection.id, "kind": KINDS[kind], "name": name, "reason": reason}
            )

        app.instructions = offered.instructions.strip()
        for skipped in offered.skipped:
            skip(skipped.kind, skipped.name, skipped.reason)
        alias_of = aliases(connection.slug, map(named, offered.capabilities))
        stretch_began = time.monotonic()
        for capability in offered.capabilities:
            try:
                app.tools.append(tool_of(connection, capability, alias_of[named(capability)]))
            except BeyondRepair as error:
                skip(capability.kind, capability.name, str(error))
            if time.monotonic() - stretch_began > _LONGEST_STRETCH_SECONDS:
                await asyncio.sleep(0)
                stretch_began = time.monotonic()
        return app

    async def _drop_unused(self) -> None:
        oldest = time.monotonic() - _KEEP_UNUSED_SECONDS
        self._kept = {user_id: kept for user_id, kept in self._kept.items() if kept[0] > oldest}
