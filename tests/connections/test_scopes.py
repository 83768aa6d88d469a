"""A close reaches every node that uses the connection, or outlasts its lease."""

from contextlib import contextmanager

import pytest

from tests.support.calls import add_rule, call, new_chat, operation, tool_name, tools
from tests.support.connections import change, connect, path_of, remove, reread
from tests.support.hub import LEASE_SECONDS
from tests.support.mock_app import MockApp
from tests.support.users import key


@pytest.fixture
def app():
    """Its sessions show when a scope opens and closes."""
    with MockApp("2025") as app:
        yield app


def allowed(user, chat, app, **fields):
    connection = connect(user, app, **fields)
    add_rule(user, connection)
    return connection, tool_name(user, chat, "echo", connection)


@contextmanager
def frozen(replicas):
    for replica in replicas:
        replica.freeze()
    try:
        yield
    finally:
        for replica in replicas:
            replica.thaw()


def test_calls_share_a_session_until_a_close_ends_them_all(hub, user, app):
    chat = new_chat(user)
    connection, echo = allowed(user, chat, app)
    for _ in range(4):
        assert call(user, chat, echo)["status"] == "completed"
    change(user, connection, name="Renamed")
    assert call(user, chat, echo)["status"] == "completed"
    sessions = len(app.seen("initialize"))
    assert sessions <= 1 + len(hub.replicas["operations"])
    assert not app.seen("DELETE")

    change(user, connection, enabled=False)
    assert len(app.seen("DELETE")) == sessions
    assert echo not in [tool["name"] for tool in tools(user, chat)]

    change(user, connection, enabled=True)
    assert call(user, chat, echo)["status"] == "completed"


def test_a_running_call_may_finish_before_a_removal_does(user, app):
    chat = new_chat(user)
    connection, echo = allowed(user, chat, app)
    gate = app.hold("echo")
    running = call(user, chat, echo, wait=0)
    gate.wait_arrived()
    removal = user.command("DELETE", path_of(connection))
    user.until_event(removal, "Waiting")
    assert reread(user, connection)["enabled"] is False

    gate.release()
    assert operation(user, running)["status"] == "completed"
    assert user.settled(removal)["status"] == "completed"


def test_a_call_that_outlasts_the_grace_is_left_unknown(user, app):
    chat = new_chat(user)
    connection, echo = allowed(user, chat, app)
    gate = app.hold("echo")
    running = call(user, chat, echo, wait=0)
    gate.wait_arrived()
    remove(user, connection)
    assert operation(user, running)["status"] == "outcome_unknown"
    assert len(app.calls()) == 1


def test_calls_follow_a_new_endpoint_at_once(user, app, other_app):
    chat = new_chat(user)
    connection, echo = allowed(user, chat, app, manual=True, headers={"X-Key": "old"})
    for _ in range(2):
        call(user, chat, echo)
    change(user, connection, route="/manual", name="Moved", url=other_app.url, headers={})
    user.settled(user.command("POST", f"{path_of(connection)}/verify"))
    add_rule(user, connection)

    assert [call(user, chat, echo)["status"] for _ in range(2)] == ["completed"] * 2
    assert (len(app.calls()), len(other_app.calls())) == (2, 2)
    assert not [seen for seen in other_app.requests if "X-Key" in seen.headers]


@pytest.mark.cluster_only
def test_a_frozen_holder_delays_a_removal_and_then_sends_nothing(hub, user, app):
    chat = new_chat(user)
    warm, warm_echo = allowed(user, chat, app)
    for _ in range(2):
        call(user, chat, warm_echo)
    with MockApp("2025") as slow_app:
        opening, echo = allowed(user, chat, slow_app)
        gate = slow_app.hold("initialize")
        unsent = call(user, chat, echo, wait=0)
        gate.wait_arrived()

        with frozen(hub.replicas["operations"]):
            removals = [user.command("DELETE", path_of(connection)) for connection in (warm, opening)]
            gate.release()
            pending = user.get(f"/v1/executions/{removals[0]}", wait=LEASE_SECONDS / 4)
            assert (pending["status"], pending["waitingFor"]) == ("waiting", "scopes")
            assert user.delete(path_of(warm), {"commandKey": key()}, status=409)["reason"] == "Busy"
            assert [user.settled(removal)["status"] for removal in removals] == ["completed"] * 2
            requests = len(app.requests), len(slow_app.requests)

        assert operation(user, unsent)["status"] == "failed"
        # Each replica has renewed its lease, and so heard of the close, before it serves another App.
        with MockApp() as third_app:
            _, third_echo = allowed(user, chat, third_app)
            assert [call(user, chat, third_echo)["status"] for _ in range(4)] == ["completed"] * 4
        assert (len(app.requests), len(slow_app.requests)) == requests


@pytest.mark.cluster_only
def test_a_close_reaches_holders_without_nats(hub, user, app):
    chat = new_chat(user)
    connection, echo = allowed(user, chat, app)
    for _ in range(2):
        call(user, chat, echo)
    hub.cluster.nats.kill()
    try:
        remove(user, connection)
    finally:
        hub.start()
    assert len(app.seen("DELETE")) == len(app.seen("initialize")) > 1
