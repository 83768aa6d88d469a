"""`openbot requests`, `approve` and `deny`."""

from typing import Annotated

import typer

from openbot.models.approvals import ApprovalRequest, GrantScope
from openbot_cli import terminal
from openbot_cli.client import Cli, Exit, Stop, client_command
from openbot_cli.commands import outcomes

Which = Annotated[
    str | None,
    typer.Argument(metavar="[REQUEST]", help="Its id. On a terminal you can leave it out, and pick."),
]
Scope = Annotated[
    GrantScope, typer.Option(help="chat and lifetime also cover the tool's later calls, with any arguments.")
]

_REACH: dict[GrantScope, str] = {
    "once": "this call",
    "chat": "this call, and every call to this tool in its Chat",
    "lifetime": "this call, and every call to this tool from now on",
}


def describe(cli: Cli, request: ApprovalRequest) -> str:
    """With the whole of its arguments, since those are what gets approved."""
    facts = terminal.details(
        arguments=request.arguments or "none",
        agent_says=request.reason,
        expires=request.status == "pending" and terminal.when(request.expires_at),
        status=request.status != "pending" and request.status,
        id=request.id,
    )
    return f"{_headline(cli, request)}\n{facts}"


@client_command
def requests(
    cli: Cli, answered: Annotated[bool, typer.Option("--all", help="Those that are closed too.")] = False
) -> None:
    """List the calls that wait for your approval."""
    listed = list(cli.hub.requests.list(None if answered else "pending"))
    if listed or cli.as_json:
        cli.show(listed, "\n\n".join(describe(cli, request) for request in listed))
    else:
        terminal.say("No call waits for your approval.")


@client_command
def approve(cli: Cli, which: Which = None, scope: Scope = "once") -> None:
    """Let a call run, exactly as it was asked for, and print its result."""
    cli.require_person()
    request = _chosen(cli, which)
    cli.confirm(f"Allow {_REACH[scope]}?", always=which is None)
    cli.hub.requests.approve(request.id, scope=scope)
    outcomes.report(cli, request.operation_id)


@client_command
def deny(
    cli: Cli,
    which: Which = None,
    scope: Scope = "once",
    reason: Annotated[str | None, typer.Option(help="What the agent is told.")] = None,
) -> None:
    """Refuse a call. Nothing is sent to the App."""
    request = _chosen(cli, which)
    if which is None:
        cli.confirm(f"Deny {_REACH[scope]}?", always=True)
    cli.show(cli.hub.requests.deny(request.id, scope=scope, reason=reason).wait(), f"Denied {_REACH[scope]}.")


def _chosen(cli: Cli, which: str | None) -> ApprovalRequest:
    request = cli.hub.requests.get(which.strip()) if which is not None else _pick(cli)
    if request.status != "pending":
        raise Stop(f"That request is no longer pending: it was {request.status}.")
    terminal.say(describe(cli, request))
    return request


def _pick(cli: Cli) -> ApprovalRequest:
    if not terminal.has_person():
        raise Stop("Name the request by its id. `openbot requests` lists them.", Exit.USAGE)
    pending = list(cli.hub.requests.list("pending"))
    if not pending:
        raise Stop("No call waits for your approval.")
    choices = [
        f"{_headline(cli, each)} {terminal.one_line(terminal.as_text(each.arguments), 60)}"
        for each in pending
    ]
    return pending[terminal.pick("Which call?", choices) if len(pending) > 1 else 0]


def _headline(cli: Cli, request: ApprovalRequest) -> str:
    return terminal.one_line(f"{cli.connection_name(request.connection_id)}: {request.tool}")
