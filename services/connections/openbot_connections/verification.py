"""The verify command, and the saved results of a connection's commands."""

from openbot.errors import ExecutionNotFound
from openbot_connections.checks import Checks
from openbot_connections.parts import Parts
from openbot_protos.connections.v1 import commands_pb2 as pb
from openbot_runtime.database import Tx
from openbot_runtime.ledger import Command, Done, Kind, Outcome, Run
from openbot_runtime.rpc import Servicer


class Verification(Servicer, serves="openbot.connections.v1.VerificationService"):
    def __init__(self, parts: Parts, checks: Checks) -> None:
        self._parts = parts
        self._checks = checks
        self._kind = parts.ledger.register(Kind("connection.verify", self._verify))

    async def verify_connection(self, request: pb.VerifyConnectionRequest) -> pb.VerifyConnectionResponse:
        ledger, connection_id = self._parts.ledger, request.connection_id

        def accept(tx: Tx) -> str:
            self._parts.store.get(tx, request.caller.user_id, connection_id)
            return ledger.add(tx, ledger.new(self._kind, request.caller, target=connection_id))

        receipt = await ledger.commands.accept(Command.of(request, connection_id), accept)
        return pb.VerifyConnectionResponse(receipt=receipt)

    async def _verify(self, run: Run) -> Outcome:
        states, user_id, connection_id = self._parts.states, run.caller.user_id, run.execution.target or ""
        finding = await self._checks.check(await states.get(user_id, connection_id), execution_id=run.id)
        found = finding.capabilities
        if found is not None and (await states.get(user_id, connection_id)).tag == "available":
            verified = pb.ConnectionResult.Verified(capabilities=found.capabilities, skipped=found.skipped)
            return Done(pb.ConnectionResult(verified=verified).SerializeToString())
        return Done(pb.ConnectionResult(unavailable=pb.ConnectionResult.Unavailable()).SerializeToString())


class Results(Servicer, serves="openbot.connections.v1.ResultService"):
    def __init__(self, parts: Parts) -> None:
        self._ledger = parts.ledger

    async def get_connection_execution(
        self, request: pb.GetConnectionExecutionRequest
    ) -> pb.GetConnectionExecutionResponse:
        ledger = self._ledger
        execution = await ledger.settled(request.caller, request.execution_id, request.wait)
        if execution.target != request.connection_id:
            raise ExecutionNotFound(message="This connection has no execution with this id.")
        saved = await ledger.db.read(lambda tx: ledger.payload(tx, execution.id, "result"))
        result = pb.ConnectionResult.FromString(saved) if saved and execution.ended else None
        return pb.GetConnectionExecutionResponse(execution=execution.to_message(), result=result)
