"""JSON that is passed on as bytes means the same, and has the same limits, as JSON that is parsed."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st

from openbot_protocol import jsontext, rawjson
from openbot_protocol.client.replies import read_message

TEXT = st.text('[]{}",:\\\n é')
JSON = st.recursive(
    st.none() | st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)
)


def depth(value):
    if isinstance(value, (list, dict)):
        return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)
    return 0


def fits(text, levels):
    try:
        asyncio.run(rawjson.check_depth(text, levels))
    except ValueError:
        return False
    return True


@given(JSON, st.integers(0, 4))
def test_depth_is_that_of_the_parsed_value(value, levels):
    assert fits(json.dumps(value).encode(), levels) == (depth(value) <= levels)


@given(JSON, st.integers(0, 3))
def test_a_shallow_value_is_written_as_it_was_read(value, levels):
    whole = {"small": value, "outer": {"bulky": [0] * 40_000, "inner": value}}
    written = jsontext.dumps(rawjson.loads_shallow(json.dumps(whole, indent=1).encode(), levels))
    assert json.loads(written) == whole and b"\n" not in written


@given(st.dictionaries(st.sampled_from(["content", "structuredContent", "_meta", "isError", "other"]), JSON))
def test_a_large_result_keeps_every_member(members):
    result = {"contents": "x" * 3000, **members}
    reply = read_message(json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode())
    assert rawjson.parsed(reply["result"]) == result


@given(st.lists(st.fixed_dictionaries({"type": st.sampled_from(["text", "other"]), "text": TEXT | JSON})))
def test_only_text_blocks_of_strings_are_spared_a_second_look(content):
    result = {"content": content, "description": "x" * 3000}
    read = read_message(json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode())["result"]
    is_plain = content and all(each["type"] == "text" and isinstance(each["text"], str) for each in content)
    assert isinstance(read["content"], rawjson.PlainText) == bool(is_plain)
    assert rawjson.is_plain_text(read["content"]) == rawjson.is_plain_text(content) == bool(is_plain)
    assert rawjson.parsed(read) == result
