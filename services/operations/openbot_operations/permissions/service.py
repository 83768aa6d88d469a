"""Grants and Rules, as the person manages them."""

from collections.abc import Sequence
from typing import TypeVar

from sqlmodel import col, delete, func, select, update

from openbot.errors import ConnectionNotFound, GrantNotFound, RuleConflict, RuleNotFound
from openbot_operations.chats.store import agent_of
from openbot_operations.permissions.arguments import check_schema
from openbot_operations.permissions.check import CapabilityCheck
from openbot_operations.permissions.rules import Rule
from openbot_operations.permissions.store import audit_facts
from openbot_operations.tables.chats import ChatRow
from openbot_operations.tables.permissions import GrantRow, RuleRow
from openbot_operations.tools.toolsets import Toolset, Toolsets
from openbot_operations.validation.validator import SchemaValidator
from openbot_protos.common.v1.common_pb2 import Caller, ToolGlobs
from openbot_protos.operations.v1 import approvals_pb2 as pb
from openbot_runtime.convert import numbers, spellings
from openbot_runtime.database import Tx, newest_first
from openbot_runtime.ids import new_id, now
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer

Row = TypeVar("Row", GrantRow, RuleRow)

MOST_RULES_PER_CONNECTION = 500

_EFFECTS = numbers(pb.Effect.DESCRIPTOR)


class PermissionService(Servicer, serves="openbot.operations.v1.PermissionService"):
    def __init__(
        self, node: Node, toolsets: Toolsets, check: CapabilityCheck, validator: SchemaValidator
    ) -> None:
        self._db = node.db
        self._sealer = node.sealer
        self._audit = node.audit
        self._toolsets = toolsets
        self._check = check
        self._validator = validator
        toolsets.listeners.append(lambda toolset: node.tasks.spawn(self._tidy(toolset)))

    async def list_grants(self, request: pb.ListGrantsRequest) -> pb.ListGrantsResponse:
        toolset, rows, cursor = await self._page(GrantRow, request)
        of_grants = select(ChatRow).where(col(ChatRow.id).in_({row.chat_id for row in rows}))
        chats = await self._db.read(lambda tx: {chat.id: chat for chat in tx.exec(of_grants)})
        grants = [self._grant(row, toolset, chats.get(row.chat_id or "")) for row in rows]
        return pb.ListGrantsResponse(items=grants, next_cursor=cursor)

    async def list_rules(self, request: pb.ListRulesRequest) -> pb.ListRulesResponse:
        toolset, rows, cursor = await self._page(RuleRow, request)
        return pb.ListRulesResponse(items=[self._rule(row, toolset) for row in rows], next_cursor=cursor)

    async def delete_grant(self, request: pb.DeleteGrantRequest) -> pb.DeleteGrantResponse:
        if not await self._delete(GrantRow, request.caller, request.grant_id):
            raise GrantNotFound(message="You have no Grant with this id.")
        return pb.DeleteGrantResponse()

    async def delete_rule(self, request: pb.DeleteRuleRequest) -> pb.DeleteRuleResponse:
        if not await self._delete(RuleRow, request.caller, request.rule_id):
            raise RuleNotFound(message="You have no Rule with this id.")
        return pb.DeleteRuleResponse()

    async def create_rule(self, request: pb.CreateRuleRequest) -> pb.CreateRuleResponse:
        user_id, connection_id, schema_json = (
            request.caller.user_id,
            request.connection_id,
            request.arguments_json,
        )
        toolset = await self._toolsets.of(request.caller, fresh=True)
        if connection_id not in toolset.offers:
            raise ConnectionNotFound(message="You have no connection with this id.")
        if schema_json:
            await check_schema(self._validator, user_id, schema_json)

        def add(tx: Tx) -> RuleRow:
            tx.lock(f"rules {connection_id}")
            count = select(func.count()).where(
                RuleRow.user_id == user_id, RuleRow.connection_id == connection_id
            )
            if tx.exec(count).one() >= MOST_RULES_PER_CONNECTION:
                message = f"A connection may have {MOST_RULES_PER_CONNECTION} Rules. Delete one first."
                raise RuleConflict(message=message, reason="LimitReached")
            rule = RuleRow(
                id=new_id(),
                user_id=user_id,
                connection_id=connection_id,
                effect=spellings(pb.Effect.DESCRIPTOR)[request.effect],
                endpoint_id=toolset.offers[connection_id].endpoint_id,
                slug=toolset.offers[connection_id].connection.slug,
                sealed_tool=b"",
                created_at=now(),
            )
            rule.tool.seal(self._sealer, request.tool)
            rule.arguments_json.seal(self._sealer, schema_json or None)
            tx.add(rule)
            self._audit.add(tx, request.caller, "rule.create", **audit_facts(self._sealer, rule, toolset))
            return rule

        rule = await self._db.write(add)
        if rule.effect == "deny":
            await self._check.narrowed(user_id)
        shown, app = self._rule(rule, toolset), toolset.by_connection.get(connection_id)
        names = Rule(rule.id, rule.effect, request.tool).names
        shown.covers.CopyFrom(
            ToolGlobs(items=[tool.own_name for tool in (app.tools if app else ()) if names(tool)])
        )
        return pb.CreateRuleResponse(rule=shown)

    async def _page(
        self, table: type[Row], request: pb.ListGrantsRequest | pb.ListRulesRequest
    ) -> tuple[Toolset, list[Row], str | None]:
        toolset = await self._toolsets.of(request.caller, fresh=True)
        query = select(table).where(
            table.user_id == toolset.user_id, col(table.connection_id).in_(toolset.offers)
        )
        rows, cursor = await self._db.read(
            lambda tx: newest_first(tx, query, table.id, request.limit, request.cursor)
        )
        return toolset, rows, cursor

    async def _delete(self, table: type[Row], caller: Caller, row_id: str) -> bool:
        toolset = await self._toolsets.of(caller)

        def remove(tx: Tx) -> bool:
            row = tx.exec(
                select(table).filter_by(id=row_id, user_id=caller.user_id).with_for_update()
            ).first()
            if row:
                tx.delete(row)
                action = "grant.delete" if isinstance(row, GrantRow) else "rule.delete"
                self._audit.add(tx, caller, action, **audit_facts(self._sealer, row, toolset))
            return row is not None

        if deleted := await self._db.write(remove):
            await self._check.narrowed(caller.user_id)
        return deleted

    async def _tidy(self, toolset: Toolset) -> None:
        """Drops the Grants and Rules of removed connections, and makes each lapse final."""
        await self._tidy_table(GrantRow, toolset)
        await self._tidy_table(RuleRow, toolset)

    async def _tidy_table(self, table: type[Row], toolset: Toolset) -> None:
        # A newer one may be for a connection or a definition that this toolset has not seen.
        older = (col(table.user_id) == toolset.user_id) & (col(table.created_at) < toolset.as_of)
        rows: Sequence[Row] = await self._db.read(lambda tx: tx.exec(select(table).where(older)).all())
        removed = {row.connection_id for row in rows} - toolset.offers.keys()
        lapsed = [
            row.id
            for row in rows
            if not row.lapsed and row.connection_id not in removed and _lapsed(row, toolset)
        ]

        def tidy(tx: Tx) -> None:
            tx.exec(delete(table).where(older, col(table.connection_id).in_(removed)))
            for row_id in lapsed:
                tx.exec(update(table).filter_by(id=row_id).values(lapsed=True))

        if removed or lapsed:
            await self._db.write(tidy)
            await self._check.narrowed(toolset.user_id)

    def _grant(self, row: GrantRow, toolset: Toolset, chat: ChatRow | None) -> pb.Grant:
        return pb.Grant(
            id=row.id,
            connection_id=row.connection_id,
            tool=row.tool.open(self._sealer),
            effect=_EFFECTS[row.effect],
            scope=pb.GRANT_SCOPE_CHAT if row.chat_id else pb.GRANT_SCOPE_LIFETIME,
            chat_id=row.chat_id,
            chat_title=chat.title.open_if_set(self._sealer) if chat else None,
            agent=agent_of(self._sealer, chat) if chat and row.view_of in (None, chat.agent_id) else None,
            from_view=row.view_of is not None,
            lapsed=_lapsed(row, toolset),
            created_at=row.created_at,
        )

    def _rule(self, row: RuleRow, toolset: Toolset) -> pb.Rule:
        return pb.Rule(
            id=row.id,
            connection_id=row.connection_id,
            tool=row.tool.open(self._sealer),
            arguments_json=row.arguments_json.open_if_set(self._sealer) or b"",
            effect=_EFFECTS[row.effect],
            lapsed=_lapsed(row, toolset),
            created_at=row.created_at,
        )


def _lapsed(row: GrantRow | RuleRow, toolset: Toolset) -> bool:
    if isinstance(row, GrantRow) and row.effect == "allow":
        tool = toolset.by_name.get(row.listed_name)
        if tool and tool.definition_id != row.definition_id:
            return True
    return row.has_lapsed(toolset.offers[row.connection_id].endpoint_id)
