"""Large JSON, checked and passed on as bytes.

Parsed, `[],[],…` takes 30 times its size in memory, and holds the event loop for a second. So what nobody
needs to read stays a `Raw`, which `jsontext.dumps` writes as it is.
"""

import re
import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from openbot_protocol import jsontext, pacing
from openbot_protocol.wire import Json

# Parsing this many values takes about a millisecond, and no model writes more in one call.
MANY_VALUES = 20_000
SMALLEST_BULKY = 64 << 10

_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_STRING = re.compile(rb'"[^"]*"')
_SLICE = 1 << 20


class _TextBlock(Struct, forbid_unknown_fields=True, gc=False):
    type: Literal["text"]
    text: Raw


class PlainText(list[_TextBlock]):
    """A result's `content` that has only text blocks, as nearly all do. It needs no further look."""


_TEXT_BLOCKS = msgspec.json.Decoder(list[_TextBlock])


def plain_text(content: Raw) -> PlainText | None:
    try:
        blocks = _TEXT_BLOCKS.decode(content)
    except (ValueError, RecursionError):
        return None
    is_plain = len(blocks) < MANY_VALUES and all(memoryview(each.text)[0] == ord('"') for each in blocks)
    return PlainText(blocks) if is_plain else None


def is_plain_text(content: object) -> bool:
    """Like `plain_text`, for content that has been read."""
    if type(content) is not list:
        return type(content) is PlainText
    for block in content:
        if not (type(block) is dict and len(block) == 2 and block.get("type") == "text"):
            return False
        if type(block.get("text")) is not str:
            return False
    return bool(content)


def is_bulky(text: bytes) -> bool:
    """Whether it may hold more than `MANY_VALUES`. What its strings hold counts too."""
    if len(text) <= SMALLEST_BULKY:
        return False
    slices = (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
    # Finding is many times quicker than counting, and base64 has none.
    counts = (each.count(mark) for each in slices for mark in b",[{" if mark in each)
    return any(total > MANY_VALUES for total in accumulate(counts))


def members(text: bytes) -> dict[str, Raw]:
    """Of an object that has been checked."""
    return _MEMBERS.decode(text)


def loads_shallow(text: bytes, levels: int, loads: Callable[[bytes], Any] = jsontext.loads) -> Any:
    """Like `loads`, but a bulky list stays `Raw`, and so does a bulky object under `levels` others.

    It does not check how deep those are: see `check_depth`.
    """
    first = text.lstrip()[:1] if is_bulky(text) else b""
    if first not in (b"{", b"["):
        return loads(text)
    if first == b"[" or not levels:
        return Raw(on_one_line(text))
    try:
        found = members(text)
    except RecursionError:
        raise ValueError(jsontext.TOO_DEEP) from None
    if len(found) > MANY_VALUES:
        raise ValueError(f"an object has more than {MANY_VALUES:,} members")
    return {name: loads_shallow(bytes(each), levels - 1, loads) for name, each in found.items()}


def parsed(shallow: Json) -> Json:
    """With each member that was left as bytes read."""
    return {
        name: jsontext.loads_reply(jsontext.dumps(each)) if isinstance(each, (Raw, PlainText)) else each
        for name, each in shallow.items()
    }


def on_one_line(text: bytes) -> bytes:
    """Fit for an event stream or stdio. Raises ValueError if it is not UTF-8, which nothing else checks."""
    if not text.isascii():
        try:
            text.decode()
        except UnicodeError:
            raise ValueError("not JSON: the text is not UTF-8") from None
    return text.replace(b"\n", b" ").replace(b"\r", b" ")


def count_values(text: bytes) -> int:
    """About how many objects parsing it would make."""
    return len(_structure(text))


async def check_depth(text: bytes, levels: int = jsontext.MAX_DEPTH, user: object = None) -> None:
    """Raises ValueError if it nests deeper. Long work is done in steps, which take `user`'s turns."""
    await pacing.between_steps(user)
    began, is_heavy = time.monotonic(), False
    for _ in _peel(text, levels):
        if time.monotonic() - began > pacing.LONGEST_STEP_SECONDS:
            await pacing.take_turn(user)
            began, is_heavy = time.monotonic(), True
    # Saving it comes next, which is heavy too. Several that end together would do that back to back.
    if is_heavy:
        await pacing.take_turn(user)


def _peel(text: bytes, levels: int) -> Iterator[None]:
    """Each pass takes away the innermost lists and objects."""
    brackets = _structure(text, also_without=b",")
    # Joining neighbours leaves the depth as it is, and can be done a slice at a time.
    joined = []
    for start in range(0, len(brackets), _SLICE):
        yield
        joined.append(brackets[start : start + _SLICE].replace(b"][", b""))
    brackets = b"".join(joined)
    for _ in range(levels):
        yield
        if len(brackets) == len(brackets := brackets.replace(b"[]", b"")):
            break
    if b"[]" in brackets or brackets.count(b"[") > levels:
        raise ValueError(jsontext.TOO_DEEP)


def _structure(text: bytes, also_without: bytes = b"") -> bytes:
    """The brackets and commas that are outside of strings."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    kept = text.translate(_AS_BRACKETS, _NOT_STRUCTURE + also_without).replace(b'""', b"")
    return _STRING.sub(b"", kept) if b'"' in kept else kept
