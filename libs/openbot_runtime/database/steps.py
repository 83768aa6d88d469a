"""What a commit is made of."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, Protocol, TypeVar, TypeVarTuple, overload

from msgspec import Struct
from sqlalchemy import (
    CompoundSelect,
    Connection,
    Dialect,
    Engine,
    Result,
    ScalarResult,
    Select,
    TextClause,
    text,
)
from sqlalchemy.engine import TupleResult
from sqlalchemy.sql.dml import UpdateBase
from sqlmodel import Session
from sqlmodel.sql import expression

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Query = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]] | TextClause
# For a query's `bindparam`s. Building a query costs more than running it, so frequent ones are built once.
Values = Mapping[str, Any] | None
Row = tuple[object, ...]


class Prepared:
    """A Core statement compiled once, for the call path. Its values are str, int, bool, bytes or None."""

    def __init__(self, statement: UpdateBase) -> None:
        self._statement = statement
        self._compiled: dict[str, _Compiled] = {}

    def __call__(self, **values: object) -> "Write":
        return Write(self, values)

    def of(self, values: dict[str, object]) -> "Write":
        """For a whole row, which is slow to pass by keyword."""
        return Write(self, values.copy())

    def compiled(self, dialect: Dialect) -> "_Compiled":
        if dialect.name not in self._compiled:
            compiled: Any = self._statement.compile(dialect=dialect)
            constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
            in_order = itemgetter(*compiled.positiontup)
            single = len(compiled.positiontup) == 1

            def arguments(values: dict[str, object]) -> Any:
                picked = in_order(constants | values if constants else values)
                return (picked,) if single else picked

            self._compiled[dialect.name] = _Compiled(
                compiled.string, arguments if constants or single else in_order
            )
        return self._compiled[dialect.name]


class _Compiled(NamedTuple):
    sql: str
    arguments: Callable[[dict[str, object]], Row]


class Write(Struct):
    statement: Prepared
    values: dict[str, object]


class Lock(Struct):
    """Makes the commits that name this key take turns, across nodes."""

    key: str

    @property
    def number(self) -> int:
        return int.from_bytes(hashlib.blake2b(self.key.encode(), digest_size=8).digest(), signed=True)


class After(Struct):
    """Runs once the commit is on disk."""

    callback: Callable[[], object]


class ReadTx(Protocol):
    """The part of `Tx` that cannot write. A function that only reads asks for this, and takes either."""

    dialect: Dialect

    @overload
    def exec(
        self, statement: expression.Select[*Ts], *, params: Values = None
    ) -> TupleResult[tuple[*Ts]]: ...
    @overload
    def exec(self, statement: expression.SelectOfScalar[T], *, params: Values = None) -> ScalarResult[T]: ...

    def get(self, entity: type[T], ident: Any) -> T | None: ...

    def get_one(self, entity: type[T], ident: Any) -> T: ...

    def refresh(self, instance: object) -> None: ...

    def rows(self, query: Query, values: Values = None) -> Result[*tuple[Any, ...]]: ...


class Tx(Session):
    """A session inside a transaction that the database commits. Never commit it yourself."""

    def __init__(self, bind: Engine | Connection) -> None:
        super().__init__(bind, expire_on_commit=False)
        self.dialect = bind.dialect
        self.callbacks: list[Callable[[], object]] = []

    def rows(self, query: Query, values: Values = None) -> Result[*tuple[Any, ...]]:
        """Plain rows, which cost much less than the ORM's objects."""
        return self.connection().execute(query, values)

    def apply(self, steps: Iterable["Step"]) -> None:
        for step in steps:
            if isinstance(step, Write):
                self.flush()
                sql, arguments = step.statement.compiled(self.dialect)
                self.connection().exec_driver_sql(sql, arguments(step.values))
            elif isinstance(step, Lock):
                self.lock(step.key)
            elif isinstance(step, After):
                self.after(step.callback)
            else:
                step(self)

    def write_many(self, statement: Prepared, rows: Iterable[dict[str, object]]) -> None:
        sql, arguments = statement.compiled(self.dialect)
        self.connection().exec_driver_sql(sql, [arguments(row) for row in rows])

    def lock(self, key: str) -> None:
        # SQLite has one writer, so its commits take turns already.
        if self.dialect.name == "postgresql":
            self.connection().execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": Lock(key).number})

    def after(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)


Step = Write | Lock | After | Callable[[Tx], object]
