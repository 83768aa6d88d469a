"""A servicer has one `async def snake_case(self, request)` for each RPC of its proto service."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from pydantic.alias_generators import to_snake

from openbot.errors import InternalError, OpenBotError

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

    def guarded(handle: Handler) -> Handler:
        async def call(request: Message) -> Message:
            try:
                return await handle(request)
            except OpenBotError:
                raise
            except Exception as error:
                raise await record(error) from None

        return call

    return {
        f"/{servicer.service.full_name}/{method.name}": Method(
            message_factory.GetMessageClass(method.input_type),
            guarded(getattr(servicer, to_snake(method.name))),
        )
        for servicer in servicers
        for method in servicer.service.methods
    }
