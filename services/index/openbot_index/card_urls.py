"""Card URLs as callers of the index give them, and the sites that they belong to."""

from yarl import URL

from openbot.errors import IndexInputInvalid
from openbot_protocol.discovery import DiscoveryError, normalize_url


def parse_card_url(text: str) -> str:
    try:
        return normalize_url(text)
    except DiscoveryError as error:
        raise IndexInputInvalid(message=f"cardUrl: {error.message}") from None


def same_site(one: URL, other: URL) -> bool:
    """The same host and port, or one host below the other."""
    first, second = sorted(((url.raw_host or "").removeprefix("www.") for url in (one, other)), key=len)
    return second.endswith(f".{first}") or (first == second and one.port == other.port)
