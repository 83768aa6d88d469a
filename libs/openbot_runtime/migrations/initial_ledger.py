"""The tables that every service starts with."""

import sqlalchemy as sa
from alembic import op

from openbot_runtime.database.columns import INTEGER, TEXT


def create_tables() -> None:
    op.create_table(
        "commands",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("sealed_body_hash", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "error_records",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("execution_id", TEXT, nullable=True),
        sa.Column("category", TEXT, nullable=False),
        sa.Column("sealed_cause", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "executions",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("organization_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("parent_id", TEXT, nullable=True),
        sa.Column("target", TEXT, nullable=True),
        sa.Column("traceparent", TEXT, nullable=True),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("waiting_for", TEXT, nullable=True),
        sa.Column("failure_category", TEXT, nullable=True),
        sa.Column("error_id", TEXT, nullable=True),
        sa.Column("due_at", INTEGER, nullable=True),
        sa.Column("node_id", TEXT, nullable=True),
        sa.Column("claim", INTEGER, nullable=False),
        sa.Column("mark", TEXT, nullable=True),
        sa.Column("woken", sa.Boolean(), nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("created_at", INTEGER, nullable=False),
        sa.Column("updated_at", INTEGER, nullable=False),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'waiting', 'outcome_unknown', 'cancelling', 'completed', 'failed', 'cancelled')",
            name="known_status",
        ),
        sa.CheckConstraint("due_at IS NULL OR mark IS NULL", name="marked_work_never_reruns"),
        sa.CheckConstraint("due_at IS NULL OR node_id IS NULL", name="due_or_held"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "executions_by_parent",
        "executions",
        ["parent_id"],
        unique=False,
        sqlite_where=sa.text("parent_id IS NOT NULL"),
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index(
        "executions_by_status",
        "executions",
        ["user_id", "status", "id"],
        unique=False,
        sqlite_where=sa.text("status <> 'completed'"),
        postgresql_where=sa.text("status <> 'completed'"),
    )
    op.create_index(
        "executions_by_target",
        "executions",
        ["target"],
        unique=False,
        sqlite_where=sa.text("target IS NOT NULL AND status NOT IN ('completed', 'failed', 'cancelled')"),
        postgresql_where=sa.text("target IS NOT NULL AND status NOT IN ('completed', 'failed', 'cancelled')"),
    )
    op.create_index("executions_by_user", "executions", ["user_id", "id"], unique=False)
    op.create_index(
        "executions_due",
        "executions",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "executions_held",
        "executions",
        ["node_id"],
        unique=False,
        sqlite_where=sa.text("node_id IS NOT NULL"),
        postgresql_where=sa.text("node_id IS NOT NULL"),
    )
    op.create_table(
        "keys_in_use", sa.Column("id", sa.LargeBinary(), nullable=False), sa.PrimaryKeyConstraint("id")
    )
    op.create_table(
        "nodes",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("lease_ends_at", INTEGER, nullable=False),
        sa.Column("key_id", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "pending_restore", sa.Column("id", INTEGER, nullable=False), sa.PrimaryKeyConstraint("id")
    )
    op.create_table(
        "execution_events",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("at", INTEGER, nullable=False),
        sa.Column("sealed_body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id", "sequence"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "execution_payloads",
        sa.Column("execution_id", TEXT, nullable=False),
        sa.Column("slot", TEXT, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["execution_id"], ["executions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("execution_id", "slot"),
    )
