"""What a publisher tells crawlers: robots.txt (RFC 9309) and `X-Robots-Tag`."""

import re
from collections.abc import Iterable

from protego import Protego
from yarl import URL

AGENT = "openbot"
MAX_BYTES = 512 << 10

_AGENT_LINE = re.compile(r"^[ \t]*user-agent[ \t]*:[ \t]*([\w-]+)[^\r\n]*", re.IGNORECASE | re.MULTILINE)
# A name before a colon addresses a crawler, unless it is one of these rules.
_RULES_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_NAMED = re.compile(r"\s*([a-z][\w./-]*)\s*:(.*)")


class Robots:
    def __init__(self, body: bytes) -> None:
        # Protego would take `Open` for this crawler, and would not take `OpenBot/1.0`.
        self._rules = Protego.parse(
            _AGENT_LINE.sub(
                lambda line: f"user-agent: {AGENT if line[1].lower() == AGENT else 'another'}",
                body[:MAX_BYTES].decode("utf-8-sig", errors="replace"),
            )
        )

    def allows(self, url: URL) -> bool:
        return self._rules.can_fetch(str(url), AGENT)

    @property
    def crawl_delay(self) -> float:
        return self._rules.crawl_delay(AGENT) or 0


def says_noindex(headers: Iterable[str]) -> bool:
    """A crawler's name applies to the rules after it, up to the next name or the end of that header."""
    for header in headers:
        agent = AGENT
        for rule in header.lower().split(","):
            if (named := _NAMED.match(rule)) and named[1] not in _RULES_WITH_VALUES:
                agent, rule = named[1].partition("/")[0], named[2]
            words = set() if ":" in rule else set(rule.replace(";", " ").split())
            if agent == AGENT and words & {"noindex", "none"}:
                return True
    return False
