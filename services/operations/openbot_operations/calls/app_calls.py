"""Runs a call to an App: the request, if the capability check wants one, and what its reply or its silence means."""

from collections.abc import Awaitable

from openbot.errors import AppRestricted, ChatNotFound, ConnectionNotFound, ConnectionUnavailable
from openbot_operations.approvals.requests import Requests
from openbot_operations.calls import links
from openbot_operations.calls.app_tasks import AppTask, TaskLost
from openbot_operations.calls.exchange import AppExchange
from openbot_operations.calls.rounds import declined_links, next_round, resume_from
from openbot_operations.permissions.check import CapabilityCheck
from openbot_operations.permissions.decision import Verdict
from openbot_operations.permissions.refusals import Refusal, changed, decision_of, denial, resolved_again
from openbot_operations.records import ids
from openbot_operations.records.results import Result
from openbot_operations.records.saved import has_chat, noting
from openbot_operations.records.state import (
    APP_FAILED,
    APP_SILENT,
    KINDS,
    REPLY_TOO_LARGE,
    REPLY_UNREADABLE,
    explained_failure,
)
from openbot_operations.tables.calls import RequestRow, RequestStatus
from openbot_operations.tools.needs import give_link
from openbot_operations.tools.resolved import ResolvedCall
from openbot_operations.tools.toolsets import Toolsets
from openbot_protocol import client, jsontext
from openbot_protocol.errors import ClientError
from openbot_protocol.wire import MISSING_CAPABILITY, as_object
from openbot_protos.connections.v1.offers_pb2 import Offer
from openbot_protos.operations.v1.operations_pb2 import AppError
from openbot_protos.operations.v1.saved_calls_pb2 import CallNotes, SavedCall, SavedRound
from openbot_runtime.database import ReadTx
from openbot_runtime.ledger import Cancelled, Done, Fail, Outcome, Retry, Run, Unknown, Wait
from openbot_runtime.node import Node
from openbot_runtime.scopes import Scopes

# For a request that never left, or a read whose reply was lost.
_ATTEMPTS = 2
_RPC_ERRORS = {-32602: " That code means invalid parameters.", -32002: " That code means no such resource."}


class AppCalls:
    def __init__(
        self, node: Node, scopes: Scopes, toolsets: Toolsets, check: CapabilityCheck, requests: Requests
    ) -> None:
        self._node = node
        self._scopes = scopes
        self._toolsets = toolsets
        self._check = check
        self._requests = requests

    async def resume(self, run: Run) -> Outcome:
        ledger, chat_id = self._node.ledger, ids.chat_of(run.execution)
        if task := self._task_of(run):
            return await self._outcome_of_task(run, task, task.follow())

        def request_of(tx: ReadTx) -> tuple[bool, Outcome | None]:
            if not has_chat(tx, run.execution):
                raise ChatNotFound(message="This call's Chat has been deleted.")
            request = tx.get(RequestRow, run.id)
            if request is None or self._requests.is_void(tx, request):
                return False, None
            if request.status == RequestStatus.ALLOWED:
                return not self._requests.is_spent(tx, request), None
            return False, self._requests.outcome_of(tx, request)

        approved, outcome = await self._node.db.read(request_of)
        if outcome:
            return outcome
        call = resolved_again(
            SavedCall.FromString(run.input), await self._toolsets.of(run.caller, fresh=True)
        )
        if isinstance(call, Refusal):
            return call.failure(ledger, run.id)
        verdict = await self._check.verdict(run.caller, chat_id, call, approved=approved)
        if verdict.effect == "allow" and not approved and not call.saved.HasField("decision"):
            await run.save(also=[noting(ledger, run.id, CallNotes(decision=decision_of(verdict)))])
        return await self.run(run, call, verdict)

    async def unwind(self, run: Run) -> Outcome:
        task = self._task_of(run)
        return await self._outcome_of_task(run, task, task.cancel()) if task else Cancelled()

    async def run(self, run: Run, call: ResolvedCall, verdict: Verdict) -> Outcome:
        if verdict.effect == "deny":
            return denial(verdict).failure(self._node.ledger, run.id)
        if verdict.effect == "ask":
            return await self._requests.ask(run, call.saved, verdict)
        last_round = SavedRound.FromString(run.state or b"")
        if run.state and declined_links(last_round):
            return self._fail(
                run, "Declined", "The user did not open the App's link, so the call did not run."
            )
        offer, app = call.offer, call.saved.app
        assert offer and call.tool
        exchange = AppExchange(self._node, run, call, last_round, may_write=not verdict.is_read)
        try:
            async with self._scopes.use(run.caller, app.connection_id) as scope:
                if refusal := changed(app, scope.endpoint_id, scope.sign_in_id):
                    return refusal.failure(self._node.ledger, run.id)
                reply = await exchange.send(scope, resume_from(last_round) if run.state else None)
        except (ConnectionNotFound, ConnectionUnavailable, AppRestricted) as error:
            link = "" if isinstance(error, ConnectionNotFound) else f" {give_link(offer)}"
            return self._fail(run, error.tag, f"Nothing was sent. {error.message}{link}", error)
        except ClientError as error:
            return self._outcome_of(run, error, exchange, offer)
        if isinstance(reply, client.Task):
            given = SavedRound.Task(id=reply.id, may_write=exchange.may_write)
            run.state = SavedRound(round=exchange.last_round.round, task=given).SerializeToString()
            await run.unmark(also=self._node.ledger.saving_payload(run.id, "state", run.state))
            return await self.resume(run)
        if isinstance(reply, client.InputRequired):
            return next_round(self._node.ledger, run, exchange.last_round, reply)
        call.result = Result(reply.members)
        return _done(run, app, call.result)

    def _task_of(self, run: Run) -> AppTask | None:
        last_round = SavedRound.FromString(run.state or b"")
        if not last_round.task.id:
            return None
        return AppTask(self._node, self._scopes, run, SavedCall.FromString(run.input).app, last_round)

    async def _outcome_of_task(
        self, run: Run, task: AppTask, ending: Awaitable[client.Completed | Wait]
    ) -> Outcome:
        try:
            ended = await ending
        except client.TaskFailed as error:
            return self._fail(run, "AppError", error.message, error)
        except (client.TaskCancelled, TaskLost) as error:
            if run.unwinding and (isinstance(error, client.TaskCancelled) or not task.may_write):
                return Cancelled()
            if not task.may_write:
                return self._fail(run, "ReplyLost", str(error), error)
            # With the task forgotten, a decision to retry sends the call anew.
            forgotten = SavedRound(round=task.last_round.round, on_stream=True).SerializeToString()
            return Unknown(error, also=self._node.ledger.saving_payload(run.id, "state", forgotten))
        return (
            ended
            if isinstance(ended, Wait)
            else _done(run, SavedCall.FromString(run.input).app, Result(ended.value))
        )

    def _outcome_of(self, run: Run, error: ClientError, exchange: AppExchange, offer: Offer) -> Outcome:
        if isinstance(error, client.AppError):
            return self._fail(run, "AppError", error.message + _RPC_ERRORS.get(error.code, ""), error)
        if isinstance(error, client.Unauthorized):
            text = f"The call did not run. {error.message} {give_link(offer)}"
            return self._fail(run, "AuthorizationRequired", text, error)
        if isinstance(error, client.Refused):
            return self._fail(run, "AppRefused", f"The call did not run. {error.message}", error)
        not_sent = isinstance(error, client.NotSent)
        if isinstance(error, client.ReplyTooLarge):
            if exchange.may_write:
                return Unknown(error, REPLY_TOO_LARGE)
            return self._fail(run, REPLY_TOO_LARGE, f"{error.message} Ask for less.", error)
        if exchange.is_marked and not not_sent:
            return Unknown(
                error, _why_unknown(error), also=[noting(self._node.ledger, run.id, _said_in(error))]
            )
        if run.execution.attempt < _ATTEMPTS:
            return Retry()
        if not_sent:
            return self._fail(run, "AppUnreachable", f"Nothing was sent. {error.message}", error)
        return self._fail(run, "ReplyLost", error.message, error)

    def _fail(self, run: Run, category: str, text: str, cause: BaseException | None = None) -> Fail:
        return explained_failure(
            self._node.ledger, run.id, category, text, cause, _said_in(cause) if cause else None
        )


def _done(run: Run, app: SavedCall.App, result: Result) -> Done:
    linked = links.uris_in(result, KINDS[app.kind])
    return Done(
        result.json,
        also=links.saving(run.id, ids.chat_of(run.execution), app.connection_id, linked) if linked else (),
    )


def _why_unknown(error: ClientError) -> str:
    if isinstance(error, client.TimedOut):
        return APP_SILENT
    if isinstance(error, client.Unreadable):
        return REPLY_UNREADABLE
    fault = client.app_fault(error)
    return APP_FAILED if fault and fault.status else "OutcomeUnknown"


def _said_in(error: BaseException) -> CallNotes:
    """An empty `app_error` too replaces what the App said at an earlier attempt."""
    fault = client.app_fault(error)
    said = AppError(code=fault.code, status=fault.status, message=fault.message) if fault else AppError()
    notes = CallNotes(app_error=said)
    if (
        fault
        and fault.code == MISSING_CAPABILITY
        and (required := as_object(fault.data).get("requiredCapabilities"))
    ):
        notes.required_capabilities_json = jsontext.dumps(as_object(required))
    return notes
