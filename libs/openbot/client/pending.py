"""Following a command that the hub has accepted."""

import math
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Generic, Literal, TypeVar

from openbot.client.calls import Call, route
from openbot.client.modes import M, Resource, iterator, method
from openbot.client.session import Session, StreamPosition
from openbot.errors import WaitTimeout
from openbot.models.base import Model
from openbot.models.executions import ENDED, EventLog, Execution, ExecutionEvent

R = TypeVar("R")

Until = Literal["settled", "ended"]
"""`settled` also returns when a person is needed. `ended` waits for that person too."""

# Below the minute of silence after which proxies close a connection.
HOLD_SECONDS = 30.0
RECONNECT_PAUSE = 0.5
_PERSON_PAUSE = 0.5


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._at = math.inf if timeout is None else time.monotonic() + timeout

    def within(self, seconds: float) -> float:
        return round(max(0, min(seconds, self._at - time.monotonic())), 3)


def read_execution(execution_id: str) -> Call:
    return route("GET /v1/executions/{}", execution_id)


async def wait_for(session: Session, execution_id: str, until: Until, deadline: Deadline) -> Execution:
    read = read_execution(execution_id)
    while True:
        execution = await session.fetch(read.query(wait=deadline.within(HOLD_SECONDS)), Execution)
        if execution.status in ENDED or (execution.settled and until == "settled"):
            return execution
        if not deadline.within(HOLD_SECONDS):
            message = f"Execution {execution_id} is still {execution.status}. It goes on; wait for it again."
            raise WaitTimeout(message=message, execution_id=execution_id)
        if execution.settled:
            # The hub holds no reply for what needs a person.
            await session.sleep(deadline.within(_PERSON_PAUSE))


async def follow(session: Session, execution_id: str, after: int = 0) -> AsyncGenerator[ExecutionEvent]:
    observe = route("GET /v1/executions/{}/observe", execution_id)
    position = StreamPosition(after)
    while True:
        async with aclosing(session.stream(observe, ExecutionEvent, position)) as events:
            async for event in events:
                yield event
        # A stream also ends when its gateway stops. Only the log can tell that the execution has.
        rest = route("GET /v1/executions/{}/events", execution_id).query(after_sequence=position.after)
        log = await session.fetch(rest, EventLog)
        for event in log.events:
            position.after = event.sequence
            yield event
        if log.terminal:
            return
        await session.sleep(RECONNECT_PAUSE)


class _Accepted(Model):
    execution_id: str


class Pending(Resource[M], Generic[M, R]):
    """A command that is on the hub's disk. It runs whether or not you wait for it."""

    def __init__(self, session: Session, execution_id: str, command_key: str, read: Call, result: type[R]):
        super().__init__(session)
        self.execution_id = execution_id
        self.command_key = command_key
        self._read = read
        self._result = result

    def __repr__(self) -> str:
        return f"Pending(execution_id={self.execution_id!r}, command_key={self.command_key!r})"

    @method
    async def wait(self, *, until: Until = "settled", timeout: float | None = None) -> R:
        """Its state and result, once it has ended or needs a person. A failure is returned, not raised."""
        await wait_for(self._session, self.execution_id, until, Deadline(timeout))
        return await self._session.fetch(self._read, self._result)

    @iterator
    def events(self, after: int = 0) -> AsyncGenerator[ExecutionEvent]:
        """Its events as they happen, each once, across lost connections."""
        return follow(self._session, self.execution_id, after)


async def submit(
    session: Session, command: Call, result: type[R], read: Callable[[str], Call] = read_execution
) -> Pending[M, R]:
    """`read` gives the route of the result, from the execution's id."""
    assert command.command_key is not None
    execution_id = (await session.fetch(command, _Accepted)).execution_id
    return Pending(session, execution_id, command.command_key, read(execution_id), result)
