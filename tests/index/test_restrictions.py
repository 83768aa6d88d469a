"""What blocking an App does."""

import pytest

from tests.index.publishers import DETAILS, Published, connected, enlist, recheck, results, state
from tests.support.calls import add_rule, new_chat, tool_name, tools
from tests.support.connections import availability, connect, creation, draft_of, manual_creation, path_of
from tests.support.users import eventually, key


def test_a_restriction_shows_until_the_next_check_and_can_be_lifted(hub, user, app, restrict):
    enlist(user, app)
    (restriction,) = restrict(f"{app.card_url}/")
    assert eventually(lambda: results(hub, app)[0].get("restriction")) == restriction
    refusal = hub.anonymous.get(DETAILS, cardUrl=app.card_url, status=403)
    assert (refusal["_tag"], refusal["restriction"]) == ("IndexRestricted", restriction)
    assert state(recheck(user, app)) == ("Excluded", "Restricted")
    assert results(hub, app) == []
    hub.anonymous.get(DETAILS, cardUrl=app.card_url, status=403)
    restrict()
    assert recheck(user, app)["_tag"] == "Indexed"


def test_a_restricted_app_cannot_be_connected_by_an_earlier_draft(user, app, restrict):
    draft = draft_of(user, app)
    (restriction,) = restrict(app.card_url)
    refusal = user.post("/v1/connections", creation(draft), status=403)
    assert (refusal["_tag"], refusal["restriction"]) == ("AppRestricted", restriction)


@pytest.mark.parametrize("spelling", ["{}", "{}/", "{}?way=round"])
def test_a_manual_connection_is_no_way_around(user, site, app, restrict, spelling):
    restrict(app.card_url)
    body = manual_creation(site, url=spelling.format(site.url))
    assert user.post("/v1/connections/manual", body, status=403)["_tag"] == "AppRestricted"


def test_a_manual_connection_cannot_be_pointed_at_an_endpoint_whose_card_is_gone(
    user, site, other_site, app, restrict
):
    enlist(user, app)
    site.answer_next(app.path, 404, times=100)
    restrict(app.card_url)
    connection = connect(user, other_site, manual=True)
    body = {**manual_creation(site), "commandKey": key(), "revision": 0}
    del body["id"]
    user.put(f"{path_of(connection)}/manual", body, status=403)


def test_other_ways_to_the_same_endpoint_become_restricted_too(user, site, app, restrict):
    manual, under_another_url = (
        connect(user, site, manual=True),
        connected(user, Published(site), verify=True),
    )
    restrict(app.card_url)
    eventually(lambda: availability(user, manual) == availability(user, under_another_url) == "Restricted")


def test_a_connection_in_use_stops_on_every_node_and_comes_back(user, site, app, restrict):
    connection, chat = connected(user, app, verify=True), new_chat(user)
    add_rule(user, connection)
    tool = tool_name(user, chat, "echo")

    def outcomes():
        """Calls take turns among the replicas, so each of them answers some."""
        body = {"name": tool, "arguments": {}}
        path = f"/v1/chats/{chat}/tool-calls?wait=30"
        return {
            user.http.post(path, json={**body, "commandKey": key()}).json().get("status") for _ in range(4)
        }

    assert outcomes() == {"completed"}
    restrict(app.card_url)
    eventually(lambda: "completed" not in outcomes(), seconds=10)
    sent = len(site.calls())
    assert "completed" not in outcomes() and len(site.calls()) == sent
    assert availability(user, connection) == "Restricted"
    eventually(lambda: tool not in [each["name"] for each in tools(user, chat)])
    restrict()
    eventually(lambda: outcomes() == {"completed"})
