"""Interactive views of Apps. Your client shows a view, and relays its requests here."""

from openbot.client.calls import route
from openbot.client.modes import M, Resource, method
from openbot.client.pending import Pending, submit
from openbot.models.base import JsonObject
from openbot.models.executions import Execution
from openbot.models.turns import TurnReceipt
from openbot.models.views import AppView, ViewActionMethod, ViewListMethod


class AppViews(Resource[M]):
    """The server's half of a view. The browser host, /views/host.js, is the other."""

    @method
    async def open(self, operation_id: str, *, chat_id: str, item_id: str) -> AppView:
        """The view of a completed call. Never run its HTML with your own origin."""
        call = route("POST /v1/app-operations/{}/view", operation_id).body(chat_id=chat_id, item_id=item_id)
        return await self._session.fetch(call, AppView)

    @method
    async def read(self, view_id: str, mcp_method: ViewListMethod) -> JsonObject:
        """The MCP result of one of the view's lists."""
        call = route("POST /v1/app-views/{}/read", view_id).body(method=mcp_method)
        return await self._session.fetch(call.safe_to_repeat(), JsonObject)

    @method
    async def act(
        self,
        view_id: str,
        mcp_method: ViewActionMethod,
        params: JsonObject,
        *,
        command_key: str | None = None,
    ) -> Pending[M, Execution]:
        """Calls a tool or reads a resource. The App's answer is the `Result` among its events."""
        call = route("POST /v1/app-views/{}/actions", view_id)
        return await submit(
            self._session, call.command(command_key, method=mcp_method, params=params), Execution
        )

    @method
    async def set_context(
        self,
        view_id: str,
        *,
        content: list[JsonObject] | None = None,
        structured_content: JsonObject | None = None,
    ) -> None:
        """Replaces what the next Turn's model sees of the view."""
        call = route("PUT /v1/app-views/{}/context", view_id)
        await self._session.send(call.body(content=content, structured_content=structured_content))

    @method
    async def send_message(self, view_id: str, text: str, *, command_key: str | None = None) -> TurnReceipt:
        """Puts a notice in the Chat's inbox. `turn` is the Turn that reads it, if one follows."""
        call = route("POST /v1/app-views/{}/messages", view_id).command(command_key, text=text)
        return await self._session.fetch(call, TurnReceipt)

    @method
    async def close(self, view_id: str) -> None:
        """Ends access to the view. Actions that were accepted go on."""
        await self._session.delete(route("DELETE /v1/app-views/{}", view_id))
