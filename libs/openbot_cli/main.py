"""The `openbot` command."""

import typer

from openbot_cli.serve import serve

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve)


@app.callback()
def main() -> None:
    """A hub through which AI agents use remote MCP Apps on each user's behalf."""
