"""Takes Cards into the queue, and tells a publisher how theirs fared."""

from functools import partial

from openbot.errors import IndexNotFound
from openbot_index.card_urls import parse_card_url
from openbot_index.crawler.queue import Queue
from openbot_index.crawler.worker import Crawler, checked_subject
from openbot_index.tables import CheckRow, card_id
from openbot_protos.index.v1 import checks_pb2 as pb
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer


class Checks(Servicer, serves="openbot.index.v1.CheckService"):
    def __init__(self, node: Node, queue: Queue, crawler: Crawler) -> None:
        self._node = node
        self._queue = queue
        self._crawler = crawler

    async def card_connected(self, request: pb.CardConnectedRequest) -> pb.CardConnectedResponse:
        await self._request(request.card_url, connected=True)
        return pb.CardConnectedResponse()

    async def request_check(self, request: pb.RequestCheckRequest) -> pb.RequestCheckResponse:
        return pb.RequestCheckResponse(
            report=self._report(await self._request(request.card_url, connected=False))
        )

    async def get_check(self, request: pb.GetCheckRequest) -> pb.GetCheckResponse:
        key = card_id(parse_card_url(request.card_url))
        async with self._node.bus.watch(checked_subject(key), request.wait) as changed:
            while True:
                row = await self._node.db.read(lambda tx: tx.get(CheckRow, key))
                if (row is not None and row.requests == row.answered) or not await changed():
                    break
        if row is None:
            raise IndexNotFound(
                message="This Card URL has no check. Ask for one with POST /v1/app-index/checks."
            )
        return pb.GetCheckResponse(report=self._report(row))

    async def _request(self, card_url: str, *, connected: bool) -> CheckRow:
        row = await self._node.db.write(
            partial(self._queue.request, card_url=parse_card_url(card_url), connected=connected)
        )
        self._crawler.wake()
        return row

    def _report(self, row: CheckRow) -> pb.CheckReport:
        is_pending = row.requests > row.answered
        check = pb.IndexCheck(tag=pb.CHECK_STATE_PENDING) if is_pending else self._queue.result(row)
        return pb.CheckReport(check=check, next_check_at=row.due_at)
