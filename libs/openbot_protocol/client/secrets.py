"""Keeps a connection's keys out of what its App says. Apps often quote the key that they refuse."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

from yarl import URL

from openbot_protocol import jsontext, rawjson
from openbot_protocol.discovery.masking import MASK, names_a_key
from openbot_protocol.wire import Json, as_object

_SHORTEST, _SHORTEST_CERTAIN = 8, 12
# Letters and digits in one long run. The name of a project or a region has none.
_RANDOM = re.compile(r"(?=[a-z]{0,11}\d)(?=\d{0,11}[a-z])[a-z\d]{12}", re.IGNORECASE | re.ASCII)
# Where a result or a task has its App's own words.
_WORDS = frozenset({"content", "structuredContent", "result", "error", "statusMessage"})


class Secrets:
    def __init__(self, url: str, *, is_shared: bool) -> None:
        """Those of a shared App belong to someone other than the user."""
        try:
            self._url = URL(url)
        except ValueError:  # Egress refuses it, so nothing is sent.
            self._url = URL()
        self._is_shared = is_shared

    def take(self, headers: Mapping[str, str]) -> None:
        """Call first, and whenever they change."""
        words = re.split(r"[/?&=]", self._url.path_qs) + " ".join(headers.values()).split()
        self.possible = {word for word in words if len(word) >= _SHORTEST}
        """What could be a key in the headers, and in the URL's path and query."""
        # In a path, the segment before is a key's name, as in `/s/<key>/mcp`.
        named = (*headers.items(), *self._url.query.items(), *pairwise(self._url.parts))
        self._certain = {
            word
            for name, value in named
            for word in value.split()
            if len(word) >= _SHORTEST_CERTAIN
            and (name.lower() == "authorization" or (names_a_key(name) and _RANDOM.search(word)))
        }
        # A user's own key stays in other messages, since some Apps hand it back on purpose.
        self._never_shown = [_spellings(key) for key in self._certain if self._is_shared]

    def hidden_in_message(self, data: bytes) -> bytes:
        for key in self._never_shown:
            data = key.sub(MASK.encode(), data)
        return data

    def hidden_in_error(self, result: Json) -> Json:
        """Changes only a tool's result that has `isError`, and a task that has one or has failed."""
        keys = self.possible if self._is_shared else self._certain
        if not (keys and _is_error(result)) or rawjson.is_bulky(text := jsontext.dumps(result)):
            return result
        value: Json = jsontext.loads_reply(text)
        hidden = value | {name: _hidden(value[name], keys) for name in value.keys() & _WORDS}
        return result if hidden == value else hidden


def without(text: str, keys: Collection[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, MASK)
    return text


def _spellings(key: str) -> re.Pattern[bytes]:
    """JSON writers and URLs escape punctuation in several ways, and JSON inside a string escapes it again."""

    def of(mark: str) -> str:
        return rf"(?:\\{{0,3}}{re.escape(mark)}|(?i:\\{{1,2}}u{ord(mark):04x}|%{ord(mark):02x}))"

    return re.compile("".join(each if each.isalnum() or each in "-_" else of(each) for each in key).encode())


def _is_error(result: Json) -> bool:
    in_a_task = result.get("status") == "failed" or as_object(result.get("result")).get("isError")
    return bool(result.get("isError") or in_a_task)


def _hidden(value: Any, keys: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_hidden(each, keys) for each in value]
    if isinstance(value, dict):
        return {name: each if name == "type" else _hidden(each, keys) for name, each in value.items()}
    return without(value, keys) if isinstance(value, str) else value
