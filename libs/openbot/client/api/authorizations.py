"""Signing in to Apps and out of them, and removing them."""

from collections.abc import Sequence
from functools import partial

from openbot.client.calls import Call, route
from openbot.client.modes import M, Resource, method
from openbot.client.pending import Pending, submit
from openbot.models.authorizations import AuthorizationAction, AuthorizationFlow, ClientMetadata
from openbot.models.reset import Reset

_ACTION = "GET /v1/app-authorization-actions/{}"
_RESET = "GET /v1/app-experience/resets/{}"


class AppAuthorizations(Resource[M]):
    """A connection's OAuth sign-in, and the commands that end it."""

    @method
    async def begin(
        self,
        connection_id: str,
        *,
        revision: int,
        scopes: Sequence[str] = (),
        return_to: str = "/",
        issuer: str | None = None,
        command_key: str | None = None,
    ) -> Pending[M, AuthorizationAction]:
        """Starts a sign-in. Its result has the link for the user's browser."""
        call = route("POST /v1/connections/{}/authorization", connection_id)
        return await self._submit(
            call.command(command_key, revision=revision, scopes=scopes, return_to=return_to, issuer=issuer)
        )

    @method
    async def flow(self, flow_id: str, *, wait: float = 0) -> AuthorizationFlow:
        """`wait` holds the reply for up to 60 seconds while the flow is `Waiting` or `Processing`."""
        call = route("GET /v1/app-authorizations/{}", flow_id).query(wait=wait)
        return await self._session.fetch(call, AuthorizationFlow)

    @method
    async def complete(
        self, flow_id: str, *, proof: str | None = None, command_key: str | None = None
    ) -> Pending[M, AuthorizationAction]:
        """Finishes a sign-in. `proof` is from the `#proof=` with which the browser came back."""
        call = route("POST /v1/app-authorizations/{}/complete", flow_id)
        return await self._submit(call.command(command_key, proof=proof))

    @method
    async def refresh(
        self, connection_id: str, *, command_key: str | None = None
    ) -> Pending[M, AuthorizationAction]:
        """Renews the sign-in now, with no new scopes. The hub also does so by itself."""
        return await self._submit(
            route("POST /v1/connections/{}/refresh", connection_id).command(command_key)
        )

    @method
    async def revoke(
        self, connection_id: str, *, command_key: str | None = None
    ) -> Pending[M, AuthorizationAction]:
        """Signs out of the App, and keeps the connection."""
        call = route("DELETE /v1/connections/{}/authorization", connection_id)
        return await self._submit(call.command(command_key))

    @method
    async def remove(
        self, connection_id: str, *, command_key: str | None = None
    ) -> Pending[M, AuthorizationAction]:
        """Signs out of the App, and deletes the connection."""
        return await self._submit(route("DELETE /v1/connections/{}", connection_id).command(command_key))

    @method
    async def action(self, execution_id: str) -> AuthorizationAction:
        """The state and result of an earlier command, with its remote clean-ups."""
        return await self._session.fetch(route(_ACTION, execution_id), AuthorizationAction)

    @method
    async def reset(self, *, command_key: str | None = None) -> Pending[M, Reset]:
        """Removes every connection, draft and view that the user has now."""
        call = route("POST /v1/app-experience/reset").command(command_key)
        return await submit(self._session, call, Reset, partial(route, _RESET))

    @method
    async def get_reset(self, execution_id: str) -> Reset:
        """The state of an earlier reset, and of each connection's removal."""
        return await self._session.fetch(route(_RESET, execution_id), Reset)

    @method
    async def client_metadata(self) -> ClientMetadata:
        """The public document that serves as the hub's OAuth client id."""
        return await self._session.fetch(route("GET /v1/apps/client-metadata"), ClientMetadata)

    async def _submit(self, call: Call) -> Pending[M, AuthorizationAction]:
        return await submit(self._session, call, AuthorizationAction, partial(route, _ACTION))
