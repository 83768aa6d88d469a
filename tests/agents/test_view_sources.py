import pytest
from hypothesis import given
from hypothesis import strategies as st

from openbot_operations.views.resources import safe_sources


def test_hosts_are_kept():
    hosts = ["https://api.example.com", "wss://*.example.com:8443", "https://cdn.example/lib/", "example.com"]
    assert safe_sources([*hosts, " example.com "]) == hosts


@pytest.mark.parametrize(
    "source",
    [
        "*",
        "https:",
        "https://*",
        "https://*.com",
        "data:",
        "'unsafe-eval'",
        "a.example b.example",
        "",
        7,
        "\u212a.example",
    ],
)
def test_anything_else_is_dropped(source):
    assert safe_sources([source]) == []


@given(
    st.lists(st.sampled_from(["https://", "a.example", "*.", "/", ":1", ";", ",", " ", "\n", "'", '"', "<"]))
)
def test_no_source_can_end_its_directive_or_header(parts):
    for source in safe_sources(["https://a.example" + "".join(parts), "".join(parts)]):
        assert not set(source) & set(";, \n'\"<")
