"""What the features of this service share."""

from openbot_connections.closing import Closing
from openbot_connections.restrictions import Restrictions
from openbot_connections.states import States
from openbot_connections.store import Store
from openbot_protos.authz.v1.app_credentials_pb2 import ForgetReason, ForgetSignInRequest
from openbot_protos.authz.v1.app_credentials_pb2_grpc import AppCredentialServiceStub
from openbot_runtime.ledger import Run
from openbot_runtime.node import Node


class Parts:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.db = node.db
        self.ledger = node.ledger
        self.store = Store(node)
        self.restrictions = Restrictions(node)
        self.states = States(node, self.store, self.restrictions)
        self.closing = Closing(node)

    async def forget_sign_in(self, run: Run, reason: ForgetReason.ValueType) -> None:
        """For a change whose scopes have closed. Authz does it once, however often the run asks."""
        request = ForgetSignInRequest(
            caller=run.caller, connection_id=run.execution.target or "", execution_id=run.id, reason=reason
        )
        await self.node.stub(AppCredentialServiceStub).ForgetSignIn(request)
