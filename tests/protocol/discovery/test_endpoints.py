import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from openbot_protocol.discovery import InvalidValues, fits_template, parse_card
from tests.protocol.discovery.documents import CARD_URL, ENDPOINT, card, endpoint

TEMPLATED = endpoint(
    "https://{tenant}.apps.example/{key}/mcp?region={region}",
    variables={
        "tenant": {"isRequired": True},
        "key": {"isSecret": True},
        "region": {"default": "eu", "choices": ["eu", "us"]},
    },
    headers=[
        {
            "name": "Authorization",
            "value": "Bearer {token}",
            "isRequired": True,
            "isSecret": True,
            "variables": {"token": {}},
        },
        {"name": "X-Team", "description": "Optional."},
        {"name": "X-Client", "value": "hub"},
    ],
)
TOKEN = "header:Authorization:variable:token"
VALUES = {"variable:tenant": "acme", "variable:key": "k-1", TOKEN: "t-1"}
AWKWARD = st.text("a./\\?#@:%2e&=+{} \r\n\x00é。", max_size=8)


def test_requirements_take_the_three_forms_of_key():
    assert [(need.key, need.required, need.secret) for need in TEMPLATED.requirements] == [
        ("variable:tenant", True, False),
        ("variable:key", True, True),
        ("variable:region", False, False),
        (TOKEN, True, True),
        ("header:X-Team", False, False),
    ]


def test_filling_uses_defaults_and_shows_no_secret():
    filled = TEMPLATED.fill(VALUES | {TOKEN: " t-1\n", "header:X-Team": ""})
    assert filled.url == "https://acme.apps.example/k-1/mcp?region=eu"
    assert filled.display_url == "https://acme.apps.example/{key}/mcp?region=eu"
    assert filled.headers == {"Authorization": "Bearer t-1", "X-Client": "hub"}
    assert (filled.public_values, filled.secret_keys) == (
        {"variable:tenant": "acme"},
        [TOKEN, "variable:key"],
    )
    assert "k-1" not in repr(filled) and "t-1" not in repr(filled)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (TOKEN, ""),
        (TOKEN, "t\r\nX-Admin: 1"),
        ("variable:tenant", "other.example/"),
        ("variable:tenant", "me@other"),
        ("variable:key", ".."),
        ("variable:region", "mars"),
        ("header:X-Unknown", "hush"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_its_key(key, value):
    with pytest.raises(InvalidValues) as refusal:
        TEMPLATED.fill(VALUES | {key: value})
    assert refusal.value.keys == [key]


@given(st.sampled_from(["acme", "a.b"]) | AWKWARD, AWKWARD, AWKWARD)
def test_no_value_changes_the_shape_of_the_url(host, path, query):
    values = {"variable:host": host, "variable:path": path, "variable:query": query}
    try:
        url = URL(endpoint("https://{host}.apps.example/v1/{path}/mcp?q={query}&end=1").fill(values).url)
    except InvalidValues:
        return
    assert url.host.endswith(".apps.example") and (url.port, url.user, url.fragment) == (443, None, "")
    assert url.parts == ("/", "v1", path.strip(), "mcp")
    assert dict(url.query) == {"q": query.strip(), "end": "1"}


def test_a_template_may_leave_the_whole_origin_to_the_user():
    own = endpoint("{base}/mcp", variables={"base": {}})
    assert own.fill({"variable:base": "Notes.example:8443/"}).url == "https://notes.example:8443/mcp"
    with pytest.raises(InvalidValues):
        own.fill({"variable:base": "https://notes.example/?x="})


def test_a_credential_is_secret_although_the_card_does_not_say_so():
    needs = endpoint("https://apps.example/{undeclared}", headers=[{"name": "X-API-Key"}]).requirements
    assert [need.secret for need in needs] == [True, True]


def test_a_card_cannot_set_headers_that_frame_the_request():
    headers = [
        {"name": name, "value": "x"} for name in ("Host", "content-length", "A: b\r\nC", "X-Ok", "x-ok")
    ]
    assert endpoint(headers=headers).fill({}).headers == {"X-Ok": "x"}


@pytest.mark.parametrize(
    ("change", "needs_review"),
    [
        ({"headers": [{"name": "X-Key", "isSecret": True, "description": "Reworded."}]}, False),
        ({"supportedProtocolVersions": ["2026-07-28"]}, False),
        ({"url": f"{ENDPOINT}2"}, True),
        ({"type": "sse"}, True),
        ({"headers": [{"name": "X-Key", "isSecret": False}]}, True),
        ({"headers": [{"name": "X-Key", "isSecret": True}, {"name": "X-As", "value": "admin"}]}, True),
    ],
)
def test_only_a_change_of_substance_needs_review(change, needs_review):
    remote = {"type": "streamable-http", "url": ENDPOINT, "headers": [{"name": "X-Key", "isSecret": True}]}
    reviewed = parse_card(card(remotes=[remote]), CARD_URL).endpoints[0].fingerprint
    remotes = [{"type": "sse", "url": f"{ENDPOINT}/new"}, remote | change]
    later = parse_card(card(description="Reworded.", remotes=remotes), CARD_URL)
    assert later.unchanged(reviewed) == (None if needs_review else later.endpoint(1))


@pytest.mark.parametrize(
    ("url", "template", "fits"),
    [
        ("http://APPS.example.//m%63p/?x=1", ENDPOINT, True),
        ("https://acme.apps.example/k/mcp", "https://{tenant}.apps.example/{key}/mcp", True),
        ("https://apps.example:9/mcp", "https://apps.example:{port}/mcp", True),
        ("https://apps.example:9/mcp", ENDPOINT, False),
        ("https://apps.example/mcp2", ENDPOINT, False),
        (ENDPOINT, "https://{host}/mcp", False),
        (ENDPOINT, "{base}/mcp", False),
    ],
)
def test_a_url_is_recognized_as_an_endpoint(url, template, fits):
    assert fits_template(url, template) is fits
