"""Finding and making Chats."""

import secrets
from collections.abc import Awaitable
from typing import NamedTuple

from sqlmodel import select

from openbot.errors import ChatNotFound
from openbot_operations.records.access import chats_of
from openbot_operations.tables.chats import ChatRow, OldKeyScopeRow
from openbot_protos.common.v1.common_pb2 import Agent, Caller
from openbot_runtime.cache import TtlCache
from openbot_runtime.database import Lock, ReadTx, Tx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import new_id, now
from openbot_runtime.node import Node


def lock(chat_id: str) -> Lock:
    """Held to add an item, so that items commit in the order of their sequences, and to change the Chat."""
    return Lock(f"chat {chat_id}")


def owned(tx: ReadTx, caller: Caller, chat_id: str) -> ChatRow:
    chat = tx.exec(select(ChatRow).where(ChatRow.id == chat_id, chats_of(caller))).first()
    if chat is None:
        raise ChatNotFound(message="You have no Chat with this id.")
    return chat


def create(tx: Tx, sealer: Sealer, user_id: str, title: str | None, agent: Agent) -> ChatRow:
    chat = ChatRow(id=new_id(), user_id=user_id, created_at=now())
    chat.title.seal(sealer, title)
    give(sealer, chat, agent)
    tx.add(chat)
    return chat


def give(sealer: Sealer, chat: ChatRow, agent: Agent) -> None:
    """An `agent` with no id leaves it to the user alone."""
    chat.agent_id = agent.id or None
    chat.agent_name.seal(sealer, agent.name if agent.id else None)


def agent_of(sealer: Sealer, chat: ChatRow) -> Agent | None:
    return Agent(id=chat.agent_id, name=chat.agent_name.open(sealer)) if chat.agent_id else None


class TokenChat(NamedTuple):
    id: str
    join_secret: bytes
    # Within this, a command key names one call. It outlives the Chat.
    key_space: str


class TokenChats:
    """Each token's own Chat, which is made on first use, and again once it is deleted or given away."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._chats = TtlCache(self._find_or_create, seconds=3600)

    def of(self, caller: Caller, *, fresh: bool = False) -> Awaitable[TokenChat]:
        agent = caller.agent
        key = (caller.user_id, caller.token_id, agent.id, agent.name)
        if fresh:
            self._chats.invalidate(key)
        return self._chats.get(key)

    async def _find_or_create(self, key: tuple[str, str, str, str]) -> TokenChat:
        user_id, token_id, agent_id, agent_name = key
        db, sealer = self._node.db, self._node.sealer

        def find(tx: ReadTx) -> ChatRow | None:
            return tx.exec(select(ChatRow).filter_by(token_id=token_id)).first()

        def create_once(tx: Tx) -> ChatRow:
            tx.lock(f"chat of {token_id}")
            if chat := find(tx):
                return chat
            chat = create(tx, sealer, user_id, "MCP", Agent(id=agent_id, name=agent_name))
            chat.token_id = token_id
            chat.join_secret.seal(sealer, secrets.token_bytes(32))
            return chat

        chat = await db.read(find) or await db.write(create_once)
        old = await db.read(lambda tx: tx.get(OldKeyScopeRow, token_id))
        return TokenChat(chat.id, chat.join_secret.open(sealer), old.chat_id if old else token_id)
