"""Tool results as `/mcp` gives them. An unfinished call is an error, so that no script takes it as done."""

import msgspec

from openbot.errors import OpenBotError
from openbot_protocol import jsontext
from openbot_protocol.wire import SERVER_INFO_KEY, Json, as_object
from openbot_protos.operations.v1.mcp_pb2 import McpCall

_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_AGAIN = "Once they have answered, make this call again with the same arguments to get its result."


def finished(call: McpCall, *, is_modern: bool) -> Json:
    """Changes only what the client's era could not read. The rest may be megabytes, and is not parsed."""
    result: Json = _MEMBERS.decode(call.result_json)
    result.pop("resultType", None)
    if "_meta" in result:
        result["_meta"] = jsontext.loads(bytes(result["_meta"]))
        as_object(result["_meta"]).pop(SERVER_INFO_KEY, None)
    structured = result.get("structuredContent")
    if not is_modern and structured is not None and memoryview(structured)[0] != ord("{"):
        result["structuredContent"] = {"result": structured}
    return result


def needs_approval(call: McpCall, public_url: str) -> Json:
    link = f"{public_url}/?request={call.request_id}"
    text = f"This call has not run yet: it needs the user's approval. Give them this link:\n{link}\n{_AGAIN}"
    return _unfinished(text, call, {"openbot/status": "waiting", "openbot/requestId": call.request_id})


def needs_answer(call: McpCall, public_url: str) -> Json:
    link = f"{public_url}/?operation={call.operation_id}"
    text = f"The App has a question that this client cannot show. Give the user this link:\n{link}\n{_AGAIN}"
    return _unfinished(text, call, {"openbot/status": "waiting"})


def needs_decision(call: McpCall, public_url: str) -> Json:
    link = f"{public_url}/?operation={call.operation_id}"
    text = (
        f"{call.outcome_unknown} This call may or may not have taken effect. Do not work around it. "
        f"Ask the user to check the App and decide here:\n{link}\n{_AGAIN}"
    )
    return _unfinished(text, call, {"openbot/status": "outcome_unknown"})


def out_of_reach(public_url: str, error: OpenBotError) -> Json:
    text = (
        "OpenBot could not follow this call, which may have run. Do not make it again until the user "
        f"has checked their recent operations here:\n{public_url}/"
    )
    return {**tool_error(text), "_meta": {"openbot/error": jsontext.loads(error.to_json())}}


def tool_error(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def _unfinished(text: str, call: McpCall, meta: Json) -> Json:
    ids = {"openbot/executionId": call.execution_id, "openbot/operationId": call.operation_id}
    return {**tool_error(text), "_meta": {**ids, **meta}}
