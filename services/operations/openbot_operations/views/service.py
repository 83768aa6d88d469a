"""What a client relays from a view."""

from collections.abc import Callable

from openbot.errors import TooLarge
from openbot_operations.calls.entry import Calls
from openbot_operations.calls.limits import SMALL_CALL
from openbot_operations.chats import store
from openbot_operations.permissions.listing import ListedTools
from openbot_operations.records.ids import chat_of
from openbot_operations.records.result_text import text_of
from openbot_operations.tools.tool import canonical
from openbot_operations.turns.inbox import Inbox
from openbot_operations.turns.prompts import LONGEST_EXCERPT
from openbot_operations.turns.queue import TurnQueue
from openbot_operations.views.actions import Action, Actions
from openbot_operations.views.opening import open_view
from openbot_operations.views.store import LiveView, live_view, owned, still_open, sweep_expired
from openbot_protocol.jsontext import dumps, loads
from openbot_protocol.rawjson import loads_shallow
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1 import views_pb2 as pb
from openbot_protos.operations.v1.chats_pb2 import ChatItem
from openbot_protos.operations.v1.turns_pb2 import TurnReceipt
from openbot_runtime.database import Tx
from openbot_runtime.ledger import Command, Done, Kind, Outcome, Run
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer
from openbot_runtime.scopes import Scopes

_MOST_CONTEXT_BYTES = 1 << 20
_LISTS = {
    "tools/list": ("tools", "tool"),
    "resources/list": ("resources", "resource"),
    "resources/templates/list": ("resourceTemplates", "resourceTemplate"),
}


class ViewService(Servicer, serves="openbot.operations.v1.ViewService"):
    def __init__(
        self, node: Node, scopes: Scopes, tools: ListedTools, calls: Calls, queue: TurnQueue, inbox: Inbox
    ) -> None:
        self._node = node
        self._scopes = scopes
        self._tools = tools
        self._calls = calls
        self._db = node.db
        self._ledger = node.ledger
        self._inbox = inbox
        self._quota = calls.quota
        self._actions = Actions(node, tools, calls, queue)
        self._message = self._ledger.register(Kind("view.message", _delivered))
        node.tasks.every(3600, lambda: sweep_expired(node.db))

    async def open_view(self, request: pb.OpenViewRequest) -> pb.OpenViewResponse:
        return pb.OpenViewResponse(
            view=await open_view(self._node, self._scopes, self._tools, self._calls, request)
        )

    async def read_view(self, request: pb.ReadViewRequest) -> pb.ReadViewResponse:
        view = await live_view(self._node, self._tools, request.caller, request.view_id)
        member, kind = _LISTS[request.method]
        return pb.ReadViewResponse(
            result_json=dumps({member: [each.definition for each in view.offered(kind)]})
        )

    async def start_view_action(self, request: pb.StartViewActionRequest) -> pb.StartViewActionResponse:
        caller, params = request.caller, loads_shallow(request.params_json, 2)

        def queue(tx: Tx, view: LiveView) -> str:
            return self._actions.add(
                tx, caller, view.row.chat_id, Action.checked(view, request.method, params)
            )

        command = Command(caller, request.view_id, request.command_key, canonical([request.method, params]))
        receipt = await self._accept(caller, request.view_id, command, queue)
        receipt.turn = receipt.execution_id
        return pb.StartViewActionResponse(receipt=receipt)

    async def send_view_message(self, request: pb.SendViewMessageRequest) -> pb.SendViewMessageResponse:
        caller, ledger = request.caller, self._ledger
        if len(request.text) > LONGEST_EXCERPT:
            raise TooLarge(
                message=f"A view's message may have {LONGEST_EXCERPT:,} characters. Send a shorter one."
            )

        def deliver(tx: Tx, view: LiveView) -> str:
            turn_id = self._inbox.add_message(tx, caller, view.row, view.connection_name, request.text)
            new = ledger.new(self._message, caller, target=view.row.chat_id)
            return ledger.add(tx, new, (turn_id or "").encode())

        receipt = await self._accept(caller, request.view_id, Command.of(request, request.view_id), deliver)
        if turn_id := await self._db.read(lambda tx: ledger.payload(tx, receipt.execution_id, "input")):
            receipt.turn = turn_id.decode()
        return pb.SendViewMessageResponse(receipt=receipt)

    async def set_view_context(self, request: pb.SetViewContextRequest) -> pb.SetViewContextResponse:
        content, structured = request.content_json, request.structured_content_json
        if (size := len(content) + len(structured)) > _MOST_CONTEXT_BYTES:
            raise TooLarge(message=f"A view's context may be {_MOST_CONTEXT_BYTES >> 20} MiB. Send less.")
        view = await live_view(self._node, self._tools, request.caller, request.view_id)
        await self._quota.admit(request.caller.user_id, size, may_run=True)
        item = ChatItem.ViewContext(
            view_id=view.row.id,
            connection_id=view.row.connection_id,
            content_json=content or b"[]",
            structured_content_json=structured,
        )
        data = {
            "app": view.connection_name,
            "content": text_of(loads(item.content_json), None),
            "structuredContent": loads(structured or b"null"),
        }

        def save(tx: Tx) -> None:
            tx.apply([store.lock(view.row.chat_id)])
            item_id = self._inbox.set_context(tx, still_open(tx, request.caller, request.view_id), item, data)
            if size > SMALL_CALL:
                self._quota.charge(tx, request.caller.user_id, item_id, size)

        await self._db.write(save)
        return pb.SetViewContextResponse()

    async def close_view(self, request: pb.CloseViewRequest) -> pb.CloseViewResponse:
        def close(tx: Tx) -> None:
            owned(tx, request.caller, request.view_id).closed = True

        await self._db.write(close)
        return pb.CloseViewResponse()

    async def _accept(
        self, caller: Caller, view_id: str, command: Command, effect: Callable[[Tx, LiveView], str]
    ) -> TurnReceipt:
        """A repeated command gets its receipt even once the view has ended."""
        receipt = await self._ledger.commands.find(command)
        if receipt is None:
            view = await live_view(self._node, self._tools, caller, view_id)

            def while_open(tx: Tx) -> str:
                tx.apply([store.lock(view.row.chat_id)])
                still_open(tx, caller, view_id)
                return effect(tx, view)

            receipt = await self._ledger.commands.accept(command, while_open)
        execution = await self._ledger.settled(caller, receipt.execution_id, 0)
        return TurnReceipt(execution_id=execution.id, command_key=command.key, chat=chat_of(execution))


async def _delivered(run: Run) -> Outcome:
    """A message is delivered in the commit that accepts it. Its execution is only the record."""
    return Done()
