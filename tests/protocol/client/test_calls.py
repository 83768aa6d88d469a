"""A call is sent once, and its failure says whether it can have run."""

import asyncio
import gzip
import json
import math
import traceback

import pytest
from aiohttp import web

from openbot_protocol.client import AppError, NotSent, OutcomeUnknown, Progress, Refused, Unauthorized
from openbot_protocol.errors import error_cause
from tests.protocol.client.helpers import echoed, eras, held, text_of
from tests.support.mock_app import RpcError

pytestmark = pytest.mark.anyio


async def test_calls_reads_and_prompts(app, client):
    app.add_resource("notes://today", "Buy milk")
    app.add_prompt("greet", "Hello {name}")
    arguments = {"big": 2**70, "text": "\0 \u2028 世界"}

    assert echoed(await client.call_tool("echo", arguments, meta={"trace": "t1"})) == arguments
    assert (await client.read_resource("notes://today")).value["contents"][0]["text"] == "Buy milk"
    prompt = await client.get_prompt("greet", {"name": "Ada"})
    assert prompt.value["messages"][0]["content"]["text"] == "Hello Ada"
    assert app.calls()[0].params["_meta"]["trace"] == "t1"


@pytest.mark.parametrize("streams_replies", [False, True])
@eras("2026", "2025")
async def test_a_warm_call_is_one_request(app, client, streams_replies):
    app.streams_replies = streams_replies
    await client.connect()
    before = len(app.requests)
    await client.call_tool("echo", {})
    assert [seen.method for seen in app.requests[before:]] == ["tools/call"]


async def test_parallel_calls_share_one_handshake_and_get_their_own_results(app, client):
    outcomes = await asyncio.gather(*(client.call_tool("echo", {"n": n}) for n in range(30)))
    assert [echoed(outcome)["n"] for outcome in outcomes] == list(range(30))
    assert len(app.seen("server/discover" if app.era == "2026" else "initialize")) == 1


async def test_before_send_runs_after_the_handshake_and_before_the_call(app, client):
    observed = []

    async def before_send():
        observed.append((bool(app.requests), len(app.seen("tools/call"))))

    await client.call_tool("echo", {}, before_send=before_send)
    assert observed == [(True, 0)]


async def test_a_failing_before_send_or_guard_sends_nothing(app, new_client):
    is_open = True

    def guard():
        if not is_open:
            raise NotSent("The scope has closed.")

    async def no_mark():
        raise LookupError

    client = new_client(guard=guard)
    with pytest.raises(LookupError):
        await client.call_tool("echo", {}, before_send=no_mark)
    is_open = False
    with pytest.raises(NotSent, match="scope has closed"):
        await client.call_tool("echo", {})
    assert app.seen("tools/call") == []


async def test_a_lost_reply_is_unknown_and_not_sent_again(app, client):
    app.drop_next("echo")
    with pytest.raises(OutcomeUnknown):
        await client.call_tool("echo", {})
    assert len(app.seen("tools/call")) == 1
    assert echoed(await client.call_tool("echo", {"next": 1})) == {"next": 1}


@pytest.mark.parametrize(
    ("status", "failure"),
    [(status, OutcomeUnknown) for status in (302, 303, 408, 499, 500, 502, 503, 504)]
    + [(status, Refused) for status in (307, 400, 403, 413, 429)],
)
@eras("2026", "2025")
async def test_a_status_says_whether_the_call_ran(app, client, status, failure):
    app.answer_next("echo", status, headers={"Location": "/mcp"})
    with pytest.raises(failure):
        await client.call_tool("echo", {})
    assert len(app.seen("tools/call")) == 1


@pytest.mark.parametrize("body", [b"", b"<html>", b"{}", b'{"id":%d,"result":7}', b"[" * 500 + b"]" * 500])
@eras("2026")
async def test_a_reply_that_is_not_mcp_is_unknown(app, client, body):
    app.script_next("echo", lambda seen: web.Response(body=body.replace(b"%d", b"%d" % seen.message["id"])))
    with pytest.raises(OutcomeUnknown):
        await client.call_tool("echo", {})


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
@eras("2026")
async def test_the_size_limit_counts_after_decompression(app, client, content_type):
    headers = {"Content-Encoding": "gzip", "Content-Type": content_type}
    app.answer_next("echo", 200, body=gzip.compress(b"data: " + b"x" * (17 << 20), 1), headers=headers)
    with pytest.raises(OutcomeUnknown, match="16 MiB"):
        await client.call_tool("echo", {})


async def test_a_result_is_kept_whole_whatever_its_output_schema(app, client):
    result = {
        "content": [{"type": "novel", "text": "x" * 3_000_000}],
        "structuredContent": [1],
        "extra": True,
    }
    app.add_tool("odd", lambda _: result, outputSchema={"type": "object", "required": ["id"]})
    await client.list_capabilities()
    value = (await client.call_tool("odd", {})).value
    assert {name: value[name] for name in result} == result


async def test_an_app_that_is_down_gives_not_sent(app, client):
    app.stop()
    with pytest.raises(NotSent, match="could not be reached"):
        await client.call_tool("echo", {})


async def test_a_challenge_is_passed_on_and_a_new_token_is_used(app, client):
    challenge = 'Bearer error="insufficient_scope", scope="read write"'
    client.set_bearer("old")
    app.answer_next("echo", 403, headers={"WWW-Authenticate": challenge})
    with pytest.raises(Unauthorized) as raised:
        await client.call_tool("echo", {})
    error = raised.value
    assert (error.status, error.challenge, error.scopes) == (403, challenge, ("read", "write"))
    assert error.insufficient_scope

    client.set_bearer("new")
    await client.call_tool("echo", {})
    assert [seen.bearer for seen in app.seen("tools/call")] == ["old", "new"]


async def test_errors_print_nothing_that_the_app_said(app, client):
    secret = "sk-" + "private"

    def refuse(_):
        raise RpcError(-32602, secret)

    app.add_tool("refuse", refuse)
    app.answer_next("echo", 500, body=secret.encode())
    for tool, failure in (("refuse", AppError), ("echo", OutcomeUnknown)):
        with pytest.raises(failure) as raised:
            await client.call_tool(tool, {})
        error = raised.value
        assert secret not in "".join(traceback.format_exception(error)) + repr(error) + repr(vars(error))
        assert secret in repr(error_cause(error).reveal())


async def test_progress_reaches_its_own_call(app, client):
    async def work(call):
        await call.progress(call.arguments["n"], 10, "working")
        return "done"

    app.add_tool("work", work)
    reports = {n: [] for n in (1, 2, 3)}
    await asyncio.gather(
        *(client.call_tool("work", {"n": n}, on_progress=reports[n].append) for n in reports)
    )
    assert reports == {n: [Progress(n, 10, "working")] for n in reports}


async def test_silence_times_out_and_an_older_app_is_told(app, new_client):
    app.hold("echo")
    with pytest.raises(OutcomeUnknown, match="no progress"):
        await new_client(call_seconds=0.05).call_tool("echo", {})
    if app.era != "2026":
        await asyncio.to_thread(app.wait_for, "notifications/cancelled")


@eras("2026")
async def test_progress_keeps_a_call_alive(app, new_client):
    async def slow(call):
        for step in range(24):
            await call.progress(step)
            await asyncio.sleep(0.03)
        return "done"

    app.add_tool("slow", slow)
    assert text_of(await new_client(call_seconds=0.5).call_tool("slow", {})) == "done"


@eras("2026")
async def test_a_stalled_call_still_takes_its_late_reply(app, new_client):
    gate = app.hold("echo")
    assert echoed(await new_client(call_seconds=0.4).call_tool("echo", {}, on_stall=gate.release)) == {}


async def test_close_cuts_running_calls_and_refuses_new_ones(app, client):
    call, _ = await held(app, client.call_tool("echo", {}))
    await client.close()
    with pytest.raises(OutcomeUnknown, match="closed"):
        await call
    with pytest.raises(NotSent, match="closed"):
        await client.call_tool("echo", {})


@eras("2025")
async def test_close_keeps_its_result(app, new_client):
    good, bad = new_client(), new_client()
    await asyncio.gather(good.connect(), bad.connect())
    await good.close()
    app.answer_next("DELETE", 500, times=math.inf)
    with pytest.raises(OutcomeUnknown) as first:
        await bad.close()

    await good.close()
    with pytest.raises(OutcomeUnknown) as second:
        await bad.close()
    assert second.value is first.value
    assert len(app.seen("DELETE")) == 2


@eras("2026")
async def test_arguments_and_names_are_mirrored_in_headers(app, client):
    region = {"type": "string", "x-mcp-header": "Region"}
    app.add_tool("météo", inputSchema={"type": "object", "properties": {"region": region}})
    await client.list_capabilities()
    await client.call_tool("météo", {"region": "a\r\nb"})
    headers = app.calls()[0].headers
    assert (headers["Mcp-Name"], headers["Mcp-Param-Region"]) == (
        "=?base64?bcOpdMOpbw==?=",
        "=?base64?YQ0KYg==?=",
    )


@eras("2025")
async def test_a_numbered_stream_is_picked_up_without_sending_the_call_again(app, client):
    await client.connect()
    stream = {"Content-Type": "text/event-stream"}
    app.answer_next("echo", 200, body=b"id: e1\nretry: 1\ndata:\n\n", headers=stream, after_running=True)

    def rest(_):
        reply = {"jsonrpc": "2.0", "id": app.calls()[0].message["id"], "result": {"content": []}}
        return web.Response(body=f"id: e2\ndata: {json.dumps(reply)}\n\n", headers=stream)

    app.script_next("GET", rest)
    assert (await client.call_tool("echo", {})).value == {"content": []}
    assert app.seen("GET")[-1].headers["Last-Event-ID"] == "e1"
    assert len(app.seen("tools/call")) == 1
