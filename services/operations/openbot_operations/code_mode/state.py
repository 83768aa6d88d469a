"""What a program saves each time it waits for calls, and what the sandbox is given to run it on."""

from typing import Any, TypeVar

from pydantic import BaseModel

from openbot_operations.code_mode import limits

Shape = TypeVar("Shape", bound=BaseModel)


class ProgramCall(BaseModel):
    # The function's name as the program wrote it, and the tool behind it.
    name: str
    tool: str
    arguments_json: str
    awaited: bool = False
    execution_id: str | None = None


class ProgramState(BaseModel):
    """A call starts only after a state that holds it is saved, so running on from any saved state repeats none."""

    # Monty's snapshots load only in the version that made them.
    sandbox_version: str = ""
    # By the sandbox's own number for each.
    calls: dict[int, ProgramCall] = {}
    output: str = ""
    has_ended: bool = False
    result: Any = None
    error: str | None = None

    def print(self, text: str) -> None:
        room = limits.PRINTED_CHARS - len(self.output)
        if room >= 0:
            self.output += text[:room]
        if 0 <= room < len(text):
            self.output += f"\n[Only the first {limits.PRINTED_CHARS:,} characters of output are kept.]"


class Answer(BaseModel):
    """What awaiting a call gives, or else the error that it raises."""

    value: Any = None
    error: str | None = None


class Job(BaseModel):
    """For the sandbox, which replies with the state."""

    state: ProgramState
    code: str
    # The listed name of the tool behind each name that the program may call.
    tools: dict[str, str]
    answers: dict[int, Answer]


def pack(described: BaseModel, snapshot: bytes = b"") -> bytes:
    """One line, since the snapshot is base64."""
    return described.model_dump_json().encode() + b"\t" + snapshot


def unpack(shape: type[Shape], packed: bytes | None) -> tuple[Shape, bytes]:
    text, _, snapshot = (packed or b"{}").partition(b"\t")
    return shape.model_validate_json(text), snapshot.strip()
