"""What a service may ask of its ledger."""

from dataclasses import replace
from functools import partial

from openbot.errors import ExecutionConflict, ExecutionNotFound, Unavailable
from openbot_protos.common.v1 import executions_pb2 as pb
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.common.v1.executions_pb2 import EventBody as Event
from openbot_runtime.bus import Bus
from openbot_runtime.database import Database, ReadTx, Tx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import Service, now, owned_id
from openbot_runtime.ledger.access import Access
from openbot_runtime.ledger.changes import Changes
from openbot_runtime.ledger.commands import Commands
from openbot_runtime.ledger.execution import Execution
from openbot_runtime.ledger.kinds import Kind
from openbot_runtime.ledger.outcomes import Done, Fail
from openbot_runtime.ledger.states import CANCELLABLE, Status, WaitReason
from openbot_runtime.telemetry import tracing


class Ledger(Changes):
    def __init__(self, service: Service, db: Database, bus: Bus, sealer: Sealer) -> None:
        super().__init__(service, db, bus, sealer)
        self.access = Access()
        self.commands = Commands(db, sealer, self.access)
        self.kinds: dict[str, Kind] = {}

    def register(self, kind: Kind) -> Kind:
        self.kinds[kind.name] = kind
        self._on_change[kind.name] = kind.on_change
        return kind

    def kind_of(self, execution: Execution) -> Kind:
        if kind := self.kinds.get(execution.kind):
            return kind
        raise Unavailable(message="A newer version of the hub began this work. Try again after the upgrade.")

    # Reading

    def visible(self, tx: ReadTx, caller: Caller, execution_id: str, *, lock: bool = False) -> Execution:
        execution = self.get(tx, execution_id, lock=lock)
        if execution is None or not self.access.allows(tx, caller, execution_id):
            raise ExecutionNotFound(message="You have no execution with this id.")
        return execution

    async def settled(
        self, caller: Caller, execution_id: str, wait: float, after: int | None = None
    ) -> Execution:
        """The caller's execution, once it settles or `wait` is over. With `after`, once it has a later event."""

        def enough(execution: Execution) -> bool:
            return execution.settled if after is None else execution.ended or execution.sequence > after

        look = partial(self.visible, caller=caller, execution_id=execution_id)
        execution = await self.db.read(look)
        if wait > 0 and not enough(execution):
            async with self.bus.watch(f"execution.{execution_id}", wait) as changed:
                while not enough(execution := await self.db.read(look)) and await changed():
                    pass
        return execution

    # What a service may do inside its own transaction

    def new(
        self,
        kind: Kind,
        caller: Caller | None,
        *,
        target: str | None = None,
        subject: str | None = None,
        parent_id: str | None = None,
    ) -> Execution:
        """Not saved yet: give it to `add`, or to `Worker.run_now`."""
        caller = caller or Caller()
        at = now()
        return Execution(
            id=owned_id(self.service),
            kind=kind.name,
            user_id=caller.user_id,
            organization_id=caller.organization_id,
            token_id="" if kind.as_service else caller.token_id,
            parent_id=parent_id,
            target=target,
            subject=subject,
            traceparent=tracing.carrier().get("traceparent"),
            created_at=at,
            updated_at=at,
        )

    def add(
        self, tx: Tx, new: Execution, payload: bytes = b"", *, waiting_for: WaitReason | None = None
    ) -> str:
        """Queues it. With `waiting_for`, it first waits for a `wake`."""
        if (kind := self.kinds.get(new.kind)) and kind.writes:
            self.db.require_room(len(payload))
        if waiting_for is None:
            tx.apply(self.accepting(replace(new, due_at=now()), payload).steps)
        else:
            waiting = Event(waiting=Event.Waiting(waiting_for=waiting_for))
            new = replace(new, status=Status.WAITING, waiting_for=waiting_for)
            tx.apply(self.accepting(new, payload, waiting).steps)
        return new.id

    def wake(self, tx: Tx, execution_id: str) -> None:
        """Ends its wait. If it is running, ends its next one."""
        if execution := self.get(tx, execution_id, lock=True):
            tx.apply(self.waking(execution).steps)

    def cancel(self, tx: Tx, execution_id: str) -> None:
        """Does nothing to what has ended, or to an unknown outcome, which only a decision ends."""
        execution = self.get(tx, execution_id, lock=True)
        if execution is None or execution.status not in CANCELLABLE:
            return
        requested = Event(cancel_requested=Event.CancelRequested())
        due_at = None if execution.node_id else now()
        cancelling = replace(execution, status=Status.CANCELLING, waiting_for=None, due_at=due_at)
        tx.apply(self.changing(execution, requested, to=cancelling).steps)
        if execution.node_id:
            tx.after(partial(self.bus.publish, f"cancel.{self.service}", execution_id))

    def fail(self, tx: Tx, execution_id: str, category: str, cause: str) -> bool:
        """Ends work that no node holds, even an unknown outcome. False if it is held or has ended."""
        execution = self.get(tx, execution_id, lock=True)
        if execution is None or execution.ended or execution.node_id:
            return False
        tx.apply(self.concluding(execution, Fail(category, cause)).steps)
        return True

    def decide(self, tx: Tx, execution: Execution, attempt: int, answer: pb.Answer.ValueType) -> None:
        if execution.status != Status.OUTCOME_UNKNOWN:
            message = f"The execution is {execution.status}, so there is nothing to decide."
            raise ExecutionConflict(message=message, reason="NotWaiting")
        if attempt != execution.attempt:
            message = (
                f"The unknown outcome is that of attempt {execution.attempt}. Check it, and decide again."
            )
            raise ExecutionConflict(message=message, reason="AttemptChanged")
        if answer == pb.ANSWER_SUCCEEDED and not self.kind_of(execution).may_succeed:
            message = "Only a tool call can be decided as succeeded. Answer retry or failed."
            raise ExecutionConflict(message=message, reason="AnswerNotAllowed")

        decided = Event(decided=Event.Decided(attempt=attempt, answer=answer))
        # A new claim, so that a reply which comes after the decision is not recorded.
        change = self.changing(execution, decided, to=replace(execution, claim=execution.claim + 1))
        execution, steps = change.execution, change.steps
        if answer == pb.ANSWER_RETRY:
            again = execution.released(Status.QUEUED, due_at=now())
            again.attempt, again.failure_category, again.error_id = attempt + 1, None, None
            steps += self.changing(execution, to=again).steps
        elif answer == pb.ANSWER_SUCCEEDED:
            steps += self.concluding(execution, Done()).steps
        else:
            steps += self.concluding(
                execution, Fail("DecidedFailed", "A person decided that it failed.")
            ).steps
        tx.apply(steps)
