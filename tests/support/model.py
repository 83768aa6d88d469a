"""A scripted OpenAI-compatible model on loopback.

def test_booking(user, model):              # the shared hub has this model
    script = model.script("Book lunch", [call("create_event", title="Lunch")], "It is booked.")
    ...                                     # send the message "Book lunch"
    assert script.requests[1]["messages"][-1]["role"] == "tool"

A script belongs to every Chat whose history holds its cue, so tests can share one model.
"""

import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.mock_app import Gate, MockApp

PATH = "/v1/chat/completions"
KEY = "scripted-model-key"


@dataclass
class Call:
    tool: str
    arguments: str


def call(tool, arguments=None, /, **named):
    """`tool` is a listed name, or an App's own name for it. `arguments` may be text that is not JSON."""
    return Call(tool, arguments if isinstance(arguments, str) else json.dumps(arguments or named))


@dataclass
class Cut:
    """Ends the stream in the middle of a reply."""


@dataclass
class Script:
    replies: list
    requests: list[dict] = field(default_factory=list)

    def text(self, request=-1):
        return "\n".join(message["content"] or "" for message in self.requests[request]["messages"])


class ScriptedModel:
    def __init__(self):
        self._server = MockApp(name="Model")
        self._server.route("POST", PATH, self._answer)
        self._scripts: dict[str, Script] = {}
        self.env = {
            "OPENBOT_MODEL_URL": f"{self._server.origin}/v1",
            "OPENBOT_MODEL": "scripted",
            "OPENBOT_MODEL_KEY": KEY,
            # Small enough for a test to reach.
            "OPENBOT_MODEL_TOOL_LIMIT": "20",
            "OPENBOT_MODEL_HISTORY_CHARS": "50000",
            "OPENBOT_TURN_STEP_LIMIT": "4",
        }

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def script(self, cue, *replies):
        """One reply for each request; after the last, "Done.".

        A reply is text, an aiohttp response, a function of the request that gives a reply, or a list of
        parts: text, `call(...)`, a `Gate` that holds the stream, `Cut()`, or a dict that is sent as a delta.
        """
        self._scripts[cue] = script = Script(list(replies))
        return script

    def _answer(self, seen):
        if seen.bearer != KEY:
            return web.Response(status=401)
        request = seen.message
        history = "\n".join(message["content"] or "" for message in request["messages"])
        cues = [cue for cue in self._scripts if cue in history]
        script = self._scripts[max(cues, key=history.rindex)] if cues else Script([])
        script.requests.append(request)
        if fault := _fault_in(request):
            return web.json_response({"error": {"message": fault}}, status=400)
        reply = script.replies.pop(0) if script.replies else "Done."
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        return web.Response(body=_stream(parts, request), content_type="text/event-stream")


def hold():
    """A part of a reply. The stream stops there until `release()`."""
    return Gate("model")


async def _stream(parts, request):
    calls = 0
    for part in parts:
        if isinstance(part, Gate):
            await part.pass_through()
        elif isinstance(part, Cut):
            return
        elif isinstance(part, Call):
            function = {"name": _listed_name(part.tool, request), "arguments": ""}
            call_id = f"call_{len(request['messages'])}_{calls}"
            yield _chunk({"tool_calls": [{"index": calls, "id": call_id, "function": function}]})
            for half in (part.arguments[:3], part.arguments[3:]):
                yield _chunk({"tool_calls": [{"index": calls, "function": {"arguments": half}}]})
            calls += 1
        else:
            yield _chunk(part if isinstance(part, dict) else {"content": part})
    yield _chunk({}, "tool_calls" if calls else "stop")
    yield b"data: [DONE]\n\n"


def _chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def _listed_name(tool, request):
    for listed in (each["function"] for each in request.get("tools", [])):
        if not tool.startswith("openbot_") and tool in listed["description"].partition("\n")[0]:
            return listed["name"]
    return tool


def _fault_in(request):
    """The rules for which a real API answers 400."""
    if len(request.get("tools", [])) > 128:
        return "too many tools"
    unanswered = []
    for message in request["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a tool message answers no call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [each["id"] for each in message.get("tool_calls", [])]
    return "a tool call has no answer" if unanswered else None
