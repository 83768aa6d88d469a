"""Code Mode through `/mcp`: a program's waits are those of its calls."""

import json

from tests.mcp_endpoint.agent import Agent, accept, decide, text_of
from tests.support.code_mode import code_mode


def test_a_program_waits_for_an_approval_and_then_for_an_answer(hub, user, connection):
    agent = Agent(user.with_token())
    program = {"code": f"await call_tool({agent.tool('ask')!r}, {{}})"}
    with agent.listen() as messages, code_mode(hub):
        assert next(messages)["method"] == "notifications/tools/list_changed"

        decide(user, agent.call("openbot_run_code", program))
        asked = agent.call("openbot_run_code", program)
        assert "question" in text_of(asked)
        path = f"/v1/app-operations/{asked['_meta']['openbot/operationId']}/inputs"
        user.command("POST", path, round=1, responses={"answer": accept(label="mine")})
        assert "mine" in json.dumps(agent.call("openbot_run_code", program)["content"])
