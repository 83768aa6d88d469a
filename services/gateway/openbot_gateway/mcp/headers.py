"""A request's headers, without the harmless oddities that clients and proxies add."""

from contextlib import suppress

from starlette.requests import Request
from yarl import URL

from openbot.errors import Forbidden
from openbot_gateway.http.callers import origin_as_asked
from openbot_runtime.settings import Settings

# JavaScript's `fetch` joins a header that is set twice, as by a client's own config and by its SDK.
_SINGLE = ("mcp-protocol-version", "mcp-session-id", "mcp-method", "mcp-name", "origin")


def headers_of(request: Request) -> dict[str, str]:
    lines = request.scope["headers"]
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in lines}
    if len(headers) < len(lines):
        headers["accept"] = ",".join(request.headers.getlist("accept"))
    for name in _SINGLE:
        if (
            "," in (value := headers.get(name, ""))
            and len(copies := {each.strip() for each in value.split(",")}) == 1
        ):
            headers[name] = copies.pop()
    return headers


def check_origin(settings: Settings, request: Request, origin: str) -> None:
    origin = origin.lower().rstrip("/")
    with suppress(ValueError):
        origin = str(URL(origin).origin())  # Without a default port.
    if origin not in (settings.public_url, origin_as_asked(settings, request), *settings.client_origins):
        raise Forbidden(message="Pages on this origin may not use /mcp. List it in OPENBOT_CLIENT_ORIGINS.")
