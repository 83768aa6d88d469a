"""JSON from strangers: integers of any size, a bound on nesting, and nothing that JSON forbids."""

import gc
import json
import re
from typing import Any

import msgspec
import pydantic_core

MAX_DEPTH = 128

_TOO_DEEP = f"JSON is nested deeper than {MAX_DEPTH} levels"
_ESCAPE = re.compile(
    rb"\\(?:\\|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


def loads(text: bytes) -> Any:
    """Raises ValueError, whose message names the fault and quotes none of the text."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        value = _read_with_care(text)
    if len(text) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    return value


def dumps(value: Any) -> bytes:
    return msgspec.json.encode(value)


def _read_with_care(text: bytes) -> Any:
    """At half the speed: takes files that Windows saved, and says on which line a fault is.

    Half of a surrogate pair, which JavaScript writes when it cuts an emoji, reads as U+FFFD.
    """
    try:
        text = text.decode(json.detect_encoding(text)).encode()
        text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
        return pydantic_core.from_json(text, allow_inf_nan=False)
    except UnicodeError:
        raise ValueError("not JSON: the text is not UTF-8") from None
    except ValueError as error:
        raise ValueError(_TOO_DEEP if "recursion limit" in str(error) else f"not JSON: {error}") from None


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        # The members of every list and object at once, with no loop in Python.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(member, (dict, list)) for member in level)
