"""An App that nobody here wrote, through a manual connection and `/mcp`."""

import json
from types import SimpleNamespace

import pytest

from tests.mcp_endpoint.agent import MODERN, QUESTIONS, Agent, accept, allow_everything, text_of
from tests.support.connections import connect
from tests.support.npm import npm_server


@pytest.mark.parametrize(
    ("mode", "path", "transport"), [("streamableHttp", "/mcp", "streamable-http"), ("sse", "/sse", "sse")]
)
@pytest.mark.one_process_only
def test_a_tool_a_resource_a_template_a_prompt_and_a_question(user, mode, path, transport):
    with npm_server("server-everything", mode) as origin:
        connection = connect(user, SimpleNamespace(url=origin + path), manual=True, transport=transport)
        allow_everything(user, connection)
        chat = user.post("/v1/chats", {})
        listed = user.get(f"/v1/chats/{chat['id']}/tools")["items"]
        names = {
            (tool["app"]["kind"], tool["app"]["name"]): tool["name"] for tool in listed if tool.get("app")
        }
        agent = Agent(user, MODERN, QUESTIONS)

        def used(kind, name, **arguments):
            result = agent.call(names[kind, name], arguments)
            assert not result.get("isError"), result
            return json.dumps(result["content"])

        assert "The sum of 2 and 3 is 5" in used("tool", "get-sum", a=2, b=3)
        assert "Everything Server" in used("resource", "architecture.md")
        assert "Resource 7" in used("resourceTemplate", "Dynamic Text Resource", resourceId="7")
        assert "Oslo" in used("prompt", "args-prompt", city="Oslo")

        asker = names["tool", "trigger-elicitation-request"]
        asked = agent.call(asker)
        answers = dict.fromkeys(asked["inputRequests"], accept(name="Ada"))
        assert "Ada" in text_of(agent.call(asker, requestState=asked["requestState"], inputResponses=answers))
