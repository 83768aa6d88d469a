"""A trivial App, so that what is timed is the gateway in front of it.

`/<era>/<first>/<count>/mcp` offers `count` tools. `/calls` says how many tool calls have run.
"""

import random
import sys
from functools import cache
from typing import Any

import uvicorn
from msgspec.json import decode, encode
from starlette.types import Receive, Scope, Send

SERVER = {"name": "bench", "version": "1.0.0"}
LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
WORDS = ["quarterly", "planning", "café", "review", "budget", "team", "notes", "draft", "customer", "launch"]

calls = 0


@cache
def padding(size: int) -> str:
    """Rows of JSON in a text, as many Apps return them."""
    dice, rows = random.Random(size), []
    while size > 0:
        row = {
            "id": dice.randrange(10**6),
            "title": " ".join(dice.choices(WORDS, k=6)),
            "done": dice.random() < 0.5,
        }
        rows.append(encode(row).decode())
        size -= len(rows[-1])
    return "\n".join(rows)


@cache
def tools(first: int, count: int) -> list[dict[str, Any]]:
    properties = {
        "text": {"type": "string", "description": "What to say back."},
        "size": {"type": "integer", "description": "How many characters to add."},
    }
    return [
        {
            "name": f"echo{number or ''}",
            "description": f"Says the text back. This is tool number {number} of the benchmark's App.",
            "inputSchema": {"type": "object", "properties": properties, "required": ["text"]},
        }
        for number in range(first, first + count)
    ]


def answer(path: str, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    global calls
    _, era, first, count, *_ = path.split("/")
    cacheable = {"ttlMs": 0, "cacheScope": "private"}
    match method:
        case "tools/call":
            calls += 1
            text = params["arguments"]["text"] + padding(params["arguments"].get("size", 0))
            return {"content": [{"type": "text", "text": text}], "isError": False}
        case "tools/list":
            return {"tools": tools(int(first), int(count)), **cacheable}
        case "server/discover" if era == "2026":
            meta = {"io.modelcontextprotocol/serverInfo": SERVER}
            return {
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"tools": {}},
                "_meta": meta,
                **cacheable,
            }
        case "initialize":
            version = min(params["protocolVersion"], "2025-11-25")
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": SERVER}
        case "ping":
            return {}
    return {LISTS[method]: [], **cacheable} if method in LISTS else None


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    body, status, reply = b"", 200, b""
    while True:
        part = await receive()
        body += part.get("body", b"")
        if not part.get("more_body"):
            break
    if scope["path"] == "/calls":
        reply = encode(calls)
    elif scope["method"] != "POST":
        status = 405 if scope["path"].endswith("/mcp") else 404
    elif "id" not in (request := decode(body)):
        status = 202
    else:
        result = answer(scope["path"], request["method"], request.get("params") or {})
        outcome: dict[str, Any] = {"error": {"code": -32601, "message": "Method not found"}}
        if result is not None:
            outcome = {"result": {**result, "resultType": "complete"}}
        reply = encode({"jsonrpc": "2.0", "id": request["id"], **outcome})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": reply})


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), lifespan="off", access_log=False)
