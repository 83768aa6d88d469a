"""The first schema."""

from openbot_runtime.migrations import initial_ledger

revision = "0001"
down_revision = None


def upgrade() -> None:
    initial_ledger.create_tables()
    create_tables()


def create_tables() -> None:
    pass
