"""More than a hub's memory could hold, made cheaply."""

import zlib
from functools import cache

from aiohttp import web

MIB = 1 << 20
_FLOOD_MIB = 2048


@cache
def gzip_bomb():
    """2 GiB of spaces in 2 MiB. After a full flush, a block can be repeated as it is."""
    gzip = zlib.compressobj(wbits=31)
    first, more = (gzip.compress(b" " * MIB) + gzip.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + more * (_FLOOD_MIB - 1)


def bomb(content_type, _):
    return web.Response(body=gzip_bomb(), content_type=content_type, headers={"Content-Encoding": "gzip"})


def endless(content_type, _):
    """It has no length, and no reader should get to its end."""

    async def chunks():
        for _ in range(_FLOOD_MIB):
            yield b" " * MIB

    return web.Response(body=chunks(), content_type=content_type)


def nested(levels):
    value = {}
    for _ in range(levels - 1):
        value = {"a": value}
    return value
