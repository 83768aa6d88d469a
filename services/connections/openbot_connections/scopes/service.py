"""The service's end of connection scopes: leases, openings, releases, and what holders report."""

from contextlib import suppress
from copy import deepcopy
from functools import partial

from sqlmodel import col, delete, select, update

from openbot.errors import ConnectionNotFound, Unavailable
from openbot_connections.closing import ScopeCloser
from openbot_connections.health.background import BackgroundChecks
from openbot_connections.health.check import HealthCheck
from openbot_connections.health.sessions import reported, scopes_for_calls
from openbot_connections.saved import SavedConnection, is_organization
from openbot_connections.state.current import ConnectionState, ConnectionStates
from openbot_connections.store import ConnectionStore
from openbot_connections.tables import HolderRow, ScopeRow
from openbot_protos.connections.v1 import scopes_pb2 as pb
from openbot_runtime.database import DatabaseClock, ReadTx, Tx
from openbot_runtime.ids import HOUR_MS, new_id
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer

_SWEEP_SECONDS = 300
# A holder that is silent for this long has to open its scopes anew.
_FORGOTTEN_AFTER_MS = HOUR_MS


class ScopeService(Servicer, serves="openbot.connections.v1.ScopeService"):
    def __init__(
        self,
        node: Node,
        store: ConnectionStore,
        states: ConnectionStates,
        closer: ScopeCloser,
        health: HealthCheck,
        background: BackgroundChecks,
    ) -> None:
        self._node = node
        self._store = store
        self._states = states
        self._closer = closer
        self._health = health
        self._background = background

    async def start(self) -> None:
        node = self._node
        if node.settings.database_url is None:
            # The data folder is locked, so every earlier holder is dead.
            await node.db.write(lambda tx: tx.exec(delete(HolderRow)))
        node.tasks.every(_SWEEP_SECONDS, self._forget_dead_holders)

    async def open_scope(self, request: pb.OpenScopeRequest) -> pb.OpenScopeResponse:
        # A check or a new key may commit between the read and the admission, and is no reason to refuse.
        state = await self._admitted(request) or await self._admitted(request)
        if state is None:
            raise Unavailable(message="The connection is being changed. Try again shortly.")
        address = deepcopy(state.setup.address)
        if not state.has_client:
            address.ClearField("client")
        if not request.for_check:
            address.MergeFrom(state.health.learned)
        return pb.OpenScopeResponse(
            address=address,
            endpoint_id=state.setup.endpoint_id,
            sign_in_id=state.sign_in_id,
            account_id=state.sign_in.id,
            configured_url=state.setup.address.url,
            is_shared=state.shared is not None or is_organization(state.row.user_id),
        )

    async def renew_lease(self, request: pb.RenewLeaseRequest) -> pb.RenewLeaseResponse:
        db, seconds = self._node.db, self._node.settings.lease_seconds

        def extend(tx: Tx) -> str:
            ends_at = tx.exec(select(DatabaseClock())).one() + int(seconds * 1000)
            if tx.exec(
                update(HolderRow).filter_by(id=request.holder_id).values(lease_ends_at=ends_at)
            ).rowcount:
                return request.holder_id
            tx.add(holder := HolderRow(id=new_id(), lease_ends_at=ends_at))
            return holder.id

        # The order matters. A close marks its scopes and then reads the lease, while this extends the lease
        # and then reads the marks. So either the close waits for the new lease, or this reply reports the close.
        holder_id = await db.write(extend)
        ending = select(ScopeRow.id, ScopeRow.state).where(
            ScopeRow.holder_id == holder_id, col(ScopeRow.state).in_(["retired", "closing"])
        )
        scopes = await db.read(lambda tx: tx.exec(ending).all())
        return pb.RenewLeaseResponse(
            holder_id=holder_id,
            lease_seconds=seconds,
            retired_scope_ids=[scope_id for scope_id, state in scopes if state == "retired"],
            closing_scope_ids=[scope_id for scope_id, state in scopes if state == "closing"],
        )

    async def release_scopes(self, request: pb.ReleaseScopesRequest) -> pb.ReleaseScopesResponse:
        released = col(ScopeRow.id).in_(request.scope_ids)

        def release(tx: Tx) -> None:
            for connection_id in sorted(set(tx.exec(select(ScopeRow.connection_id).where(released)))):
                for change in self._closer.changes(tx, connection_id):
                    self._node.ledger.wake(tx, change.id)
            tx.exec(delete(ScopeRow).where(released))

        await self._node.db.write(release)
        return pb.ReleaseScopesResponse()

    async def report_refusal(self, request: pb.ReportRefusalRequest) -> pb.ReportRefusalResponse:
        if saved := await self._node.db.read(lambda tx: self._connection_of(tx, request.scope_id)):
            with suppress(ConnectionNotFound):
                state = await self._states.get(saved.row.user_id, saved.row.id)
                await self._health.refused(state, request.scope_id, request.account_id, request.refusal)
                if state.shared and not request.account_id:
                    # If the organization's key has stopped working, its admins have to learn of it.
                    app = await self._states.get(state.shared.row.user_id, state.shared.row.id)
                    await self._background.check_briefly([app], seconds=0)
        return pb.ReportRefusalResponse()

    async def report_capabilities(
        self, request: pb.ReportCapabilitiesRequest
    ) -> pb.ReportCapabilitiesResponse:
        def save(tx: Tx) -> None:
            if not (saved := self._connection_of(tx, request.scope_id, lock=True)):
                return
            # What a health check's session lists counts only if no session for calls is open.
            if request.scope_id in (scopes_for_calls(tx, saved.row.id) or [request.scope_id]):
                self._store.save_capabilities(tx, saved, request.capabilities, request.listed_at)
                tx.after(partial(self._node.bus.publish, reported(saved.row.id), ""))

        await self._node.db.write(save)
        return pb.ReportCapabilitiesResponse()

    async def _admitted(self, request: pb.OpenScopeRequest) -> ConnectionState | None:
        if request.for_check:
            state = await self._states.get(request.user_id, request.connection_id)
        else:
            [state] = await self._background.read(request.user_id, request.connection_id, in_use=True)
        if state.blocked or not (request.for_check or state.usable):
            raise state.refusal()
        return state if await self._node.db.write(lambda tx: self._admit(tx, request, state)) else None

    def _admit(self, tx: Tx, request: pb.OpenScopeRequest, checked: ConnectionState) -> bool:
        saved = self._store.get(tx, request.user_id, request.connection_id, lock=True)
        as_checked = (saved.row.revision, saved.found) == (checked.row.revision, checked.found)
        if (
            self._closer.changes(tx, saved.row.id)
            or not (as_checked and saved.has_setup_of(checked))
            or not tx.get(HolderRow, request.holder_id)
        ):
            return False
        tx.add(
            ScopeRow(
                id=request.scope_id,
                holder_id=request.holder_id,
                connection_id=saved.row.id,
                for_check=request.for_check,
            )
        )
        return True

    def _connection_of(self, tx: ReadTx, scope_id: str, *, lock: bool = False) -> SavedConnection | None:
        """The connection of a scope that is still open. Reports from any other scope are out of date."""
        connection_of = select(ScopeRow.connection_id).filter_by(id=scope_id, state="open")
        connection_id = tx.exec(connection_of).first()
        saved = self._store.find(tx, connection_id, lock=lock) if connection_id else None
        return saved if saved and tx.exec(connection_of).first() else None

    async def _forget_dead_holders(self) -> None:
        dead = col(HolderRow.lease_ends_at) < DatabaseClock() - _FORGOTTEN_AFTER_MS
        await self._node.db.write(lambda tx: tx.exec(delete(HolderRow).where(dead)))
