"""A sign-in link that is passed to someone else does not hand over their account."""

import pytest

from tests.sessions import browsers
from tests.support.connections import connect, remove
from tests.support.sign_in import action, proof_in, query_of, start, visit
from tests.support.users import WAIT, key


def test_the_users_own_browser_completes_the_flow_by_itself(hub, user, connection, provider):
    flow = start(user, connection, returnTo="/apps?tab=mine#top")
    back = browsers.signed_in(hub, user).get(flow.consent())
    assert back.headers["Location"] == f"/apps?tab=mine&authorization={flow.id}#top"
    ended = flow.read(wait=WAIT)
    assert ended["status"] == "Succeeded"
    assert user.command("POST", f"{flow.path}/complete") == ended["executionId"]
    assert len(provider.exchanges) == 1


def test_another_users_browser_fails_the_flow(hub, user, connection, provider):
    flow = start(user, connection)
    callback = flow.consent()
    back = browsers.signed_in(hub, hub.new_user()).get(callback)
    assert "proof" not in back.headers["Location"]
    assert (flow.status, flow.read()["problem"]["reason"]) == ("Failed", "WrongUser")
    browsers.signed_in(hub, user).get(callback)
    user.post(f"{flow.path}/complete", {"commandKey": key()}, status=409)
    assert provider.exchanges == []


def test_whoever_only_knows_the_link_cannot_complete_it(hub, user, connection, provider):
    flow = start(user, connection)
    visit(flow.consent())
    answer = {"state": query_of(flow.url)["state"], "iss": provider.issuer, "code": "guess"}
    for browser in (browsers.browser(hub), browsers.signed_in(hub, user)):
        replay = browser.get("/auth/apps/callback", params=answer)
        assert "proof" not in replay.headers["Location"] + replay.headers.get("Set-Cookie", "")
    for body in ({}, {"proof": ""}, {"proof": "gu€ss"}):
        assert (
            user.post(f"{flow.path}/complete", {"commandKey": key(), **body}, status=403)["_tag"]
            == "ProofRequired"
        )
    assert (flow.status, provider.exchanges) == ("Received", [])


def test_the_cookie_is_proof_enough_and_a_reload_gives_it_again(hub, user, connection):
    flow, browser = start(user, connection), browsers.browser(hub)
    callback = flow.consent()
    proof = proof_in(visit(callback))
    cookie = browsers.cookies_set(browser.get(callback))["openbot_proof"]
    assert (cookie.value, cookie["httponly"], cookie["max-age"]) == (proof, True, "600")
    headers = {"Authorization": f"Bearer {user.token}"}
    receipt = browser.post(f"{flow.path}/complete", json={"commandKey": key()}, headers=headers).json()
    assert action(user, receipt["executionId"])["result"] == {"_tag": "Authorized"}


def test_a_platform_admin_needs_no_proof(hub, app):
    connection = connect(hub.admin, app)
    flow = start(hub.admin, connection)
    visit(flow.consent())
    assert action(hub.admin, hub.admin.command("POST", f"{flow.path}/complete"))["result"] == {
        "_tag": "Authorized"
    }
    remove(hub.admin, connection)


@pytest.mark.parametrize("origin", ["http://127.0.0.1:53682", "http://localhost:9"])
def test_a_loopback_return_gets_the_proof_directly(user, connection, origin):
    flow = start(user, connection, returnTo=f"{origin}/done")
    location = visit(flow.consent())
    assert location == f"{origin}/done?authorization={flow.id}#proof={proof_in(location)}"
