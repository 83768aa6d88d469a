"""No secret, argument, result or Chat text is in the databases' files, the logs or NATS."""

import base64
import secrets

import pytest

from tests.promises.scenario import MARKER
from tests.promises.search import spellings
from tests.support.users import eventually


def test_nothing_private_is_stored_logged_or_published(search, scenario):
    assert search.find(MARKER, *scenario.secrets) == {}


def test_the_search_reaches_every_place(hub, search, scenario):
    planted = secrets.token_hex(10)
    # A user's name is not sealed.
    hub.admin.post("/v1/platform/users", {"name": planted, "organization": "Planted"})
    with hub.programs[0].log.open("a") as log:
        log.write(f"{planted.encode().hex()}\n")
    expected = [hub.programs[0].log.name, "data/authz.sqlite3"]
    if hub.cluster:
        search.publish("openbot.work.planted", base64.b64encode(planted.encode()).decode())
        expected[1:] = ["postgres/data/pg_wal/", "NATS messages", "nats/jetstream/"]
        assert "NATS messages" in search.find(scenario.executions["turn"])

    def found_everywhere():
        places = " ".join(search.find(planted))
        return all(each in places for each in expected)

    eventually(found_everywhere, 5)


@pytest.mark.parametrize("encode", [bytes, base64.b16encode, base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("before", range(3))
def test_a_marker_is_known_in_any_encoding_and_position(encode, before):
    encoded = encode(b"\xff" * before + MARKER.encode() + b"\xff")
    assert any(spelling in encoded for spelling in spellings(MARKER))
