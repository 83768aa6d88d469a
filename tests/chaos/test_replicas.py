"""Work that two replicas of one service must not both do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.index.publishers import Published, Site, enlist, last_check
from tests.support.calls import add_rule, call, new_chat, tool_name
from tests.support.connections import connect, remove
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sign_in import sign_in

pytestmark = pytest.mark.cluster_only


def test_fifty_calls_that_meet_an_expired_token_share_one_refresh(user):
    with MockProvider() as provider, MockApp() as app, ThreadPoolExecutor(50) as pool:
        provider.protect(app)
        connection, chat = connect(user, app), new_chat(user)
        sign_in(user, connection)
        add_rule(user, connection)
        name = tool_name(user, chat, "echo")
        for expiries in range(1, 4):
            provider.expire_access_tokens()
            ended = pool.map(lambda _: call(user, chat, name)["status"], range(50))
            assert (list(ended), len(provider.refreshes)) == (["completed"] * 50, expiries)
        remove(user, connection)


def test_each_card_is_checked_once_and_a_frozen_replica_loses_its_turn(hub, user):
    with Site() as site, Site() as other_site:
        apps = [Published(each) for each in (site, other_site) for _ in range(5)]
        gate = site.hold("/robots.txt")
        for app in apps[:5]:
            connect(user, app, verify=False)
        enlist(user, *apps[5:])
        gate.wait_arrived()
        assert len(site.seen("/robots.txt")) == 1

        # Whichever replica holds the turn at that host loses it: one is killed, and the other frozen.
        killed, frozen = hub.replicas["index"]
        frozen.freeze()
        try:
            killed.kill()
            killed.start()
            gate.wait_arrived(2)
        finally:
            frozen.thaw()
        gate.release()
        assert {last_check(user, app)["_tag"] for app in apps} == {"Indexed"}
        assert (len(site.seen("/robots.txt")), len(other_site.seen("/robots.txt"))) == (6, 5)
