"""Keeps a member's connections in step with their organization's shared Apps.

It happens when their connections are read, so sharing an App costs the same for any number of members.
"""

from collections.abc import Container
from contextlib import suppress
from functools import partial
from itertools import chain

from sqlalchemy import bindparam
from sqlmodel import col, select, update

from openbot.errors import UserNotFound
from openbot_connections.saved import owner_for
from openbot_connections.slugs import slug_from
from openbot_connections.store import ConnectionStore
from openbot_connections.tables import ConnectionRow
from openbot_connections.withdrawals import Withdrawals
from openbot_protos.authz.v1 import app_credentials_pb2 as authz
from openbot_protos.authz.v1.app_credentials_pb2_grpc import AppCredentialServiceStub
from openbot_protos.authz.v1.tokens_pb2 import FollowSlugRequest
from openbot_protos.authz.v1.tokens_pb2_grpc import TokenServiceStub
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_protos.connections.v1.storage_pb2 import Health, Setup
from openbot_runtime.database import ReadTx, Tx
from openbot_runtime.directory import GROUP_SHRANK
from openbot_runtime.ids import new_id
from openbot_runtime.ledger import Done, Kind, Outcome, Run
from openbot_runtime.node import Node

_HELD = (
    select(ConnectionRow.shared_app_id, ConnectionRow.id, ConnectionRow.sign_in_round)
    .filter_by(user_id=bindparam("owner"), withdrawn=False)
    .where(col(ConnectionRow.shared_app_id).is_not(None))
)
_SHARED = (
    select(ConnectionRow.id, ConnectionRow.slug, ConnectionRow.sign_in_round, ConnectionRow.group_ids)
    .filter_by(user_id=bindparam("owner"), withdrawn=False)
    .order_by(col(ConnectionRow.created_at))
)
_FOR_GROUPS = (
    select(ConnectionRow.id, ConnectionRow.group_ids)
    .filter_by(withdrawn=False)
    .where(col(ConnectionRow.group_ids).is_not(None))
)


class MemberConnections:
    def __init__(self, node: Node, store: ConnectionStore, withdrawals: Withdrawals) -> None:
        self._db = node.db
        self._authz = node.stub(AppCredentialServiceStub)
        self._tokens = node.stub(TokenServiceStub)
        self._store = store
        self._withdrawals = withdrawals
        self._directory, self._ledger = node.directory, node.ledger
        self._bus, self._tasks = node.bus, node.tasks
        self._kind = node.ledger.register(Kind("shared_app.catch_up", self._catch_all_up, as_service=True))

    async def listen(self) -> None:
        await self._bus.subscribe(
            GROUP_SHRANK, lambda group: self._tasks.spawn(self._catch_leavers_up(group))
        )
        # A hint can be lost.
        self._tasks.every(3600, self._catch_leavers_up)

    def catch_all_up_later(self, tx: Tx, organization_id: str, app_id: str) -> None:
        """For a change that ends sign-ins, which are revoked even if their members never come back."""
        owner = Caller(organization_id=organization_id)
        self._ledger.add(tx, self._ledger.new(self._kind, owner, target=app_id))

    async def catch_up(self, member: Caller) -> bool:
        """True if it has changed the limits of one of the member's agents."""
        has_changed_tokens = False
        due, held = await self._db.read(
            lambda tx: (_due_to(tx, member), tx.exec(_HELD, params={"owner": member.user_id}).all())
        )
        if due.keys() != {app_id for app_id, _, _ in held}:
            has_changed_tokens = await self._move_agents(member, {slug for slug, _ in due.values()})
            await self._db.write(partial(self._add_and_withdraw, member=member))
        for app_id, connection_id, sign_in_round in held:
            if app_id in due and sign_in_round < (app_round := due[app_id][1]):
                await self._sign_out(member, connection_id, app_round)
        return has_changed_tokens

    async def _move_agents(self, member: Caller, reserved: set[str | None]) -> bool:
        """Before a shared App takes a slug, so that no agent is handed it in place of the App that it was given."""
        rows = [each.row for each in await self._db.read(lambda tx: self._store.of_user(tx, member.user_id))]
        replies = [
            await self._tokens.FollowSlug(
                FollowSlugRequest(user_id=member.user_id, old_slug=old, new_slug=new)
            )
            for old, new in _new_slugs(rows, reserved).items()
        ]
        return any(reply.has_changed_tokens for reply in replies)

    async def _catch_all_up(self, run: Run) -> Outcome:
        await self._catch_holders_up(run.execution.target)
        return Done()

    async def _catch_leavers_up(self, group_id: str = "") -> None:
        """Of this group, or of all. Their sign-ins are revoked even if they never come back."""
        for app_id, group_ids in await self._db.read(lambda tx: tx.exec(_FOR_GROUPS).all()):
            if group_ids and group_id in group_ids:
                members = [await self._directory.group_members(each) for each in group_ids.split()]
                await self._catch_holders_up(app_id, but=set(chain.from_iterable(members)))

    async def _catch_holders_up(self, app_id: str | None, but: Container[str] = ()) -> None:
        holders = select(ConnectionRow.user_id).filter_by(shared_app_id=app_id, withdrawn=False)
        for user_id in await self._db.read(lambda tx: tx.exec(holders).all()):
            if user_id not in but:
                with suppress(UserNotFound):
                    await self.catch_up(await self._directory.member(user_id))

    def _add_and_withdraw(self, tx: Tx, member: Caller) -> None:
        rows, due = self._store.rows_of(tx, member.user_id), _due_to(tx, member, lock=True)
        for row in [row for row in rows if row.shared_app_id and row.shared_app_id not in due]:
            self._withdrawals.begin(tx, member.organization_id, row)
            rows.remove(row)
        new_slugs = _new_slugs(rows, {slug for slug, _ in due.values()})
        for row in rows:
            row.slug = new_slugs.get(row.slug or "", row.slug)
        tx.flush()
        held = {row.shared_app_id for row in rows}
        for app_id, (slug, sign_in_round) in due.items():
            if app_id not in held:
                row = ConnectionRow(
                    id=new_id(),
                    user_id=member.user_id,
                    name="",
                    slug=slug,
                    shared_app_id=app_id,
                    sign_in_round=sign_in_round,
                )
                rows.append(self._store.add(tx, row, Setup(), Health(), after=rows).row)

    async def _sign_out(self, member: Caller, connection_id: str, sign_in_round: int) -> None:
        """The App's endpoint has changed, and the old tokens must not go to the new one."""
        await self._authz.ForgetSignIn(
            authz.ForgetSignInRequest(
                caller=member,
                connection_id=connection_id,
                execution_id=f"{connection_id} round {sign_in_round}",
                reason=authz.FORGET_REASON_REVIEW,
            )
        )
        caught_up = update(ConnectionRow).filter_by(id=connection_id).values(sign_in_round=sign_in_round)
        await self._db.write(lambda tx: tx.exec(caught_up))


def _new_slugs(rows: list[ConnectionRow], reserved: set[str | None]) -> dict[str, str]:
    """By the old ones. The organization's slug wins, so that it means the same App for every member."""
    own = {row.slug for row in rows if row.slug and not row.shared_app_id}
    new_slugs: dict[str, str] = {}
    for slug in sorted(own & reserved):
        new_slugs[slug] = slug_from(slug, {*reserved, *own, *new_slugs.values()})
    return new_slugs


def _due_to(tx: ReadTx, member: Caller, *, lock: bool = False) -> dict[str | None, tuple[str | None, int]]:
    """The slug and sign-in round of each shared App that the member gets, by its id, oldest first."""
    query = _SHARED.with_for_update(read=True) if lock else _SHARED
    shared = tx.exec(query, params={"owner": owner_for(member.organization_id)})
    groups = set(member.group_ids)
    return {
        app_id: (slug, sign_in_round)
        for app_id, slug, sign_in_round, group_ids in shared
        if not group_ids or groups.intersection(group_ids.split())
    }
