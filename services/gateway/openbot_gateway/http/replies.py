"""Large replies: made without parsing, and bounded in the memory that a client can hold by not reading them."""

from google.protobuf.message import Message as ProtoMessage
from pydantic import BaseModel
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from openbot.errors import OpenBotError
from openbot_gateway.http.errors import error_response
from openbot_protocol import pacing
from openbot_runtime.convert import to_json
from openbot_runtime.quotas import Quota

# A connection that takes no byte for this long is closed.
WRITE_DEADLINE_SECONDS = 30
PRIVATE_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]

_JSON_HEADERS = [(b"content-type", b"application/json"), *PRIVATE_HEADERS]
# The server takes a piece only once the socket has taken all but one of those before it.
_PIECE = 256 << 10
# About how fast a large reply is made.
_BYTES_PER_SECOND = 400 << 20
_MOST_MIB = 64
_UNREAD = Quota(
    _MOST_MIB << 20,
    f"The request was carried out, but you have {_MOST_MIB} MiB of replies that you have not read. "
    "Read them, and then ask for this one again.",
    8 * _MOST_MIB << 20,
)


class JsonReply(Response):
    """A private reply that is already JSON. Its headers are fixed, which saves working them out."""

    def __init__(self, body: bytes, status: int = 200) -> None:
        self.body, self.status_code, self.background = body, status, None
        self.raw_headers = [(b"content-length", b"%d" % len(body)), *_JSON_HEADERS]


def reply_with(message: ProtoMessage, model: type[BaseModel], status: int = 200) -> Response:
    """For a reply that may hold arguments or results, which are not parsed on their way."""
    return JsonReply(to_json(message, model), status)


class BoundedReplies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A reply's head waits for its body, so that a refusal can still take its place.
        head: Message | None = None

        async def send_bounded(message: Message) -> None:
            nonlocal head
            held, head = head, None
            if message["type"] == "http.response.start" and b"content-length" in dict(message["headers"]):
                head = message
            elif len(message.get("body", b"")) > _PIECE:
                await _send_large(scope, receive, send, held, message)
            else:
                if held:
                    await send(held)
                await send(message)

        await self._app(scope, receive, send_bounded)


async def _send_large(
    scope: Scope, receive: Receive, send: Send, head: Message | None, rest: Message
) -> None:
    client, body = scope.get("admitted", ""), rest["body"]
    pacing.rest(client, worked_seconds=len(body) / _BYTES_PER_SECOND)
    try:
        _UNREAD.check(client, len(body))
    except OpenBotError as refusal:
        if head is None:
            raise
        return await error_response(refusal)(scope, receive, send)
    _UNREAD.take(client, len(body))
    try:
        if head:
            await send(head)
        for start in range(0, len(body), _PIECE):
            await send({**rest, "body": body[start : start + _PIECE], "more_body": True})
        await send({**rest, "body": b""})
    finally:
        _UNREAD.give_back(client, len(body))
