"""A code or a refresh token that may have been used is never sent again without a decision."""

import pytest

from tests.support.connections import availability, connect, path_of, reread, verified
from tests.support.sign_in import action, cleaned_up, sign_in, sign_out, start
from tests.support.users import key


def decide(user, execution_id, answer):
    user.command("POST", f"/v1/executions/{execution_id}/decisions", attempt=1, answer=answer)
    return action(user, execution_id)


def test_sigkill_during_an_exchange_and_a_refresh(hub, user, app, provider):
    exchanging, refreshing, waiting, leaving = (connect(user, app, anotherAccount=True) for _ in range(4))
    sign_in(user, refreshing)
    sign_in(user, leaving)
    flow, later = start(user, exchanging), start(user, waiting)
    tokens, revocations = provider.hold("/token"), provider.hold("/revoke")
    exchange = flow.submit()
    refresh = user.command("POST", f"{path_of(refreshing)}/refresh")
    signed_out = sign_out(user, leaving)
    tokens.wait_arrived(2)
    revocations.wait_arrived()
    with hub.killed("authz"):
        provider.heal()
        if hub.cluster:
            assert hub.anonymous.get("/v1/apps/client-metadata", status=503)["_tag"] == "SettingsUnavailable"

    for execution_id in (exchange, refresh):
        assert user.settled(execution_id)["status"] == "outcome_unknown"
    assert (flow.status, availability(user, exchanging)) == ("Processing", "PendingAuthorization")
    assert user.post(f"{flow.path}/complete", {"commandKey": key()}, status=202)["executionId"] == exchange
    stopped = reread(user, refreshing)
    assert (stopped["availability"]["_tag"], stopped["enabled"]) == ("AuthorizationExpired", False)
    assert verified(user, refreshing)["_tag"] == "Unavailable"

    assert decide(user, exchange, "failed")["execution"]["status"] == "failed"
    assert flow.status == "Failed"
    sign_in(user, refreshing)
    restored = reread(user, refreshing)
    assert (restored["availability"]["_tag"], restored["enabled"]) == ("Available", True)

    assert later.finish()["result"] == {"_tag": "Authorized"}
    assert cleaned_up(user, signed_out)["result"] == {"_tag": "Revoked"}
    codes = [sent["code"] for sent in provider.exchanges]
    assert (len(codes), len(set(codes)), len(provider.refreshes)) == (5, 5, 1)


def test_a_decision_sends_a_code_again(user, connection, provider):
    provider.answer_next("/token", 502)
    flow = start(user, connection)
    unknown = flow.finish()
    assert (unknown["execution"]["status"], len(provider.exchanges)) == ("outcome_unknown", 1)
    assert decide(user, unknown["execution"]["id"], "retry")["result"] == {"_tag": "Authorized"}
    assert (flow.status, len(provider.exchanges)) == ("Succeeded", 2)


@pytest.mark.one_process_only
def test_a_cancel_cuts_an_exchange_short_only_before_it_is_sent(user, connection, provider):
    gate, sent = provider.hold("/token"), start(user, connection)
    execution_id = sent.submit()
    gate.wait_arrived()
    user.command("POST", f"/v1/executions/{execution_id}/cancel")
    assert (user.settled(execution_id)["status"], sent.status) == ("outcome_unknown", "Processing")

    unsent = start(user, connection)
    callback = unsent.consent()
    provider.stop()
    execution_id = unsent.submit(callback)
    user.command("POST", f"/v1/executions/{execution_id}/cancel")
    assert (user.settled(execution_id)["status"], unsent.status) == ("cancelled", "Cancelled")
