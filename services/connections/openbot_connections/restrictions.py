"""Which connections the deployment blocks: by their Card, or by an endpoint of a blocked Card."""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache, partial

from openbot.errors import AppRestricted, Unavailable
from openbot.models import base as models
from openbot_protocol.discovery import fits_template
from openbot_protos.common.v1.common_pb2 import AppRestriction
from openbot_protos.connections.v1.storage_pb2 import Setup
from openbot_protos.index.v1 import restrictions_pb2 as pb
from openbot_protos.index.v1.restrictions_pb2_grpc import RestrictionServiceStub
from openbot_runtime.convert import to_model
from openbot_runtime.node import Node

_ASK_EVERY_SECONDS = 5
_PATIENCE_SECONDS = 1

# Each endpoint's URL template, and its Card's URL.
Endpoints = tuple[tuple[str, str], ...]


def refusal(restriction: AppRestriction) -> AppRestricted:
    return AppRestricted(
        message="This deployment blocks the App. The restriction gives the reason, and where to appeal.",
        restriction=to_model(restriction, models.AppRestriction),
    )


class Restrictions:
    """While the index is away, the endpoints that it last named stand, so that connections keep working."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._index = node.stub(RestrictionServiceStub)
        self._card_urls: tuple[str, ...] = ()
        self._policy: object = None
        self._endpoints: Endpoints = ()
        self._cards_behind = lru_cache(10_000)(partial(_cards_behind, ()))
        self._asked_at = self._patient_until = 0.0
        self._asking: asyncio.Task[None] | None = None

    async def current(self) -> tuple[tuple[str, ...], Endpoints]:
        """The blocked Cards and their endpoints."""
        policy, clock = await self._node.directory.policy(), time.monotonic()
        if policy is not self._policy:
            card_urls = tuple(each.card_url for each in policy.app_restrictions)
            if card_urls != self._card_urls:
                self._asking, self._patient_until = None, clock + _PATIENCE_SECONDS
            self._policy, self._card_urls = policy, card_urls
        if not self._card_urls:
            return (), ()
        if self._asking is None or (self._asking.done() and clock > self._asked_at + _ASK_EVERY_SECONDS):
            self._asked_at, self._asking = clock, self._node.tasks.spawn(self._try_asking())
        if clock < self._patient_until:
            await asyncio.wait([self._asking], timeout=self._patient_until - clock)
        return self._card_urls, self._endpoints

    async def of(self, setup: Setup, learned_url: str = "") -> AppRestriction | None:
        if not (await self.current())[0]:
            return None
        card_urls = [setup.source.card.card_url or setup.address.url, *self._cards_behind(setup.address.url)]
        if learned_url:
            card_urls += self._cards_behind(learned_url)
        for card_url in card_urls:
            if restriction := await self._node.directory.restriction(card_url):
                return restriction
        return None

    async def refuse(self, setup: Setup) -> None:
        """A manual connection has only its endpoint to go by, so it cannot do without the index."""
        if setup.source.HasField("manual") and (await self.current())[0]:
            await self._ask()
        if restriction := await self.of(setup):
            raise refusal(restriction)

    async def _try_asking(self) -> None:
        with suppress(Unavailable):
            await self._ask()

    async def _ask(self) -> None:
        card_urls = self._card_urls
        reply = await self._index.ListRestrictedEndpoints(pb.ListRestrictedEndpointsRequest(), timeout=20)
        endpoints = tuple((each.url, each.restriction.card_url) for each in reply.endpoints)
        if card_urls == self._card_urls and endpoints != self._endpoints:
            self._endpoints = endpoints
            self._cards_behind = lru_cache(10_000)(partial(_cards_behind, endpoints))


def _cards_behind(endpoints: Endpoints, url: str) -> list[str]:
    return [card_url for template, card_url in endpoints if fits_template(url, template)]
