"""Each way of finding text, against a plain scan, on the database of the mode that is running."""

import random
from functools import partial

import asyncpg
import pytest
from sqlmodel import func, select

from openbot_index.storage import entries, lookup, text
from openbot_index.tables import PostingRow, SuffixRow, TextRow
from openbot_protocol import jsontext
from openbot_protos.index.v1.search_pb2 import IndexedApp, IndexEntry
from openbot_runtime.database.postgres import PostgresDatabase
from openbot_runtime.database.sqlite import SqliteDatabase
from openbot_runtime.migrations import migrate

pytestmark = pytest.mark.anyio


@pytest.fixture
async def db(cluster, request, tmp_path):
    if cluster:
        server = request.getfixturevalue("hub").cluster.postgres.url
        setup = await asyncpg.connect(server)
        await setup.execute("CREATE DATABASE lookup")
        await setup.close()
        db = PostgresDatabase(server.removesuffix("postgres") + "lookup", "openbot_index", 60)
    else:
        db = SqliteDatabase(tmp_path / "index.sqlite3")
    await db.write(partial(migrate, service="index"))
    yield db
    await db.close()


def random_app(chance, number):
    def words(alphabet, most):
        return "".join(chance.choices(alphabet, k=chance.randint(1, most)))

    description = words("aab1-%_ é日", 30) + words("ab", 70) + words("xyz😀 ", 9)
    card = {"name": words("abAB/", 4), "description": description}
    return IndexedApp(
        entry=IndexEntry(card_url=f"https://apps.example/{number}", card_json=jsontext.dumps(card))
    )


async def test_every_plan_finds_what_a_scan_finds_and_nothing_is_left_behind(db, monkeypatch):
    chance, apps = random.Random(7), {}
    changes = [(str(number), random_app(chance, number)) for number in chance.choices(range(40), k=70)]
    for key, app in changes:
        await db.write(partial(entries.save, card_id=key, app=app))
        apps[key] = app
    rows = sorted(
        (row.position, row.folded) for row in (entries.text_row(app.entry) for app in apps.values())
    )

    for _ in range(400):
        monkeypatch.setattr(lookup, "FEW_WORDS", chance.choice([0, 24, 10_000]))
        monkeypatch.setattr(lookup, "FEW_POSTINGS", chance.choice([0, 10, 10_000]))
        monkeypatch.setattr(lookup, "FIRST_SLICE", chance.choice([1, 7, 500]))
        source = chance.choice(rows)[1]
        query = text.fold(
            source[chance.randrange(len(source)) :][: chance.choice([0, 1, 2, 4, 9, 15, 16, 17, 40])]
        )
        after, limit = chance.choice(["", chance.choice(rows)[0]]), chance.choice([1, 4, 51])
        expected = [position for position, folded in rows if position > after and query in folded][:limit]
        assert [row.position for row in await lookup.find(db, query, after, limit)] == expected, query

    for key in apps:
        await db.write(partial(entries.remove, card_id=key))
    counts = [select(func.count()).select_from(table) for table in (TextRow, PostingRow, SuffixRow)]
    assert await db.read(lambda tx: [tx.exec(count).one() for count in counts]) == [0, 0, 0]
