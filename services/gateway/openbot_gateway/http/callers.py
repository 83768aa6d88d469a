"""Who is calling, by bearer token or session cookie. What they may do is for the services to say."""

import hmac
from collections.abc import Awaitable, Mapping
from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.models import Dependant
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from yarl import URL

from openbot.errors import AuthenticationRequired, Forbidden
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_runtime.host import Host
from openbot_runtime.settings import LOOPBACK_HOSTS, Settings


def session_cookie(settings: Settings) -> str:
    """The cookie's name. Over HTTPS its prefix keeps sibling domains from setting it."""
    return "__Host-openbot_session" if settings.public_url.startswith("https:") else "openbot_session"


def session_keys(host: Host, cookie: str) -> list[str]:
    """What must come with a session's cookie, if anything. The first is for a new session.

    On plain HTTP a browser sends the cookie to every port of the host. The key is kept where only the hub's own
    pages can read it.
    """
    if host.settings.public_url.startswith("https:"):
        return []
    return [hmac.digest(key, cookie.encode(), "sha256").hex() for key in host.sealer.derive("session key")]


def origin_as_asked(settings: Settings, request: Request) -> str:
    """The public URL, but on loopback as the client spells it: an OAuth client compares it with its own."""
    public, asked = URL(settings.public_url), request.url.hostname
    return (
        str(public.with_host(asked))
        if asked and {asked, public.host} <= LOOPBACK_HOSTS
        else settings.public_url
    )


def bearer_caller(host: Host, headers: Mapping[str, str]) -> Awaitable[Caller]:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise AuthenticationRequired(
            message="Send your token as `Authorization: Bearer <token>`, or sign in."
        )
    if (acting_for := headers.get("openbot-user")) is not None:
        acting_for = acting_for.encode("latin-1").decode(errors="replace").strip()
    # The token is the last word, also in "Bearer Bearer x" and in a header that was sent twice.
    return host.directory.authenticate(secret.split()[-1], acting_for=acting_for)


async def authenticate(host: Host, request: Request) -> Caller:
    headers = request.headers
    cookie = None if headers.get("authorization") else request.cookies.get(session_cookie(host.settings))
    if not cookie:
        caller = await bearer_caller(host, headers)
        if caller.mcp_only:
            raise AuthenticationRequired(
                message="An OAuth access token works only at /mcp. Use a token of the hub's."
            )
        return caller
    given, keys = headers.get("openbot-session-key", "").encode(), session_keys(host, cookie)
    if keys and not any(hmac.compare_digest(given, key.encode()) for key in keys):
        raise AuthenticationRequired(
            message="On plain HTTP, a session also needs its key, in the header `OpenBot-Session-Key`. Sign in again."
        )
    if request.method not in ("GET", "HEAD") and headers.get("origin") != host.settings.public_url:
        raise Forbidden(
            message=f"A write by session cookie needs the header `Origin: {host.settings.public_url}`."
        )
    caller = await host.directory.authenticate(cookie, session=True, acting_for=headers.get("openbot-user"))
    # All tabs share the cookie, so one that still shows the last person must not act as the next.
    if headers.get("openbot-expected-user", caller.user_id) != caller.user_id:
        raise AuthenticationRequired(message="Someone else has signed in with this browser. Reload the page.")
    return caller


class _Authenticated(SecurityBase):
    """Marks a route as private. `http.routing` then authenticates its requests."""

    model = HTTPBearer(description="A user token. A browser may send its session cookie instead.")
    scheme_name = "token"

    async def __call__(self, request: Request) -> Caller:
        caller: Caller = request.scope["caller"]
        return caller


AnyCaller = Annotated[Caller, Depends(_Authenticated())]


def needs_caller(dependant: Dependant) -> bool:
    return isinstance(dependant.call, _Authenticated) or any(map(needs_caller, dependant.dependencies))
