"""A servicer has one `async def snake_case(self, request)` for each RPC of its proto service."""

import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from pydantic.alias_generators import to_snake

from openbot.errors import InternalError, OpenBotError
from openbot_protos.common.v1.common_pb2 import AUTHORITY_NONE
from openbot_runtime.rpc import authority
from openbot_runtime.telemetry import metrics, tracing

Handler = Callable[[Any], Awaitable[Message]]
Recorder = Callable[[Exception], Awaitable[InternalError]]


class Servicer:
    service: ClassVar[ServiceDescriptor]

    def __init_subclass__(cls, *, serves: str) -> None:
        cls.service = descriptor_pool.Default().FindServiceByName(serves)


@dataclass(frozen=True)
class Method:
    request: type[Message]
    handle: Handler


def methods_of(servicers: Iterable[Servicer], record: Recorder) -> dict[str, Method]:
    """By gRPC path. Only an `OpenBotError` leaves a method; any other cause is sealed first."""

    def guarded(method: MethodDescriptor, handle: Handler) -> Handler:
        name, needed = method.name, authority.needed_for(method)
        if tracing.is_on():
            handle = partial(_traced, name, handle)

        async def call(request: Any) -> Message:
            started, outcome = time.perf_counter(), "ok"
            try:
                if needed != AUTHORITY_NONE:
                    authority.require(request.caller, needed)
                return await handle(request)
            except Exception as error:
                public = error if isinstance(error, OpenBotError) else await record(error)
                outcome = public.tag
                raise public from public.__cause__
            finally:
                metrics.RPC_SECONDS.observe(time.perf_counter() - started, name, outcome)

        return call

    return {
        f"/{servicer.service.full_name}/{method.name}": Method(
            message_factory.GetMessageClass(method.input_type),
            guarded(method, getattr(servicer, to_snake(method.name))),
        )
        for servicer in servicers
        for method in servicer.service.methods
    }


async def _traced(name: str, handle: Handler, request: Any) -> Message:
    with tracing.span(name):
        return await handle(request)
