"""The Rules that each organization holds its members to, ready for the capability check."""

import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from sqlmodel import select

from openbot_operations.permissions.arguments import rule_schema
from openbot_operations.permissions.rules import Rule
from openbot_operations.tables.permissions import OrganizationRuleRow
from openbot_operations.tools.tool import Tool
from openbot_protos.authz.v1.directory_pb2 import GetOrganizationPolicyResponse
from openbot_protos.connections.v1.offers_pb2 import Offer
from openbot_protos.operations.v1.organization_rules_pb2 import OrganizationEffect, OrganizationRule
from openbot_runtime.cache import TtlCache
from openbot_runtime.convert import spellings
from openbot_runtime.database import ReadTx
from openbot_runtime.named_apps import NamedApps, resolve_apps
from openbot_runtime.node import Node
from openbot_runtime.scopes import on_connections_changed

# Holds an organization's id.
ORGANIZATION_RULES_CHANGED = "organization-rules.changed"
EFFECTS = spellings(OrganizationEffect.DESCRIPTOR)

_SLUG = re.compile(r"[a-z0-9-]+")


class _AppRule(NamedTuple):
    app: str
    rule: Rule

    @property
    def slug(self) -> str | None:
        """Its App's, or else the one with which its `tool` begins, if `tool` may be a readable name."""
        start, is_readable, _ = self.rule.glob.partition("__")
        slugs = filter(_SLUG.fullmatch, (self.app, start))
        return next(slugs, None) if is_readable and self.rule.by_alias else None

    def as_applied_to(self, names: set[str]) -> Rule:
        """For a connection that has these names of Apps. Its member's choice of slug must not get round the Rule."""
        if self.slug is None or (self.app == "*" and self.slug not in names):
            return self.rule
        return replace(self.rule, slug=self.slug, is_slug_certain=self.slug in names)


class _Snapshot:
    """One organization's Rules for a few seconds, and what has been worked out from them meanwhile."""

    def __init__(
        self, rules: list[_AppRule], apps: NamedApps, settings: GetOrganizationPolicyResponse
    ) -> None:
        self.settings = settings
        self._rules = rules
        self._apps = apps
        self._by_connection: dict[tuple[str, str], list[Rule]] = {}
        self._by_tool: dict[tuple[str, str], list[Rule]] = {}

    def covering(self, offer: Offer) -> list[Rule]:
        key = (offer.connection.id, offer.endpoint_id)
        if key not in self._by_connection:
            names = self._apps.names_of(offer)
            self._by_connection[key] = [
                each.as_applied_to(names) for each in self._rules if each.app in names
            ]
        return self._by_connection[key]

    def naming(self, offer: Offer, tool: Tool) -> list[Rule]:
        key = (tool.name, offer.endpoint_id)
        if key not in self._by_tool:
            self._by_tool[key] = [rule for rule in self.covering(offer) if rule.names(tool)]
        return self._by_tool[key]


class OrganizationRules:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._snapshots = TtlCache(self._load)
        # Opening a Rule compiles its schema, so that is not done again every few seconds.
        self._opened = lru_cache(maxsize=20_000)(self._open)

    async def start(self) -> None:
        await self._node.bus.subscribe(ORGANIZATION_RULES_CHANGED, self._snapshots.on_hint)
        await on_connections_changed(
            self._node.bus, lambda user_id: None if user_id else self._snapshots.clear()
        )

    async def changed(self, organization_id: str) -> None:
        self._snapshots.invalidate(organization_id)
        await self._node.bus.broadcast(ORGANIZATION_RULES_CHANGED, organization_id)

    async def covering(self, organization_id: str, offer: Offer, tool: Tool | None = None) -> list[Rule]:
        """Those for this App, oldest first, whoever they bind. With `tool`, it may leave out those for others."""
        snapshot = await self._snapshots.get(organization_id)
        # Read rules are settings, which have their own age. The two ages must not add up.
        if (settings := await self._node.directory.organization(organization_id)) is not snapshot.settings:
            if settings.read_rules != snapshot.settings.read_rules:
                self._snapshots.invalidate(organization_id)
                snapshot = await self._snapshots.get(organization_id)
            snapshot.settings = settings
        return snapshot.naming(offer, tool) if tool and tool.uri is None else snapshot.covering(offer)

    async def _load(self, organization_id: str) -> _Snapshot:
        rules = [
            self._opened(*row)
            for row in await self._node.db.read(partial(sealed_rules, organization_id=organization_id))
        ]
        settings = await self._node.directory.organization(organization_id)
        rules += [
            _AppRule(read.url, Rule("", "read", read.tool, by_alias=False)) for read in settings.read_rules
        ]
        names = [name for each in rules for name in (each.app, each.slug) if name]
        return _Snapshot(rules, await resolve_apps(self._node, organization_id, names), settings)

    def _open(self, rule_id: str, sealed: bytes) -> _AppRule:
        saved = OrganizationRuleRow.rule.open_for(self._node.sealer, sealed, id=rule_id)
        return _AppRule(saved.app, as_rule(saved))


def as_rule(saved: OrganizationRule) -> Rule:
    effect = EFFECTS[saved.effect]
    arguments = rule_schema(saved.arguments_json, effect)
    groups, approvers = frozenset(saved.groups), saved.approvers or None
    return Rule(saved.id, effect, saved.tool, arguments, groups, approvers, by_alias=effect != "allow")


def sealed_rules(tx: ReadTx, organization_id: str) -> list[tuple[str, bytes]]:
    query = select(OrganizationRuleRow.id, OrganizationRuleRow.sealed_rule).filter_by(
        organization_id=organization_id
    )
    return list(tx.exec(query.order_by(OrganizationRuleRow.id)))
