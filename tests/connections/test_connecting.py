"""From an address to a saved connection."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.connections import connect, creation, draft_of, manual_creation, path_of, remove, reread
from tests.support.users import key


def conflict(user, body, path="/v1/connections"):
    error = user.post(path, body, status=409)
    assert error["_tag"] == "ConnectionConflict"
    return error["reason"]


def test_discovery_shows_the_app_and_calls_nothing(user, app):
    app.require_header("X-Key", "secret")
    discovery = user.post("/v1/apps/discover", {"input": f"  {app.origin.upper()}/ "}, status=200)
    need = {"key": "header:X-Key", "description": "The key.", "required": True, "secret": True}
    assert discovery == {
        "_tag": "Single",
        "candidate": {
            "cardUrl": app.card_url,
            "card": app.card,
            "endpoints": [
                {"index": 0, "url": app.url, "transport": "streamable-http", "requirements": [need]}
            ],
            "sources": [app.catalog_url],
            "notes": [],
        },
    }
    assert not app.seen("POST")
    assert user.get("/v1/connections") == {"items": [], "nextCursor": None}


def test_one_app_is_chosen_from_a_catalog(user, app, other_app):
    app.catalog["entries"] += other_app.catalog["entries"]
    draft = user.post("/v1/connection-drafts", {"input": app.origin}, status=201)
    assert draft["discovery"]["_tag"] == "Multiple"
    assert user.get(f"/v1/connection-drafts/{draft['id']}") == draft

    body = {"draftId": draft["id"], "revision": 0, "remoteIndex": 0, "confirmed": True}
    connection = user.post("/v1/connections", {**body, "cardUrl": other_app.card_url}, status=201)
    assert (connection["id"], connection["name"], connection["url"]) == (
        draft["id"],
        "Other App",
        other_app.url,
    )
    assert conflict(user, {**body, "cardUrl": app.card_url}) == "AlreadyAdded"


@pytest.mark.one_process_only
def test_an_address_with_no_card_says_so(user, app):
    app.answer_next("GET", 404, times=20)
    error = user.post("/v1/connection-drafts", {"input": app.origin}, status=422)
    assert (error["_tag"], error["reason"]) == ("AppDiscoveryFailed", "NoCard")
    assert "manual connection" in error["message"]


def test_only_values_that_are_not_secret_are_read_back(hub, user, app):
    secret = key()
    app.card["remotes"][0] |= {
        "url": app.url + "?team={team}&key={key}",
        "variables": {"team": {"isRequired": True}, "key": {"isRequired": True, "isSecret": True}},
    }
    connection = connect(user, app, values={"variable:team": "blue", "variable:key": secret})
    assert connection["availability"]["_tag"] == "Available"
    assert connection["url"] == app.url + "?team=blue&key={key}"
    assert (connection["values"], connection["secretKeys"]) == ({"variable:team": "blue"}, ["variable:key"])
    assert app.seen("tools/list")[0].query["key"] == secret
    assert secret not in str(user.get("/v1/connections")) + hub.logs()
    assert not [file for file in hub.folder.rglob("*.sqlite3*") if secret.encode() in file.read_bytes()]


def test_the_same_request_gives_the_same_connection(user, app):
    body = creation(draft_of(user, app))
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda _: user.post("/v1/connections", body, status=201), range(8)))
    app.stop()
    assert [user.post("/v1/connections", body, status=201)] * 8 == made
    assert user.get("/v1/connections")["items"] == made[:1]


def test_each_refusal_leaves_the_draft_usable(user, app):
    app.require_header("X-Key", "secret")
    body = creation(draft_of(user, app), values={"header:X-Key": "secret"})
    assert (
        user.post("/v1/connections", {**body, "confirmed": False}, status=400)["issues"][0]["path"]
        == "confirmed"
    )
    assert (
        user.post("/v1/connections", {**body, "draftId": "1"}, status=400)["issues"][0]["path"] == "draftId"
    )
    assert user.post("/v1/connections", {**body, "values": {}}, status=422)["keys"] == ["header:X-Key"]
    assert conflict(user, {**body, "revision": 1}) == "RevisionChanged"
    assert conflict(user, {**body, "remoteIndex": 1}) == "CandidateChanged"
    assert conflict(user, {**body, "cardUrl": f"{app.origin}/other"}) == "CandidateChanged"
    app.card["remotes"][0]["url"] += "/moved"
    assert conflict(user, body) == "CandidateChanged"

    app.card["remotes"][0]["url"] = app.url
    app.card["description"] = "New words."
    user.post("/v1/connections", body, status=201)


def test_an_app_is_added_twice_only_on_purpose(user, app):
    first = connect(user, app, verify=False)
    body = creation(draft_of(user, app))
    assert conflict(user, body) == "AlreadyAdded"
    assert user.post("/v1/connections", {**body, "anotherAccount": True}, status=201)["id"] != first["id"]


def test_the_limit_holds_under_a_race_and_the_list_pages(user, app):
    def create(_):
        return user.http.post("/v1/connections/manual", json=manual_creation(app))

    with ThreadPoolExecutor(40) as pool:
        replies = list(pool.map(create, range(40)))
    assert [reply.json()["reason"] for reply in replies if reply.status_code != 201] == ["LimitReached"] * 10
    body = creation(draft_of(user, app))
    assert conflict(user, body) == "LimitReached"

    first = user.get("/v1/connections", limit=20)
    second = user.get("/v1/connections", limit=20, cursor=first["nextCursor"])
    assert (len({each["id"] for each in first["items"] + second["items"]}), second["nextCursor"]) == (
        30,
        None,
    )
    remove(user, first["items"][0])
    user.post("/v1/connections", body, status=201)


@pytest.mark.one_process_only
def test_a_draft_expires(hub, user, app):
    draft = draft_of(user, app)
    with closing(sqlite3.connect(hub.data_dir / "connections.sqlite3")) as database, database:
        database.execute("UPDATE connection_drafts SET expires_at = 1 WHERE id = ?", [draft["id"]])
    assert conflict(user, creation(draft)) == "DraftExpired"
    swept_long_ago = "01900000-0000-7000-8000-000000000000"
    assert conflict(user, creation(draft, draftId=swept_long_ago)) == "DraftExpired"


def test_a_discarded_draft_is_gone(user, app):
    draft = draft_of(user, app)
    user.delete(f"/v1/connection-drafts/{draft['id']}", status=204)
    assert user.post("/v1/connections", creation(draft), status=404)["_tag"] == "ConnectionDraftNotFound"


def test_nothing_of_one_user_is_within_anothers_reach(hub, user, app):
    connection, draft = connect(user, app, manual=True), draft_of(user, app)
    path, other = path_of(connection), hub.new_user()
    verify = user.command("POST", f"{path}/verify")
    user.settled(verify)
    connection = reread(user, connection)
    for method, route, body in commands(draft, app):
        other.request(method, path + route, body, status=404)
    for route in ("", "/capabilities", f"/executions/{verify}"):
        other.get(path + route, status=404)
    other.post("/v1/connections", creation(draft), status=404)
    other.get(f"/v1/connection-drafts/{draft['id']}", status=404)
    assert (
        conflict(other, manual_creation(app, id=connection["id"]), "/v1/connections/manual") == "AlreadyAdded"
    )
    assert other.get("/v1/connections")["items"] == []
    assert reread(user, connection) == connection


@pytest.mark.one_process_only
def test_an_agent_token_only_reads(user, app):
    connection, draft = connect(user, app), draft_of(user, app)
    agent = user.with_token("agent")
    assert reread(agent, connection) == connection
    for method, route, body in commands(draft, app):
        agent.request(method, path_of(connection) + route, body, status=403)
    agent.post("/v1/connection-drafts", {"input": app.card_url}, status=403)
    agent.post("/v1/connections", creation(draft), status=403)
    agent.post("/v1/connections/manual", manual_creation(app), status=403)
    agent.post("/v1/app-experience/import", {"format": "openbot-apps-v1", "apps": []}, status=403)


def commands(draft, app):
    command = {"commandKey": key()}
    change = {**command, "revision": 0}
    return [
        ("POST", "/verify", command),
        ("PUT", "", {**change, "name": "Mine", "enabled": True}),
        ("PUT", "/manual", {**change, "name": "Mine", "url": app.url, "headers": {}}),
        ("POST", "/revalidate", {**change, "draftId": draft["id"], "remoteIndex": 0, "confirmed": True}),
        ("DELETE", "/authorization", command),
        ("DELETE", "", command),
    ]
