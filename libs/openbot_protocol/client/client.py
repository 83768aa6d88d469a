"""The client's public face: one App, one user's credentials, and a session that renews itself."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal, Self, TypedDict, Unpack

from multidict import CIMultiDict

from openbot_protocol import wire
from openbot_protocol.client import handshake, outcomes
from openbot_protocol.client.errors import AppError, TaskFailed, from_egress
from openbot_protocol.client.exchange import Exchange, OnQuestion
from openbot_protocol.client.handshake import Connected, Server
from openbot_protocol.client.keeper import SessionKeeper
from openbot_protocol.client.listing import Lister, Listing
from openbot_protocol.client.notices import OnLog, OnProgress, is_below
from openbot_protocol.client.outcomes import Completed, Outcome, Resume, Task
from openbot_protocol.client.probing import HttpProbe
from openbot_protocol.client.secrets import Secrets
from openbot_protocol.client.session import Session, SessionOptions
from openbot_protocol.client.share import FairShare
from openbot_protocol.client.transports.endpoint import Endpoint
from openbot_protocol.client.transports.process import Command
from openbot_protocol.egress import Egress, EgressError
from openbot_protocol.errors import ClientError
from openbot_protocol.mirroring import argument_headers, mirrors_arguments
from openbot_protocol.wire import Json, Transport, as_object

REQUEST_SECONDS = 30

_OWN_HEADERS = frozenset({"connection", "content-length", "host", "mcp-session-id", "transfer-encoding"})
_TAKES_TASKS: Json = {
    **wire.CLIENT_CAPABILITIES,
    "extensions": {**wire.VIEWS_EXTENSION, wire.META_PREFIX + "tasks": {}},
}
_TASK_META: Json = {"_meta": {wire.CLIENT_CAPABILITIES_KEY: _TAKES_TASKS}}


class CallOptions(TypedDict, total=False):
    meta: Json | None
    """Passed to the App as `_meta`."""
    resume: Resume | None
    """The answers to an `InputRequired`."""
    task: Literal["optional", "required"] | None
    """Tells the App that the caller can follow a `Task`. A 2025 App gives one only where it is required."""
    before_send: Callable[[], Awaitable[None]] | None
    """Runs at most once, when the session is ready and nothing has left. What it raises stops the call."""
    on_progress: OnProgress | None
    log_level: str | None
    """Asks for log messages from this level up. Without it, a 2026 App sends none."""
    on_log: OnLog | None
    on_question: OnQuestion | None
    """Answers a 2025 App's questions, one at a time. It is cancelled if the question or the call ends."""
    on_stall: Callable[[], None] | None
    """If given, running out of time calls this, and the call waits as long again for a late reply."""


class McpClient:
    """A call is sent once. The one exception is a call that the App refused because its session had ended.

    `app` is an endpoint's URL, or the command of a local App.
    `guard` runs just before the first byte of every request, and raises `NotSent` to stop it.
    `protocol_version`, from an earlier `Server`, saves probing a 2025 App.
    `on_log` gets the log messages that belong to no call.
    `is_shared` says that the keys in the URL and the headers are not the user's own.
    """

    def __init__(
        self,
        egress: Egress,
        app: str | Command,
        *,
        headers: Mapping[str, str] | None = None,
        transport: Transport = "streamable-http",
        protocol_version: str | None = None,
        guard: Callable[[], None] | None = None,
        on_list_changed: Callable[[], None] | None = None,
        on_resource_updated: Callable[[str], None] | None = None,
        on_log: OnLog | None = None,
        call_seconds: float = 300,
        share: FairShare | None = None,
        is_shared: bool = False,
    ) -> None:
        self._egress = egress
        self._app = app
        self._given_headers = {k: v for k, v in (headers or {}).items() if k.lower() not in _OWN_HEADERS}
        self._headers = CIMultiDict(self._given_headers)
        self.secrets = Secrets(app if isinstance(app, str) else "", is_shared=is_shared)
        self.secrets.take(self._headers)
        self._transport = transport
        self._known_version = protocol_version
        self._options = SessionOptions(
            share or FairShare(), guard, on_list_changed, on_resource_updated, on_log, self.secrets
        )
        self._call_seconds = call_seconds
        self._mirroring_schemas: dict[str, Json] = {}
        self._keeper = SessionKeeper(self._start_session)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def set_bearer(self, token: str | None) -> None:
        """Applies from the next request on, in the same session."""
        self._keeper.is_signed_in = bool(token)
        self._headers.clear()
        self._headers.update(self._given_headers)
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.secrets.take(self._headers)

    async def connect(self) -> Server:
        """Starts a session if there is none. Every other method does so by itself."""
        return (await self._keeper.ready()).server

    async def close(self) -> None:
        """Cuts running calls and ends the session. Closing again sends nothing and gives the same result."""
        await self._keeper.close()

    async def list_capabilities(self) -> Listing:
        listing = await Lister(await self.connect(), self._ask).read()
        self._mirroring_schemas = {
            tool["name"]: tool["inputSchema"]
            for tool in listing.tools
            if mirrors_arguments(tool.get("inputSchema"))
        }
        return listing

    async def call_tool(
        self, name: str, arguments: Json, *, input_schema: Json | None = None, **options: Unpack[CallOptions]
    ) -> Outcome:
        """`input_schema` says which arguments go in headers too. By default it is the one last listed."""
        schema = self._mirroring_schemas.get(name) if input_schema is None else input_schema
        headers = argument_headers(schema, arguments) if schema else None
        return await self._call("tools/call", {"name": name, "arguments": arguments}, options, headers)

    async def read_resource(self, uri: str, **options: Unpack[CallOptions]) -> Outcome:
        return await self._call("resources/read", {"uri": uri}, options)

    async def get_prompt(self, name: str, arguments: Json, **options: Unpack[CallOptions]) -> Outcome:
        return await self._call("prompts/get", {"name": name, "arguments": arguments}, options)

    async def request(self, method: str, params: Json, **options: Unpack[CallOptions]) -> Json:
        """Any request, and its result as it came. For a relay."""
        return await self._send(method, params, options)

    async def complete(self, ref: Json, argument: Json, context: Json | None = None) -> Json:
        """The `completion` for an argument of a prompt or a template. An App that has none gives no values."""
        params = {"ref": ref, "argument": argument, **({"context": context} if context else {})}
        try:
            return outcomes.completion_of(await self._ask("completion/complete", params))
        except AppError as error:
            if error.code != wire.METHOD_NOT_FOUND:
                raise
        return {"values": []}

    async def subscribe(self, uri: str) -> None:
        """Has `on_resource_updated` hear of this resource, in later sessions too."""
        connected = await self._keeper.ready()
        if not connected.session.is_modern:
            await self._ask("resources/subscribe", {"uri": uri})
        self._keeper.subscriptions.add(uri)
        await self._keeper.listen(await self._keeper.ready())

    async def unsubscribe(self, uri: str) -> None:
        self._keeper.subscriptions.discard(uri)
        if not (connected := self._keeper.connected) or not connected.session.alive:
            return
        await self._keeper.listen(connected)
        if not connected.session.is_modern:
            with suppress(ClientError):  # Its updates are dropped from now on in any case.
                await self._ask("resources/unsubscribe", {"uri": uri})

    async def get_task(self, task_id: str, **options: Unpack[CallOptions]) -> Completed | Task:
        """The call's result, or the task as it is now. Raises `TaskFailed` or `TaskCancelled` if it ended so."""
        state = await self._ask_about_task("tasks/get", task_id)
        is_modern = (await self._keeper.ready()).session.is_modern
        if is_modern or state.get("status") in ("working", "cancelled"):
            return outcomes.from_task(task_id, state)
        # A 2025 task keeps its result, its error and its questions behind a request of their own.
        try:
            return Completed(await self._send("tasks/result", {"taskId": task_id}, options))
        except AppError as error:
            raise TaskFailed(error.details.reveal()) from None

    async def update_task(self, task_id: str, responses: dict[str, Json]) -> None:
        """Answers some of a task's `requests`."""
        await self._ask_about_task("tasks/update", task_id, inputResponses=responses)

    async def cancel_task(self, task_id: str) -> None:
        """Only a wish: `get_task` says how the task ends."""
        await self._ask_about_task("tasks/cancel", task_id)

    async def _ask_about_task(self, method: str, task_id: str, **more: Json) -> Json:
        is_modern = (await self._keeper.ready()).session.is_modern
        return await self._ask(method, {"taskId": task_id, **more, **(_TASK_META if is_modern else {})})

    async def _ask(self, method: str, params: Json, seconds: float | None = None) -> Json:
        """A request that is safe to repeat, and that involves no person."""
        return await self._keeper.send(
            lambda session: session.request(method, params, Exchange(seconds or REQUEST_SECONDS)),
            is_write=False,
        )

    async def _call(
        self, method: str, params: Json, options: CallOptions, headers: Mapping[str, str] | None = None
    ) -> Outcome:
        earlier = self._keeper.connected
        try:
            return outcomes.from_result(await self._send(method, params, options, headers))
        except AppError as error:
            if links := outcomes.from_error(error):
                return links
            raise
        finally:
            if earlier and earlier is not self._keeper.connected and self._options.on_list_changed:
                self._options.on_list_changed()  # An App that needed a new session may have been updated.

    async def _send(
        self, method: str, params: Json, options: CallOptions, headers: Mapping[str, str] | None = None
    ) -> Json:
        connected = await self._keeper.ready()
        if level := options.get("log_level"):
            await self._lower_log_level(connected, level)
        if before_send := options.get("before_send"):
            await before_send()
        request = partial(self._send_in, method, params, options, headers)
        return await self._keeper.send(request, is_write=method == "tools/call")

    def _send_in(
        self,
        method: str,
        params: Json,
        options: CallOptions,
        headers: Mapping[str, str] | None,
        session: Session,
    ) -> Awaitable[Json]:
        exchange = Exchange(
            self._call_seconds,
            is_call=True,
            on_progress=options.get("on_progress"),
            log_level=options.get("log_level"),
            on_log=options.get("on_log"),
            on_question=options.get("on_question"),
            on_stall=options.get("on_stall"),
        )
        with_options = _modern_params if session.is_modern else _older_params
        return session.request(method, with_options(params, options), exchange, headers)

    async def _lower_log_level(self, connected: Connected, level: str) -> None:
        """In 2025 the level is the session's, so it serves the call that wants most."""
        session, server = connected
        if session.is_modern or "logging" not in server.capabilities:
            return
        if session.log_level is None or is_below(level, session.log_level):
            session.log_level = level
            with suppress(ClientError):
                await self._ask("logging/setLevel", {"level": level})

    async def _start_session(self, earlier: Server | None) -> Connected:
        if isinstance(self._app, Command):
            return await handshake.start_local(self._app, self._options)
        try:
            url = self._egress.check(self._app)
        except EgressError as error:
            raise from_egress(error) from None
        probe = HttpProbe(Endpoint(self._egress, url, self._headers, self._options), self._options)
        if earlier:
            return await probe.connect(earlier.transport, earlier.protocol_version)
        return await probe.connect(self._transport, self._known_version)


def _older_params(params: Json, options: CallOptions) -> Json:
    params = {**params, "_meta": options.get("meta") or {}}
    if options.get("task") == "required":
        params["task"] = {}
    return params


def _modern_params(params: Json, options: CallOptions) -> Json:
    capabilities = _TAKES_TASKS if options.get("task") else wire.CLIENT_CAPABILITIES
    meta = {**as_object(options.get("meta")), wire.CLIENT_CAPABILITIES_KEY: capabilities}
    if level := options.get("log_level"):
        meta[wire.LOG_LEVEL_KEY] = level
    params = {**params, "_meta": meta}
    if resume := options.get("resume"):
        if resume.responses:
            params["inputResponses"] = resume.responses
        if resume.state is not None:
            params["requestState"] = resume.state
    return params
