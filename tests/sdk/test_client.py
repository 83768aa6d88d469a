"""The SDK as its users use it."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from openbot import AsyncOpenBot, errors
from tests.support.sdk import client_of, connected, tool_named
from tests.support.users import eventually, key

pytestmark = pytest.mark.one_process_only

BIG = 2**70


@pytest.fixture
def echo(sdk, app):
    connection = connected(sdk, app)
    chat = sdk.chats.create()
    return SimpleNamespace(connection=connection, chat=chat.id, name=tool_named(sdk, chat, "echo"))


@pytest.mark.anyio
async def test_the_async_client_does_the_main_job(user, app):
    async with AsyncOpenBot(user.url, user.token) as hub:
        connection = await hub.connections.create(await hub.drafts.create(app.origin), confirmed=True)
        verifying = await hub.connections.verify(connection.id)
        assert [event.body.tag async for event in verifying.events()][-1] == "Completed"
        assert (await verifying.wait()).result.tag == "Verified"
        chat = await hub.chats.create()
        (echo,) = [tool.name for tool in (await hub.tools.list(chat.id)).items if tool.app]

        calls = asyncio.gather(*(hub.tools.call(chat.id, echo, {"n": n}, until="ended") for n in range(3)))
        approved = 0
        async for event in hub.events(after=0):
            if event.tag == "RequestOpened":
                await hub.requests.approve(event.request_id)
                if (approved := approved + 1) == 3:
                    break
        assert [call.content[0]["text"] for call in await calls] == [f'{{"n": {n}}}' for n in range(3)]


@pytest.mark.anyio
async def test_the_blocking_client_works_inside_an_event_loop(sdk):
    assert [token.id for token in sdk.tokens.list()] == [sdk.me().token.id]


def test_a_list_goes_through_every_page(sdk, monkeypatch):
    monkeypatch.setattr("openbot.client.session._PAGE_SIZE", 2)
    made = [sdk.chats.create(str(number)).id for number in range(5)]
    assert [chat.id for chat in sdk.chats.list()] == made[::-1]


def test_a_chats_items_go_through_every_page(sdk, echo, monkeypatch):
    monkeypatch.setattr("openbot.client.session._PAGE_SIZE", 2)
    sdk.rules.create(echo.connection.id, "echo", effect="allow")
    for _ in range(3):
        sdk.tools.call(echo.chat, echo.name)
    assert [item.sequence for item in sdk.chats.items(echo.chat, after=1)] == [2, 3, 4, 5, 6]


def test_each_error_is_its_own_exception_with_its_fields(sdk, user, echo):
    with pytest.raises(errors.ConnectionConflict) as conflict:
        sdk.connections.update(echo.connection.id, revision=7, name="Late")
    assert (conflict.value.reason, conflict.value.status) == ("RevisionChanged", 409)
    with pytest.raises(errors.ChatNotFound):
        sdk.chats.delete(key())
    with pytest.raises(errors.InvalidInput) as invalid:
        sdk.tokens.create("")
    assert invalid.value.issues[0].path == "name"
    with client_of(user.with_token("agent")) as agent, pytest.raises(errors.Forbidden):
        agent.tokens.create("Wider")


def test_a_wait_stops_for_a_person_unless_told_to_go_on(sdk, echo):
    call = sdk.tools.call(echo.chat, echo.name, {"n": BIG}, command_key="one")
    assert (call.status, call.waiting_for) == ("waiting", "approval")
    with pytest.raises(errors.WaitTimeout) as timeout:
        sdk.executions.wait(call.execution_id, until="ended", timeout=0.05)
    assert timeout.value.execution_id == call.execution_id

    sdk.requests.approve(call.request_id)
    assert sdk.app_calls.wait(call.operation_id).arguments == {"n": BIG}
    assert (
        sdk.tools.call(echo.chat, echo.name, {"n": BIG}, command_key="one").content[0]["text"]
        == f'{{"n": {BIG}}}'
    )


def test_a_call_that_outlasts_its_timeout_gives_its_present_state(sdk, app, echo):
    sdk.rules.create(echo.connection.id, "echo", effect="allow")
    gate = app.hold("echo")
    call = sdk.tools.call(echo.chat, echo.name, timeout=0.1)
    assert call.status in ("queued", "running")
    gate.release()
    assert sdk.app_calls.wait(call.operation_id).status == "completed"
    assert len(app.calls("echo")) == 1


def test_tools_and_results_in_openais_format(sdk, app, echo):
    (tool,) = [each for each in sdk.tools.for_openai(echo.chat) if each["function"]["name"] == echo.name]
    assert (tool["type"], tool["function"]["parameters"]["type"]) == ("function", "object")

    def asked(arguments):
        return {"id": "call_1", "type": "function", "function": {"name": echo.name, "arguments": arguments}}

    for broken in ('{"cut', "[1]", '{"n": NaN}'):
        assert "Nothing was sent" in sdk.tools.answer_openai(echo.chat, asked(broken))["content"]
    person = threading.Thread(
        target=lambda: sdk.requests.approve(eventually(lambda: list(sdk.requests.list("pending")))[0].id)
    )
    person.start()
    answer = sdk.tools.answer_openai(echo.chat, asked('{"a": 1}'), until="ended")
    person.join()
    assert answer == {"role": "tool", "tool_call_id": "call_1", "content": '{"a": 1}'}
    assert len(app.calls("echo")) == 1


def test_tools_and_results_in_anthropics_format(sdk, app):
    class ToolUse(BaseModel):
        id: str
        name: str
        input: dict

    picture = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    app.add_tool(
        "draw", lambda _: {"content": [{"type": "text", "text": ""}, picture, sound], "isError": True}
    )
    sdk.rules.create(connected(sdk, app).id, "*", effect="allow")
    chat = sdk.chats.create()
    name = tool_named(sdk, chat, "draw")
    assert {each["name"]: set(each) for each in sdk.tools.for_anthropic(chat.id)}[name] == {
        "name",
        "description",
        "input_schema",
    }
    assert sdk.tools.answer_anthropic(chat.id, ToolUse(id="toolu_1", name=name, input={})) == {
        "type": "tool_result",
        "tool_use_id": "toolu_1",
        "is_error": True,
        "content": [
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            {"type": "text", "text": "[audio, audio/wav]"},
        ],
    }
