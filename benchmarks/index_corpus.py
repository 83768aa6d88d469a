"""Made-up Apps for the index benchmark, and a bulk load that writes the rows that the crawler would."""

import itertools
import random
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import asyncpg

from openbot_index.storage import entries, text
from openbot_index.tables import card_id
from openbot_protocol import jsontext
from openbot_protos.index.v1 import checks_pb2, search_pb2

VOCABULARY_SIZE = 50_000
_SYLLABLES = [
    start + vowel + end
    for start in (*"bcdfghjklmnprstvwz", "ch", "st", "tr", "")
    for vowel in "aeiou"
    for end in ("", "", "n", "r", "s", "l")
]

Rows = dict[str, Sequence[tuple[Any, ...]]]


def new_words(chance: random.Random, syllables: Sequence[int]) -> Iterator[str]:
    seen = set()
    while True:
        word = "".join(chance.choices(_SYLLABLES, k=chance.choice(syllables)))
        if len(word) > 2 and word not in seen:
            seen.add(word)
            yield word


class Corpus:
    """Words follow Zipf's law, and each App has a name of its own. A small index is the first Apps."""

    def __init__(self, size: int) -> None:
        chance = random.Random(1)
        self.vocabulary = list(itertools.islice(new_words(chance, (2, 2, 3, 4)), VOCABULARY_SIZE))
        self.unused_words = new_words(chance, (3, 4))
        self.names = list(itertools.islice(self.unused_words, size))
        weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY_SIZE + 1)))
        self.entries = []
        for name in self.names:
            publisher = chance.choice(self.vocabulary)
            title, *description = chance.choices(self.vocabulary, cum_weights=weights, k=13)
            self.entries.append(_entry(name, publisher, title, " ".join(description)))
        self.texts = [
            (row.position, row.card_bytes, row.folded) for row in map(entries.text_row, self.entries)
        ]

    def rows(self, size: int) -> Rows:
        check = checks_pb2.IndexCheck(tag=checks_pb2.CHECK_STATE_INDEXED, attempted_at=1)
        texts = self.texts[:size]
        postings = [(word, position) for position, _, folded in texts for word in text.words(folded)]
        words = {word for word, _ in postings}
        return {
            "index_entries": [
                (
                    card_id(entry.card_url),
                    row[0],
                    search_pb2.IndexedApp(entry=entry, check=check).SerializeToString(),
                )
                for entry, row in zip(self.entries, texts, strict=False)
            ],
            "index_texts": texts,
            "index_postings": postings,
            "index_suffixes": [(suffix, word) for word in words for suffix in text.suffixes(word)],
        }


def _entry(name: str, publisher: str, title: str, description: str) -> search_pb2.IndexEntry:
    origin = f"https://{publisher}.example"
    card_url = f"{origin}/{name}/server-card"
    card = {
        "name": f"example.{publisher}/{name}",
        "title": f"{name} {title}".title(),
        "version": "1.0.0",
        "description": f"{description.capitalize()}.",
        "remotes": [{"type": "streamable-http", "url": f"{origin}/{name}"}],
    }
    evidence = search_pb2.PublisherEvidence(
        publisher_url=origin,
        catalog_url=f"{origin}/.well-known/ai-catalog.json",
        card_url=card_url,
        association=search_pb2.ASSOCIATION_CARD_ORIGIN,
    )
    return search_pb2.IndexEntry(
        card_url=card_url, card_json=jsontext.dumps(card), evidence=[evidence], checked_at=1
    )


def load_sqlite(path: Path, rows: Rows) -> None:
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("PRAGMA cache_size = -1000000")
        with connection:
            for table, values in rows.items():
                connection.executemany(
                    f"INSERT INTO {table} VALUES ({','.join('?' * len(values[0]))})", values
                )
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


async def load_postgres(url: str, rows: Rows) -> None:
    connection = await asyncpg.connect(url)
    try:
        for table, values in rows.items():
            await connection.copy_records_to_table(table, records=values, schema_name="openbot_index")
        # Autovacuum does this by itself in an index that grew over time.
        await connection.execute("VACUUM ANALYZE")
    finally:
        await connection.close()
