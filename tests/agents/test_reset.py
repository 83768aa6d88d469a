import pytest

from tests.agents.helpers import act, bodies, open_view
from tests.support.calls import add_rule, call
from tests.support.connections import connect, draft_of
from tests.support.users import WAIT, key

RESET = "/v1/app-experience/reset"


def state_of(user, execution_id, **options):
    return user.get(f"{RESET}s/{execution_id}", wait=WAIT, **options)


def connection_ids(user):
    return [each["id"] for each in user.get("/v1/connections")["items"]]


def test_a_reset_removes_what_the_user_had_and_nothing_later(hub, user, chat, app):
    app.add_view("board")
    by_card, manual = connect(user, app), connect(user, app, manual=True, verify=False)
    add_rule(user, by_card)
    view, draft = open_view(user, chat), draft_of(user, app)
    other_user = hub.new_user()
    others = connect(other_user, app, verify=False)

    command = {"commandKey": key()}
    receipt = user.post(RESET, command, status=202)
    assert act(user, view, name="echo", status=409)["_tag"] == "AppViewUnavailable"
    user.get(f"/v1/connection-drafts/{draft['id']}", status=404)
    later, later_draft = connect(user, app, manual=True, verify=False), draft_of(user, app)
    assert user.post(RESET, command, status=202) == receipt

    reset = state_of(user, receipt["executionId"])
    assert reset["execution"]["status"] == "completed"
    assert sorted(reset["connectionIds"]) == sorted([by_card["id"], manual["id"]])
    children = [(child["parentId"], child["status"]) for child in reset["children"]]
    assert children == [(receipt["executionId"], "completed")] * 2
    logged = bodies(user, receipt["executionId"], "ChildChanged")
    assert sorted(each["executionId"] for each in logged) == sorted(
        child["id"] for child in reset["children"]
    )
    assert (connection_ids(user), connection_ids(other_user)) == ([later["id"]], [others["id"]])
    user.get(f"/v1/connection-drafts/{later_draft['id']}")
    state_of(other_user, receipt["executionId"], status=404)


@pytest.mark.one_process_only
def test_a_reset_of_nothing_completes_and_needs_a_full_token(user):
    user.with_token().post(RESET, {"commandKey": key()}, status=403)
    reset = state_of(user, user.command("POST", RESET))
    assert (reset["execution"]["status"], reset["children"]) == ("completed", [])


def test_a_cancelled_reset_ends_only_after_its_children(user, chat, app):
    connection = connect(user, app)
    add_rule(user, connection)
    gate = app.hold("echo")
    call(user, chat, "echo", wait=0)
    gate.wait_arrived()

    execution_id = user.command("POST", RESET)
    user.until_event(execution_id, "ChildStarted")
    user.command("POST", f"/v1/executions/{execution_id}/cancel")
    reset = state_of(user, execution_id)
    gate.release()
    assert reset["execution"]["status"] == "cancelled"
    assert [child["status"] for child in reset["children"]] == ["cancelled"]
    assert connection_ids(user) == [connection["id"]]

    assert state_of(user, user.command("POST", RESET))["execution"]["status"] == "completed"
    assert connection_ids(user) == []
