import asyncio
import shutil

import asyncpg
import pytest

from openbot_runtime.encryption.sealing import new_key
from openbot_runtime.ids import SERVICES
from tests.support.calls import approve, call, new_chat, operation
from tests.support.connections import connect
from tests.support.hub import Hub
from tests.support.users import eventually


@pytest.fixture(scope="module")
def hub(cluster):
    with Hub(cluster, env={} if cluster else {"OPENBOT_SECRET_KEYS": ""}, replicas={"operations": 1}) as hub:
        yield hub


def kill(hub):
    for program in hub.programs:
        program.kill()


def lose_the_data(hub):
    async def drop():
        connection = await asyncpg.connect(hub.cluster.postgres.url)
        await connection.execute("; ".join(f"DROP SCHEMA openbot_{service} CASCADE" for service in SERVICES))
        await connection.close()

    asyncio.run(drop()) if hub.cluster else shutil.rmtree(hub.data_dir)


def test_a_restore_under_a_new_key_keeps_the_past_and_doubts_what_may_have_run_since(
    hub, user, app, operate, tmp_path
):
    app.require_header("X-Key", "secret")
    connect(user, app, manual=True, headers={"X-Key": "secret"})
    chat = new_chat(user)
    before = approve(user, call(user, chat, "echo", {"text": "before"}))
    waiting = call(user, chat, "echo", {"text": "since"})
    operate(hub, "backup", tmp_path / "backup")
    assert approve(user, waiting)["status"] == "completed"

    kill(hub)
    assert "already" in operate(hub, "restore", tmp_path / "backup", exit_code=1)
    lose_the_data(hub)
    operate(hub, "restore", tmp_path / "backup")
    if hub.cluster:
        key = new_key()
        assert "Put a new key first" in operate(hub, "keys", "rotate", exit_code=1)
        hub.set_env(OPENBOT_SECRET_KEYS=f"{key},{hub.env['OPENBOT_SECRET_KEYS']}")
        operate(hub, "keys", "rotate")
        hub.set_env(OPENBOT_SECRET_KEYS=key)
    else:
        operate(hub, "keys", "rotate")
        old = (tmp_path / "backup" / "secret-keys").read_text().strip()
        assert old not in (hub.data_dir / "secret-keys").read_text()
    hub.start()

    assert user.get(f"/v1/app-operations/{before['id']}") == before
    doubted = operation(user, waiting)
    assert (doubted["status"], doubted["failure"]["category"]) == ("outcome_unknown", "Restored")
    assert user.get(f"/v1/requests/{waiting['requestId']}")["status"] != "pending"
    assert approve(user, call(user, chat, "echo", {"text": "after"}))["status"] == "completed"
    assert len(app.calls("echo")) == 3


def test_data_that_was_put_back_by_other_means_has_its_unfinished_writes_doubted(hub, user, app, operate):
    connect(user, app)
    chat = new_chat(user)
    ended = approve(user, call(user, chat, "echo", {"text": "ended"}))
    waiting = call(user, chat, "echo", {"text": "waiting"})

    kill(hub)
    operate(hub, "restore", "--in-place")
    hub.start()

    assert user.get(f"/v1/app-operations/{ended['id']}") == ended
    doubted = operation(user, waiting)
    assert (doubted["status"], doubted["failure"]["category"]) == ("outcome_unknown", "Restored")
    assert len(app.calls("echo")) == 1

    user.command("POST", f"/v1/executions/{waiting['executionId']}/decisions", attempt=1, answer="retry")
    eventually(lambda: user.get(f"/v1/requests/{waiting['requestId']}")["status"] == "pending")
    assert (approve(user, waiting)["status"], len(app.calls("echo"))) == ("completed", 2)


def test_keys_do_not_rotate_under_a_hub_that_still_seals_with_the_old_one(hub, operate):
    old = hub.programs[0].options["env"]["OPENBOT_SECRET_KEYS"]
    if hub.cluster:
        hub.set_env(OPENBOT_SECRET_KEYS=f"{new_key()},{old}")
    refusal = operate(hub, "keys", "rotate", exit_code=1)
    hub.set_env(OPENBOT_SECRET_KEYS=old)
    assert ("still seals with another key" if hub.cluster else "Another hub is using") in refusal


def test_history_goes_after_the_retention_period_but_its_keys_still_hold(hub, user, app):
    connect(user, app)
    chat = new_chat(user)
    ended = approve(user, call(user, chat, "echo", {"text": "old"}, command_key="once"))
    waiting = call(user, chat, "echo", {"text": "waiting"})
    hub.set_env(OPENBOT_RETENTION_DAYS=str(1 / 86_400))
    hub.crash("operations")

    eventually(lambda: user.http.get(f"/v1/app-operations/{ended['id']}").status_code == 404)
    call(user, chat, "echo", {"text": "old"}, command_key="once", status=404)
    assert operation(user, waiting)["status"] == "waiting"
    assert len(app.calls("echo")) == 1
