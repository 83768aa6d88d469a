"""Takes due work, runs its handler, and saves how it ended."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from openbot.errors import AuthenticationRequired, OpenBotError, RateLimited, Unavailable
from openbot_protocol import pacing
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.common.v1.executions_pb2 import EventBody as Event
from openbot_runtime.database import Step, Tx
from openbot_runtime.directory import Directory
from openbot_runtime.ids import now
from openbot_runtime.ledger.execution import Execution, UneventfulExecution
from openbot_runtime.ledger.kinds import Handler
from openbot_runtime.ledger.ledger import Ledger
from openbot_runtime.ledger.outcomes import Cancelled, Fail, Outcome, Retry, Unknown, Wait
from openbot_runtime.ledger.records import plain_event
from openbot_runtime.ledger.run import Interrupted, Run
from openbot_runtime.ledger.states import Status, WaitReason
from openbot_runtime.quotas import SMALL_PAYLOAD, PayloadQuota
from openbot_runtime.tasks import Tasks, done_or_late
from openbot_runtime.telemetry import metrics, tracing
from openbot_runtime.telemetry.exceptions import log_fields

log = structlog.get_logger()

MOST_RUNS = 4096
MOST_RUNS_PER_USER = 256
# How long an acceptance waits to share its commit with the mark.
_ACCEPT_WITHIN_SECONDS = 0.2


class Worker:
    def __init__(
        self, ledger: Ledger, directory: Directory, node_id: str, may_resume: Callable[[Tx], bool]
    ) -> None:
        """`may_resume` says whether the record of work that writes can be trusted just now."""
        self.node_id = node_id
        self._may_resume = may_resume
        # None while the claim is being made.
        self.runs: dict[str, Run | None] = {}
        self._ledger = ledger
        self._directory = directory
        self._per_user: Counter[str] = Counter()
        self._payloads = PayloadQuota("arguments in running calls")
        self._offered_again: set[str] = set()
        self._tasks = Tasks()
        self.stopping = False

    @property
    def busy_users(self) -> list[str]:
        return [user for user, count in self._per_user.items() if count >= MOST_RUNS_PER_USER]

    async def start(self) -> None:
        bus, service = self._ledger.bus, self._ledger.service
        metrics.RUNNING.labels(service).set_function(self.runs.__len__)
        await bus.subscribe(f"cancel.{service}", self.notice_cancel)
        await bus.consume(service, lambda job: self.offer(*job.split(" ")))

    async def stop(self, grace: float) -> None:
        self.stopping = True
        await self._ledger.bus.stop_consuming(self._ledger.service)
        await self._tasks.join(grace)
        for run in filter(None, self.runs.values()):
            run.interrupt(at_once=True)
        await self._tasks.join(5)
        await self._tasks.stop()

    async def run_now(
        self,
        new: Execution,
        caller: Caller,
        payload: bytes,
        also: Sequence[Step],
        handler: Handler | None = None,
        wait: float = 0,
    ) -> Run:
        """Starts the handler before anything is saved, so that accepting and marking are one commit.

        Returns once it is on disk, with `also`. On `Conflict`, nothing was saved or sent.
        `wait` is how long its caller will wait for the run. A run that ends quickly then wakes them only once.
        """
        if not self._has_room(new.user_id):
            if self._per_user[new.user_id] < MOST_RUNS_PER_USER:
                raise Unavailable(message="This node has all the work that it can take. Try again shortly.")
            raise RateLimited(message=f"You have {MOST_RUNS_PER_USER} calls running. Wait for one to end.")
        if len(payload) > SMALL_PAYLOAD:
            self._payloads.check(new.user_id, len(payload))
        self._ledger.db.require_room(len(payload))
        held = new.duplicate(UneventfulExecution)
        held.status, held.node_id, held.claim = Status.RUNNING, self.node_id, 1
        run = Run(self._ledger, held, caller, payload, acceptance=also)
        self._hold(
            new.id, new.user_id, run, self._drive(run, handler or self._ledger.kinds[new.kind].handler)
        )
        try:
            await done_or_late(
                run.rested if wait >= _ACCEPT_WITHIN_SECONDS else run.accepted, _ACCEPT_WITHIN_SECONDS
            )
        finally:
            if not run.accepted.done():
                self._tasks.spawn(_accept_unmarked(run))
        await asyncio.shield(run.accepted)
        return run

    def offer(self, execution_id: str, user_id: str) -> None:
        """What finds no room stays due, for the sweeper of any node."""
        if execution_id in self.runs:
            self._offered_again.add(execution_id)
        elif not self.stopping and self._has_room(user_id):
            self._hold(execution_id, user_id, None, self._claim_and_drive(execution_id))

    def notice_cancel(self, execution_id: str) -> None:
        if (run := self.runs.get(execution_id)) and not run.unwinding:
            run.interrupt()

    def _has_room(self, user_id: str) -> bool:
        return len(self.runs) < MOST_RUNS and self._per_user[user_id] < MOST_RUNS_PER_USER

    def _hold(
        self, execution_id: str, user_id: str, run: Run | None, work: Coroutine[Any, Any, None]
    ) -> None:
        def let_go(_: object) -> None:
            if (ended := self.runs.pop(execution_id)) and len(ended.input) > SMALL_PAYLOAD:
                self._payloads.give_back(user_id, len(ended.input))
            self._per_user[user_id] -= 1
            if not self._per_user[user_id]:
                del self._per_user[user_id]
            if execution_id in self._offered_again:
                self._offered_again.remove(execution_id)
                self.offer(execution_id, user_id)

        self.runs[execution_id] = None
        if run:
            self._keep(run)
        self._per_user[user_id] += 1
        self._tasks.spawn(work).add_done_callback(let_go)

    def _keep(self, run: Run) -> None:
        self.runs[run.id] = run
        if len(run.input) > SMALL_PAYLOAD:
            self._payloads.take(run.execution.user_id, len(run.input))

    async def _claim_and_drive(self, execution_id: str) -> None:
        ledger = self._ledger

        def claim(tx: Tx) -> Run | None:
            due = ledger.get(tx, execution_id, lock=True)
            if due is None or due.due_at is None or due.kind not in ledger.kinds:
                return None
            if due.status == Status.WAITING and due.due_at > now():
                return None
            if ledger.kinds[due.kind].writes and not self._may_resume(tx):
                return None
            held = replace(
                due,
                status=due.unless_cancelling(Status.RUNNING),
                node_id=self.node_id,
                claim=due.claim + 1,
                due_at=None,
                waiting_for=None,
            )
            started = plain_event(Event(started=Event.Started(attempt=due.attempt)))
            tx.apply(ledger.changing(due, started, to=held).steps)
            owner = Caller(user_id=due.user_id, organization_id=due.organization_id)
            payload, state = ledger.payload(tx, due.id, "input"), ledger.payload(tx, due.id, "state")
            return Run(ledger, held, owner, payload or b"", state)

        with suppress(Unavailable):
            if run := await ledger.db.write(claim):
                self._keep(run)
                await self._drive(run, self._resume)

    async def _resume(self, run: Run) -> Outcome:
        kind = self._ledger.kinds[run.execution.kind]
        if run.unwinding:
            return await (kind.unwind or self.cancel_children)(run)
        if not kind.as_service:
            try:
                run.caller = await self._directory.check(run.execution.token_id)
            except AuthenticationRequired as error:
                return (
                    Unknown(error)
                    if kind.is_under_way and kind.is_under_way(run)
                    else Fail("Forbidden", error)
                )
        return await kind.handler(run)

    async def cancel_children(self, run: Run) -> Outcome:
        """Ends as cancelled once every child has let go of its work."""
        ledger = self._ledger
        children = await ledger.db.read(lambda tx: ledger.children(tx, run.id))
        busy = [child for child in children if not child.ended and child.status != Status.OUTCOME_UNKNOWN]
        for child in busy:
            await ledger.db.commit([partial(ledger.cancel, execution_id=child.id)])
        return Wait(WaitReason.CHILDREN) if busy else Cancelled()

    async def _drive(self, run: Run, handler: Handler) -> None:
        outcome: Outcome | None = None
        try:
            async with run.deadline:
                with tracing.span(run.execution.kind, run.execution.traceparent, execution=run.id):
                    outcome = await handler(run)
        except Exception as error:
            if not isinstance(error, Interrupted) and not run.deadline.expired():
                outcome = _outcome_of(error, run.execution)
        await pacing.together()
        try:
            await run.finish(outcome, "A cancel or a shutdown cut the request short.")
        except Interrupted:
            pass
        except Exception as error:
            # The outcome's own steps failed. Left held, it would only run and fail again.
            with suppress(Interrupted):
                await run.finish(_outcome_of(error, run.execution))


async def _accept_unmarked(run: Run) -> None:
    with suppress(Interrupted):
        await run.accept()


def _outcome_of(error: Exception, execution: Execution) -> Outcome:
    if not isinstance(error, OpenBotError):
        log.error("execution failed", execution=execution.id, kind=execution.kind, **log_fields(error))
    if execution.mark:
        return Unknown(error)
    if isinstance(error, Unavailable):
        return Retry()
    return Fail(error.tag if isinstance(error, OpenBotError) else "InternalError", error)
