"""SQLite. Statements take microseconds and run on the event loop; only the fsync goes to a thread."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine, StaticPool, create_engine

from openbot.errors import Unavailable
from openbot_runtime.database.base import Conflict, Database, Unit, batches
from openbot_runtime.database.disk import DiskReserve
from openbot_runtime.database.steps import ReadTx, Tx

T = TypeVar("T")

_QUICK_SECONDS = 0.003


class _GroupConnection(sqlite3.Connection):
    """A session that ends must not end the transaction, which it shares with its group."""

    def commit(self) -> None:
        pass

    def rollback(self) -> None:
        pass


def _connect(path: Path, *pragmas: str) -> tuple[sqlite3.Connection, Engine]:
    connection = sqlite3.connect(
        path, isolation_level=None, check_same_thread=False, factory=_GroupConnection, cached_statements=512
    )
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")
    engine = create_engine(
        "sqlite://", creator=lambda: connection, poolclass=StaticPool, hide_parameters=True
    )
    return connection, engine


class SqliteDatabase(Database):
    def __init__(self, path: Path, disk: DiskReserve | None = None) -> None:
        super().__init__()
        self._reserve = disk
        path.touch(mode=0o600)
        self._writer, self._writes = _connect(
            path,
            # Lets `_make_room` shrink the file. It takes effect only on a new one.
            "auto_vacuum = INCREMENTAL",
            "journal_mode = WAL",
            "synchronous = FULL",
            "fullfsync = ON",
            "foreign_keys = ON",
            # Overwriting all that is deleted would take as much room in the log as it frees. It is sealed anyway.
            "secure_delete = FAST",
            "temp_store = MEMORY",
            "cache_size = -16000",
            "wal_autocheckpoint = 4000",
        )
        self._reader, reads = _connect(path, "query_only = ON")
        # Reads cannot overlap, so they share a session. Opening one costs as much as a small query.
        self._reading = Tx(reads)
        self._reading.autoflush = False
        self._disk = ThreadPoolExecutor(1, "sqlite")
        # A running average.
        self._commit_seconds = 0.0

    async def _read(self, work: Callable[[ReadTx], T]) -> T:
        try:
            return work(self._reading)
        finally:
            self._reading.expunge_all()

    async def write(self, work: Callable[[Tx], T]) -> T:
        results: list[T] = []
        await self._join_group(Unit([lambda tx: results.append(work(tx))]))
        return results[0]

    def require_room(self, size: int) -> None:
        if self._reserve:
            self._reserve.require_room(size)

    async def close(self) -> None:
        await super().close()
        self._disk.shutdown()
        self._reading.close()
        self._reader.close()
        self._writer.close()

    async def _commit_group(self, units: list[Unit]) -> None:
        execute, started = self._writer.execute, time.perf_counter()
        try:
            self._make_room()
            execute("BEGIN IMMEDIATE")
            for unit in self._apply_together(units):
                execute("SAVEPOINT unit")
                if not self._applies(unit):
                    execute("ROLLBACK TO unit")
                execute("RELEASE unit")
            # A thread gains nothing for a small commit to a fast disk, if the loop has nothing else to do.
            is_quick = time.perf_counter() - started + self._commit_seconds < _QUICK_SECONDS
            if is_quick and (self._is_loop_idle or len(units) == 1):
                self._commit()
            else:
                await asyncio.get_running_loop().run_in_executor(self._disk, self._commit)
        except sqlite3.Error as error:
            if self._writer.in_transaction:
                execute("ROLLBACK")
            # What the failed commit wrote to the log would keep the room from the other services.
            if self._reserve:
                self._reserve.look()
            self._make_room()
            raise Unavailable(message=f"The database cannot be written: {error}.") from error

    def _make_room(self) -> None:
        """On a full disk: gives back the log, and some of the pages that deletes have freed."""
        if self._reserve is None or not self._reserve.is_full():
            return
        with suppress(sqlite3.Error):
            # In steps, since moving a page takes room in the log. It waits for no backup.
            self._writer.executescript(
                "PRAGMA busy_timeout = 0;"
                + "PRAGMA incremental_vacuum(256); PRAGMA wal_checkpoint(TRUNCATE);" * 16
            )
        self._writer.execute("PRAGMA busy_timeout = 5000")

    def _commit(self) -> None:
        started = time.perf_counter()
        self._writer.execute("COMMIT")
        self._commit_seconds = (self._commit_seconds + time.perf_counter() - started) / 2

    def _apply_together(self, units: list[Unit]) -> list[Unit]:
        """Gives those that are left. A savepoint copies each page that it changes, so plain ones try without."""
        try:
            for sql, rows in batches([unit for unit in units if unit.is_plain], self._writes.dialect):
                self._writer.executemany(sql, rows)
        except Exception as error:
            _raise_if_full(error)
            self._writer.execute("ROLLBACK")
            self._writer.execute("BEGIN IMMEDIATE")
            return units
        return [unit for unit in units if not unit.is_plain]

    def _applies(self, unit: Unit) -> bool:
        """False if it failed by itself."""
        try:
            self._apply(unit)
        except Exception as error:
            cause = getattr(error, "orig", error)
            _raise_if_full(cause)
            unit.error = Conflict(str(error)) if isinstance(cause, sqlite3.IntegrityError) else error
        return unit.error is None

    def _apply(self, unit: Unit) -> None:
        if unit.is_plain:
            for sql, rows in batches([unit], self._writes.dialect):
                self._writer.executemany(sql, rows)
            return
        with Tx(self._writes) as tx:
            tx.apply(unit.steps)
            tx.flush()
        unit.callbacks = tx.callbacks


def _raise_if_full(error: Exception) -> None:
    """A full disk fails every unit of a group."""
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL:
        raise error from None
