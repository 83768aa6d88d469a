"""Looks for a Catalog of the Card's own publisher that lists it."""

from collections.abc import Sequence
from contextlib import suppress

from yarl import URL

from openbot_index.crawler.verdicts import NotIndexed
from openbot_index.crawler.visit import Disallowed, Visit
from openbot_protocol.discovery import Card, DiscoveryError, url_key
from openbot_protocol.discovery.addresses import resolve, same_site
from openbot_protocol.discovery.catalogs import WELL_KNOWN_CATALOG, looks_like_catalog
from openbot_protocol.discovery.fields import text
from openbot_protocol.discovery.links import catalog_links
from openbot_protocol.discovery.reader import ACCEPT_ANY, Document, Reader, Walk
from openbot_protos.index.v1 import search_pb2 as pb


class EvidenceSearch:
    def __init__(
        self, visit: Visit, reader: Reader, card_url: URL, previous: Sequence[pb.PublisherEvidence]
    ) -> None:
        self._visit = visit
        self._reader = reader
        self._card_url = card_url
        self._previous = previous
        self._walks: dict[pb.Association.ValueType, Walk] = {}

    async def find(self, card: Card, document: Document) -> pb.PublisherEvidence:
        """Asks no further than the first Catalog that will do. Raises NotIndexed."""
        origin, website = self._card_url.origin(), _website(card)
        is_copy = bool(self._card_url.raw_fragment) and _belongs_elsewhere(card, origin, website)
        found = None
        if not is_copy:
            links = catalog_links(document.response, in_html=False)
            found = await self._look(
                pb.ASSOCIATION_CARD_ORIGIN, origin, [origin.with_path(WELL_KNOWN_CATALOG)]
            )
            # After a redirect, the link is the word of the origin that answered.
            found = found or await self._look(pb.ASSOCIATION_CARD_LINK, document.response.url.origin(), links)
        if found is None and website is not None:
            found = await self._look_at_website(website)
        if found is None:
            raise self._verdict(is_copy)
        return found

    async def _look_at_website(self, website: URL) -> pb.PublisherEvidence | None:
        roots, faults = [website.with_path(WELL_KNOWN_CATALOG)], []
        try:
            page = await self._reader.read(website, ACCEPT_ANY)
            page.require_success()
            roots += catalog_links(page.response)
            with suppress(DiscoveryError):
                roots += [page.url] if looks_like_catalog(page.json()) else []
            # An open redirect on someone's site must not make them the publisher.
            if not same_site(page.response.url, website):
                website = page.response.url
        except DiscoveryError as fault:
            faults.append(fault.at(website))
        found = await self._look(pb.ASSOCIATION_WEBSITE, website.origin(), roots)
        self._walks[pb.ASSOCIATION_WEBSITE].faults += faults
        return found

    async def _look(
        self, association: pb.Association.ValueType, publisher: URL, roots: list[URL]
    ) -> pb.PublisherEvidence | None:
        try:
            walk = await self._reader.walk(roots)
        except DiscoveryError as fault:
            walk = Walk(faults=[fault.at(roots[0])])
        self._walks[association] = walk
        wanted = url_key(str(self._card_url))
        for listing in walk.listings:
            if (
                listing.card_url.raw_host == self._card_url.raw_host
                and url_key(str(listing.card_url)) == wanted
            ):
                return pb.PublisherEvidence(
                    publisher_url=str(publisher),
                    catalog_url=str(listing.catalog_url),
                    card_url=str(listing.card_url),
                    association=association,
                )
        return None

    def _verdict(self, is_copy: bool) -> NotIndexed:
        faults = [fault for walk in self._walks.values() for fault in walk.faults]
        # Once the App is listed, only the way in which it was found can leave its withdrawal in doubt.
        ways = {evidence.association for evidence in self._previous} or set(self._walks)
        telling = [fault for way in ways for fault in self._walks.get(way, Walk()).faults]
        doubts = [fault for fault in telling if fault.reason in ("Unreachable", "LimitExceeded")]
        # A `websiteUrl` is often a page on someone else's site, whose robots.txt is not the publisher's to fix.
        if not self._previous:
            telling = [fault for way in ways - {pb.ASSOCIATION_WEBSITE} for fault in self._walks[way].faults]
        if not doubts and any(isinstance(fault, Disallowed) for fault in telling):
            message = "robots.txt keeps OpenBot from the Catalog. Allow that user agent to read it."
            return NotIndexed("RobotsDisallowed", message, faults)
        if doubts or any(self._is_out_of_order(URL(evidence.catalog_url)) for evidence in self._previous):
            message = "The publisher's Catalog could not be read. See `issues`, and make it reachable."
            return NotIndexed("CatalogUnreachable", message, doubts + faults)
        if is_copy:
            message = (
                "This inline Card's website and endpoints are on another site, so it reads as a copy. "
                "Serve the Card at a URL of its own, or link to this Catalog from its `websiteUrl`."
            )
        else:
            message = (
                "No Catalog of the publisher lists this Card URL. List it, with the type "
                f"application/mcp-server-card+json, in {WELL_KNOWN_CATALOG} at the Card's origin, or in a Catalog "
                'that the Card\'s response or its `websiteUrl` page links to with rel="ai-catalog".'
            )
        return NotIndexed("NotListed", message, faults)

    def _is_out_of_order(self, catalog_url: URL) -> bool:
        """The Catalog is still there, but answered with a refusal, an error page or broken JSON."""
        was_read = any(catalog_url in walk.read for walk in self._walks.values())
        return not was_read and self._visit.statuses.get(catalog_url, 404) not in (404, 410)


def _website(card: Card) -> URL | None:
    with suppress(DiscoveryError):
        return resolve(text(card.document.get("websiteUrl"))).with_fragment(None)
    return None


def _belongs_elsewhere(card: Card, origin: URL, website: URL | None) -> bool:
    if website is None or same_site(website, origin):
        return False
    return not any(same_site(endpoint.example_url, origin) for endpoint in card.endpoints)
