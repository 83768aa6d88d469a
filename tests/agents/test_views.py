import base64
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.agents.helpers import act, bodies, open_view, pending_request, tell
from tests.support.calls import add_rule, agent_in, answer, approve, call, deny, items, new_chat, operation
from tests.support.connections import change, connect, remove
from tests.support.mock_app import MockApp
from tests.support.users import key

CSP = {"connectDomains": ["https://api.example.com", "https://a.example; script-src *"]}


@pytest.fixture
def connection(user, app):
    app.add_view("board", "<p>Büro</p>", csp=CSP, permissions={"camera": {}, "usb": {}})
    app.add_tool("move", _meta={"ui": {"visibility": ["app"]}})
    app.add_tool("plan", _meta={"ui": {"visibility": ["model"]}})
    app.add_template("notes://{id}")
    connection = connect(user, app)
    add_rule(user, connection, "board")
    return connection


@pytest.fixture
def view(user, chat, connection):
    return open_view(user, chat)


def read(user, view, method="tools/list", status=200):
    return user.post(f"/v1/app-views/{view['id']}/read", {"method": method}, status=status)


def result_of(user, receipt):
    (result,) = bodies(user, receipt["executionId"], "Result")
    return result["value"]


@pytest.mark.one_process_only
def test_a_view_opens_with_its_page_its_tools_and_the_call(user, view):
    assert view["resource"]["html"] == "<p>Büro</p>"
    assert view["resource"]["csp"]["connectDomains"] == ["https://api.example.com"]
    assert view["resource"]["permissions"] == {"camera": {}}
    assert view["arguments"] == {"day": "Monday"}
    assert view["result"]["content"][0]["text"] == '{"day": "Monday"}'
    assert sorted(tool["name"] for tool in view["tools"]) == ["board", "echo", "move"]
    assert read(user, view) == {"tools": view["tools"]}
    assert [each["uri"] for each in read(user, view, "resources/list")["resources"]] == [
        view["resource"]["uri"]
    ]
    assert (
        read(user, view, "resources/templates/list")["resourceTemplates"][0]["uriTemplate"] == "notes://{id}"
    )


@pytest.mark.one_process_only
@pytest.mark.parametrize("stopped_by", ["a deny", "a pause"])
def test_a_views_page_is_not_read_against_the_check(user, chat, app, connection, stopped_by):
    agent = agent_in(user, chat, tools=[f"{connection['slug']}__board"], unattended=True)
    shown = operation(agent, call(agent, chat, "board"))
    path, body = f"/v1/app-operations/{shown['id']}/view", {"chatId": chat, "itemId": shown["itemId"]}
    uri = agent.post(path, body, status=201)["resource"]["uri"]
    if stopped_by == "a deny":
        add_rule(user, connection, "ui://*", "deny")
    else:
        user.patch(f"/v1/user/tokens/{agent.get('/v1/me')['token']['id']}", {"paused": True})

    assert "nothing was sent" in agent.post(path, body, status=403)["message"]
    assert len(app.seen(uri)) == 1


@pytest.mark.one_process_only
def test_the_older_link_a_blob_and_a_csp_in_the_list_are_read(user, chat, app):
    page = {"text": None, "blob": base64.b64encode("<p>Büro</p>".encode()).decode()}
    app.add_resource(
        "ui://old", "", mimeType="text/html; profile=mcp-app", content=page, _meta={"ui": {"csp": CSP}}
    )
    app.add_tool("board", _meta={"ui/resourceUri": "ui://old"})
    add_rule(user, connect(user, app))
    resource = open_view(user, chat)["resource"]
    assert (resource["html"], resource["csp"]["connectDomains"]) == (
        "<p>Büro</p>",
        ["https://api.example.com"],
    )


@pytest.mark.one_process_only
def test_a_view_that_cannot_open_says_why(user, chat, app, connection):
    waiting = call(user, chat, "echo")
    assert open_view(user, chat, waiting, 409)["reason"] == "NoResult"
    approve(user, waiting)
    assert open_view(user, chat, waiting, 409)["reason"] == "NoView"

    shown = call(user, chat, "board")
    assert open_view(user, new_chat(user), shown, 404)["_tag"] == "AppOperationNotFound"
    app.answer_next("resources/read", 500)
    assert open_view(user, chat, shown, 409)["reason"] == "Unreadable"


def test_an_action_is_a_recorded_call_and_takes_effect_once(user, chat, app, connection, view):
    add_rule(user, connection, "move")
    send = {"command_key": key(), "name": "move", "arguments": {"to": 2**70}}
    receipt = act(user, view, **send)
    assert (receipt["chat"], receipt["turn"]) == (chat, receipt["executionId"])
    assert result_of(user, receipt)["content"][0]["text"] == f'{{"to": {2**70}}}'
    assert user.get(f"/v1/chats/{chat}/app-operations")["items"][0]["name"] == "move"

    user.delete(f"/v1/app-views/{view['id']}", status=204)
    assert act(user, view, **send) == receipt
    assert act(user, view, **{**send, "arguments": {}}, status=409)["_tag"] == "ExecutionKeyConflict"
    assert act(user, view, name="move", status=409)["reason"] == "Closed"
    assert len(app.calls("move")) == 1


def test_actions_run_in_order_and_outlive_their_view(user, chat, app, connection, view):
    add_rule(user, connection)
    gate = app.hold("move")
    first, cancelled, last = (act(user, view, name=name)["executionId"] for name in ("move", "board", "echo"))
    gate.wait_arrived()
    user.delete(f"/v1/app-views/{view['id']}", status=204)
    user.command("POST", f"/v1/executions/{cancelled}/cancel")
    assert user.settled(cancelled)["status"] == "cancelled"
    queue = user.get(f"/v1/chats/{chat}/turns")["items"]
    assert [each["id"] for each in queue] == [first, last]
    assert queue[1]["waitingFor"] == "turn" and not app.calls("echo")

    gate.release()
    assert user.settled(last)["status"] == "completed"
    assert [seen.params["name"] for seen in app.calls()] == ["board", "move", "echo"]


def test_actions_and_cancels_that_race_leave_the_queue_empty(user, chat, view):
    def race(number):
        execution_id = act(user, view, "resources/read", uri=f"notes://{number}")["executionId"]
        if number % 2:
            user.command("POST", f"/v1/executions/{execution_id}/cancel")
        return user.settled(execution_id)["status"]

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(race, range(16)))
    assert set(statuses[::2]) == {"completed"} and set(statuses[1::2]) <= {"completed", "cancelled"}
    assert user.get(f"/v1/chats/{chat}/turns")["items"] == []


def test_an_action_that_waits_for_approval_blocks_nothing(user, chat, app, view):
    waiting = act(user, view, name="move")
    assert user.settled(waiting["executionId"])["waitingFor"] == "approval"
    reading = act(user, view, "resources/read", uri="notes://7")
    assert result_of(user, reading)["contents"][0]["text"] == "contents of notes://7"
    assert not app.calls("move")

    approve(user, pending_request(user))
    assert result_of(user, waiting)["content"][0]["text"] == "{}"
    assert all(item["_tag"] != "Notice" for item in items(user, chat))


@pytest.mark.one_process_only
def test_an_action_follows_its_call_through_a_question_and_an_unknown_outcome(
    user, chat, app, connection, view
):
    async def move(call):
        return (await call.ask())["content"]["label"]

    app.add_tool("move", move, _meta={"ui": {"visibility": ["app"]}})
    add_rule(user, connection, "move")
    receipt = act(user, view, name="move")
    assert user.settled(receipt["executionId"])["waitingFor"] == "input"
    app.drop_next("move")
    lost = answer(user, user.get(f"/v1/chats/{chat}/app-operations")["items"][0], {"label": "Up"})
    assert user.settled(receipt["executionId"])["waitingFor"] == "decision"

    decision = {"attempt": lost["attempt"], "answer": "succeeded"}
    user.command("POST", f"/v1/executions/{lost['executionId']}/decisions", **decision)
    assert "confirmed" in result_of(user, receipt)["content"][0]["text"]


@pytest.mark.one_process_only
def test_a_denied_action_fails(user, app, view):
    execution_id = act(user, view, name="move")["executionId"]
    user.settled(execution_id)
    deny(user, pending_request(user))
    assert user.settled(execution_id)["failure"]["category"] == "Denied"
    assert not app.calls("move")


@pytest.mark.one_process_only
def test_a_view_reaches_only_its_own_apps_tools_for_views(hub, user, app, connection, view):
    with MockApp() as other:
        other.add_tool("elsewhere")
        add_rule(user, connect(user, other))
        add_rule(user, connection)
        for name in ("plan", "elsewhere", "openbot_app_access"):
            assert act(user, view, name=name, status=403)["_tag"] == "Forbidden"
    assert act(user, view, name="echo", arguments=[], status=400)["issues"][0]["path"] == "params.arguments"
    assert act(user, view, "resources/read", status=400)["issues"][0]["path"] == "params.uri"
    assert read(hub.new_user(), view, status=404)["_tag"] == "AppViewNotFound"


def test_a_view_ends_when_its_connection_changes(user, chat, connection, view):
    change(user, connection, name="Work", enabled=False)
    assert read(user, view, status=409)["reason"] == "Outdated"
    change(user, connection, name="Work", enabled=True)
    assert tell(user, view, "Hello", status=409)["reason"] == "Outdated"
    reopened = open_view(user, chat)
    remove(user, connection)
    assert read(user, reopened, status=409)["reason"] == "Outdated"


def test_a_view_ends_with_the_token_that_opened_it(user, chat, connection):
    agent = agent_in(user, chat)
    view = open_view(agent, chat)
    assert read(user, view)["tools"]
    user.delete(f"/v1/user/tokens/{agent.token_id}")
    assert read(user, view, status=409)["reason"] == "Outdated"


def test_messages_and_context_are_items_where_no_model_reads_them(user, chat, view):
    command_key = key()
    receipt = tell(user, view, "Moved\x00it", command_key=command_key)
    assert receipt["turn"] is None and user.settled(receipt["executionId"])["status"] == "completed"
    assert tell(user, view, "Moved\x00it", command_key=command_key) == receipt
    context = f"/v1/app-views/{view['id']}/context"
    user.put(context, {"structuredContent": {"day": 3}}, status=204)
    notice, shown = items(user, chat)[2:]
    assert (notice["_tag"], notice["text"], notice["viewId"]) == ("Notice", "Moved\x00it", view["id"])
    assert (shown["_tag"], shown["structuredContent"]) == ("ViewContext", {"day": 3})

    assert tell(user, view, "x" * 20_001, status=413)["_tag"] == "TooLarge"
    assert user.put(context, {"structuredContent": {"x": "x" * 2**20}}, status=413)["_tag"] == "TooLarge"


@pytest.mark.one_process_only
def test_a_view_expires(hub, user, chat, view):
    expired = open_view(user, chat)
    with closing(sqlite3.connect(hub.data_dir / "operations.sqlite3")) as db, db:
        db.execute("UPDATE views SET expires_at = expires_at - 86400000 WHERE id = ?", [expired["id"]])
    assert read(user, view)["tools"]
    assert read(user, expired, status=409)["reason"] == "Expired"
