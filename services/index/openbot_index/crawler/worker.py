"""Runs the checks that are due, saves what they found, and sets the time of the next."""

import asyncio
import random
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from pydantic import Field
from yarl import URL

from openbot_index.crawler.asked_checks import AskedChecks
from openbot_index.crawler.inspection import Inspection
from openbot_index.crawler.queue import CHECK_SECONDS, Claim, Queue
from openbot_index.crawler.verdicts import NotIndexed
from openbot_index.restrictions import explain
from openbot_index.storage import entries
from openbot_index.tables import CheckRow
from openbot_protocol.discovery.addresses import is_loopback
from openbot_protocol.egress import Egress
from openbot_protos.index.v1.checks_pb2 import CHECK_STATE_INDEXED, IndexCheck
from openbot_protos.index.v1.search_pb2 import IndexedApp, IndexEntry
from openbot_runtime.convert import to_message
from openbot_runtime.database import Tx
from openbot_runtime.ids import now
from openbot_runtime.node import Node
from openbot_runtime.settings import EnvSettings
from openbot_runtime.tasks import Tasks

CHECKS_AT_ONCE = 16
PAUSE_SECONDS = 0.5
POLL_SECONDS = 1

_NOT_CONNECTED = "The Card passes every check. It will be listed once a user of this hub connects it."


class CrawlerSettings(EnvSettings):
    # Shorter times cost publishers requests. Longer ones keep a withdrawn App listed.
    index_recheck_seconds: float = Field(default=3600, gt=0)
    index_retry_seconds: float = Field(default=60, gt=0)


def checked_subject(card_id: str) -> str:
    return f"index.checked.{card_id}"


class Crawler:
    def __init__(self, node: Node, queue: Queue, asked: AskedChecks) -> None:
        self._node = node
        self._queue = queue
        self._asked = asked
        self._settings = CrawlerSettings()
        # A private host that the operator allows for connections still stays out of a public index.
        self._egress = node.egress if node.settings.dev else Egress()
        self._woken = asyncio.Event()
        self._running = 0
        self._tasks = Tasks()

    def start(self) -> None:
        if self._egress is not self._node.egress:
            self._node.cleanups.push_async_callback(self._egress.close)
        self._node.cleanups.push_async_callback(self._tasks.stop)
        self._tasks.every(0, self._start_due_checks)
        self._tasks.every(3600, self._queue.forget_unconnected)
        self._tasks.every(3600, self._asked.forget_old)

    def wake(self) -> None:
        self._woken.set()

    async def _start_due_checks(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._woken.wait()
        self._woken.clear()
        while self._running < CHECKS_AT_ONCE and (claim := await self._queue.claim()):
            self._running += 1
            self._tasks.spawn(self._check(claim))

    async def _check(self, claim: Claim) -> None:
        try:
            inspection = Inspection(
                self._egress, claim.card_url, claim.listed.entry if claim.listed else None
            )
            outcome = await self._outcome(claim, inspection)
            pause = max(inspection.visit.pause, 0 if is_loopback(URL(claim.card_url)) else PAUSE_SECONDS)
            await self._node.db.write(partial(self._save, claim=claim, outcome=outcome, pause=pause))
        finally:
            self._running -= 1
            self.wake()

    async def _outcome(self, claim: Claim, inspection: Inspection) -> IndexEntry | NotIndexed:
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                if restriction := await self._node.directory.restriction(claim.card_url):
                    return NotIndexed("Restricted", explain(restriction))
                return await inspection.run()
        except NotIndexed as verdict:
            return verdict
        except TimeoutError:
            return NotIndexed("TimedOut", f"The check passed its limit of {CHECK_SECONDS} seconds.")
        except Exception as error:  # the boundary of a background job: the cause is sealed with the result
            failure = NotIndexed(
                "HubError", "The hub could not run the check. Nothing needs fixing in the App."
            )
            failure.cause = error
            return failure

    def _save(self, tx: Tx, claim: Claim, outcome: IndexEntry | NotIndexed, pause: float) -> None:
        row = self._queue.release(tx, claim, pause)
        if row is None:
            return
        if isinstance(outcome, IndexEntry) and not row.connected:
            outcome = NotIndexed("NotConnected", _NOT_CONNECTED)
        seconds = self._settings.index_recheck_seconds
        if isinstance(outcome, IndexEntry):
            check = IndexCheck(tag=CHECK_STATE_INDEXED, attempted_at=outcome.checked_at)
            entries.save(tx, row.card_id, IndexedApp(entry=outcome, check=check))
            row.was_listed = True
        elif outcome.is_inconclusive:
            check, seconds = self._problem(tx, row, outcome), self._settings.index_retry_seconds
            if claim.listed:
                entries.save(tx, row.card_id, IndexedApp(entry=claim.listed.entry, check=check))
        else:
            check = self._problem(tx, row, outcome)
            entries.remove(tx, row.card_id)
        self._queue.set_result(row, check)
        row.answered = claim.requests
        self._asked.answer(tx, row, check)
        if row.requests > row.answered:
            row.due_at = now()
        else:
            row.due_at = now() + int(seconds * 1000 * random.uniform(0.9, 1.1)) if row.connected else None
        tx.after(partial(self._node.bus.publish, checked_subject(row.card_id)))

    def _problem(self, tx: Tx, row: CheckRow, verdict: NotIndexed) -> IndexCheck:
        check = to_message(
            {
                "reason": verdict.reason,
                "message": verdict.message,
                "issues": list(map(asdict, verdict.issues)),
            },
            IndexCheck,
            tag=verdict.state(was_listed=row.was_listed),
            attempted_at=now(),
        )
        if verdict.is_inconclusive:
            last = self._queue.result(row)
            # A host that stays down is tried every minute, and one record of that is enough.
            if (last.message, last.issues) == (check.message, check.issues):
                check.error_id = last.error_id
            else:
                check.error_id, saving = self._node.ledger.saving_error(verdict.reason, verdict.cause)
                tx.apply([saving])
        return check
