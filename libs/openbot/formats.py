"""Tools and their results in the shapes of the OpenAI and Anthropic APIs.

They are typed `Any`, so that they pass for those SDKs' own TypedDicts.
"""

import json
from typing import Any

from openbot.models.base import JsonObject
from openbot.models.tools import Tool

_ANTHROPIC_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")


def openai_tool(tool: Tool) -> Any:
    """For Chat Completions."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def anthropic_tool(tool: Tool) -> Any:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}


def openai_result(call_id: str, text: str) -> Any:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def anthropic_result(call_id: str, content: list[JsonObject], *, is_error: bool) -> Any:
    # Anthropic refuses an empty text block.
    blocks = [block for block in map(_anthropic_block, content) if block.get("text", "image").strip()]
    return {"type": "tool_result", "tool_use_id": call_id, "content": blocks, "is_error": is_error}


def as_text(content: list[JsonObject]) -> str:
    """MCP content as text. What is not text is named, so that nobody takes it for an empty result."""
    return "\n".join(map(_block_text, content))


def _block_text(block: JsonObject) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
            return text
        case {"type": "resource", "resource": {"blob": _, "uri": uri}}:
            return f"[binary resource {uri}]"
        case {"type": "image" | "audio" as kind}:
            return f"[{kind}, {block.get('mimeType')}]"
    return json.dumps(block, ensure_ascii=False)


def _anthropic_block(block: JsonObject) -> JsonObject:
    match block:
        case {"type": "image", "mimeType": media_type, "data": data} if media_type in _ANTHROPIC_IMAGES:
            return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
    return {"type": "text", "text": _block_text(block)}
