"""Grants and Rules as the capability check weighs them: which calls each one covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote

from openbot_operations.tools.readings import readings
from openbot_operations.tools.tool import Tool
from openbot_operations.validation.validator import Schema
from openbot_protos.common.v1.common_pb2 import Caller


@dataclass(frozen=True, repr=False)
class Rule:
    id: str
    # `allow` or `deny`. An organization also has `ask` and `read`.
    effect: str
    glob: str
    arguments: Schema | None = None
    # The ids of the groups that it binds. Empty for everyone.
    groups: frozenset[str] = frozenset()
    approvers: str | None = None
    # Whether `slug__*` names tools too. Not for an organization's allow, since a member chooses the slug.
    by_alias: bool = True
    # The slug that its author knew the App by, which the connection may not have.
    slug: str | None = None
    # Where that is not certain, `glob` may mean an App's own names that have `__` in them.
    is_slug_certain: bool = True

    def binds(self, caller: Caller) -> bool:
        return not self.groups or not self.groups.isdisjoint(caller.group_ids)

    def names(self, tool: Tool, uri: str | None = None, others: Sequence[Tool] = ()) -> bool:
        """`uri` is what a template expands to. `others` lead to the same URI, so what stops them stops this."""
        if others and self.effect in ("deny", "ask") and any(map(self.names, others)):
            return True
        if (
            self.by_alias
            and "__" in self.glob
            and any(fnmatchcase(each, self.glob) for each in self._aliases(tool))
        ):
            return True
        if self.glob in (tool.name, tool.own_name, tool.uri) or fnmatchcase(tool.own_name, self.glob):
            return True
        return any(
            fnmatchcase(reading.casefold(), glob.casefold())
            for each in filter(None, (tool.uri, uri))
            for glob in {self.glob, unquote(self.glob)}
            for reading in readings(each)
        )

    def _aliases(self, tool: Tool) -> list[str]:
        if (
            self.slug is None
            or self.slug == tool.slug
            or ("__" in tool.own_name and not self.is_slug_certain)
        ):
            return [tool.alias]
        return [tool.alias, *tool.aliases_under(self.slug)]


@dataclass(frozen=True, repr=False)
class Grant:
    """One of those for the call's tool, or a deny of another way to its URI, in its Chat or in every Chat."""

    id: str
    effect: str
    definition_id: str
    # Set if it was given to a view's call: the agent that relayed the call, or "" for the user.
    view_of: str | None = None

    def covers(self, caller: Caller, tool: Tool, from_view: bool) -> bool:
        if self.view_of is not None and not (from_view and self.view_of == caller.agent.id):
            return False
        return self.effect == "deny" or self.definition_id == tool.definition_id
