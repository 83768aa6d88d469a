"""One request to an App, with its mark, and what follows if the App goes silent."""

from functools import partial

from openbot_operations.calls.conversation import Conversation
from openbot_operations.records.state import APP_SILENT
from openbot_operations.tools.resolved import ResolvedCall
from openbot_operations.tools.templates import expand
from openbot_protocol import client, jsontext
from openbot_protocol.client.client import CallOptions
from openbot_protocol.wire import MODERN_VERSION
from openbot_protos.operations.v1.saved_calls_pb2 import SavedRound
from openbot_runtime.ledger import Mark, Run, Unknown
from openbot_runtime.node import Node
from openbot_runtime.scopes import Scope
from openbot_runtime.telemetry import tracing


class AppExchange(Conversation):
    def __init__(
        self, node: Node, run: Run, call: ResolvedCall, last_round: SavedRound, *, may_write: bool
    ) -> None:
        assert call.tool
        super().__init__(node, run, last_round)
        self.may_write = may_write
        self._call = call
        self._tool = call.tool
        # Unlike the run's own mark, it stays once a silent call has been recorded as unknown.
        self.is_marked = False

    async def send(self, scope: Scope, resume: client.Resume | None) -> client.Outcome:
        try:
            return await scope.send(partial(self._request, resume=resume), on_refused=self._unmark)
        finally:
            await self._end()

    async def _request(self, app: client.McpClient, resume: client.Resume | None) -> client.Outcome:
        tool, arguments, saved = self._tool, self._call.arguments, self._call.saved
        if saved.completes:
            await self._run.accept()
            ref = (
                {"type": "ref/prompt", "name": tool.own_name}
                if tool.kind == "prompt"
                else {"type": "ref/resource", "uri": tool.uri}
            )
            return client.Completed(
                {"completion": await app.complete(ref, arguments["argument"], arguments.get("context"))}
            )
        options = CallOptions(
            meta=(jsontext.loads(saved.meta_json) if saved.meta_json else {}) | tracing.carrier(),
            resume=resume,
            before_send=self._mark,
            on_progress=self._progressed,
            on_question=self._ask,
            on_stall=self._went_silent if self.may_write else None,
        )
        if saved.log_level:
            options["log_level"], options["on_log"] = saved.log_level, self._logged
        if tool.kind == "tool":
            # A 2026 App is told what a 2026 client can take, so that it answers as it would have answered the client.
            if tool.requires_task and (await app.connect()).protocol_version != MODERN_VERSION:
                options["task"] = "required"
            elif not saved.declines_tasks:
                options["task"] = "optional"
            return await app.call_tool(
                tool.own_name, arguments, input_schema=tool.mirroring_schema, **options
            )
        if tool.kind == "prompt":
            return await app.get_prompt(tool.own_name, arguments, **options)
        uri = tool.uri or ""
        return await app.read_resource(uri if tool.kind == "resource" else expand(uri, arguments), **options)

    async def _mark(self) -> None:
        if self._tool.kind == "tool":
            await self._run.mark(Mark.WRITE if self.may_write else Mark.READ)
            self.is_marked = True
        else:
            await self._run.accept()

    async def _unmark(self) -> None:
        if self.is_marked:
            await self._run.unmark()
            self.is_marked = False

    def _went_silent(self) -> None:
        self._node.tasks.spawn(self._await_decision())

    async def _await_decision(self) -> None:
        """Records the outcome as unknown, and listens on for a late reply until someone decides."""
        run, ledger = self._run, self._node.ledger
        if self._ended:
            return
        await run.finish(Unknown("The App gave no reply and no progress within the time limit.", APP_SILENT))
        async with self._node.bus.watch(f"execution.{run.id}", float("inf")) as changed:
            while not self._ended:
                stored = await self._node.db.read(lambda tx: ledger.get(tx, run.id))
                if stored is None or stored.claim != run.claim or not await changed():
                    run.interrupt(at_once=True)
                    return
