"""The capability check, as a pure function. Nothing that an App says about itself counts."""

import fnmatch
import re
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from openbot.models.decisions import Decider
from openbot_operations.permissions.rules import Grant, Rule
from openbot_operations.tools.readings import plainest
from openbot_operations.tools.tool import Tool
from openbot_protos.common.v1.common_pb2 import Caller


class Policy(Struct, frozen=True):
    """What is in force for one connection. It may leave out whatever does not name the tool."""

    # The organization's, oldest first. A read rule is one whose effect is `read`.
    organization: Sequence[Rule] = ()
    grants: Sequence[Grant] = ()
    rules: Sequence[Rule] = ()


class Verdict(Struct, frozen=True):
    effect: Literal["allow", "deny", "ask"]
    # None when the user is asked only because nothing else applies.
    by: Decider | None = None
    # The Grant or the Rule.
    id: str | None = None
    # Which of an agent's limits denied it.
    limit: Literal["tools", "unattended", "paused"] | None = None
    # No call to this tool could be allowed, so the caller is not shown it.
    hides: bool = False
    # The group that answers in the user's place.
    approvers: str | None = None
    # It changes nothing, so a lost reply leaves no doubt.
    is_read: bool = False


def decide(
    caller: Caller,
    tool: Tool,
    policy: Policy,
    *,
    uri: str | None = None,
    others: Sequence[Tool] = (),
    matched: Container[str] = (),
    from_view: bool = False,
    approved: bool = False,
) -> Verdict:
    """`uri` and `others` are as `Rule.names` takes them.

    `matched` has each Rule whose schema the arguments match.
    `approved` says that a person has allowed this very call, which answers an `ask` and nothing else.
    """
    limits = caller.limits
    if limits.HasField("tools") and (denial := _beyond(tuple(limits.tools.items), tool, uri, others)):
        return denial

    def covers(rule: Rule) -> bool:
        return (
            rule.binds(caller)
            and rule.names(tool, uri, others)
            and (rule.arguments is None or rule.id in matched)
        )

    organization = list(filter(covers, policy.organization))
    sources: list[tuple[Decider, Sequence[Rule | Grant]]] = [
        ("organization", organization),
        ("grant", [grant for grant in policy.grants if grant.covers(caller, tool, from_view)]),
        ("rule", [rule for rule in policy.rules if covers(rule)]),
    ]
    # By effect: whose is the first that covers the call, and its id.
    first: dict[str, tuple[Decider, str]] = {}
    for by, found in sources:
        for each in found:
            first.setdefault(each.effect, (by, each.id))

    if deny := first.get("deny"):
        whole = any(r.effect == "deny" and r.arguments is None and r.names(tool) for r in organization)
        return Verdict("deny", *deny, hides=whole)

    if limits.paused:
        return Verdict("deny", "agent", limit="paused")

    is_read = tool.kind != "tool" or any(rule.effect == "read" for rule in organization)
    if asks := [rule for rule in organization if rule.effect == "ask"]:
        ask = next((rule for rule in asks if rule.approvers), asks[0])
        asking = Verdict("ask", "organization", ask.id, approvers=ask.approvers)
    elif is_read and not approved:
        return Verdict("allow", "read", is_read=True)
    elif not approved and (allow := first.get("allow")):
        return Verdict("allow", *allow)
    else:
        asking = Verdict("ask")

    if approved:
        return Verdict("allow", "person", is_read=is_read)
    return Verdict("deny", "agent", limit="unattended") if limits.unattended else asking


def _beyond(given: tuple[str, ...], tool: Tool, uri: str | None, others: Sequence[Tool]) -> Verdict | None:
    """A denial, unless the call is within the tools that its agent was given."""
    is_given = _any_of(given).match
    if not is_given(tool.alias):
        return Verdict("deny", "agent", limit="tools", hides=True)
    if any(not is_given(each.alias) and _is_read_through(each, tool, uri) for each in others):
        return Verdict("deny", "agent", limit="tools")
    return None


def _is_read_through(other: Tool, tool: Tool, uri: str | None) -> bool:
    """Whether the call reads a resource that the App lists under another name."""
    is_another = other.kind == "resource" and other.name != tool.name
    return is_another and plainest(other.uri or "") == plainest(uri or tool.uri or "")


@lru_cache(maxsize=1024)
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
