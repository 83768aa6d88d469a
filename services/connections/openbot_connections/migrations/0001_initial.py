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
        "connection_drafts",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("expires_at", INTEGER, nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        op.f("ix_connection_drafts_expires_at"), "connection_drafts", ["expires_at"], unique=False
    )
    op.create_index(op.f("ix_connection_drafts_user_id"), "connection_drafts", ["user_id"], unique=False)
    op.create_table(
        "connections",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("sealed_setup", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_health", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_request_hash", sa.LargeBinary(), nullable=False),
        sa.Column("capabilities_version", INTEGER, nullable=False),
        sa.Column("check_due_at", INTEGER, nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("connections_by_user", "connections", ["user_id", "created_at"], unique=False)
    op.create_table(
        "restricted_cards",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("sealed_endpoints", sa.LargeBinary(), nullable=False),
        sa.Column("read_again_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "scope_holders",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("lease_ends_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "used_connection_ids", sa.Column("id", TEXT, nullable=False), sa.PrimaryKeyConstraint("id")
    )
    op.create_table(
        "connection_capabilities",
        sa.Column("connection_id", TEXT, nullable=False),
        sa.Column("listed_at", INTEGER, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["connection_id"], ["connections.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("connection_id"),
    )
    op.create_table(
        "connection_scopes",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("holder_id", TEXT, nullable=False),
        sa.Column("connection_id", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["holder_id"], ["scope_holders.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("connection_scopes_by_holder", "connection_scopes", ["holder_id", "state"], unique=False)
    op.create_index(
        op.f("ix_connection_scopes_connection_id"), "connection_scopes", ["connection_id"], unique=False
    )
