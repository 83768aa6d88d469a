"""One SIGKILL of the service. In one process it takes the index along."""

from tests.index.publishers import WELL_KNOWN, Published, Site, last_check
from tests.support.connections import availability, connect, path_of, result_of
from tests.support.users import eventually, key


def test_a_verify_a_crawl_and_a_restricted_endpoint_survive_a_crash(hub, user, app, other_app, restrict):
    with Site() as site:
        published, crawl = Published(site), site.hold(WELL_KNOWN)
        connect(user, published, verify=False)
        blocked = connect(user, other_app, manual=True)
        restrict(other_app.card_url)
        eventually(lambda: availability(user, blocked) == "Restricted")
        other_app.stop()

        connection, gate = connect(user, app, verify=False), app.hold("tools/list")
        body = {"commandKey": key()}
        receipt = user.post(f"{path_of(connection)}/verify", body, status=202)
        gate.wait_arrived()
        crawl.wait_arrived()
        with hub.killed("connections"):
            gate.release()
            crawl.release()

        assert availability(user, blocked) == "Restricted"
        assert user.post(f"{path_of(connection)}/verify", body, status=202) == receipt
        assert result_of(user, connection, receipt["executionId"])["_tag"] == "Verified"
        assert last_check(user, published)["_tag"] == "Indexed"
