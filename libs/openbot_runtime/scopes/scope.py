"""One connection's MCP client on one node, from its opening to its release."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar, cast
from weakref import WeakValueDictionary

from openbot.errors import OpenBotError, Unavailable
from openbot_protocol.client import FairShare, McpClient, NotSent, Transport, Unauthorized
from openbot_protocol.client.errors import conceal
from openbot_protocol.egress import Egress
from openbot_protocol.errors import ClientError
from openbot_protos.authz.v1.app_clients_pb2_grpc import AppClientServiceStub
from openbot_protos.authz.v1.app_credentials_pb2 import AccessToken, GetAccessTokenRequest
from openbot_protos.authz.v1.app_credentials_pb2_grpc import AppCredentialServiceStub
from openbot_protos.connections.v1 import drafts_pb2
from openbot_protos.connections.v1 import scopes_pb2 as pb
from openbot_protos.connections.v1.scopes_pb2_grpc import ScopeServiceStub
from openbot_runtime.convert import spellings
from openbot_runtime.ids import new_id, now
from openbot_runtime.local_apps import Listener, LocalApps
from openbot_runtime.scopes import tokens
from openbot_runtime.scopes.capabilities import capabilities_of
from openbot_runtime.scopes.lease import Lease
from openbot_runtime.tasks import Tasks

T = TypeVar("T")
Request = Callable[[McpClient], Awaitable[T]]

GRACE_SECONDS = 3
_FIRST_RELIST_PAUSE, _LONGEST_RELIST_PAUSE = 0.1, 60
# How long a list of tools waits for a change that a call has just announced.
_CHANGE_SECONDS = 1

_shares: WeakValueDictionary[str, FairShare] = WeakValueDictionary()


@dataclass(frozen=True)
class ScopeDependencies:
    """What all of a node's scopes share."""

    service: ScopeServiceStub
    authz: AppCredentialServiceStub
    clients: AppClientServiceStub
    egress: Egress
    local_apps: LocalApps
    lease: Lease
    tasks: Tasks
    call_seconds: float
    changing: dict[str, set[asyncio.Event]] = field(default_factory=dict)
    """By user: an event for each scope whose call has changed the App's lists, set once they are saved."""


class Scope:
    endpoint_id: str
    """New whenever the connection's endpoint changes."""
    sign_in_id: str
    """New whenever its account or one of its values changes."""
    account_id: str
    """Empty with no sign-in."""

    def __init__(
        self, around: ScopeDependencies, user_id: str, connection_id: str, *, for_check: bool
    ) -> None:
        self.id = new_id()
        self.user_id = user_id
        self.connection_id = connection_id
        self.users = 0
        self.used_at = time.monotonic()
        self.retired = False
        # For each subscribed URI. It is given what the updated URI has after it.
        self.on_resource_updated: dict[str, Callable[[str], None]] = {}
        self._around = around
        self._client: McpClient | None = None
        self._let_go_of_client: Callable[[], Awaitable[None]]
        self._tokens: tokens.Tokens | None = None
        self._token_version = -1
        # The lease's term in which the close began.
        self._closing_since: int | None = None
        self._saying_goodbye = False
        self._may_end = asyncio.Event()
        self._lists_stale = False
        self._relist_pause: float = _FIRST_RELIST_PAUSE
        self._change: asyncio.Event | None = None
        self._relisting: asyncio.Task[None] | None = None
        self.opened = asyncio.create_task(self._open(for_check))

    @property
    def closing(self) -> bool:
        return self._closing_since is not None

    @property
    def cut_off(self) -> bool:
        """Requests are held back, through no fault of the App."""
        return self.closing or not self._around.lease.valid

    async def send(self, request: Request[T], on_refused: Callable[[], Awaitable[None]] | None = None) -> T:
        """Runs `request`, and after a 401 runs it once more with a new token, having awaited `on_refused`.

        A refusal that stands moves the connection to `PendingAuthorization` before it is raised.
        """
        try:
            return await self.attempt(request, on_refused)
        except ClientError as error:
            assert self._client
            conceal(error, self._client.secrets.possible)
            if isinstance(error, Unauthorized):
                report = pb.ReportRefusalRequest(
                    scope_id=self.id, account_id=self.account_id, refusal=refusal_of(error)
                )
                with suppress(OpenBotError):
                    await self._around.service.ReportRefusal(report)
            raise

    async def attempt(
        self, request: Request[T], on_refused: Callable[[], Awaitable[None]] | None = None
    ) -> T:
        """Like `send`, but reports nothing."""
        assert self._client
        if self._tokens is None:
            return await request(self._client)
        token = await self._tokens.current()
        try:
            return await request(self._bearing(token))
        except Unauthorized as error:
            if error.insufficient_scope:
                raise
        if on_refused:
            await on_refused()
        return await request(self._bearing(await self._tokens.instead_of(token)))

    def leave(self) -> None:
        self.users -= 1
        self.used_at = time.monotonic()
        if self.retired and not self.users:
            self._may_end.set()

    def notice_sign_in_changed(self) -> None:
        if self._tokens:
            self._tokens.forget()
        else:
            self.retire()

    def retire(self) -> None:
        """Nothing new will use it, and it ends with its last user."""
        self.retired = True
        if not self.users:
            self._may_end.set()

    def close(self) -> None:
        """No request starts from now on, and those that are out are cut after a grace."""
        if not self.closing:
            self._closing_since = self._around.lease.term
            self.retire()
            asyncio.get_running_loop().call_later(GRACE_SECONDS, self._may_end.set)

    async def live(self) -> None:
        """Returns once the scope has ended and will send nothing more."""
        await asyncio.wait([self.opened])
        if self.opened.exception():
            self.retire()
            return
        await self._may_end.wait()
        if self._relisting:
            self._relisting.cancel()
        self._saying_goodbye = True
        # The App forgets a session by itself, so a goodbye that fails holds nothing up.
        with suppress(ClientError):
            await self._let_go_of_client()
        self._saying_goodbye = False
        self.close()

    async def _open(self, for_check: bool) -> None:
        around = self._around
        reply = await around.service.OpenScope(
            pb.OpenScopeRequest(
                holder_id=around.lease.holder_id,
                scope_id=self.id,
                user_id=self.user_id,
                connection_id=self.connection_id,
                for_check=for_check,
            )
        )
        self.endpoint_id, self.sign_in_id = reply.endpoint_id, reply.sign_in_id
        self.account_id = reply.account_id
        if reply.account_id:
            of = GetAccessTokenRequest(
                user_id=self.user_id, connection_id=self.connection_id, url=reply.configured_url
            )
            self._tokens = tokens.of_sign_in(around.authz, of, reply.account_id, self.retire)
        if reply.address.HasField("client"):
            self._tokens = tokens.of_client(
                around.clients, reply.address.client, reply.configured_url, self.user_id
            )
        share = _shares.setdefault(self.user_id, FairShare())
        if reply.address.HasField("command"):
            app = around.local_apps.of(self.connection_id, reply.address.command, around.call_seconds, share)
            listener = Listener(self._guard, self.notice_lists_changed, self._notice_resource_updated)
            self._client, self._let_go_of_client = app.join(listener), partial(app.leave, listener)
            if not for_check:  # The program may have been updated since it last ran.
                self.notice_lists_changed()
            return
        self._client = McpClient(
            around.egress,
            reply.address.url,
            headers=reply.address.headers,
            transport=cast(Transport, spellings(drafts_pb2.Transport.DESCRIPTOR)[reply.address.transport]),
            protocol_version=reply.address.protocol_version or None,
            guard=self._guard,
            on_list_changed=self.notice_lists_changed,
            on_resource_updated=self._notice_resource_updated,
            call_seconds=around.call_seconds,
            share=share,
            is_shared=reply.is_shared,
        )
        self._let_go_of_client = self._client.close

    def _guard(self) -> None:
        lease = self._around.lease
        if not lease.valid:
            raise NotSent("This node has lost touch with the connections service. Try again shortly.")
        if self.closing and not (self._saying_goodbye and self._closing_since == lease.term):
            raise NotSent("The connection was changed, turned off or removed.")

    def _bearing(self, token: AccessToken) -> McpClient:
        assert self._client
        if token.version > self._token_version:
            self._token_version = token.version
            self._client.set_bearer(token.secret)
        return self._client

    def _notice_resource_updated(self, uri: str) -> None:
        for subscribed, listener in self.on_resource_updated.items():
            part = uri.removeprefix(subscribed)
            if uri == subscribed or (part != uri and (subscribed[-1] in "/#" or part[0] in "/#?")):
                listener(part)

    def notice_lists_changed(self) -> None:
        self._lists_stale = True
        if self.users and self._change is None and self._relist_pause < _CHANGE_SECONDS:
            self._change = change = asyncio.Event()
            self._around.changing.setdefault(self.user_id, set()).add(change)
            asyncio.get_running_loop().call_later(_CHANGE_SECONDS, self._end_change, change)
        if not self.retired and (self._relisting is None or self._relisting.done()):
            self._relisting = self._around.tasks.spawn(self._relist())

    def _end_change(self, change: asyncio.Event | None) -> None:
        if change and not change.is_set():
            change.set()
            (changing := self._around.changing[self.user_id]).remove(change)
            if not changing:
                del self._around.changing[self.user_id]

    async def _relist(self) -> None:
        """The pause grows for as long as an App keeps announcing changes, or cannot be read."""
        await asyncio.wait([self.opened])
        while self._lists_stale and self._client and not self.retired:
            self._lists_stale, listed_at = False, now()
            change, self._change = self._change, None
            try:
                capabilities = capabilities_of(await self.send(McpClient.list_capabilities))
                await self._around.service.ReportCapabilities(
                    pb.ReportCapabilitiesRequest(
                        scope_id=self.id, capabilities=capabilities, listed_at=listed_at
                    )
                )
            except (ClientError, OpenBotError) as error:
                self._lists_stale |= isinstance(error, (NotSent, Unavailable))
            self._end_change(change)
            await asyncio.sleep(self._relist_pause)
            self._relist_pause = min(2 * self._relist_pause, _LONGEST_RELIST_PAUSE)
        self._relist_pause = _FIRST_RELIST_PAUSE


def refusal_of(error: Unauthorized) -> pb.Refusal:
    return pb.Refusal(
        challenge=error.challenge, scopes=error.scopes, insufficient_scope=error.insufficient_scope
    )
