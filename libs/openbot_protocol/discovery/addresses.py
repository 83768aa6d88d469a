"""One spelling for each address."""

import re
from functools import lru_cache
from ipaddress import ip_address

from yarl import URL

from openbot_protocol.discovery.errors import DiscoveryError
from openbot_protocol.egress import EgressError
from openbot_protocol.egress.urls import parse_url

MAX_URL_LENGTH = 2048

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}|[0-9a-f.]*:[0-9a-f:.]+")
# What chat programs and documents put around a link.
_WRAPPING = " \t\r\n\u00a0\u3000\u200b\u200e\u200f\u2060\ufeff<>\"'`\u201c\u201d"


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text.strip(_WRAPPING)) is not None


def parse_address(text: str) -> URL:
    """Reads an address as people paste it."""
    text = text.strip(_WRAPPING)
    return resolve(text if has_scheme(text) else f"https://{text.removeprefix('//')}")


def resolve(reference: str, base: URL | None = None) -> URL:
    """Reads a link in the document at `base`."""
    if len(reference) > MAX_URL_LENGTH:
        raise _too_long()
    try:
        url = parse_url(reference.strip(), base)
        host = (url.raw_host or "").removesuffix(".")
        url = url.with_host(host)
    except (EgressError, ValueError):
        host = ""
    if not _HOST.fullmatch(host):
        raise DiscoveryError(
            "InvalidAddress",
            "This is not a web address. Give a domain or an HTTPS link, with no user name or password.",
        )
    if len(str(url)) > MAX_URL_LENGTH:
        raise _too_long()
    return url


def normalize_url(text: str) -> str:
    """The spelling that discovery gives a Card URL. The fragment stays: it names an inline Card."""
    return str(parse_address(text))


@lru_cache(maxsize=4096)
def url_key(text: str) -> str:
    """Equal for all spellings of one URL, with or without a trailing slash. For comparing only."""
    try:
        return str(without_trailing_slash(parse_address(text)))
    except DiscoveryError:
        return text


def without_trailing_slash(url: URL) -> URL:
    return url.with_path(url.raw_path.rstrip("/"), encoded=True, keep_query=True, keep_fragment=True)


def same_site(one: URL, other: URL) -> bool:
    """The same host and port, or one host below the other."""
    first, second = sorted(((url.raw_host or "").removeprefix("www.") for url in (one, other)), key=len)
    return second.endswith(f".{first}") or (first == second and one.port == other.port)


def is_loopback(url: URL) -> bool:
    try:
        return ip_address(url.raw_host or "").is_loopback
    except ValueError:
        return url.raw_host == "localhost"


def _too_long() -> DiscoveryError:
    return DiscoveryError("InvalidAddress", f"The address is over the limit of {MAX_URL_LENGTH} characters.")
