"""The order of work on the event loop.

One user's heavy steps are spaced out, so that others never wait for several in a row. Light ones go together.
"""

import asyncio
import time

HEAVY_BYTES = 1 << 20
LONGEST_STEP_SECONDS = 0.01
# A rest is long enough for another user's small call to get through, also on a busy machine.
_SHORTEST_REST_SECONDS = 0.003
_REST_PER_SECOND_OF_WORK = 0.5

# When the heavy step of each began.
_resting: dict[object, float] = {}


async def together() -> None:
    """Lets other calls that are ready get this far. The next step's code then stays in the CPU's cache for all."""
    # A heavy step is timed until the loop comes round, so it must go on unbroken.
    if not _resting:
        await asyncio.sleep(0)


async def wait_for_turn(user: object) -> None:
    while user in _resting:  # noqa: ASYNC110
        await asyncio.sleep(_SHORTEST_REST_SECONDS)


def rest(user: object, worked_seconds: float = 0) -> None:
    """Call during a heavy step. The rest is timed from its end, which is when the loop comes round."""
    loop, began = asyncio.get_running_loop(), time.monotonic() - worked_seconds

    def begin() -> None:
        seconds = max(_SHORTEST_REST_SECONDS, _REST_PER_SECOND_OF_WORK * (time.monotonic() - began))
        loop.call_later(seconds, _resting.pop, user, None)

    _resting[user] = began
    loop.call_soon(begin)


async def take_turn(user: object) -> None:
    await wait_for_turn(user)
    rest(user)


async def between_steps(user: object) -> None:
    """Takes another turn if the user's present one has been long."""
    if user in _resting and time.monotonic() - _resting[user] > LONGEST_STEP_SECONDS:
        await take_turn(user)
