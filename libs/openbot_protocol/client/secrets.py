"""Keeps a connection's keys out of what its App says. Apps often quote the key that they refuse."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from yarl import URL

from openbot_protocol import jsontext, rawjson
from openbot_protocol.discovery.masking import MASK, names_a_key
from openbot_protocol.wire import Json

_SHORTEST = 8
# With a digit and a letter, it is neither a word nor a number of the App's own.
_LIKE_A_KEY = re.compile(r"(?=\D*\d)(?=[^a-zA-Z]*[a-zA-Z]).{12,}")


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
        named = [value for name, value in (*headers.items(), *self._url.query.items()) if names_a_key(name)]
        self._certain = set(filter(_LIKE_A_KEY.fullmatch, " ".join(named).split()))

    def hidden_in_message(self, data: bytes) -> bytes:
        """A user's own key stays, since some Apps hand it back on purpose."""
        for key in self._certain if self._is_shared else ():
            data = data.replace(jsontext.dumps(key)[1:-1], MASK.encode())
        return data

    def hidden_in_error(self, result: Json) -> Json:
        """For a tool's result that has `isError`."""
        keys = self.possible if self._is_shared else self._certain
        if not keys or rawjson.is_bulky(text := jsontext.dumps(result)):
            return result
        if not any(jsontext.dumps(key)[1:-1] in text for key in keys):
            return result
        value: Json = jsontext.loads_reply(text)
        return value | {
            name: _hidden(value[name], keys) for name in value.keys() & {"content", "structuredContent"}
        }


def without(text: str, keys: Collection[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, MASK)
    return text


def _hidden(value: Any, keys: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_hidden(each, keys) for each in value]
    if isinstance(value, dict):
        return {name: each if name == "type" else _hidden(each, keys) for name, each in value.items()}
    return without(value, keys) if isinstance(value, str) else value
