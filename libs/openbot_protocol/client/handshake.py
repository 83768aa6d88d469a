"""Finds the transport, the era and the version that an App speaks."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from openbot_protocol import wire
from openbot_protocol.client.endpoint import Endpoint, Redirected
from openbot_protocol.client.errors import (
    AppError,
    NotSent,
    OutcomeUnknown,
    Refused,
    SessionEnded,
    Unauthorized,
)
from openbot_protocol.client.exchange import Exchange
from openbot_protocol.client.older_sse import OlderSseSession
from openbot_protocol.client.session import Session
from openbot_protocol.client.streamable import SESSION_HEADER, StreamableSession
from openbot_protocol.errors import ClientError, with_cause
from openbot_protocol.wire import HANDSHAKE_VERSIONS, MODERN_VERSION, Json, as_object

Transport = Literal["streamable-http", "sse"]

PROBE_SECONDS = 3
HANDSHAKE_SECONDS = 20

_CAPABILITIES = {"elicitation": {"form": {}, "url": {}}, "extensions": wire.VIEWS_EXTENSION}
ENVELOPE: Json = {
    wire.VERSION_KEY: MODERN_VERSION,
    wire.CLIENT_INFO_KEY: wire.IMPLEMENTATION,
    wire.CLIENT_CAPABILITIES_KEY: _CAPABILITIES,
}
"""The `_meta` of every 2026 request."""

_VERSION_HEADER = "MCP-Protocol-Version"
_MAX_REDIRECTS = 5


@dataclass(frozen=True, repr=False)
class Server:
    url: str
    """The endpoint, after any redirect within its origin."""
    transport: Transport
    protocol_version: str
    info: Json
    capabilities: Json


Connected = tuple[Session, Server]


class _NoSharedVersion(NotSent):
    def __init__(self) -> None:
        super().__init__(f"The App speaks no MCP version from {HANDSHAKE_VERSIONS[-1]} to {MODERN_VERSION}.")


@dataclass(repr=False)
class Handshake:
    endpoint: Endpoint
    on_list_changed: Callable[[], None] | None

    async def connect(self, transport: Transport, known_version: str | None) -> Connected:
        """Raises `NotSent` or `Refused`: whatever goes wrong here, no call has left."""
        for _ in range(_MAX_REDIRECTS + 1):
            try:
                return await self._either_transport(transport, known_version)
            except Redirected as redirect:
                self.endpoint.url = redirect.target
            except (OutcomeUnknown, AppError) as error:
                raise with_cause(
                    NotSent(f"No MCP session could be started. {error.message}"), error
                ) from None
        raise NotSent(f"The App redirected more than {_MAX_REDIRECTS} times. Check its address.")

    async def _either_transport(self, transport: Transport, known_version: str | None) -> Connected:
        """People rarely know which transport an address has, so a refusal leads to trying the other."""
        try:
            return await (self._older_sse() if transport == "sse" else self._streamable(known_version))
        except Refused as refusal:
            if refusal.status not in (400, 404, 405, 406):
                raise
            with suppress(ClientError):
                return await (self._streamable(None) if transport == "sse" else self._older_sse())
            raise

    async def _streamable(self, known_version: str | None) -> Connected:
        if known_version not in HANDSHAKE_VERSIONS and (connected := await self._probe(PROBE_SECONDS)):
            return connected
        try:
            return await _newest_accepted(self._initialize_streamable)
        except (AppError, Refused, _NoSharedVersion) as refusal:
            # It may speak only 2026, and have been slow to answer the probe.
            if _may_be_about_version(refusal) and (connected := await self._probe(HANDSHAKE_SECONDS)):
                return connected
            raise

    async def _probe(self, seconds: float, *, may_repeat: bool = True) -> Connected | None:
        session = StreamableSession(self.endpoint, self.on_list_changed)
        headers = {_VERSION_HEADER: MODERN_VERSION, "Mcp-Method": "server/discover"}
        try:
            result = await session.request("server/discover", {"_meta": ENVELOPE}, Exchange(seconds), headers)
        except (Unauthorized, Redirected):
            raise
        except AppError as error:
            is_supported = _lists_modern(as_object(error.details.reveal().get("data")).get("supported"))
            return await self._probe(seconds, may_repeat=False) if is_supported and may_repeat else None
        except (Refused, OutcomeUnknown):
            return None
        if not _lists_modern(result.get("supportedVersions")):
            return None
        session.version, session.headers = MODERN_VERSION, {_VERSION_HEADER: MODERN_VERSION}
        info = as_object(result.get("_meta")).get(wire.SERVER_INFO_KEY) or result.get("serverInfo")
        server = self._server("streamable-http", MODERN_VERSION, {**result, "serverInfo": info})
        if wanted := self._wanted_notices(server):
            with _stopped_on_failure(session):
                await session.listen({"_meta": ENVELOPE, "notifications": wanted})
        return session, server

    async def _initialize_streamable(self, version: str) -> Connected:
        session = StreamableSession(self.endpoint, self.on_list_changed)
        with _stopped_on_failure(session):
            server = await self._initialize(session, "streamable-http", version)
            if SESSION_HEADER in session.headers or self._wanted_notices(server):
                await session.listen(None)
        return session, server

    async def _older_sse(self) -> Connected:
        async def initialize(version: str) -> Connected:
            session = OlderSseSession(self.endpoint, self.on_list_changed)
            with _stopped_on_failure(session):
                await session.open()
                return session, await self._initialize(session, "sse", version)

        return await _newest_accepted(initialize)

    async def _initialize(self, session: Session, transport: Transport, version: str) -> Server:
        params = {
            "protocolVersion": version,
            "capabilities": _CAPABILITIES,
            "clientInfo": wire.IMPLEMENTATION,
        }
        result = await session.request("initialize", params, Exchange(HANDSHAKE_SECONDS))
        if result.get("protocolVersion") not in HANDSHAKE_VERSIONS:
            raise _NoSharedVersion
        session.version = session.headers[_VERSION_HEADER] = result["protocolVersion"]
        try:
            await session.deliver({"method": "notifications/initialized"})
        except (Refused, AppError) as refusal:
            # Some Apps refuse every notification, and work all the same.
            if isinstance(refusal, (Unauthorized, SessionEnded)):
                raise
        return self._server(transport, session.version, result)

    def _server(self, transport: Transport, version: str, result: Json) -> Server:
        info, capabilities = as_object(result.get("serverInfo")), as_object(result.get("capabilities"))
        return Server(str(self.endpoint.url), transport, version, info, capabilities)

    def _wanted_notices(self, server: Server) -> dict[str, bool]:
        return {
            f"{kind}ListChanged": True
            for kind in ("tools", "resources", "prompts")
            if self.on_list_changed and as_object(server.capabilities.get(kind)).get("listChanged")
        }


async def _newest_accepted(initialize: Callable[[str], Awaitable[Connected]]) -> Connected:
    for version in HANDSHAKE_VERSIONS[:-1]:
        try:
            return await initialize(version)
        except (AppError, Refused, _NoSharedVersion) as refusal:
            if not _may_be_about_version(refusal):
                raise
    return await initialize(HANDSHAKE_VERSIONS[-1])


def _may_be_about_version(refusal: ClientError) -> bool:
    return not isinstance(refusal, Refused) or refusal.status in (400, 422)


def _lists_modern(versions: object) -> bool:
    return isinstance(versions, list) and MODERN_VERSION in versions


@contextmanager
def _stopped_on_failure(session: Session) -> Iterator[None]:
    with ExitStack() as on_failure:
        on_failure.callback(session.stop, "The session could not be started.")
        yield
        on_failure.pop_all()
