"""Bringing a connection to the point where agents can use it, or saying what is in the way."""

from openbot.models import connections as model
from openbot.models.connections import Connection
from openbot_cli import terminal
from openbot_cli.client import Cli, Exit, Stop, require_completed
from openbot_cli.commands.sign_in import sign_in

_SIGNED_OUT = (model.PendingAuthorization, model.SignInLapsed)


def state(connection: Connection) -> str:
    return connection.availability.tag if connection.enabled else "Off"


def obstacle(connection: Connection) -> str | None:
    """Why agents cannot use the connection, and what to do."""

    def run(command: str) -> str:
        return f"Run `openbot connections {command} {connection.id}`."

    if not connection.enabled:
        return f"It is turned off. {run('enable')}"
    match availability := connection.availability:
        case model.Available():
            return None
        case model.Unverified():
            return f"It has not been checked. {run('verify')}"
        case model.PendingAuthorization() | model.SignInLapsed():
            return f"It needs you to sign in. {run('sign-in')}"
        case model.ConnectionFailed():
            return f"{availability.message} {run('verify')}"
        case model.NeedsRevalidation():
            return f"{availability.message} {run('review')}"
        case model.PendingConfiguration():
            return f"It needs {', '.join(availability.keys)}. {run('review')}"
        case model.CleanupPending():
            return f"Its removal did not finish. {run('remove')}"
        case model.Restricted():
            return f"This hub blocks it: {availability.restriction.reason} See {availability.restriction.appeal_url}"


def verified(cli: Cli, connection: Connection) -> Connection:
    with terminal.progress(f"Checking {connection.name}"):
        require_completed(cli.hub.connections.verify(connection.id).wait().execution, "The check")
    return cli.hub.connections.get(connection.id)


def made_ready(cli: Cli, connection: Connection, *, signs_in: bool, browser: bool) -> Connection:
    connection = verified(cli, connection)
    if signs_in and isinstance(connection.availability, _SIGNED_OUT):
        sign_in(cli.hub, connection, browser=browser)
        connection = cli.hub.connections.get(connection.id)
    return connection


def summary(cli: Cli, connection: Connection) -> str:
    """One line about a connection that is ready. Any other stops the command."""
    if problem := obstacle(connection):
        code = Exit.NEEDS_A_PERSON if isinstance(connection.availability, _SIGNED_OUT) else Exit.FAILED
        raise Stop(terminal.one_line(f"{connection.name} is saved, but not ready. {problem}"), code)
    offered = cli.hub.connections.capabilities(connection.id)
    for skipped in offered.skipped:
        terminal.say(terminal.one_line(f"Skipped the {skipped.kind} {skipped.name}: {skipped.reason}"))
    count = len(offered.capabilities)
    return f"{terminal.one_line(connection.name)} is ready, with {count} tool{'' if count == 1 else 's'}."


def report(cli: Cli, connection: Connection) -> None:
    if cli.as_json:
        terminal.out_json(connection)
    (terminal.say if cli.as_json else terminal.out)(summary(cli, connection))
