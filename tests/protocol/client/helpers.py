import asyncio
import json

import pytest


def eras(*names):
    return pytest.mark.parametrize("era", names)


def text_of(outcome) -> str:
    return outcome.value["content"][0]["text"]


def echoed(outcome):
    return json.loads(text_of(outcome))


def rpc_error(code: int, message: str, request_id=None) -> bytes:
    return json.dumps(
        {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
    ).encode()


async def held(app, call, tool="echo", count=1):
    """Starts `call`, and returns its task and its gate once the App is working on it."""
    gate = app.hold(tool)
    task = asyncio.ensure_future(call)
    await asyncio.to_thread(gate.wait_arrived, count)
    return task, gate
