"""Gathers what the capability check needs for a call. The check itself is in `decision.py`."""

from collections import Counter
from operator import attrgetter

from msgspec import Struct
from sqlalchemy import bindparam
from sqlmodel import col, select

from openbot_operations.permissions.arguments import rule_schema
from openbot_operations.permissions.decision import Policy, Verdict, decide
from openbot_operations.permissions.organization import OrganizationRules
from openbot_operations.permissions.rules import Grant, Rule
from openbot_operations.tables.permissions import GrantRow, RuleRow
from openbot_operations.tools import templates
from openbot_operations.tools.readings import readings
from openbot_operations.tools.resolved import ResolvedCall
from openbot_operations.tools.tool import Tool
from openbot_operations.validation.validator import SchemaValidator, Undecided
from openbot_protocol import jsontext
from openbot_protocol.wire import Json
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.connections.v1.offers_pb2 import Offer
from openbot_runtime.cache import TtlCache
from openbot_runtime.database import ReadTx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.node import Node

# Holds a user's id.
PERMISSIONS_NARROWED = "permissions.narrowed"

_NAME = attrgetter("name")
_OF_TOOL = select(GrantRow).where(
    GrantRow.user_id == bindparam("user"), col(GrantRow.listed_name).in_(bindparam("names", expanding=True))
)
# Two lookups, since an OR would read the tool's Grants in every Chat.
_GRANTS = (_OF_TOOL.filter_by(chat_id=None), _OF_TOOL.filter_by(chat_id=bindparam("chat")))
_RULES = select(RuleRow).filter_by(user_id=bindparam("user"), connection_id=bindparam("connection"))


class _Key(Struct, frozen=True):
    user_id: str
    connection_id: str
    endpoint_id: str
    listed_name: str
    # Of the other ways to the URI that it reads.
    other_names: tuple[str, ...]
    chat_id: str
    # Rises with each hint, which leaves the user's earlier entries to age out.
    generation: int


class CapabilityCheck:
    def __init__(self, node: Node, validator: SchemaValidator, organizations: OrganizationRules) -> None:
        self._node = node
        self._validator = validator
        self._organizations = organizations
        self._own = TtlCache(self._load)
        self._generations: Counter[str] = Counter()

    async def start(self) -> None:
        await self._node.bus.subscribe(PERMISSIONS_NARROWED, self._forget)

    async def narrowed(self, user_id: str) -> None:
        """Call once something is allowed no more. A new allow needs no hint: it is read before anyone is asked."""
        self._forget(user_id)
        await self._node.bus.broadcast(PERMISSIONS_NARROWED, user_id)

    def generation(self, user_id: str) -> int:
        """Changes whenever the user's Grants or Rules have narrowed."""
        return self._generations.get(user_id, 0) + self._generations.get("", 0)

    async def hides(self, caller: Caller, tool: Tool, offer: Offer) -> bool:
        return decide(
            caller, tool, Policy(await self._organizations.covering(caller.organization_id, offer, tool))
        ).hides

    async def verdict(
        self, caller: Caller, chat_id: str, call: ResolvedCall, *, approved: bool = False
    ) -> Verdict:
        """Only an allow may rest on what is remembered. Before it asks or denies, it reads afresh."""
        tool, offer, user_id = call.tool, call.offer, caller.user_id
        assert tool and offer
        others = tuple(map(_NAME, call.others))
        key = _Key(
            user_id,
            tool.connection_id,
            offer.endpoint_id,
            call.saved.name,
            others,
            chat_id,
            self.generation(user_id),
        )
        remembered = await self._own.get(key)
        verdict = await self._weigh(caller, call, remembered, approved)
        if verdict.effect != "allow":
            self._own.invalidate(key)
            if _ids(fresh := await self._own.get(key)) != _ids(remembered):
                return await self._weigh(caller, call, fresh, approved)
        return verdict

    async def _weigh(self, caller: Caller, call: ResolvedCall, own: Policy, approved: bool) -> Verdict:
        tool, offer, saved = call.tool, call.offer, call.saved
        assert tool and offer
        uri, others = saved.app.expanded_uri if tool.kind == "resourceTemplate" else None, call.others
        policy = Policy(
            await self._organizations.covering(caller.organization_id, offer, tool), own.grants, own.rules
        )
        matched = {
            rule.id
            for rule in (*policy.organization, *policy.rules)
            if rule.arguments and rule.names(tool, uri, others) and await self._matches(caller, rule, call)
        }
        return decide(
            caller,
            tool,
            policy,
            uri=uri,
            others=others,
            matched=matched,
            from_view=saved.from_view,
            approved=approved,
        )

    async def _matches(self, caller: Caller, rule: Rule, call: ResolvedCall) -> bool:
        """A Rule that cannot be evaluated may stop a call, and never lets one through."""
        assert rule.arguments
        try:
            for arguments in await _arguments_for(rule, call):
                text = call.saved.arguments_json if arguments is call.arguments else jsontext.dumps(arguments)
                if await self._validator.fits(caller.user_id, rule.arguments, arguments, text):
                    return True
        except Undecided:
            return rule.effect != "allow"
        return False

    async def _load(self, key: _Key) -> Policy:
        sealer = self._node.sealer

        def read(tx: ReadTx) -> Policy:
            values = {"user": key.user_id, "names": [key.listed_name, *key.other_names], "chat": key.chat_id}
            grants = [row for query in _GRANTS for row in tx.exec(query, params=values)]
            return Policy(
                grants=[
                    as_grant(row)
                    for row in grants
                    if row.effect == "deny"
                    or (row.listed_name == key.listed_name and not row.has_lapsed(key.endpoint_id))
                ],
                rules=own_rules(tx, sealer, key.user_id, key.connection_id, key.endpoint_id),
            )

        return await self._node.db.read(read)

    def _forget(self, user_id: str) -> None:
        self._generations[user_id] += 1


async def _arguments_for(rule: Rule, call: ResolvedCall) -> list[Json]:
    """A Rule for a template is about that template's arguments, however its URI is reached."""
    named = [each for each in call.others if each.kind == "resourceTemplate" and rule.names(each)]
    is_called = call.tool and call.tool.kind == "resourceTemplate" and rule.names(call.tool, call.uri)
    found = [call.arguments] if is_called or not named else []
    for template in named:
        is_own, pattern = template is call.tool, template.uri or ""
        # A reading without the query would lose the arguments that are in it.
        needs_query = "?" in pattern and "?" in call.uri
        uris = [each for each in readings(call.uri) if "?" in each or not needs_query]
        behind = await templates.arguments_behind(pattern, set(uris) - {call.uri} if is_own else uris)
        if not (behind or is_own):
            raise Undecided
        found += behind
    return found


def as_grant(row: GrantRow) -> Grant:
    return Grant(row.id, row.effect, row.definition_id, row.view_of)


def own_rules(tx: ReadTx, sealer: Sealer, user_id: str, connection_id: str, endpoint_id: str) -> list[Rule]:
    """Those in force for one of the user's connections."""
    return [
        Rule(
            row.id,
            row.effect,
            row.tool.open(sealer),
            rule_schema(row.arguments_json.open_if_set(sealer), row.effect),
            slug=row.slug,
        )
        for row in tx.exec(_RULES, params={"user": user_id, "connection": connection_id})
        if not row.has_lapsed(endpoint_id)
    ]


def _ids(policy: Policy) -> set[str]:
    return {grant.id for grant in policy.grants} | {rule.id for rule in policy.rules}
