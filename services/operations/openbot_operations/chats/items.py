"""A Chat's items. Those of a call hold only its execution's id, so nothing is stored twice."""

from typing import Any

from sqlalchemy import bindparam, exists, func, insert, literal_column, select
from sqlmodel import col
from sqlmodel import select as select_rows

from openbot.errors import ChatNotFound, InvalidInput
from openbot_operations.chats import store
from openbot_operations.records import ids
from openbot_operations.records.access import chats_for
from openbot_operations.records.saved import saved_call
from openbot_operations.records.state import read_state
from openbot_operations.tables.calls import WaitRow
from openbot_operations.tables.chats import ChatRow, ItemRow
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.operations.v1.chats_pb2 import ChatItem
from openbot_runtime.database import Prepared, ReadTx, Step, Tx
from openbot_runtime.database.columns import INTEGER, TEXT
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import new_id, now
from openbot_runtime.ledger import Execution, ExecutionRow, Ledger

_CHATS, _ITEMS, _WAITS = ChatRow.__table__, ItemRow.__table__, WaitRow.__table__
_CHAT, _AT = bindparam("chat", type_=TEXT), bindparam("at", type_=INTEGER)
_AGENT = bindparam("agent", type_=TEXT)
_NEXT_SEQUENCE = (
    select(func.coalesce(func.max(_ITEMS.c.sequence), literal_column("0")) + literal_column("1"))
    .where(_ITEMS.c.chat_id == _CHAT)
    .scalar_subquery()
)
_COLUMNS: dict[str, Any] = {
    "sequence": _NEXT_SEQUENCE,
    "id": bindparam("item", type_=TEXT),
    "form": bindparam("item_form", type_=TEXT),
    "execution_id": bindparam("execution", type_=TEXT),
    "created_at": _AT,
}

# Adds nothing to a Chat that has been deleted.
_ADD = Prepared(
    insert(_ITEMS)
    .from_select(
        ["chat_id", *_COLUMNS, "sealed_body"],
        select(_CHATS.c.id, *_COLUMNS.values(), bindparam("body", type_=_ITEMS.c.sealed_body.type)).where(
            _CHATS.c.id == _CHAT
        ),
    )
    .inline()
)
# A null `chat_id` breaks the commit, which spares the call path a read of the Chat and one of the waits.
_ADD_CALL = Prepared(
    insert(_ITEMS)
    .values(
        chat_id=select(_CHATS.c.id)
        .where(
            _CHATS.c.id == _CHAT,
            chats_for(bindparam("user"), _AGENT, is_person=func.length(_AGENT) == literal_column("0")),
            ~exists().where(_WAITS.c.join_key == bindparam("join_key")),
        )
        .scalar_subquery(),
        **_COLUMNS,
    )
    .inline()
)


def adding_call(caller: Caller, execution: Execution, join_key: str | None) -> list[Step]:
    """A `Conflict` unless the Chat is the caller's, and no call waits to be joined under this key."""
    chat_id = ids.chat_of(execution)
    adding = _ADD_CALL(
        chat=chat_id,
        user=caller.user_id,
        agent=caller.agent.id,
        join_key=join_key,
        item=ids.call_item_id(execution.id),
        item_form="call",
        execution=execution.id,
        at=execution.created_at,
    )
    return [store.lock(chat_id), adding]


def adding_result(execution: Execution) -> list[Step]:
    return _adding(ids.chat_of(execution), ids.result_item_id(execution.id), "result", execution.id, None)


def _adding(
    chat_id: str, item_id: str, form: str, execution_id: str | None, body: bytes | None
) -> list[Step]:
    adding = _ADD(chat=chat_id, item=item_id, item_form=form, execution=execution_id, body=body, at=now())
    return [store.lock(chat_id), adding]


def sequence_in(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise InvalidInput.at("cursor", "use the nextCursor of the page before")
    return int(cursor)


class Items:
    def __init__(self, ledger: Ledger, sealer: Sealer) -> None:
        self._ledger = ledger
        self._sealer = sealer

    def append(self, tx: Tx, chat_id: str, item: ChatItem) -> str:
        """Gives the item's id. `item` has only its member set. Does nothing if the Chat is gone."""
        item_id = new_id()
        tx.apply(
            _adding(chat_id, item_id, "saved", None, ItemRow.body.seal_for(self._sealer, item, id=item_id))
        )
        return item_id

    def rows_after(self, tx: ReadTx, chat_id: str, after: int, limit: int) -> list[ItemRow]:
        sequence = col(ItemRow.sequence)
        kept = (col(ItemRow.form) == "saved") | exists().where(col(ExecutionRow.id) == ItemRow.execution_id)
        query = select_rows(ItemRow).filter_by(chat_id=chat_id).where(sequence > after, kept)
        return list(tx.exec(query.order_by(sequence).limit(limit)))

    def show(self, tx: ReadTx, row: ItemRow) -> ChatItem:
        item = ChatItem(id=row.id, sequence=row.sequence, created_at=row.created_at)
        if row.sealed_body is not None:
            item.MergeFrom(row.body.open(self._sealer))
            return item
        execution = self._ledger.get(tx, row.execution_id or "")
        if execution is None:
            raise ChatNotFound(message="This call has been erased.")
        if row.form == "call":
            item.tool_call.CopyFrom(self._call(tx, execution))
        else:
            item.tool_result.CopyFrom(self._result(tx, execution))
        return item

    def _call(self, tx: ReadTx, execution: Execution) -> ChatItem.ToolCall:
        saved = saved_call(tx, self._ledger, execution.id)
        return ChatItem.ToolCall(
            execution_id=execution.id,
            name=saved.name,
            arguments_json=saved.arguments_json,
            operation_id=ids.operation_of(execution),
            parent_id=execution.parent_id,
        )

    def _result(self, tx: ReadTx, execution: Execution) -> ChatItem.ToolResult:
        state = read_state(tx, self._ledger, execution)
        result = state.for_model
        return ChatItem.ToolResult(
            execution_id=execution.id,
            call_item_id=state.item_id,
            operation_id=state.operation_id,
            status=execution.public_status,
            content_json=result.content_json,
            structured_content_json=result.structured_content_json,
            is_error=result.is_error,
        )
