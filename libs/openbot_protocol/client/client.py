"""The client's public face: one App, one user's credentials, and a session that renews itself."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Self, TypedDict, Unpack

from multidict import CIMultiDict

from openbot_protocol.client import outcomes
from openbot_protocol.client.endpoint import Endpoint, Redirected
from openbot_protocol.client.errors import AppError, LimitExceeded, NotSent, SessionEnded, from_egress
from openbot_protocol.client.exchange import Exchange, OnProgress, OnQuestion
from openbot_protocol.client.handshake import ENVELOPE, Connected, Handshake, Server, Transport
from openbot_protocol.client.listing import Lister, Listing
from openbot_protocol.client.outcomes import Outcome, Resume
from openbot_protocol.client.session import Session
from openbot_protocol.egress import Egress, EgressError
from openbot_protocol.mirroring import argument_headers, header_value, mirrors_arguments
from openbot_protocol.wire import Json

LIST_SECONDS = 120
PAGE_SECONDS = 30

_CLOSED = "The client is closed."
_OWN_HEADERS = frozenset({"connection", "content-length", "host", "mcp-session-id", "transfer-encoding"})


class CallOptions(TypedDict, total=False):
    meta: Json | None
    """Passed to the App as `_meta`."""
    resume: Resume | None
    """The answers to an `InputRequired`."""
    before_send: Callable[[], Awaitable[None]] | None
    """Runs at most once, when the session is ready and nothing has left. What it raises stops the call."""
    on_progress: OnProgress | None
    on_question: OnQuestion | None
    """Answers a 2025 App's questions, one at a time. It is cancelled if the question or the call ends."""
    on_stall: Callable[[], None] | None
    """If given, running out of time calls this, and the call waits as long again for a late reply."""


class McpClient:
    """A call is sent once. The one exception is a call that the App refused because its session had ended.

    `guard` runs just before the first byte of every request, and raises `NotSent` to stop it.
    `protocol_version`, from an earlier `Server`, saves probing a 2025 App.
    `large_turns` bounds how many large replies the clients that share it read at once.
    """

    def __init__(
        self,
        egress: Egress,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        transport: Transport = "streamable-http",
        protocol_version: str | None = None,
        guard: Callable[[], None] | None = None,
        on_list_changed: Callable[[], None] | None = None,
        call_seconds: float = 300,
        large_turns: asyncio.Semaphore | None = None,
    ) -> None:
        self._egress = egress
        self._url = url
        self._given_headers = {k: v for k, v in (headers or {}).items() if k.lower() not in _OWN_HEADERS}
        self._headers = CIMultiDict(self._given_headers)
        self._transport = transport
        self._known_version = protocol_version
        self._guard = guard
        self._on_list_changed = on_list_changed
        self._call_seconds = call_seconds
        self._large_turns = large_turns
        self._mirroring_schemas: dict[str, Json] = {}
        self._connected: Connected | None = None
        self._retired: list[Session] = []
        self._connecting: asyncio.Task[Connected] | None = None
        self._closing: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def set_bearer(self, token: str | None) -> None:
        """Applies from the next request on, in the same session."""
        self._headers.clear()
        self._headers.update(self._given_headers)
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    async def connect(self) -> Server:
        """Starts a session if there is none. Every other method does so by itself."""
        return (await self._ready())[1]

    async def list_capabilities(self) -> Listing:
        try:
            async with asyncio.timeout(LIST_SECONDS):
                listing = await Lister(await self.connect(), self._read_page).read()
        except TimeoutError:
            raise LimitExceeded(
                f"The App took more than {LIST_SECONDS} seconds to list what it offers."
            ) from None
        self._mirroring_schemas = {
            tool["name"]: tool["inputSchema"]
            for tool in listing.tools
            if mirrors_arguments(tool.get("inputSchema"))
        }
        return listing

    async def call_tool(
        self, name: str, arguments: Json, *, input_schema: Json | None = None, **options: Unpack[CallOptions]
    ) -> Outcome:
        """`input_schema` says which arguments go in headers too. By default it is the one last listed."""
        schema = input_schema or self._mirroring_schemas.get(name)
        headers = argument_headers(schema, arguments) if schema else {}
        return await self._call("tools/call", {"name": name, "arguments": arguments}, name, headers, options)

    async def read_resource(self, uri: str, **options: Unpack[CallOptions]) -> Outcome:
        return await self._call("resources/read", {"uri": uri}, uri, {}, options)

    async def get_prompt(self, name: str, arguments: Json, **options: Unpack[CallOptions]) -> Outcome:
        return await self._call("prompts/get", {"name": name, "arguments": arguments}, name, {}, options)

    async def close(self) -> None:
        """Cuts running calls and ends the session. Closing again sends nothing and gives the same result."""
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        if self._connecting:
            self._connecting.cancel()
            await asyncio.wait([self._connecting])
        for session in self._retired:
            await session.close()
        if self._connected:
            await self._connected[0].close()

    async def _read_page(self, method: str, params: Json) -> Json:
        return await self._request(method, params, {}, partial(Exchange, PAGE_SECONDS), {})

    async def _call(
        self, method: str, params: Json, name: str, headers: dict[str, str], options: CallOptions
    ) -> Outcome:
        if meta := options.get("meta"):
            params["_meta"] = meta
        new_exchange = partial(
            Exchange,
            self._call_seconds,
            is_call=True,
            on_progress=options.get("on_progress"),
            on_question=options.get("on_question"),
            on_stall=options.get("on_stall"),
        )
        headers["Mcp-Name"] = header_value(name)
        earlier = self._connected
        try:
            return outcomes.from_result(await self._request(method, params, headers, new_exchange, options))
        except AppError as error:
            if links := outcomes.from_error(error):
                return links
            raise
        finally:
            if earlier and earlier is not self._connected and self._on_list_changed:
                self._on_list_changed()  # An App that needed a new session may have been updated.

    async def _request(
        self,
        method: str,
        params: Json,
        modern_headers: dict[str, str],
        new_exchange: Callable[[], Exchange],
        options: CallOptions,
    ) -> Json:
        if before_send := options.get("before_send"):
            await self._ready()
            await before_send()
        may_renew = True
        while True:
            session, _ = await self._ready()
            try:
                if not session.is_modern:
                    return await session.request(method, params, new_exchange())
                headers = {**modern_headers, "Mcp-Method": method}
                return await session.request(
                    method, _modern(params, options.get("resume")), new_exchange(), headers
                )
            except (SessionEnded, Redirected) as refusal:
                session.alive = False
                if not may_renew or (isinstance(refusal, Redirected) and method == "tools/call"):
                    raise
                may_renew = False

    async def _ready(self) -> Connected:
        if not self._closing:
            if self._connected and self._connected[0].alive:
                return self._connected
            # Callers share one handshake, so that fifty of them wait for a dead App once.
            if self._connecting is None or self._connecting.done():
                self._connecting = asyncio.create_task(self._connect())
                self._connecting.add_done_callback(lambda task: task.cancelled() or task.exception())
            connecting = self._connecting
            await asyncio.wait([connecting])
            if not self._closing:
                return connecting.result()
        raise NotSent(_CLOSED)

    async def _connect(self) -> Connected:
        try:
            endpoint = Endpoint(
                self._egress, self._egress.check(self._url), self._headers, self._guard, self._large_turns
            )
        except EgressError as error:
            raise from_egress(error) from None
        handshake = Handshake(endpoint, self._on_list_changed)
        earlier, self._connected = (
            self._connected,
            await handshake.connect(self._transport, self._known_version),
        )
        server = self._connected[1]
        self._transport, self._known_version = server.transport, server.protocol_version
        if earlier:
            self._retire(earlier[0])
        return self._connected

    def _retire(self, session: Session) -> None:
        """Calls that still run in an ended session may yet be answered, so it is stopped only when idle."""
        self._retired.append(session)
        for idle in [retired for retired in self._retired if not retired.is_busy]:
            idle.stop(_CLOSED)
            self._retired.remove(idle)


def _modern(params: Json, resume: Resume | None) -> Json:
    params = {**params, "_meta": {**params.get("_meta", {}), **ENVELOPE}}
    if resume and resume.responses:
        params["inputResponses"] = resume.responses
    if resume and resume.state is not None:
        params["requestState"] = resume.state
    return params
