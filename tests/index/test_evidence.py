"""Which Catalogs count as the publisher's."""

from types import SimpleNamespace

import pytest

from tests.index.publishers import (
    WELL_KNOWN,
    Published,
    connected,
    enlist,
    last_check,
    recheck,
    results,
    state,
)
from tests.protocol.discovery.documents import catalog, catalog_entry, inline_entry

pytestmark = pytest.mark.one_process_only


def evidence(hub, app):
    (found,) = results(hub, app)[0]["entry"]["evidence"]
    return found["association"], found["publisherUrl"], found["catalogUrl"]


def inline(site, app):
    site.catalog["entries"] = [inline_entry(app.card["name"], app.card)]
    return SimpleNamespace(card=app.card, card_url=f"{site.catalog_url}#{app.card['name']}")


def test_a_catalog_nested_in_the_one_at_the_cards_origin(hub, user, site):
    app = Published(site, listed=False)
    nested = site.serve("/nested", catalog(app.entry))
    site.catalog["entries"].append(catalog_entry(nested))
    enlist(user, app)
    assert evidence(hub, app) == ("CardOrigin", site.origin, nested)


def test_a_catalog_that_the_cards_response_links_to(hub, user, site, other_site):
    app = Published(site, listed=False)
    linked = other_site.serve("/linked", catalog(app.entry))
    app.headers["Link"] = f'<{linked}>; rel="ai-catalog"'
    enlist(user, app)
    assert evidence(hub, app) == ("CardLink", site.origin, linked)
    app.headers.clear()
    assert state(recheck(user, app)) == ("Withdrawn", "NotListed")


def test_a_catalog_that_the_cards_website_links_to(hub, user, site, other_site):
    page = other_site.serve("/about", '<link rel="ai-catalog" href="/linked">')
    app = Published(site, listed=False, websiteUrl=page)
    linked = other_site.serve("/linked", catalog(app.entry))
    enlist(user, app)
    assert evidence(hub, app) == ("Website", other_site.origin, linked)
    other_site.stop()
    assert state(recheck(user, app)) == ("Unconfirmed", "CatalogUnreachable")


def test_someone_elses_catalog_is_not_enough(hub, user, site, other_site):
    app = Published(site, listed=False)
    other_site.catalog["entries"].append(app.entry)
    connected(user, SimpleNamespace(card_url=app.card_url))
    assert state(last_check(user, app)) == ("Excluded", "NotListed")
    assert WELL_KNOWN in last_check(user, app)["message"]


def test_an_inline_card_is_listed_but_not_a_copy_of_it(hub, user, site, other_site):
    app = Published(site, websiteUrl=site.origin)
    own, copy = inline(site, app), inline(other_site, app)
    connected(user, own)
    connected(user, copy)
    assert state(last_check(user, copy)) == ("Excluded", "NotListed")
    assert [found["entry"]["cardUrl"] for found in results(hub, app)] == [own.card_url]
    site.answer_next(WELL_KNOWN, 200, body=b"<h1>Maintenance</h1>")
    assert recheck(user, own)["_tag"] == "Unconfirmed"
    site.catalog["entries"].clear()
    assert recheck(user, own)["_tag"] == "Withdrawn"


@pytest.mark.parametrize(
    ("status", "body", "outcome"),
    [(200, b"<h1>Maintenance</h1>", "Unconfirmed"), (403, b"", "Unconfirmed"), (410, b"", "Withdrawn")],
)
def test_a_catalog_that_is_out_of_order_withdraws_nothing(user, site, app, status, body, outcome):
    enlist(user, app)
    site.answer_next(WELL_KNOWN, status, body=body)
    assert recheck(user, app)["_tag"] == outcome


def test_a_dead_website_does_not_stand_in_the_way_of_a_withdrawal(user, site, other_site):
    app = Published(site, websiteUrl=other_site.origin)
    other_site.stop()
    enlist(user, app)
    site.catalog["entries"].clear()
    assert recheck(user, app)["_tag"] == "Withdrawn"


def test_robots_txt_that_hides_only_the_catalog(user, site, app):
    site.robots = "User-agent: *\nDisallow: /.well-known/"
    assert state(recheck(user, app)) == ("Excluded", "RobotsDisallowed")
    assert not site.seen(WELL_KNOWN)
