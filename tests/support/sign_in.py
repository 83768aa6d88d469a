"""Signing in to an App, step by step, as a client and a browser would."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.connections import path_of, reread
from tests.support.users import WAIT, User


def visit(url):
    """As a browser with no cookies. Gives where it is sent next."""
    response = httpx.get(url, verify=False, trust_env=False)
    assert response.is_redirect, f"{response.status_code}: {response.text}"
    return response.headers["Location"]


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def proof_in(location):
    return dict(parse_qsl(urlsplit(location).fragment)).get("proof")


def action(user, execution_id):
    """Once its execution has settled."""
    return user.get(f"/v1/app-authorization-actions/{execution_id}", wait=WAIT)


def begin(user, connection, **fields):
    revision = reread(user, connection)["revision"]
    return action(
        user, user.command("POST", f"{path_of(connection)}/authorization", revision=revision, **fields)
    )


@dataclass
class Flow:
    user: User
    id: str
    url: str

    @property
    def path(self):
        return f"/v1/app-authorizations/{self.id}"

    @property
    def status(self):
        return self.read()["status"]

    def read(self, **params):
        return self.user.get(self.path, **params)

    def consent(self):
        """The callback's URL, not yet visited."""
        return visit(self.url)

    def submit(self, callback=None):
        """Consents, comes back with no session, and submits `complete`. Gives its execution's id."""
        return self.user.command(
            "POST", f"{self.path}/complete", proof=proof_in(visit(callback or self.consent()))
        )

    def finish(self):
        return action(self.user, self.submit())


def start(user, connection, **fields):
    begun = begin(user, connection, **fields)
    assert begun["result"] and begun["result"]["_tag"] == "AuthorizationStarted", begun
    return Flow(user, begun["result"]["flowId"], begun["result"]["authorizationUrl"])


def sign_in(user, connection, **fields):
    flow = start(user, connection, **fields)
    finished = flow.finish()
    assert finished["result"] == {"_tag": "Authorized"}, finished
    return flow


def refresh(user, connection):
    return action(user, user.command("POST", f"{path_of(connection)}/refresh"))


def sign_out(user, connection):
    return action(user, user.command("DELETE", f"{path_of(connection)}/authorization"))


def cleaned_up(user, done):
    """The action again, once its clean-ups have ended."""
    for cleanup in done["cleanupExecutions"]:
        assert user.settled(cleanup["id"])["status"] == "completed"
    return action(user, done["execution"]["id"])
