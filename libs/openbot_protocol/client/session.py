"""What both transports share: requests in flight, and the messages that come back."""

import asyncio
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from yarl import URL

from openbot_protocol import jsontext
from openbot_protocol.client.endpoint import Endpoint
from openbot_protocol.client.errors import (
    AppError,
    NotSent,
    OutcomeUnknown,
    RemoteText,
    ReplyTooLarge,
    from_egress,
)
from openbot_protocol.client.exchange import Exchange
from openbot_protocol.client.outcomes import ELICIT
from openbot_protocol.client.questions import Questions
from openbot_protocol.egress import EgressError
from openbot_protocol.errors import ClientError, with_cause
from openbot_protocol.wire import METHOD_NOT_FOUND, MODERN_VERSION, Json, as_object

MAX_MESSAGE_BYTES = 16 << 20
POST_HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
GET_HEADERS = {"Accept": "text/event-stream"}

_NOT_MCP = "The App's reply is not an MCP message."
_DELIVERY_SECONDS = 30
_MAX_BACKGROUND_TASKS = 128


class Session(ABC):
    def __init__(self, endpoint: Endpoint, on_list_changed: Callable[[], None] | None) -> None:
        self.endpoint = endpoint
        self.version = ""
        self.headers: dict[str, str] = {}
        """Sent with each request, once the version is agreed."""
        self.alive = True
        self._on_list_changed = on_list_changed
        self._ids = itertools.count(1)
        self._exchanges: dict[str, Exchange] = {}
        self._questions = Questions(self._respond)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_modern(self) -> bool:
        return self.version == MODERN_VERSION

    @property
    def is_busy(self) -> bool:
        return bool(self._exchanges)

    @property
    @abstractmethod
    def post_url(self) -> URL: ...

    @abstractmethod
    async def _carry(self, exchange: Exchange, body: bytes, headers: Mapping[str, str]) -> None:
        """Sends a request once, and returns when its reply has come."""

    async def request(
        self, method: str, params: Json, exchange: Exchange, headers: Mapping[str, str] | None = None
    ) -> Json:
        request_id = next(self._ids)
        if exchange.is_call:
            params = {**params, "_meta": {**params.get("_meta", {}), "progressToken": request_id}}
        body = jsontext.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        exchange.begin(self.endpoint.guard)
        self._exchanges[str(request_id)] = exchange
        try:
            async with exchange.scope:
                await self._carry(exchange, body, {**POST_HEADERS, **self.headers, **(headers or {})})
        except EgressError as error:
            exchange.failure = from_egress(error)
        except TimeoutError:
            self._abandon(request_id, exchange)
        except asyncio.CancelledError:
            self._abandon(request_id, exchange)
            raise
        finally:
            exchange.end()
            del self._exchanges[str(request_id)]
            self._questions.call_ended(exchange)
        return _result(exchange)

    async def deliver(self, message: Json) -> None:
        """Sends a notification or a response, which gets no reply."""
        body = jsontext.dumps({"jsonrpc": "2.0", **message})
        try:
            async with asyncio.timeout(_DELIVERY_SECONDS):
                with await self.endpoint.open(
                    "POST", self.post_url, POST_HEADERS | self.headers, body
                ) as stream:
                    if stream.status >= 300:
                        raise await self.endpoint.failure(stream, in_session=True)
        except EgressError as error:
            raise from_egress(error) from None
        except TimeoutError:
            raise OutcomeUnknown(f"The App did not take a message in {_DELIVERY_SECONDS} seconds.") from None

    def stop(self, message: str, lost: type[OutcomeUnknown] = OutcomeUnknown) -> None:
        """Ends every request and stream, and sends nothing."""
        self.alive = False
        for exchange in self._exchanges.values():
            exchange.cut((lost if exchange.attempt.sent else NotSent)(message))
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        self.stop("The client was closed before the App answered.")
        if self._tasks:
            await asyncio.wait(self._tasks)

    def receive(self, data: bytes, origin: Exchange | None) -> None:
        """Takes a message that came on the stream of `origin`, or on the shared one."""
        try:
            decoded = jsontext.loads(data)
        except ValueError as error:
            if origin:
                origin.unreadable = _unreadable(error, data)
            return
        for message in map(as_object, decoded if isinstance(decoded, list) else (decoded,)):
            if "method" not in message:
                self._receive_reply(message, origin)
            elif "id" in message:
                self._receive_request(message, origin)
            else:
                self._receive_notice(str(message["method"]), as_object(message.get("params")))

    def _receive_reply(self, reply: Json, origin: Exchange | None) -> None:
        exchange = origin if reply.get("id") is None else self._exchanges.get(str(reply["id"]))
        if exchange and ("result" in reply or (reply.get("error") and "jsonrpc" in reply)):
            exchange.answered(reply)

    def _receive_request(self, request: Json, origin: Exchange | None) -> None:
        if request["method"] == ELICIT:
            calls = [call for call in self._exchanges.values() if call.is_call and call.attempt.sent]
            self._questions.arrived(request, [origin] if origin else calls)
        elif request["method"] == "ping":
            self._respond(request["id"], {"result": {}}, None)
        else:
            self._respond(
                request["id"], {"error": {"code": METHOD_NOT_FOUND, "message": "Not offered"}}, None
            )

    def _receive_notice(self, method: str, params: Json) -> None:
        if method == "notifications/progress":
            if exchange := self._exchanges.get(str(params.get("progressToken"))):
                exchange.progressed(params)
        elif method == "notifications/cancelled":
            self._questions.withdrawn(params.get("requestId"))
        elif method.endswith("/list_changed"):
            self._lists_changed()

    def _lists_changed(self) -> None:
        if self._on_list_changed:
            self._on_list_changed()

    def _respond(self, request_id: Any, response: Json, waiting: Exchange | None) -> None:
        if self.alive and (waiting or len(self._tasks) < _MAX_BACKGROUND_TASKS):
            self._spawn(self._deliver_for(waiting, {"id": request_id, **response}))

    def _abandon(self, request_id: int, exchange: Exchange) -> None:
        """A 2026 App takes the closed stream as a cancel. An older one has to be told."""
        if self.alive and exchange.is_call and exchange.attempt.sent and not self.is_modern:
            notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
            self._spawn(self._deliver_for(None, notice))

    async def _deliver_for(self, waiting: Exchange | None, message: Json) -> None:
        try:
            await self.deliver(message)
        except ClientError as error:
            if waiting:
                waiting.cut(with_cause(OutcomeUnknown("The answer could not be passed to the App."), error))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _result(exchange: Exchange) -> Json:
    reply = exchange.reply
    if reply is None:
        if isinstance(exchange.failure, NotSent) and exchange.attempt.sent:
            raise with_cause(OutcomeUnknown(exchange.failure.message), exchange.failure)
        raise (
            exchange.failure
            or exchange.unreadable
            or OutcomeUnknown("The App ended its reply with no MCP result.")
        )
    if reply.get("error"):
        raise AppError(reply["error"])
    if not isinstance(reply["result"], dict):
        raise with_cause(OutcomeUnknown(_NOT_MCP), RemoteText(reply))
    return reply["result"]


def _unreadable(error: ValueError, data: bytes) -> OutcomeUnknown:
    too_deep = ReplyTooLarge(f"The App's reply is nested deeper than {jsontext.MAX_DEPTH} levels.")
    failure = too_deep if "nested deeper" in str(error) else OutcomeUnknown(_NOT_MCP)
    return with_cause(failure, RemoteText(str(error), data[:2000]))
