"""Refreshing: once for everyone, and never again while its outcome is unknown."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from tests.support.calls import add_rule, call, new_chat, tool_name
from tests.support.connections import availability, change, connect, path_of, remove, reread, verified
from tests.support.sign_in import action, query_of, refresh, sign_in, sign_out, start
from tests.support.users import eventually, key


@pytest.fixture
def echo(user, signed_in):
    """Calls the App's tool."""
    add_rule(user, signed_in)
    chat = new_chat(user)
    name = tool_name(user, chat, "echo")
    return lambda **arguments: call(user, chat, name, arguments)


def decide(user, execution_id, answer, status=202):
    body = {"commandKey": key(), "attempt": 1, "answer": answer}
    return user.post(f"/v1/executions/{execution_id}/decisions", body, status=status)


def standing(user, connection):
    now = reread(user, connection)
    return now["availability"]["_tag"], now["enabled"]


def test_a_refresh_replaces_the_token_and_asks_for_no_scopes(user, app, signed_in, provider):
    path, body = f"{path_of(signed_in)}/refresh", {"commandKey": key()}
    receipt = user.post(path, body, status=202)
    assert action(user, receipt["executionId"])["result"] == {"_tag": "Refreshed"}
    assert user.post(path, body, status=202) == receipt
    (sent,) = provider.refreshes
    assert "scope" not in sent
    verified(user, signed_in)
    assert app.seen("tools/list")[-1].bearer == provider.issued[1]["access_token"]
    assert reread(user, signed_in)["revision"] == 0


def test_there_is_nothing_to_refresh_without_a_sign_in(user, connection):
    assert refresh(user, connection)["problem"]["reason"] == "NotSignedIn"
    assert standing(user, connection) == ("PendingAuthorization", True)


def test_fifty_calls_that_meet_an_expired_token_share_one_refresh(app, echo, provider):
    echo()
    provider.expire_access_tokens()
    refused_before, gate = len(app.seen("echo")), provider.hold("/token")
    with ThreadPoolExecutor(50) as pool:
        calls = [pool.submit(echo) for _ in range(50)]
        gate.wait_arrived()
        app.wait_for("echo", refused_before + 2)
        gate.release()
    assert [each.result()["status"] for each in calls] == ["completed"] * 50
    assert (len(provider.refreshes), len(app.calls("echo"))) == (1, 51)


def test_a_token_about_to_expire_is_refreshed_before_the_app_refuses_it(user, app, connection, provider):
    lifetimes = iter([0.001, 3600])
    provider.reply = lambda fields: web.json_response({**fields, "expires_in": next(lifetimes)})
    sign_in(user, connection)
    assert verified(user, connection)["_tag"] == "Verified"
    assert len(provider.refreshes) == 1
    assert provider.issued[0]["access_token"] not in {seen.bearer for seen in app.requests}


def test_a_second_refresh_joins_the_one_that_is_running(user, signed_in, provider):
    gate = provider.hold("/token")
    first = user.command("POST", f"{path_of(signed_in)}/refresh")
    gate.wait_arrived()
    assert user.command("POST", f"{path_of(signed_in)}/refresh") == first
    gate.release()
    assert (action(user, first)["result"], len(provider.refreshes)) == ({"_tag": "Refreshed"}, 1)


def test_a_connection_that_its_user_turned_off_stays_off_after_a_new_sign_in(user, signed_in, provider):
    change(user, signed_in, enabled=False)
    provider.drop_next("/token")
    refresh(user, signed_in)
    sign_in(user, signed_in)
    assert standing(user, signed_in) == ("Available", False)


def test_a_dead_grant_needs_a_new_sign_in(user, signed_in, echo, provider):
    provider.end_grants()
    assert [echo()["status"], echo()["status"]] == ["failed", "failed"]
    assert (availability(user, signed_in), len(provider.refreshes)) == ("AuthorizationExpired", 1)
    sign_in(user, signed_in)
    assert standing(user, signed_in) == ("Available", True)


def test_a_rate_limited_refresh_keeps_the_grant(user, signed_in, provider):
    provider.answer_next("/token", 429)
    assert refresh(user, signed_in)["execution"]["status"] == "failed"
    assert standing(user, signed_in) == ("Available", True)
    assert refresh(user, signed_in)["result"] == {"_tag": "Refreshed"}


@pytest.mark.parametrize("status", [200, 503])
def test_an_unknown_refresh_is_sent_again_only_by_a_decision(user, app, signed_in, echo, provider, status):
    provider.answer_next("/token", status, body=b"<html>")
    unknown = refresh(user, signed_in)["execution"]
    assert unknown["status"] == "outcome_unknown"
    assert standing(user, signed_in) == ("AuthorizationExpired", False)
    eventually(lambda: echo()["status"] == "failed")
    sent = len(app.seen("echo"))
    assert echo()["status"] == "failed"
    assert refresh(user, signed_in)["execution"] == unknown
    assert decide(user, unknown["id"], "succeeded", 409)["reason"] == "AnswerNotAllowed"
    assert (len(app.seen("echo")), len(provider.refreshes)) == (sent, 1)

    decide(user, unknown["id"], "retry")
    assert action(user, unknown["id"])["result"] == {"_tag": "Refreshed"}
    assert standing(user, signed_in) == ("Available", True)


def test_an_automatic_refresh_that_loses_its_reply_waits_for_a_decision(user, signed_in, echo, provider):
    provider.expire_access_tokens()
    provider.drop_next("/token")
    assert echo()["status"] == "failed"
    (unknown,) = user.get("/v1/executions?status=outcome_unknown")["items"]
    assert unknown["kind"] == "authorization.automatic_refresh"
    decide(user, unknown["id"], "failed")
    assert (echo()["status"], len(provider.refreshes)) == ("failed", 1)
    assert standing(user, signed_in) == ("AuthorizationExpired", False)


@pytest.mark.parametrize("replace", [sign_in, sign_out, remove])
def test_what_replaces_the_sign_in_takes_an_unknown_refreshs_place(user, signed_in, provider, replace):
    provider.drop_next("/token")
    unknown = refresh(user, signed_in)["execution"]
    replace(user, signed_in)
    assert user.settled(unknown["id"])["failure"]["category"] == "Superseded"
    decide(user, unknown["id"], "retry", 409)
    assert len(provider.refreshes) == 1


@pytest.mark.parametrize("racing", ["exchange", "refresh"])
def test_a_reply_lost_after_a_sign_out_leaves_nothing_to_decide(user, signed_in, provider, racing):
    provider.drop_next("/token")
    gate, path = provider.hold("/token"), f"{path_of(signed_in)}/refresh"
    execution_id = start(user, signed_in).submit() if racing == "exchange" else user.command("POST", path)
    gate.wait_arrived()
    sign_out(user, signed_in)
    gate.release()
    assert user.settled(execution_id)["failure"]["category"] == "Superseded"
    decide(user, execution_id, "retry", 409)
    assert standing(user, signed_in) == ("PendingAuthorization", True)


def test_a_tool_that_needs_more_scopes_asks_for_the_old_and_the_new(user, app, provider):
    provider.protect(app, ["read"], tool_scopes={"echo": ["write"]})
    connection = connect(user, app)
    sign_in(user, connection)
    add_rule(user, connection)
    chat = new_chat(user)
    assert call(user, chat, "echo")["status"] == "failed"
    assert reread(user, connection)["availability"] == {
        "_tag": "PendingAuthorization",
        "scopes": ["read", "write"],
    }
    assert query_of(sign_in(user, connection).url)["scope"] == "read write"
    assert availability(user, connection) == "Available"
    assert (call(user, chat, "echo")["status"], provider.refreshes) == ("completed", [])
