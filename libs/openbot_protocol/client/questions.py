"""Takes a 2025 App's question to the call that asked it.

A question on a call's own stream belongs to that call. One on the session's shared stream names no call,
so it waits until only one call can be the asker. If that never happens it is refused, never guessed.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from openbot_protocol.client.exchange import Exchange, OnQuestion
from openbot_protocol.client.outcomes import ELICIT, is_question, with_defaults
from openbot_protocol.wire import INVALID_PARAMS, INVALID_REQUEST, Json

_MAX_OPEN = 64


@dataclass(repr=False)
class _Question:
    id: Any
    request: Json
    askers: set[Exchange]
    turn: asyncio.Task[None] | None = field(default=None)


class Questions:
    def __init__(self, respond: Callable[[Any, Json, Exchange | None], None]) -> None:
        self._respond = respond
        self._open: dict[str, _Question] = {}

    def arrived(self, message: Json, calls: list[Exchange]) -> None:
        """`calls` are those that it may belong to."""
        question = _Question(
            message["id"],
            {"method": ELICIT, "params": message.get("params")},
            {call for call in calls if not call.open_questions} or set(calls),
        )
        if str(question.id) in self._open:
            return
        if not is_question(question.request):
            self._refuse(question, INVALID_PARAMS, "A question is a form with a schema, or an HTTP link.")
        elif len(self._open) >= _MAX_OPEN:
            self._refuse(question, INVALID_REQUEST, "Too many questions are open.")
        else:
            self._open[str(question.id)] = question
            self._assign()

    def withdrawn(self, question_id: Any) -> None:
        question = self._open.pop(str(question_id), None)
        if question and question.turn:
            question.turn.cancel()
        self._assign()

    def call_ended(self, call: Exchange) -> None:
        if not self._open:
            return
        for key, question in list(self._open.items()):
            question.askers.discard(call)
            if question.turn and not question.askers:
                del self._open[key]
                question.turn.cancel()
                self._respond(question.id, {"result": {"action": "cancel"}}, None)
        self._assign()

    def _assign(self) -> None:
        waiting = [question for question in self._open.values() if not question.turn]
        # When there are as many questions as possible askers, all are blocked and none will drop out.
        hopeless = len(waiting) >= len({asker for question in waiting for asker in question.askers})
        for question in waiting:
            if len(question.askers) == 1:
                self._ask(question, *question.askers)
            elif hopeless or not question.askers:
                self._refuse(question, INVALID_REQUEST, "Cannot tell which call asks. Make the call again.")

    def _ask(self, question: _Question, call: Exchange) -> None:
        if call.on_question is None:
            self._refuse(question, INVALID_REQUEST, "Nobody can be asked during this call.")
            return
        earlier = [other.turn for other in self._open.values() if other.turn and call in other.askers]
        call.open_questions += 1
        call.restart_clock()
        question.turn = asyncio.create_task(self._take_turn(question, call, call.on_question, earlier))
        question.turn.add_done_callback(partial(_turn_ended, call))

    async def _take_turn(
        self, question: _Question, call: Exchange, ask: OnQuestion, earlier: list[asyncio.Task[None]]
    ) -> None:
        if earlier:
            await asyncio.wait(earlier)
        answer = with_defaults(question.request, await ask(question.request))
        self._open.pop(str(question.id), None)
        self._respond(question.id, {"result": answer}, call)

    def _refuse(self, question: _Question, code: int, message: str) -> None:
        self._open.pop(str(question.id), None)
        self._respond(question.id, {"error": {"code": code, "message": message}}, None)


def _turn_ended(call: Exchange, turn: asyncio.Task[None]) -> None:
    call.open_questions -= 1
    call.restart_clock()
    if not turn.cancelled() and (failure := turn.exception()):
        call.cut(failure)
