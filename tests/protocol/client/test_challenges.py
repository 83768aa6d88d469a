import subprocess
import sys

import pytest

from openbot_protocol.client import Refused, Unauthorized

pytestmark = pytest.mark.parametrize("era", ["2026"])

FIRST_REFUSAL = """
import asyncio, sys
from openbot_protocol.client import McpClient, Unauthorized
from openbot_protocol.egress import LOOPBACK, Egress

async def main():
    async with Egress(LOOPBACK) as egress, McpClient(egress, sys.argv[1]) as client:
        await client.list_capabilities()
        try:
            await client.call_tool("météo", {"region": "é"})
        except Unauthorized:
            print("mcp" in sys.modules)

asyncio.run(main())
"""


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("status", "challenge", "scopes"),
    [
        (401, "", ()),
        (401, 'Basic realm="a, scope=no", Bearer SCOPE = "read write", scope="later"', ("read", "write")),
        (401, 'Bearer error_description="say \\"scope=no\\"" scope=read', ("read",)),
        (403, "Bearer error=insufficient_scope,scope=write", ("write",)),
        (403, 'Bearer error_description="error=insufficient_scope"', None),
    ],
)
async def test_a_challenge_is_read_as_servers_write_it(app, client, status, challenge, scopes):
    app.answer_next("echo", status, headers={"WWW-Authenticate": challenge})
    with pytest.raises(Refused) as raised:
        await client.call_tool("echo", {})
    assert (raised.value.scopes if isinstance(raised.value, Unauthorized) else None) == scopes


def test_the_client_never_loads_the_mcp_sdk_which_would_stall_the_event_loop(app):
    region = {"type": "string", "x-mcp-header": "Region"}
    app.add_tool("météo", inputSchema={"type": "object", "properties": {"region": region}})
    app.answer_next("météo", 401)
    assert subprocess.check_output([sys.executable, "-c", FIRST_REFUSAL, app.url], text=True) == "False\n"
