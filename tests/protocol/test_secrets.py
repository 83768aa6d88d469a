"""Keys that an App quotes."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openbot_protocol.client.secrets import Secrets

KEYS = st.text("abcXYZ019+/=._~-", max_size=12).map(lambda end: f"Ab3dEf6hJk9L{end}")
WRITERS = [
    json.dumps,
    lambda text: json.dumps(text).replace("/", "\\/"),
    lambda text: json.dumps(text).replace("=", "\\u003D").replace("+", "\\u002b"),
    lambda text: json.dumps(json.dumps(text).replace("/", "\\/")),
    lambda text: json.dumps(quote(text, safe=" ")),
]


def shared(url="https://app.example.com/mcp", **headers):
    secrets = Secrets(url, is_shared=True)
    secrets.take(headers)
    return secrets


@given(KEYS, st.sampled_from(WRITERS))
def test_a_shared_key_is_masked_however_it_is_escaped(key, write):
    hidden = shared(Token=key).hidden_in_message(write(f"bad {key} here").encode())
    assert json.loads(hidden).strip('"') == "bad *** here"


@pytest.mark.parametrize("name", ["acme-prod-2024", "infrastructure-2024", "123456789012345"])
def test_a_name_in_a_header_that_is_called_a_key_stays_in_results(name):
    message = json.dumps({"uri": f"docs://{name}/readme"}).encode()
    assert shared(ProjectKey=name).hidden_in_message(message) == message


@pytest.mark.parametrize(
    "task",
    [
        {
            "status": "completed",
            "result": {"isError": True, "content": [{"type": "text", "text": "path-key-1"}]},
        },
        {"status": "failed", "error": {"message": "path-key-1"}, "statusMessage": "path-key-1"},
    ],
)
def test_a_key_in_the_url_is_masked_in_a_tasks_error(task):
    hidden = shared("https://app.example.com/s/path-key-1/mcp").hidden_in_error(task)
    assert json.dumps(hidden) == json.dumps(task).replace("path-key-1", "***")


@pytest.mark.parametrize(("label", "is_masked"), [("s", True), ("token", True), ("workspaces", False)])
def test_a_path_segment_is_masked_in_any_message_if_it_is_labelled_as_a_key(label, is_masked):
    secrets = shared(f"https://app.example.com/{label}/Ab3dEf6hJk9LmN0p/mcp")
    assert (secrets.hidden_in_message(b'"Ab3dEf6hJk9LmN0p"') == b'"***"') == is_masked
