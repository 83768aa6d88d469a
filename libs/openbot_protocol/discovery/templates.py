"""URL templates. A value fills its own place and cannot change the shape of the URL around it."""

import glob
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import quote

from yarl import URL

from openbot_protocol.discovery.addresses import parse_address, resolve
from openbot_protocol.discovery.errors import DiscoveryError

Place = Literal["base", "authority", "host", "port", "path", "query"]

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]{0,99})\}")

# Stands for a variable while a template is parsed as a URL.
_WILDCARD = "0any0value0"
_ANY_PORT = re.compile(r":\{[\w-]+\}(?=[/?]|$)")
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


def example(template: str) -> URL:
    """One URL that the template can give. Raises DiscoveryError."""
    return resolve(PLACEHOLDER.sub(lambda found: "1" if found.start() else "https://example.com", template))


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


def fits_template(url: str, template: str) -> bool:
    """Whether `url` is that endpoint under some values, whatever its scheme, query or trailing slash.

    A template that leaves its whole domain to the user, as one for self-hosting does, fits nothing.
    """
    if any(place == "base" for _, place in placeholders(template)):
        return False
    try:
        wanted = parse_address(PLACEHOLDER.sub(_WILDCARD, _ANY_PORT.sub("", template)))
        given = parse_address(url)
    except DiscoveryError:
        return False
    if _WILDCARD in "".join((wanted.raw_host or "").split(".")[-2:]):
        return False
    if not _ANY_PORT.search(template) and _port(given) != _port(wanted):
        return False
    return _fits(given.raw_host or "", wanted.raw_host or "") and _fits(_path(given), _path(wanted))


def _port(url: URL) -> int | None:
    return None if url.is_default_port() else url.port


def _path(url: URL) -> str:
    return "/".join(filter(None, url.path.split("/")))


def _fits(text: str, pattern: str) -> bool:
    return fnmatchcase(text, glob.escape(pattern).replace(_WILDCARD, "*"))
