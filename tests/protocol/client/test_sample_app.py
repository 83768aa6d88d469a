"""The client against the mcp SDK's own server, in both eras."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from openbot_cli.sample_app import running
from openbot_protocol.client import InputRequired, McpClient, Resume, Unauthorized
from openbot_protocol.discovery import discover

pytestmark = pytest.mark.anyio

ANSWER = {"action": "accept", "content": {"label": "Team sync"}}


@pytest.fixture(scope="module")
def origin():
    with running() as origin:
        yield origin


async def test_it_is_discovered_with_no_departure_from_the_schema(egress, origin):
    (candidate,) = await discover(egress, origin)
    assert (candidate.card.endpoints[0].url, list(candidate.notes)) == (f"{origin}/mcp", [])


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
async def test_everything_that_it_offers_works(egress, origin, version):
    async def on_question(_):
        return ANSWER

    async with McpClient(egress, f"{origin}/mcp/", protocol_version=version, on_list_changed=list) as client:
        assert (await client.connect()).protocol_version == version
        found = await client.list_capabilities()
        assert [template["uriTemplate"] for template in found.resource_templates] == ["calendar://days/{day}"]

        view = await client.read_resource(found.tools[0]["_meta"]["ui"]["resourceUri"])
        assert view.value["contents"][0]["mimeType"] == "text/html;profile=mcp-app"

        created = await client.call_tool("create_event", {"title": "Lunch", "start": "2030-01-02T12:00:00Z"})
        arguments = {"event_id": created.value["structuredContent"]["id"]}
        day = await client.read_resource("calendar://days/2030-01-02")
        assert day.value["contents"][0]["text"] == "12:00 Lunch"
        assert "rest" in str((await client.get_prompt("plan_day", {"goal": "rest"})).value)

        labelled = await client.call_tool("label_event", arguments, on_question=on_question)
        if isinstance(labelled, InputRequired):
            resume = Resume(labelled.state, dict.fromkeys(labelled.requests, ANSWER))
            labelled = await client.call_tool("label_event", arguments, resume=resume)
        assert labelled.value["structuredContent"]["label"] == "Team sync"

        assert not (await client.call_tool("delete_event", arguments)).value.get("isError")
        assert (await client.call_tool("delete_event", arguments)).value["isError"]


async def test_with_a_sign_in_it_names_its_provider(egress):
    with running(sign_in=True) as origin, pytest.raises(Unauthorized) as raised:
        await McpClient(egress, f"{origin}/mcp").connect()
    assert f'resource_metadata="{origin}/' in raised.value.challenge


def test_the_example_in_the_docs_runs(origin):
    page = (Path(__file__).parents[3] / "docs" / "protocol.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert b"Stand-up" in subprocess.check_output([sys.executable, "-c", example, origin])
