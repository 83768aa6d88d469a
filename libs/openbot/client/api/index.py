"""The public App Index."""

from collections.abc import AsyncGenerator

from openbot.client.calls import route
from openbot.client.modes import M, Resource, iterator, method
from openbot.models.index import MAX_PAGE_SIZE, CheckReport, IndexedApp, IndexPage, IndexSource


class Index(Resource[M]):
    """Only the publisher's checks need a token."""

    @method
    async def sources(self) -> list[IndexSource]:
        """The indexes that a search covers."""
        return await self._session.fetch(route("GET /v1/app-index/sources"), list[IndexSource])

    @method
    async def search(
        self,
        query: str = "",
        *,
        source: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> IndexPage:
        """One page. Show its `issues`: they name the sources that could not be read."""
        return await self._page(query, source, limit, cursor)

    @iterator
    async def pages(self, query: str = "", *, source: str | None = None) -> AsyncGenerator[IndexPage]:
        """Every page of a search."""
        page = await self._page(query, source, MAX_PAGE_SIZE, None)
        yield page
        while page.next_cursor:
            yield (page := await self._page(query, source, MAX_PAGE_SIZE, page.next_cursor))

    @method
    async def get(self, card_url: str, *, source: str | None = None) -> IndexedApp:
        """One App, with the evidence for its listing."""
        call = route("GET /v1/app-index/app").query(card_url=card_url, source=source)
        return await self._session.fetch(call, IndexedApp)

    @method
    async def request_check(self, card_url: str) -> CheckReport:
        """Has the hub check a Card now, as its publisher would want to."""
        call = route("POST /v1/app-index/checks").body(card_url=card_url)
        return await self._session.fetch(call.safe_to_repeat(), CheckReport)

    @method
    async def get_check(self, card_url: str, *, wait: float = 0) -> CheckReport:
        """The last check. `wait` holds the reply for up to 60 seconds while it is `Pending`."""
        call = route("GET /v1/app-index/checks").query(card_url=card_url, wait=wait)
        return await self._session.fetch(call, CheckReport)

    async def _page(self, query: str, source: str | None, limit: int | None, cursor: str | None) -> IndexPage:
        call = route("GET /v1/app-index/apps").query(query=query, source=source, limit=limit, cursor=cursor)
        return await self._session.fetch(call, IndexPage)
