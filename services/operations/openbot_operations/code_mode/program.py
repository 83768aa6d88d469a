"""Runs a program from where it was saved, making its calls as children."""

from collections import Counter
from functools import partial
from typing import Any

from openbot_operations.calls.entry import NewCall
from openbot_operations.calls.ids import chat_of
from openbot_operations.calls.results import Result, text_result
from openbot_operations.calls.state import CallState
from openbot_operations.child_calls import cancel_calls, start_calls, wait_for
from openbot_operations.code_mode import limits
from openbot_operations.code_mode.sandbox import VERSION, Blocked, Ended, Host, Sandbox
from openbot_operations.code_mode.signatures import functions_of
from openbot_operations.code_mode.state import ProgramCall, ProgramState
from openbot_operations.code_mode.values import PastLimit, plain
from openbot_operations.core import Core
from openbot_operations.result_text import text_of
from openbot_operations.tools.catalog import Toolset
from openbot_protocol import jsontext
from openbot_runtime.ledger import Done, Outcome, Run

_BY_NAME = "call_tool"
_UPGRADED = "The hub was upgraded while the program waited, so it cannot go on."
_HOLDS_TOO_MUCH = f"A program may hold {limits.SNAPSHOT_BYTES >> 20} MiB while it waits for a call."


class Program:
    def __init__(self, core: Core, sandbox: Sandbox, run: Run, toolset: Toolset) -> None:
        self._core = core
        self._ledger = core.node.ledger
        self._sandbox = sandbox
        self._run = run
        self._toolset = toolset
        self._functions = functions_of(toolset)
        self._state, self._snapshot = ProgramState.unpack(run.state)
        self._host = Host(self._has_function, self._take_call, self._state.print)

    async def go_on(self, code: str) -> Outcome:
        run, state = self._run, self._state
        while True:
            if not self._snapshot:
                stop = await self._sandbox.start(run.caller.user_id, code, self._host)
            elif state.sandbox_version != VERSION:
                stop = Ended(error=_UPGRADED)
            else:
                awaited = await self._start_awaited()
                children = await self._ledger.db.read(lambda tx: self._ledger.children(tx, run.id))
                children = [child for child in children if child.id in awaited]
                ended = [child.id for child in children if child.ended]
                # What a person holds up does not hold up the program's other branches.
                if not ended or not all(child.settled for child in children):
                    return wait_for(children)
                answers = {
                    awaited[each]: _value(await self._core.calls.state(run.caller, each)) for each in ended
                }
                stop = await self._sandbox.resume(run.caller.user_id, self._snapshot, answers, self._host)
            if isinstance(stop, Ended):
                return self._end(stop)
            if len(stop.snapshot) > limits.SNAPSHOT_BYTES:
                return self._end(Ended(error=_HOLDS_TOO_MUCH))
            await self._save(stop)

    def _has_function(self, name: str) -> bool:
        return name == _BY_NAME or name in self._functions or name in self._toolset.by_name

    def _take_call(self, number: int, name: str, args: tuple[Any, ...], arguments: dict[str, Any]) -> None:
        if name == _BY_NAME:
            name, arguments = _by_name(*args, **arguments)
        elif args:
            raise TypeError(f"{name}() takes only keyword arguments")
        tool = self._functions.get(name) or self._toolset.by_name.get(name)
        if tool is None:
            raise ValueError("no App tool has this name. openbot_code_api lists the functions.")
        calls = self._state.calls
        if len(calls) >= limits.CALLS:
            raise PastLimit(f"A program may make {limits.CALLS} calls.")
        room = limits.ARGUMENT_BYTES - sum(len(call.arguments_json) for call in calls.values())
        arguments_json = jsontext.dumps(plain(arguments, "The arguments of this call", room)).decode()
        calls[number] = ProgramCall(name=name, tool=tool.name, arguments_json=arguments_json)

    async def _save(self, blocked: Blocked) -> None:
        self._snapshot, self._state.sandbox_version = blocked.snapshot, VERSION
        for number, call in self._state.calls.items():
            call.awaited = number in blocked.awaited
        await self._run.save(state=self._state.pack(self._snapshot))

    async def _start_awaited(self) -> dict[str, int]:
        """Gives the number of each call that the program waits for, by its execution's id."""
        run = self._run
        awaited = {number: call for number, call in self._state.calls.items() if call.awaited}
        if unstarted := {number: call for number, call in awaited.items() if not call.execution_id}:
            new = [
                NewCall(
                    chat_of(run.execution),
                    call.tool,
                    jsontext.loads(call.arguments_json.encode()),
                    command_key=str(number),
                    parent_id=run.id,
                )
                for number, call in unstarted.items()
            ]
            for call, execution_id in zip(
                unstarted.values(), await start_calls(self._core, run, new), strict=True
            ):
                call.execution_id, call.arguments_json = execution_id, ""
            await run.save(state=self._state.pack(self._snapshot))
        return {call.execution_id or "": number for number, call in awaited.items()}

    def _end(self, ended: Ended) -> Outcome:
        state = self._state
        state.result, state.error = ended.value, ended.error
        saving = self._ledger.saving_payload(self._run.id, "state", state.pack())
        cancelling = partial(cancel_calls, ledger=self._ledger, program_id=self._run.id)
        return Done(_report(state).json, also=[*saving, cancelling])


def _by_name(name: Any, arguments: Any = None) -> tuple[str, dict[str, Any]]:
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        raise TypeError("call_tool() takes a tool's name and a dict of arguments")
    return name, arguments or {}


def _value(call: CallState) -> Any:
    """What awaiting the call gives: its structured content, or else its text, or else its blocks."""
    content, structured = call.for_model.value["content"], call.for_model.value.get("structuredContent")
    if call.for_model.is_error:
        return RuntimeError(text_of(content, structured)[: limits.ERROR_CHARS])
    if structured is not None:
        return structured
    return text_of(content, None) if all(block["type"] == "text" for block in content) else content


def _report(state: ProgramState) -> Result:
    lines = [state.output.rstrip("\n")] if state.output else []
    made = Counter(call.name for call in state.calls.values() if call.execution_id)
    if state.error:
        lines.append(state.error)
        if made:
            listed = ", ".join(f"{name} ({count})" for name, count in made.items())
            lines.append(f"These calls had been started, and are not undone: {listed}.")
    elif state.result is not None or not lines:
        lines.append(state.result if isinstance(state.result, str) else jsontext.dumps(state.result).decode())
    if unmade := len(state.calls) - made.total():
        lines.append(f"Calls that were not made, because the program ended before it awaited them: {unmade}.")
    return text_result("\n".join(lines), is_error=state.error is not None)
