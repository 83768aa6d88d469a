"""All that rests on how uvicorn works inside, and so the reason for its upper bound in pyproject.toml.

`test_headers_cannot_be_endless` and `test_serve.py` fail if a new version breaks it.
"""

import asyncio
import re
from contextlib import AbstractContextManager, nullcontext
from typing import cast

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from openbot.errors import TooLarge
from openbot_gateway.http.corking import Corked

_LARGEST_HEAD = 64 << 10
_REFUSAL = TooLarge(message=f"The URL and headers are over the limit of {_LARGEST_HEAD >> 10} KiB.").to_json()
_REPLY = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"
) % (len(_REFUSAL), _REFUSAL)
_UPGRADE_HEADER = re.compile(rb"[A-Z]+ \S+ HTTP/1\.1\r\n(?:[^\r\n]+\r\n)*?((?i:upgrade)):")


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's fast parser keeps headers of any size.

    This counts what has come since the last piece of a body or end of a request, which covers trailers too.
    """

    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, Corked(transport)))

    def eof_received(self) -> None:
        # The loop would close the socket behind the cork.
        self.transport.close()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        # Java's HTTP client offers HTTP/2 with each request, and the parser would then drop the body.
        if offer := _UPGRADE_HEADER.match(data):
            data = data[: offer.start(1)] + b"Ignored" + data[offer.end(1) :]
        super().data_received(data)
        if self._head_bytes > _LARGEST_HEAD and not self.transport.is_closing():
            self.transport.write(_REPLY)
            self.transport.close()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


class EmbeddedServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The process handles its signals itself, since it has more than HTTP to drain."""
        return nullcontext()
