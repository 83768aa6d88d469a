"""An App that any hub can discover and index: an MCP server, its Server Card, and a Catalog that lists it.

python examples/publishable_app.py
openbot check http://127.0.0.1:8090  # against `openbot serve --dev`

To publish it, put it behind HTTPS and set PUBLIC_URL to that origin.
"""

import os
from urllib.parse import urlsplit

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse, PlainTextResponse

PORT = int(os.environ.get("PORT", "8090"))
ORIGIN = os.environ.get("PUBLIC_URL", f"http://127.0.0.1:{PORT}").rstrip("/")
CARD_TYPE = "application/mcp-server-card+json"

# The Card's URL is the App's identity, so keep it stable.
CARD_PATH = "/mcp/server-card"
CARD = {
    "$schema": "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
    "name": "com.example/temperatures",
    "title": "Temperatures",
    "version": "1.0.0",
    "description": "Converts temperatures between Celsius and Fahrenheit.",
    "remotes": [{"type": "streamable-http", "url": f"{ORIGIN}/mcp"}],
}
# A Catalog on the Card's own origin shows the index that you are its publisher.
CATALOG = {
    "specVersion": "1.0",
    "entries": [
        {
            "identifier": "urn:air:example.com:mcp:temperatures",
            "displayName": "Temperatures",
            "type": CARD_TYPE,
            "url": ORIGIN + CARD_PATH,
        }
    ],
}

server = MCPServer("com.example/temperatures", "Temperatures", version="1.0.0")


@server.tool()
def to_fahrenheit(celsius: float) -> float:
    """Convert degrees Celsius to Fahrenheit."""
    return celsius * 9 / 5 + 32


@server.tool()
def to_celsius(fahrenheit: float) -> float:
    """Convert degrees Fahrenheit to Celsius."""
    return (fahrenheit - 32) * 5 / 9


own_host = TransportSecuritySettings(allowed_hosts=[urlsplit(ORIGIN).netloc], allowed_origins=[ORIGIN])
app = server.streamable_http_app(transport_security=own_host)
app.add_route(CARD_PATH, lambda _: JSONResponse(CARD, media_type=CARD_TYPE))
app.add_route(
    "/.well-known/ai-catalog.json", lambda _: JSONResponse(CATALOG, media_type="application/ai-catalog+json")
)
app.add_route("/robots.txt", lambda _: PlainTextResponse("User-agent: *\nAllow: /\n"))

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=PORT)
