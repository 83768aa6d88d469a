"""The index under an operator's settings, and through an outage."""

import pytest

from tests.index.publishers import (
    APPS,
    CHECKS,
    connected,
    last_check,
    state,
)
from tests.support.connections import connect, manual_creation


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


@pytest.mark.cluster_only
def test_connecting_and_restrictions_work_with_the_index_down(hub, user, site, other_site, app, restrict):
    with hub.killed("index"):
        restrict(other_site.card_url)
        for connection in (connect(user, app), connect(user, site, manual=True)):
            assert connection["availability"]["_tag"] == "Available"
        user.post("/v1/connections/manual", manual_creation(other_site), status=403)
        refusal = hub.anonymous.get(APPS, status=503)
        assert (refusal["_tag"], refusal["issues"][0]["source"]["id"]) == ("IndexUnavailable", "openbot")
    assert last_check(user, app)["_tag"] == "Indexed"
