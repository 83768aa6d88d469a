"""Calls, approvals, and which calls join an earlier one."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mcp_endpoint.agent import LEGACY, Agent, allow_everything, decide, late, text_of
from tests.support.connections import connect
from tests.support.mock_app import RpcError


@pytest.mark.one_process_only
def test_a_result_and_meta_pass_through_whole(user, app, agent):
    result = {
        "content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}],
        "structuredContent": {"big": 2**70},
        "_meta": {"example/trace": "back"},
    }
    app.add_tool("rich", lambda _: result)
    allow_everything(user, connect(user, app))
    given = agent.call(agent.tool("rich"), {"openbot_reason": "why"}, _meta={"example/trace": "there"})
    assert (given["content"], given["structuredContent"]) == (result["content"], result["structuredContent"])
    assert given["_meta"]["example/trace"] == "back"
    (sent,) = app.calls()
    assert (sent.arguments, sent.params["_meta"]["example/trace"]) == ({}, "there")


@pytest.mark.one_process_only
def test_a_result_is_changed_only_where_the_clients_era_could_not_read_it(user, app, agent, version):
    app.add_tool("bare", lambda _: {"structuredContent": [1, 2]})
    allow_everything(user, connect(user, app))
    given = agent.call(agent.tool("bare"))
    assert text_of(given) == "[1,2]"
    assert given["structuredContent"] == ({"result": [1, 2]} if version == LEGACY else [1, 2])
    assert ("resultType" in given) == (version != LEGACY)


def test_progress_arrives_while_the_call_runs(user, app, agent):
    gate = app.hold("later")

    async def slow(call):
        await call.progress(1, 2, "halfway")
        await gate.pass_through()
        return "done"

    app.add_tool("slow", slow)
    allow_everything(user, connect(user, app))
    with agent.open(
        "tools/call", {"name": agent.tool("slow"), "_meta": {"progressToken": "mine"}}
    ) as messages:
        assert next(messages)["params"] == {
            "progressToken": "mine",
            "progress": 1,
            "total": 2,
            "message": "halfway",
        }
        gate.release()
        assert text_of(next(messages)["result"]) == "done"


@pytest.mark.one_process_only
def test_failures_are_tool_errors(user, app, agent):
    def refuse(_):
        raise RpcError(-32603)

    app.add_tool("refuse", refuse)
    app.add_tool("strict", inputSchema={"type": "object", "required": ["title"]})
    allow_everything(user, connect(user, app))
    assert agent.call(agent.tool("refuse"))["isError"]
    invalid = agent.call(agent.tool("strict"))
    assert invalid["isError"] and "title" in text_of(invalid)
    assert app.calls("strict") == []


def test_an_approved_call_runs_once_and_its_result_is_returned_once(hub, user, app, connection, agent):
    echo = agent.tool("echo")
    waiting = agent.call(echo, {"a": 1, "b": 2, "openbot_reason": "first"})
    (request,) = user.get("/v1/requests", status=200)["items"]
    assert f"{hub.url}/?request={request['id']}" in text_of(waiting)
    assert agent.call(echo, {"b": 2, "a": 1, "openbot_reason": "again"}) == waiting
    assert app.calls() == []

    decide(user, waiting)
    user.settled(waiting["_meta"]["openbot/id"])
    assert late(agent.call(echo, {"a": 1, "b": 2})) == '{"a": 1, "b": 2}'
    assert agent.call(echo, {"a": 1, "b": 2})["_meta"]["openbot/requestId"] != request["id"]
    assert len(app.calls()) == 1


@pytest.mark.one_process_only
def test_a_denied_call_says_so(user, app, connection, agent):
    echo = agent.tool("echo")
    decide(user, agent.call(echo), "deny")
    denied = agent.call(echo)
    assert denied["isError"] and "denied" in text_of(denied).lower()
    assert app.calls() == []


def test_a_waiting_call_is_joined_even_once_its_tool_is_allowed(user, app, connection, agent):
    echo = agent.tool("echo")
    waiting = agent.call(echo)
    decide(user, waiting, scope="lifetime")
    user.settled(waiting["_meta"]["openbot/executionId"])
    assert late(agent.call(echo)) == "{}"
    assert len(app.calls()) == 1
    agent.call(echo)
    assert len(app.calls()) == 2


@pytest.mark.parametrize(
    ("member", "joins"),
    [
        *[(name, False) for name in ("tenant", "io.dynatrace/stage", "returnId", "vscode.conversationId")],
        *[
            (name, True)
            for name in ("claudecode/toolUseId", "traceparent", "x-codex-turn-metadata", "callId")
        ],
    ],
)
def test_other_meta_joins_only_if_it_is_new_for_each_request(connection, agent, member, joins):
    first, second = (agent.call(agent.tool("echo"), _meta={member: value}) for value in "AB")
    assert (first["_meta"]["openbot/requestId"] == second["_meta"]["openbot/requestId"]) == joins


def test_other_arguments_and_other_tokens_do_not_join(user, connection):
    one, other = Agent(user.with_token()), Agent(user.with_token())
    echo = one.tool("echo")
    waiting = [one.call(echo, {"n": 1}), one.call(echo, {"n": True}), other.call(echo, {"n": 1})]
    assert len({result["_meta"]["openbot/requestId"] for result in waiting}) == 3
    assert len({request["chatId"] for request in user.get("/v1/requests")["items"]}) == 2


def test_calls_that_never_waited_do_not_join(app, allowed, agent):
    echo, gate = agent.tool("echo"), app.hold("echo")
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(agent.call, echo) for _ in range(2)]
        gate.wait_arrived(2)
        gate.release()
    assert [text_of(call.result()) for call in calls] == ["{}", "{}"]


def test_a_command_key_makes_a_call_once(app, allowed, agent):
    echo, meta = agent.tool("echo"), {"openbot/commandKey": "k1"}
    assert [text_of(agent.call(echo, {"n": 1}, _meta=meta)) for _ in range(3)] == ['{"n": 1}'] * 3
    conflict = agent.reply("tools/call", {"name": echo, "arguments": {"n": 2}, "_meta": meta})
    assert conflict["error"]["data"]["_tag"] == "ExecutionKeyConflict"
    assert len(app.calls()) == 1
    assert "openbot/commandKey" not in app.calls()[0].params["_meta"]


def test_calling_again_after_a_lost_reply_sends_nothing_until_a_decision(user, app, allowed, agent):
    echo = agent.tool("echo")
    app.drop_next("echo")
    unknown = agent.call(echo)
    assert (unknown["isError"], unknown["_meta"]["openbot/status"]) == (True, "outcome_unknown")
    assert agent.call(echo) == unknown
    assert len(app.calls()) == 1

    execution = user.settled(unknown["_meta"]["openbot/executionId"])
    user.command(
        "POST", f"/v1/executions/{execution['id']}/decisions", attempt=execution["attempt"], answer="retry"
    )
    assert late(agent.call("openbot_result", {"id": execution["id"]})) == "{}"
    assert len(app.calls()) == 2
