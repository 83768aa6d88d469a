"""Card URLs as callers of the index give them."""

from openbot.errors import IndexInputInvalid
from openbot_protocol.discovery import DiscoveryError, normalize_url


def parse_card_url(text: str) -> str:
    try:
        return normalize_url(text)
    except DiscoveryError as error:
        raise IndexInputInvalid(message=f"cardUrl: {error.message}") from None
