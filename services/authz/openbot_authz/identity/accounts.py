"""The RPCs that manage users and tokens."""

from sqlmodel import select

from openbot.errors import TokenNotFound, UserConflict
from openbot_authz.identity.tokens import issue_token, revoke
from openbot_authz.identity.users import add_user, get_user, show_user
from openbot_authz.tables.identity import TokenRow, UserRow
from openbot_protos.authz.v1 import identity_pb2 as pb
from openbot_runtime.convert import to_fields, to_message
from openbot_runtime.database import Tx, newest_first
from openbot_runtime.directory import CALLERS_CHANGED
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer


class Accounts(Servicer, serves="openbot.authz.v1.IdentityService"):
    def __init__(self, node: Node) -> None:
        self._db = node.db
        self._bus = node.bus

    async def get_me(self, request: pb.GetMeRequest) -> pb.GetMeResponse:
        def read(tx: Tx) -> pb.GetMeResponse:
            user = show_user(tx, get_user(tx, request.caller.user_id))
            token = tx.get_one(TokenRow, request.caller.token_id)
            return pb.GetMeResponse(
                user=user,
                organization=pb.Organization(id=user.organization_id, name=user.organization),
                signed_in_with=pb.SIGN_IN_METHOD_SESSION if token.session else pb.SIGN_IN_METHOD_TOKEN,
                token=to_message(token, pb.Token),
            )

        return await self._db.read(read)

    async def create_user(self, request: pb.CreateUserRequest) -> pb.CreateUserResponse:
        def create(tx: Tx) -> pb.CreateUserResponse:
            user = _enabled(add_user(tx, **to_fields(request)))
            _, secret = issue_token(tx, user.id, "Made by an admin", "full")
            return pb.CreateUserResponse(user=show_user(tx, user), secret=secret)

        return await self._db.write(create)

    async def list_users(self, request: pb.ListUsersRequest) -> pb.ListUsersResponse:
        def read(tx: Tx) -> pb.ListUsersResponse:
            users, cursor = newest_first(tx, select(UserRow), UserRow.id, request.limit, request.cursor)
            return pb.ListUsersResponse(items=[show_user(tx, user) for user in users], next_cursor=cursor)

        return await self._db.read(read)

    async def set_user_disabled(self, request: pb.SetUserDisabledRequest) -> pb.SetUserDisabledResponse:
        def change(tx: Tx) -> pb.User:
            user = get_user(tx, request.user_id)
            if user.platform_admin and request.disabled:
                message = "Disabling the platform admin would leave nobody to undo it."
                raise UserConflict(message=message, reason="PlatformAdmin")
            user.disabled = request.disabled
            return show_user(tx, user)

        user = await self._db.write(change)
        await self._bus.broadcast(CALLERS_CHANGED)
        return pb.SetUserDisabledResponse(user=user)

    async def create_token(self, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
        def create(tx: Tx) -> pb.CreateTokenResponse:
            user = _enabled(get_user(tx, request.user_id))
            access = to_fields(request)["access"]
            token, secret = issue_token(tx, user.id, request.name, access, days=request.expires_in_days)
            return pb.CreateTokenResponse(token=to_message(token, pb.Token), secret=secret)

        return await self._db.write(create)

    async def list_tokens(self, request: pb.ListTokensRequest) -> pb.ListTokensResponse:
        query = select(TokenRow).filter_by(user_id=request.caller.user_id, session=False, revoked=False)
        tokens, cursor = await self._db.read(
            lambda tx: newest_first(tx, query, TokenRow.id, request.limit, request.cursor)
        )
        return pb.ListTokensResponse(
            items=[to_message(token, pb.Token) for token in tokens], next_cursor=cursor
        )

    async def revoke_token(self, request: pb.RevokeTokenRequest) -> pb.RevokeTokenResponse:
        def end(tx: Tx) -> None:
            token = tx.get(TokenRow, request.token_id)
            if token is None or token.revoked or token.user_id != request.caller.user_id:
                raise TokenNotFound(message="You have no token with this id.")
            revoke(tx, token.id)

        await self._db.write(end)
        await self._bus.broadcast(CALLERS_CHANGED)
        return pb.RevokeTokenResponse()


def _enabled(user: UserRow) -> UserRow:
    if user.disabled:
        raise UserConflict(message="This user is disabled. Enable them first.", reason="Disabled")
    return user
