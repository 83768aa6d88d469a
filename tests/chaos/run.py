"""One run: load and faults together, then the hub's record and the App's log side by side."""

import asyncio
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.chaos import faults
from tests.chaos.people import Crowd, Person
from tests.chaos.record import ENDS, Record
from tests.support.connections import verified
from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider

WRITERS_EACH = 4
SETTLE_SECONDS = 60


async def slow_echo(call):
    await asyncio.sleep(0.03)
    return call.arguments["text"]


def run(hub, seed, writes, plan=faults.ROUND, seconds=1800):
    """Goes on until `writes` have reached the Apps and every fault in `plan` has struck."""
    record, dice, deadline = Record(), random.Random(seed), time.monotonic() + seconds
    with MockApp() as modern, MockApp("2025") as older, MockApp() as guarded, MockProvider() as provider:
        apps = (modern, older, guarded)
        for app in apps:
            app.add_tool("echo", slow_echo)
        provider.protect(guarded)
        people = [Person(hub, record) for _ in range(4)]
        for person, app in zip(people, (modern, older, modern), strict=False):
            verified(person, connection := person.add(app))
            person.offer(connection)
        verified(people[3], account := people[3].add(guarded))

        with Crowd(seed) as crowd:
            pause = crowd.stopping.wait
            for person in people * WRITERS_EACH:
                crowd.repeat(partial(_write_and_rest, person))
            crowd.repeat(lambda dice: people[2].connect_and_remove(dice.choice([modern, older]), pause))
            crowd.repeat(lambda dice: people[3].keep_signed_in(account, provider, dice, pause))
            while not pause(0) and (
                not record.faults["round"] or sum(len(app.calls()) for app in apps) < writes
            ):
                for fault in dice.sample(plan, len(plan)):
                    assert time.monotonic() < deadline, f"only {len(record.writes)} writes in {seconds} s"
                    if not pause(1 + dice.random()):
                        faults.inflict(fault, hub, apps, record, dice)
                record.faults["round"] += 1
        for person in people:
            _read_hub(person, record)
        _read_apps(apps, provider, record)
    return record


def _write_and_rest(person, dice):
    person.write(dice)
    time.sleep(dice.random() / 20)


def _read_hub(person, record):
    deadline = time.monotonic() + SETTLE_SECONDS
    while True:
        executions = {each["id"]: each for each in _all(person, "/v1/executions")}
        # A clean-up waits by design while anyone shares its provider.
        busy = [
            each for each in executions.values() if each["status"] not in ENDS and "clean" not in each["kind"]
        ]
        if not busy or time.monotonic() > deadline:
            break
        person.get(f"/v1/executions/{busy[0]['id']}", wait=5)
    for execution_id in {each["id"] for each in busy} | (record.other_work.keys() & executions.keys()):
        record.other_work[execution_id] = executions[execution_id]["status"]

    results = {each["executionId"]: each["result"] for each in _all(person, "/v1/app-operations")}

    def read(write):
        execution = executions[write.execution_id]
        write.status, write.reply = execution["status"], str(results.get(write.execution_id))
        write.failure = (execution["failure"] or {}).get("category")
        marked = None
        for event in person.get(f"/v1/executions/{write.execution_id}/events")["events"]:
            marked = event["at"] if event["body"]["_tag"] == "Sending" else marked
            if event["body"]["_tag"] == "OutcomeUnknown":
                write.unknowns.append((marked, event["at"]))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, [write for write in record.writes if write.execution_id in executions]))


def _all(person, path):
    page = person.get(path, limit=200)
    yield from page["items"]
    while page["nextCursor"]:
        page = person.get(path, limit=200, cursor=page["nextCursor"])
        yield from page["items"]


def _read_apps(apps, provider, record):
    for app in apps:
        used = {seen.headers.get("X-Connection") for seen in app.requests}
        for connection in used & record.closed_at.keys():
            record.closed_at[connection] += len(record.requests)
        record.requests += [
            (seen.headers.get("X-Connection"), seen.arguments.get("text")) for seen in app.requests
        ]
        record.ran += Counter(seen.arguments["text"] for seen in app.calls())
    record.grants_sent.update(form["code"] for form in provider.exchanges)
    record.grants_sent.update(form["refresh_token"] for form in provider.refreshes)
