"""One check of one Card, from robots.txt to the entry."""

from yarl import URL

from openbot_index.crawler.evidence import EvidenceSearch
from openbot_index.crawler.robots import says_noindex
from openbot_index.crawler.verdicts import NotIndexed, Reason
from openbot_index.crawler.visit import Disallowed, RobotsUnreachable, Visit, validators_of
from openbot_protocol import jsontext
from openbot_protocol.discovery import Card, DiscoveryError, Endpoint
from openbot_protocol.discovery.reader import ACCEPT_CARD, ACCEPT_CATALOG, Document, Reader
from openbot_protocol.egress import Egress, EgressError
from openbot_protos.index.v1 import search_pb2 as pb
from openbot_runtime.ids import now

# With the name, the URL has to fit in a PostgreSQL index key.
MAX_CARD_URL_LENGTH = 1024

_PRIVATE = "The App is on a private host or on plain HTTP. Only public HTTPS Apps are listed."


class Inspection:
    def __init__(self, egress: Egress, card_url: str, previous: pb.IndexEntry | None) -> None:
        self._egress = egress
        self._url = URL(card_url)
        self._is_inline = bool(self._url.raw_fragment)
        self._previous = previous
        self.visit = Visit(egress, self._url, previous)
        self._reader = Reader(self.visit)

    async def run(self) -> pb.IndexEntry:
        """Raises NotIndexed."""
        if len(str(self._url)) > MAX_CARD_URL_LENGTH:
            raise NotIndexed(
                "InvalidCard", f"The Card URL is over the limit of {MAX_CARD_URL_LENGTH} characters."
            )
        document = await self._fetch()
        if says_noindex(document.response.headers.getall("X-Robots-Tag", ())):
            raise NotIndexed(
                "NoIndex", "The Card's response says `X-Robots-Tag: noindex`. Remove that to be listed."
            )
        card = self._parse(document)
        endpoints = [endpoint for endpoint in card.endpoints if endpoint.speaks_known_protocol]
        if not endpoints:
            message = "No endpoint's `supportedProtocolVersions` has 2026-07-28 or a 2025 revision. Add one."
            raise NotIndexed("UnsupportedProtocol", message)
        if not any(map(self._may_be_public, endpoints)):
            raise NotIndexed("PrivateHost", _PRIVATE)
        search = EvidenceSearch(
            self.visit, self._reader, self._url, self._previous.evidence if self._previous else ()
        )
        evidence = await search.find(card, document)
        return pb.IndexEntry(
            card_url=evidence.card_url,
            card_json=jsontext.dumps(card.document),
            evidence=[evidence],
            checked_at=now(),
            validators=validators_of(document.response),
        )

    async def _fetch(self) -> Document:
        try:
            document = await self._reader.read(self._url, ACCEPT_CATALOG if self._is_inline else ACCEPT_CARD)
            document.require_success()
        except DiscoveryError as fault:
            raise self._unread(fault.at(self._url)) from None
        return document

    def _unread(self, fault: DiscoveryError) -> NotIndexed:
        status = self.visit.statuses.get(self._url.with_fragment(None))
        if isinstance(fault, Disallowed):
            message = (
                "robots.txt does not allow OpenBot to read the Card. Allow that user agent to be listed."
            )
            return NotIndexed("RobotsDisallowed", message, [fault])
        if isinstance(fault, RobotsUnreachable):
            return NotIndexed(
                "RobotsUnreachable", f"{fault.message} It has to answer with 200 or 404.", [fault]
            )
        if fault.reason == "AddressRefused":
            return NotIndexed("PrivateHost", _PRIVATE)
        if fault.reason == "Unreachable":
            reason: Reason = "CatalogUnreachable" if self._is_inline else "CardUnreachable"
            return NotIndexed(reason, f"The Card could not be read. {fault.message}", [fault])
        if status in (401, 403):
            return NotIndexed("NotPublic", f"{fault.message} Serve the Card without credentials.", [fault])
        if status in (404, 410):
            return NotIndexed("CardRemoved", f"{fault.message} Serve the Card at this URL.", [fault])
        return NotIndexed("InvalidCard", fault.message, [fault])

    def _parse(self, document: Document) -> Card:
        try:
            if self._is_inline:
                self._require_inline(document)
            return document.card(self._url)
        except DiscoveryError as fault:
            raise NotIndexed("InvalidCard", fault.message, [fault.at(self._url)]) from None

    def _require_inline(self, document: Document) -> None:
        try:
            catalog = document.catalog()
        except DiscoveryError as fault:
            if self._previous is None:
                raise
            raise NotIndexed("CatalogUnreachable", fault.message, [fault.at(document.url)]) from None
        if catalog.inline_card(self._url) is None:
            raise NotIndexed("NotListed", "The Catalog holds no inline Card with this identifier.")

    def _may_be_public(self, endpoint: Endpoint) -> bool:
        try:
            self._egress.check(endpoint.example_url)
        except EgressError:
            return False
        return True
