"""Signing out, and revoking at the provider once nobody shares the client."""

import pytest

from tests.support.connections import availability, connect, path_of, remove, reread
from tests.support.sign_in import action, cleaned_up, refresh, sign_in, sign_out, start
from tests.support.users import key


def tokens_of(fields):
    return {fields["access_token"], fields["refresh_token"]}


def waiting_cleanup(user, done):
    (cleanup,) = done["cleanupExecutions"]
    user.until_event(cleanup["id"], "Waiting")
    cleanup = user.get(f"/v1/executions/{cleanup['id']}")
    assert (cleanup["status"], cleanup["waitingFor"]) == ("waiting", "shared_client")
    return cleanup


def test_a_sign_out_is_done_before_its_tokens_are_revoked(user, signed_in, provider):
    gate = provider.hold("/revoke")
    done = sign_out(user, signed_in)
    assert (done["execution"]["status"], done["result"]) == ("completed", {"_tag": "RevocationPending"})
    assert availability(user, signed_in) == "PendingAuthorization"
    gate.release()
    assert cleaned_up(user, done)["result"] == {"_tag": "Revoked"}
    assert provider.revoked == tokens_of(provider.issued[0])


def test_a_removal_revokes_too(user, signed_in, provider):
    done = cleaned_up(user, action(user, remove(user, signed_in)))
    assert (done["result"], len(done["cleanupExecutions"])) == ({"_tag": "Removed"}, 1)
    assert provider.revoked == tokens_of(provider.issued[0])


@pytest.mark.one_process_only
@pytest.mark.parametrize("why", ["no endpoint", "unsupported token", "forgotten client", "never signed in"])
def test_local_only(user, connection, provider, why):
    if why == "no endpoint":
        del provider.metadata["revocation_endpoint"]
    if why != "never signed in":
        sign_in(user, connection)
    if why == "unsupported token":
        provider.answer_next("/revoke", 400, body=b'{"error": "unsupported_token_type"}')
    if why == "forgotten client":
        provider.clients.clear()
    assert cleaned_up(user, sign_out(user, connection))["result"] == {"_tag": "LocalOnly"}


@pytest.mark.one_process_only
def test_a_failed_revocation_is_tried_again_and_outlives_the_users_token(user, signed_in, provider):
    provider.answer_next("/revoke", 503)
    short_lived = user.with_token("full")
    done = sign_out(short_lived, signed_in)
    user.delete(f"/v1/user/tokens/{short_lived.token_id}")
    done = cleaned_up(user, done)
    assert (done["result"], done["cleanupExecutions"][0]["attempt"]) == ({"_tag": "Revoked"}, 2)


def test_it_waits_for_everyone_who_shares_the_client(hub, user, app, shared_client, signed_in, provider):
    other = hub.new_user()
    theirs = connect(other, app)
    sign_in(other, theirs)
    done = sign_out(user, signed_in)
    cleanup = waiting_cleanup(user, done)
    path = f"/v1/executions/{cleanup['id']}"
    for route in (path, f"{path}/events", f"/v1/app-authorization-actions/{done['execution']['id']}"):
        other.get(route, status=404)
    user.post(f"{path}/cancel", {"commandKey": key()}, status=403)

    # Waiting costs nothing: others come and go, and it does not even wake.
    refresh(other, theirs)
    third = connect(other, app, anotherAccount=True)
    sign_in(other, third)
    waiting_cleanup(other, sign_out(other, third))
    assert (user.get(path), provider.revoked) == (cleanup, set())

    last = cleaned_up(other, sign_out(other, theirs))
    assert cleaned_up(user, done)["result"] == last["result"] == {"_tag": "Revoked"}
    assert provider.revoked >= tokens_of(provider.issued[0])


def test_a_flow_in_progress_counts_as_a_user(hub, user, app, shared_client, signed_in, provider):
    other = hub.new_user()
    theirs = connect(other, app)
    start(other, theirs)
    done = sign_out(user, signed_in)
    waiting_cleanup(user, done)
    remove(other, theirs)
    assert cleaned_up(user, done)["result"] == {"_tag": "Revoked"}


def test_a_code_is_not_exchanged_while_its_client_is_being_revoked(user, shared_client, signed_in, provider):
    gate = provider.hold("/revoke")
    sign_out(user, signed_in)
    gate.wait_arrived()
    execution_id = start(user, signed_in).submit()
    assert user.until_event(execution_id, "Waiting")["body"]["waitingFor"] == "revocation"
    assert len(provider.exchanges) == 1
    gate.release()
    assert action(user, execution_id)["result"] == {"_tag": "Authorized"}


def test_refreshes_share_one_bounded_clean_up(user, signed_in, provider):
    refreshes = [refresh(user, signed_in) for _ in range(12)]
    cleanup = waiting_cleanup(user, refreshes[0])
    assert {each["id"] for done in refreshes for each in done["cleanupExecutions"]} == {cleanup["id"]}
    done = cleaned_up(user, sign_out(user, signed_in))
    assert [each["id"] for each in done["cleanupExecutions"]] == [cleanup["id"]]
    assert provider.revoked == set().union(*map(tokens_of, provider.issued[-8:]))


def test_signing_in_again_leaves_the_old_tokens_until_the_new_ones_go(user, signed_in, provider):
    waiting_cleanup(user, start(user, signed_in).finish())
    assert provider.revoked == set()
    assert len(cleaned_up(user, sign_out(user, signed_in))["cleanupExecutions"]) == 2
    assert provider.revoked == tokens_of(provider.issued[0]) | tokens_of(provider.issued[1])


def test_a_sign_out_ends_a_flow_that_has_not_come_back(user, connection, provider):
    flow = start(user, connection)
    sign_out(user, connection)
    assert flow.status == "Cancelled"
    with pytest.raises(AssertionError, match="Ended"):
        flow.submit()
    assert provider.exchanges == []


@pytest.mark.parametrize("racing", ["exchange", "refresh"])
def test_a_sign_out_that_races_a_token_request_stays_signed_out(user, app, connection, provider, racing):
    if racing == "refresh":
        sign_in(user, connection)
        # Left to itself, the first clean-up would end the grant before the refresh is answered.
        provider.answer_next("/revoke", 200, times=2)
    gate = provider.hold("/token")
    is_exchange = racing == "exchange"
    execution_id = (
        start(user, connection).submit()
        if is_exchange
        else user.command("POST", f"{path_of(connection)}/refresh")
    )
    gate.wait_arrived()
    cleaned_up(user, sign_out(user, connection))
    gate.release()

    lost = cleaned_up(user, action(user, execution_id))
    assert (lost["execution"]["failure"]["category"], lost["result"]) == ("Superseded", None)
    now = reread(user, connection)
    assert (now["availability"]["_tag"], now["signedIn"]) == ("PendingAuthorization", False)
    assert provider.revoked >= tokens_of(provider.issued[-1])
    assert provider.issued[-1]["access_token"] not in {seen.bearer for seen in app.requests}
