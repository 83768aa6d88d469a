"""The options that every client command takes, before or after its name."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Hub and output"

Url = Annotated[
    str | None,
    typer.Option("--url", help="The hub. By default OPENBOT_URL, or the local hub.", rich_help_panel=_PANEL),
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token", help="By default OPENBOT_TOKEN, or the local hub's admin token.", rich_help_panel=_PANEL
    ),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        help="The local hub's folder. By default OPENBOT_DATA_DIR, or ~/.openbot.",
        rich_help_panel=_PANEL,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.", rich_help_panel=_PANEL)]
