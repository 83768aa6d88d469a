"""What all transports share: requests in flight, and the messages that come back."""

import asyncio
import itertools
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, NamedTuple

from openbot_protocol import jsontext, pacing, rawjson, wire
from openbot_protocol.client import replies
from openbot_protocol.client.errors import (
    NotSent,
    OutcomeUnknown,
    ReplyTooLarge,
    TimedOut,
    from_egress,
)
from openbot_protocol.client.exchange import Exchange
from openbot_protocol.client.notices import LogMessage, OnLog
from openbot_protocol.client.outcomes import ELICIT
from openbot_protocol.client.questions import Questions
from openbot_protocol.client.secrets import Secrets
from openbot_protocol.client.share import FairShare
from openbot_protocol.egress import EgressError, Guard
from openbot_protocol.errors import ClientError, with_cause
from openbot_protocol.mirroring import routing_headers
from openbot_protocol.wire import METHOD_NOT_FOUND, MODERN_VERSION, Json, Transport, as_object

MAX_MESSAGE_BYTES = 16 << 20
SLICE_BYTES = 32 << 10
"""How much of a stream is read at once: a few milliseconds of work, however small its messages are."""
LISTEN = "subscriptions/listen"

_DELIVERY_SECONDS = 30
# Apps end idle sessions, and some then answer a write with a 500, which would leave its outcome unknown.
TRUSTED_SECONDS = 120
_MAX_BACKGROUND_TASKS = 128
_MAX_TASKS_FOR_PINGS = 8
_MAX_BATCH = 1000
_MESSAGES_AT_ONCE = 32
# Less work than this on a slice is no stall, even from many streams at once.
_FREE_SECONDS = 0.0002
_IDENTITY: Json = {wire.VERSION_KEY: MODERN_VERSION, wire.CLIENT_INFO_KEY: wire.IMPLEMENTATION}
_REPLY_ID = re.compile(rb'\s*\{(?:\s*"jsonrpc"\s*:\s*"2.0"\s*,)?\s*"id"\s*:\s*(\d+)\s*,\s*"(?:result|error)"')


class SessionOptions(NamedTuple):
    share: FairShare
    guard: Guard | None
    on_list_changed: Callable[[], None] | None
    on_resource_updated: Callable[[str], None] | None
    on_log: OnLog | None
    secrets: Secrets


class Session(ABC):
    transport: Transport = "streamable-http"
    closing_cancels = True
    """Whether a 2026 App takes a closed stream as a cancel. Any other App has to be told."""

    def __init__(self, options: SessionOptions) -> None:
        self.options = options
        self.version = ""
        self.is_started = False
        self.alive = True
        self.log_level: str | None = None
        self._is_doubted = True
        self._is_retired = False
        self._replied_at = 0.0
        self._wanted: Json = {}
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
    def is_trusted(self) -> bool:
        """Whether it can be used without a test."""
        if not self.alive or self._is_doubted:
            return False
        return time.monotonic() - self._replied_at < TRUSTED_SECONDS or not self.can_be_lost

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    @abstractmethod
    def can_be_lost(self) -> bool:
        """Whether the App may forget it, and we not hear of that."""

    @abstractmethod
    async def _carry(self, exchange: Exchange, body: bytes, headers: Mapping[str, str]) -> None:
        """Sends a request once, and returns when its reply has come."""

    @abstractmethod
    async def _deliver(self, body: bytes) -> None: ...

    async def _listen(self, wanted: Json) -> None:  # noqa: B027
        """For a transport on which notices have to be asked for."""

    def doubt(self) -> None:
        self._is_doubted |= self.can_be_lost

    def trust(self) -> None:
        self._is_doubted, self._replied_at = False, time.monotonic()

    async def listen(self, wanted: Json) -> None:
        """`wanted` is the filter of a 2026 subscription."""
        self._wanted = wanted
        await self._listen(wanted)

    async def request(
        self, method: str, params: Json, exchange: Exchange, headers: Mapping[str, str] | None = None
    ) -> Json:
        """`headers` mirror a 2026 call's arguments."""
        request_id = next(self._ids)
        if exchange.is_call:
            params = {**params, "_meta": {**params.get("_meta", {}), "progressToken": request_id}}
        body = self._encode(request_id, method, params)
        mirrored = {**(headers or {}), **routing_headers(method, params)} if self.is_modern else {}
        exchange.begin(self.options.guard)
        self._exchanges[str(request_id)] = exchange
        try:
            async with exchange.scope:
                await self._carry(exchange, body, mirrored)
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
            if self._is_retired:
                self.retire()
        result = exchange.result()
        try:
            await replies.check_depth(result, self.options.share)
        except ValueError as error:
            raise replies.unreadable(error, b"") from None
        result = self.options.secrets.hidden_in_error(result)
        return result if exchange.is_call else rawjson.parsed(result)

    async def deliver(self, message: Json) -> None:
        """Sends a notification or a response, which gets no reply."""
        try:
            async with asyncio.timeout(_DELIVERY_SECONDS):
                await self._deliver(jsontext.dumps({"jsonrpc": "2.0", **message}))
        except EgressError as error:
            raise from_egress(error) from None
        except TimeoutError:
            raise TimedOut(f"The App did not take a message in {_DELIVERY_SECONDS} seconds.") from None

    def _encode(self, request_id: int, method: str, params: Json) -> bytes:
        if self.is_modern:
            meta = {wire.CLIENT_CAPABILITIES_KEY: wire.CLIENT_CAPABILITIES, **params.get("_meta", {})}
            params = {**params, "_meta": meta | _IDENTITY}
        return jsontext.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})

    def retire(self) -> None:
        """It has been replaced. Calls that still run in it may yet be answered, so it stops after the last."""
        self._is_retired = True
        if not self._exchanges:
            self.stop("The session was replaced.")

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

    async def receive_all(self, messages: Iterable[bytes], origin: Exchange | None) -> None:
        """Takes one slice of a stream. Work that brings no reply earns a pause, so a flood slows only itself."""
        replied_at, share = self._replied_at, self.options.share
        began, cpu_began = time.monotonic(), time.thread_time()
        for count, data in enumerate(messages, 1):
            if count % _MESSAGES_AT_ONCE == 0 and self._replied_at == replied_at:
                await share.pay(time.monotonic() - began)
                began = time.monotonic()
            if len(data) > pacing.HEAVY_BYTES:
                await pacing.take_turn(share)
                began = time.monotonic()
            self.receive(data, origin)
        if self._replied_at == replied_at and time.thread_time() - cpu_began > _FREE_SECONDS:
            await share.pay(time.monotonic() - began)

    def receive(self, data: bytes, origin: Exchange | None) -> None:
        """Takes a message that came on the stream of `origin`, or on the shared one."""
        data = self.options.secrets.hidden_in_message(data)
        try:
            decoded = replies.read_message(data)
        except (ValueError, ReplyTooLarge) as error:
            if origin:
                origin.unreadable = replies.unreadable(error, data)
            elif (named := _REPLY_ID.match(data)) and (exchange := self._exchanges.get(named[1].decode())):
                exchange.cut(replies.unreadable(error, data))
            return
        # In a batch, a reply comes after the notices about its request.
        for message in map(as_object, decoded[-_MAX_BATCH:] if isinstance(decoded, list) else (decoded,)):
            if "method" not in message:
                self._receive_reply(message, origin)
            elif "id" in message:
                self._receive_request(message, origin)
            else:
                self._receive_notice(str(message["method"]), as_object(message.get("params")), origin)

    def _receive_reply(self, reply: Json, origin: Exchange | None) -> None:
        if reply.get("id") is not None:
            exchange = self._exchanges.get(str(reply["id"]))
        else:  # An App that cannot read a request does not know its id. A handshake has only one.
            exchange = origin or (None if self.is_started else next(iter(self._exchanges.values()), None))
        if (
            exchange
            and exchange.reply is None
            and ("result" in reply or (reply.get("error") and "jsonrpc" in reply))
        ):
            self._replied_at = time.monotonic()
            exchange.answered(reply)

    def _receive_request(self, request: Json, origin: Exchange | None) -> None:
        if request["method"] == ELICIT:
            self._questions.arrived(request, [origin] if origin else self._running_calls())
        elif len(self._tasks) < _MAX_TASKS_FOR_PINGS:
            not_offered = {"error": {"code": METHOD_NOT_FOUND, "message": "Not offered"}}
            self._respond(request["id"], {"result": {}} if request["method"] == "ping" else not_offered, None)

    def _receive_notice(self, method: str, params: Json, origin: Exchange | None) -> None:
        if method == "notifications/progress":
            if exchange := self._exchanges.get(str(params.get("progressToken"))):
                exchange.progressed(params)
        elif method == "notifications/message":
            self._receive_log(LogMessage.read(params), origin)
        elif method == "notifications/resources/updated":
            self._resource_updated(params.get("uri"))
        elif method == "notifications/cancelled":
            self._questions.withdrawn(params.get("requestId"))
        elif method.endswith("/list_changed"):
            self._lists_changed()

    def _running_calls(self) -> list[Exchange]:
        return [call for call in self._exchanges.values() if call.is_call and call.attempt.sent]

    def _receive_log(self, message: LogMessage, origin: Exchange | None) -> None:
        """On the shared stream it names no call, so it is a call's only while no other runs."""
        if len(calls := [origin] if origin else self._running_calls()) == 1:
            calls[0].logged(message)
        elif self.options.on_log:
            self.options.on_log(message)

    def _resource_updated(self, uri: object) -> None:
        """An update may be about a part of what was subscribed to."""
        subscribed = tuple(self._wanted.get("resourceSubscriptions", ()))
        if self.options.on_resource_updated and isinstance(uri, str) and uri.startswith(subscribed):
            self.options.on_resource_updated(uri)

    def _lists_changed(self) -> None:
        if self.options.on_list_changed:
            self.options.on_list_changed()

    def _respond(self, request_id: Any, response: Json, waiting: Exchange | None) -> None:
        if self.alive and (waiting or len(self._tasks) < _MAX_BACKGROUND_TASKS):
            self._spawn(self._deliver_for(waiting, {"id": request_id, **response}))

    def _abandon(self, request_id: int, exchange: Exchange) -> None:
        is_told = self.is_modern and self.closing_cancels
        if self.alive and exchange.is_call and exchange.attempt.sent and not is_told:
            notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
            self._spawn(self._deliver_for(None, notice))

    async def _deliver_for(self, waiting: Exchange | None, message: Json) -> None:
        try:
            await self.deliver(message)
        except ClientError as error:
            if waiting:
                waiting.cut(with_cause(OutcomeUnknown("The answer could not be passed to the App."), error))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
