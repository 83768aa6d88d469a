"""The operator's commands. They import the servers only when they run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from openbot_cli.imports import import_without
from openbot_runtime import tuning

if TYPE_CHECKING:
    from openbot_runtime.settings import Settings

DataDir = Annotated[Path | None, typer.Option(help="Where the data lives.", show_default="~/.openbot")]

keys = typer.Typer(no_args_is_help=True, help="Manage the keys that seal the data.")


@contextmanager
def _settings(**options: Any) -> Iterator["Settings"]:
    """Options win over the environment. What the operator has to change ends the command with a message."""
    from pydantic import ValidationError

    from openbot.errors import Unavailable
    from openbot_runtime.settings import Settings, StartupError, explain

    try:
        yield Settings(**{name: value for name, value in options.items() if value})
    except (StartupError, Unavailable, ValidationError, OSError) as error:
        typer.echo(explain(error) if isinstance(error, ValidationError) else str(error), err=True)
        raise typer.Exit(1) from None


def serve(
    service: Annotated[
        Literal["gateway", "connections", "authz", "operations", "index"] | None,
        typer.Argument(help="Run one replica of this service, on PostgreSQL and NATS."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
    data_dir: DataDir = None,
    dev: Annotated[bool, typer.Option("--dev", help="Allow Apps on loopback, over plain HTTP too.")] = False,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Try the real topology here: replicas, PostgreSQL and NATS.")
    ] = False,
) -> None:
    """Run the hub: all five services in one process, on SQLite."""
    if cluster and (service or host != "127.0.0.1" or not port):
        raise typer.BadParameter("--cluster runs every service, on loopback and a fixed port.")
    tuning.before_start()
    import_without("structlog", "rich")
    if service in (None, "gateway"):
        import_without("fastapi", "email_validator")
    with _settings(data_dir=data_dir, dev=dev) as settings:
        from openbot_cli.serving import modes

        if cluster:
            from openbot_cli.cluster.trial import serve_cluster

            serve_cluster(settings, port, typer.echo)
        elif service is None:
            modes.serve_everything(settings, host, port)
        elif service == "gateway":
            modes.serve_gateway(settings, host, port)
        else:
            modes.serve_replica(settings, service, host, port)


def migrate() -> None:
    """Bring every service's tables up to date. A replica also does this as it starts."""
    with _settings() as settings:
        from openbot_cli.serving.modes import migrate_everything

        migrate_everything(settings)
    typer.echo("The tables are up to date.")


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the hub's data, while it runs or not."""
    with _settings(data_dir=data_dir) as settings:
        from openbot_cli.serving.backups import back_up

        back_up(settings, folder)
    has_keys = (folder / "secret-keys").exists()
    advice = "It holds the keys, so keep it private." if has_keys else "Keep OPENBOT_SECRET_KEYS to open it."
    typer.echo(f"Backed up to {folder}. {advice}")


def restore(
    folder: Annotated[Path | None, typer.Argument(help="A folder that `openbot backup` made.")] = None,
    data_dir: DataDir = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="The data was put back by other means: only doubt its writes.")
    ] = False,
) -> None:
    """Put a backup into an empty data folder or database. Stop the hub first."""
    if (folder is None) != in_place:
        raise typer.BadParameter("Give either a backup's folder or --in-place.")
    with _settings(data_dir=data_dir) as settings:
        from openbot_cli.serving import backups

        if folder:
            backups.restore(settings, folder)
        else:
            backups.note_restored(settings)
    typer.echo(
        "Restored. Writes that were unfinished will show as outcome_unknown when the hub starts.\n"
        "People and tokens that were removed since the backup are back. Remove them again."
    )


@keys.command()
def rotate(data_dir: DataDir = None) -> None:
    """Seal all data with a new key."""
    with _settings(data_dir=data_dir) as settings:
        from openbot_cli.serving import rotation

        typer.echo(rotation.rotate(settings))
