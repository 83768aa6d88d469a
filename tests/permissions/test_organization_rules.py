"""An organization's Rules come before its members' own."""

import json
from urllib.parse import urlsplit

import pytest

from tests.mcp_endpoint.agent import Agent
from tests.organizations.team import Team
from tests.support.audit import audit
from tests.support.calls import add_rule, approve, call, new_chat, operation, text_of, tool_name, tools
from tests.support.connections import connect
from tests.support.mock_app import MockApp
from tests.support.users import eventually, key

RULES, SETTINGS = "/v1/organization/rules", "/v1/organization/settings"


@pytest.fixture
def team(hub):
    return Team(hub)


@pytest.fixture
def user(team):
    return team.member("Mia")


def rule(team, effect, tool="echo", app="*", **fields):
    return team.admin.post(RULES, {"app": app, "tool": tool, "effect": effect, **fields}, status=201)


def answer(person, state, status=202, **fields):
    body = {"commandKey": key(), "decision": "allow", **fields}
    return person.post(f"/v1/requests/{state['requestId']}", body, status=status)


def test_a_deny_beats_everything_and_hides_what_it_covers_whole(team, user, app, chat, trust):
    app.add_tool("pay")
    trust()
    name = tool_name(user, chat, "echo")
    rule(team, "allow", "*")
    whole = rule(team, "deny")
    rule(team, "deny", "pay", arguments={"properties": {"n": {"minimum": 100}}, "required": ["n"]})

    assert "echo" not in json.dumps([tools(user, chat), Agent(user.with_token()).tools()])
    decision = operation(user, call(user, chat, name))["decision"]
    assert (decision["by"], decision["id"]) == ("organization", whole["id"])
    assert [call(user, chat, "pay", {"n": n})["status"] for n in (1, 100, "100")] == [
        "completed",
        "failed",
        "failed",
    ]

    team.admin.delete(f"{RULES}/{whole['id']}", status=204)
    assert call(user, chat, "echo")["status"] == "completed"
    changes = [each["action"] for each in audit(team.admin, tool="echo") if each["action"] != "call"]
    assert changes == ["organization_rule.create", "organization_rule.delete"]


@pytest.mark.one_process_only
def test_an_ask_asks_whatever_the_grants_and_an_allow_skips_asking(team, user, app, chat):
    app.add_tool("free")
    app.add_prompt("plan")
    connection = connect(user, app)
    rule(team, "allow", "*")
    rule(team, "ask")
    rule(team, "ask", "plan")
    team.admin.patch(SETTINGS, {"appReadRules": [{"url": app.card_url, "tool": "echo"}]})

    assert approve(user, call(user, chat, "echo"), "lifetime")["status"] == "completed"

    for asked in (call(user, chat, "echo"), call(user, chat, "plan")):
        assert user.get(f"/v1/requests/{asked['requestId']}")["alwaysAsks"]
    assert operation(user, call(user, chat, "free"))["decision"]["by"] == "organization"
    add_rule(user, connection, "free", "deny")
    assert operation(user, call(user, chat, "free"))["decision"]["by"] == "rule"


def test_approvers_answer_in_the_members_place(hub, team, user, app, chat, trust):
    trust()
    approver, colleague = team.member("Abe"), team.member()
    group = team.group("Finance", approver, user)
    rule(team, "ask", approvers="finance")

    waiting = call(user, chat, "echo", {"n": 5})

    assert next(approver.stream("/v1/events", {"Last-Event-ID": "1"}))["requestId"] == waiting["requestId"]
    (theirs,), (own,) = (each.get("/v1/requests?status=pending")["items"] for each in (approver, user))
    assert (theirs["arguments"], theirs["user"]["name"], theirs["approvers"]) == ({"n": 5}, "Mia", "Finance")
    assert (theirs["canAnswer"], own["canAnswer"]) == (True, False)
    answer(user, waiting, 403)
    answer(approver.with_token(), waiting, 403)
    assert approver.with_token().get("/v1/requests")["items"] == []
    for outsider in (colleague, team.admin, hub.admin):
        answer(outsider, waiting, 404)
    approver.get(f"/v1/app-operations/{waiting['operationId']}", status=404)
    assert not app.calls()

    answer(approver, waiting, scope="lifetime")

    done = operation(user, waiting)
    assert (done["status"], done["decision"]["userId"]) == ("completed", approver.id)
    assert user.get("/v1/grants")["items"] == approver.get("/v1/grants")["items"] == []
    (item,) = audit(team.admin, action="call")
    assert (item["user"]["id"], item["decision"]["userName"]) == (user.id, "Abe")

    second = call(user, chat, "echo", command_key="second")
    answer(approver, second, decision="deny", reason="Over budget")
    assert "Over budget" in text_of(call(user, chat, "echo", command_key="second"))
    third = call(user, chat, "echo")
    team.admin.delete(f"/v1/organization/groups/{group['id']}/members/{approver.id}")
    answer(approver, third, 404)


def test_an_approval_is_not_used_again_for_a_retry(team, user, app, connection, chat):
    approver = team.member()
    rule(team, "ask", approvers=team.group("Finance", approver)["id"])
    waiting = call(user, chat, "echo")
    app.answer_next("echo", 500, after_running=True)
    answer(approver, waiting)
    assert operation(user, waiting)["status"] == "outcome_unknown"

    user.command("POST", f"/v1/executions/{waiting['executionId']}/decisions", attempt=1, answer="retry")

    assert (operation(user, waiting)["waitingFor"], len(app.calls())) == ("approval", 1)
    (request,) = approver.get("/v1/requests?status=pending")["items"]
    assert (request["decision"], request["answeredAt"]) == (None, None)
    answer(approver, waiting)
    assert (operation(user, waiting)["status"], len(app.calls())) == ("completed", 2)


def test_a_pending_request_follows_the_rules_to_its_approvers_and_back(team, user, connection, chat):
    approver, waiting = team.member(), call(user, chat, "echo")

    made = rule(team, "ask", approvers=team.group("Finance", approver)["id"])

    eventually(lambda: approver.get("/v1/requests?status=pending")["items"])
    answer(user, waiting, 403)
    team.admin.delete(f"{RULES}/{made['id']}")
    answer(approver, waiting, 404)
    assert approve(user, waiting)["status"] == "completed"


def test_a_rule_for_a_group_binds_and_is_shown_to_only_its_members(hub, team, user, app, chat, trust):
    trust()
    group = team.group("Interns")
    for_all = rule(team, "allow", "other", f"{app.url}?key=0123456789abcdef0123456789abcdef")
    for_interns = rule(team, "deny", groups=["Interns"])
    name = tool_name(user, chat, "echo")
    assert [each["id"] for each in user.get(RULES)["items"]] == [for_all["id"]]
    team.admin.patch(SETTINGS, {"appReadRules": [{"url": for_all["app"], "tool": "other"}]})
    shown = [user.get(RULES), user.get(SETTINGS), team.admin.with_token().get(SETTINGS), audit(team.admin)]
    assert "0123456789abcdef" not in json.dumps(shown)
    assert call(user, chat, name)["status"] == "completed"

    team.admin.put(f"/v1/organization/groups/{group['id']}/members/{user.id}")

    assert call(user, chat, name)["failure"]["category"] == "Denied"
    assert user.get(RULES, limit=1) == {"items": [for_interns], "nextCursor": for_interns["id"]}
    assert hub.admin.get(RULES, organizationId=user.organization_id)["items"] == [for_interns, for_all]


@pytest.mark.one_process_only
@pytest.mark.parametrize("named_by", ["slug", "card", "endpoint", "origin", "read rule"])
def test_a_rule_covers_an_app_however_it_was_connected(team, user, app, chat, named_by):
    shared = {"slug": "crm", "name": "CRM", "url": app.url}
    team.admin.post("/v1/organization/apps", shared, status=201)
    ways = [connect(user, app), connect(user, app, manual=True)]
    ways += [each for each in user.get("/v1/connections")["items"] if each["slug"] == "crm"]
    origin = "://".join(urlsplit(app.url)[:2])
    if named_by == "read rule":
        team.admin.patch(SETTINGS, {"appReadRules": [{"url": app.card_url, "tool": "echo"}]})
    else:
        names = {"slug": "crm", "card": app.card_url, "endpoint": app.url, "origin": f" {origin.upper()}/ "}
        rule(team, "allow", app=names[named_by])

    with MockApp() as other:
        ways.append(connect(user, other))
        statuses = [call(user, chat, tool_name(user, chat, "echo", each))["status"] for each in ways]

    assert statuses == ["completed"] * 3 + ["waiting"]


@pytest.mark.one_process_only
@pytest.mark.parametrize("named_by", ["slug", "*", "endpoint", "endpoint, not shared"])
def test_a_members_own_slug_does_not_get_round_a_readable_name(team, user, app, chat, named_by):
    long = "wipe_" + "all_" * 8
    for name in ("wipe", long, "refund"):
        app.add_tool(name)
    if named_by != "endpoint, not shared":
        team.admin.post("/v1/organization/apps", {"slug": "erp", "name": "ERP", "url": app.url}, status=201)
    for effect, tool in (("deny", "erp__wipe"), ("deny", f"erp__{long}"), ("ask", "erp__ref*")):
        rule(team, effect, tool, {"slug": "erp", "*": "*"}.get(named_by, app.url))
    add_rule(user, mine := connect(user, app, manual=True, slug="a-much-longer-slug"))

    listed = {each["app"]["name"] for each in tools(user, chat) if each.get("alias", "").startswith("a-much")}
    assert "echo" in listed and not listed & {"wipe", long}
    assert call(user, chat, "a-much-longer-slug__wipe")["failure"]["category"] == "Denied"
    states = [call(user, chat, tool_name(user, chat, name, mine)) for name in ("refund", "echo")]
    assert [state["status"] for state in states] == ["waiting", "completed"]


@pytest.mark.one_process_only
def test_a_deny_of_an_apps_own_names_with_two_underscores_spares_its_others(team, user, app, chat):
    for name in ("git__push", "mail__send"):
        app.add_tool(name)
    rule(team, "deny", "git__*", app.url)
    connect(user, app, slug="all")

    listed = {each.get("alias") for each in tools(user, chat)}
    assert "all__mail__send" in listed and "all__git__push" not in listed


@pytest.mark.one_process_only
def test_a_members_own_slug_gets_nothing_that_is_allowed_to_another_app(team, user, app):
    rule(team, "allow", "*", "crm")
    rule(team, "allow", "crm__*")
    connect(user, app, slug="crm")

    assert call(user, new_chat(user), "echo")["waitingFor"] == "approval"


@pytest.mark.one_process_only
@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"app": "two words"}, "app"),
        ({"app": "*.example.com"}, "app"),
        ({"groups": ["Nobody"]}, "groups"),
        ({"effect": "ask", "approvers": "Nobody"}, "approvers"),
        ({"approvers": "Anyone"}, "approvers"),
        ({"arguments": {"maximun": 3}}, "arguments"),
    ],
)
def test_a_rule_that_would_not_do_what_it_says_is_refused(team, fields, path):
    refused = team.admin.post(RULES, {"app": "*", "tool": "*", "effect": "deny", **fields}, status=400)
    assert refused["issues"][0]["path"] == path
