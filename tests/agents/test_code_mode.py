import ast
import json

import pytest

from tests.agents.helpers import pending_request
from tests.support.calls import add_rule, approve, call, deny, text_of, tool_name, tools
from tests.support.code_mode import code_mode, switch_code_mode
from tests.support.connections import change, connect
from tests.support.mock_app import MockApp
from tests.support.users import WAIT, eventually

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture(autouse=True)
def turned_on(hub):
    with code_mode(hub):
        yield


@pytest.fixture
def connection(user, app):
    def double(call):
        doubled = {"n": call.arguments["n"] * 2}
        return {"content": [{"type": "text", "text": json.dumps(doubled)}], "structuredContent": doubled}

    app.add_tool("double", double, inputSchema=NUMBER, outputSchema=NUMBER)
    app.add_tool("send")
    connection = connect(user, app, name="Work")
    for tool in ("double", "echo"):
        add_rule(user, connection, tool)
    return connection


def run(user, chat, code, **options):
    return call(user, chat, "openbot_run_code", {"code": code}, **options)


def record_of(user, state, **options):
    return user.get(f"/v1/code-runs/{state['executionId']}", wait=WAIT, **options)


@pytest.mark.one_process_only
def test_the_switch_offers_the_tools_and_takes_them_away(hub, user, chat):
    assert {"openbot_code_api", "openbot_run_code"} <= {tool["name"] for tool in tools(user, chat)}
    switch_code_mode(hub, False)
    assert not {"openbot_code_api", "openbot_run_code"} & {tool["name"] for tool in tools(user, chat)}
    assert run(user, chat, "1")["failure"]["category"] == "ToolNotFound"


@pytest.mark.one_process_only
def test_the_api_is_python_whatever_the_app_wrote(user, chat, app):
    odd = {"type": "object", "properties": {"from": {"enum": ["a'\n"]}, "x-y": {"type": "array"}}}
    app.add_tool("2nd-try", description='Ends """\nimport os \\', inputSchema=odd)
    app.add_tool("2nd_try", inputSchema=NUMBER, outputSchema=NUMBER)
    connect(user, app, name="Büro")
    api = text_of(call(user, chat, "openbot_code_api"))
    functions = [node.name for node in ast.parse(api).body if isinstance(node, ast.AsyncFunctionDef)]
    assert len(set(functions)) == 3 and "buro__echo" in functions
    assert "(*, n: int, openbot_reason: str = ...) -> BuroN2ndTry" in api
    assert "buro__echo" not in text_of(call(user, chat, "openbot_code_api", {"query": "try"}))


def test_a_program_chains_calls_and_is_recorded(hub, user, chat, connection):
    code = f"""
first = await work__double(n=2**70)
print("first", first["n"] > 0)
text = await call_tool("{tool_name(user, chat, "echo")}", {{"was": first["n"]}})
{{"text": text, "pair": (1, 2)}}
"""
    state = run(user, chat, code)
    result = {"text": f'{{"was": {2**71}}}', "pair": [1, 2]}
    printed, value = text_of(state).split("\n")
    assert (state["isError"], printed, json.loads(value)) == (False, "first True", result)

    record = record_of(user, state)
    assert (record["code"], record["result"], record["output"]) == (code, result, "first True\n")
    operations = user.get(f"/v1/chats/{chat}/app-operations")["items"]
    assert [each["operationId"] for each in record["calls"]] == [each["id"] for each in reversed(operations)]
    assert user.get(f"/v1/chats/{chat}/code-runs")["items"] == [record]
    assert record_of(hub.new_user(), state, status=404)["_tag"] == "CodeRunNotFound"


@pytest.mark.one_process_only
def test_gathered_calls_run_at_once(user, chat, app, connection):
    gate = app.hold("double")
    code = "import asyncio\n[r['n'] for r in await asyncio.gather(*[work__double(n=n) for n in range(5)])]"
    state = run(user, chat, code, wait=0)
    gate.wait_arrived(5)
    gate.release()
    assert record_of(user, state)["result"] == [0, 2, 4, 6, 8]


@pytest.mark.one_process_only
def test_a_failed_call_raises_in_the_program(user, chat, app, connection):
    code = """
errors = []
for function, arguments in [(work__double, {"n": "two"}), (work__send, {})]:
    try:
        await function(**arguments)
    except RuntimeError as error:
        errors.append(str(error))
errors
"""
    state = run(user, chat, code)
    deny(user, state)
    invalid, denied = record_of(user, state)["result"]
    assert "do not fit" in invalid and "denied" in denied.lower()
    assert app.calls() == []


@pytest.mark.parametrize("ending", ["cancel", "error"])
def test_a_program_that_ends_leaves_nothing_to_approve(user, chat, app, connection, ending):
    other = "work__double(n='two')" if ending == "error" else "work__double(n=1)"
    state = run(user, chat, f"import asyncio\nawait asyncio.gather(work__send(), {other})")
    if ending == "cancel":
        assert pending_request(user)["tool"] == "send"
        user.command("POST", f"/v1/executions/{state['executionId']}/cancel")
    sending = record_of(user, state)["calls"][0]
    assert user.settled(sending["executionId"])["status"] == "cancelled"
    assert not app.calls("send")


@pytest.mark.one_process_only
def test_the_hub_keeps_serving_during_an_endless_loop(hub, user, chat):
    looping = run(user, chat, "while True:\n    pass", wait=0)
    other = hub.new_user()
    assert text_of(run(other, other.post("/v1/chats", {})["id"], "6 * 7")) == "42"
    assert user.get(f"/v1/executions/{looping['executionId']}")["status"] == "running"
    assert "may compute for 5 seconds" in record_of(user, looping)["error"]


@pytest.mark.one_process_only
@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("x = []\nwhile True:\n    x.append('a' * 100_000)", "64 MiB of memory"),
        ("open('notes.txt').read()", "no files, no network"),
        ("import socket", "no files, no network"),
        ("def f(:", "SyntaxError"),
        ("x = [1]\nfor _ in range(80):\n    x = [x, x]\nx", "100,000 parts"),
        ("'x' * 2_000_000", "1,048,576 bytes"),
        ("list(range(200_000))", "100,000 parts"),
        ("await send_mail()", "'send_mail' is not defined"),
        ("await call_tool('openbot_run_code', {'code': '1'})", "no App tool has this name"),
    ],
)
def test_a_program_past_a_limit_ends_with_a_clear_error(user, chat, code, error):
    state = run(user, chat, code)
    assert state["isError"] and error in text_of(state)


@pytest.mark.one_process_only
def test_calls_and_output_are_limited(user, chat, app, connection):
    state = run(user, chat, "print('x' * 100_000)\ncalls = [work__echo() for _ in range(101)]")
    assert "may make 100 calls" in text_of(state) and "Only the first 64,000 characters" in text_of(state)
    assert len(text_of(state)) < 65_000 and app.calls() == []


@pytest.mark.one_process_only
def test_a_cancel_stops_a_computing_program_and_the_next_one_runs(user, chat):
    looping = run(user, chat, "while True:\n    print('x')", wait=0)
    user.command("POST", f"/v1/executions/{looping['executionId']}/cancel")
    assert user.settled(looping["executionId"])["status"] == "cancelled"
    assert text_of(run(user, chat, "'a\\tb'")) == "a\tb"


@pytest.mark.one_process_only
def test_what_a_waiting_program_holds_is_limited(user, chat, app, connection):
    state = run(user, chat, "held = 'x' * 17_000_000\nawait work__echo()")
    assert "may hold 16 MiB" in text_of(state) and app.calls() == []


@pytest.mark.one_process_only
def test_a_program_stops_once_a_slug_names_another_app(user, chat, app, connection):
    state = run(user, chat, "await work__echo(text=await work__send())")
    change(user, connection, slug="old-work")
    with MockApp() as other:
        add_rule(user, connect(user, other, slug="work"))
        approve(user, state)
        eventually(lambda: record_of(user, state)["status"] == "completed")
        assert "work now names another App" in str(record_of(user, state))
        assert ([each.params["name"] for each in app.calls()], other.calls()) == (["send"], [])


@pytest.mark.one_process_only
def test_turning_code_mode_off_ends_a_waiting_program(hub, user, chat, app, connection):
    state = run(user, chat, "await work__send()\nawait work__echo()")
    switch_code_mode(hub, False)
    approve(user, state)
    eventually(lambda: record_of(user, state)["status"] == "failed")
    assert not app.calls("echo")


@pytest.mark.one_process_only
def test_a_call_is_in_the_record_while_the_program_computes_on(user, chat, app, connection):
    state = run(user, chat, "await work__double(n=1)\nwhile True:\n    pass", wait=0)
    path = f"/v1/code-runs/{state['executionId']}"
    eventually(lambda: [each["status"] for each in user.get(path)["calls"]] == ["completed"])
    user.command("POST", f"/v1/executions/{state['executionId']}/cancel")
    assert [each["name"] for each in record_of(user, state)["calls"]] == ["work__double"]


@pytest.mark.one_process_only
def test_programs_that_take_turns_in_the_sandbox_keep_their_own_values(user, chat, app, connection):
    code = "n = %d\nfor _ in range(8):\n    n = (await work__double(n=n))['n']\nn"
    states = [run(user, chat, code % first, wait=0) for first in (1, 3, 1)]
    assert [record_of(user, state)["result"] for state in states] == [256, 768, 256]
    assert len(app.calls("double")) == 24


@pytest.mark.one_process_only
def test_large_values_cross_calls_and_a_vast_result_raises(user, chat, app):
    def lists(call):
        repeated = call.arguments["each"] * call.arguments["times"]
        return {"content": [{"type": "text", "text": "Lists"}], "structuredContent": {"all": repeated}}

    app.add_tool("lists", lists)
    add_rule(user, connect(user, app, name="More"), "lists")
    code = """
import asyncio
held = 'x' * 1_000_000
texts = await asyncio.gather(*[more__lists(each='y', times=3_000_000) for _ in range(3)])
sizes = [len(text['all']) for text in texts]
try:
    await more__lists(each=[[]], times=700_000)
except RuntimeError as error:
    print(error)
[len(held), *sizes]
"""
    record = record_of(user, run(user, chat, code))
    assert record["result"] == [1_000_000, 3_000_000, 3_000_000, 3_000_000]
    assert "2,000,000 parts" in record["output"]


@pytest.mark.one_process_only
def test_a_shutdown_pauses_a_program_between_two_calls(hub, user, chat, app, connection):
    gate, (program,) = app.hold("double"), hub.programs
    state = run(user, chat, "[(await work__double(n=n))['n'] for n in range(100)]", wait=0)
    gate.wait_arrived()
    gate.release()
    program.stop()
    hub.start()
    assert record_of(user, state)["result"] == list(range(0, 200, 2))
    assert [seen.arguments["n"] for seen in app.calls("double")] == list(range(100))
