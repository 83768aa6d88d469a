"""The HTTP client. It keeps no cookies, uses no proxy, and never sends a request twice."""

import asyncio
import ssl
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from ipaddress import ip_address
from typing import Literal, Self

import aiohttp
from aiohttp.connector import Connection
from multidict import CIMultiDictProxy
from yarl import URL

from openbot_protocol.egress.addresses import HOST_NAME, PrivateHosts
from openbot_protocol.egress.errors import EgressError, EgressReason, too_large
from openbot_protocol.egress.resolver import CheckedResolver, Lookup, system_lookup
from openbot_protocol.egress.urls import REDIRECTS, parse_url, redirect_target, same_origin
from openbot_protocol.errors import with_cause

USER_AGENT = "OpenBot"
MAX_BYTES = 4 << 20
CONNECT_SECONDS = 10
SOCKETS_PER_HOST = 512

# Servers close idle sockets after a few seconds. A write that crossed such a close would look lost.
IDLE_SECONDS = 1

Socket = Literal["recent", "fresh", "standing"]
"""One that was just in use if there is one; a new one; a new one that stays open to listen."""

Guard = Callable[[], None]

_PUBLIC_HEADERS = frozenset({"accept", "accept-language", "if-modified-since", "if-none-match", "user-agent"})
_LARGE_BYTES = 256 << 10
_FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_REASONS: tuple[tuple[type[Exception], EgressReason], ...] = (
    (aiohttp.InvalidURL, "InvalidUrl"),
    (aiohttp.ClientConnectorDNSError, "UnknownHost"),
    (aiohttp.ClientSSLError, "Tls"),
    (TimeoutError, "Timeout"),
)


@dataclass(frozen=True, slots=True, repr=False)
class Response:
    status: int
    headers: CIMultiDictProxy[str]
    url: URL
    """Where the reply came from, after redirects."""
    body: bytes


class Stream:
    """A reply whose body is still arriving. Use it in a `with` block, which frees its socket."""

    __slots__ = ("_has_turn", "_reply", "headers", "large_turns", "status")

    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self._reply = reply
        self.status = reply.status
        self.headers = reply.headers
        self.large_turns: asyncio.Semaphore | None = None
        """Streams that share one take turns to hold a large message. The rest stay in the network meanwhile."""
        self._has_turn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failed: type[BaseException] | None, *_: object) -> None:
        self._end_turn()
        if failed or self._reply.content.is_eof():
            self._reply.release()
        else:  # The end of the body is often just behind its last message, and then the socket is reusable.
            asyncio.get_running_loop().call_later(IDLE_SECONDS, self._reply.release)

    @property
    def is_event_stream(self) -> bool:
        return self.headers.get("Content-Type", "").lower().startswith("text/event-stream")

    async def chunk(self, held: int = 0) -> bytes:
        """The next decompressed bytes, which are empty at the end. `held` is the size of the message so far."""
        if held < _LARGE_BYTES:
            self._end_turn()
        elif self.large_turns and not self._has_turn:
            self._has_turn = await self.large_turns.acquire()
        try:
            return await self._reply.content.readany()
        except _FAULTS as fault:
            raise _failure(fault, sent=True) from None

    async def read(self, max_bytes: int) -> bytes:
        chunks, size = [], 0
        while chunk := await self.chunk(size):
            size += len(chunk)
            if size > max_bytes:
                raise too_large(max_bytes)
            chunks.append(chunk)
        return b"".join(chunks)

    def _end_turn(self) -> None:
        if self.large_turns and self._has_turn:
            self._has_turn = False
            self.large_turns.release()


class Egress:
    """Make one for a process and share it. Every failure is an `EgressError`."""

    def __init__(
        self,
        private_hosts: PrivateHosts | str = "",
        *,
        ssl_context: ssl.SSLContext | None = None,
        lookup: Lookup = system_lookup,
    ) -> None:
        self.private_hosts = (
            PrivateHosts.parse(private_hosts) if isinstance(private_hosts, str) else private_hosts
        )
        self._ssl_context = ssl_context
        self._lookup = lookup
        self._pools: dict[tuple[str, Socket], aiohttp.ClientSession] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].close()

    def check(self, url: str | URL) -> URL:
        """Refuses a URL that can be refused without looking up its host."""
        return _checked(url, self.private_hosts)

    async def check_host(self, url: str | URL, *, timeout: float = 3) -> None:
        """Also looks the host up, and dials nothing. An HTTPS host that cannot be found yet passes."""
        url = self.check(url)
        host, plain_http = url.raw_host or "", url.scheme == "http"
        if not HOST_NAME.fullmatch(host) or self.private_hosts.lists_name(host):
            return
        try:
            async with asyncio.timeout(timeout):
                await CheckedResolver(self.private_hosts, self._lookup, plain_http=plain_http).resolve(host)
        except OSError as error:
            if plain_http:
                raise with_cause(EgressError("PlainHttp"), error) from None

    async def get(
        self,
        url: str | URL,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float = 10,
        max_bytes: int = MAX_BYTES,
        max_redirects: int = 5,
    ) -> Response:
        """Reads a document, checking each redirect. `timeout` covers all of them."""
        deadline = asyncio.get_running_loop().time() + timeout
        for _ in range(max_redirects + 1):
            remaining = deadline - asyncio.get_running_loop().time()
            response = await self.request("GET", url, headers=headers, timeout=remaining, max_bytes=max_bytes)
            if response.status not in REDIRECTS or "Location" not in response.headers:
                return response
            url = redirect_target(response.url, response.headers["Location"])
            if headers and not same_origin(url, response.url):
                headers = {name: value for name, value in headers.items() if name.lower() in _PUBLIC_HEADERS}
        message = f"The server redirected more than {max_redirects} times. Check the address."
        raise EgressError("TooManyRedirects", sent=True, message=message)

    async def request(
        self,
        method: str,
        url: str | URL,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        timeout: float = 10,
        max_bytes: int = MAX_BYTES,
        socket: Socket = "recent",
    ) -> Response:
        """One request and its whole reply. A redirect is not followed, and an event stream is not read."""
        url, attempt = self.check(url), Attempt()
        try:
            async with asyncio.timeout(timeout):
                with await self.open(method, url, headers, body, attempt, socket) as stream:
                    content = b"" if stream.is_event_stream else await stream.read(max_bytes)
                    return Response(stream.status, stream.headers, url, content)
        except TimeoutError:
            raise EgressError("Timeout", sent=attempt.sent) from None

    async def open(
        self,
        method: str,
        url: str | URL,
        headers: Mapping[str, str] | None,
        body: bytes | None,
        attempt: "Attempt",
        socket: Socket = "recent",
    ) -> Stream:
        """One request, up to its reply's headers. Only connecting has a time limit: set your own."""
        url = self.check(url)
        pool = self._pools.get((url.scheme, socket)) or self._new_pool(url.scheme, socket)
        _ATTEMPT.set(attempt)
        try:
            return Stream(await pool.request(method, url, headers=headers, data=body, allow_redirects=False))
        except _FAULTS as fault:
            raise _failure(fault, sent=attempt.sent) from None

    def _new_pool(self, scheme: str, socket: Socket) -> aiohttp.ClientSession:
        plain_http = scheme == "http"
        connector = aiohttp.TCPConnector(
            resolver=CheckedResolver(self.private_hosts, self._lookup, plain_http=plain_http),
            ssl=plain_http or self._ssl_context or _system_ssl_context(),
            # With a limit across hosts, one slow server could hold every socket.
            limit=0,
            limit_per_host=0 if socket == "standing" else SOCKETS_PER_HOST,
            force_close=socket != "recent",
            keepalive_timeout=IDLE_SECONDS if socket == "recent" else None,
        )
        pool = self._pools[scheme, socket] = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": USER_AGENT},
            request_class=_WatchedRequest,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            max_field_size=32 << 10,
        )
        pool._retry_connection = False  # aiohttp has no public switch for resending a GET or DELETE
        return pool


class Attempt:
    """Says whether a request has left, also when its task was cancelled.

    `guard` runs once the socket is ready, just before the first byte. What it raises stops the request.
    """

    __slots__ = ("guard", "sent")

    def __init__(self, guard: Guard | None = None) -> None:
        self.guard = guard
        self.sent = False


_ATTEMPT: ContextVar[Attempt] = ContextVar("attempt")


class _WatchedRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        attempt = _ATTEMPT.get()
        if attempt.guard:
            attempt.guard()
        attempt.sent = True
        try:
            return await super().send(conn)
        except ValueError as error:  # raised while the headers are still being put together
            attempt.sent = False
            raise with_cause(EgressError("InvalidHeader"), error) from None


@lru_cache(maxsize=1024)
def _checked(url: str | URL, private_hosts: PrivateHosts) -> URL:
    url = parse_url(url)
    host, plain_http = url.raw_host or "", url.scheme == "http"
    try:
        # aiohttp dials an address literal without asking the resolver.
        allowed = private_hosts.allows(host, ip_address(host), plain_http=plain_http)
    except ValueError:
        if not HOST_NAME.fullmatch(host):
            raise EgressError("InvalidUrl") from None
        allowed = not plain_http or private_hosts.lists_name(host) or bool(private_hosts.networks)
    if not allowed:
        raise EgressError("PlainHttp" if plain_http else "PrivateAddress")
    return url


@cache
def _system_ssl_context() -> ssl.SSLContext:
    """Made once, since loading the trust store is slow. It honours SSL_CERT_FILE and SSL_CERT_DIR."""
    return ssl.create_default_context()


def _failure(fault: Exception, *, sent: bool) -> EgressError:
    otherwise: EgressReason = "Broken" if sent else "Unreachable"
    reason = next((reason for kind, reason in _REASONS if isinstance(fault, kind)), otherwise)
    return with_cause(EgressError(reason, sent=sent), fault)
