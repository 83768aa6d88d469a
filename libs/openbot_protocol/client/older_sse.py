"""The older HTTP+SSE transport: every reply comes on one stream, which names the URL to post to."""

import asyncio
from collections.abc import AsyncIterator, Mapping

from yarl import URL

from openbot_protocol.client.errors import NotSent, OutcomeUnknown, ReplyTooLarge
from openbot_protocol.client.exchange import Exchange
from openbot_protocol.client.session import GET_HEADERS, MAX_MESSAGE_BYTES, Session
from openbot_protocol.egress import EgressError, Stream, redirect_target, same_origin
from openbot_protocol.errors import with_cause
from openbot_protocol.sse import Event, SseParser

_OPEN_SECONDS = 15
_NO_STREAM = "The address does not serve an MCP event stream. Check the address and its transport."


class OlderSseSession(Session):
    _post_url: URL

    @property
    def post_url(self) -> URL:
        return self._post_url

    async def open(self) -> None:
        opened = asyncio.get_running_loop().create_future()
        self._spawn(self._run(opened))
        (reader,) = self._tasks
        await asyncio.wait((opened, reader), timeout=_OPEN_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if opened.done():
            return
        try:
            if reader.done():
                reader.result()
        except EgressError as error:
            raise with_cause(NotSent(error.message), error) from None
        raise NotSent(_NO_STREAM)

    async def _run(self, opened: asyncio.Future[None]) -> None:
        with await self.endpoint.open("GET", self.endpoint.url, GET_HEADERS, socket="standing") as stream:
            if stream.status >= 300:
                raise await self.endpoint.failure(stream, in_session=False)
            events = _events(stream)
            async for event in events:
                if event.name == b"endpoint":
                    self._post_url = self._checked_target(event.data.decode(errors="replace").strip())
                    opened.set_result(None)
                    await self._receive_all(events)

    def _checked_target(self, reference: str) -> URL:
        target = redirect_target(self.endpoint.url, reference)
        if not same_origin(target, self.endpoint.url):
            raise NotSent("The App takes its messages on another site, which is not given its credentials.")
        return target

    async def _receive_all(self, events: AsyncIterator[Event]) -> None:
        try:
            async for event in events:
                if event.name == b"message":
                    self.receive(event.data, None)
        except EgressError as error:
            self.stop(error.message, ReplyTooLarge if error.reason == "TooLarge" else OutcomeUnknown)
        else:
            self.stop("The App's event stream ended before it answered.")

    async def _carry(self, exchange: Exchange, body: bytes, headers: Mapping[str, str]) -> None:
        with await self.endpoint.open("POST", self.post_url, headers, body, exchange.attempt) as stream:
            if stream.status >= 300:
                raise await self.endpoint.failure(stream, in_session=True, is_call=exchange.is_call)
        await exchange.wait()


async def _events(stream: Stream) -> AsyncIterator[Event]:
    parser = SseParser(MAX_MESSAGE_BYTES)
    while stream.is_event_stream and (chunk := await stream.chunk()):
        for event in parser.feed(chunk):
            yield event
