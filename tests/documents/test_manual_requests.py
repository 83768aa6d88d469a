"""The requests that the manuals show with curl, as a member with a full token and a signed-in browser."""

from urllib.parse import quote

import httpx
import pytest

from tests.support.connections import availability, connect, result_of
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sign_in import action, visit
from tests.support.users import eventually


@pytest.fixture
def member(hub):
    return hub.new_user("member")


def test_finding_connecting_checking_and_exporting(member):
    with MockApp() as app:
        app.require_header("X-API-Key", "a-secret")
        draft = member.post(
            "/v1/connection-drafts", {"input": app.origin.removeprefix("http://")}, status=201
        )
        body = {
            "draftId": draft["id"],
            "revision": 0,
            "cardUrl": app.card_url,
            "remoteIndex": 0,
            "name": "Work calendar",
            "values": {"header:X-API-Key": "a-secret"},
            "confirmed": True,
        }
        connection = member.post("/v1/connections", body, status=201)
        verify = f"/v1/connections/{connection['id']}/verify"
        receipt = member.post(verify, {"commandKey": "check-connection-1"}, status=202)
        assert result_of(member, connection, receipt["executionId"])["_tag"] == "Verified"

        exported = member.get("/v1/app-experience/export")
        assert exported["format"] == "openbot-apps-v1"
        assert exported["apps"] == [{"name": "Work calendar", "cardUrl": app.card_url, "remoteIndex": 0}]
        member.post("/v1/app-experience/import", exported)


def test_signing_in(member):
    with MockApp() as app, MockProvider() as provider, httpx.Client(verify=False, trust_env=False) as browser:
        provider.protect(app)
        connection = connect(member, app)
        browser.post(f"{member.url}/auth/session", headers=member.http.headers).raise_for_status()

        body = {"commandKey": "begin-app-sign-in-1", "revision": 0, "scopes": [], "returnTo": "/apps"}
        receipt = member.post(f"/v1/connections/{connection['id']}/authorization", body, status=202)
        started = action(member, receipt["executionId"])["result"]
        returned = browser.get(visit(started["authorizationUrl"])).headers["Location"]
        assert returned.removeprefix(member.url) == f"/apps?authorization={started['flowId']}"
        complete = f"/v1/app-authorizations/{started['flowId']}/complete"
        receipt = member.post(complete, {"commandKey": "finish-app-sign-in-1"}, status=202)

        assert action(member, receipt["executionId"])["result"] == {"_tag": "Authorized"}
        assert availability(member, connection) == "Available"


def test_reading_the_index_with_no_token(hub, member):
    with MockApp(name="AAA Calendar") as app:
        connect(member, app)
        (source,) = hub.anonymous.get("/v1/app-index/sources")
        assert (source["id"], source["url"]) == ("openbot", f"{hub.url}/v1/app-index/apps")
        details = f"/v1/app-index/app?cardUrl={quote(app.card_url, safe='')}"
        eventually(lambda: hub.anonymous.http.get(details).is_success)
        assert hub.anonymous.get(details)["check"]["_tag"] == "Indexed"
        page = hub.anonymous.get("/v1/app-index/apps?query=calendar&limit=10")
        assert app.card_url in [each["entry"]["cardUrl"] for each in page["apps"]]
