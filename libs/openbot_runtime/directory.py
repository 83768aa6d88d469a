"""What authz says about callers and settings, remembered for five seconds at most."""

import unicodedata
from collections.abc import Awaitable, Iterable
from typing import Protocol

from openbot.errors import AuthenticationRequired, Forbidden, InvalidInput
from openbot_protocol.discovery import AppMatcher, NamedApp
from openbot_protos.authz.v1 import directory_pb2 as pb
from openbot_protos.authz.v1.directory_pb2_grpc import DirectoryServiceStub
from openbot_protos.common.v1.common_pb2 import AppRestriction, Caller
from openbot_runtime.bus import Bus
from openbot_runtime.cache import TtlCache
from openbot_runtime.ids import now

CALLERS_CHANGED = "directory.callers"
SETTINGS_CHANGED = "directory.settings"
USERS_DELETED = "directory.deleted"
# Holds the id of a group that has lost a member.
GROUP_SHRANK = "directory.group_shrank"


class OrganizationRequest(Protocol):
    organization_id: str

    @property
    def caller(self) -> Caller: ...


class Directory:
    def __init__(self, authz: DirectoryServiceStub) -> None:
        async def authenticate(key: tuple[str, bool, str | None]) -> pb.AuthenticateResponse:
            return await authz.Authenticate(
                pb.AuthenticateRequest(secret=key[0], session=key[1], acting_for=key[2])
            )

        async def check(token_id: str) -> pb.CheckCallerResponse:
            return await authz.CheckCaller(pb.CheckCallerRequest(token_id=token_id))

        async def policy(_: None) -> pb.GetPlatformPolicyResponse:
            return await authz.GetPlatformPolicy(pb.GetPlatformPolicyRequest())

        async def restrictions(_: None) -> tuple[AppMatcher, dict[str, AppRestriction]]:
            by_url = {each.card_url: each for each in (await policy(None)).app_restrictions}
            return AppMatcher(NamedApp(url, (url,)) for url in by_url), by_url

        async def organization(organization_id: str) -> pb.GetOrganizationPolicyResponse:
            return await authz.GetOrganizationPolicy(
                pb.GetOrganizationPolicyRequest(organization_id=organization_id)
            )

        async def member(user_id: str) -> pb.GetMemberResponse:
            return await authz.GetMember(pb.GetMemberRequest(user_id=user_id))

        async def groups(organization_id: str) -> dict[str, str]:
            reply = await authz.GetGroupNames(pb.GetGroupNamesRequest(organization_id=organization_id))
            return dict(reply.names)

        async def group_members(group_id: str) -> pb.GetGroupMembersResponse:
            return await authz.GetGroupMembers(pb.GetGroupMembersRequest(group_id=group_id))

        self._secrets = TtlCache(authenticate)
        self._tokens = TtlCache(check)
        self._policy = TtlCache(policy)
        self._restrictions = TtlCache(restrictions)
        self._organizations = TtlCache(organization)
        self._members = TtlCache(member)
        self._groups = TtlCache(groups)
        self._group_members = TtlCache(group_members)

    async def listen(self, bus: Bus) -> None:
        await bus.subscribe(CALLERS_CHANGED, lambda _: self.forget_callers())
        await bus.subscribe(SETTINGS_CHANGED, lambda _: self.forget_settings())

    def forget_callers(self) -> None:
        self._secrets.clear()
        self._tokens.clear()
        self._members.clear()
        self._groups.clear()
        self._group_members.clear()

    def forget_settings(self) -> None:
        self._policy.clear()
        self._restrictions.clear()
        self._organizations.clear()

    async def authenticate(
        self, secret: str, *, session: bool = False, acting_for: str | None = None
    ) -> Caller:
        """`acting_for` is the external id of the user for whom a service token acts."""
        reply = await self._secrets.get((secret, session, acting_for))
        if 0 < reply.expires_at <= now():
            raise AuthenticationRequired(message="This token has expired. Make a new one.")
        return reply.caller

    async def check(self, token_id: str) -> Caller:
        return (await self._tokens.get(token_id)).caller

    async def policy(self) -> pb.GetPlatformPolicyResponse:
        return await self._policy.get(None)

    async def restriction(self, card_url: str) -> AppRestriction | None:
        """One that names this Card, its origin, or the Catalog that holds it inline."""
        matcher, by_url = await self._restrictions.get(None)
        return next((by_url[url] for url in matcher.naming(card_url)), None)

    def organization(self, organization_id: str) -> Awaitable[pb.GetOrganizationPolicyResponse]:
        return self._organizations.get(organization_id)

    async def administered(self, request: OrganizationRequest) -> str:
        """The organization that a request is about: the caller's, or the one that a platform admin names."""
        caller = request.caller
        if request.organization_id in ("", caller.organization_id):
            return caller.organization_id
        if not (caller.platform_admin and caller.full_access):
            raise Forbidden(message="Only a platform admin can name another organization.")
        await self.organization(request.organization_id)
        return request.organization_id

    async def member(self, user_id: str) -> Caller:
        """A user with their name and groups, but with no token and no access. Raises `UserNotFound`."""
        return (await self._members.get(user_id)).member

    async def group_names(self, organization_id: str) -> dict[str, str]:
        """By id."""
        return await self._groups.get(organization_id)

    async def group_members(self, group_id: str) -> list[str]:
        """The ids of those who are not disabled."""
        return list((await self._group_members.get(group_id)).user_ids)

    async def group_ids(self, organization_id: str, given: Iterable[str], path: str) -> list[str]:
        """The groups that an admin gave by id or by name. `path` is the field to blame for an unknown one."""
        self._groups.invalidate(organization_id)
        names = await self.group_names(organization_id)
        known = {name_key(name): group_id for group_id, name in names.items()} | {
            each: each for each in names
        }
        try:
            return list(dict.fromkeys(known[name_key(each)] for each in given))
        except KeyError as unknown:
            raise InvalidInput.at(path, f"the organization has no group {str(unknown)[:200]}") from None


def name_key(name: str) -> str:
    """The same for "Acme" and "ACME"."""
    return unicodedata.normalize("NFC", name.strip()).casefold()
