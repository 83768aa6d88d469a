"""The RPCs with which a person manages their own tokens."""

import re

from sqlmodel import select

from openbot.errors import TokenNotFound
from openbot_authz.tables.tokens import TokenRow
from openbot_authz.tables.users import UserRow
from openbot_authz.tokens.store import (
    audit_facts,
    issue_as_asked,
    limits_of,
    page_of_tokens,
    record_token,
    revoke_unless_last,
    set_limits,
    show_token,
)
from openbot_protos.authz.v1 import tokens_pb2 as pb
from openbot_protos.common.v1.common_pb2 import Caller
from openbot_runtime.convert import to_fields
from openbot_runtime.database import Tx
from openbot_runtime.directory import CALLERS_CHANGED
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer


class Tokens(Servicer, serves="openbot.authz.v1.TokenService"):
    def __init__(self, node: Node) -> None:
        self._db = node.db
        self._bus = node.bus
        self._audit = node.audit

    async def create_token(self, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
        def create(tx: Tx) -> pb.CreateTokenResponse:
            token, secret = issue_as_asked(
                tx, self._audit, request.caller, tx.get_one(UserRow, request.caller.user_id), request.token
            )
            return pb.CreateTokenResponse(token=show_token(token), secret=secret)

        return await self._db.write(create)

    async def list_tokens(self, request: pb.ListTokensRequest) -> pb.ListTokensResponse:
        tokens, cursor = await self._db.read(
            lambda tx: page_of_tokens(tx, request.caller.user_id, request.limit, request.cursor)
        )
        return pb.ListTokensResponse(items=tokens, next_cursor=cursor)

    async def change_token(self, request: pb.ChangeTokenRequest) -> pb.ChangeTokenResponse:
        given = to_fields(request)

        def change(tx: Tx) -> pb.Token:
            token = _own(tx, request.caller, request.token_id)
            set_limits(token, limits_of(token) | {name: given.get(name) for name in request.changed})
            self._audit.add(tx, request.caller, "token.update", **audit_facts(token))
            return show_token(token)

        token = await self._db.write(change)
        await self._bus.broadcast(CALLERS_CHANGED)
        return pb.ChangeTokenResponse(token=token)

    async def follow_slug(self, request: pb.FollowSlugRequest) -> pb.FollowSlugResponse:
        old = re.compile(rf"(?<!\S){re.escape(request.old_slug)}(?=__)")
        limited = select(TokenRow).filter_by(user_id=request.user_id, revoked=False, access="agent")

        def follow(tx: Tx) -> bool:
            tx.lock("users")
            tokens = [token for token in tx.exec(limited.with_for_update()) if old.search(token.tools or "")]
            for token in tokens:
                token.tools = old.sub(request.new_slug, token.tools or "")
                record_token(tx, self._audit, Caller(), "token.update", token)
            return bool(tokens)

        if has_changed := await self._db.write(follow):
            await self._bus.broadcast(CALLERS_CHANGED)
        return pb.FollowSlugResponse(has_changed_tokens=has_changed)

    async def revoke_token(self, request: pb.RevokeTokenRequest) -> pb.RevokeTokenResponse:
        def end(tx: Tx) -> None:
            revoke_unless_last(tx, token := _own(tx, request.caller, request.token_id))
            action = "session.end" if token.session else "token.revoke"
            self._audit.add(tx, request.caller, action, **audit_facts(token))

        await self._db.write(end)
        await self._bus.broadcast(CALLERS_CHANGED)
        return pb.RevokeTokenResponse()


def _own(tx: Tx, caller: Caller, token_id: str) -> TokenRow:
    tx.lock("users")
    token = tx.get(TokenRow, token_id, with_for_update=True)
    if token is None or token.revoked or token.user_id != caller.user_id:
        raise TokenNotFound(message="You have no token with this id.")
    return token
