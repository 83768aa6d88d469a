"""Tells every node who a caller is, and what the settings allow."""

from typing import Any

from sqlalchemy import bindparam, select
from sqlmodel import col

from openbot.errors import AuthenticationRequired
from openbot_authz.identity.settings import Settings
from openbot_authz.identity.tokens import hash_secret
from openbot_authz.tables.identity import TokenRow, UserRow
from openbot_protos.authz.v1 import directory_pb2 as pb
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_runtime.ids import now
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer

_TOKENS, _USERS = TokenRow.__table__, UserRow.__table__
_LIVE = (
    select(_TOKENS, _USERS.c.organization_id, _USERS.c.role, _USERS.c.platform_admin)
    .join(_USERS)
    .where(~col(TokenRow.revoked), ~col(UserRow.disabled))
)
_BY_SECRET = _LIVE.where(
    _TOKENS.c.secret_hash == bindparam("hash"), _TOKENS.c.session == bindparam("session")
)
_BY_ID = _LIVE.where(_TOKENS.c.id == bindparam("id"))


class Directory(Servicer, serves="openbot.authz.v1.DirectoryService"):
    def __init__(self, node: Node, settings: Settings) -> None:
        self._db = node.db
        self._settings = settings

    async def authenticate(self, request: pb.AuthenticateRequest) -> pb.AuthenticateResponse:
        return await self._identify(_BY_SECRET, hash=hash_secret(request.secret), session=request.session)

    async def check_caller(self, request: pb.CheckCallerRequest) -> pb.CheckCallerResponse:
        return pb.CheckCallerResponse(caller=(await self._identify(_BY_ID, id=request.token_id)).caller)

    async def get_platform_policy(self, _: pb.GetPlatformPolicyRequest) -> pb.GetPlatformPolicyResponse:
        settings = await self._db.read(self._settings.platform)
        return pb.GetPlatformPolicyResponse(
            app_restrictions=settings.app_restrictions, code_mode=settings.code_mode.enabled
        )

    async def get_read_rules(self, request: pb.GetReadRulesRequest) -> pb.GetReadRulesResponse:
        settings = await self._db.read(lambda tx: self._settings.organization(tx, request.organization_id))
        return pb.GetReadRulesResponse(rules=settings.app_read_rules)

    async def _identify(self, query: Any, **values: object) -> pb.AuthenticateResponse:
        token = await self._db.read(lambda tx: tx.connection().execute(query, values).first())
        if token is None or (token.expires_at is not None and token.expires_at <= now()):
            raise AuthenticationRequired(
                message="This token or session is unknown, expired or revoked. Sign in again, or use another token."
            )
        caller = Caller(
            user_id=token.user_id,
            organization_id=token.organization_id,
            token_id=token.id,
            full_access=token.access == "full",
            organization_admin=token.role == "admin",
            platform_admin=token.platform_admin,
        )
        return pb.AuthenticateResponse(caller=caller, expires_at=token.expires_at)
