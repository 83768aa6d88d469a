"""Where a call stands, as an MCP client needs it."""

from datetime import UTC, datetime
from functools import partial

import msgspec

from openbot_operations.calls import links, rounds
from openbot_operations.calls.waits import Waits
from openbot_operations.mcp import definitions, nonfinite, views
from openbot_operations.permissions.listing import ListedTools
from openbot_operations.records import ids
from openbot_operations.records.result_text import text_of
from openbot_operations.records.results import Result
from openbot_operations.records.saved import notes_of, saved_call
from openbot_operations.records.state import (
    CallState,
    saved_round,
    why_unknown,
    with_app_error,
)
from openbot_operations.tables.calls import RequestRow
from openbot_operations.tools import uris
from openbot_operations.validation.validator import SchemaValidator
from openbot_operations.webhooks.store import is_told
from openbot_protocol import jsontext, wire
from openbot_protocol.wire import Json, as_object
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1 import mcp_pb2 as pb
from openbot_protos.operations.v1.operations_pb2 import AppError
from openbot_protos.operations.v1.saved_calls_pb2 import CallNotes
from openbot_runtime.database import ReadTx
from openbot_runtime.ledger import Execution, Status
from openbot_runtime.node import Node

_CALLERS_FAULTS = ("InvalidArguments", "ToolNotFound", "Denied")
_EVENTS_SINCE_A_CANCEL = 100
_WEBHOOK_EVENTS = {"request_id": "request.opened", "outcome_unknown": "outcome.unknown"}


class Delivery:
    def __init__(
        self, node: Node, tools: ListedTools, waits: Waits, links: links.Links, validator: SchemaValidator
    ) -> None:
        self._validator = validator
        self._node = node
        self._tools = tools
        self._waits = waits
        self._links = links

    async def of(self, caller: Caller, state: CallState, ask: pb.McpAsk, after: int = 0) -> pb.McpCall:
        """With the events that follow sequence `after`. A result given here has been handed over."""
        execution = state.execution
        call = pb.McpCall(
            execution_id=execution.id, operation_id=state.operation_id or "", sequence=execution.sequence
        )
        if ask.is_late:
            call.is_late = True
        if ask.tasks:
            call.created_at, call.updated_at = execution.created_at, execution.updated_at
            if not execution.uneventful:
                await self._node.db.read(partial(self._add_task, call=call, execution=execution))
        if ask.events and not (execution.ended and execution.uneventful):
            await self._add_events(call, after)
        if execution.ended:
            await self._add_result(call, caller, state, ask)
            await self._waits.returned(execution)
        elif state.request_id:
            call.request_id = call.wait_id = state.request_id
            request = await self._node.db.read(
                lambda tx: tx.get_one(RequestRow, ids.execution_id(call.request_id))
            )
            call.approver_ids.extend((request.told or "").split())
        elif state.questions:
            call.questions.round = state.questions.round
            call.questions.requests_json = jsontext.dumps(rounds.unanswered(state.questions))
            call.wait_id = f"round {state.questions.round}"
        elif execution.status == Status.OUTCOME_UNKNOWN:
            call.outcome_unknown = with_app_error(why_unknown(execution), state.app_error or AppError())
            call.wait_id = f"attempt {execution.attempt}"
        elif execution.settled:
            await self._add_wait_of_program(call)
        if call.wait_id:
            event = _WEBHOOK_EVENTS.get(call.WhichOneof("state") or "", "question.opened")
            owners = (caller.organization_id, *(call.approver_ids or [caller.user_id]))
            call.is_announced = await self._node.db.read(lambda tx: is_told(tx, event, owners))
        return call

    async def _add_result(self, call: pb.McpCall, caller: Caller, state: CallState, ask: pb.McpAsk) -> None:
        execution, result = state.execution, state.for_model
        if execution.status != Status.COMPLETED:
            call.is_cancelled = execution.status == Status.CANCELLED
            notes = await self._node.db.read(lambda tx: notes_of(tx, self._node.ledger, execution.id))
            call.error.CopyFrom(_error(state, notes))
        elif ask.method != "tools/call" and state.result:
            result = await self._as_read(caller, state.result, ask)
        elif state.result is None:
            # A person has decided that it succeeded. To a client, a success must fit the tool's output schema.
            if await self._output_schema(caller, execution, ask):
                result = result.with_members(isError=True)
        elif linked := links.uris_in(result):
            result = await self._with_links(caller, execution, result, linked, has_views=ask.views)
        if (
            ask.method == "tools/call"
            and state.may_have_schema
            and nonfinite.may_have_any(result)
            and (schema := await self._output_schema(caller, execution, ask))
        ):
            result = await nonfinite.fitted(self._validator, caller.user_id, schema, result)
        if ask.is_late and ask.method == "tools/call":
            blocks = msgspec.json.decode(result.content_json, type=list[msgspec.Raw])
            result = result.with_members(content=[*blocks, _lateness(execution)])
        members = dict(result.members)
        if ask.method == "tools/call" and result.is_plain_text:
            call.plain_text_json = jsontext.dumps(members.pop("content"))
        if isinstance(members.get("structuredContent"), msgspec.Raw):
            call.structured_content_json = bytes(members.pop("structuredContent"))
        call.result_json = jsontext.dumps(members)

    async def _output_schema(self, caller: Caller, execution: Execution, ask: pb.McpAsk) -> Json | None:
        """What the client checks the result against. A request for a task does not name its tool."""
        ledger = self._node.ledger
        name = ask.name or (await self._node.db.read(lambda tx: saved_call(tx, ledger, execution.id))).name
        tool = (await self._tools.of(caller)).named(name)
        return definitions.output_schema(tool) if tool else None

    async def _with_links(
        self, caller: Caller, execution: Execution, result: Result, linked: list[str], *, has_views: bool
    ) -> Result:
        """A link whose URI would lead to another App, or be refused as a view's, is given in the hub's form."""
        toolset, ledger = await self._tools.of(caller), self._node.ledger
        connection_id = (
            await self._node.db.read(lambda tx: saved_call(tx, ledger, execution.id))
        ).app.connection_id
        if connection_id not in toolset.offers:
            return result
        owners = await self._links.owners(toolset, ids.chat_of(execution), linked)

        def leading_home(block: Json) -> Json:
            uri = links.linked_uri(block)
            if uri is not None and has_views and not views.is_within_reach(toolset, connection_id):
                signed = views.signed_uris(self._node.sealer, caller, toolset, connection_id, uri)
                return {**block, "uri": signed[0]}
            if uri is None or owners.get(uri, [])[:1] == [(connection_id, uri)]:
                return block
            return {**block, "uri": uris.qualified(toolset, connection_id, uri)}

        return Result({**result.value, "content": list(map(leading_home, result.value["content"]))})

    def _add_task(self, tx: ReadTx, call: pb.McpCall, execution: Execution) -> None:
        ledger = self._node.ledger
        call.is_task = execution.kind == ids.APP_CALL and bool(saved_round(tx, ledger, execution.id).task.id)
        if execution.status == Status.OUTCOME_UNKNOWN:
            last = ledger.events(tx, execution.id, max(0, execution.sequence - _EVENTS_SINCE_A_CANCEL))
            call.is_cancelled = any(event.body.HasField("cancel_requested") for event in last)

    async def _as_read(self, caller: Caller, result: Result, ask: pb.McpAsk) -> Result:
        """What was read under an address of the hub's comes back under it."""
        if ask.method != "resources/read" or not ask.name.startswith((views.SCHEME, uris.SCHEME)):
            return result
        contents, toolset = result.value.get("contents"), await self._tools.of(caller)
        parts = list(map(as_object, contents)) if isinstance(contents, list) else []
        if page := views.page_behind(toolset, ask.name):
            # Some Apps keep a view's settings only in their list of resources.
            listed = toolset.find(page[0], "resource", page[1])
            settings = (
                {"_meta": listed.definition["_meta"]} if listed and "_meta" in listed.definition else {}
            )
            parts = [{**settings, **part, "uri": ask.name} for part in parts]
        elif uris.is_qualified(ask.name) and (owners := uris.owners(toolset, ask.name)):
            ((app, own),) = owners
            named = [part.get("uri", own) for part in parts]
            parts = [
                {**part, "uri": ask.name if uri == own else uris.qualified(toolset, app, uri)}
                for part, uri in zip(parts, named, strict=True)
            ]
        return Result({**result.value, "contents": parts})

    async def _add_events(self, call: pb.McpCall, after: int) -> None:
        node = self._node
        for event in await node.db.read(lambda tx: node.ledger.events(tx, call.execution_id, after)):
            if event.sequence <= call.sequence and event.body.WhichOneof("tag") in ("progress", "log"):
                call.events.append(event.body)

    async def _add_wait_of_program(self, call: pb.McpCall) -> None:
        node = self._node
        for child in await node.db.read(lambda tx: node.ledger.children(tx, call.execution_id)):
            if child.settled and not child.ended:
                call.operation_id, call.wait_id = ids.operation_id(child.id), f"{child.id} {child.sequence}"
                if child.status == Status.OUTCOME_UNKNOWN:
                    call.outcome_unknown = why_unknown(child)
                else:
                    call.question_in_program = True


def _error(state: CallState, notes: CallNotes) -> pb.McpError:
    category, said = state.execution.failure_category, notes.app_error
    if category == "AppError" and said.code:
        return pb.McpError(
            code=said.code,
            message=said.message,
            is_from_app=True,
            required_capabilities_json=notes.required_capabilities_json,
        )
    return pb.McpError(
        code=wire.INVALID_PARAMS if category in _CALLERS_FAULTS else wire.INTERNAL_ERROR,
        message=text_of(state.for_model.value["content"], None),
    )


def _lateness(execution: Execution) -> Json:
    at = f"{datetime.fromtimestamp(execution.updated_at / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
    what = "ran" if execution.status == Status.COMPLETED else "ended"
    text = f"[OpenBot: this is the saved result of an earlier call, which {what} at {at}. Calling again runs it again.]"
    return {"type": "text", "text": text}
