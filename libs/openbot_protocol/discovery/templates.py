"""URL templates. A value fills its own place and cannot change the shape of the URL around it."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from openbot_protocol.discovery.addresses import parse_address
from openbot_protocol.discovery.errors import DiscoveryError

Place = Literal["base", "authority", "host", "port", "path", "query"]

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]{0,99})\}")

_LABELS = r"[\w-]+(?:\.[\w-]+)*"
_SHAPES: dict[Place, tuple[re.Pattern[str], str]] = {
    "authority": (re.compile(_LABELS + r"(?::[0-9]{1,5})?"), "must be a host name, with no scheme or path"),
    "host": (re.compile(_LABELS), "must be part of a host name: letters, digits, hyphens and dots"),
    "port": (re.compile(r"[0-9]{1,5}"), "must be a port number"),
}


def placeholders(template: str) -> Iterator[tuple[re.Match[str], Place]]:
    for found in PLACEHOLDER.finditer(template):
        yield found, _place(template[: found.start()], template[found.end() :])


def _place(before: str, after: str) -> Place:
    if not before:
        return "base"
    rest = before.split("://", 1)[-1]
    if "?" in rest:
        return "query"
    if "/" in rest:
        return "path"
    if rest.endswith(":"):
        return "port"
    return "authority" if not rest and after[:1] in ("", "/", "?") else "host"


def encode(value: str, place: Place) -> str:
    """Raises ValueError with the rest of a sentence that starts with the value's key."""
    if place == "base":
        return _base(value)
    if place in _SHAPES:
        shape, fault = _SHAPES[place]
        if not shape.fullmatch(value):
            raise ValueError(fault)
        return value
    if place == "path" and value in (".", ".."):
        raise ValueError("cannot be . or ..")
    return quote(value, safe="")


def _base(value: str) -> str:
    try:
        url = parse_address(value)
    except DiscoveryError:
        raise ValueError("must be an HTTPS URL with no user name or password") from None
    if url.raw_query_string or url.raw_fragment:
        raise ValueError("must be a URL with no query or fragment")
    return str(url).rstrip("/")
