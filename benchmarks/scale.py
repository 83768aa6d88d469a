"""A hub with a long history, many open streams and many waiting approvals, beside a nearly empty one."""

import asyncio
import sqlite3
import statistics
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, median_ms, table
from benchmarks.clients import Rest
from benchmarks.hub import Account, connect, start_hub
from openbot_runtime.ids import new_id

OPERATIONS = 1_000_000
STREAMS = 1000
APPROVALS = 10_000
_REAL = 200


async def scale(bench: Bench) -> None:
    async with AsyncExitStack() as stack:
        hubs = [stack.enter_context(start_hub(bench)) for _ in range(2)]
        empty, full = accounts = [await hub.account(bench.app_url()) for hub in hubs]
        oldest = [(await _send(account.rest, _REAL))[-1] for account in accounts]
        hubs[1].programs[0].stop()
        _copy_call(hubs[1].folder / "data/operations.sqlite3", oldest[1])
        hubs[1].programs[0].start()

        await _wait_for_approvals(bench, empty, 50)
        waiting = await _wait_for_approvals(bench, full, APPROVALS)
        for number, execution_id in enumerate(waiting[:STREAMS]):
            path = f"/v1/executions/{execution_id}/observe" if number % 2 else "/v1/events"
            stream = bench.http.get(full.person.url + path, headers=full.person.headers, timeout=None)
            (await stack.enter_async_context(stream)).raise_for_status()

        entrants = {"empty": [empty.rest], "full": [full.rest]}
        busy, alone = await bench.race(dict(entrants), 32), await bench.race(dict(entrants), 1)
        rows: list[list[str | float]] = [
            ["Calls/s, 32 at once", *(load.per_second for load in busy.values())],
            ["p50 ms, one at a time", *(load.p50_ms for load in alone.values())],
        ]
        for title, path in {
            "The newest page of operations": "/v1/app-operations",
            "The oldest page of operations": "/v1/app-operations?cursor={oldest}",
            "A Chat's operations": "/v1/chats/{chat}/app-operations",
            "A Chat's items": "/v1/chats/{chat}/items?limit=50",
            "Executions": "/v1/executions",
            "Pending requests": "/v1/requests?status=pending",
        }.items():
            pages = [
                partial(account.person, "GET", path.format(chat=account.rest.chat, oldest=first))
                for account, first in zip(accounts, oldest, strict=True)
            ]
            rounds = [[await median_ms(page, 5) for page in pages] for _ in range(9)]
            rows.append([f"{title}, ms", *map(statistics.median, zip(*rounds, strict=True))])
    title = f"{OPERATIONS:,} operations, {STREAMS:,} open streams and {APPROVALS:,} waiting approvals"
    table(title, ["", "Empty hub", "Full hub"], rows)


async def _send(rest: Rest, count: int) -> list[str]:
    sent: list[str] = []
    while len(sent) < count:
        states = await asyncio.gather(*(rest.send({"text": new_id()}) for _ in range(50)))
        sent += sorted(state["executionId"] for state in states)
    return sent


async def _wait_for_approvals(bench: Bench, account: Account, count: int) -> list[str]:
    unruled = await connect(account.person, bench.app_url())
    tools = await account.rest.list_tools()
    (name,) = [tool["name"] for tool in tools if tool.get("app", {}).get("connectionId") == unruled]
    return await _send(Rest(account.rest.api, account.rest.chat, name), count)


def _copy_call(database: Path, execution_id: str) -> None:
    """Copies one real call's rows under new ids. They weigh on every index, and no timed page opens them."""
    copy_id = f"printf('{new_id()[:24]}%011x3', number)"
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript(f"""
            PRAGMA cache_size = -1000000;
            CREATE TEMP TABLE numbers AS WITH RECURSIVE up(number) AS
                (SELECT 1 UNION ALL SELECT number + 1 FROM up WHERE number < {OPERATIONS}) SELECT * FROM up;
        """)
        (last_item,) = db.execute("SELECT max(sequence) FROM chat_items").fetchone()
        for name, changes in {
            "executions": {"id": copy_id},
            "execution_events": {"execution_id": copy_id},
            "execution_payloads": {"execution_id": copy_id},
            "commands": {"execution_id": copy_id, "id": "randomblob(20)"},
            "chat_items": {
                "execution_id": copy_id,
                "sequence": f"{last_item} + 2 * number - (form = 'call')",
            },
        }.items():
            columns = [changes.get(row[1], row[1]) for row in db.execute(f"PRAGMA table_info({name})")]
            db.execute(
                f"CREATE TEMP TABLE one AS SELECT * FROM {name} WHERE {next(iter(changes))} = ?",
                [execution_id],
            )
            db.execute(f"INSERT INTO {name} SELECT {', '.join(columns)} FROM numbers CROSS JOIN one")
            db.execute("DROP TABLE one")
