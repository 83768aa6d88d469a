"""See scripts/migration."""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.runtime.migration import MigrationContext
from sqlmodel import SQLModel

from openbot_runtime.migrations import tables_of

MARKER = "def create_tables() -> None:\n"
IMPORTS = """
import sqlalchemy as sa
from alembic import op

from openbot_runtime.database.columns import INTEGER, TEXT
"""
LEDGER_HEAD = f'"""The tables that every service starts with."""\n{IMPORTS}\n\n'
SERVICE_HEAD = f'''"""The first schema."""
{IMPORTS}from openbot_runtime.migrations import initial_ledger

revision = "0001"
down_revision = None


def upgrade() -> None:
    initial_ledger.create_tables()
    create_tables()


'''


def render_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    if kind == "type" and isinstance(item, (sa.BigInteger, sa.Text)):
        return "TEXT" if isinstance(item, sa.Text) else "INTEGER"
    return False


def write(name: str) -> None:
    importlib.import_module("openbot_runtime.node" if name == "runtime" else f"openbot_{name}.rpc")
    if name == "runtime":
        path, head = Path("libs/openbot_runtime/migrations/initial_ledger.py"), LEDGER_HEAD
    else:
        path, head = Path(f"services/{name}/openbot_{name}/migrations/0001_initial.py"), SERVICE_HEAD
    if path.exists():
        head = path.read_text().partition(MARKER)[0]

    tables = tables_of(name)
    with sa.create_engine("sqlite://").connect() as connection:
        options = {"include_object": lambda item, *_: getattr(item, "table", item) in tables}
        script = produce_migrations(MigrationContext.configure(connection, opts=options), SQLModel.metadata)
    assert script.upgrade_ops is not None
    code = render_python_code(script.upgrade_ops, render_item=render_type)
    body = "".join(f"{line}\n" for line in code.splitlines() if "# ###" not in line)
    path.parent.mkdir(exist_ok=True)
    path.write_text(head + MARKER + body)
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


write(sys.argv[1])
