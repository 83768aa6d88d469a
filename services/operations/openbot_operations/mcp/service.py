"""The RPCs behind `/mcp`. Every request to an App is an ordinary call, checked and recorded like any other."""

import asyncio
import re
from contextlib import suppress

from openbot.errors import AppOperationConflict, InvalidInput, NotFound
from openbot.models.base import UUID_PATTERN
from openbot_operations.calls import rounds
from openbot_operations.calls.entry import Calls
from openbot_operations.calls.links import Links
from openbot_operations.calls.new_call import NewCall
from openbot_operations.calls.waits import Waits
from openbot_operations.mcp.definitions import RESULT
from openbot_operations.mcp.delivery import Delivery
from openbot_operations.mcp.listening import Listening
from openbot_operations.mcp.lists import McpLists
from openbot_operations.mcp.sessions import McpSessions
from openbot_operations.mcp.subscriptions import Subscriptions
from openbot_operations.mcp.targets import Targets
from openbot_operations.permissions.listing import ListedTools
from openbot_operations.records import ids
from openbot_operations.records.results import text_result
from openbot_operations.tables.calls import WaitRow
from openbot_operations.tools.arguments import as_arguments, load_arguments
from openbot_operations.tools.builtins import CALL_TOOL, Builtins
from openbot_operations.tools.instructions import quoted_instructions
from openbot_operations.validation.validator import SchemaValidator
from openbot_protocol import jsontext, pacing
from openbot_protocol.wire import Json, as_object
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1 import mcp_pb2 as pb
from openbot_runtime.database import Tx
from openbot_runtime.ledger import Mark
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer
from openbot_runtime.scopes import Scopes

# For a 2025 session that has set none. A 2026 request without one gets no log messages.
_DEFAULT_LOG_LEVEL = "info"
_NO_COMPLETIONS = b'{"completion":{"values":[]}}'
_NO_SUCH_CALL = (
    "No call of yours has this id, or its result is no longer kept. Give the id from the call's reply."
)


class McpService(Servicer, serves="openbot.operations.v1.McpService"):
    def __init__(
        self,
        node: Node,
        scopes: Scopes,
        tools: ListedTools,
        builtins: Builtins,
        calls: Calls,
        waits: Waits,
        rounds: rounds.Rounds,
        links: Links,
        validator: SchemaValidator,
    ) -> None:
        self._node = node
        self._tools = tools
        self._calls = calls
        self._rounds = rounds
        self._lists = McpLists(node, tools, builtins)
        self._targets = Targets(tools, calls, links, node.sealer)
        self._delivery = Delivery(node, tools, waits, links, validator)
        self._sessions = McpSessions(node)
        self._subscriptions = Subscriptions(node, scopes, calls)
        self._listening = Listening(self._targets, calls, self._sessions, self._subscriptions)

    async def start(self) -> None:
        for part in (self._lists, self._sessions, self._subscriptions):
            await part.start()

    async def describe_mcp(self, request: pb.DescribeMcpRequest) -> pb.DescribeMcpResponse:
        return pb.DescribeMcpResponse(
            instructions=quoted_instructions(await self._tools.of(request.caller)),
            version=await self._lists.version(request.caller),
        )

    async def list_mcp(self, request: pb.ListMcpRequest) -> pb.ListMcpResponse:
        entries = await self._lists.entries_json(
            request.caller, request.member, search_only=request.search_only, has_views=request.views
        )
        return pb.ListMcpResponse(entries_json=entries)

    async def watch_mcp_lists(self, request: pb.WatchMcpListsRequest) -> pb.WatchMcpListsResponse:
        if request.wait:
            await self._listening.renew(request.caller, request.listener)
        version = await self._lists.version(request.caller, request.known_version, request.wait)
        return pb.WatchMcpListsResponse(version=version)

    async def subscribe_mcp(self, request: pb.SubscribeMcpRequest) -> pb.SubscribeMcpResponse:
        return pb.SubscribeMcpResponse(
            uris=await self._listening.subscribe(request.caller, request.listener, request.uris)
        )

    async def unsubscribe_mcp(self, request: pb.UnsubscribeMcpRequest) -> pb.UnsubscribeMcpResponse:
        await self._listening.unsubscribe(request.caller, request.listener, request.uris)
        return pb.UnsubscribeMcpResponse()

    async def set_mcp_log_level(self, request: pb.SetMcpLogLevelRequest) -> pb.SetMcpLogLevelResponse:
        level = pb.McpSessionSettings(log_level=request.level)
        await self._sessions.change(
            request.caller, request.session_key, lambda settings: settings.MergeFrom(level)
        )
        return pb.SetMcpLogLevelResponse()

    async def call_mcp(self, request: pb.CallMcpRequest) -> pb.CallMcpResponse:
        caller, ask = request.caller, request.ask
        await pacing.between_steps(caller.user_id)
        arguments = as_arguments(load_arguments(request.arguments_json))
        if arguments is None:
            raise InvalidInput.at("arguments", "must be an object")
        new = NewCall(
            None,
            ask.name,
            arguments,
            command_key=request.command_key or None,
            meta=jsontext.loads(request.meta_json) if request.meta_json else None,
            log_level=ask.log_level,
            declines_tasks=ask.declines_tasks,
            wait=request.wait,
        )
        if ask.session_key:
            new.log_level = (await self._sessions.settings(ask.session_key)).log_level or _DEFAULT_LOG_LEVEL
        if ask.method != "tools/call" or ask.views:
            await self._aim(new, caller, ask)
            # Completions come with every keystroke, and must not fill an inbox.
            if (
                new.completes
                and isinstance(new.tool, tuple)
                and not await self._calls.would_read(caller, new.tool)
            ):
                return pb.CallMcpResponse(call=pb.McpCall(result_json=_NO_COMPLETIONS))
        if new.tool == CALL_TOOL and arguments.get("name") == RESULT.name:
            new.tool, arguments = RESULT.name, as_object(as_arguments(arguments.get("arguments")))
        if new.tool == RESULT.name:
            return pb.CallMcpResponse(call=await self._fetch(caller, arguments, ask))
        started = await self._calls.start(caller, new)
        state = await started.state(request.wait)
        execution = state.execution
        if (
            execution.failure_category == "ToolNotFound"
            and ask.method == "tools/call"
            and ask.name != CALL_TOOL
        ):
            raise InvalidInput.at("name", "no tool has this name. List the tools again.")
        # A call that still needs a person runs after this request, so its result will be fresh.
        if started.is_earlier and not request.command_key and (execution.ended or not execution.settled):
            ask = _late(ask)
        return pb.CallMcpResponse(call=await self._delivery.of(caller, state, ask))

    async def _aim(self, new: NewCall, caller: Caller, ask: pb.McpAsk) -> None:
        """Sets the capability that the request names, where that is not a listed tool."""
        if ask.method == "prompts/get":
            new.tool = await self._targets.prompt(caller, ask.name)
        elif ask.method == "resources/read":
            new.tool = await self._targets.resource(caller, ask.name, has_views=ask.views)
        elif ask.method == "completion/complete":
            params = new.arguments
            if not isinstance(params.get("argument"), dict):
                raise InvalidInput.at("argument", "must be an object with a name and a value")
            new.tool = await self._targets.completed(
                caller, as_object(params.get("ref")), has_views=ask.views
            )
            new.arguments = {
                name: params[name] for name in ("argument", "context") if params.get(name) is not None
            }
            new.completes = True
        elif of_a_view := await self._targets.tool_of_a_view(caller, ask.name):
            new.tool, new.visibility = of_a_view, "app"

    async def _fetch(self, caller: Caller, arguments: Json, ask: pb.McpAsk) -> pb.McpCall:
        """Any id of the call will do, since a model may take the one in the link."""
        given = str(arguments.get("id")).strip().lower()
        with suppress(NotFound):
            if re.fullmatch(UUID_PATTERN, given):
                state = await self._calls.state(caller, ids.execution_id(given))
                call = await self._delivery.of(caller, state, _late(ask), after=state.execution.sequence)
                call.is_fetched = True
                return call
        return pb.McpCall(result_json=text_result(_NO_SUCH_CALL, is_error=True).json)

    async def wait_mcp_call(self, request: pb.WaitMcpCallRequest) -> pb.WaitMcpCallResponse:
        bus = self._node.bus
        if bus.draining.is_set():
            await asyncio.sleep(0.1)  # A draining bus does not wait, and the gateway asks again at once.
        async with bus.watch(f"execution.{request.execution_id}", request.wait) as changed:
            while True:
                state = await self._calls.state(request.caller, request.execution_id)
                call = await self._delivery.of(request.caller, state, request.ask, request.after_sequence)
                has_news = (
                    call.events or state.execution.ended or call.wait_id not in ("", request.known_wait_id)
                )
                if has_news or not await changed():
                    return pb.WaitMcpCallResponse(call=call)

    async def answer_mcp_call(self, request: pb.AnswerMcpCallRequest) -> pb.AnswerMcpCallResponse:
        caller = request.caller
        asked = (await self._calls.state(caller, request.execution_id)).questions
        if asked and (asked.round == request.round or not request.HasField("round")):
            given = jsontext.loads(request.responses_json)
            responses = {key: given[key] for key in rounds.unanswered(asked) if key in given}
            with suppress(AppOperationConflict):  # Someone else has just answered.
                save = await self._rounds.answering(
                    caller, request.execution_id, asked.round, responses, whole=False
                )
                await self._node.db.write(save)
        return pb.AnswerMcpCallResponse()

    async def cancel_mcp_call(self, request: pb.CancelMcpCallRequest) -> pb.CancelMcpCallResponse:
        ledger = self._node.ledger

        def cancel(tx: Tx) -> None:
            call = ledger.visible(tx, request.caller, request.execution_id, lock=True)
            is_writing = any(each.mark == Mark.WRITE for each in (call, *ledger.children(tx, call.id)))
            has_waited = tx.get(WaitRow, call.id) is not None
            if not (request.only_if_harmless and (is_writing or has_waited)):
                ledger.cancel(tx, call.id)

        await self._calls.state(request.caller, request.execution_id)  # Only a call can be cancelled here.
        await ledger.db.write(cancel)
        return pb.CancelMcpCallResponse()


def _late(ask: pb.McpAsk) -> pb.McpAsk:
    late = pb.McpAsk(is_late=True)
    late.MergeFrom(ask)
    return late
