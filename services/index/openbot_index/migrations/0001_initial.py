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
        "index_asked_checks",
        sa.Column("card_id", TEXT, nullable=False),
        sa.Column("asker", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("asked_at", INTEGER, nullable=False),
        sa.Column("sealed_result", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("card_id", "asker"),
    )
    op.create_index(op.f("ix_index_asked_checks_asked_at"), "index_asked_checks", ["asked_at"], unique=False)
    op.create_table(
        "index_checks",
        sa.Column("card_id", TEXT, nullable=False),
        sa.Column("origin_id", TEXT, nullable=False),
        sa.Column("sealed_card_url", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_result", sa.LargeBinary(), nullable=True),
        sa.Column("connected", sa.Boolean(), nullable=False),
        sa.Column("was_listed", sa.Boolean(), nullable=False),
        sa.Column("requests", INTEGER, nullable=False),
        sa.Column("answered", INTEGER, nullable=False),
        sa.Column("requested_at", INTEGER, nullable=False),
        sa.Column("due_at", INTEGER, nullable=True),
        sa.PrimaryKeyConstraint("card_id"),
    )
    op.create_index(op.f("ix_index_checks_due_at"), "index_checks", ["due_at"], unique=False)
    op.create_table(
        "index_entries",
        sa.Column("card_id", TEXT, nullable=False),
        sa.Column("position", TEXT, nullable=False),
        sa.Column("app", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("card_id"),
        sa.UniqueConstraint("position"),
    )
    op.create_table(
        "index_postings",
        sa.Column("word", TEXT, nullable=False),
        sa.Column("position", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("word", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "index_suffixes",
        sa.Column("suffix", TEXT, nullable=False),
        sa.Column("word", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("suffix", "word"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "index_texts",
        sa.Column("position", TEXT, nullable=False),
        sa.Column("card_bytes", INTEGER, nullable=False),
        sa.Column("folded", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "index_visits",
        sa.Column("origin_id", TEXT, nullable=False),
        sa.Column("claim", TEXT, nullable=True),
        sa.Column("node_id", TEXT, nullable=True),
        sa.Column("free_at", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("origin_id"),
    )
