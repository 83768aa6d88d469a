"""A publisher's site, and the index as its visitors see it."""

import uuid

from aiohttp import web

from tests.support.connections import connect
from tests.support.mock_app import MockApp
from tests.support.mock_app.app import CARD_TYPE
from tests.support.users import WAIT

APPS = "/v1/app-index/apps"
DETAILS = "/v1/app-index/app"
CHECKS = "/v1/app-index/checks"
WELL_KNOWN = "/.well-known/ai-catalog.json"


def unique():
    """Letters that no other App on a shared hub has."""
    return uuid.uuid4().hex[:12].translate(str.maketrans("0123456789", "ghijklmnop"))


class Published:
    """One Card on a site. `card` and `headers` are what its URL answers with."""

    def __init__(self, site, listed=True, **fields):
        self.path = f"/cards/{unique()}"
        self.card_url = site.origin + self.path
        self.card = {**site.card, "name": f"test.example/{unique()}", **fields}
        self.headers = {}
        self.entry = {"identifier": self.path, "type": CARD_TYPE, "url": self.card_url}
        for method in ("GET", "HEAD"):
            site.route(method, self.path, self._answer)
        if listed:
            site.catalog["entries"].append(self.entry)

    def _answer(self, seen):
        etag = self.headers.get("ETag")
        if etag and seen.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        return web.json_response(self.card, headers=self.headers)


class Site(MockApp):
    def __init__(self):
        super().__init__()
        self.catalog["entries"] = []
        self.robots = ""
        self.route("GET", "/robots.txt", lambda _: web.Response(text=self.robots))

    def serve(self, path, document):
        reply = {"text": document, "content_type": "text/html"} if isinstance(document, str) else None
        self.route("GET", path, lambda _: web.Response(**reply) if reply else web.json_response(document))
        return self.origin + path


def last_check(user, app):
    """Waits for a check that is on its way."""
    return user.get(CHECKS, cardUrl=app.card_url, wait=WAIT)["check"]


def recheck(user, app):
    assert user.post(CHECKS, {"cardUrl": app.card_url}, status=202) | {"nextCheckAt": 0} == PENDING
    return last_check(user, app)


PENDING = {"check": {"_tag": "Pending"}, "nextCheckAt": 0}


def state(check):
    return check["_tag"], check.get("reason")


def connected(user, app, **options):
    """Gives the connection, once the Card has had its first check."""
    connection = connect(user, app, **{"verify": False, **options})
    last_check(user, app)
    return connection


def enlist(user, *apps):
    for app in apps:
        connect(user, app, verify=False)
    assert [last_check(user, app)["_tag"] for app in apps] == ["Indexed"] * len(apps)


def results(hub, app):
    return hub.anonymous.get(APPS, query=app.card["name"])["apps"]


def pages(hub, **search):
    while True:
        page = hub.anonymous.get(APPS, **search)
        yield page
        if page["nextCursor"] is None:
            return
        search["cursor"] = page["nextCursor"]


def card_urls(*read):
    return [app["entry"]["cardUrl"] for page in read for app in page["apps"]]


def in_order(*apps):
    return [app.card_url for app in sorted(apps, key=lambda app: (app.card["name"], app.card_url))]
