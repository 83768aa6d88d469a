"""An App's questions on their way to the client, and the answers on their way back.

An answer may reach any replica, so it carries the call that it belongs to: in 2026 as the sealed
`requestState`, and in 2025 as the id of the `elicitation/create` request.
"""

import base64
import re
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from openbot.errors import InvalidInput
from openbot.models.base import UUID_PATTERN
from openbot_gateway.mcp.jsonrpc import Fault, Rpc, message
from openbot_gateway.mcp.peer import Peer
from openbot_protocol import jsontext, wire
from openbot_protocol.wire import Json
from openbot_protos.operations.v1 import mcp_pb2 as pb

_QUESTION_ID = re.compile(rf"({UUID_PATTERN.strip('^$')}):([0-9]{{1,6}}):(.*)", re.DOTALL)


class Asked(NamedTuple):
    execution_id: str
    round: int
    sequence: int


def input_required(peer: Peer, rpc: Rpc, call: pb.McpCall, requests: Json) -> Json:
    asked = jsontext.dumps([call.execution_id, call.questions.round, call.sequence])
    state = base64.urlsafe_b64encode(peer.host.sealer.seal(asked, _place(peer, rpc))).decode()
    return {"resultType": "input_required", "inputRequests": requests, "requestState": state}


async def take_responses(peer: Peer, rpc: Rpc) -> Asked:
    """Passes on the answers in a 2026 request that resumes a call."""
    state = rpc.text("requestState")
    try:
        sealed = base64.urlsafe_b64decode(state)
        if base64.urlsafe_b64encode(sealed).decode() != state:
            raise ValueError("decoding skips what is not base64")
        asked = Asked(*jsontext.loads(peer.host.sealer.open(sealed, _place(peer, rpc))))
    except (ValueError, KeyError, InvalidTag):
        raise Fault(wire.INVALID_PARAMS, "Send requestState back unchanged, with the same call.") from None
    if responses := rpc.object("inputResponses"):
        await _answer(peer, asked.execution_id, asked.round, responses)
    return asked


def elicitations(call: pb.McpCall, requests: Json) -> list[bytes]:
    """The same questions, as requests to a 2025 client."""
    asked = []
    for key, request in requests.items():
        question_id, params = f"{call.execution_id}:{call.questions.round}:{key}", request["params"]
        if params.get("mode") == "url":
            params = {**params, "elicitationId": question_id}
        asked.append(message(id=question_id, method=request["method"], params=params))
    return asked


async def take_response(peer: Peer, response: Json) -> None:
    """Passes on a 2025 client's answer. It will not ask twice, so an unusable one dismisses the question."""
    question = _QUESTION_ID.fullmatch(str(response.get("id")))
    if question is None:
        raise Fault(wire.INVALID_REQUEST, "This is not a request, and answers no question.", status=400)
    execution_id, round_number, key = question[1], int(question[2]), question[3]
    dismissed = {"action": "cancel"}
    try:
        await _answer(peer, execution_id, round_number, {key: response.get("result", dismissed)})
    except InvalidInput as error:
        await _answer(peer, execution_id, round_number, {key: dismissed})
        raise Fault(wire.INVALID_PARAMS, error.message, status=400) from None


async def _answer(peer: Peer, execution_id: str, round_number: int, responses: Json) -> None:
    await peer.operations.AnswerMcpCall(
        pb.AnswerMcpCallRequest(
            caller=peer.caller,
            execution_id=execution_id,
            round=round_number,
            responses_json=jsontext.dumps(responses),
        )
    )


def _place(peer: Peer, rpc: Rpc) -> str:
    return f"mcp/{peer.caller.token_id}/{rpc.text('name')}"
