"""How an App gets into the index, and out of it."""

import math
import time

import pytest
from aiohttp import web

from tests.index.publishers import (
    CHECKS,
    DETAILS,
    WELL_KNOWN,
    Published,
    connected,
    enlist,
    last_check,
    recheck,
    results,
    state,
)
from tests.support.connections import availability, connect, reread
from tests.support.users import key


def test_a_publishers_life_touches_a_connection_only_when_it_is_restricted(hub, user, site, app, restrict):
    connection = connected(user, app, verify=True)
    assert connection["availability"]["_tag"] == "Available"

    def expect(tag, reason, *, listed):
        assert state(recheck(user, app)) == (tag, reason)
        assert [found["check"]["_tag"] for found in results(hub, app)] == ([tag] if listed else [])
        hub.anonymous.get(DETAILS, cardUrl=app.card_url, status=200 if listed else 404)
        assert reread(user, connection) == connection

    expect("Indexed", None, listed=True)
    site.answer_next(WELL_KNOWN, 503)
    expect("Unconfirmed", "CatalogUnreachable", listed=True)
    site.answer_next(app.path, 500)
    expect("Failed", "CardUnreachable", listed=True)
    site.catalog["entries"].clear()
    expect("Withdrawn", "NotListed", listed=False)
    site.catalog["entries"].append(app.entry)
    expect("Indexed", None, listed=True)
    app.headers["X-Robots-Tag"] = "OpenBot: noindex"
    expect("Withdrawn", "NoIndex", listed=False)
    app.headers["X-Robots-Tag"] = "otherbot: noindex"
    expect("Indexed", None, listed=True)
    site.robots = "User-agent: OpenBot\nDisallow: /"
    reads = len(site.seen(app.path))
    expect("Excluded", "RobotsDisallowed", listed=False)
    assert len(site.seen(app.path)) == reads
    site.robots = ""
    expect("Indexed", None, listed=True)

    restrict(app.card_url)
    assert state(recheck(user, app)) == ("Excluded", "Restricted")
    assert (results(hub, app), availability(user, connection)) == ([], "Restricted")


def test_an_entry_has_the_documented_shape_and_nothing_of_its_user(hub, user, site):
    secret = key()
    site.require_header("X-API-Key", secret)
    app = Published(site, icons=[{"src": "https://apps.example/i.png"}], _meta={"big": 10**30})
    app.headers["ETag"] = '"v1"'
    connected(user, app, name="My private name", values={"header:X-API-Key": secret})
    details = hub.anonymous.get(DETAILS, cardUrl=f" {app.card_url.replace('http', 'HTTP')}/")
    checked_at = details["entry"]["checkedAt"]
    evidence = {"publisherUrl": site.origin, "catalogUrl": site.catalog_url, "cardUrl": app.card_url}
    assert details == {
        "entry": {
            "cardUrl": app.card_url,
            "card": app.card,
            "evidence": [{**evidence, "association": "CardOrigin"}],
            "checkedAt": checked_at,
            "validators": {"etag": '"v1"'},
        },
        "sources": hub.anonymous.get("/v1/app-index/sources"),
        "matches": [],
        "check": {"_tag": "Indexed", "attemptedAt": checked_at},
    }
    crawled = [seen for seen in site.requests if seen.path != site.path]
    assert {seen.headers["User-Agent"] for seen in crawled} == {"OpenBot"}
    assert not any(
        {"authorization", "cookie", "x-api-key"} & set(map(str.lower, seen.headers)) for seen in crawled
    )


def test_the_first_check_is_pending_and_holds_up_no_connection(hub, user, site, app):
    gate = site.hold("/robots.txt")
    connect(user, app)
    gate.wait_arrived()
    assert user.get(CHECKS, cardUrl=app.card_url)["check"] == {"_tag": "Pending"}
    assert results(hub, app) == []
    gate.release()
    assert last_check(user, app)["_tag"] == "Indexed"


def test_a_request_during_a_check_gets_a_check_of_its_own(hub, user, site, app):
    enlist(user, app)
    gate = site.hold(WELL_KNOWN)
    user.post(CHECKS, {"cardUrl": app.card_url})
    gate.wait_arrived()
    app.headers["X-Robots-Tag"] = "noindex"
    user.post(CHECKS, {"cardUrl": app.card_url})
    assert results(hub, app)[0]["check"]["_tag"] == "Indexed"
    gate.release()
    assert state(last_check(user, app)) == ("Withdrawn", "NoIndex")


def test_a_publishers_check_and_a_manual_connection_list_nothing(hub, user, site, app):
    connect(user, site, manual=True)
    user.get(CHECKS, cardUrl=app.card_url, status=404)
    assert state(recheck(user, app)) == ("Excluded", "NotConnected")
    assert user.get(CHECKS, cardUrl=app.card_url)["nextCheckAt"] is None
    assert results(hub, app) == []
    hub.anonymous.post(CHECKS, {"cardUrl": app.card_url}, status=401)
    hub.anonymous.get(CHECKS, cardUrl=app.card_url, status=401)


def test_a_check_does_not_show_that_someone_has_connected_a_private_card(hub, user, site):
    in_use, unknown = Published(site, listed=False), Published(site, listed=False)
    connected(user, in_use)
    stranger = hub.new_user("admin")

    def seen_by_stranger(app):
        before = stranger.get(CHECKS, cardUrl=app.card_url, status=404)
        check = recheck(stranger, app)
        recheck(user, app)
        assert last_check(stranger, app) == check
        return before, {**check, "attemptedAt": 0}, stranger.get(CHECKS, cardUrl=app.card_url)["nextCheckAt"]

    assert seen_by_stranger(in_use) == seen_by_stranger(unknown)
    assert hub.admin.get(CHECKS, cardUrl=in_use.card_url) == user.get(CHECKS, cardUrl=in_use.card_url)
    site.catalog["entries"].append(in_use.entry)
    recheck(user, in_use)
    assert last_check(hub.new_user(), in_use)["_tag"] == "Indexed"


def test_a_card_url_with_a_secret_stays_out_although_the_plain_one_is_listed(hub, user, app):
    secret = key()
    app.card_url += f"?key={secret}"
    connected(user, app)
    assert state(last_check(user, app)) == ("Excluded", "NotListed")
    assert results(hub, app) == []
    if not hub.cluster:
        assert not any(secret.encode() in file.read_bytes() for file in hub.data_dir.glob("index.*"))


@pytest.mark.one_process_only
@pytest.mark.parametrize(
    ("status", "body", "reason", "said"),
    [
        (401, b"", "NotPublic", "without credentials"),
        (404, b"", "CardRemoved", "Serve the Card"),
        (200, b'{"name": "a", "transport": "stdio"}', "InvalidCard", "stdio"),
        (200, b'{"name": "a",, }', "InvalidCard", "line 1 column"),
    ],
)
def test_a_check_says_what_to_fix(user, site, app, status, body, reason, said):
    site.answer_next(app.path, status, body=body)
    check = recheck(user, app)
    assert state(check) == ("Excluded", reason) and said in check["message"]


@pytest.mark.one_process_only
def test_an_endpoint_has_to_speak_a_known_protocol(user, site):
    app = Published(
        site, remotes=[{"type": "sse", "url": site.url, "supportedProtocolVersions": ["2031-01-01"]}]
    )
    assert state(recheck(user, app)) == ("Excluded", "UnsupportedProtocol")


@pytest.mark.one_process_only
def test_robots_txt_that_is_missing_allows_and_one_that_fails_does_not(user, site, app):
    site.answer_next("/robots.txt", 500)
    assert state(recheck(user, app)) == ("Unconfirmed", "RobotsUnreachable")
    assert not site.seen(app.path)
    site.answer_next("/robots.txt", 404)
    assert state(recheck(user, app)) == ("Excluded", "NotConnected")


@pytest.mark.one_process_only
def test_robots_txt_is_asked_at_each_redirect(user, site, other_site, app):
    moved = Published(other_site)
    other_site.robots = "User-agent: *\nDisallow: /cards/"
    site.answer_next(app.path, 302, headers={"Location": moved.card_url})
    assert state(recheck(user, app)) == ("Excluded", "RobotsDisallowed")
    assert not other_site.seen(moved.path)


@pytest.mark.one_process_only
def test_a_recheck_is_conditional_and_still_sees_a_new_noindex(hub, user, site, app):
    app.headers["ETag"] = '"v1"'
    enlist(user, app)
    site.requests.clear()
    assert recheck(user, app)["_tag"] == "Indexed"
    asked = [(seen.http_method, seen.headers.get("If-None-Match")) for seen in site.seen(app.path)]
    assert asked == [("GET", '"v1"'), ("HEAD", None)]
    app.headers["ETag"], app.card["title"] = '"v2"', "Renamed"
    recheck(user, app)
    assert results(hub, app)[0]["entry"]["card"] == app.card
    app.headers["X-Robots-Tag"] = "noindex"
    assert state(recheck(user, app)) == ("Withdrawn", "NoIndex")


def test_the_next_check_is_in_about_an_hour_or_after_a_fault_a_minute(hub, user, site, app):
    def seconds_to_next():
        report = user.get(CHECKS, cardUrl=app.card_url)
        return (report["nextCheckAt"] - report["check"]["attemptedAt"]) / 1000

    enlist(user, app)
    assert 3200 < seconds_to_next() < 4000
    site.stop()
    first, second = recheck(user, app), recheck(user, app)
    assert 50 < seconds_to_next() < 70
    assert first["_tag"] == "Unconfirmed" and first["errorId"] == second["errorId"]
    assert "ClientConnectorError" in hub.admin.get(f"/v1/platform/errors/{first['errorId']}")["cause"]
    assert "ClientConnectorError" not in str(results(hub, app))


def test_a_hosts_retry_after_puts_off_its_other_cards(user, site, other_site, app):
    site.answer_next(app.path, 429, headers={"Retry-After": "600"})
    assert state(recheck(user, app)) == ("Failed", "CardUnreachable")
    neighbour, reads = Published(site), len(site.requests)
    user.post(CHECKS, {"cardUrl": neighbour.card_url})
    recheck(user, Published(other_site))
    assert user.get(CHECKS, cardUrl=neighbour.card_url)["check"] == {"_tag": "Pending"}
    assert len(site.requests) == reads


@pytest.mark.one_process_only
def test_a_hosts_crawl_delay_is_kept(user, site, app):
    times = []
    site.robots = "User-agent: *\nCrawl-delay: 0.2"
    for path in (app.path, WELL_KNOWN):
        document = app.card if path == app.path else site.catalog
        site.script_next(
            path,
            lambda _, body=document: times.append(time.monotonic()) or web.json_response(body),
            times=math.inf,
        )
    recheck(user, app)
    assert times[1] - times[0] >= 0.19
