"""Keeps up subscriptions to Apps' resources for as long as some client's stream asks for them.

A stream renews its subscriptions with each long poll. An update reaches its gateway as a sealed hint.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from openbot.errors import OpenBotError, RateLimited, Unavailable
from openbot_operations.calls.entry import Calls
from openbot_operations.tools.resolved import ToolKey
from openbot_operations.tools.uris import LONGEST_URI
from openbot_protocol.client import McpClient
from openbot_protocol.errors import ClientError
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_runtime.node import Node
from openbot_runtime.scopes import Scopes

_MOST_PER_USER = 1000
# Over twice the time between two polls.
_LEASE_SECONDS = 60
_RETRY_SECONDS = 5
# Updates that come faster than this are told together.
_PAUSE_SECONDS = 0.05
_MOST_AT_ONCE = 20
_FIRST_ANSWER_SECONDS = 10
_DROPPED = "mcp.subscriptions.dropped"


class _Lease(NamedTuple):
    caller: Caller
    ends_at: float


@dataclass(repr=False)
class _Subscription:
    # Of each listener, under the URI by which it knows the resource.
    leases: dict[tuple[str, str], _Lease] = field(default_factory=dict)
    has_tried: asyncio.Event = field(default_factory=asyncio.Event)
    is_live: bool = False
    # What each updated URI has after the subscribed one, since an App may name a part of the resource.
    updated: set[str] = field(default_factory=set)
    has_updates: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self, part: str) -> None:
        self.updated.add(part if len(self.updated) < _MOST_AT_ONCE and len(part) < LONGEST_URI else "")
        self.has_updates.set()

    def is_wanted(self) -> bool:
        self.leases = {key: lease for key, lease in self.leases.items() if lease.ends_at > time.monotonic()}
        return bool(self.leases)


class Subscriptions:
    def __init__(self, node: Node, scopes: Scopes, calls: Calls) -> None:
        self._node = node
        self._calls = calls
        self._scopes = scopes
        self._by_user: dict[str, dict[ToolKey, _Subscription]] = {}

    async def start(self) -> None:
        await self._node.bus.subscribe(_DROPPED, self._drop)

    def renew(self, caller: Caller, listener: str, uri: str, resource: ToolKey) -> _Subscription:
        own = self._by_user.setdefault(caller.user_id, {})
        if resource not in own:
            if len(own) >= _MOST_PER_USER:
                raise RateLimited(
                    message=f"You follow {_MOST_PER_USER} resources. Unsubscribe from one first."
                )
            own[resource] = _Subscription()
            self._node.tasks.spawn(self._keep_up(caller, resource, own[resource]))
        own[resource].leases[listener, uri] = _Lease(caller, time.monotonic() + _LEASE_SECONDS)
        return own[resource]

    async def begin(self, caller: Caller, listener: str, uri: str, resource: ToolKey) -> None:
        """Returns once the App has agreed."""
        subscription = self.renew(caller, listener, uri, resource)
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_ANSWER_SECONDS):
                await subscription.has_tried.wait()
        if not subscription.is_live:
            subscription.leases.pop((listener, uri), None)
            raise Unavailable(message="The App did not take a subscription to this resource.")

    async def end(self, caller: Caller, listener: str, uris: Iterable[str]) -> None:
        for uri in uris:
            await self._node.bus.broadcast(
                _DROPPED, f"{caller.user_id} {listener} {self._sealed(listener, uri)}"
            )

    def _drop(self, hint: str) -> None:
        if hint:
            user_id, listener, sealed = hint.split(" ")
            uri = self._node.sealer.open_text(sealed, listener).decode()
            for subscription in self._by_user.get(user_id, {}).values():
                subscription.leases.pop((listener, uri), None)

    async def _keep_up(self, caller: Caller, resource: ToolKey, subscription: _Subscription) -> None:
        try:
            while subscription.is_wanted():
                try:
                    await self._listen(caller, resource, subscription)
                except (OpenBotError, ClientError):
                    subscription.has_tried.set()
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            own = self._by_user[caller.user_id]
            del own[resource]
            if not own:
                del self._by_user[caller.user_id]

    async def _listen(self, caller: Caller, resource: ToolKey, subscription: _Subscription) -> None:
        """Until nobody wants it, or the scope has to make way for a new one."""
        connection_id, _, uri = resource
        async with self._scopes.use(caller, connection_id) as scope:
            scope.on_resource_updated[uri] = subscription.hear
            try:
                await scope.send(lambda app: app.subscribe(uri))
                subscription.is_live = True
                subscription.has_tried.set()
                while subscription.is_wanted() and not scope.retired:
                    await self._announce(resource, subscription)
                    await scope.send(McpClient.connect)  # A new session subscribes again by itself.
                subscription.has_tried.clear()
                if not scope.retired:
                    await scope.send(lambda app: app.unsubscribe(uri))
            finally:
                subscription.is_live = False
                del scope.on_resource_updated[uri]

    async def _announce(self, resource: ToolKey, subscription: _Subscription) -> None:
        """Whatever comes within a second."""
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await subscription.has_updates.wait()
        subscription.has_updates.clear()
        parts, subscription.updated = subscription.updated, set()
        connection_id, kind, own_uri = resource
        for (listener, uri), lease in list(subscription.leases.items()):
            # A part that the listener may not read is told as a change of the whole, without its name.
            told = {
                part
                if part and await self._calls.would_read(lease.caller, (connection_id, kind, own_uri + part))
                else ""
                for part in parts
            }
            for part in told:
                self._node.bus.publish(f"mcp.updated.{listener}", self._sealed(listener, uri + part))
        # Longer for more parts, since each has cost a check.
        await asyncio.sleep(_PAUSE_SECONDS * max(1, len(parts)))

    def _sealed(self, listener: str, uri: str) -> str:
        """Nothing that an App or a user wrote crosses the bus in clear."""
        return self._node.sealer.seal_as_text(uri.encode(), listener)
