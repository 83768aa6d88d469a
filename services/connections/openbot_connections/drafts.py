"""Drafts: what discovery found, kept for a day so that the user can review it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from sqlmodel import col, delete, func, select

from openbot.errors import ConnectionConflict, ConnectionDraftNotFound, RateLimited
from openbot_connections import setups
from openbot_connections.discovery import candidates_in, discovery_of, public_failures
from openbot_connections.parts import Parts
from openbot_connections.restrictions import refusal
from openbot_connections.tables import DraftRow
from openbot_protocol import jsontext
from openbot_protocol.discovery import discover, parse_card, read_card, url_key
from openbot_protos.connections.v1 import drafts_pb2 as pb
from openbot_protos.connections.v1.storage_pb2 import Setup
from openbot_runtime.database import Tx
from openbot_runtime.ids import new_id, now
from openbot_runtime.rpc import Servicer

LIFETIME_MS = 24 * 3_600_000
MOST_DRAFTS = 500
MOST_DRAFT_BYTES = 256 << 20
MOST_DISCOVERIES = 64
_SWEEP_SECONDS = 300


class Drafts(Servicer, serves="openbot.connections.v1.DraftService"):
    def __init__(self, parts: Parts) -> None:
        self._node = parts.node
        self._restrictions = parts.restrictions
        self._discovering: Counter[str] = Counter()
        parts.node.tasks.every(_SWEEP_SECONDS, self._sweep)

    async def discover(self, request: pb.DiscoverRequest) -> pb.DiscoverResponse:
        return pb.DiscoverResponse(discovery=await self._discover(request.caller.user_id, request.input))

    async def create_draft(self, request: pb.CreateDraftRequest) -> pb.CreateDraftResponse:
        user_id = request.caller.user_id
        return pb.CreateDraftResponse(
            draft=await self.keep(user_id, await self._discover(user_id, request.input))
        )

    async def get_draft(self, request: pb.GetDraftRequest) -> pb.GetDraftResponse:
        return pb.GetDraftResponse(draft=await self.read(request.caller.user_id, request.draft_id))

    async def delete_draft(self, request: pb.DeleteDraftRequest) -> pb.DeleteDraftResponse:
        await self._node.db.write(lambda tx: use_up(tx, request.caller.user_id, request.draft_id))
        return pb.DeleteDraftResponse()

    @contextmanager
    def discovering(self, user_id: str) -> Iterator[None]:
        if self._discovering[user_id] >= MOST_DISCOVERIES:
            raise RateLimited(
                message=f"You have {MOST_DISCOVERIES} discoveries running. Wait for one to end."
            )
        self._discovering[user_id] += 1
        try:
            with public_failures():
                yield
        finally:
            self._discovering -= Counter([user_id])

    async def keep(
        self, user_id: str, discovery: pb.Discovery, imported: pb.ExportedApp | None = None
    ) -> pb.ConnectionDraft:
        draft = pb.ConnectionDraft(
            id=new_id(), expires_at=now() + LIFETIME_MS, discovery=discovery, imported=imported
        )
        sealed = self._node.sealer.seal(draft.SerializeToString(), f"{draft.id} draft")

        def add(tx: Tx) -> None:
            tx.lock(f"drafts {user_id}")
            totals = select(func.count(), func.coalesce(func.sum(DraftRow.size), 0))
            count, size = tx.exec(
                totals.where(DraftRow.user_id == user_id, DraftRow.expires_at > now())
            ).one()
            if count >= MOST_DRAFTS or size + len(sealed) > MOST_DRAFT_BYTES:
                raise RateLimited(
                    message=f"Your drafts are at the limit of {MOST_DRAFTS}, or of {MOST_DRAFT_BYTES >> 20} MiB. "
                    "Delete some, or wait for them to expire.",
                    retry_after=3600,
                )
            tx.add(
                DraftRow(
                    id=draft.id, user_id=user_id, expires_at=draft.expires_at, size=len(sealed), sealed=sealed
                )
            )

        await self._node.db.write(add)
        return draft

    async def read(self, user_id: str, draft_id: str) -> pb.ConnectionDraft:
        row = await self._node.db.read(lambda tx: _living(tx, user_id, draft_id))
        return pb.ConnectionDraft.FromString(self._node.sealer.open(row.sealed, f"{row.id} draft"))

    async def confirm(
        self, draft: pb.ConnectionDraft, card_url: str, remote_index: int, values: Mapping[str, str]
    ) -> Setup:
        """The setup for what the user reviewed, if the Card still says the same."""
        egress, wanted = self._node.egress, url_key(card_url)
        candidate = next((c for c in candidates_in(draft.discovery) if url_key(c.card_url) == wanted), None)
        if candidate is None:
            raise _changed("The draft has no App with this Card URL. Make a draft from the Card URL.")
        card_url = candidate.card_url
        if restriction := await self._node.directory.restriction(card_url):
            raise refusal(restriction)
        reviewed = parse_card(jsontext.loads(candidate.card_json), card_url)
        endpoint = reviewed.endpoint(remote_index)
        if endpoint is None:
            raise _changed(f"The App has no endpoint {remote_index}. Use the `index` of one in the draft.")
        setup = await setups.from_card(egress, card_url, reviewed, endpoint, values)
        await self._restrictions.refuse(setup)

        with public_failures():
            card = await read_card(egress, card_url)
        endpoint = card.unchanged(endpoint.fingerprint)
        if endpoint is None or (card.name, card.title) != (reviewed.name, reviewed.title):
            raise _changed("The App has changed since the draft was made. Make a new draft, and review it.")
        setup.source.card.remote_index = endpoint.index
        return setup

    async def _discover(self, user_id: str, text: str) -> pb.Discovery:
        with self.discovering(user_id):
            return await discovery_of(await discover(self._node.egress, text), self._node.directory)

    async def _sweep(self) -> None:
        await self._node.db.write(
            lambda tx: tx.exec(delete(DraftRow).where(col(DraftRow.expires_at) <= now()))
        )


def use_up(tx: Tx, user_id: str, draft_id: str) -> None:
    tx.lock(f"drafts {user_id}")
    tx.delete(_living(tx, user_id, draft_id))


def clear(tx: Tx, user_id: str) -> None:
    tx.lock(f"drafts {user_id}")
    tx.exec(delete(DraftRow).filter_by(user_id=user_id))


def _living(tx: Tx, user_id: str, draft_id: str) -> DraftRow:
    row = tx.exec(select(DraftRow).filter_by(id=draft_id, user_id=user_id)).first()
    if row and row.expires_at > now():
        return row
    # An expired draft is soon swept away, but its id still tells when it was made.
    made = UUID(draft_id)
    if row or (made.version == 7 and (made.int >> 80) + LIFETIME_MS <= now()):
        message = "The draft has expired: it is kept for 24 hours. Make a new one."
        raise ConnectionConflict(message=message, reason="DraftExpired")
    raise ConnectionDraftNotFound(message="You have no draft with this id. Make a new one.")


def _changed(message: str) -> ConnectionConflict:
    return ConnectionConflict(message=message, reason="CandidateChanged")
