"""`openbot import` of an MCP client's config, and of an export."""

import json

import pytest

from openbot.errors import ConnectionConfigurationInvalid
from openbot_cli.client import explain
from openbot_protocol.egress import EgressError
from tests.support.calls import add_rule, call, new_chat, text_of
from tests.support.local_app import COMMAND
from tests.support.mock_app import MockApp

pytestmark = pytest.mark.one_process_only


def by_slug(sdk):
    return {each.slug: each for each in sdk.connections.list()}


def test_a_config_is_imported_once_past_its_bad_entries(openbot, sdk, user, app, tmp_path, monkeypatch):
    app.require_header("Authorization", "Bearer from-the-shell")
    monkeypatch.setenv("NOTES_KEY", "from-the-shell")
    notes = {"url": app.url, "headers": {"Authorization": "Bearer ${env:NOTES_KEY}"}}
    servers = {
        "broken": {"args": []},
        "unset": {"url": app.url, "headers": {"A": "${NOT_SET_ANYWHERE}"}},
        "My_Notes": notes,
        "old": {**notes, "url": f"{app.url}?old", "disabled": True},
        "openbot": {"url": f"{user.url}/mcp"},
    }
    (file := tmp_path / ".cursor/mcp.json").parent.mkdir()
    file.write_text(f"// Mine\n{json.dumps({'mcpServers': servers})}")

    result = openbot("import", file, code=1)

    assert (
        "broken: It has no `url`" in result.stderr and "unset: It needs a value for NOT_SET" in result.stderr
    )
    assert "replace My_Notes, old with" in result.stderr and "--client cursor" in result.stderr
    assert "from-the-shell" not in result.output
    before = by_slug(sdk)
    assert {slug: each.advice and each.advice.label for slug, each in before.items()} == {
        "my-notes": None,
        "old": "Off",
    }
    monkeypatch.delenv("NOTES_KEY")
    assert "Added 0 of" in openbot("import", file, code=1).stdout
    assert by_slug(sdk) == before
    openbot("connections", "enable", "old")
    assert by_slug(sdk)["old"].advice is None


def test_codex_toml(openbot, sdk, app, monkeypatch):
    app.require_header("Authorization", "Bearer t0ken")
    monkeypatch.setenv("TOKEN", "t0ken")
    text = f'model = "x"\n[mcp_servers.docs]\nurl = "{app.url}"\nbearer_token_env_var = "TOKEN"\n'
    assert "[mcp_servers.openbot]" in openbot("import", "-", stdin=text).stderr
    assert by_slug(sdk)["docs"].advice is None


def test_vs_codes_input_is_asked_for_once(terminal, sdk, app, tmp_path):
    app.require_header("X-Key", "typed-secret")
    server = {"type": "http", "url": app.url, "headers": {"X-Key": "${input:key}"}}
    inputs = [{"id": "key", "description": "Your key", "password": True}]
    (file := tmp_path / "mcp.json").write_text(
        json.dumps({"inputs": inputs, "servers": {"a": server, "b": {**server, "url": f"{app.url}?b"}}})
    )
    session = terminal("import", str(file))
    session.answer("Connect a", "y")
    session.answer("Your key", "typed-secret")
    session.answer("Connect b", "y")
    assert session.exit_code() == 0
    assert "typed-secret" not in session.screen and [each.advice for each in sdk.connections.list()] == [
        None,
        None,
    ]


def test_an_export_comes_back_asking_only_for_secrets(openbot, terminal, sdk, app, tmp_path):
    app.card["remotes"][0] |= {
        "url": app.url + "?region={region}",
        "variables": {"region": {"default": "us"}},
    }
    with MockApp() as manual:
        manual.require_header("X-Key", "hunter2")
        openbot("connect", app.card_url, "--value", "variable:region=eu")
        openbot("connect", app.card_url, "--another-account", "--name", "Second", "--slug", "other")
        openbot("connections", "disable", "other")
        openbot("connect", manual.url, "-H", "X-Key: hunter2", "--name", "Wiki")

        def kept():
            fields = {"name", "enabled", "url", "values", "secret_keys", "source"}
            return {slug: each.model_dump(include=fields) for slug, each in by_slug(sdk).items()}

        before, file = kept(), tmp_path / "apps.json"
        openbot("export", file)
        sdk.app_authorizations.reset().wait()
        assert "Wiki: It needs header:X-Key" in openbot("import", file, code=1).stderr
        session = terminal("import", str(file))
        session.answer("Connect Wiki", "y")
        session.answer("header:X-Key", "hunter2")
        assert session.exit_code() == 0
        openbot("connections", "remove", "Wiki")
        openbot("import", file, "--value", "Wiki/header:X-Key=hunter2")
    assert kept() == before and "hunter2" not in file.read_text()


def test_a_command_is_shown_saved_and_run_as_its_client_would(openbot, hub, user, sdk, tmp_path, monkeypatch):
    monkeypatch.setenv("GIVEN", "from-the-shell")
    (tmp_path / ".env").write_text("IN_FILE='two words'\n")
    env = {"KEY": "${GIVEN}", "HERE": "${workspaceFolder}/data", "LEVEL": "${UNSET_LEVEL:-info}"}
    server = {"command": COMMAND[0], "args": COMMAND[1:], "env": env, "envFile": "${workspaceFolder}/.env"}
    (file := tmp_path / ".vscode/mcp.json").parent.mkdir()
    file.write_text(json.dumps({"servers": {"Tool Box": server, "gone": {"command": "no-such-program"}}}))

    result = openbot("import", file, "--data-dir", hub.data_dir, code=1)

    assert COMMAND[-1] in result.stderr and "from-the-shell" not in result.output
    assert "no-such-program" in result.stderr and "replace Tool Box with" in result.stderr
    saved = by_slug(sdk)["tool-box"]
    add_rule(user, {"id": saved.id})
    seen = json.loads(text_of(call(user, new_chat(user), "about")))["env"]
    expected = {"KEY": "from-the-shell", "HERE": f"{tmp_path}/data", "LEVEL": "info", "IN_FILE": "two words"}
    assert expected.items() <= seen.items() and saved.local.cwd == str(tmp_path)
    monkeypatch.delenv("GIVEN")
    assert "Added 0 of" in openbot("import", file, "--data-dir", hub.data_dir).stdout
    assert "Tool Box" in openbot("export", "--json")["skipped"]


def test_each_entry_is_its_own_connection_with_its_own_tools(openbot, hub, sdk, app, tmp_path):
    app.add_tool("drop")
    local = {"command": COMMAND[0], "args": COMMAND[1:]}
    servers = {
        "all": {"url": app.url},
        "safe": {"url": app.url, "excludeTools": ["drop"]},
        "one": {**local, "includeTools": ["about"]},
        "two": {**local, "includeTools": ["echo"]},
    }
    (file := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    openbot("import", file, "--data-dir", hub.data_dir)
    assert "Added 0 of" in openbot("import", file, "--data-dir", hub.data_dir).stdout
    openbot("connections", "filter", "all", "--exclude", "echo")
    assert {
        slug: [tool.name for tool in sdk.connections.capabilities(each.id).capabilities]
        for slug, each in by_slug(sdk).items()
    } == {"all": ["drop"], "safe": ["echo"], "one": ["about"], "two": ["echo"]}


def test_changed_keys_are_taken_over_only_when_asked(openbot, hub, user, sdk, app, tmp_path):
    def run(key, *words, **fields):
        remote = {"url": f"{app.url}?key=in9the9url", "headers": {"X-Key": "${input:key}"}, **fields}
        local = {"command": COMMAND[0], "args": COMMAND[1:], "env": {key.upper(): key}}
        (file := tmp_path / "mcp.json").write_text(json.dumps({"servers": {"far": remote, "near": local}}))
        return openbot("import", file, "--data-dir", hub.data_dir, "--value", f"input:key={key}", *words)

    run("old")
    before = by_slug(sdk)
    assert "--update" in run("new").stderr and by_slug(sdk) == before

    app.require_header("X-Key", "new")
    shown = run("new", "--update", disabledTools=["echo"]).stderr
    assert "OLD (deleted), NEW" in shown and "?key=***" in shown and "in9the9url" not in shown
    run("new", "--update")
    far, near = by_slug(sdk).values()
    assert (far.id, far.advice, far.tool_filter.exclude) == (before["far"].id, None, ["echo"])
    assert (near.id, near.secret_keys) == (before["near"].id, ["env:NEW"])


def test_with_no_file_it_names_the_configs_that_it_finds(openbot, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".claude.json").write_text("{}")
    assert f"openbot import {tmp_path}/.claude.json" in openbot("import", code=2).stderr


def test_a_refusal_of_plain_http_says_how_to_allow_it_on_this_machine():
    refusal = ConnectionConfigurationInvalid(message=EgressError("PlainHttp").message, keys=["url"])
    assert "serve --dev" in explain(refusal)
