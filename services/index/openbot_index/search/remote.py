"""Another hub's index as a source. It is read without credentials, and nothing that it says is trusted."""

import asyncio
from typing import TypeVar

from pydantic import BaseModel
from yarl import URL

from openbot.errors import IndexInputInvalid, InvalidInput
from openbot.models.base import Model
from openbot.models.index import MAX_PAGE_SIZE, OWN_SOURCE, IndexCheck, IndexEntry, IndexSource
from openbot_index.search.batches import PAGE_BYTES, Batch, Hit, SourceFailed
from openbot_index.storage.entries import text_row
from openbot_protocol import jsontext
from openbot_protocol.discovery import DiscoveryError, url_key
from openbot_protocol.discovery.addresses import resolve
from openbot_protocol.discovery.cards import MAX_NAME_LENGTH
from openbot_protocol.discovery.fields import text
from openbot_protocol.egress import Egress, EgressError, Response
from openbot_protos.index.v1 import search_pb2 as pb
from openbot_runtime.convert import to_message

SECONDS = 5
MAX_PAGES = 4
MAX_CURSOR_LENGTH = 8192

Reply = TypeVar("Reply", bound=BaseModel)

_NOT_AN_INDEX = "The source's reply is not that of an App Index."


class _App(Model):
    """Its `sources` and `matches` are worked out here, so whatever the source says of them is passed over."""

    entry: IndexEntry
    check: IndexCheck


class _Page(Model):
    apps: list[_App]
    next_cursor: str | None = None


class RemoteSource:
    def __init__(self, egress: Egress, info: IndexSource) -> None:
        self.info = info
        self._egress = egress
        self._url = URL(info.url)

    async def search(self, query: str, after: str, resume: str, limit: int) -> Batch:
        deadline = asyncio.get_running_loop().time() + SECONDS
        hits: dict[str, Hit] = {}
        for _ in range(MAX_PAGES):
            page = await self._page(query, resume, deadline)
            fresh = (hit for app in page.apps if (hit := _hit(app, resume)).position > after)
            hits = {hit.position: hit for hit in fresh} | hits
            if not page.next_cursor:
                return Batch([hits[position] for position in sorted(hits)], None)
            resume = page.next_cursor
            if len(hits) >= limit or sum(len(hit.app.entry.card_json) for hit in hits.values()) >= PAGE_BYTES:
                break
        if not hits:
            raise SourceFailed("The source's pages do not advance.")
        return Batch([hits[position] for position in sorted(hits)], resume)

    async def get(self, card_url: str) -> pb.IndexedApp | None:
        response = await self._get(self._url.parent / "app", {"cardUrl": card_url}, SECONDS)
        if response.status in (403, 404) and b'"Index' in response.body:
            return None
        app = _hit(_parse(response, _App), "").app
        if url_key(app.entry.card_url) != url_key(card_url):
            raise SourceFailed("The source answered with another App.")
        return app

    async def _page(self, query: str, cursor: str, deadline: float) -> _Page:
        parameters = {"query": query, "limit": str(MAX_PAGE_SIZE), "cursor": cursor}
        response = await self._get(self._url, parameters, deadline - asyncio.get_running_loop().time())
        if response.status == 400 and cursor:
            raise IndexInputInvalid(
                message="A source changed between pages. Start again from the first page."
            )
        page = _parse(response, _Page)
        if len(page.apps) > MAX_PAGE_SIZE or len(page.next_cursor or "") > MAX_CURSOR_LENGTH:
            raise SourceFailed(_NOT_AN_INDEX)
        return page

    async def _get(self, url: URL, parameters: dict[str, str], seconds: float) -> Response:
        # Asking for its own Apps only is what keeps two hubs that read each other from looping.
        given = {name: value for name, value in parameters.items() if value} | {"source": OWN_SOURCE}
        try:
            return await self._egress.get(
                url.with_query(given),
                headers={"Accept": "application/json"},
                timeout=seconds,
                max_bytes=3 * PAGE_BYTES,
            )
        except EgressError as error:
            raise SourceFailed(error.message) from None


def _parse(response: Response, model: type[Reply]) -> Reply:
    if response.status != 200:
        raise SourceFailed(f"The source answered with HTTP {response.status}.")
    try:
        return model.model_validate(jsontext.loads(response.body))
    except ValueError:
        raise SourceFailed(_NOT_AN_INDEX) from None


def _hit(app: _App, resume: str) -> Hit:
    entry = app.entry
    if not 0 < len(text(entry.card.get("name"))) <= MAX_NAME_LENGTH:
        raise SourceFailed("The source lists an App without a valid name.")
    try:
        entry.card_url = str(resolve(entry.card_url))
        for evidence in entry.evidence:
            for url in (evidence.publisher_url, evidence.catalog_url, evidence.card_url):
                resolve(url)
        message = to_message({"entry": entry, "check": app.check}, pb.IndexedApp)
        row = text_row(message.entry)
    except (DiscoveryError, InvalidInput, ValueError):
        raise SourceFailed("The source lists an App with an invalid URL or time.") from None
    return Hit(row.position, row.folded, message, resume)
