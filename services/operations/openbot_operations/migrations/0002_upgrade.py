"""Written by scripts/migration. `move_data(connection, sealer)` in data/v0002.py moves stored data."""

import sqlalchemy as sa
from alembic import context, op

from openbot_operations.migrations.data.v0002 import move_data
from openbot_runtime.database.columns import INTEGER, TEXT
from openbot_runtime.migrations import ledger_0002

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    ledger_0002.upgrade()
    op.create_table(
        "call_charges",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "call_times",
        sa.Column("agent_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("agent_id", "number"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "mcp_sessions",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("used_at", INTEGER, nullable=False),
        sa.Column("sealed_settings", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "old_agents",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "old_chat_tokens",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("chat_id", "token_id"),
    )
    op.create_table(
        "old_key_scopes",
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("token_id"),
    )
    op.create_table(
        "organization_rules",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("sealed_rule", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "webhook_audit_positions",
        sa.Column("service", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("service"),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("owner_id", TEXT, nullable=False),
        sa.Column("events", TEXT, nullable=False),
        sa.Column("format", TEXT, nullable=False),
        sa.Column("sealed_url", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_secret", sa.LargeBinary(), nullable=False),
        sa.Column("resting_until", INTEGER, nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "resource_links",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("uri_hash", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("connection_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id", "uri_hash"),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("webhook_id", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("sealed_body", sa.LargeBinary(), nullable=False),
        sa.Column("due_at", INTEGER, nullable=True),
        sa.Column("delivered", sa.Boolean(), nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("last_attempt_at", INTEGER, nullable=True),
        sa.Column("response_status", INTEGER, nullable=True),
        sa.Column("error", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["webhook_id"], ["webhooks.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.add_column("chats", sa.Column("agent_id", TEXT, nullable=True))
    op.add_column("chats", sa.Column("sealed_agent_name", sa.LargeBinary(), nullable=True))
    op.add_column("grants", sa.Column("view_of", TEXT, nullable=True))
    op.add_column("rules", sa.Column("slug", TEXT, nullable=True))
    op.add_column("requests", sa.Column("token_id", TEXT, server_default="", nullable=False))
    op.add_column("requests", sa.Column("rule_id", TEXT, nullable=True))
    op.add_column("requests", sa.Column("approvers", TEXT, nullable=True))
    op.add_column("requests", sa.Column("told", TEXT, nullable=True))
    move_data(op.get_bind(), context.config.attributes["sealer"])
    op.create_index("call_charges_by_user", "call_charges", ["user_id", "size"], unique=False)
    op.create_index("mcp_sessions_by_user", "mcp_sessions", ["user_id", "used_at"], unique=False)
    op.create_index(
        "organization_rules_by_organization", "organization_rules", ["organization_id", "id"], unique=False
    )
    op.create_index(op.f("ix_webhooks_owner_id"), "webhooks", ["owner_id"], unique=False)
    op.create_index("resource_links_by_uri", "resource_links", ["chat_id", "uri_hash"], unique=False)
    op.create_index("webhook_deliveries_by_webhook", "webhook_deliveries", ["webhook_id", "id"], unique=False)
    op.create_index(
        "webhook_deliveries_due",
        "webhook_deliveries",
        ["webhook_id", "due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.drop_column("call_waits", "joinable_until")
    op.create_index(
        "chats_by_agent",
        "chats",
        ["agent_id", "id"],
        unique=False,
        sqlite_where=sa.text("agent_id IS NOT NULL"),
        postgresql_where=sa.text("agent_id IS NOT NULL"),
    )
    op.create_index(
        "requests_by_approvers",
        "requests",
        ["approvers", "status", "execution_id"],
        unique=False,
        sqlite_where=sa.text("approvers IS NOT NULL"),
        postgresql_where=sa.text("approvers IS NOT NULL"),
    )
    op.create_index(
        "requests_pending",
        "requests",
        ["user_id", "token_id", "execution_id"],
        unique=False,
        sqlite_where=sa.text("status = 'pending'"),
        postgresql_where=sa.text("status = 'pending'"),
    )
