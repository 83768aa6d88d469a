"""What blocking an App does to the index."""

from tests.index.publishers import DETAILS, enlist, recheck, results, state
from tests.support.connections import manual_creation
from tests.support.users import eventually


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


def test_the_endpoint_of_a_listed_card_that_is_gone_is_blocked_too(user, site, app, restrict):
    enlist(user, app)
    site.answer_next(app.path, 404, times=100)
    restrict(app.card_url)
    user.post("/v1/connections/manual", manual_creation(site), status=403)
