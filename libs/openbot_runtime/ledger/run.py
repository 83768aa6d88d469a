"""One node's hold on one execution. Every write here is fenced by the claim's number."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from openbot.errors import Unavailable
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.common.v1.executions_pb2 import EventBody as Event
from openbot_runtime.database import Conflict, ReadTx, Step, Tx
from openbot_runtime.ledger.changes import Changes
from openbot_runtime.ledger.execution import Execution
from openbot_runtime.ledger.outcomes import Done, Fail, Outcome
from openbot_runtime.ledger.records import AnyEvent, plain_event
from openbot_runtime.ledger.states import Mark, Status, WaitReason

T = TypeVar("T")

# How long a cancel leaves for the reply to a write that has been sent.
_REPLY_GRACE_SECONDS = 1
_FIRST_START = plain_event(Event(started=Event.Started(attempt=1)))
_SENDING = plain_event(Event(sending=Event.Sending()))


class Interrupted(Exception):
    """The run was cancelled or has lost its claim. A handler lets this pass."""


class Run:
    def __init__(
        self,
        ledger: Changes,
        execution: Execution,
        caller: Caller,
        payload: bytes,
        state: bytes | None = None,
        acceptance: Sequence[Step] | None = None,
    ) -> None:
        self.execution = execution
        # Stays as it is when `execution` comes to show a successor's claim.
        self.claim = execution.claim
        self.caller = caller
        self.input = payload
        self.state = state
        self.result: bytes | None = None
        self.unwinding = execution.status == Status.CANCELLING
        self.deadline = asyncio.timeout(None)
        self._ledger = ledger
        # Steps that are still to commit with the execution's first row.
        self._acceptance = acceptance
        self._writing = asyncio.Lock()
        loop = asyncio.get_running_loop()
        self.accepted: asyncio.Future[None] = loop.create_future()
        # Done once the run has let go, or has paused.
        self.rested: asyncio.Future[None] = loop.create_future()
        if acceptance is None:
            self.accepted.set_result(None)

    @property
    def id(self) -> str:
        return self.execution.id

    async def mark(self, request: Mark = Mark.WRITE, also: Sequence[Step] = ()) -> None:
        """Call just before the first byte leaves. From here on, a crash never runs the handler again."""
        if not await self.accept(_SENDING, also=also, mark=request):
            await self._change(_SENDING, to=lambda stored: replace(_running(stored), mark=request), also=also)
        marked = self.execution
        self._ledger.last_marked.append((marked.id, marked.sequence, marked.updated_at))

    async def unmark(self, also: Sequence[Step] = ()) -> None:
        """The marked request provably did not run, or its reply is saved in `also`."""
        resolved = Event(send_resolved=Event.SendResolved())
        await self._change(resolved, to=lambda stored: replace(stored, mark=None), also=also)

    async def save(self, *events: Event, state: bytes | None = None, also: Sequence[Step] = ()) -> None:
        """Commits events, a checkpoint for `Run.state`, and steps of the service's own."""
        await self._change(*events, also=[*self._ledger.saving_payload(self.id, "state", state), *also])
        self.state = self.state if state is None else state

    def saving(self, state: bytes) -> list[Step]:
        """A checkpoint for a child's commit, which then fails unless this run holds its claim."""
        return [lambda tx: self._held(tx, lock=True), *self._ledger.saving_payload(self.id, "state", state)]

    async def write(self, work: Callable[[Tx], T]) -> T:
        """`Database.write`, but only while this run holds its claim."""
        results: list[T] = []
        await self._change(also=[lambda tx: results.append(work(tx))])
        return results[-1]

    async def pause(self, reason: WaitReason, also: Sequence[Step] = ()) -> None:
        """Shows as waiting until a `wake`, but keeps its claim and its mark: for a wait on an open stream."""

        def paused(stored: Execution) -> Execution:
            return replace(_running(stored), status=Status.WAITING, waiting_for=reason)

        async with self._ledger.bus.watch(f"execution.{self.id}", float("inf")) as changed:
            await self._change(Event(waiting=Event.Waiting(waiting_for=reason)), to=paused, also=also)
            self._rest()
            while self.execution.status == Status.WAITING:
                if not await changed():
                    await asyncio.sleep(0.2)
                with suppress(Unavailable):
                    self.execution = await self._ledger.db.read(self._held)

    def interrupt(self, *, at_once: bool = False) -> None:
        grace = _REPLY_GRACE_SECONDS if self.execution.mark and not at_once else 0
        when = asyncio.get_running_loop().time() + grace
        # RuntimeError: the handler has already returned, or is being stopped.
        with suppress(RuntimeError):
            self.deadline.reschedule(min(when, self.deadline.when() or when))

    async def accept(self, *events: AnyEvent, also: Sequence[Step] = (), mark: Mark | None = None) -> bool:
        """Saves a run that `Worker.run_now` began in memory. False if it was on disk already."""
        if self._acceptance is not None:
            async with self._writing:
                if self._acceptance is not None:
                    steps, self._acceptance = self._acceptance, None
                    await self._commit_first(events, [*steps, *also], mark)
                    return True
        if not self.accepted.done():
            async with self._writing:
                pass
        if self.accepted.exception():
            raise Interrupted
        return False

    async def finish(self, outcome: Outcome | None, why: str = "") -> None:
        """Saves the outcome, however long the database is away. With None, the run is abandoned."""
        try:
            await self.accept()
            if not (isinstance(outcome, Done) and await self._finish_unread(outcome)):
                while not await self._finish_locked(outcome, why):  # noqa: ASYNC110
                    await asyncio.sleep(0.25)
            if isinstance(outcome, Done) and self.execution.status == Status.COMPLETED:
                self.result = outcome.result
        finally:
            self._rest()

    async def _commit_first(self, events: Sequence[AnyEvent], also: list[Step], mark: Mark | None) -> None:
        marked = self.execution.duplicate()
        marked.mark = mark
        try:
            change = self._ledger.accepting(marked, self.input, _FIRST_START, *events)
            try:
                await self._ledger.db.commit(change.steps + also)
            except Unavailable:
                if not await self._ledger.db.read(lambda tx: self._ledger.get(tx, self.id)):
                    raise
        except Exception as error:
            self.accepted.set_exception(error)
            raise Interrupted from None
        except asyncio.CancelledError:
            self.accepted.set_exception(Unavailable(message="The node is stopping. Send the command again."))
            raise
        self.execution = change.execution
        self.accepted.set_result(None)

    async def _finish_unread(self, outcome: Done) -> bool:
        """Needs no read: if anyone else has changed the execution, the next event's number is taken."""
        if self.execution.claim != self.claim or self.execution.ended:
            return False
        change = self._ledger.concluding(self.execution, outcome)
        try:
            await self._ledger.db.commit(change.steps)
        except (Conflict, Unavailable):
            return False
        self.execution = change.execution
        return True

    async def _finish_locked(self, outcome: Outcome | None, why: str) -> bool:
        def conclude(tx: Tx) -> Execution:
            stored = self._ledger.get(tx, self.id, lock=True)
            if stored is None or stored.claim != self.claim:
                return stored or self.execution
            late_reply = stored.status == Status.OUTCOME_UNKNOWN and isinstance(outcome, (Done, Fail))
            if stored.node_id is None and not late_reply:
                return stored
            # A mark whose commit never returned to the handler has let nothing out.
            stored.mark = self.execution.mark
            # Whatever the handler would wait for, the cancel is dealt with first.
            stored.woken |= stored.status == Status.CANCELLING and not self.unwinding
            ledger = self._ledger
            change = ledger.concluding(stored, outcome) if outcome else ledger.abandoning(stored, why)
            tx.apply(change.steps)
            return change.execution

        try:
            self.execution = await self._ledger.db.write(conclude)
        except Unavailable:
            return False
        return True

    async def _change(
        self, *events: AnyEvent, to: Callable[[Execution], Execution] = replace, also: Sequence[Step]
    ) -> None:
        def apply(tx: Tx) -> Execution:
            stored = self._held(tx, lock=True)
            change = self._ledger.changing(stored, *events, to=to(stored), also=also)
            tx.apply(change.steps)
            return change.execution

        await self.accept()
        async with self._writing:
            self.execution = await self._ledger.db.write(apply)

    def _held(self, tx: ReadTx, *, lock: bool = False) -> Execution:
        stored = self._ledger.get(tx, self.id, lock=lock)
        if stored is None or stored.claim != self.claim or stored.node_id is None:
            raise Interrupted
        return stored

    def _rest(self) -> None:
        if not self.rested.done():
            self.rested.set_result(None)


def _running(stored: Execution) -> Execution:
    if stored.status != Status.RUNNING:
        raise Interrupted
    return stored
