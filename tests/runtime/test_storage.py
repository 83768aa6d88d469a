import asyncio
import importlib

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from cryptography.exceptions import InvalidTag
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import SecretStr
from sqlmodel import SQLModel, insert, select

from openbot_runtime.database import Conflict, Prepared
from openbot_runtime.encryption.sealing import Sealer, new_key
from openbot_runtime.ids import SERVICES
from openbot_runtime.ledger.tables import WitnessRow
from openbot_runtime.migrations import tables_of

OLD, NEW = SecretStr(new_key()), SecretStr(new_key())


@pytest.mark.anyio
@pytest.mark.parametrize("service", SERVICES)
async def test_the_migrations_build_the_declared_tables(start_node, service):
    importlib.import_module(f"openbot_{service}.rpc")
    declared = {table.name for table in tables_of("runtime") + tables_of(service)}
    options = {"include_object": lambda item, *_: getattr(item, "table", item).name in declared}
    node = await start_node(service=service)
    differences = await node.db.read(
        lambda tx: compare_metadata(
            MigrationContext.configure(tx.connection(), opts=options), SQLModel.metadata
        )
    )
    assert differences == []


@pytest.mark.anyio
@pytest.mark.parametrize("faulty", [None, "plain", "function"])
async def test_a_commit_that_fails_takes_no_other_of_its_group_with_it(start_node, faulty):
    db, insert_row = (await start_node()).db, Prepared(insert(WitnessRow))

    def rows(name):
        second = name if name == faulty else f"{name} again"
        return [insert_row(node_id=each, timeline="test") for each in (name, second)]

    commits = {
        "first": db.commit(rows("first")),
        "function": db.write(lambda tx: tx.apply(rows("function"))),
        "plain": db.commit(rows("plain")),
    }
    errors = await asyncio.gather(*commits.values(), return_exceptions=True)
    assert [isinstance(error, Conflict) for error in errors] == [name == faulty for name in commits]
    saved = await db.read(lambda tx: tx.exec(select(WitnessRow.node_id).filter_by(timeline="test")).all())
    assert set(saved) == {each for name in commits if name != faulty for each in (name, f"{name} again")}


@given(st.binary(), st.text())
@example(b"large " * 100_000, "place")
def test_a_sealed_value_opens_only_in_its_place_and_survives_a_new_key(plain, place):
    sealed = Sealer([OLD]).seal(plain, place)
    both = Sealer([NEW, OLD])
    assert both.open(sealed, place) == Sealer([NEW]).open(both.reseal(sealed), place) == plain
    with pytest.raises(ValueError, match="another row"):
        both.open(sealed, place + "x")
    with pytest.raises(InvalidTag):
        both.open(sealed[:-1] + bytes([sealed[-1] ^ 1]), place)
