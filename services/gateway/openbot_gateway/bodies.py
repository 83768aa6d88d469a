"""Request bodies, within their limits."""

from typing import Any

from starlette.requests import ClientDisconnect, Request

from openbot.errors import InvalidInput, TooLarge
from openbot_protocol import jsontext

LARGEST_BODY = 8 << 20


async def read_body(request: Request) -> bytes:
    size = int(request.headers.get("content-length", 0))
    chunks: list[bytes] = []
    if size <= LARGEST_BODY:
        size = 0
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > LARGEST_BODY:
                    break
        except ClientDisconnect:
            raise InvalidInput.at("body", "the connection closed before its end") from None
    if size > LARGEST_BODY:
        raise TooLarge(message=f"The request body is over the limit of {LARGEST_BODY >> 20} MiB.")
    return b"".join(chunks)


def parse_body(body: bytes) -> Any:
    try:
        return jsontext.loads(body)
    except ValueError as error:
        raise InvalidInput.at("body", str(error)) from None
