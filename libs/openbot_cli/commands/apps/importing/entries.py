"""Connects one entry of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from openbot.client_configs import BadEntry, Entry, LocalServer, RemoteServer, Variable
from openbot.errors import InvalidInput
from openbot.errors.base import error_from_json
from openbot.models.connections import Connection
from openbot.models.drafts import AppEndpoint, ExportedApp, ImportedApp, ToolFilter
from openbot_cli import terminal
from openbot_cli.client import Cli, Stop, require_completed
from openbot_cli.commands.apps import review
from openbot_cli.commands.apps.availability import AlreadyConnected, filter_in_words
from openbot_cli.commands.apps.importing.programs import command_of, environment_of
from openbot_cli.commands.apps.importing.variables import Variables
from openbot_cli.commands.apps.local_apps import add_local, change_local


@dataclass
class Importer:
    """Each `add_` method gives the saved connection, or raises AlreadyConnected or Stop."""

    cli: Cli
    variables: Variables
    given: Mapping[str, str]
    """An App's own are under `<its name>/<key>`."""
    yes: bool
    update: bool

    def add_entry(self, entry: Entry, names: Sequence[str]) -> Connection:
        """One of an MCP client's config, whose entries have these `names`."""
        if isinstance(entry, BadEntry):
            raise Stop(terminal.one_line(entry.fault))
        tools = filter_in_words(entry.tool_filter)
        for note in (*entry.notes, *([f"Of its tools, agents get {tools}."] if tools else [])):
            terminal.say(terminal.one_line(f"{entry.name}: {note}"))
        connections = list(self.cli.hub.connections.list())
        if self.update and names.count(entry.name) == 1 and (saved := _namesake(entry, connections)):
            return self._update(saved, entry)
        # Each entry gets a connection of its own, even where two reach the same server.
        of_others = {each.id for each in connections if each.name != entry.name and each.name in names}
        if isinstance(entry, LocalServer):
            return self._add_local(entry, [each for each in connections if each.id not in of_others])
        tools_kept = entry.tool_filter or ToolFilter()
        server = {
            "type": entry.transport,
            "url": entry.url,
            "headers": entry.headers,
            "enabled": entry.enabled,
            "includeTools": tools_kept.include,
            "excludeTools": tools_kept.exclude,
        }
        [item] = self.cli.hub.apps.import_({"mcpServers": {entry.name: server}})
        if item.connection_id in of_others:
            return self.add_item(item.model_copy(update={"connection_id": None}), another_account=True)
        return self.add_item(item)

    def add_item(self, item: ImportedApp, *, another_account: bool = False) -> Connection:
        """One that the hub has made a draft of."""
        cli = self.cli
        draft, candidate = item.draft, item.draft.discovery.candidates[0] if item.draft else None
        for note in candidate.notes if candidate else ():
            if (candidate and candidate.manual) or note.startswith("The file"):
                terminal.say(terminal.one_line(f"{item.name}: {note}"))
        if item.connection_id:
            if draft:
                cli.hub.drafts.delete(draft.id)
            raise AlreadyConnected(cli.hub.connections.get(item.connection_id))
        if draft is None or candidate is None or draft.imported is None:
            error = error_from_json(item.error or {})
            raise (
                Stop(terminal.one_line(error.issues[0].message)) if isinstance(error, InvalidInput) else error
            )
        endpoint = review.choose_endpoint(candidate, draft.imported.remote_index)
        review.present(candidate, endpoint)
        cli.confirm(f"Connect {item.name}?", always=not self.yes)
        values = self._values(item.name, endpoint, draft.imported, is_manual=bool(candidate.manual))
        return cli.hub.connections.create(
            draft, confirmed=True, remote_index=endpoint.index, values=values, another_account=another_account
        )

    def _values(
        self, name: str, endpoint: AppEndpoint, file: ExportedApp, *, is_manual: bool
    ) -> dict[str, str]:
        needs = endpoint.requirements
        values = {need.key: value for need in needs if (value := self.given.get(f"{name}/{need.key}"))}
        if is_manual:
            found = self.variables.values_of(
                Variable(need.key.removeprefix("variable:"), need.default)
                for need in needs
                if need.key.startswith("variable:") and need.key not in values
            )
            values |= {f"variable:{variable}": value for variable, value in found.items()}
            needs = [need for need in needs if not need.key.startswith("variable:")]
        # The file has every other value, or else the App's default applies.
        lacking = [
            need.key
            for need in needs
            if need.required and need.default is None and need.key not in {*values, *file.values}
        ]
        if lacking and not terminal.has_person():
            advice = f"Run this in a terminal to be asked, or add --value '{name}/{lacking[0]}=...'"
            raise Stop(terminal.one_line(f"It needs {', '.join(lacking)}. {advice}"))
        asked = [need for need in needs if need.secret or need.key in lacking]
        return review.collect_values(endpoint.model_copy(update={"requirements": asked}), values)

    def _add_local(self, entry: LocalServer, connections: Sequence[Connection]) -> Connection:
        argv, cwd = command_of(entry, self.variables)
        for each in connections:
            runs_it = (
                each.local and each.local.command == argv and (not entry.cwd or each.local.cwd == str(cwd))
            )
            # With another name and variables of its own, it is another account.
            if runs_it and (each.name == entry.name or not (entry.env or entry.env_file or each.secret_keys)):
                raise AlreadyConnected(each)
        env = environment_of(entry, self.variables)
        terminal.say(entry.name)
        return add_local(
            self.cli,
            entry.name,
            argv,
            env,
            cwd=cwd,
            enabled=entry.enabled,
            tool_filter=entry.tool_filter,
            yes=self.yes,
            another_account=True,
        )

    def _update(self, saved: Connection, entry: LocalServer | RemoteServer) -> Connection:
        """It stays on or off, and keeps its tool filter if the entry has none."""
        cli, connections, filled = self.cli, self.cli.hub.connections, self.variables.filled
        terminal.say(entry.name)
        if isinstance(entry, LocalServer):
            argv, cwd = command_of(entry, self.variables)
            gone = {key.removeprefix("env:"): "" for key in saved.secret_keys}
            env = gone | environment_of(entry, self.variables)
            change = change_local(cli, saved, argv, env, cwd=cwd, yes=self.yes)
        else:
            terminal.say(
                terminal.details(endpoint=_masked(filled(entry.url)), headers=", ".join(entry.headers))
            )
            cli.confirm(f"Replace the address and the headers of {entry.name}?", always=not self.yes)
            change = connections.update_manual(
                saved.id,
                revision=saved.revision,
                name=saved.name,
                url=filled(entry.url),
                transport=entry.transport,
                headers={
                    name: value for name, text in entry.headers.items() if (value := filled(text).strip())
                },
            )
        require_completed(change.wait().execution, "The change")
        if entry.tool_filter and entry.tool_filter != saved.tool_filter:
            change = connections.update(saved.id, revision=saved.revision + 1, tool_filter=entry.tool_filter)
            require_completed(change.wait().execution, "The change")
        return connections.get(saved.id)


def _masked(url: str) -> str:
    from openbot_protocol.discovery import MASK, DiscoveryError, mask_url, normalize_url

    try:
        return mask_url(normalize_url(url))
    except DiscoveryError:  # Whether it can be used is for the hub to say.
        return MASK


def _namesake(entry: LocalServer | RemoteServer, connections: Sequence[Connection]) -> Connection | None:
    source = "Local" if isinstance(entry, LocalServer) else "Manual"
    found = [
        each
        for each in connections
        if each.name == entry.name and each.source.tag == source and not each.shared_app_id
    ]
    if len(found) > 1:
        raise Stop("You have several Apps of this name. Change one with `openbot connections review`.")
    return found[0] if found else None
