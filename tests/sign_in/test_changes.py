"""An App that changes its provider, its scopes or its endpoint is reviewed and signed in to again."""

import pytest

from tests.support.connections import availability, change, connect, revalidate, verified
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sign_in import begin, sign_in, sign_out, start
from tests.support.users import eventually


def test_a_new_provider_gets_no_old_token_or_client(user, app, signed_in, provider):
    with MockProvider() as successor:
        successor.protect(app)
        assert verified(user, signed_in)["_tag"] == "Unavailable"
        assert availability(user, signed_in) == "NeedsRevalidation"
        sign_out(user, signed_in)
        assert availability(user, signed_in) == "NeedsRevalidation"
        assert successor.requests == []

        revalidate(user, signed_in, app)
        sign_in(user, signed_in)
        assert availability(user, signed_in) == "Available"
        assert successor.exchanges[0]["client_id"] not in provider.clients


@pytest.mark.one_process_only
def test_new_scopes_need_a_review_and_another_order_does_not(user, app, provider):
    resource = provider.protect(app, ["read", "write"])
    connection = connect(user, app)
    sign_in(user, connection)
    resource["scopes_supported"].reverse()
    assert verified(user, connection)["_tag"] == "Verified"
    resource["scopes_supported"].append("admin")
    assert verified(user, connection)["_tag"] == "Unavailable"
    assert availability(user, connection) == "NeedsRevalidation"


@pytest.mark.one_process_only
@pytest.mark.parametrize("status", [404, 503])
def test_metadata_that_cannot_be_read_is_no_change(user, app, signed_in, status):
    assert availability(user, signed_in) == "Available"
    app.answer_next("/.well-known/oauth-protected-resource/mcp", status)
    assert verified(user, signed_in)["_tag"] == "Verified"


def test_begin_notices_a_change_too(user, app, connection):
    app.resource["authorization_servers"] = [app.origin]
    assert begin(user, connection)["problem"]["reason"] == "ProviderChanged"
    assert availability(user, connection) == "NeedsRevalidation"


def test_an_old_token_never_reaches_a_new_endpoint(user, app, provider):
    connection = connect(user, app, manual=True)
    sign_in(user, connection)
    flow = start(user, connection)
    with MockApp() as moved:
        provider.protect(moved)
        change(
            user,
            connection,
            route="/manual",
            name="Moved",
            url=moved.url,
            transport="streamable-http",
            headers={},
        )
        verified(user, connection)
        assert (availability(user, connection), flow.status) == ("PendingAuthorization", "Cancelled")
        assert {seen.bearer for seen in moved.requests} == {None}
    eventually(lambda: provider.issued[0]["refresh_token"] in provider.revoked)
