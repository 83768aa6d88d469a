"""JSON from strangers: integers of any size, a bound on nesting, and nothing that JSON forbids."""

import json
import re
from typing import Any

import pydantic_core

MAX_DEPTH = 128

_TOO_DEEP = f"JSON is nested deeper than {MAX_DEPTH} levels"
_SURROGATE_START = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(
    rb"\\(?:\\|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


def loads(text: bytes) -> Any:
    """Raises ValueError, whose message names the fault and quotes none of the text.

    Half of a surrogate pair, which JavaScript writes when it cuts an emoji, reads as U+FFFD.
    """
    if (encoding := json.detect_encoding(text)) != "utf-8":
        text = text.decode(encoding, "replace").encode()
    if _SURROGATE_START.search(text):
        text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
    try:
        value = pydantic_core.from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(_TOO_DEEP if "recursion limit" in str(error) else f"not JSON: {error}") from None
    if len(text) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    return value


def dumps(value: Any) -> bytes:
    return pydantic_core.to_json(value, inf_nan_mode="null")


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True
