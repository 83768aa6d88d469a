"""Where a call stands, and how that is put to a model."""

from dataclasses import dataclass

from openbot_operations.records import ids
from openbot_operations.records.results import Result, as_tool_result, text_result
from openbot_operations.records.saved import has_chat, notes_of, noting, saved_call
from openbot_protocol.client.session import MAX_MESSAGE_BYTES
from openbot_protocol.jsontext import MAX_DEPTH
from openbot_protos.connections.v1.offers_pb2 import CapabilityKind
from openbot_protos.operations.v1.operations_pb2 import AppError
from openbot_protos.operations.v1.saved_calls_pb2 import CallNotes, SavedCall, SavedRound
from openbot_protos.operations.v1.tools_pb2 import ToolCallState
from openbot_runtime.convert import spellings
from openbot_runtime.database import ReadTx
from openbot_runtime.ledger import Execution, Fail, Ledger, Status, WaitReason

KINDS = spellings(CapabilityKind.DESCRIPTOR)
# Why an outcome is unknown. Any other is a reply that never came.
REPLY_TOO_LARGE = "ReplyTooLarge"
REPLY_UNREADABLE = "ReplyUnreadable"
APP_FAILED = "AppFailed"
APP_SILENT = "AppSilent"

_WHY_UNKNOWN = {
    REPLY_TOO_LARGE: f"The App's reply was over the limit of {MAX_MESSAGE_BYTES >> 20} MiB or {MAX_DEPTH} levels.",
    REPLY_UNREADABLE: "The App's reply was not an MCP result of a kind that the hub knows.",
    APP_FAILED: "The App answered with a server error.",
    APP_SILENT: "The App gave no reply within the time limit.",
}
_WAITS: dict[WaitReason | None, str] = {
    WaitReason.APPROVAL: "This call is pending: it waits for the user's approval, and has not run yet.",
    WaitReason.INPUT: "This call is pending: the App has asked the user a question.",
}
_UNDECIDED = "The call may or may not have run. Do not make it again: the user will check, and decide."
_RUNNING = "This call is still running."
_ERASED = "This call was made before, and is {}. It was not made again. Its result was erased with its Chat."
_CANCELLED = "This call was cancelled."
_DECIDED_SUCCEEDED = "The App's reply was lost, but the user has confirmed that the call succeeded."
_LEDGER_FAILURES = {
    "DecidedFailed": "The App's reply was lost, and the user has confirmed that the call failed.",
    "ReplyLost": "The App's reply was lost. This tool only reads, so it is safe to call again.",
    "Forbidden": "The token that made this call is no longer valid, so the call was stopped.",
}


@dataclass(repr=False)
class CallState:
    execution: Execution
    # `tool`, or the kind of read.
    kind: str = "tool"
    # The App's whole result once completed, or the hub's account of a failure.
    result: Result | None = None
    # The request that it, or a call of its program, waits for.
    request_id: str | None = None
    # The round whose answers it waits for.
    questions: SavedRound | None = None
    # What the App said, if that left the outcome unknown.
    app_error: AppError | None = None
    erased: bool = False
    # False if its tool is known to have no output schema.
    may_have_schema: bool = True

    @property
    def item_id(self) -> str:
        return ids.call_item_id(self.execution.id)

    @property
    def operation_id(self) -> str | None:
        return ids.operation_of(self.execution)

    @property
    def for_model(self) -> Result:
        """An MCP tool result, whatever the status."""
        execution = self.execution
        if self.erased:
            return text_result(
                _ERASED.format(execution.status), is_error=execution.status != Status.COMPLETED
            )
        if self.result:
            return (
                as_tool_result(self.result, self.kind)
                if execution.status == Status.COMPLETED
                else self.result
            )
        if execution.status == Status.COMPLETED:
            return text_result(_DECIDED_SUCCEEDED)
        if execution.status == Status.FAILED:
            unexplained = f"The call failed ({execution.failure_category}, error {execution.error_id})."
            return text_result(
                _LEDGER_FAILURES.get(execution.failure_category or "", unexplained), is_error=True
            )
        if execution.status == Status.CANCELLED:
            return text_result(_CANCELLED, is_error=True)
        if execution.waiting_for == WaitReason.DECISION:
            text = f"{why_unknown(execution)} {_UNDECIDED}"
            return text_result(with_app_error(text, self.app_error or AppError()), is_error=True)
        return text_result(_WAITS.get(execution.waiting_for, _RUNNING))

    def to_message(self) -> ToolCallState:
        execution, result = self.execution, self.for_model
        return ToolCallState(
            execution_id=execution.id,
            item_id=self.item_id,
            status=execution.public_status,
            content_json=result.content_json,
            structured_content_json=result.structured_content_json,
            is_error=result.is_error,
            operation_id=self.operation_id,
            request_id=self.request_id,
            waiting_for=execution.waiting_for,
            failure=execution.failure,
        )


def why_unknown(execution: Execution) -> str:
    return _WHY_UNKNOWN.get(execution.failure_category or "", "The App's reply was lost.")


def with_app_error(text: str, error: AppError) -> str:
    return f"{text} The App said: {error.message}" if error.message else text


def explained_failure(
    ledger: Ledger,
    execution_id: str,
    category: str,
    text: str,
    cause: BaseException | None = None,
    notes: CallNotes | None = None,
) -> Fail:
    """A failure whose `text` the model is given."""
    told = with_app_error(text, notes.app_error) if notes else text
    saving = ledger.saving_payload(execution_id, "result", text_result(told, is_error=True).json)
    if notes:
        saving.append(noting(ledger, execution_id, notes))
    return Fail(category, cause or text, also=saving)


def saved_round(tx: ReadTx, ledger: Ledger, execution_id: str) -> SavedRound:
    return SavedRound.FromString(ledger.payload(tx, execution_id, "state") or b"")


def read_state(tx: ReadTx, ledger: Ledger, execution: Execution, saved: SavedCall | None = None) -> CallState:
    state = CallState(execution)
    is_app_call = execution.kind == ids.APP_CALL
    if not has_chat(tx, execution):
        state.erased = True
    elif execution.ended:
        if payload := ledger.payload(tx, execution.id, "result"):
            state.result = Result(payload)
        if is_app_call and execution.status == Status.COMPLETED:
            state.kind = KINDS[(saved or saved_call(tx, ledger, execution.id)).app.kind]
    elif execution.waiting_for == WaitReason.APPROVAL:
        asking = [execution] if is_app_call else ledger.children(tx, execution.id)
        state.request_id = next(
            (ids.request_id(each.id) for each in asking if each.waiting_for == WaitReason.APPROVAL), None
        )
    elif execution.waiting_for == WaitReason.INPUT and is_app_call:
        state.questions = saved_round(tx, ledger, execution.id)
    elif execution.status == Status.OUTCOME_UNKNOWN:
        state.app_error = notes_of(tx, ledger, execution.id).app_error
    return state
