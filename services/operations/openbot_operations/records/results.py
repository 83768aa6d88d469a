"""MCP results, each encoded once, and what a model is given of them."""

from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw, Struct

from openbot_protocol import jsontext, rawjson, wellformed
from openbot_protocol.wire import Json, as_object

_NOTHING = (b"", b'""', b"{}", b"0", b"false")
# A larger one is given as its JSON, unparsed.
_MOST_VALUES_OF_A_READ = 200_000


class _Block(Struct, gc=False):
    type: str


_BLOCKS = msgspec.json.Decoder(list[_Block])


class Result:
    """Made from its JSON, or from its members, which may be `Raw`. Only `value` parses what is large."""

    def __init__(self, source: Json | bytes) -> None:
        self._source = source
        # Whether it has only text blocks, and so needs no further look. Not known of one made from its JSON.
        self.is_plain_text = False
        if not isinstance(source, bytes):
            self.members = source
            self.is_plain_text = rawjson.is_plain_text(source.get("content"))

    @cached_property
    def members(self) -> Json:
        return rawjson.members(self.json)

    @cached_property
    def value(self) -> Json:
        return rawjson.parsed(self.members)

    @property
    def json(self) -> bytes:
        if not isinstance(self._source, bytes):
            self._source = jsontext.dumps(self._source)
        return self._source

    @property
    def is_error(self) -> bool:
        return wellformed.is_true(self._json_of("isError"))

    @property
    def content_json(self) -> bytes:
        return self._json_of("content")

    @property
    def structured_content_json(self) -> bytes:
        """Empty if there is none."""
        return self._json_of("structuredContent")

    def with_members(self, **members: Any) -> "Result":
        return Result(self.members | members)

    def _json_of(self, name: str) -> bytes:
        if (member := self.members.get(name)) is None:
            return b""
        text = jsontext.dumps(member)
        return b"" if text == b"null" else text


def text_result(text: str, *, is_error: bool = False) -> Result:
    return Result({"content": [_text(text)], "isError": is_error})


def as_tool_result(result: Result, kind: str) -> Result:
    """A tool result whose `content` is a list of blocks. A well-formed one is given back as it is."""
    if kind == "tool":
        if result.is_plain_text:
            return result
        content, structured = result.content_json, result.structured_content_json
        blocks = _count_blocks(content)
        if blocks or (blocks == 0 and not structured):
            return result
        shown = content if blocks is None and content not in _NOTHING else structured or result.json
        return result.with_members(
            content=[_text(jsontext.loads(shown) if shown[:1] == b'"' else Raw(shown))]
        )
    if rawjson.count_values(result.json) > _MOST_VALUES_OF_A_READ:
        return Result({"content": [_text(Raw(result.json))]})
    value = result.value
    parts = value.get("messages" if kind == "prompt" else "contents")
    if not isinstance(parts, list):
        return Result({"content": [_text(value)]})
    return Result({"content": list(map(_message_block if kind == "prompt" else _resource_block, parts))})


def _count_blocks(content: bytes) -> int | None:
    """None unless it is a list of blocks."""
    try:
        return len(_BLOCKS.decode(content))
    except ValueError:
        return None


def _text(value: Any) -> Json:
    return {"type": "text", "text": value if isinstance(value, str) else jsontext.dumps(value).decode()}


def _resource_block(part: Any) -> Json:
    resource = as_object(part)
    if not isinstance(resource.get("blob"), str):
        return _text(resource.get("text", part))
    medium = str(resource.get("mimeType")).partition("/")[0]
    if medium in ("image", "audio"):
        return {"type": medium, "data": resource["blob"], "mimeType": resource["mimeType"]}
    return {"type": "resource", "resource": resource}


def _message_block(part: Any) -> Json:
    message = as_object(part)
    block = as_object(message.get("content"))
    if not isinstance(block.get("type"), str):
        return _text(part)
    if block["type"] == "text" and message.get("role") == "assistant":
        return _text(f"Assistant: {block.get('text')}")
    return block
