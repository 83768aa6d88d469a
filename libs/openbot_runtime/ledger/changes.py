"""Turns a change to an execution into the steps of one commit, which a `Run` or a service then applies.

Locks are taken in this order, so that two transactions seldom deadlock: a command's key, an execution,
its parent, and last the service's own. Operations gives the order of those in its package's docstring.
PostgreSQL breaks any other deadlock, and the loser runs again.
"""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import assert_never

from msgspec import Struct

from openbot_protos.common.v1.executions_pb2 import EventBody as Event
from openbot_runtime.bus import Bus
from openbot_runtime.database import After, Database, Step, Tx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import Service, now, owner_of
from openbot_runtime.ledger.execution import Execution
from openbot_runtime.ledger.outcomes import Cancelled, Done, Fail, Outcome, Retry, Unknown, Wait
from openbot_runtime.ledger.records import AnyEvent, Records, plain_event
from openbot_runtime.ledger.states import Mark, Status, WaitReason, check_transition
from openbot_runtime.telemetry import metrics

OnChange = Callable[[Execution], Sequence[Step]]

_ACCEPTED = plain_event(Event(accepted=Event.Accepted()))
_RESUMED = Event(resumed=Event.Resumed())
_COMPLETED = plain_event(Event(completed=Event.Completed()))
_CANCELLED = Event(cancelled=Event.Cancelled())


class Change(Struct):
    execution: Execution
    steps: list[Step]


class Changes(Records):
    def __init__(self, service: Service, db: Database, bus: Bus, sealer: Sealer) -> None:
        super().__init__(service, sealer)
        self.db = db
        self.bus = bus
        # The id, sequence and time of this node's last marks. A failover loses the newest commits first.
        self.last_marked: deque[tuple[str, int, int]] = deque(maxlen=512)
        # By the name of the kind.
        self._on_change: dict[str, OnChange | None] = {}

    def accepting(self, new: Execution, payload: bytes, *events: AnyEvent) -> Change:
        new.sequence = 1 + len(events)
        steps = self.saving(new, (_ACCEPTED, *events), new=True)
        steps += self.saving_payload(new.id, "input", payload or None)
        if self._has_local_parent(new):
            started = Event(child_started=Event.ChildStarted(execution_id=new.id))
            steps.append(partial(self._tell_parent, child=new, event=started))
        if new.due_at is not None:
            steps.append(After(partial(self._schedule, new)))
        return Change(new, steps)

    def changing(
        self, before: Execution, *events: AnyEvent, to: Execution | None = None, also: Sequence[Step] = ()
    ) -> Change:
        """Every change goes through here. `to` is a changed copy of `before`, and gets the new sequence."""
        after = to or replace(before)
        check_transition(before.status, after.status)
        after.sequence, after.updated_at = before.sequence + len(events), now()
        steps = self.saving(after, events, new=False)
        moved = after.status != before.status
        if moved and self._has_local_parent(after) and (after.settled or before.settled):
            changed = Event.ChildChanged(
                execution_id=after.id, status=after.public_status, waiting_for=after.waiting_for
            )
            steps.append(partial(self._tell_parent, child=after, event=Event(child_changed=changed)))
        steps += also
        if moved and (on_change := self._on_change.get(after.kind)):
            steps += on_change(after)
        if events or moved:
            steps.append(After(partial(self._announce, before, after)))
        if after.due_at is not None and after.due_at != before.due_at:
            steps.append(After(partial(self._schedule, after)))
        return Change(after, steps)

    def concluding(self, execution: Execution, outcome: Outcome) -> Change:
        """The holder lets go, with this outcome."""
        match outcome:
            case Done(result):
                completed = execution.released(Status.COMPLETED)
                completed.failure_category = completed.error_id = None
                also = [*self.saving_payload(execution.id, "result", result), *outcome.also]
                return self.changing(execution, _COMPLETED, to=completed, also=also)
            case Cancelled():
                cancelled = execution.released(Status.CANCELLED)
                return self.changing(execution, _CANCELLED, to=cancelled, also=outcome.also)
            case Fail() | Unknown():
                return self._failing(execution, outcome)
            case Retry(longest_pause, first_pause):
                pause = min(longest_pause, first_pause * 2 ** min(execution.attempt - 1, 30))
                until = now() + int(pause * random.uniform(800, 1200))
                next_attempt = replace(execution, attempt=execution.attempt + 1)
                return self._waiting(next_attempt, Wait(WaitReason.RETRY, until, also=outcome.also))
            case Wait():
                return self._waiting(execution, outcome)
            case _:
                assert_never(outcome)

    def abandoning(self, execution: Execution, why: str) -> Change:
        """The holder stopped with no outcome. Work with no mark just runs again."""
        if execution.mark:
            return self._failing(execution, Unknown(why))
        again = execution.released(execution.unless_cancelling(Status.QUEUED), due_at=now())
        return self.changing(execution, _RESUMED, to=again)

    def waking(self, execution: Execution, *events: AnyEvent) -> Change:
        held = execution.node_id is not None
        if execution.status == Status.WAITING:
            status, due_at = (Status.RUNNING, None) if held else (Status.QUEUED, now())
            resumed = replace(execution, status=status, waiting_for=None, due_at=due_at)
            return self.changing(execution, *events, _RESUMED, to=resumed)
        if held:
            return self.changing(execution, *events, to=replace(execution, woken=True))
        if execution.status == Status.CANCELLING:
            return self.changing(execution, *events, to=replace(execution, due_at=now()))
        return self.changing(execution, *events) if events else Change(execution, [])

    def _failing(self, execution: Execution, outcome: Fail | Unknown) -> Change:
        if isinstance(outcome, Unknown) and execution.mark == Mark.READ:
            outcome = Fail("ReplyLost", outcome.cause, also=outcome.also)
        unknown = isinstance(outcome, Unknown)
        after = (
            execution.released(Status.OUTCOME_UNKNOWN, waiting_for=WaitReason.DECISION)
            if unknown
            else execution.released(Status.FAILED)
        )
        after.failure_category = outcome.category
        after.error_id, saving = self.saving_error(outcome.category, outcome.cause, execution.id)
        event = (
            Event(outcome_unknown=Event.OutcomeUnknown(failure=after.failure))
            if unknown
            else Event(failed=Event.Failed(failure=after.failure))
        )
        return self.changing(execution, event, to=after, also=[saving, *outcome.also])

    def _waiting(self, execution: Execution, wait: Wait) -> Change:
        status = execution.unless_cancelling(Status.QUEUED if execution.woken else Status.WAITING)
        after = execution.released(
            status,
            waiting_for=wait.reason if status == Status.WAITING else None,
            due_at=now() if execution.woken else wait.until,
        )
        also = [*self.saving_payload(execution.id, "state", wait.state), *wait.also]
        waiting = Event(waiting=Event.Waiting(waiting_for=wait.reason))
        return self.changing(execution, waiting, to=after, also=also)

    def _has_local_parent(self, execution: Execution) -> bool:
        return execution.parent_id is not None and owner_of(execution.parent_id) == self.service

    def _tell_parent(self, tx: Tx, child: Execution, event: Event) -> None:
        """A parent wakes when its child settles, and when a person lets the child go on."""
        parent = self.get(tx, child.parent_id or "", lock=True)
        if parent and not parent.ended:
            change = self.waking if event.HasField("child_changed") else self.changing
            tx.apply(change(parent, event).steps)

    def _announce(self, before: Execution, after: Execution) -> None:
        self.bus.publish(f"execution.{after.id}")
        if after.status != before.status:
            metrics.labelled(metrics.STATUS_CHANGES, after.kind, after.status).inc()
            if Status.OUTCOME_UNKNOWN in (before.status, after.status):
                self.bus.publish(f"unknown.{after.user_id}")

    def _schedule(self, execution: Execution) -> None:
        """Only for promptness: the sweeper finds whatever is overdue."""
        enqueue = partial(self.bus.enqueue, self.service, f"{execution.id} {execution.user_id}")
        delay = ((execution.due_at or 0) - now()) / 1000
        if delay <= 0:
            enqueue()
        elif delay < 10:
            asyncio.get_running_loop().call_later(delay + 0.002, enqueue)
