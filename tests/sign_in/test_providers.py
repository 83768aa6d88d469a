"""What real providers do, each against a mock that does the same."""

from urllib.parse import urlencode

import pytest
from aiohttp import web

from tests.support.connections import availability, connect, verified
from tests.support.provider import Client, form_of
from tests.support.sign_in import begin, query_of, refresh, sign_in, start
from tests.support.users import eventually

pytestmark = pytest.mark.one_process_only


def refused(user, connection):
    begun = begin(user, connection)
    assert (begun["execution"]["status"], begun["result"]) == ("failed", None)
    assert begun["execution"]["failure"]["category"] == begun["problem"]["reason"]
    return begun["problem"]


def test_a_form_encoded_token_reply(user, connection, provider):
    form = "application/x-www-form-urlencoded"
    provider.reply = lambda fields: web.Response(text=urlencode(fields), content_type=form)
    sign_in(user, connection)
    assert provider.seen("/token")[0].headers["Accept"] == "application/json"
    assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}
    assert availability(user, connection) == "Available"


@pytest.mark.parametrize(
    "reply",
    [
        {"ok": False, "error": "invalid_code", "error_description": "PROVIDER TEXT", "access_token": "x"},
        {"ok": True, "access_token": ""},
        {"access_token": "two\r\nlines"},
    ],
)
def test_an_error_or_no_token_under_http_200(hub, user, connection, provider, reply):
    provider.reply = lambda _: web.json_response(reply)
    flow = start(user, connection)
    finished = flow.finish()
    assert (finished["execution"]["status"], flow.status) == ("failed", "Failed")
    assert availability(user, connection) == "PendingAuthorization"
    assert "PROVIDER TEXT" not in str(finished)
    cause = hub.admin.get(f"/v1/platform/errors/{finished['execution']['failure']['errorId']}")["cause"]
    assert reply.get("error_description", "access_token") in cause


def test_a_token_type_other_than_bearer(user, app, connection, provider):
    provider.reply = lambda fields: web.json_response({**fields, "token_type": "bot"})
    sign_in(user, connection)
    assert verified(user, connection)["_tag"] == "Verified"
    assert (
        app.seen("tools/list")[-1].headers["Authorization"] == f"Bearer {provider.issued[0]['access_token']}"
    )


def test_no_expires_in(user, connection, provider):
    provider.expires_in = None
    sign_in(user, connection)
    assert (verified(user, connection)["_tag"], provider.refreshes) == ("Verified", [])
    provider.expire_access_tokens()
    assert (verified(user, connection)["_tag"], len(provider.refreshes)) == ("Verified", 1)


@pytest.mark.parametrize("expires_in", [None, 0.5])
def test_no_refresh_token(user, connection, provider, expires_in):
    provider.gives_refresh_token, provider.expires_in = lambda _: False, expires_in
    sign_in(user, connection)
    if expires_in is None:
        assert refresh(user, connection)["problem"]["reason"] == "NoRefreshToken"
        assert availability(user, connection) == "Available"
        provider.expire_access_tokens()
        verified(user, connection)
    eventually(lambda: availability(user, connection) == "AuthorizationExpired")
    assert provider.refreshes == []


def test_no_refresh_token_in_a_refresh_reply(user, connection, provider):
    provider.rotates_refresh_tokens = False
    sign_in(user, connection)
    for _ in range(2):
        assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}
    assert [sent["refresh_token"] for sent in provider.refreshes] == [provider.issued[0]["refresh_token"]] * 2


def test_unreachable_during_a_refresh(user, signed_in, provider):
    provider.expire_access_tokens()
    provider.stop()
    failed = refresh(user, signed_in)
    assert (failed["execution"]["status"], failed["problem"]["reason"]) == ("failed", "ProviderUnreachable")
    assert verified(user, signed_in)["_tag"] == "Unavailable"
    assert availability(user, signed_in) not in ("AuthorizationExpired", "PendingAuthorization")
    provider.start()
    assert (verified(user, signed_in)["_tag"], len(provider.refreshes)) == ("Verified", 1)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
@pytest.mark.parametrize("registered", ["by the operator", "dynamically"])
def test_exactly_one_advertised_client_authentication(
    request, user, connection, provider, method, registered
):
    provider.metadata["token_endpoint_auth_methods_supported"] = [method]
    if registered == "by the operator":
        request.getfixturevalue("shared_client")
    sign_in(user, connection)
    assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}
    assert len(provider.seen("/register")) == (registered == "dynamically")
    used = [
        ("Authorization" in seen.headers, "client_secret" in form_of(seen))
        for seen in provider.seen("/token")
    ]
    assert used == [(method == "client_secret_basic", method == "client_secret_post")] * 2


def test_a_refused_client_or_a_redirect_does_not_make_the_code_go_twice(
    user, connection, provider, configure
):
    provider.clients["ours"] = Client("right")
    configure(clientId="ours", clientSecret="wrong")
    assert start(user, connection).finish()["problem"]["reason"] == "ClientRejected"
    provider.answer_next("/token", 307, headers={"Location": "/token"})
    assert start(user, connection).finish()["problem"]["reason"] == "ProviderRefused"
    assert len(provider.exchanges) == 2


def test_refresh_tokens_only_for_offline_access_and_a_registered_grant(user, connection, provider):
    def earned(consent):
        grants = provider.clients[consent.request["client_id"]].registration["grant_types"]
        return "offline_access" in consent.scopes and "refresh_token" in grants

    provider.gives_refresh_token = earned
    assert query_of(start(user, connection).url)["scope"] == "calendar"
    provider.metadata["scopes_supported"] = ["calendar", "offline_access"]
    sign_in(user, connection)
    assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}


def test_extra_parameters_and_scopes(user, app, connection, provider, configure):
    extra = {"access_type": "offline", "audience": "https://api.example"}
    configure(authorizationParams=extra, tokenParams={"tenant": "t"}, scopes=["all"], appOrigins=[app.origin])
    assert query_of(sign_in(user, connection).url).items() >= {**extra, "scope": "all"}.items()
    assert provider.exchanges[0]["tenant"] == "t"


def test_rejects_resource(user, app, connection, provider, configure):
    configure(omitResource=True, appOrigins=[app.origin])
    flow = sign_in(user, connection)
    refresh(user, connection)
    assert not any(
        "resource" in sent for sent in (query_of(flow.url), *provider.exchanges, *provider.refreshes)
    )


def test_a_resource_that_is_not_the_apps(user, app, connection, provider, configure):
    app.resource["resource"] = "api://calendar"
    assert refused(user, connection)["reason"] == "ResourceMismatch"
    configure(resource="api://calendar", appOrigins=["https://another.example"])
    assert refused(user, connection)["reason"] == "ResourceMismatch"
    configure(resource="api://calendar", appOrigins=[app.origin])
    sign_in(user, connection)
    assert provider.exchanges[0]["resource"] == "api://calendar"


def test_s256_that_is_not_advertised(user, connection, provider, configure):
    del provider.metadata["code_challenge_methods_supported"]
    problem = refused(user, connection)
    assert (problem["reason"], "assumePkce" in problem["message"]) == ("PkceNotAdvertised", True)
    configure(assumePkce=True)
    assert query_of(sign_in(user, connection).url)["code_challenge_method"] == "S256"


def test_an_issuer_that_differs_from_its_address(user, connection, provider, configure):
    provider.metadata["issuer"] = "https://id.example"
    assert refused(user, connection)["reason"] == "IssuerMismatch"
    configure(pinnedIssuer="https://other.example")
    assert refused(user, connection)["reason"] == "IssuerMismatch"
    configure(pinnedIssuer="https://id.example")
    sign_in(user, connection)
    assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}


@pytest.mark.parametrize("ending", ["", "/"])
def test_resource_is_sent_byte_for_byte(user, app, connection, provider, ending):
    resource = app.resource["resource"] = app.origin + ending
    flow = sign_in(user, connection)
    refresh(user, connection)
    assert [sent["resource"] for sent in (query_of(flow.url), *provider.exchanges, *provider.refreshes)] == [
        resource
    ] * 3


@pytest.mark.parametrize("status", [None, 400, 403])
def test_no_dynamic_registration(hub, user, connection, provider, status):
    if status:
        provider.answer_next("/register", status, body=b'{"error": "invalid_redirect_uri"}')
    else:
        del provider.metadata["registration_endpoint"]
    problem = refused(user, connection)
    assert (problem["reason"], problem["issuer"]) == ("ClientRegistrationRequired", provider.issuer)
    assert problem["redirectUri"] == f"{hub.url}/auth/apps/callback"
    assert all(
        words in problem["message"] for words in ("operator must register", problem["redirectUri"], "header")
    )


def test_a_registration_is_kept_for_its_own_connection(user, app, signed_in, provider):
    sign_in(user, signed_in)
    assert len(provider.seen("/register")) == 1
    sign_in(user, connect(user, app, anotherAccount=True))
    assert len(provider.seen("/register")) == 2


@pytest.mark.parametrize("noticed", ["by a refresh", "only by the browser"])
def test_forgets_a_registered_client(user, signed_in, provider, noticed):
    provider.clients.clear()
    if noticed == "by a refresh":
        assert refresh(user, signed_in)["problem"]["reason"] == "ClientRejected"
    else:
        with pytest.raises(AssertionError, match="invalid_client"):
            start(user, signed_in).consent()
    sign_in(user, signed_in)
    assert availability(user, signed_in) == "Available"


def test_an_app_that_is_its_own_provider_and_has_no_resource_metadata(user, provider):
    provider.auth = lambda seen: None if seen.bearer in provider.access_tokens else web.Response(status=401)
    connection = connect(user, provider)
    sign_in(user, connection)
    assert availability(user, connection) == "Available"


def test_a_link_that_is_no_web_address(user, connection, provider):
    provider.metadata["authorization_endpoint"] = "javascript:alert(1)"
    assert refused(user, connection)["reason"] == "ProviderInvalid"
