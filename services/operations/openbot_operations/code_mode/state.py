"""What a program saves each time it waits for calls."""

from typing import Any

from pydantic import BaseModel

from openbot_operations.code_mode import limits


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
    result: Any = None
    error: str | None = None

    def print(self, text: str) -> None:
        room = limits.PRINTED_CHARS - len(self.output)
        if room >= 0:
            self.output += text[:room]
        if 0 <= room < len(text):
            self.output += f"\n[Only the first {limits.PRINTED_CHARS:,} characters of output are kept.]"

    def pack(self, snapshot: bytes = b"") -> bytes:
        return self.model_dump_json().encode() + b"\n" + snapshot

    @classmethod
    def unpack(cls, packed: bytes | None) -> tuple["ProgramState", bytes]:
        text, _, snapshot = (packed or b"{}").partition(b"\n")
        return cls.model_validate_json(text), snapshot
