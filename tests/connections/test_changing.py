"""Update and removal, as commands."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.connections import change, connect, path_of, remove, reread, result_of
from tests.support.mock_app import MockApp
from tests.support.users import WAIT, key


def test_a_connection_is_renamed_and_turned_off_and_on(user, app):
    connection = connect(user, app)
    off = change(user, connection, name="Work", enabled=False)
    assert (off["name"], off["enabled"], off["revision"]) == ("Work", False, 1)
    assert change(user, connection, name="Home")["enabled"] is False
    on = change(user, connection, enabled=True)
    assert (on["name"], on["enabled"], on["availability"]["_tag"]) == ("Home", True, "Available")


def test_a_key_gives_its_receipt_even_after_the_connection_is_gone(user, app):
    connection = connect(user, app, verify=False)
    path, body = path_of(connection), {"commandKey": key(), "revision": 0, "name": "Work", "enabled": True}
    receipt = user.put(path, body, status=202)
    result_of(user, connection, receipt["executionId"])
    assert user.put(path, {**body, "commandKey": key()}, status=409)["reason"] == "RevisionChanged"
    assert user.put(path, {**body, "name": "Other"}, status=409)["_tag"] == "ExecutionKeyConflict"

    remove(user, connection)
    assert user.put(path, body, status=202) == receipt
    assert result_of(user, connection, receipt["executionId"]) == {"_tag": "Updated", "revision": 1}


def test_of_many_changes_at_one_revision_one_is_taken(user, app):
    connection = connect(user, app)

    def rename(number):
        body = {"commandKey": key(), "revision": 0, "name": f"Name {number}", "enabled": False}
        return user.http.put(path_of(connection), json=body).json()

    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(rename, range(12)))
    [winner] = [number for number, reply in enumerate(replies) if "executionId" in reply]
    assert {reply.get("reason") for reply in replies} <= {None, "Busy", "RevisionChanged"}
    result_of(user, connection, replies[winner]["executionId"])
    assert reread(user, connection)["name"] == f"Name {winner}"


def test_a_removal_ends_the_apps_session_and_can_be_read_afterwards(user):
    with MockApp("2025") as app:
        connection = connect(user, app)
        body = {"commandKey": key()}
        receipt = user.delete(path_of(connection), body, status=202)
        action = user.get(f"/v1/app-authorization-actions/{receipt['executionId']}", wait=WAIT)
        assert (action["result"], action["cleanupExecutions"]) == ({"_tag": "Removed"}, [])
        assert len(app.seen("DELETE")) == 1
    assert user.get(path_of(connection), status=404)["_tag"] == "ConnectionNotFound"
    assert user.delete(path_of(connection), body, status=202) == receipt
    user.delete(path_of(connection), {"commandKey": key()}, status=404)


def test_a_cancelled_removal_leaves_the_connection_off_and_a_new_one_finishes(user, app):
    connection = connect(user, app, verify=False)
    path, gate = path_of(connection), app.hold("tools/list")
    user.command("POST", f"{path}/verify")
    gate.wait_arrived()
    removal = user.command("DELETE", path)
    assert user.until_event(removal, "Waiting")["body"]["waitingFor"] == "scopes"
    assert (
        user.put(path, {"commandKey": key(), "revision": 1, "enabled": True}, status=409)["reason"] == "Busy"
    )

    user.command("POST", f"/v1/executions/{removal}/cancel")
    assert user.settled(removal)["status"] == "cancelled"
    assert reread(user, connection)["enabled"] is False
    gate.release()
    remove(user, connection)
    user.get(path, status=404)


@pytest.mark.cluster_only
def test_a_removal_that_authz_cannot_take_part_in_shows_as_pending(hub, user, app):
    connection = connect(user, app, verify=False)
    path, gate = path_of(connection), app.hold("tools/list")
    user.command("POST", f"{path}/verify")
    gate.wait_arrived()
    removal = user.command("DELETE", path)
    user.until_event(removal, "Waiting")
    with hub.killed("authz"):
        gate.release()
        next(e for e in user.observe(removal) if e["body"].get("waitingFor") == "retry")
        user.command("POST", f"/v1/executions/{removal}/cancel")
    assert user.settled(removal)["status"] == "cancelled"
    assert reread(user, connection)["availability"] == {"_tag": "CleanupPending"}
    body = {"commandKey": key(), "revision": 1, "enabled": True}
    assert user.put(path, body, status=409)["_tag"] == "ConnectionUnavailable"
    remove(user, connection)
