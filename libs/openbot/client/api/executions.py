"""Durable work, and the events of a user."""

from collections.abc import AsyncGenerator

from openbot.client.calls import route
from openbot.client.modes import M, Resource, iterator, method
from openbot.client.pending import Deadline, Pending, Until, follow, read_execution, submit, wait_for
from openbot.models.executions import Answer, EventLog, Execution, ExecutionEvent, ExecutionStatus


class Executions(Resource[M]):
    """The durable work behind every command and call."""

    @iterator
    def list(self, status: ExecutionStatus | None = None) -> AsyncGenerator[Execution]:
        """The caller's executions, newest first."""
        return self._session.items(route("GET /v1/executions").query(status=status), Execution)

    @method
    async def get(self, execution_id: str) -> Execution:
        """The execution as it is now."""
        return await self._session.fetch(read_execution(execution_id), Execution)

    @method
    async def wait(
        self, execution_id: str, *, until: Until = "settled", timeout: float | None = None
    ) -> Execution:
        """The execution, once it has ended or needs a person. Raises `WaitTimeout` after `timeout`."""
        return await wait_for(self._session, execution_id, until, Deadline(timeout))

    @method
    async def log(self, execution_id: str, after: int = 0) -> EventLog:
        """The events that are saved so far."""
        call = route("GET /v1/executions/{}/events", execution_id).query(after_sequence=after)
        return await self._session.fetch(call, EventLog)

    @iterator
    def events(self, execution_id: str, after: int = 0) -> AsyncGenerator[ExecutionEvent]:
        """The events as they happen, each once, across lost connections. It ends with the execution."""
        return follow(self._session, execution_id, after)

    @method
    async def cancel(self, execution_id: str, *, command_key: str | None = None) -> Pending[M, Execution]:
        """Stops the work. A write that was sent already becomes `outcome_unknown`."""
        call = route("POST /v1/executions/{}/cancel", execution_id).command(command_key)
        return await submit(self._session, call, Execution)

    @method
    async def decide(
        self, execution_id: str, *, attempt: int, answer: Answer, command_key: str | None = None
    ) -> Pending[M, Execution]:
        """Settles an unknown outcome. Check the App first: `retry` sends the write again."""
        call = route("POST /v1/executions/{}/decisions", execution_id)
        return await submit(
            self._session, call.command(command_key, attempt=attempt, answer=answer), Execution
        )
