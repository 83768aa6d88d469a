"""The calendar on the web: its MCP endpoint, its Server Card and its Catalog."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.applications import Starlette
from starlette.responses import JSONResponse

from openbot_cli.sample_app.calendar import Calendar
from openbot_cli.sample_app.provider import CONSENT_PATH, Provider
from openbot_protocol.discovery.cards import CARD_TYPE, SCHEMA

_IDENTITY = {
    "name": "com.example/calendar",
    "title": "Sample Calendar",
    "version": "1.0.0",
    "description": "Lists, creates and labels calendar events.",
}


def create_app(origin: str, *, sign_in: bool = False) -> Starlette:
    """`origin` is where it will be served, such as `http://127.0.0.1:8090`."""
    provider = Provider(origin) if sign_in else None
    server = MCPServer(
        _IDENTITY["name"],
        _IDENTITY["title"],
        version=_IDENTITY["version"],
        auth_server_provider=provider,
        auth=provider.settings if provider else None,
        log_level=None,
    )
    Calendar().offer_on(server)
    app = server.streamable_http_app()
    if provider:
        app.add_route(CONSENT_PATH, provider.consent, methods=["GET", "POST"])

    card = {"$schema": SCHEMA, **_IDENTITY, "remotes": [{"type": "streamable-http", "url": f"{origin}/mcp"}]}
    entry = {
        "identifier": "urn:air:example.com:mcp:calendar",
        "displayName": _IDENTITY["title"],
        "type": CARD_TYPE,
        "url": f"{origin}/mcp/server-card",
    }
    catalog = {"specVersion": "1.0", "entries": [entry]}
    app.add_route("/mcp/server-card", lambda _: JSONResponse(card, media_type=CARD_TYPE))
    app.add_route(
        "/.well-known/ai-catalog.json",
        lambda _: JSONResponse(catalog, media_type="application/ai-catalog+json"),
    )
    return app


@contextmanager
def running(port: int = 0, *, sign_in: bool = False) -> Iterator[str]:
    """Serves the App on loopback from a thread, and gives its origin."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            create_app(origin, sign_in=sign_in),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="sample-app", daemon=True)
        thread.start()
        try:
            yield origin
        finally:
            server.should_exit = True
            thread.join()
