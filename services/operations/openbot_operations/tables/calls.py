"""Chats and approvals. A call has no table: it is its execution, with the ledger's payloads."""

from sqlalchemy import Index
from sqlmodel import Field

from openbot_runtime.database import Table, partial_index

_CLUSTERED = {"sqlite_with_rowid": False}


class ChatRow(Table, table=True):
    __tablename__ = "chats"
    __table_args__ = (
        Index("chats_by_user", "user_id", "id"),
        partial_index("chats_by_token", "token_id", where="token_id IS NOT NULL", unique=True),
    )

    id: str = Field(primary_key=True)
    user_id: str
    token_id: str | None = None
    sealed_title: bytes | None = None
    # In a token's Chat: the secret under which identical calls are recognized.
    sealed_join_secret: bytes | None = None
    created_at: int


class ItemRow(Table, table=True):
    """It has no foreign key, and so needs no second index. `chats.erasure` removes what is left behind."""

    __tablename__ = "chat_items"
    __table_args__ = _CLUSTERED

    chat_id: str = Field(primary_key=True)
    sequence: int = Field(primary_key=True)
    id: str
    # `call` and `result` are read from their execution. `saved` has a body. `gone` only holds its place.
    form: str
    execution_id: str | None = None
    sealed_body: bytes | None = None
    created_at: int


class WaitRow(Table, table=True):
    """A call that has had to wait for a person."""

    __tablename__ = "call_waits"
    __table_args__ = (
        partial_index("call_waits_by_join_key", "join_key", where="join_key IS NOT NULL"),
        partial_index(
            "call_waits_open", "user_id", "waiting_for", "execution_id", where="waiting_for IS NOT NULL"
        ),
    )

    execution_id: str = Field(primary_key=True, foreign_key="executions.id", ondelete="CASCADE")
    user_id: str
    chat_id: str
    # What it waits for now, if anything.
    waiting_for: str | None = None
    # An identical call with no command key joins it.
    join_key: str | None = None
    joinable_until: int


class RequestRow(Table, table=True):
    __tablename__ = "requests"
    __table_args__ = (
        Index("requests_by_user", "user_id", "execution_id"),
        Index("requests_by_status", "user_id", "status", "execution_id"),
    )

    execution_id: str = Field(primary_key=True, foreign_key="executions.id", ondelete="CASCADE")
    user_id: str
    chat_id: str
    status: str = "pending"
    expires_at: int
    created_at: int
    answered_at: int | None = None
    sealed_answer_reason: bytes | None = None


class Permission(Table):
    """What Grants and Rules share."""

    id: str = Field(primary_key=True)
    user_id: str
    connection_id: str
    effect: str
    endpoint_id: str
    # Set once a change has been seen, so that changing back does not bring an allow to life.
    lapsed: bool = False
    sealed_tool: bytes
    created_at: int


class GrantRow(Permission, table=True):
    __tablename__ = "grants"
    __table_args__ = (
        Index("grants_by_user", "user_id", "id"),
        Index("grants_by_tool", "user_id", "listed_name", "chat_id"),
        partial_index("grants_by_chat", "chat_id", where="chat_id IS NOT NULL"),
    )

    listed_name: str
    definition_id: str
    chat_id: str | None = Field(default=None, foreign_key="chats.id", ondelete="CASCADE")


class RuleRow(Permission, table=True):
    __tablename__ = "rules"
    __table_args__ = (Index("rules_by_connection", "user_id", "connection_id"),)

    sealed_arguments: bytes | None = None


class UserEventRow(Table, table=True):
    __tablename__ = "user_events"
    __table_args__ = (Index("user_events_by_age", "at"), _CLUSTERED)

    user_id: str = Field(primary_key=True)
    sequence: int = Field(primary_key=True)
    at: int
    # A `UserEvent`, which holds only ids.
    body: bytes
