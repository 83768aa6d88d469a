"""Local Apps: commands that speak MCP over stdio, which the hub on this machine runs."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from openbot.client.modes import Sync
from openbot.client.pending import Pending
from openbot.models.connections import Connection, ConnectionExecution
from openbot.models.drafts import ToolFilter
from openbot_cli import terminal
from openbot_cli.client import Cli, Exit, Stop
from openbot_cli.commands.apps.availability import AlreadyConnected

Env = Annotated[
    list[str] | None,
    typer.Option(
        "--env",
        "-e",
        metavar="NAME[=VALUE]",
        help="A secret variable for the command. With no value, it is taken from your environment or asked for.",
    ),
]
Cwd = Annotated[Path | None, typer.Option("--cwd", help="The folder that the command runs in.")]

# These run a package or a script, whose name says more than theirs.
_RUNNERS = re.compile(r"npx|bunx?|pnpm|dlx|uvx?|pipx|node|deno|python[\d.]*|docker|podman|java|run|tool")


def command_line(words: Sequence[str]) -> list[str]:
    """The first word may be a whole command line in quotes, unless it is the path of a file."""
    first, *rest = words
    try:
        argv = [first] if Path(first).expanduser().is_file() else shlex.split(first)
    except (ValueError, OSError) as error:
        raise Stop(f"The command cannot be read: {error}.", Exit.USAGE) from None
    if not argv:
        raise Stop("The command is empty.", Exit.USAGE)
    return [*(os.path.expanduser(word) for word in argv), *rest]  # noqa: PTH111


def variables(given: Sequence[str] | None) -> dict[str, str]:
    found = {}
    for each in given or ():
        name, has_value, value = each.partition("=")
        if not has_value and name not in os.environ and not terminal.has_person():
            raise Stop(f"{name} is not set. Write it as --env {name}=VALUE.", Exit.USAGE)
        found[name] = value if has_value else os.environ.get(name) or terminal.ask(name, secret=True)
    return found


def default_name(argv: Sequence[str]) -> str:
    words = (re.sub(r"(?<=.)(@|==|:).*|\.(py|m?[jt]s|jar)$", "", Path(word).name) for word in argv)
    return next((each for each in words if each[:1].isalpha() and not _RUNNERS.fullmatch(each)), "Local App")[
        :100
    ]


def add_local(
    cli: Cli,
    name: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: str | Path | None = None,
    slug: str | None = None,
    enabled: bool | None = None,
    tool_filter: ToolFilter | None = None,
    yes: bool = False,
    another_account: bool = False,
) -> Connection:
    """Shows the command, and saves it once the person agrees. By default it will run in the present folder."""
    data_dir, folder = _data_folder(cli, argv), _folder(cwd)
    for each in () if another_account else cli.hub.connections.list():
        local = each.local
        if local and local.command == list(argv) and (each.slug == slug if slug else local.cwd == folder):
            raise AlreadyConnected(each)
    _confirm(cli, argv, folder, list(env), yes=yes)
    return cli.hub.connections.create_local(
        name,
        argv,
        env=env,
        cwd=folder,
        slug=slug,
        enabled=enabled,
        tool_filter=tool_filter,
        data_dir=data_dir,
    )


def change_local(
    cli: Cli,
    connection: Connection,
    argv: Sequence[str] | None,
    env: Mapping[str, str],
    *,
    cwd: str | Path | None = None,
    yes: bool = False,
) -> Pending[Sync, ConnectionExecution]:
    """What is not given stays. An empty value deletes its variable."""
    if not (local := connection.local):
        raise Stop("Only the owner of a local App can change it, with a full token.")
    data_dir, folder = _data_folder(cli, argv or local.command), _folder(cwd or local.cwd)
    names = [name if value else f"{name} (deleted)" for name, value in env.items()]
    _confirm(cli, argv or local.command, folder, names, yes=yes)
    return cli.hub.connections.update_local(
        connection.id,
        revision=connection.revision,
        command=argv,
        env={name: value or None for name, value in env.items()},
        cwd=folder,
        data_dir=data_dir,
    )


def _data_folder(cli: Cli, argv: Sequence[str]) -> Path:
    if not (folder := cli.local_data_folder):
        raise Stop(
            "Only a hub in one process on this machine can run a command. Name its folder with --data-dir. "
            f"For any other hub, run this and connect the address that it prints:\n"
            f"  openbot bridge -- {terminal.one_line(shlex.join(argv))}"
        )
    return folder


def _folder(cwd: str | Path | None) -> str:
    folder = Path(cwd or ".").expanduser().resolve()
    if not folder.is_dir():
        raise Stop(f"{terminal.one_line(folder)} is not a folder, so the command cannot run in it.")
    return str(folder)


def _confirm(cli: Cli, argv: Sequence[str], folder: str, names: Sequence[str], *, yes: bool) -> None:
    terminal.say(
        terminal.details(command=terminal.shell_words(argv), folder=folder, variables=", ".join(names))
    )
    cli.confirm(
        "The hub will run this command, with all the rights of its own account. Save it?", always=not yes
    )
