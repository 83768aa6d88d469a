"""The header rules, against the mcp SDK's."""

from hypothesis import example, given
from hypothesis import strategies as st
from mcp.shared import inbound

from openbot_protocol.mirroring import argument_headers, has_valid_annotations, header_text, header_value

KEYS = st.sampled_from("ab")
LEAVES = st.fixed_dictionaries(
    {"type": st.sampled_from(["string", "integer", "boolean", "string", "number", ["string"]])},
    optional={"x-mcp-header": st.sampled_from(["A", "a", "B", "C-1", "D", "", "a b", "é", 7])},
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: (
        st.fixed_dictionaries(
            {"properties": st.dictionaries(KEYS, inner, min_size=1)},
            optional={"default": inner},
        )
        | st.fixed_dictionaries({"items": inner})
        | st.fixed_dictionaries({"anyOf": st.lists(inner, max_size=2)})
    ),
    max_leaves=4,
)
SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=3)
ARGUMENTS = st.dictionaries(KEYS, SCALARS | st.dictionaries(KEYS, SCALARS), min_size=1)


@given(st.text())
@example(" a")
@example("=?base64?YQ==?=")
def test_any_text_survives_a_header(text):
    assert header_value(text) == inbound.encode_header_value(text)
    assert header_text(header_value(text)) == text


@given(st.dictionaries(KEYS, SCHEMAS, min_size=1), ARGUMENTS)
def test_the_same_tools_are_valid_and_the_same_arguments_are_mirrored(properties, arguments):
    schema = {"type": "object", "properties": properties}
    assert has_valid_annotations(schema) == (inbound.find_invalid_x_mcp_header(schema) is None)
    if has_valid_annotations(schema):
        mirrored = inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        assert argument_headers(schema, arguments) == mirrored
