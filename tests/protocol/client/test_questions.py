import asyncio
import json

import pytest

from openbot_protocol.client import AppError, OutcomeUnknown, Resume
from tests.protocol.client.helpers import echoed, eras, held
from tests.support.mock_app import RpcError, form, link

pytestmark = pytest.mark.anyio


def accept(**content):
    return {"action": "accept", "content": content}


def answering(**content):
    async def on_question(_):
        return accept(**content)

    return on_question


def add_asker(app, question=None, *, unrelated=False):
    async def ask(call):
        return json.dumps(await call.ask(question, unrelated=unrelated))

    app.add_tool("ask", ask)


@eras("2026")
async def test_a_round_is_returned_and_another_client_can_resume_it(app, new_client):
    add_asker(app)
    asked = await new_client().call_tool("ask", {})
    assert asked.requests == {"answer": {"method": "elicitation/create", "params": form()}}
    assert len(app.calls()) == 1
    resume = Resume(asked.state, {"answer": accept(label="x")})
    assert echoed(await new_client().call_tool("ask", {}, resume=resume)) == accept(label="x")


async def test_a_required_url_visit_is_a_round(app, client):
    def visit(_):
        raise RpcError(-32042, data={"elicitations": [link("https://app.example/connect")]})

    app.add_tool("visit", visit)
    asked = await client.call_tool("visit", {})
    assert [request["params"]["url"] for request in asked.requests.values()] == [
        "https://app.example/connect"
    ]
    assert asked.starts_over


async def test_a_script_link_never_reaches_the_person(app, client):
    add_asker(app, link("javascript:alert(1)"))
    with pytest.raises(AppError):
        await client.call_tool("ask", {}, on_question=answering())


@pytest.mark.parametrize("unrelated", [False, True])
@eras("2025", "sse")
async def test_an_answer_gets_the_defaults_that_it_leaves_out(app, client, unrelated):
    question = form(label={"type": "string", "default": "none"}, urgent={"type": "boolean", "default": False})
    add_asker(app, question, unrelated=unrelated)
    outcome = await client.call_tool("ask", {}, on_question=answering(label="mine"))
    assert echoed(outcome) == accept(label="mine", urgent=False)


@eras("2025")
async def test_parallel_questions_reach_their_own_calls(app, client):
    add_asker(app)
    calls = (client.call_tool("ask", {}, on_question=answering(label=str(n))) for n in range(5))
    assert [echoed(outcome) for outcome in await asyncio.gather(*calls)] == [
        accept(label=str(n)) for n in range(5)
    ]


@eras("2025", "sse")
async def test_a_question_that_names_no_call_waits_until_only_one_can_have_asked(app, client):
    sent = asyncio.Event()

    async def ask(call):
        asking = asyncio.create_task(call.ask(unrelated=True))
        await asyncio.sleep(0)
        await call.progress(1)
        return json.dumps(await asking)

    app.add_tool("ask", ask)
    bystander, gate = await held(app, client.call_tool("echo", {}, on_question=answering(label="wrong")))
    asker = asyncio.create_task(
        client.call_tool("ask", {}, on_question=answering(label="right"), on_progress=lambda _: sent.set())
    )
    await sent.wait()
    gate.release()
    assert (echoed(await bystander), echoed(await asker)) == ({}, accept(label="right"))


@eras("2025", "sse")
async def test_questions_that_cannot_be_told_apart_are_refused(app, client):
    add_asker(app, unrelated=True)
    both = (client.call_tool("ask", {}, on_question=answering(label=str(n))) for n in range(2))
    calls, gate = await held(app, asyncio.gather(*both, return_exceptions=True), "ask", count=2)
    gate.release()
    assert [type(outcome) for outcome in await calls] == [AppError, AppError]


@eras("2025")
async def test_waiting_for_the_person_is_not_timed(app, new_client):
    async def slow_person(_):
        await asyncio.sleep(0.7)
        return accept(label="late")

    add_asker(app)
    outcome = await new_client(call_seconds=0.5).call_tool("ask", {}, on_question=slow_person)
    assert echoed(outcome) == accept(label="late")


@eras("2025", "sse")
async def test_losing_the_stream_under_a_question_is_unknown(app, client):
    withdrawn = asyncio.Event()

    async def absent_person(_):
        try:
            await asyncio.to_thread(app.stop)
            await asyncio.Future()
        finally:
            withdrawn.set()

    add_asker(app)
    with pytest.raises(OutcomeUnknown):
        await client.call_tool("ask", {}, on_question=absent_person)
    await withdrawn.wait()


@eras("2025")
async def test_a_failing_callback_ends_its_call(app, client):
    async def broken(_):
        raise LookupError

    add_asker(app)
    with pytest.raises(LookupError):
        await client.call_tool("ask", {}, on_question=broken)
