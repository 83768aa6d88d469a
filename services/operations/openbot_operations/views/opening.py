"""Opens the view of a completed tool call."""

import asyncio

from openbot.errors import (
    AppOperationNotFound,
    AppRestricted,
    AppViewUnavailable,
    ConnectionNotFound,
    ConnectionUnavailable,
    Forbidden,
)
from openbot.models.base import JsonObject
from openbot_operations.app_operations.store import owned as owned_operation
from openbot_operations.calls.entry import Calls
from openbot_operations.chats import store
from openbot_operations.permissions.listing import ListedTools
from openbot_operations.records import ids
from openbot_operations.records.saved import saved_call
from openbot_operations.records.state import read_state
from openbot_operations.tables.turns import ViewRow
from openbot_operations.views.resources import view_resource
from openbot_operations.views.store import LIFETIME_MS, LiveView, fingerprint, outdated
from openbot_protocol.client import Completed
from openbot_protocol.errors import ClientError
from openbot_protocol.jsontext import dumps
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1 import views_pb2 as pb
from openbot_protos.operations.v1.saved_calls_pb2 import SavedCall
from openbot_runtime.database import ReadTx, Tx
from openbot_runtime.ids import new_id, now
from openbot_runtime.ledger import Ledger, Status
from openbot_runtime.node import Node
from openbot_runtime.scopes import Scopes

_READ_SECONDS = 20


async def open_view(
    node: Node, scopes: Scopes, tools: ListedTools, calls: Calls, request: pb.OpenViewRequest
) -> pb.AppView:
    caller = request.caller
    saved, result_json = await node.db.read(lambda tx: _completed_call(tx, node.ledger, request))
    toolset, connection_id = await tools.of(caller, fresh=True), saved.app.connection_id
    state = fingerprint(toolset, connection_id)
    # Another endpoint's page must not be given this one's arguments and result.
    if state is None or toolset.offers[connection_id].endpoint_id != saved.app.endpoint_id:
        raise outdated()
    tool = toolset.by_name.get(saved.name)
    uri = tool.view_uri if tool else None
    if tool is None or uri is None:
        raise AppViewUnavailable(
            message="This tool has no view. Use the call's text result.", reason="NoView"
        )
    if refusal := await calls.denial_of_read(caller, request.chat_id, (connection_id, "resource", uri)):
        raise Forbidden(message=refusal.text)
    listed = toolset.find(connection_id, "resource", uri)
    page = await _read_page(scopes, caller, saved.app, uri)
    resource = view_resource(uri, page, listed.definition if listed else {})

    view_id, expires_at = new_id(), now() + LIFETIME_MS

    def save(tx: Tx) -> ViewRow:
        tx.apply([store.lock(request.chat_id)])
        view = ViewRow(
            id=view_id,
            user_id=caller.user_id,
            token_id=caller.token_id,
            chat_id=store.owned(tx, caller, request.chat_id).id,
            connection_id=connection_id,
            fingerprint=state,
            expires_at=expires_at,
        )
        tx.add(view)
        return view

    view = LiveView(await node.db.write(save), toolset)
    return pb.AppView(
        id=view_id,
        chat_id=request.chat_id,
        connection_id=connection_id,
        operation_id=request.operation_id,
        resource=resource,
        tool_json=dumps(tool.definition),
        tools_json=dumps([each.definition for each in view.offered("tool")]),
        arguments_json=saved.arguments_json,
        result_json=result_json,
        expires_at=expires_at,
    )


def _completed_call(tx: ReadTx, ledger: Ledger, request: pb.OpenViewRequest) -> tuple[SavedCall, bytes]:
    call = owned_operation(tx, ledger, request.caller, request.operation_id)
    if call.target != request.chat_id or request.item_id not in (
        ids.call_item_id(call.id),
        ids.result_item_id(call.id),
    ):
        raise AppOperationNotFound(
            message="This operation has another chatId or itemId. Read it, and send those."
        )
    saved = saved_call(tx, ledger, call.id)
    result = read_state(tx, ledger, call, saved).result
    if call.status != Status.COMPLETED or result is None:
        message = f"The call is {call.status}, and has no result from the App for a view to show."
        raise AppViewUnavailable(message=message, reason="NoResult")
    return saved, result.json


async def _read_page(scopes: Scopes, caller: Caller, app: SavedCall.App, uri: str) -> JsonObject:
    try:
        async with asyncio.timeout(_READ_SECONDS), scopes.use(caller, app.connection_id) as scope:
            if scope.endpoint_id != app.endpoint_id:
                raise outdated()
            reply = await scope.send(lambda client: client.read_resource(uri))
    except (ConnectionNotFound, ConnectionUnavailable, AppRestricted):
        raise outdated() from None
    except (ClientError, TimeoutError) as error:
        why = error.message if isinstance(error, ClientError) else f"It took over {_READ_SECONDS} seconds."
        message = f"The view could not be read from the App. {why} Try again, or use the call's text result."
        raise AppViewUnavailable(message=message, reason="Unreadable") from None
    return reply.value if isinstance(reply, Completed) else {}
