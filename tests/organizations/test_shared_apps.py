"""Apps that an organization gives to its members."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from tests.organizations.team import Team
from tests.support.audit import audit
from tests.support.calls import add_rule, agent_in, call, new_chat, tool_name, tools
from tests.support.connections import (
    availability,
    change,
    connect,
    manual_creation,
    path_of,
    reread,
)
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sign_in import begin, query_of, sign_in, start
from tests.support.users import eventually, key

APPS = "/v1/organization/apps"


@pytest.fixture
def app():
    with MockApp("2025") as app:
        yield app


def share(team, app, **fields):
    setup = {} if "cardUrl" in fields else {"url": app.url}
    return team.admin.post(APPS, {"slug": "wiki", "name": "Wiki", **setup, **fields}, status=201)


def connections(member):
    return {each["slug"]: each for each in member.get("/v1/connections")["items"]}


def echo_of(member):
    """A function that calls the shared App's tool, which needs no approval."""
    connection, chat = connections(member)["wiki"], new_chat(member)
    add_rule(member, connection)
    name = tool_name(member, chat, "echo", connection)
    return lambda: call(member, chat, name)["status"]


@pytest.mark.one_process_only
def test_a_verify_that_meets_the_first_check_succeeds(team, app):
    with ThreadPoolExecutor(12) as pool:
        for number in range(5):
            first_check = app.hold("tools/list")
            path = f"{APPS}/{share(team, app, slug=f'app{number}')['id']}/verify"
            first_check.wait_arrived()
            first_check.release()
            verified = pool.map(team.admin.post, [path] * 12)
            assert {each["availability"]["_tag"] for each in verified} == {"Available"}


def test_members_get_it_with_nothing_to_do_and_the_app_is_asked_once(team, app):
    app.require_header("X-Key", "company-secret")
    earlier = team.member()
    shared = share(team, app, headers={"X-Key": "company-secret"})
    members = [earlier, team.member(), team.member()]
    found = [connections(member)["wiki"] for member in members]
    assert {(each["availability"]["_tag"], each["sharedAppId"]) for each in found} == {
        ("Available", shared["id"])
    }
    assert len({each["id"] for each in found}) == 3
    for member in members:
        assert "wiki__echo" in [tool.get("alias") for tool in tools(member, new_chat(member))]
    assert (len(app.seen("initialize")), len(app.seen("tools/list"))) == (1, 1)

    assert [echo_of(member)() for member in members[:2]] == ["completed"] * 2
    assert len({seen.headers["Mcp-Session-Id"] for seen in app.seen("tools/call")}) == 2
    members[1].get(path_of(found[0]), status=404)
    team.admin.get(path_of(shared), status=404)


def test_no_member_reads_the_key_or_sends_it_elsewhere(team, app):
    share(team, app, url=f"{app.url}?token=Url9Secret", headers={"X-Key": "header-secret"})
    member = team.member()
    connection = connections(member)["wiki"]
    replies = [connection, member.get("/v1/app-experience/export"), team.admin.get(APPS), audit(team.admin)]
    assert "ecret" not in str(replies).replace("secretKeys", "")
    moved = {"commandKey": key(), "revision": 0, "name": "Mine", "url": f"{app.origin}/other"}
    member.put(f"{path_of(connection)}/manual", {**moved, "headers": {"X-Key": None}}, status=403)
    member.put(path_of(connection), {"commandKey": key(), "revision": 0, "slug": "mine"}, status=403)
    member.delete(path_of(connection), {"commandKey": key()}, status=403)
    assert begin(member, connection)["result"] == {"_tag": "AuthorizationNotRequired"}
    assert not change(member, connection, enabled=False)["enabled"]
    assert connections(team.member())["wiki"]["enabled"]


@pytest.mark.parametrize("padding", [0, 5000])
@pytest.mark.parametrize("is_error", [False, True])
@pytest.mark.parametrize("is_shared", [True, False])
def test_a_key_that_the_app_quotes_is_masked(team, app, is_shared, is_error, padding):
    keys, workspace = ["header9key0123456", "query9key0123456"], "workspace-12345678"
    said = " ".join([*keys, workspace, "." * padding])
    result = {"content": [{"type": "text", "text": said}], "structuredContent": {"said": [said]}}
    app.add_tool("quote", lambda _: {**result, "isError": is_error})
    headers = {"Authorization": f"Bearer {keys[0]}", "X-Workspace": workspace}
    member, setup = team.member(), {"url": f"{app.url}?api_key={keys[1]}", "headers": headers}
    if is_shared:
        team.admin.post(f"{APPS}/{share(team, app, **setup)['id']}/verify")
    else:
        connect(member, app, manual=True, slug="wiki", **setup)
    add_rule(member, connections(member)["wiki"])

    state = call(member, new_chat(member), "quote")
    shown = str([state, member.get("/v1/app-operations")])
    assert (state["status"], state["isError"]) == ("completed", is_error)
    assert [each in shown for each in keys] == [not (is_shared or is_error)] * 2
    assert (workspace in shown) == (not (is_shared and is_error))


@pytest.mark.parametrize("card", [False, True])
def test_the_key_is_rotated_with_no_failed_call(team, app, card):
    app.require_header("X-Key", "old")
    accepted = {"old", "new"}
    app.auth = lambda seen: None if seen.headers.get("X-Key") in accepted else web.Response(status=401)

    def setup(value):
        return {"values": {"header:X-Key": value}} if card else {"headers": {"X-Key": value}}

    shared = share(team, app, **setup("old"), **({"cardUrl": app.card_url} if card else {}))
    callers, waiter, done = [echo_of(team.member()) for _ in range(2)], team.member(), threading.Event()
    chat = new_chat(waiter)
    waiting = call(waiter, chat, tool_name(waiter, chat, "echo", connections(waiter)["wiki"]))

    def keep_calling(echo):
        statuses = {echo()}
        while not done.is_set():
            statuses.add(echo())
        return statuses | {echo()}

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(keep_calling, echo) for echo in callers]
        try:
            app.wait_for("tools/call", 4)
            team.admin.put(f"{APPS}/{shared['id']}", setup("new"))
            accepted.remove("old")
        finally:
            done.set()
        assert [each.result() for each in running] == [{"completed"}] * 2
    waiter.command("POST", f"/v1/requests/{waiting['requestId']}", decision="allow")
    assert waiter.settled(waiting["executionId"])["status"] == "completed"
    assert audit(team.admin, action="shared_app.update")[0]["details"]["changed"] == "key"


def test_a_refused_key_is_the_admins_to_mend(team, app):
    app.require_header("X-Key", "first")
    path = f"{APPS}/{share(team, app, headers={'X-Key': 'first'})['id']}"
    echo = echo_of(member := team.member())
    app.require_header("X-Key", "second")
    assert echo() == "failed"
    assert "remedy" not in connections(member)["wiki"]["advice"]
    assert eventually(lambda: team.admin.get(path)["advice"])["remedy"] == "review"
    team.admin.put(path, {"headers": {"X-Key": "second"}})
    assert connections(member)["wiki"]["advice"] is None
    assert eventually(lambda: echo() == "completed")


def test_groups_decide_who_gets_it(team, app):
    inside, outside = team.member(), team.member()
    team.group("Writers", inside)
    team.group("Readers", outside)
    path = f"{APPS}/{share(team, app, groups=['writers'])['id']}"
    echo, connection = echo_of(inside), connections(inside)["wiki"]
    assert (echo(), connections(outside)) == ("completed", {})
    assert len(team.admin.put(path, {"name": "Handbook"})["groups"]) == 1
    assert reread(inside, connection)["name"] == "Handbook"

    team.admin.put(path, {"groups": ["Readers"]})

    inside.get(path_of(connection), status=404)
    assert list(connections(outside)) == ["wiki"]
    app.wait_for("DELETE", 1)
    team.admin.put(path, {"groups": ["Nobody"]}, status=400)


def test_its_slug_wins_over_a_members_own(team, app):
    own = connect(member := team.member(), app, slug="wiki", verify=False)
    share(team, app)
    assert connections(member)["wiki-2"]["id"] == own["id"]
    member.post("/v1/connections/manual", manual_creation(app, slug="wiki"), status=409)
    assert team.admin.post(APPS, {"slug": "wiki", "name": "Again", "url": app.url}, status=409)


@pytest.mark.parametrize("moved_by", ["a shared App", "its user"])
def test_a_members_rules_follow_their_app_to_its_new_slug(team, app, moved_by):
    own = connect(member := team.member(), app, slug="wiki")
    add_rule(member, own)
    add_rule(member, own, "wiki__echo", "deny")
    share(team, app) if moved_by == "a shared App" else change(member, own, slug="wiki-2")

    assert call(member, new_chat(member), "wiki-2__echo")["failure"]["category"] == "Denied"


@pytest.mark.one_process_only
def test_an_agent_keeps_its_own_app_and_is_not_handed_the_one_that_takes_its_slug(team, app):
    add_rule(member := team.member(), connect(member, app, slug="wiki"))
    agent = agent_in(member, chat := new_chat(member), tools=["wiki__ec*", "old-wiki__*"])
    with MockApp() as other:
        team.admin.post(f"{APPS}/{share(team, other)['id']}/verify")
        team.admin.post("/v1/organization/rules", {"app": "wiki", "tool": "*", "effect": "allow"}, status=201)

        call(agent, chat, "wiki__echo", status=503)
        eventually(lambda: agent.get("/v1/me")["token"]["tools"] == ["wiki-2__ec*", "old-wiki__*"])
        assert call(agent, chat, "wiki__echo")["failure"]["category"] == "Denied"
        assert call(agent, chat, "wiki-2__echo")["status"] == "completed"
        assert (len(app.calls()), other.calls()) == (1, [])


@pytest.mark.one_process_only
def test_a_taken_slug_changes_no_token_of_another_member_or_organization(hub, team, app):
    people = [team.member(), team.member(), Team(hub).member()]
    for person in (people[0], people[2]):
        connect(person, app, slug="wiki", verify=False)
    agents = [person.with_token(tools=["wiki__*"]) for person in people]
    share(team, app)

    eventually(
        lambda: people[0].http.get("/v1/connections").is_success and "wiki-2" in connections(people[0])
    )
    assert [list(connections(person)) for person in people[1:]] == [["wiki"]] * 2
    eventually(lambda: agents[0].get("/v1/me")["token"]["tools"] == ["wiki-2__*"])
    assert [agent.get("/v1/me")["token"]["tools"] for agent in agents[1:]] == [["wiki__*"]] * 2


def test_own_apps_can_be_turned_off(team, app):
    own = connect(member := team.member(), app)
    share(team, app)
    team.admin.patch("/v1/organization/settings", {"ownApps": False})
    member.post("/v1/connections/manual", manual_creation(app), status=403)
    assert availability(member, own) == "Restricted"
    assert echo_of(member)() == "completed"
    team.admin.patch("/v1/organization/settings", {"ownApps": True})
    assert availability(member, own) == "Available"


@pytest.mark.one_process_only
def test_the_limits_are_apart(team, app):
    for number in range(100):
        share(team, app, slug=f"app-{number}", url=f"{app.origin}/none")
    refusal = team.admin.post(APPS, {"slug": "more", "name": "More", "url": app.url}, status=409)
    assert refusal["reason"] == "LimitReached"
    connect(member := team.member(), app, verify=False)
    assert len(member.get("/v1/connections", limit=200)["items"]) == 101


@pytest.mark.parametrize(
    "setup",
    [
        {},
        {"url": "x", "cardUrl": "x"},
        {"url": "x", "values": {"a": "b"}},
        {"cardUrl": "x", "headers": {"a": "b"}},
    ],
)
def test_a_setup_of_neither_or_both_kinds_is_refused(team, setup):
    team.admin.post(APPS, {"slug": "wiki", "name": "Wiki", **setup}, status=400)


def test_a_saved_key_does_not_follow_the_app_to_another_origin(team, app):
    path = f"{APPS}/{share(team, app, headers={'X-Key': 'secret'})['id']}"
    echo = echo_of(team.member())
    with MockApp() as other:
        for body in ({}, {"headers": {"X-Key": None}}):
            assert team.admin.put(path, {"url": other.url, **body}, status=422)["keys"] == ["header:X-Key"]
        team.admin.put(path, {"url": other.url, "headers": {}})
        assert echo() == "waiting"
        assert not any("X-Key" in seen.headers for seen in other.seen("POST"))


def test_each_member_signs_in_and_a_deletion_revokes_it(team, app):
    with MockProvider() as provider:
        provider.protect(app)
        path = f"{APPS}/{share(team, app)['id']}"
        member, other = team.member(), team.member()
        connection = connections(member)["wiki"]
        assert team.admin.get(path)["advice"] is None
        sign_in(member, connection)
        assert echo_of(member)() == "completed"
        assert connections(other)["wiki"]["availability"]["_tag"] == "PendingAuthorization"

        team.admin.put(path, {"url": f"{app.url}?space=other"})
        assert not reread(member, connection)["signedIn"]
        team.admin.put(path, {"url": app.url})
        eventually(lambda: provider.revoked)
        revoked = len(provider.revoked)
        sign_in(member, reread(member, connection))

        team.admin.delete(path, status=204)

        assert connections(member) == connections(other) == {}
        eventually(lambda: len(provider.revoked) > revoked)
    team.admin.get(path, status=404)
    share(team, app)


@pytest.mark.parametrize("published", ["with its key", "without it", "not at all"])
def test_a_sign_in_link_does_not_show_the_key_in_the_url(team, app, published):
    url = f"{app.url}?token=Url9Secret"
    with MockProvider() as provider:
        if published == "not at all":
            app, url = provider, f"{provider.url}?u=Url9Secret"
            app.auth = lambda seen: (
                None if seen.bearer in provider.access_tokens else web.Response(status=401)
            )
        else:
            provider.protect(app)["resource"] = url if published == "with its key" else app.url
        share(team, app, url=url)
        member = team.member()
        flow = sign_in(member, connections(member)["wiki"])

        assert "Url9Secret" not in f"{flow.url} {flow.read()} {connections(member)}"
        assert query_of(flow.url)["resource"] == app.url
        assert echo_of(member)() == "completed"


@pytest.mark.one_process_only
@pytest.mark.parametrize(
    ("path", "is_shown"),
    [("/tenants/Ab12Cd34/mcp", True), ("/Ab12Cd34/mcp", False), ("/tenants/Ab12Cd34/Ef56Gh78/mcp", False)],
)
def test_a_sign_in_link_names_a_tenant_in_the_path_but_not_a_key(team, app, path, is_shown):
    with MockProvider() as provider:
        provider.protect(app)["resource"] = url = app.origin + path
        app.route("POST", path, app.auth)
        share(team, app, url=url)
        member = team.member()
        flow = start(member, connections(member)["wiki"])
        assert query_of(flow.url)["resource"] == (url if is_shown else app.origin)


@pytest.mark.parametrize("ends_it", ["url", "groups"])
def test_the_sign_in_of_a_member_who_never_comes_back_is_revoked(team, app, ends_it):
    team.group("Others")
    with MockProvider() as provider:
        provider.protect(app)
        path = f"{APPS}/{share(team, app)['id']}"
        member = team.member()
        sign_in(member, connections(member)["wiki"])
        assert availability(member, connections(member)["wiki"]) == "Available"

        team.admin.put(path, {ends_it: f"{app.url}?space=other" if ends_it == "url" else ["Others"]})

        eventually(lambda: provider.revoked)


def test_leaving_the_group_revokes_the_sign_in_of_a_member_who_never_comes_back(team, app):
    leaver, stayer = team.member(), team.member()
    group = team.group("Writers", leaver, stayer)
    with MockProvider() as provider:
        provider.protect(app)
        share(team, app, groups=["Writers"])
        for member in (leaver, stayer):
            sign_in(member, connections(member)["wiki"])

        team.admin.delete(f"/v1/organization/groups/{group['id']}/members/{leaver.id}")

        eventually(lambda: provider.revoked)
        assert echo_of(stayer)() == "completed"
