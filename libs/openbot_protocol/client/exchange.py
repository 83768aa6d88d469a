"""One request that is waiting for its reply."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from openbot_protocol.client.errors import OutcomeUnknown
from openbot_protocol.egress import Attempt
from openbot_protocol.egress.client import Guard
from openbot_protocol.wire import Json


class Progress(NamedTuple):
    progress: float
    total: float | None
    message: str | None


OnProgress = Callable[[Progress], None]
OnQuestion = Callable[[Json], Awaitable[Json]]


class Exchange:
    """Its clock starts when the request leaves, restarts on progress, and stands while a person is asked."""

    def __init__(
        self,
        seconds: float,
        *,
        is_call: bool = False,
        on_progress: OnProgress | None = None,
        on_question: OnQuestion | None = None,
        on_stall: Callable[[], None] | None = None,
    ) -> None:
        self.is_call = is_call
        self.on_question = on_question
        self.reply: Json | None = None
        self.failure: BaseException | None = None
        self.unreadable: OutcomeUnknown | None = None
        self.open_questions = 0
        self.attempt = Attempt()
        self.scope = asyncio.timeout(None)
        """The request runs inside this, so that `cut` can end it from anywhere."""
        self._seconds = seconds
        self._on_progress = on_progress
        self._on_stall = on_stall
        self._clock: asyncio.TimerHandle | None = None
        self._replied: asyncio.Future[None] | None = None
        self._ended = False

    def begin(self, guard: Guard | None) -> None:
        def leaving() -> None:
            if guard:
                guard()
            self.restart_clock()

        self.attempt.guard = leaving

    def end(self) -> None:
        self._ended, self.attempt.guard = True, None
        self.restart_clock()

    def restart_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
        if not (self._ended or self.open_questions):
            self._clock = asyncio.get_running_loop().call_later(self._seconds, self._ran_out)

    def progressed(self, params: Json) -> None:
        self.restart_clock()
        progress, total, message = params.get("progress"), params.get("total"), params.get("message")
        if self._on_progress and _is_number(progress):
            total = total if _is_number(total) else None
            self._on_progress(
                Progress(params["progress"], total, message if isinstance(message, str) else None)
            )

    def answered(self, reply: Json) -> None:
        if self.reply is None:
            self.reply = reply
            if self._replied and not self._replied.done():
                self._replied.set_result(None)

    async def wait(self) -> None:
        """Waits for a reply that comes on another stream."""
        if self.reply is None:
            self._replied = asyncio.get_running_loop().create_future()
            await self._replied

    def cut(self, failure: BaseException) -> None:
        if not self._ended and self.failure is None:
            self.failure = failure
            self.scope.reschedule(0)

    def _ran_out(self) -> None:
        on_stall, self._on_stall = self._on_stall, None
        if on_stall:
            self.restart_clock()
            on_stall()
        else:
            self.cut(OutcomeUnknown(f"The App gave no reply and no progress for {self._seconds:g} seconds."))


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and abs(value) < 1e300
