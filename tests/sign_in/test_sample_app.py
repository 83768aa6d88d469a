"""The sample App's provider, whose endpoints are the mcp SDK's own."""

from types import SimpleNamespace

import httpx
import pytest

from openbot_cli.sample_app import running
from tests.support.connections import availability, connect
from tests.support.sign_in import action, cleaned_up, refresh, sign_out, start, visit

pytestmark = pytest.mark.one_process_only


def decide(flow, decision):
    """The callback's URL."""
    page = flow.consent()
    assert "<strong>OpenBot</strong>" in httpx.get(page, trust_env=False).text
    return httpx.post(page, data={"decision": decision}, trust_env=False).headers["Location"]


def test_from_consent_to_revocation(user):
    with running(sign_in=True) as origin:
        connection = connect(user, SimpleNamespace(card_url=origin))
        declined = start(user, connection)
        visit(decide(declined, "deny"))
        assert declined.status == "Cancelled"

        flow = start(user, connection)
        assert action(user, flow.submit(decide(flow, "allow")))["result"] == {"_tag": "Authorized"}
        assert availability(user, connection) == "Available"
        assert refresh(user, connection)["result"] == {"_tag": "Refreshed"}
        assert cleaned_up(user, sign_out(user, connection))["result"] == {"_tag": "Revoked"}
