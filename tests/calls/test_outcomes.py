"""A write whose outcome is unknown is never sent again without a decision."""

import httpx
import pytest

from tests.support.calls import (
    call,
    items,
    operation,
    text_of,
    tool_name,
)
from tests.support.connections import connect
from tests.support.users import eventually


def decide(user, state, answer, attempt=1):
    user.command("POST", f"/v1/executions/{state['executionId']}/decisions", attempt=attempt, answer=answer)
    return operation(user, state)


@pytest.mark.parametrize(
    ("decision", "status", "sent"),
    [("retry", "completed", 2), ("succeeded", "completed", 1), ("failed", "failed", 1)],
)
def test_a_lost_reply_waits_for_a_decision(user, app, trust, chat, decision, status, sent):
    trust()
    app.drop_next("echo")

    unknown = call(user, chat, "echo", status=202)

    assert unknown["status"] == "outcome_unknown" and "Do not make it again" in text_of(unknown)
    assert decide(user, unknown, decision)["status"] == status
    assert len(app.calls()) == sent
    (result,) = [item for item in items(user, chat) if item["_tag"] == "ToolResult"]
    assert result["isError"] == (status == "failed")


@pytest.mark.parametrize(("http_status", "status"), [(502, "outcome_unknown"), (429, "failed")])
@pytest.mark.one_process_only
def test_only_a_refusal_proves_that_a_write_did_not_run(user, app, trust, chat, http_status, status):
    trust()
    app.answer_next("echo", http_status)

    assert call(user, chat, "echo")["status"] == status
    assert len(app.seen("echo")) == 1


@pytest.mark.one_process_only
def test_a_resource_read_is_sent_again(user, app, chat):
    app.add_resource("a://note", "Buy milk")
    connect(user, app)
    app.drop_next("a://note")

    assert text_of(call(user, chat, "note")) == "Buy milk"


def test_cancelling_a_write_that_is_out_makes_it_unknown(user, app, trust, chat):
    trust()
    gate = app.hold("echo")
    running = call(user, chat, "echo", wait=0, status=202)
    gate.wait_arrived()

    user.command("POST", f"/v1/executions/{running['executionId']}/cancel")

    assert operation(user, running)["status"] == "outcome_unknown"


def test_a_reply_that_comes_just_after_a_cancel_is_recorded(user, app, trust, chat):
    trust()
    gate = app.hold("echo")
    running = call(user, chat, "echo", wait=0)
    gate.wait_arrived()

    user.command("POST", f"/v1/executions/{running['executionId']}/cancel")
    gate.release()

    assert operation(user, running)["result"]["_tag"] == "Completed"


@pytest.mark.cluster_only
def test_a_reply_that_a_frozen_node_reads_late_is_recorded(hub, user, app, trust, chat):
    trust()
    holder, other = hub.replicas["operations"]
    other.kill()
    gate = app.hold("echo")
    name = eventually(
        lambda: user.http.get(f"/v1/chats/{chat}/tools").is_success and tool_name(user, chat, "echo")
    )
    running = call(user, chat, name, wait=0)
    gate.wait_arrived()
    hub.start()

    def status():
        # Every other request goes to the frozen replica.
        try:
            return user.http.get(f"/v1/executions/{running['executionId']}", timeout=0.5).json().get("status")
        except httpx.TimeoutException:
            return None

    holder.freeze()
    try:
        gate.release()
        eventually(lambda: status() == "outcome_unknown")
    finally:
        holder.thaw()

    user.until_event(running["executionId"], "Completed")
    assert operation(user, running)["result"]["_tag"] == "Completed"
    assert len(app.calls()) == 1


@pytest.mark.one_process_only
@pytest.mark.parametrize(
    ("body", "limit"),
    [(b" " * (17 << 20), "16 MiB"), (b"[" * 200 + b"]" * 200, "128 levels")],
    ids=["size", "depth"],
)
def test_a_reply_past_a_limit_names_it(user, app, trust, chat, body, limit):
    app.add_resource("a://note", "Buy milk")
    trust()
    for target, name, status in (("echo", "echo", "outcome_unknown"), ("a://note", "note", "failed")):
        app.answer_next(target, 200, body=body, headers={"Content-Type": "application/json"})
        state = call(user, chat, name)
        assert (state["status"], state["failure"]["category"]) == (status, "ReplyTooLarge")
        assert limit in text_of(state)
