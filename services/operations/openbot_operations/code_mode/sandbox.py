"""Runs a program in a process of its own, up to the point where it ends or waits for its calls."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import pydantic_monty as monty

from openbot_operations.code_mode import limits
from openbot_operations.code_mode.values import PastLimit, plain

VERSION = monty.__version__

_LIMITS = monty.ResourceLimits(
    max_feed_duration_secs=limits.SECONDS, max_memory=limits.MEMORY_BYTES, max_suspensions=20 * limits.CALLS
)
_PROCESSES = 4
# Monty's own clock is the limit, but it stands still while values cross to the hub.
_STOP_AFTER_SECONDS = 2 * limits.SECONDS
_ABOUT_TIME = f"A program may compute for {limits.SECONDS} seconds. Waiting for calls is free."

Answers = Mapping[int, Any]
_Begin = Callable[[monty.AsyncMontySession], Awaitable[monty.AsyncSnapshot]]


@dataclass
class Blocked:
    snapshot: bytes
    awaited: list[int]


@dataclass
class Ended:
    value: Any = None
    error: str | None = None


@dataclass
class Host:
    """All that a program can reach."""

    has_function: Callable[[str], bool]
    # Takes a call's number, name and arguments. The program gets its TypeError or ValueError.
    call: Callable[[int, str, tuple[Any, ...], dict[str, Any]], None]
    print: Callable[[str], None]


class Sandbox:
    def __init__(self, pool: monty.AsyncMonty) -> None:
        self._pool = pool
        self._turn_of_user: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def start(self, user_id: str, code: str, host: Host) -> Blocked | Ended:
        def begin(session: monty.AsyncMontySession) -> Awaitable[monty.AsyncSnapshot]:
            return session.feed_start(code, print_callback=lambda _, text: host.print(text))

        return await self._run(user_id, begin, host)

    async def resume(self, user_id: str, snapshot: bytes, answers: Answers, host: Host) -> Blocked | Ended:
        """An answer that is an exception is raised in the program."""
        settled: dict[int, monty.ExternalSettledResult] = {
            number: {"exception": answer} if isinstance(answer, Exception) else {"return_value": answer}
            for number, answer in answers.items()
        }

        async def begin(session: monty.AsyncMontySession) -> monty.AsyncSnapshot:
            point = await session.load_snapshot(snapshot, print_callback=lambda _, text: host.print(text))
            assert isinstance(point, monty.AsyncFutureSnapshot)
            return await point.resume(settled)

        return await self._run(user_id, begin, host)

    async def _run(self, user_id: str, begin: _Begin, host: Host) -> Blocked | Ended:
        """One process at a time for each user, so that nobody's programs take them all."""
        turn = self._turn_of_user.setdefault(user_id, asyncio.Lock())
        try:
            async with (
                turn,
                self._pool.checkout(limits=_LIMITS, os_policy={"sleep": "zero"}) as session,
                asyncio.timeout(_STOP_AFTER_SECONDS),
            ):
                return await _drive(session, await begin(session), host)
        except monty.MontyError as error:
            return Ended(error=_explain(error))
        except TimeoutError:
            return Ended(error=_ABOUT_TIME)
        except PastLimit as error:
            return Ended(error=str(error))


def new_pool() -> monty.AsyncMonty:
    """No process runs twice, so none holds anything of another user's."""
    return monty.AsyncMonty(
        min_processes=0,
        max_processes=_PROCESSES,
        max_checkouts_per_worker=1,
        request_timeout=_STOP_AFTER_SECONDS,
    )


async def _drive(session: monty.AsyncMontySession, point: monty.AsyncSnapshot, host: Host) -> Blocked | Ended:
    while not isinstance(point, monty.MontyComplete):
        if isinstance(point, monty.AsyncFutureSnapshot):
            return Blocked(await session.dump(), point.pending_call_ids)
        if isinstance(point, monty.AsyncNameLookupSnapshot):
            name = point.variable_name
            point = await (point.resume(value=_named(name)) if host.has_function(name) else point.resume())
        elif point.is_os_function:
            point = await point.resume_not_handled()
        else:
            point = await point.resume(await asyncio.to_thread(_answer, point, host))
    return Ended(await asyncio.to_thread(plain, point.output, "The result", limits.RESULT_BYTES))


def _answer(call: monty.AsyncFunctionSnapshot, host: Host) -> monty.ExternalResult:
    name = call.function_name
    if not host.has_function(name):
        return {
            "exception": NameError(f"name '{name}' is not defined. openbot_code_api lists the functions.")
        }
    try:
        host.call(call.call_id, name, call.args, call.kwargs)
    except (TypeError, ValueError) as error:
        return {"exception": error}
    return {"future": ...}


def _named(name: str) -> Callable[[], None]:
    """Monty takes only the name of a function that a program holds as a value."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _explain(error: monty.MontyError) -> str:
    if not isinstance(error, (monty.MontyRuntimeError, monty.MontySyntaxError)):
        return f"The sandbox stopped: {error}"
    text = error.display()
    if len(text) > limits.ERROR_CHARS:
        text = error.display("type-msg")[: limits.ERROR_CHARS]
    match error.exception():
        case TimeoutError():
            return f"{text}\n{_ABOUT_TIME}"
        case MemoryError():
            return f"{text}\nA program may use {limits.MEMORY_BYTES >> 20} MiB of memory."
        case OSError() | ImportError():
            return f"{text}\nA program has no files, no network and few modules. It can only call tools."
    return text
