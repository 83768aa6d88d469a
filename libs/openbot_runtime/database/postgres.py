"""PostgreSQL. Functions get a transaction each; prepared writes are sent together."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, TypeVar

import asyncpg
from asyncpg.connect_utils import SessionAttribute
from sqlalchemy import ExceptionContext, event, exc
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import greenlet_spawn

from openbot.errors import InvalidInput, Unavailable
from openbot_runtime.database.base import Conflict, Database, Unit, run_callbacks
from openbot_runtime.database.steps import After, Lock, Prepared, Tx, Write

T = TypeVar("T")

_TRIES = 4
_DRIVER_ERRORS = (
    exc.DBAPIError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    OSError,
)
# SQLSTATE classes: connection, rollback (a deadlock), resources, shutdown, and the idle timeout.
_READ_ONLY = "25006"
_PASSING_FAULTS = ("08", "40", "53", "57", "25P03", _READ_ONLY)


class _Interrupted(Unavailable):
    """A fault that passes. Before the commit was sent, nothing was saved and the work can run again."""


class PostgresDatabase(Database):
    def __init__(self, url: str, schema: str, lease_seconds: float) -> None:
        super().__init__()
        self._url = url
        self._server_settings = {
            "search_path": schema,
            "application_name": schema,
            # A frozen node must lose its locks no later than its lease.
            "idle_in_transaction_session_timeout": str(int(lease_seconds * 1000)),
        }
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._connect,
            pool_size=6,
            max_overflow=0,
            pool_timeout=20,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine.sync_engine, "handle_error", _leave_a_demoted_primary)
        self._autocommit = self._engine.sync_engine.execution_options(isolation_level="AUTOCOMMIT")
        self._group_connection: asyncpg.Connection[Any] | None = None

    async def read(self, work: Callable[[Tx], T]) -> T:
        def attempt(_: list[bool]) -> T:
            with Tx(self._autocommit) as tx:
                return work(tx)

        return await _persevere(lambda sent: greenlet_spawn(attempt, sent))

    async def write(self, work: Callable[[Tx], T]) -> T:
        def attempt(commit_sent: list[bool]) -> T:
            with Tx(self._engine.sync_engine) as tx:
                result = work(tx)
                tx.flush()
                commit_sent.append(True)
                tx.commit()
            run_callbacks(tx.callbacks)
            return result

        return await _persevere(lambda sent: greenlet_spawn(attempt, sent))

    async def close(self) -> None:
        await super().close()
        if self._group_connection:
            self._group_connection.terminate()
        await self._engine.dispose()

    async def _connect(self) -> "asyncpg.Connection[Any]":
        return await asyncpg.connect(
            self._url,
            server_settings=self._server_settings,
            timeout=5,
            command_timeout=60,
            target_session_attrs=SessionAttribute.read_write,
        )

    async def _commit_group(self, units: list[Unit]) -> None:
        try:
            await _persevere(lambda sent: self._send(units, sent))
        except Exception as error:
            if len(units) == 1 or isinstance(error, Unavailable):
                for unit in units:
                    unit.error = error
                return
            # Halving finds the few at fault without a commit for each of the others.
            await self._commit_group(units[: len(units) // 2])
            await self._commit_group(units[len(units) // 2 :])
        else:
            for unit in units:
                unit.callbacks = [step.callback for step in unit.steps if isinstance(step, After)]

    async def _send(self, units: list[Unit], commit_sent: list[bool]) -> None:
        connection = self._group_connection
        if connection is None or connection.is_closed():
            connection = self._group_connection = await self._connect()
        # All locks first and in one order, so that two nodes' groups cannot deadlock.
        locks = sorted({step.number for unit in units for step in unit.steps if isinstance(step, Lock)})
        try:
            await connection.execute("BEGIN" + "".join(f"; SELECT pg_advisory_xact_lock({n})" for n in locks))
            for statement, writes in _batches(units):
                sql, arguments = statement.compiled(self._engine.dialect)
                await connection.executemany(sql, [arguments(write.values) for write in writes])
            commit_sent.append(True)
            await connection.execute("COMMIT")
        except asyncpg.IntegrityConstraintViolationError:
            await connection.execute("ROLLBACK")
            raise
        except BaseException:
            connection.terminate()
            raise


def _leave_a_demoted_primary(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def _batches(units: list[Unit]) -> Iterator[tuple[Prepared, list[Write]]]:
    """Units made of the same statements go together, each keeping the order of its own writes."""
    shapes: dict[tuple[Prepared, ...], list[list[Write]]] = defaultdict(list)
    for unit in units:
        writes = [step for step in unit.steps if isinstance(step, Write)]
        shapes[tuple(write.statement for write in writes)].append(writes)
    for alike in shapes.values():
        by_position = (write for position in zip(*alike, strict=True) for write in position)
        for statement, batch in groupby(by_position, lambda write: write.statement):
            yield statement, list(batch)


async def _persevere(attempt: Callable[[list[bool]], Awaitable[T]]) -> T:
    tries = 0
    while True:
        commit_sent: list[bool] = []
        try:
            with _translated():
                return await attempt(commit_sent)
        except _Interrupted as error:
            if commit_sent or (tries := tries + 1) == _TRIES:
                raise Unavailable(message=error.message) from error.__cause__
            await asyncio.sleep(0.05 * (tries - 1))


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise Unavailable(message="The database is too busy. Try again shortly.") from error
    except _DRIVER_ERRORS as error:
        state = getattr(getattr(error, "orig", error), "sqlstate", None)
        if state is None or state.startswith(_PASSING_FAULTS):
            raise _Interrupted(message="The database cannot be reached. Try again shortly.") from error
        if state.startswith("23"):
            raise Conflict(str(error)) from error
        if state == "22021":
            raise InvalidInput.at("text", "must not hold the NUL character") from error
        raise
