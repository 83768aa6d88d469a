"""Runs a program from where it was saved, making its calls as children."""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from functools import lru_cache, partial

from msgspec import json

from openbot.errors import OpenBotError
from openbot_operations.calls.children import check_caller, open_calls, start_calls, wait_for
from openbot_operations.calls.entry import Calls
from openbot_operations.calls.new_call import NewCall
from openbot_operations.code_mode import limits
from openbot_operations.code_mode.signatures import functions_of
from openbot_operations.code_mode.state import Job, ProgramCall, ProgramState, read_state
from openbot_operations.permissions.listing import ListedTools
from openbot_operations.records.ids import chat_of
from openbot_operations.records.results import Result, text_result
from openbot_operations.records.state import CallState
from openbot_operations.tools.arguments import load_arguments
from openbot_operations.tools.toolsets import Toolset
from openbot_operations.workers import Workers
from openbot_protocol import jsontext, pacing
from openbot_runtime.database import Step
from openbot_runtime.ledger import Done, Execution, Outcome, Retry, Run
from openbot_runtime.node import Node

# Monty's own clock is the limit, but it stands still while values cross to the sandbox's worker.
_STOP_AFTER_SECONDS = 3 * limits.SECONDS
# It keeps its claim while it waits this long for calls. Letting go and being claimed again costs two commits.
_STAY_SECONDS = 1
# Handling this much is a heavy step for the event loop.
_LARGE_BYTES = 256 << 10
# Once it has results of this size, it computes before it is given the rest.
_RESULTS_AT_ONCE_BYTES = 4 << 20


class Program:
    def __init__(
        self, node: Node, tools: ListedTools, calls: Calls, sandbox: Workers, run: Run, code: str
    ) -> None:
        self._node = node
        self._tools = tools
        self._calls = calls
        self._ledger = node.ledger
        self._sandbox = sandbox
        self._run = run
        self._code = code
        self._state, self._snapshot = read_state(run.state)
        self._is_saved = True

    async def go_on(self) -> Outcome:
        run, directory = self._run, self._node.directory
        if run.state and not self._snapshot:
            saved = await self._ledger.db.read(lambda tx: self._ledger.payload(tx, run.id, "snapshot"))
            self._snapshot = saved or b""
        elif self._snapshot:
            # Version 0.1.0 kept the snapshot inside the state, which is about to be saved without it.
            await self._save()
        while not self._state.has_ended:
            results: dict[int, bytes] = {}
            if self._snapshot:
                # A shutdown would cut its next call short, and the next claim finds Code Mode turned off.
                if self._node.worker.stopping or not (await directory.policy()).code_mode:
                    return Retry()
                results, children = await self._make_calls()
                if not results:
                    return replace(wait_for(children), state=json.encode(self._state))
                run.caller = await check_caller(directory, run)
            await self._compute(results)
            self._state.has_ended = not self._snapshot
            self._is_saved = False
            # A lone call saves it in its own first commit.
            if self._state.has_ended or len(self._unstarted()) != 1:
                await self._save()
        await self._cancel_calls()
        return Done(_report(self._state).json)

    async def _compute(self, results: dict[int, bytes]) -> None:
        """Until the program waits again, or ends and leaves no snapshot."""
        caller = self._run.caller
        toolset = await self._tools.of(caller)
        for connection_id, offer in toolset.offers.items():
            if self._state.slugs.setdefault(offer.connection.slug, connection_id) != connection_id:
                self._state.error = (
                    f"The program was stopped, since {offer.connection.slug} now names another App."
                )
                self._snapshot = b""
                return
        job = Job(self._run.id, self._state, "" if self._snapshot else self._code, list(results))
        parts = [json.encode(job), _names_of(toolset), self._snapshot, *results.values()]
        self._snapshot = b""
        try:
            reply = await self._sandbox.ask(caller.user_id, parts, _STOP_AFTER_SECONDS)
        except TimeoutError:
            self._state.error = limits.ABOUT_TIME
            return
        if reply:
            self._state, self._snapshot = json.decode(reply[0], type=ProgramState), reply[1]
        else:
            self._state.error = "The sandbox stopped before the program did."

    async def _save(self) -> None:
        await self._run.save(state=json.encode(self._state), also=await self._saving_snapshot())
        self._is_saved = True

    async def _saving_snapshot(self) -> list[Step]:
        seal = partial(self._ledger.saving_payload, self._run.id, "snapshot", self._snapshot)
        steps = seal() if len(self._snapshot) < _LARGE_BYTES else await asyncio.to_thread(seal)
        await self._pace(self._snapshot)
        return steps

    def _unstarted(self) -> dict[int, ProgramCall]:
        return {
            number: call
            for number, call in self._state.calls.items()
            if call.awaited and not call.execution_id
        }

    async def _make_calls(self) -> tuple[dict[int, bytes], list[Execution]]:
        """The results that it can go on with, by their calls' numbers, and all the calls that it awaits."""
        awaited = {number: call for number, call in self._state.calls.items() if call.awaited}
        states = await self._start(self._unstarted())
        children = {number: state.execution for number, state in states.items()}
        if len(children) < len(awaited):
            stored = await self._ledger.db.read(lambda tx: self._ledger.children(tx, self._run.id))
            by_id = {child.id: child for child in stored}
            children = {number: by_id[call.execution_id or ""] for number, call in awaited.items()}
        results: dict[int, bytes] = {}
        # What a person holds up does not hold up the program's other branches.
        if all(child.settled for child in children.values()):
            for number, child in children.items():
                if child.ended and sum(map(len, results.values())) < _RESULTS_AT_ONCE_BYTES:
                    state = states.get(number) or await self._calls.state(self._run.caller, child.id)
                    await self._pace(state.result.json if state.result else b"")
                    results[number] = state.for_model.json
        return results, list(children.values())

    async def _start(self, calls: dict[int, ProgramCall]) -> dict[int, CallState]:
        """Gives the state of each that ends soon."""
        run = self._run
        saving = (
            [] if self._is_saved else run.saving(json.encode(self._state)) + await self._saving_snapshot()
        )
        new = [
            NewCall(
                chat_of(run.execution),
                call.tool,
                load_arguments(call.arguments_json.encode()),
                command_key=str(number),
                parent_id=run.id,
                also=saving,
            )
            for number, call in calls.items()
        ]
        try:
            started = await start_calls(self._node.directory, self._calls, run, new)
        except OpenBotError:
            # Or each retry would compute again, for free.
            if not self._is_saved:
                await self._save()
            raise
        states, leave_at, size = {}, time.monotonic() + _STAY_SECONDS, 0
        for (number, call), child in zip(calls.items(), started, strict=True):
            call.execution_id, call.arguments_json = child.execution_id, ""
            if size < _RESULTS_AT_ONCE_BYTES:
                state = await child.state(max(0, leave_at - time.monotonic()))
                size += len(state.result.json) if state.result else 0
                if state.execution.ended:
                    states[number] = state
        return states

    async def _pace(self, handled: bytes) -> None:
        if len(handled) >= _LARGE_BYTES:
            await pacing.take_turn(self._run.caller.user_id)

    async def _cancel_calls(self) -> None:
        """Nobody should be left to approve one. Each has its own commit, since a child is locked before its parent."""
        ledger = self._ledger
        for call_id in await ledger.db.read(lambda tx: open_calls(tx, ledger, self._run.id)):
            await ledger.db.write(partial(ledger.cancel, execution_id=call_id))


@lru_cache(maxsize=16)
def _names_of(toolset: Toolset) -> bytes:
    """The listed name of the tool behind each name that a program may call, as JSON."""
    names = {name: tool.name for tool in toolset.by_name.values() for name in (tool.name, tool.alias)}
    return json.encode(names | {name: tool.name for name, tool in functions_of(toolset).items()})


def _report(state: ProgramState) -> Result:
    lines = [state.output.rstrip("\n")] if state.output else []
    made = Counter(call.name for call in state.calls.values() if call.execution_id)
    if state.error:
        lines.append(state.error)
        if made:
            listed = ", ".join(f"{name} ({count})" for name, count in made.items())
            lines.append(f"These calls had been started, and are not undone: {listed}.")
    elif (result := bytes(state.result)) != b"null" or not lines:
        lines.append(jsontext.loads(result) if result.startswith(b'"') else result.decode())
    if unmade := len(state.calls) - made.total():
        lines.append(f"Calls that were not made, because the program ended before it awaited them: {unmade}.")
    return text_result("\n".join(lines), is_error=state.error is not None)
