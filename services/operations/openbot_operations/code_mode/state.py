"""What a program saves each time it waits for calls, and what the sandbox is given to run it on."""

import base64

from msgspec import Raw, Struct, json

from openbot_operations.code_mode import limits


class ProgramCall(Struct):
    # The function's name as the program wrote it, and the tool behind it.
    name: str
    tool: str
    arguments_json: str
    awaited: bool = False
    # Saved only with the next state. Until then, the call is found by its command key.
    execution_id: str | None = None


class ProgramState(Struct):
    """A call starts only after a state that holds it is saved, so running on from any saved state repeats none."""

    # Monty's snapshots load only in the version that made them.
    sandbox_version: str = ""
    # By the sandbox's own number for each.
    calls: dict[int, ProgramCall] = {}
    # The connection that each slug stood for when the program first saw it.
    slugs: dict[str, str] = {}
    output: str = ""
    has_ended: bool = False
    result: Raw = Raw(b"null")
    error: str | None = None

    def print(self, text: str) -> None:
        room = limits.PRINTED_CHARS - len(self.output)
        if room >= 0:
            self.output += text[:room]
        if 0 <= room < len(text):
            self.output += f"\n[Only the first {limits.PRINTED_CHARS:,} characters of output are kept.]"


class Job(Struct):
    """For the sandbox. After it come the tools' names, the snapshot, and a result for each number in `ended`."""

    program_id: str
    state: ProgramState
    # Empty once there is a snapshot.
    code: str
    ended: list[int]


def read_state(saved: bytes | None) -> tuple[ProgramState, bytes]:
    """With its snapshot if the first release saved it, which put that after a tab."""
    text, _, snapshot = (saved or b"{}").partition(b"\t")
    return json.decode(text, type=ProgramState), base64.b64decode(snapshot)
