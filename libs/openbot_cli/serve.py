"""`openbot serve`. It imports the servers only when it runs."""

import gc
from pathlib import Path
from typing import Annotated, Literal

import typer


def serve(
    service: Annotated[
        Literal["gateway", "connections", "authz", "operations", "index"] | None,
        typer.Argument(help="Run one replica of this service, on PostgreSQL and NATS."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
    data_dir: Annotated[
        Path | None, typer.Option(help="Where the data lives.", show_default="~/.openbot")
    ] = None,
    dev: Annotated[bool, typer.Option("--dev", help="Allow Apps on loopback, over plain HTTP too.")] = False,
) -> None:
    """Run the hub: all five services in one process, on SQLite."""
    # Start-up makes no garbage worth finding. The collector is back on before the first request.
    gc.disable()
    from pydantic import ValidationError

    from openbot_cli.serving import modes
    from openbot_runtime.settings import StartupError

    try:
        settings = modes.load_settings(data_dir=data_dir, dev=dev)
        if service is None:
            modes.serve_everything(settings, host, port)
        elif service == "gateway":
            modes.serve_gateway(settings, host, port)
        else:
            modes.serve_replica(settings, service, host, port)
    except (StartupError, ValidationError) as error:
        typer.echo(modes.explain(error) if isinstance(error, ValidationError) else str(error), err=True)
        raise typer.Exit(1) from None
