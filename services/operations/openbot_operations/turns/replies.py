"""Puts a model's reply together from the chunks of its stream."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from openbot.models.base import JsonObject
from openbot_protocol.jsontext import dumps


class _Function(BaseModel):
    name: str | None = None
    # Some servers give the object, and not its JSON.
    arguments: str | JsonObject | None = None


class _CallDelta(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()
    extra_content: JsonObject | None = None


class _Delta(BaseModel):
    content: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(BaseModel):
    delta: _Delta | None = None
    # In place of `delta`, from a server that does not stream.
    message: _Delta | None = None
    finish_reason: str | None = None


class Chunk(BaseModel):
    choices: list[_Choice] | None = None
    error: object = None


@dataclass
class RequestedCall:
    id: str
    name: str = ""
    extra_content: JsonObject | None = None
    pieces: list[str] = field(default_factory=list)

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)


class Reply:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.calls: list[RequestedCall] = []
        self.reasoning: list[str] = []
        self.refusal: list[str] = []
        self.finish_reason: str | None = None
        self._at_index: dict[int | None, RequestedCall] = {}

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def add(self, chunk: Chunk) -> None:
        for choice in (chunk.choices or [])[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            delta = choice.delta or choice.message or _Delta()
            if delta.content:
                self.pieces.append(delta.content)
            if delta.reasoning_content:
                self.reasoning.append(delta.reasoning_content)
            if delta.refusal:
                self.refusal.append(delta.refusal)
            for part in delta.tool_calls or ():
                self._add_to_call(part)

    def _add_to_call(self, part: _CallDelta) -> None:
        call = self._at_index.get(part.index)
        # Some servers number every call 0, or not at all. Then only a new id tells them apart.
        if call is None or (part.function.name and part.id and part.id != call.id):
            call = self._at_index[part.index] = self._at_index[None] = RequestedCall(part.id or "")
            self.calls.append(call)
        call.name = call.name or part.function.name or ""
        call.extra_content = part.extra_content or call.extra_content
        piece = part.function.arguments or ""
        call.pieces.append(piece if isinstance(piece, str) else dumps(piece).decode())
