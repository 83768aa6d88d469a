"""The first schema."""

import sqlalchemy as sa
from alembic import op

from openbot_runtime.database.columns import INTEGER, TEXT
from openbot_runtime.migrations import initial_ledger

revision = "0001"
down_revision = None


def upgrade() -> None:
    initial_ledger.create_tables()
    create_tables()


def create_tables() -> None:
    op.create_table(
        "chat_items",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("form", TEXT, nullable=False),
        sa.Column("execution_id", TEXT, nullable=True),
        sa.Column("sealed_body", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("chat_id", "sequence"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "chats",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=True),
        sa.Column("sealed_title", sa.LargeBinary(), nullable=True),
        sa.Column("sealed_join_secret", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "chats_by_token",
        "chats",
        ["token_id"],
        unique=True,
        sqlite_where=sa.text("token_id IS NOT NULL"),
        postgresql_where=sa.text("token_id IS NOT NULL"),
    )
    op.create_index("chats_by_user", "chats", ["user_id", "id"], unique=False)
    op.create_table(
        "rules",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("connection_id", TEXT, nullable=False),
        sa.Column("effect", TEXT, nullable=False),
        sa.Column("endpoint_id", TEXT, nullable=False),
        sa.Column("lapsed", sa.Boolean(), nullable=False),
        sa.Column("sealed_tool", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("sealed_arguments", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("rules_by_connection", "rules", ["user_id", "connection_id"], unique=False)
    op.create_table(
        "user_events",
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("at", INTEGER, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("user_id", "sequence"),
        sqlite_with_rowid=False,
    )
    op.create_index("user_events_by_age", "user_events", ["at"], unique=False)
    op.create_table(
        "call_waits",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("waiting_for", TEXT, nullable=True),
        sa.Column("join_key", TEXT, nullable=True),
        sa.Column("joinable_until", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id"),
    )
    op.create_index(
        "call_waits_by_join_key",
        "call_waits",
        ["join_key"],
        unique=False,
        sqlite_where=sa.text("join_key IS NOT NULL"),
        postgresql_where=sa.text("join_key IS NOT NULL"),
    )
    op.create_index(
        "call_waits_open",
        "call_waits",
        ["user_id", "waiting_for", "execution_id"],
        unique=False,
        sqlite_where=sa.text("waiting_for IS NOT NULL"),
        postgresql_where=sa.text("waiting_for IS NOT NULL"),
    )
    op.create_table(
        "code_runs",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("code_runs_by_chat", "code_runs", ["chat_id", "id"], unique=False)
    op.create_table(
        "grants",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("connection_id", TEXT, nullable=False),
        sa.Column("effect", TEXT, nullable=False),
        sa.Column("endpoint_id", TEXT, nullable=False),
        sa.Column("lapsed", sa.Boolean(), nullable=False),
        sa.Column("sealed_tool", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("listed_name", TEXT, nullable=False),
        sa.Column("definition_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "grants_by_chat",
        "grants",
        ["chat_id"],
        unique=False,
        sqlite_where=sa.text("chat_id IS NOT NULL"),
        postgresql_where=sa.text("chat_id IS NOT NULL"),
    )
    op.create_index("grants_by_tool", "grants", ["user_id", "listed_name", "chat_id"], unique=False)
    op.create_index("grants_by_user", "grants", ["user_id", "id"], unique=False)
    op.create_table(
        "model_chats",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id"),
    )
    op.create_table(
        "requests",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("expires_at", INTEGER, nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("answered_at", INTEGER, nullable=True),
        sa.Column("sealed_answer_reason", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id"),
    )
    op.create_index("requests_by_status", "requests", ["user_id", "status", "execution_id"], unique=False)
    op.create_index("requests_by_user", "requests", ["user_id", "execution_id"], unique=False)
    op.create_table(
        "transcript_entries",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("turn_id", TEXT, nullable=False),
        sa.Column("chars", INTEGER, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["turn_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "sequence"),
    )
    op.create_index(op.f("ix_transcript_entries_turn_id"), "transcript_entries", ["turn_id"], unique=False)
    op.create_table(
        "turns",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=True),
        sa.Column("position", INTEGER, nullable=True),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id"),
    )
    op.create_index("turns_by_chat", "turns", ["chat_id", "position"], unique=False)
    op.create_table(
        "views",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("connection_id", TEXT, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("expires_at", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_views_chat_id"), "views", ["chat_id"], unique=False)
    op.create_index(op.f("ix_views_expires_at"), "views", ["expires_at"], unique=False)
    op.create_index(op.f("ix_views_user_id"), "views", ["user_id"], unique=False)
    op.create_table(
        "inbox_entries",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("starts_turn_as", TEXT, nullable=True),
        sa.Column("call_id", TEXT, nullable=True),
        sa.Column("context_of", TEXT, nullable=True),
        sa.Column("sealed_message", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["context_of"], ["views.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "inbox_by_view",
        "inbox_entries",
        ["context_of"],
        unique=False,
        sqlite_where=sa.text("context_of IS NOT NULL"),
        postgresql_where=sa.text("context_of IS NOT NULL"),
    )
    op.create_index(op.f("ix_inbox_entries_chat_id"), "inbox_entries", ["chat_id"], unique=False)
