"""Checks a call, records it and starts it.

A warm call reads nothing: its acceptance commits with its mark, and breaks if the key or the Chat is wrong.
"""

import time
from collections.abc import Sequence
from functools import partial

from openbot.errors import ChatNotFound, ExecutionKeyConflict, ExecutionNotFound, RateLimited, Unavailable
from openbot_operations.calls import joining, limits
from openbot_operations.calls.accounting import Accounting
from openbot_operations.calls.app_calls import AppCalls
from openbot_operations.calls.app_tasks import is_under_way
from openbot_operations.calls.new_call import NewCall
from openbot_operations.calls.resolving import CallResolver
from openbot_operations.calls.waits import Waits
from openbot_operations.chats import items, store
from openbot_operations.permissions.check import CapabilityCheck
from openbot_operations.permissions.refusals import Refusal, decision_of, denial
from openbot_operations.records import ids
from openbot_operations.records.saved import subject_of
from openbot_operations.records.state import CallState, explained_failure, read_state
from openbot_operations.tools.arguments import load_arguments
from openbot_operations.tools.builtins import Builtins
from openbot_operations.tools.resolved import ResolvedCall, ToolKey
from openbot_operations.tools.tool import canonical
from openbot_protocol import jsontext, pacing
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1.saved_calls_pb2 import SavedCall
from openbot_runtime.database import Conflict, Step
from openbot_runtime.ledger import Command, Execution, Kind, Outcome, Run
from openbot_runtime.node import Node
from openbot_runtime.tasks import done_or_late


class Call:
    """A call that is on disk."""

    def __init__(
        self,
        calls: "Calls",
        caller: Caller,
        execution_id: str,
        here: tuple[Run, ResolvedCall, float] | None = None,
    ) -> None:
        self.execution_id = execution_id
        self._calls = calls
        self._caller = caller
        self._here = here

    @property
    def is_earlier(self) -> bool:
        """It was found by its command key, or joined."""
        return self._here is None

    @property
    def has_sent_no_write(self) -> bool:
        return self._here is not None and self._here[0].execution.mark is None

    async def state(self, wait: float = 0) -> CallState:
        """Once it has settled, or `wait` is over. What `NewCall.wait` has waited counts."""
        if self._here:
            run, resolved, waited = self._here
            deadline = time.monotonic() + wait - waited
            if wait > waited and not run.rested.done():
                await done_or_late(run.rested, wait - waited)
            if (tool := resolved.tool) and resolved.result and run.result is not None:
                has_schema = "outputSchema" in tool.definition
                return CallState(run.execution, tool.kind, resolved.result, may_have_schema=has_schema)
            if not run.rested.done() and not run.execution.settled:
                return CallState(run.execution)
            wait = deadline - time.monotonic()
        return await self._calls.state(self._caller, self.execution_id, wait)


class Calls:
    def __init__(
        self,
        node: Node,
        resolver: CallResolver,
        check: CapabilityCheck,
        app_calls: AppCalls,
        builtins: Builtins,
        waits: Waits,
    ) -> None:
        self._node = node
        self._ledger = node.ledger
        self._resolver = resolver
        self._check = check
        self._app_calls = app_calls
        self._builtins = builtins
        self._waits = waits
        self._token_chats = store.TokenChats(node)
        self.quota = limits.DiskQuota(node.db)
        self._accounting = Accounting(node, self.quota)
        node.tasks.every(600, self.quota.prune)
        kind = partial(Kind, on_change=self._on_change, agent_may_cancel=True, writes=True)
        self._app_call = node.ledger.register(
            kind(
                ids.APP_CALL,
                app_calls.resume,
                unwind=app_calls.unwind,
                is_under_way=is_under_way,
                may_succeed=True,
            )
        )
        self._hub_call = node.ledger.register(kind(ids.HUB_CALL, self._run_in_hub))

    async def start(self, caller: Caller, new: NewCall) -> Call:
        """An unknown tool gives a call that fails as `ToolNotFound`, and bad arguments as `InvalidArguments`."""
        await pacing.together()
        if new.chat_id:
            assert new.command_key is not None
            return await self._start_once(caller, new, new.chat_id, b"", new.parent_id or new.chat_id)
        try:
            return await self._start_once(caller, new, *await self._token_chats.of(caller))
        except ChatNotFound:
            return await self._start_once(caller, new, *await self._token_chats.of(caller, fresh=True))

    async def state(self, caller: Caller, execution_id: str, wait: float = 0) -> CallState:
        """Once it has settled, or `wait` is over."""
        execution = await self._ledger.settled(caller, execution_id, wait)
        if execution.kind not in (ids.APP_CALL, ids.HUB_CALL):
            raise ExecutionNotFound(message="You have no tool call with this id.")
        return await self._node.db.read(lambda tx: read_state(tx, self._ledger, execution))

    async def own_chat(self, caller: Caller) -> str:
        return (await self._token_chats.of(caller)).id

    async def would_read(self, caller: Caller, key: ToolKey) -> bool:
        """Whether the check would now let the caller read this with nobody asked, whatever the arguments."""
        chat_id = await self.own_chat(caller)
        call = await self._resolver.resolve(caller, chat_id, NewCall(None, key, {}, completes=True))
        return call.tool is not None and (await self._check.verdict(caller, chat_id, call)).effect == "allow"

    async def denial_of_read(self, caller: Caller, chat_id: str, key: ToolKey) -> Refusal | None:
        """For a read that comes with a call which has been allowed, and so asks nobody."""
        call = await self._resolver.resolve(caller, chat_id, NewCall(None, key, {}))
        if call.tool is None:
            return Refusal(call.saved.refusal.category, call.saved.refusal.text)
        verdict = await self._check.verdict(caller, chat_id, call, approved=True)
        return denial(verdict) if verdict.effect == "deny" else None

    async def _start_once(
        self, caller: Caller, new: NewCall, chat_id: str, join_secret: bytes, key_space: str
    ) -> Call:
        command = join_key = None
        if new.command_key is not None:
            command = Command(
                caller, f"call in {key_space}", new.command_key, canonical([new.tool, new.arguments])
            )
        try:
            call = await self._resolver.resolve(caller, chat_id, new)
            if command is None:
                join_key = joining.key_of(join_secret, call, new.meta)
            _describe(call.saved, caller, new, join_key)
            return await self._start_new(caller, chat_id, new, call, command)
        except (Conflict, RateLimited, Unavailable) as error:
            if command and (receipt := await self._ledger.commands.find(command)):
                return Call(self, caller, receipt.execution_id)
            await self._node.db.read(lambda tx: store.owned(tx, caller, chat_id))
            if join_key and (waiting := await self._waits.joinable(join_key)):
                return Call(self, caller, waiting)
            if not isinstance(error, Conflict):
                raise
        await self._node.db.read(partial(limits.check_rate, caller=caller))
        try:
            # What was in its way has just gone: a call to join, or the minute's oldest call.
            return await self._start_new(caller, chat_id, new, call, command)
        except Conflict:
            await self._node.db.read(partial(limits.check_rate, caller=caller))
            if command is None:
                raise
            message = (
                "This commandKey was used in a Chat that is no longer yours. Use a new key for a new call."
            )
            raise ExecutionKeyConflict(message=message) from None

    async def _start_new(
        self, caller: Caller, chat_id: str, new: NewCall, call: ResolvedCall, command: Command | None
    ) -> Call:
        await pacing.together()
        saved = call.saved
        verdict = await self._check.verdict(caller, chat_id, call) if call.tool else None
        may_run = verdict.effect == "allow" if verdict else not saved.HasField("refusal")
        if verdict and may_run:
            saved.decision.CopyFrom(decision_of(verdict))
        payload = saved.SerializeToString()
        await self.quota.admit(caller.user_id, len(payload), may_run=may_run)

        execution = self._ledger.new(
            self._app_call if verdict else self._hub_call,
            caller,
            target=chat_id,
            subject=subject_of(call.tool.connection_id, call.tool.own_name) if call.tool else None,
            parent_id=new.parent_id,
        )
        steps = [self._ledger.commands.saving(command, execution.id)] if command else []
        steps += items.adding_call(caller, execution, saved.join_key or None)
        steps += await self._accounting.accepting(caller, execution, call)
        steps += new.also
        handler = None
        if verdict:
            steps += limits.counting_call(caller)
            handler = partial(self._app_calls.run, call=call, verdict=verdict)
        began = time.monotonic()
        run = await self._node.worker.run_now(execution, caller, payload, steps, handler, new.wait)
        return Call(self, caller, execution.id, (run, call, min(new.wait, time.monotonic() - began)))

    def _on_change(self, execution: Execution) -> Sequence[Step]:
        return [*self._waits.on_change(execution), *self._accounting.on_change(execution)]

    async def _run_in_hub(self, run: Run) -> Outcome:
        saved = SavedCall.FromString(run.input)
        if saved.HasField("refusal"):
            return explained_failure(self._ledger, run.id, saved.refusal.category, saved.refusal.text)
        await run.accept()
        builtin = await self._builtins.find(saved.name)
        if builtin is None or builtin.handler is None:
            return explained_failure(self._ledger, run.id, "ToolNotFound", "This tool has been turned off.")
        return await builtin.handler(run, ids.chat_of(run.execution), load_arguments(saved.arguments_json))


def _describe(saved: SavedCall, caller: Caller, new: NewCall, join_key: str | None) -> None:
    """Names are saved with the call, since they must outlive the token and the user."""
    maker = saved.caller
    maker.user_name, saved.from_view = caller.user_name, new.visibility == "app"
    if caller.HasField("agent"):
        maker.agent.CopyFrom(caller.agent)
    if caller.HasField("actor"):
        maker.actor.CopyFrom(caller.actor)
    if new.meta:
        saved.meta_json = jsontext.dumps(new.meta)
    if join_key:
        saved.join_key = join_key
    saved.completes, saved.log_level, saved.declines_tasks = new.completes, new.log_level, new.declines_tasks
