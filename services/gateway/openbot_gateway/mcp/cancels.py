"""A 2025 client cancels by a POST of its own, which may reach any replica. The bus takes it to the right one."""

import asyncio
import hashlib
from collections.abc import Callable
from typing import Any

from openbot_gateway.mcp.peer import Peer

_SUBJECT = "mcp.cancel"
# Some clients close the request's stream first, and say why afterwards.
_LINGER_SECONDS = 30

_listeners: dict[str, Callable[[], object]] = {}


async def listen(peer: Peer, request_id: Any, on_cancel: Callable[[], object]) -> None:
    _listeners[_key(peer, request_id)] = on_cancel
    await peer.host.bus.subscribe(_SUBJECT, _deliver)


def stop_listening(peer: Peer, request_id: Any, *, linger: bool) -> None:
    if linger:
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, _listeners.pop, _key(peer, request_id), None)
    else:
        _listeners.pop(_key(peer, request_id), None)


async def announce(peer: Peer, request_id: Any) -> None:
    await peer.host.bus.broadcast(_SUBJECT, _key(peer, request_id))


def _deliver(key: str) -> None:
    if on_cancel := _listeners.pop(key, None):
        on_cancel()


def _key(peer: Peer, request_id: Any) -> str:
    return hashlib.sha256(repr((peer.caller.token_id, peer.session_id, request_id)).encode()).hexdigest()
