"""The index under an operator's settings, with replicas, and through outages."""

import pytest

from tests.index.publishers import (
    APPS,
    CHECKS,
    WELL_KNOWN,
    Published,
    connected,
    enlist,
    last_check,
    results,
    state,
)
from tests.support.connections import connect
from tests.support.users import eventually


@pytest.mark.one_process_only
def test_limits_and_private_hosts_outside_development_mode(start_hub, site, app):
    settings = {"DEV": "0", "PRIVATE_HOSTS": "127.0.0.1", "TRUSTED_PROXIES": "127.0.0.0/8"}
    settings |= {"INDEX_REQUESTS_PER_MINUTE": "2", "INDEX_CHECKS_PER_HOUR": "1"}
    hub = start_hub(env={f"OPENBOT_{name}": value for name, value in settings.items()})
    assert hub.anonymous.get("/v1/app-index/sources") == [
        {"id": "openbot", "name": "OpenBot Index", "url": hub.url + APPS, "simulated": False}
    ]
    connected(hub.admin, app)
    assert state(last_check(hub.admin, app)) == ("Excluded", "PrivateHost")
    assert not site.seen("/robots.txt")

    def search_as(*forwarded):
        return [hub.anonymous.http.get(APPS, headers={"X-Forwarded-For": each}) for each in forwarded]

    *_, refusal, other = search_as("192.0.2.1", "192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2")
    assert (refusal.status_code, refusal.json()["_tag"], other.status_code) == (429, "RateLimited", 200)
    assert 0 < int(refusal.headers["Retry-After"]) <= 30
    assert search_as("2001:db8::1", "2001:db8::2", "2001:db8::3")[-1].status_code == 429

    hub.admin.post(CHECKS, {"cardUrl": app.card_url}, status=202)
    hub.admin.post(CHECKS, {"cardUrl": app.card_url}, status=429)
    hub.new_user().post(CHECKS, {"cardUrl": app.card_url}, status=202)


@pytest.mark.one_process_only
def test_checks_come_round_by_themselves_and_survive_a_crash(start_hub, site, app):
    hub = start_hub(env={"OPENBOT_INDEX_RECHECK_SECONDS": "0.2", "OPENBOT_INDEX_RETRY_SECONDS": "0.2"})
    gate = site.hold(WELL_KNOWN)
    connect(hub.admin, app, verify=False)
    gate.wait_arrived()
    with hub.killed("index"):
        gate.release()
        site.answer_next("/robots.txt", 500)
    eventually(lambda: results(hub, app))
    site.catalog["entries"].clear()
    eventually(lambda: not results(hub, app))


@pytest.mark.cluster_only
def test_connecting_works_with_the_index_down_and_the_card_is_checked_later(hub, user, app):
    with hub.killed("index"):
        assert connect(user, app)["availability"]["_tag"] == "Available"
        refusal = hub.anonymous.get(APPS, status=503)
        assert (refusal["_tag"], refusal["issues"][0]["source"]["id"]) == ("IndexUnavailable", "openbot")
    assert last_check(user, app)["_tag"] == "Indexed"


@pytest.mark.cluster_only
def test_replicas_check_each_card_once_and_take_over_from_a_frozen_one(start_hub, site, other_site):
    hub = start_hub(replicas={"index": 2})
    apps = [Published(each) for each in (site, other_site) for _ in range(5)]
    gate = site.hold("/robots.txt")
    for app in apps[:5]:
        connect(hub.admin, app, verify=False)
    enlist(hub.admin, *apps[5:])
    gate.wait_arrived()
    assert len(site.seen("/robots.txt")) == 1

    # Whichever replica holds the turn at that host loses it: one is killed, and the other frozen.
    for replica in hub.replicas["index"]:
        replica.freeze()
    hub.replicas["index"][0].kill()
    hub.replicas["index"][0].start()
    gate.wait_arrived(2)
    hub.replicas["index"][1].thaw()
    gate.release()
    assert {last_check(hub.admin, app)["_tag"] for app in apps} == {"Indexed"}
    assert (len(site.seen("/robots.txt")), len(other_site.seen("/robots.txt"))) == (6, 5)
