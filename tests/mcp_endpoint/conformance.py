"""The App that the conformance suite's server scenarios expect, and a relay from the suite to `/mcp`."""

import json
from contextlib import contextmanager

import aiohttp
from aiohttp import web

from tests.support.mock_app import MockApp, background, form

TEXT = {"type": "text", "text": "Some text."}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
RESOURCE = {"type": "resource", "resource": {"uri": "test://one", "mimeType": "text/plain", "text": "One."}}
STRING = {"type": "string"}

RESULTS = {
    "test_simple_text": {"content": [TEXT]},
    "test_image_content": {"content": [IMAGE]},
    "test_audio_content": {"content": [AUDIO]},
    "test_embedded_resource": {"content": [RESOURCE]},
    "test_multiple_content_types": {"content": [TEXT, IMAGE, RESOURCE]},
    "test_error_handling": {"content": [TEXT], "isError": True},
    "test_logging_tool": {"content": [TEXT]},
}

OPTIONS = ["option1", "option2", "option3"]
CHOICES = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
DEFAULTS = {
    "name": {"type": "string", "default": "John Doe"},
    "age": {"type": "integer", "default": 30},
    "score": {"type": "number", "default": 95.5},
    "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    "verified": {"type": "boolean", "default": True},
}
ENUMS = {
    "untitledSingle": {"type": "string", "enum": OPTIONS},
    "titledSingle": {"type": "string", "oneOf": CHOICES},
    "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["1", "2", "3"]},
    "untitledMulti": {"type": "array", "items": {"type": "string", "enum": OPTIONS}},
    "titledMulti": {"type": "array", "items": {"anyOf": CHOICES}},
}
CONFIRM = {"confirm": form(ok={"type": "boolean"})}
QUESTIONS = {
    "test_elicitation": {"user": form(username=STRING, email=STRING)},
    "test_elicitation_sep1034_defaults": {"defaults": form(required=[], **DEFAULTS)},
    "test_elicitation_sep1330_enums": {"enums": form(required=[], **ENUMS)},
    "test_streaming_elicitation": CONFIRM,
    "test_input_required_result_elicitation": {"user_name": form(name=STRING)},
    "test_input_required_result_request_state": CONFIRM,
    "test_input_required_result_tampered_state": CONFIRM,
    "test_input_required_result_capabilities": CONFIRM,
    "test_input_required_result_multi_round": {"step1": form(name=STRING), "step2": form(color=STRING)},
}


def expected_app() -> MockApp:
    app = MockApp(name="Conformance")

    async def ask(call):
        questions = QUESTIONS[call.seen.params["name"]]
        return f"state-ok {[await call.ask(question, key) for key, question in questions.items()]}"

    async def report(call):
        for progress in (0, 50, 100):
            await call.progress(progress, 100)
        return "Done."

    def change_tools(_):
        app.add_tool(f"added_{len(app.requests)}")
        background.loop().run_in_executor(None, app.announce_change)
        return "Changed."

    for name in RESULTS:
        app.add_tool(name, lambda call: RESULTS[call.seen.params["name"]])
    for name in QUESTIONS:
        app.add_tool(name, ask)
    app.add_tool("test_tool_with_progress", report)
    app.add_tool("test_trigger_tool_change", change_tools)
    return app


@contextmanager
def relay(user, names: dict[str, str]):
    """The suite sends no token and calls tools by fixed names. This adds the token and swaps the names."""

    async def forward(request: web.BaseRequest) -> web.StreamResponse:
        headers, body = request.headers.copy(), await request.read()
        headers.popall("Content-Length", None)
        headers["Authorization"] = f"Bearer {user.token}"
        if headers.get("Origin") == f"http://127.0.0.1:{runner.addresses[0][1]}":
            headers["Origin"] = user.url
        for theirs, ours in names.items():
            body = body.replace(json.dumps(theirs).encode(), json.dumps(ours).encode())
            if headers.get("Mcp-Name") == theirs:
                headers["Mcp-Name"] = ours
        async with aiohttp.request(request.method, f"{user.url}/mcp", headers=headers, data=body) as reply:
            kept = {
                name: reply.headers[name]
                for name in ("Content-Type", "Mcp-Session-Id")
                if name in reply.headers
            }
            response = web.StreamResponse(status=reply.status, headers=kept)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
        return response

    async def start() -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(forward, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    runner = background.run(start())
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/mcp"
    finally:
        background.run(runner.cleanup())
