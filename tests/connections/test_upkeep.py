"""What happens with time alone: routine checks, and the end of idle scopes and of abandoned flows."""

import math

import pytest

from tests.index.publishers import Published, Site, results
from tests.support.calls import add_rule, call, new_chat, tools
from tests.support.connections import availability, change, connect, path_of
from tests.support.hub import Hub
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sign_in import proof_in, start, visit
from tests.support.users import WAIT, eventually

pytestmark = pytest.mark.one_process_only


@pytest.fixture(scope="module")
def hub():
    settings = {
        "RECHECK_SECONDS": "0.1",
        "SCOPE_IDLE_SECONDS": "1",
        "MOST_SCOPES": "3",
        "SIGN_IN_SECONDS": "1",
    }
    settings |= {"INDEX_RECHECK_SECONDS": "0.2", "INDEX_RETRY_SECONDS": "0.2"}
    with Hub(env={f"OPENBOT_{name}": value for name, value in settings.items()}) as hub:
        yield hub


def use(user, chat, connection):
    """A change of name drops the remembered tool list, so that reading it counts as a use right away."""
    change(user, connection, name="In use")
    return [tool["app"]["name"] for tool in tools(user, chat) if "app" in tool]


def test_a_connection_in_use_is_checked_without_anyone_asking(user, app, other_app):
    chat, connection = new_chat(user), connect(user, app)
    app.add_tool("unannounced")
    eventually(lambda: "unannounced" in use(user, chat, connection))

    app.answer_next("tools/list", 500, times=math.inf)
    checks = len(app.seen("tools/list"))
    eventually(lambda: use(user, chat, connection) and len(app.seen("tools/list")) > checks + 1)
    assert availability(user, connection) == "Available"

    app.card["remotes"][0]["url"] = other_app.url
    eventually(lambda: use(user, chat, connection) == [])
    assert availability(user, connection) == "NeedsRevalidation"
    assert not other_app.requests


def test_a_failed_connection_recovers_by_itself(user, app):
    app.answer_next("tools/list", 500)
    chat, connection = new_chat(user), connect(user, app)
    assert connection["availability"]["_tag"] == "ConnectionFailed"
    eventually(lambda: use(user, chat, connection) == ["echo"])


def test_an_idle_scope_ends_its_session_and_the_next_call_opens_another(user):
    with MockApp("2025") as app:
        chat, connection = new_chat(user), connect(user, app)
        app.wait_for("DELETE")
        add_rule(user, connection)
        assert call(user, chat, "echo")["status"] == "completed"


def test_an_abandoned_flow_expires(user, app):
    with MockProvider() as provider:
        provider.protect(app)
        flow = start(user, connect(user, app))
        ended = flow.read(wait=WAIT)
        assert (ended["status"], ended["problem"]["reason"]) == ("Failed", "Expired")
        assert proof_in(visit(flow.consent())) is None


def test_the_index_checks_a_connected_card_again_by_itself(hub, user):
    with Site() as site:
        app = Published(site)
        site.answer_next("/robots.txt", 500)
        connect(user, app, verify=False)
        eventually(lambda: results(hub, app))
        site.catalog["entries"].clear()
        eventually(lambda: not results(hub, app))


def test_work_waits_while_a_node_has_all_the_scopes_it_may(user, app):
    gate, verifies = app.hold("tools/list"), []
    for count in range(1, 5):
        connection = connect(user, app, manual=True, verify=False)
        verifies.append(user.command("POST", f"{path_of(connection)}/verify"))
        gate.wait_arrived(min(count, 3))
    assert user.until_event(verifies[3], "Waiting")["body"]["waitingFor"] == "retry"
    assert gate.arrived == 3

    gate.release()
    assert [user.settled(verify)["status"] for verify in verifies] == ["completed"] * 4
