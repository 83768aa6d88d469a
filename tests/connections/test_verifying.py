"""Verify, and what it makes of an App that works, is down, or has changed."""


import pytest

from tests.support.connections import (
    availability,
    connect,
    path_of,
    reread,
    verified,
)
from tests.support.mock_app import ERAS, MockApp
from tests.support.users import eventually

UNAVAILABLE = {"_tag": "Unavailable"}


def names(user, connection):
    return [each["name"] for each in user.get(f"{path_of(connection)}/capabilities")["capabilities"]]


@pytest.mark.parametrize("era", ERAS)
def test_verify_lists_every_kind_of_capability_and_hears_of_new_ones(user, era):
    with MockApp(era) as app:
        app.add_resource("note://a", "A", name="a")
        app.add_template("note://{id}", "note")
        app.add_prompt("plan")
        connection = connect(user, app, verify=False)
        assert connection["availability"] == {"_tag": "Unverified"}
        assert not app.seen("POST")

        result = verified(user, connection)
        assert result["_tag"] == "Verified"
        assert [(each["kind"], each["name"], each.get("uri")) for each in result["capabilities"]] == [
            ("tool", "echo", None),
            ("resource", "a", "note://a"),
            ("resourceTemplate", "note", "note://{id}"),
            ("prompt", "plan", None),
        ]
        assert (availability(user, connection), reread(user, connection)["revision"]) == ("Available", 0)

        app.add_tool("later")
        app.announce_change()
        eventually(lambda: "later" in names(user, connection))
