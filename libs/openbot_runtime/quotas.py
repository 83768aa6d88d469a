"""How much of one process each user may hold at a time, so that nobody can take all of it."""

import asyncio
import gc

from openbot.errors import RateLimited, Unavailable

_MIB = 1 << 20
# Up to this size a payload is not counted, so that large ones never keep small ones out.
SMALL_PAYLOAD = 64 << 10


class Quota:
    def __init__(self, per_user: int, refusal: str, in_all: float = float("inf")) -> None:
        self._per_user = per_user
        self._refusal = refusal
        self._free = in_all
        self._held: dict[str, int] = {}

    def check(self, user_id: str, amount: int = 1) -> None:
        if self._held.get(user_id, 0) + amount > self._per_user:
            raise RateLimited(message=self._refusal)
        if amount > self._free:
            raise Unavailable(
                message="This node has all the large requests that it can take. Try again shortly."
            )

    def take(self, user_id: str, amount: int = 1) -> None:
        """Never refuses: `check` first."""
        self._held[user_id] = self._held.get(user_id, 0) + amount
        self._free -= amount

    def give_back(self, user_id: str, amount: int = 1) -> None:
        self._free += amount
        if left := self._held.pop(user_id) - amount:
            self._held[user_id] = left


class PayloadQuota(Quota):
    """In bytes. A payload is in memory about five times: as it came, parsed, as a message, sealed and sent."""

    def __init__(self, what: str) -> None:
        super().__init__(64 * _MIB, f"You have 64 MiB of {what}. Wait for one to end.", 256 * _MIB)
        self._uncollected = 0

    def give_back(self, user_id: str, amount: int = 1) -> None:
        super().give_back(user_id, amount)
        # Tracebacks keep payloads in cycles, and the collector goes by the number of objects, not their size.
        self._uncollected += amount
        if self._uncollected >= self._per_user:
            self._uncollected = 0
            asyncio.get_running_loop().call_soon(gc.collect)
