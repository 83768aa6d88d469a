"""The Streamable HTTP transport, in both eras."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from yarl import URL

from openbot_protocol import jsontext
from openbot_protocol.client.errors import NotSent, OutcomeUnknown, from_egress
from openbot_protocol.client.exchange import Exchange
from openbot_protocol.client.session import GET_HEADERS, MAX_MESSAGE_BYTES, POST_HEADERS, Session
from openbot_protocol.egress import EgressError, Stream
from openbot_protocol.errors import ClientError, with_cause
from openbot_protocol.sse import SseParser
from openbot_protocol.wire import Json

SESSION_HEADER = "Mcp-Session-Id"

_RESUME_ATTEMPTS = 3
_GOODBYE_SECONDS = 3
_LISTENER_HEAD_START_SECONDS = 1
_MAX_PAUSE_SECONDS = 60


class StreamableSession(Session):
    _listening = False

    @property
    def post_url(self) -> URL:
        return self.endpoint.url

    async def _carry(self, exchange: Exchange, body: bytes, headers: Mapping[str, str]) -> None:
        with await self.endpoint.open("POST", self.post_url, headers, body, exchange.attempt) as stream:
            if stream.status >= 300:
                raise await self._failure(stream, exchange)
            if not self.version and SESSION_HEADER in stream.headers:
                self.headers[SESSION_HEADER] = stream.headers[SESSION_HEADER]
            if stream.status == 202 and self._listening:
                await exchange.wait()
            elif stream.is_event_stream:
                await self._follow(stream, exchange)
            else:
                self.receive(await stream.read(MAX_MESSAGE_BYTES), exchange)

    async def _failure(self, stream: Stream, exchange: Exchange) -> ClientError:
        # With no session id, a 404 is about the address.
        in_session = SESSION_HEADER in self.headers or (bool(self.version) and stream.status != 404)
        return await self.endpoint.failure(stream, in_session=in_session, is_call=exchange.is_call)

    async def _follow(self, stream: Stream, exchange: Exchange) -> None:
        """Reads a request's stream. If a 2025 App numbers its events, a broken one is picked up by GET."""
        parser = SseParser(MAX_MESSAGE_BYTES)
        try:
            await self._read(stream, parser, exchange)
        except EgressError as error:
            if self.is_modern or not parser.last_id or error.reason == "TooLarge":
                raise
        failures = 0
        while exchange.reply is None and parser.last_id and not self.is_modern:
            await asyncio.sleep(_pause(parser))
            try:
                with await self._open_shared_stream(parser) as resumed:
                    if resumed.status != 200 or not resumed.is_event_stream:
                        return
                    failures = 0
                    await self._read(resumed, parser, exchange)
            except (EgressError, NotSent) as error:
                failures += 1
                if isinstance(error, EgressError) and error.reason == "TooLarge":
                    raise
                if failures == _RESUME_ATTEMPTS:
                    raise with_cause(OutcomeUnknown(error.message), error) from None

    async def _read(self, stream: Stream, parser: SseParser, origin: Exchange | None) -> None:
        parser.restart()
        while origin is None or origin.reply is None:
            chunk = await stream.chunk(parser.held)
            # Some servers leave out the blank line after their last event.
            for event in parser.feed(chunk or b"\n\n"):
                if event.name == b"message" and event.data:
                    self.receive(event.data, origin)
            if not chunk:
                return

    async def _open_shared_stream(self, parser: SseParser) -> Stream:
        headers = GET_HEADERS | self.headers
        if parser.last_id:
            headers["Last-Event-ID"] = parser.last_id.decode(errors="replace")
        return await self.endpoint.open("GET", self.endpoint.url, headers, socket="standing")

    async def listen(self, subscription: Json | None) -> None:
        """Keeps a stream open for what the App says unasked: by `subscription` in 2026, else by GET."""
        tried = asyncio.Event()
        self._spawn(self._keep_listening(subscription, tried))
        # An App drops what it has to say while nobody listens. Some send no headers until they speak.
        with suppress(TimeoutError):
            await asyncio.wait_for(tried.wait(), _LISTENER_HEAD_START_SECONDS)

    async def _keep_listening(self, subscription: Json | None, tried: asyncio.Event) -> None:
        parser, clock = SseParser(MAX_MESSAGE_BYTES), asyncio.get_running_loop().time
        has_worked, has_gap, pause = False, False, 0.0
        while self.alive:
            began = clock()
            try:
                with await self._open_listener(subscription, parser) as stream:
                    tried.set()
                    if stream.status == 200 and stream.is_event_stream:
                        if has_gap:
                            self._lists_changed()
                        self._listening = has_worked = True
                        has_gap = self.is_modern
                        await self._read(stream, parser, None)
                    elif stream.status < 500 and stream.status not in (401, 408, 409, 429):
                        if has_worked and stream.status in (400, 404):  # it restarted, or ended the session
                            self.alive = False
                            self._lists_changed()
                        return
            except (EgressError, NotSent):
                has_gap = True
                tried.set()
            finally:
                self._listening = False
            was_brief = clock() - began < _MAX_PAUSE_SECONDS / 4
            pause = min(max(_pause(parser), 2 * pause if was_brief else 0), _MAX_PAUSE_SECONDS)
            await asyncio.sleep(pause)

    async def _open_listener(self, subscription: Json | None, parser: SseParser) -> Stream:
        if subscription is None:
            return await self._open_shared_stream(parser)
        method = "subscriptions/listen"
        body = jsontext.dumps(
            {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": subscription}
        )
        headers = {**POST_HEADERS, **self.headers, "Mcp-Method": method}
        return await self.endpoint.open("POST", self.endpoint.url, headers, body, socket="standing")

    async def close(self) -> None:
        is_known_to_app = self.alive and SESSION_HEADER in self.headers
        await super().close()
        if not is_known_to_app:
            return
        try:
            async with asyncio.timeout(_GOODBYE_SECONDS):
                with await self.endpoint.open("DELETE", self.endpoint.url, self.headers) as stream:
                    if stream.status >= 500:
                        raise await self.endpoint.failure(stream, in_session=True)
        except EgressError as error:
            raise from_egress(error) from None
        except TimeoutError:
            raise OutcomeUnknown("The App did not confirm the end of the session in time.") from None


def _pause(parser: SseParser) -> float:
    return 1 if parser.retry_seconds is None else min(max(parser.retry_seconds, 0.1), _MAX_PAUSE_SECONDS)
