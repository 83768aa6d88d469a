import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from openbot_protocol.discovery import DiscoveryError, InvalidValues, normalize_url, parse_card, url_key
from openbot_protocol.discovery.catalogs import parse_catalog
from tests.protocol.discovery.documents import CARD_TYPE, CARD_URL, CATALOG_TYPE, ENDPOINT, card, catalog

INFO = {"name": "notes", "version": "0.3.0", "description": "Què hi ha?"}

WORDS = st.sampled_from(
    "name version description remotes serverInfo transport type url endpoint headers variables value "  # noqa: SIM905
    "default choices isRequired isSecret supportedProtocolVersions identifier data entries icons a".split()
)
TEXTS = st.sampled_from(
    [
        ENDPOINT,
        "https://{a}.example/{a}?k={b}",
        "{a}/x",
        "/mcp",
        "//[",
        "http",
        "sse",
        "X-A",
        CARD_TYPE,
        CATALOG_TYPE,
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)
OBJECTS = st.dictionaries(WORDS, JSON, max_size=4)


def test_a_card_that_fits_the_schema_is_kept_whole_and_has_no_notes():
    written = card(title="Notes", icons=[{"src": "https://apps.example/i.png"}], _meta={"n": 10**30})
    read = parse_card(written, CARD_URL)
    assert (read.document, read.notes, read.title) == (written, (), "Notes")


@pytest.mark.parametrize(
    "older",
    [
        {"transport": {"type": "streamable-http", "endpoint": ENDPOINT}},
        {"transport": {"type": "http", "url": ENDPOINT}},
        {"transport": {"type": "streamable-http", "endpoint": "/mcp"}},
        {"transport": [{"type": "stdio"}, {"type": "Streamable HTTP", "url": ENDPOINT}]},
        {"transport": "http", "serverUrl": ENDPOINT},
        {"transport": ["stdio", "streamable_http"], "url": ENDPOINT},
        {"url": ENDPOINT},
    ],
)
def test_older_shapes_give_the_endpoint_and_the_identity(older):
    read = parse_card({"version": "1.0", "serverInfo": INFO, **older}, CARD_URL)
    assert [(each.url, each.transport) for each in read.endpoints] == [(ENDPOINT, "streamable-http")]
    assert INFO.items() <= read.document.items()
    assert "The endpoint is not in `remotes`." in read.notes


@pytest.mark.parametrize(
    ("fields", "noted"),
    [
        ({"$schema": "https://apps.example/v0"}, "`$schema`"),
        ({"name": "Notes"}, "reverse-DNS"),
        ({"description": "x" * 101}, "longer than 100"),
        ({"version": 1}, "`version`"),
        ({"version": "^1.2"}, "range"),
        ({"remotes": [{"type": "http", "url": ENDPOINT}]}, "read as `streamable-http`"),
    ],
)
def test_each_departure_is_one_note(fields, noted):
    (note,) = parse_card(card(**fields), CARD_URL).notes
    assert noted in note


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"transport": "stdio", "url": "https://apps.example/home"}, "stdio"),
        ({"transport": {"type": "webmcp"}}, "inside a browser"),
        ({}, "no endpoint"),
        ({"remotes": [{"type": "sse", "url": "javascript:alert(1)"}]}, "no valid HTTP URL"),
        ({"remotes": [{"type": "sse", "url": "https://me:pw@apps.example/"}]}, "no valid HTTP URL"),
    ],
)
def test_a_card_without_a_usable_endpoint_is_refused_with_the_cause(fields, said):
    with pytest.raises(DiscoveryError, match=said) as refusal:
        parse_card({"serverInfo": INFO, **fields}, CARD_URL)
    assert refusal.value.reason == "NoEndpoint"


def test_an_endpoint_keeps_its_place_among_remotes_that_are_left_out():
    read = parse_card(card(remotes=[{"type": "stdio"}, {"type": "sse", "url": ENDPOINT}]), CARD_URL)
    assert (read.endpoint(0), read.endpoint(1).transport) == (None, "sse")


def test_a_name_to_show_has_no_control_characters():
    assert parse_card(card(title="No\x00tes\x1b\n"), CARD_URL).title == "No tes"


@pytest.mark.parametrize(
    "pasted",
    ["apps.example/a", " HTTPS://Apps.Example:443/a\n", "<apps.example./a>", "\u200b//apps.example/b/../a"],
)
def test_an_address_has_one_spelling(pasted):
    assert normalize_url(pasted) == url_key(pasted) == url_key("apps.example/a/") == "https://apps.example/a"


@pytest.mark.parametrize(
    "pasted", ["", "my app", "ftp://a.example", "me@a.example", "a.example:x", "a" * 3000]
)
def test_what_is_no_address_is_refused(pasted):
    with pytest.raises(DiscoveryError) as refusal:
        normalize_url(pasted)
    assert refusal.value.reason == "InvalidAddress"


@given(
    st.sampled_from(["", "a.example", "https://bücher.example/", "http://[::1]:80"]),
    st.text("a/.%2F?#=& +é:", max_size=12),
)
def test_normalizing_twice_changes_nothing(start, rest):
    try:
        once = normalize_url(start + rest)
    except DiscoveryError:
        return
    assert normalize_url(once) == once


@given(OBJECTS, OBJECTS, OBJECTS, TEXTS)
def test_any_card_is_refused_or_read_the_same_way_again(top, remote, header, url):
    remotes = [{"url": url, "headers": [{"name": "X-A"} | header]} | remote]
    try:
        read = parse_card(card(remotes=remotes) | top, CARD_URL)
    except DiscoveryError:
        return
    assert parse_card(read.document, CARD_URL).endpoints == read.endpoints
    for each in read.endpoints:
        try:
            assert URL(each.fill({need.key: "x" for need in each.requirements}).url).host
        except InvalidValues as refusal:
            assert refusal.keys


@given(st.lists(st.tuples(st.sampled_from([CARD_TYPE, CATALOG_TYPE]), OBJECTS), max_size=4))
def test_no_entry_spoils_the_rest_of_its_catalog(entries):
    odd = [entry | {"type": kind} for kind, entry in entries]
    good = {"mediaType": f"{CARD_TYPE.upper()}; v=1", "url": "mcp/server-card"}
    read = parse_catalog(catalog(*odd, good), URL("https://apps.example/catalog"))
    assert URL(CARD_URL) in [listing.card_url for listing in read.listings]


def test_what_would_take_long_to_read_is_refused_by_a_named_limit():
    with pytest.raises(DiscoveryError, match="16 variables"):
        parse_card(card(remotes=[{"url": ENDPOINT + "/{a}" * 17}]), CARD_URL)
    with pytest.raises(DiscoveryError, match="10000 entries"):
        parse_catalog(catalog(*[{"type": CATALOG_TYPE, "data": catalog(*[{}] * 6000)}] * 2), URL(CARD_URL))
