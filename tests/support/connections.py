"""Connecting a mock App, as a client would."""

from tests.support.users import WAIT, key


def draft_of(user, app):
    return user.post("/v1/connection-drafts", {"input": app.card_url}, status=201)


def creation(draft, **fields):
    """The body that connects a draft's only App."""
    card_url = draft["discovery"]["candidate"]["cardUrl"]
    body = {"draftId": draft["id"], "revision": draft["revision"], "cardUrl": card_url}
    return {**body, "remoteIndex": 0, "confirmed": True, **fields}


def manual_creation(app, **fields):
    transport = "sse" if getattr(app, "era", None) == "sse" else "streamable-http"
    return {"id": key(), "name": "Manual", "url": app.url, "transport": transport, "headers": {}, **fields}


def connect(user, app, *, manual=False, verify=True, **fields):
    """The connection as it reads afterwards. `fields` go in the body, such as `name` or `values`."""
    if manual:
        connection = user.post("/v1/connections/manual", manual_creation(app, **fields), status=201)
    else:
        connection = user.post("/v1/connections", creation(draft_of(user, app), **fields), status=201)
    if not verify:
        return connection
    verified(user, connection)
    return reread(user, connection)


def path_of(connection):
    return f"/v1/connections/{connection['id']}"


def reread(user, connection):
    return user.get(path_of(connection))


def availability(user, connection):
    return reread(user, connection)["availability"]["_tag"]


def result_of(user, connection, execution_id):
    saved = user.get(f"{path_of(connection)}/executions/{execution_id}", wait=WAIT)
    assert saved["execution"]["status"] == "completed", saved
    return saved["result"]


def verified(user, connection):
    """The result of a verify: `Verified` or `Unavailable`."""
    return result_of(user, connection, user.command("POST", f"{path_of(connection)}/verify"))


def change(user, connection, method="PUT", route="", **fields):
    """Runs a change at the current revision, and gives the connection as it reads afterwards."""
    revision = reread(user, connection)["revision"]
    execution_id = user.command(method, path_of(connection) + route, revision=revision, **fields)
    assert result_of(user, connection, execution_id) == {"_tag": "Updated", "revision": revision + 1}
    return reread(user, connection)


def revalidate(user, connection, app, **fields):
    fields = {"draftId": draft_of(user, app)["id"], "remoteIndex": 0, "confirmed": True, **fields}
    return change(user, connection, "POST", "/revalidate", **fields)


def remove(user, connection):
    """Gives the id of the removal, which has completed."""
    execution = user.settled(user.command("DELETE", path_of(connection)))
    assert execution["status"] == "completed", execution
    return execution["id"]
