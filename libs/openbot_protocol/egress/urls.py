"""URLs as egress reads them."""

from yarl import URL

from openbot_protocol.egress.errors import EgressError
from openbot_protocol.errors import with_cause

REDIRECTS = frozenset({301, 302, 303, 307, 308})


def parse_url(url: str | URL, base: URL | None = None) -> URL:
    try:
        parsed = base.join(URL(url)) if base else URL(url)
        usable = parsed.scheme in ("https", "http") and parsed.raw_host and parsed.port
    except ValueError as error:
        raise with_cause(EgressError("InvalidUrl"), error) from None
    if not usable or "@" in parsed.raw_authority:
        raise EgressError("InvalidUrl")
    return parsed


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def redirect_target(url: URL, location: str) -> URL:
    """Where a redirect from `url` leads. It never leads from HTTPS to plain HTTP.

    A server behind a TLS proxy often names itself with `http://`, which reads as its own HTTPS origin.
    """
    target = parse_url(location, url)
    if url.scheme == "https" and target.scheme == "http":
        if target.raw_host != url.raw_host or target.port not in (80, url.port):
            raise EgressError("PlainHttp", message="The server redirected from HTTPS to plain HTTP.")
        return target.with_scheme("https").with_port(url.explicit_port)
    return target
