"""The one event loop on which every mock App runs."""

import asyncio
import inspect
import threading
from functools import cache


@cache
def loop():
    created = asyncio.new_event_loop()
    threading.Thread(target=created.run_forever, name="mock-apps", daemon=True).start()
    return created


def run(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, loop()).result(30)


async def settled(value):
    """Lets a test's callback be a plain function or a coroutine function."""
    return await value if inspect.isawaitable(value) else value
