"""Cards and Catalogs to build on."""

from openbot_protocol.discovery import parse_card
from tests.support.mock_app.app import CARD_SCHEMA, CARD_TYPE, CATALOG_TYPE

CARD_URL = "https://apps.example/mcp/server-card"
ENDPOINT = "https://apps.example/mcp"


def card(name="example.apps/notes", **fields):
    remotes = [{"type": "streamable-http", "url": ENDPOINT}]
    return {
        "$schema": CARD_SCHEMA,
        "name": name,
        "version": "1.0.0",
        "description": "Notes.",
        "remotes": remotes,
    } | fields


def endpoint(url=ENDPOINT, **fields):
    return parse_card(card(remotes=[{"type": "streamable-http", "url": url, **fields}]), CARD_URL).endpoints[
        0
    ]


def catalog(*entries):
    return {"specVersion": "1.0", "entries": list(entries)}


def card_entry(url):
    return {"identifier": f"urn:air:apps.example:{url}", "type": CARD_TYPE, "url": url}


def inline_entry(identifier, data, **fields):
    return {"identifier": identifier, "type": CARD_TYPE, "data": data, **fields}


def catalog_entry(url):
    return {"identifier": f"urn:air:apps.example:{url}", "type": CATALOG_TYPE, "url": url}
