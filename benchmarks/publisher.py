"""An App's site, with a Catalog and a view of any size.

`/catalog/<count>` holds `count` Cards. `/<size>/mcp` has one tool, whose view has `size` characters.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from benchmarks.app import answer
from openbot_cli.cluster.programs import free_port
from openbot_protocol.discovery.cards import CARD_TYPE, SCHEMA

_VIEW = "ui://bench/view.html"


async def _catalog(request: web.Request) -> web.Response:
    def entry(number: int) -> dict[str, Any]:
        card = {
            "$schema": SCHEMA,
            "name": f"com.example/app{number}",
            "version": "1.0.0",
            "description": f"App number {number} of the benchmark.",
            "remotes": [{"type": "streamable-http", "url": f"{request.url.origin()}/{number}/mcp"}],
        }
        return {"identifier": f"urn:air:example.com:mcp:app{number}", "type": CARD_TYPE, "data": card}

    entries = [entry(number) for number in range(int(request.match_info["count"]))]
    return web.json_response({"specVersion": "1.0", "entries": entries})


async def _mcp(request: web.Request) -> web.Response:
    message = await request.json()
    result: dict[str, Any] | None
    match message["method"]:
        case "tools/list":
            tool = {
                "name": "show",
                "inputSchema": {"type": "object"},
                "_meta": {"ui": {"resourceUri": _VIEW}},
            }
            result = {"tools": [tool]}
        case "resources/read":
            page = "x" * int(request.match_info["size"])
            result = {"contents": [{"uri": _VIEW, "mimeType": "text/html;profile=mcp-app", "text": page}]}
        case method:
            result = answer("/2026/0/0/mcp", method, message["params"])
    if result is None:
        raise web.HTTPNotFound
    return web.json_response(
        {"jsonrpc": "2.0", "id": message["id"], "result": {**result, "resultType": "complete"}}
    )


@asynccontextmanager
async def publishing() -> AsyncIterator[str]:
    """Gives the site's origin."""
    site, port = web.Application(), free_port()
    site.add_routes([web.get("/catalog/{count}", _catalog), web.post("/{size}/mcp", _mcp)])
    runner = web.AppRunner(site, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{port}"
    finally:
        await runner.cleanup()
