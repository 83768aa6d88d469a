import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from openbot_operations.turns.replies import Chunk, Reply
from openbot_operations.turns.settings import ModelSettings
from tests.agents.helpers import bodies
from tests.agents.turns.talk import answers, say, streamed, talk
from tests.support.model import Cut, call

pytestmark = pytest.mark.one_process_only


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: web.Response(status=429),
        lambda _: web.Response(status=503),
        ["Half a rep", Cut()],
        lambda _: web.Response(text='data: {"error": "overloaded"}\n\n', content_type="text/event-stream"),
    ],
    ids=["429", "503", "cut", "error in the stream"],
)
def test_a_passing_fault_is_retried_after_a_pause(user, chat, model, fault):
    turn, script = talk(user, chat, model, fault, "Whole.")
    assert streamed(user, turn) == "Whole." and answers(user, chat) == ["Whole."]
    assert bodies(user, turn, "Waiting") == [{"_tag": "Waiting", "waitingFor": "retry"}]
    assert script.requests[0] == script.requests[1]


@pytest.mark.parametrize(
    ("refusal", "category"),
    [
        (lambda _: web.Response(status=400, text="private words"), "ModelRefused"),
        ([{"refusal": "private words"}], "ModelRefused"),
        (
            lambda _: web.Response(status=429, text="private words", headers={"Retry-After": "3600"}),
            "ModelUnavailable",
        ),
    ],
)
def test_a_refusal_is_a_safe_failure_and_the_chat_goes_on(hub, user, chat, model, refusal, category):
    turn, script = talk(user, chat, model, refusal, "Next.")
    failure = user.settled(turn)["failure"]
    assert failure["category"] == category and len(script.requests) == 1
    assert "private words" not in str(user.get(f"/v1/executions/{turn}/events")) + hub.logs()
    assert "private words" in hub.admin.get(f"/v1/platform/errors/{failure['errorId']}")["cause"]
    assert streamed(user, say(user, chat, "Again")) == "Next."


def test_a_server_that_does_not_stream_is_read_and_a_web_page_is_not(user, chat, model):
    whole = web.json_response({"choices": [{"message": {"content": "At once."}, "finish_reason": "stop"}]})
    turn, _ = talk(user, chat, model, whole, web.Response(text="<html>", content_type="text/html"))
    assert streamed(user, turn) == "At once."
    assert user.settled(say(user, chat, "Again"))["failure"]["category"] == "ModelRefused"


def test_reasoning_and_its_signature_go_back_to_the_model_with_their_call(user, chat, model):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    thoughts = [{"reasoning_content": piece} for piece in ("Let me ", "look.")]
    turn, script = talk(user, chat, model, [*thoughts, call("openbot_app_access"), {"tool_calls": [signed]}])
    assert streamed(user, turn) == "Done."
    said = script.requests[1]["messages"][2]
    assert said["reasoning_content"] == "Let me look."
    assert [each["extra_content"] for each in said["tool_calls"]] == [signed["extra_content"]]


def test_a_history_that_the_model_finds_too_long_is_shortened(user, chat, model):
    def small_window(request):
        too_long = len(json.dumps(request["messages"])) > 10_000
        return web.Response(status=400, text="maximum context length exceeded") if too_long else "Fits."

    say(user, chat, "x" * 20_000)
    turn, script = talk(user, chat, model, small_window, small_window)
    assert streamed(user, turn) == "Fits." and len(script.requests) == 2


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/ ", "/v1/chat/completions"])
def test_the_models_url_is_taken_as_people_write_it(path):
    settings = ModelSettings(model_url=f"https://models.example{path}")
    assert settings.model_url == "https://models.example/v1/chat/completions"


@given(
    st.lists(st.lists(st.text(max_size=4), max_size=3), max_size=4), st.sampled_from(["each", "zero", "none"])
)
def test_calls_are_put_together_however_a_server_numbers_them(calls, numbering):
    reply = Reply()
    for number, pieces in enumerate(calls):
        index = {"each": number, "zero": 0, "none": None}[numbering]
        parts = [{"id": f"id{number}", "function": {"name": f"tool{number}"}}]
        for part in parts + [{"function": {"arguments": piece}} for piece in pieces]:
            reply.add(Chunk(choices=[{"delta": {"tool_calls": [{"index": index, **part}]}}]))
    assert [(call.name, call.arguments) for call in reply.calls] == [
        (f"tool{number}", "".join(pieces)) for number, pieces in enumerate(calls)
    ]


def test_arguments_may_come_as_an_object():
    reply = Reply()
    reply.add(
        Chunk(choices=[{"message": {"tool_calls": [{"function": {"name": "a", "arguments": {"n": 1}}}]}}])
    )
    assert reply.calls[0].arguments == '{"n":1}'
