"""The endpoints of restricted Cards, so that a manual connection is no way around a restriction."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from sqlmodel import col, delete, select
from yarl import URL

from openbot_index.card_urls import same_site
from openbot_index.storage import entries
from openbot_index.tables import RestrictedCardRow, card_id
from openbot_protocol import jsontext
from openbot_protocol.discovery import DiscoveryError, Endpoint, parse_card, read_card
from openbot_protos.common.v1.common_pb2 import AppRestriction
from openbot_protos.index.v1 import restrictions_pb2 as pb
from openbot_runtime.database import Tx
from openbot_runtime.ids import now
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer

REFRESH_SECONDS = 60
MAX_ENDPOINTS = 128
_READ_AGAIN_MS = 3600 * 1000


def explain(restriction: AppRestriction) -> str:
    reason = restriction.reason.rstrip(".")
    return f"This deployment blocks the App: {reason}. To appeal, see {restriction.appeal_url}"


class Restrictions(Servicer, serves="openbot.index.v1.RestrictionService"):
    def __init__(self, node: Node) -> None:
        self._node = node

    async def list_restricted_endpoints(
        self, _: pb.ListRestrictedEndpointsRequest
    ) -> pb.ListRestrictedEndpointsResponse:
        restrictions = (await self._node.directory.policy()).app_restrictions
        rows = await self._rows()
        unread = {each.card_url for each in restrictions if card_id(each.card_url) not in rows}
        rows |= {row.card_id: row for row in await asyncio.gather(*map(self._read, unread))}
        return pb.ListRestrictedEndpointsResponse(
            endpoints=[
                pb.RestrictedEndpoint(url=url, restriction=restriction)
                for restriction in restrictions
                for url in self._endpoints(rows[card_id(restriction.card_url)])
            ]
        )

    async def refresh(self) -> None:
        """Reads the Cards that are due, and forgets those whose restriction was lifted."""
        rows = await self._rows()
        restricted = {
            card_id(each.card_url): each.card_url
            for each in (await self._node.directory.policy()).app_restrictions
        }
        if lifted := rows.keys() - restricted.keys():
            forgetting = delete(RestrictedCardRow).where(col(RestrictedCardRow.card_id).in_(lifted))
            await self._node.db.write(lambda tx: tx.exec(forgetting))
        due = (url for key, url in restricted.items() if key not in rows or rows[key].read_again_at <= now())
        await asyncio.gather(*map(self._read, due))

    async def _rows(self) -> dict[str, RestrictedCardRow]:
        return await self._node.db.read(
            lambda tx: {row.card_id: row for row in tx.exec(select(RestrictedCardRow))}
        )

    async def _read(self, card_url: str) -> RestrictedCardRow:
        endpoints: Sequence[Endpoint] = ()
        with suppress(DiscoveryError):
            endpoints = (await read_card(self._node.egress, card_url)).endpoints
        return await self._node.db.write(partial(self._remember, card_url=card_url, endpoints=endpoints))

    def _remember(self, tx: Tx, card_url: str, endpoints: Sequence[Endpoint]) -> RestrictedCardRow:
        key = card_id(card_url)
        tx.lock(f"restricted card {key}")
        if earlier := tx.get(RestrictedCardRow, key):
            # Otherwise a blocked publisher could block any App by adding its endpoint to their Card.
            own = [each.url for each in endpoints if same_site(each.example_url, URL(card_url))]
            urls = self._endpoints(earlier) + own
        else:
            urls = [each.url for each in (*_listed_endpoints(tx, key), *endpoints)]
        lines = "\n".join(list(dict.fromkeys(urls))[:MAX_ENDPOINTS])
        return tx.merge(
            RestrictedCardRow(
                card_id=key,
                sealed_endpoints=self._node.sealer.seal(lines.encode(), f"{key} endpoints"),
                read_again_at=now() + (_READ_AGAIN_MS if endpoints else 0),
            )
        )

    def _endpoints(self, row: RestrictedCardRow) -> list[str]:
        return self._node.sealer.open(row.sealed_endpoints, f"{row.card_id} endpoints").decode().splitlines()


def _listed_endpoints(tx: Tx, key: str) -> Sequence[Endpoint]:
    listed = entries.load(tx, key)
    return (
        parse_card(jsontext.loads(listed.entry.card_json), listed.entry.card_url).endpoints if listed else ()
    )
