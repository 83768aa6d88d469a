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
        "app_cleanups",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("client_key", TEXT, nullable=False),
        sa.Column("sealed_grants", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_app_cleanups_client_key"), "app_cleanups", ["client_key"], unique=False)
    op.create_table(
        "app_sign_in_flows",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("sign_in_key", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("state_hash", sa.LargeBinary(), nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("problem", TEXT, nullable=True),
        sa.Column("client_key", TEXT, nullable=True),
        sa.Column("execution_id", TEXT, nullable=True),
        sa.Column("sealed_details", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("expires_at", INTEGER, nullable=False),
        sa.Column("sweep_at", INTEGER, nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("state_hash"),
    )
    op.create_index(
        op.f("ix_app_sign_in_flows_client_key"), "app_sign_in_flows", ["client_key"], unique=False
    )
    op.create_index(
        op.f("ix_app_sign_in_flows_sign_in_key"), "app_sign_in_flows", ["sign_in_key"], unique=False
    )
    op.create_index(op.f("ix_app_sign_in_flows_sweep_at"), "app_sign_in_flows", ["sweep_at"], unique=False)
    op.create_table(
        "app_sign_ins",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("epoch", INTEGER, nullable=False),
        sa.Column("removed_at", INTEGER, nullable=True),
        sa.Column("sealed_provider", sa.LargeBinary(), nullable=True),
        sa.Column("provider_changed", sa.Boolean(), nullable=False),
        sa.Column("sealed_registration", sa.LargeBinary(), nullable=True),
        sa.Column("sign_in_id", TEXT, nullable=False),
        sa.Column("sealed_grant", sa.LargeBinary(), nullable=True),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("client_key", TEXT, nullable=True),
        sa.Column("scopes", TEXT, nullable=False),
        sa.Column("ends_at", INTEGER, nullable=True),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("refresh_id", TEXT, nullable=True),
        sa.Column("cleanup_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(op.f("ix_app_sign_ins_client_key"), "app_sign_ins", ["client_key"], unique=False)
    op.create_index(op.f("ix_app_sign_ins_removed_at"), "app_sign_ins", ["removed_at"], unique=False)
    op.create_index(op.f("ix_app_sign_ins_user_id"), "app_sign_ins", ["user_id"], unique=False)
    op.create_table(
        "organizations",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("name_key", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name_key"),
    )
    op.create_table(
        "settings",
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("owner"),
    )
    op.create_table(
        "app_cleanup_sources",
        sa.Column("source_id", TEXT, nullable=False),
        sa.Column("cleanup_id", TEXT, nullable=False),
        sa.Column("own_source_id", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["cleanup_id"], ["executions.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["own_source_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("source_id", "cleanup_id"),
    )
    op.create_index(
        op.f("ix_app_cleanup_sources_cleanup_id"), "app_cleanup_sources", ["cleanup_id"], unique=False
    )
    op.create_index(
        op.f("ix_app_cleanup_sources_own_source_id"), "app_cleanup_sources", ["own_source_id"], unique=False
    )
    op.create_table(
        "users",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("email", TEXT, nullable=True),
        sa.Column("external_id", TEXT, nullable=True),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("platform_admin", sa.Boolean(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["organization_id"],
            ["organizations.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("email"),
        sa.UniqueConstraint("external_id"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("access", TEXT, nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("session", sa.Boolean(), nullable=False),
        sa.Column("opened_with", TEXT, nullable=True),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.Column("expires_at", INTEGER, nullable=True),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"],
            ["users.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("secret_hash"),
    )
    op.create_index(op.f("ix_tokens_opened_with"), "tokens", ["opened_with"], unique=False)
    op.create_index("tokens_by_user", "tokens", ["user_id", "id"], unique=False)
