"""`rel="ai-catalog"` links, in a `Link` header or in HTML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from openbot_protocol.discovery.addresses import resolve
from openbot_protocol.discovery.errors import DiscoveryError
from openbot_protocol.egress import Response

MAX_LINKS = 8
MAX_TAGS = 5000

_RELATION = "ai-catalog"
_LINK = re.compile(r'<([^<>]*)>((?:[^,"<]|"[^"]*")*+)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^;\s]*)')
# Building a whole page's tree takes quadratic time if its tags nest deeply, so only these tags are parsed.
_TAG = re.compile(
    rb"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)|(<(?:link|base)\s[^<>]{0,4096}>)",
    re.DOTALL | re.IGNORECASE,
)


def catalog_links(response: Response, *, in_html: bool = True) -> list[URL]:
    references = [(reference, response.url) for reference in _in_headers(response)]
    if in_html and response.status == 200:
        references += _in_html(response)
    links: dict[URL, None] = {}
    for reference, base in references[:MAX_LINKS]:
        with suppress(DiscoveryError):
            links[resolve(reference, base).with_fragment(None)] = None
    return list(links)


def _in_headers(response: Response) -> Iterator[str]:
    for header in response.headers.getall("Link", ()):
        for target, parameters in _LINK.findall(header):
            relations = (value for name, value in _PARAMETER.findall(parameters) if name.lower() == "rel")
            if _RELATION in next(relations, "").strip("\"'").lower().split():
                yield target


def _in_html(response: Response) -> list[tuple[str, URL]]:
    tags = (found[1] for found in _TAG.finditer(response.body) if found[1])
    page = LexborHTMLParser(b"".join(islice(tags, MAX_TAGS)))
    base = response.url
    if declared := page.css_first("base[href]"):
        with suppress(DiscoveryError):
            base = resolve(declared.attributes["href"] or "", base)
    links = page.css(f'link[rel~="{_RELATION}" i][href]')[:MAX_LINKS]
    return [(link.attributes["href"] or "", base) for link in links]
