"""A connection as it stands: what is saved here, its sign-in in authz, and the deployment's restrictions."""

import re
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from openbot.errors import (
    ConnectionUnavailable,
    Forbidden,
    InvalidInput,
    OpenBotError,
    Unavailable,
    UserNotFound,
)
from openbot.models import connections as models
from openbot_connections.restrictions.blocklist import Blocklist, refusal
from openbot_connections.saved import NEEDS_THE_USER, SavedConnection, is_organization
from openbot_connections.state.advice import advice_for
from openbot_connections.state.members import MemberConnections
from openbot_connections.state.public_urls import public_url
from openbot_connections.store import ConnectionStore
from openbot_connections.tables import ConnectionRow
from openbot_connections.tool_filters import filter_in
from openbot_protos.authz.v1 import app_credentials_pb2 as authz
from openbot_protos.authz.v1.app_credentials_pb2_grpc import AppCredentialServiceStub
from openbot_protos.common.v1.common_pb2 import AppRestriction, Caller
from openbot_protos.connections.v1.connections_pb2 import Advice, Availability, Connection, LocalApp
from openbot_runtime.convert import to_fields
from openbot_runtime.node import Node
from openbot_runtime.scopes.tokens import PROVIDER_CHANGED

_SHOWN_COLUMNS = (ConnectionRow.model_fields.keys() & Connection.DESCRIPTOR.fields_by_name) - {
    "enabled",
    "name",
}
_ONLY_SHARED_APPS = "Your organization allows only the Apps that it shares. Ask an admin to share this one."


@dataclass
class ConnectionState(SavedConnection):
    sign_in: authz.SignIn
    restriction: AppRestriction | None
    error_output: str

    @cached_property
    def availability(self) -> Availability:
        if self.restriction and self.found != "cleanup_pending":
            return Availability(restricted=Availability.Restricted(restriction=self.restriction))
        if self.found in NEEDS_THE_USER:
            return self.health.availability
        if self.sign_in.state == authz.SIGN_IN_STATE_PROVIDER_CHANGED:
            return Availability(needs_revalidation=Availability.NeedsRevalidation(message=PROVIDER_CHANGED))
        if self.sign_in.state in (authz.SIGN_IN_STATE_EXPIRED, authz.SIGN_IN_STATE_SUSPENDED):
            return Availability(authorization_expired=Availability.AuthorizationExpired())
        if self.sign_in.id == self.health.account_id:
            keys = self.health.availability.connection_failed.keys
            if missing := [key for key in keys if key not in ("url", *self.setup.secret_keys)]:
                return Availability(pending_configuration=Availability.PendingConfiguration(keys=missing))
            return self.health.availability
        if self.sign_in.id:
            return Availability(unverified=Availability.Unverified())
        scopes = self.health.refusal.scopes
        return Availability(pending_authorization=Availability.PendingAuthorization(scopes=scopes))

    @property
    def tag(self) -> str:
        return self.availability.WhichOneof("tag") or ""

    @property
    def enabled(self) -> bool:
        return self.row.enabled and self.sign_in.state != authz.SIGN_IN_STATE_SUSPENDED

    @property
    def usable(self) -> bool:
        return self.enabled and self.tag == "available"

    @property
    def blocked(self) -> bool:
        """Nothing may be sent to the App, not even to check it or to sign in."""
        return self.tag in ("restricted", "needs_revalidation") or self.found in NEEDS_THE_USER

    @property
    def awaits_check(self) -> bool:
        """It is new, or newly signed in to, and nobody is going to ask for a check."""
        return self.tag == "unverified" and bool(
            self.sign_in.id or self.shared or is_organization(self.row.user_id)
        )

    @property
    def has_newly_broken_sign_in(self) -> bool:
        broken = self.tag in ("authorization_expired", "needs_revalidation") and self.found == "available"
        return broken and self.sign_in.id not in ("", self.health.broken_account_id)

    @property
    def sign_in_id(self) -> str:
        return f"{self.setup.values_id}/{self.sign_in.id}"

    @property
    def sign_in_target(self) -> authz.SignInTarget:
        return authz.SignInTarget(
            url=self.setup.address.url,
            challenge=self.health.refusal.challenge if self.health.HasField("refusal") else None,
            app=self.row.slug or "",
            app_name=self.name,
            app_url=self.masked_url,
            public_url=public_url(self.shared) if self.shared else None,
            works_signed_out=self.found == "available" and not self.health.account_id,
        )

    @property
    def advice(self) -> Advice | None:
        return advice_for(self.availability, enabled=self.enabled, shared=self.shared is not None)

    def refusal(self) -> OpenBotError:
        """Why the connection cannot be used."""
        if self.tag == "restricted":
            return refusal(self.availability.restricted.restriction)
        shown = TypeAdapter[models.Availability](models.Availability).validate_python(
            to_fields(self.availability)
        )
        return ConnectionUnavailable(
            message=f"The connection cannot be used. {self.advice and self.advice.problem}",
            availability=shown,
        )

    def shown_to(self, caller: Caller | None) -> Connection:
        """Only the owner in person sees a key in the URL, or a command."""
        row, setup = self.row, self.setup
        in_person = caller is not None and caller.full_access and not caller.HasField("actor")
        is_own, command = in_person and not self.shared, setup.address.command
        local = LocalApp(command=command.argv, cwd=command.cwd, error_output=self.error_output)
        return Connection(
            **row.model_dump(include=_SHOWN_COLUMNS),
            name=self.name,
            app_name=setup.app_name or self.name,
            enabled=self.enabled,
            source=setup.source if is_own else self.masked_source,
            url=setup.display_url if is_own else self.masked_url,
            transport=None if self.is_local else setup.address.transport,
            local=local if in_person and self.is_local else None,
            values=setup.public_values,
            secret_keys=setup.secret_keys,
            tool_filter=filter_in(setup),
            availability=self.availability,
            advice=self.advice,
            signed_in=bool(self.sign_in.id),
            checked_at=self.health.checked_at or None,
        )


def page_of(
    states: list[ConnectionState], limit: int, cursor: str
) -> tuple[list[ConnectionState], str | None]:
    if not re.fullmatch(r"[0-9]{0,15}", cursor):
        raise InvalidInput.at("cursor", "use the nextCursor of the page before")
    rest = [state for state in states if state.row.created_at > int(cursor or 0)]
    return rest[:limit], str(rest[limit - 1].row.created_at) if len(rest) > limit else None


class ConnectionStates:
    def __init__(
        self, node: Node, store: ConnectionStore, blocklist: Blocklist, members: MemberConnections
    ) -> None:
        self._directory = node.directory
        self._members = members
        self._db = node.db
        self._local_apps = node.local_apps
        self._authz = node.stub(AppCredentialServiceStub)
        self._store = store
        self._blocklist = blocklist

    async def get(self, user_id: str, connection_id: str) -> ConnectionState:
        return (await self.read(user_id, connection_id))[0]

    async def require_own_apps(self, user_id: str) -> None:
        if not await self._catch_up(user_id):
            raise Forbidden(message=_ONLY_SHARED_APPS)

    async def read(self, user_id: str, connection_id: str | None = None) -> list[ConnectionState]:
        """One connection, or all of the user's.

        Sign-ins are read before rows. The other way round, a change that ended between the two reads
        would pair the old endpoint with the new epoch, and a sign-in could begin for that endpoint.
        """
        own_apps = await self._catch_up(user_id)
        sign_ins = await self._authz.ListSignIns(authz.ListSignInsRequest(user_id=user_id))
        by_connection = {each.connection_id: each for each in sign_ins.items}
        store = self._store
        found = await self._db.read(
            lambda tx: (
                [store.get(tx, user_id, connection_id)] if connection_id else store.of_user(tx, user_id)
            )
        )
        blocked = await self._blocklist.current()

        def restriction(saved: SavedConnection) -> AppRestriction | None:
            if own_apps or saved.shared:
                return blocked.covering(saved.card_url, saved.endpoint_urls)
            return AppRestriction(
                card_url=saved.masked_source.card.card_url or saved.masked_url, reason=_ONLY_SHARED_APPS
            )

        return [
            ConnectionState(
                **vars(saved),
                sign_in=by_connection.get(saved.row.id, authz.SignIn()),
                restriction=restriction(saved),
                error_output=self._local_apps.error_output(saved.row.id) if saved.is_local else "",
            )
            for saved in found
        ]

    async def _catch_up(self, user_id: str) -> bool:
        """Brings a member's shared Apps up to date, and says whether they may use Apps of their own."""
        if is_organization(user_id):
            return True
        try:
            member = await self._directory.member(user_id)
        except UserNotFound:
            return False
        if await self._members.catch_up(member):
            # This request may be that agent's, and still carry its old limits.
            raise Unavailable(message="A shared App has just taken the slug of one of your Apps. Try again.")
        return (await self._directory.organization(member.organization_id)).own_apps
