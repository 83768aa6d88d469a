import asyncio

import pytest

from openbot.errors import ExecutionConflict, ExecutionKeyConflict, Unavailable
from openbot_protos.common.v1.executions_pb2 import ANSWER_FAILED, ANSWER_RETRY, ANSWER_SUCCEEDED, PlainEvents
from openbot_protos.common.v1.executions_pb2 import EventBody as Event
from openbot_runtime.database import Conflict
from openbot_runtime.ids import now
from openbot_runtime.ledger import Command, Done, Fail, Retry, Unknown, Wait
from tests.runtime.ledgers import CALLER, act, decide, kind, lapse, reaches, settled, submit, tags

pytestmark = pytest.mark.anyio


class Writer:
    """A kind that makes one outside write, and can be held before its mark or before the reply."""

    def __init__(self, mark="write"):
        self.sent = 0
        self.started, self.may_mark, self.arrived, self.may_reply = (asyncio.Event() for _ in range(4))
        self.may_mark.set()

        async def write(run):
            self.started.set()
            await self.may_mark.wait()
            await run.mark(mark)
            self.sent += 1
            self.arrived.set()
            await self.may_reply.wait()
            return Done(b"reply")

        self.kind = kind(write)

    async def in_flight(self, start_node):
        node = await start_node(self.kind)
        execution_id = await submit(node, self.kind)
        await self.arrived.wait()
        return node, execution_id


async def test_a_timer_and_a_retry_resume_with_the_saved_state(start_node):
    async def work(run):
        if run.state is None:
            return Wait("app", until=now() + 50, state=b"half")
        return Retry(first_pause=0.01) if run.execution.attempt == 1 else Done(run.input + run.state)

    node = await start_node(work := kind(work))
    execution = await settled(node, await submit(node, work, b"one "))
    assert (execution.status, execution.attempt) == ("completed", 2)
    assert await node.db.read(lambda tx: node.ledger.payload(tx, execution.id, "result")) == b"one half"


async def test_a_wake_that_comes_before_the_wait_is_not_lost(start_node):
    async def work(run):
        if run.state:
            return Done()
        await act(node, node.ledger.wake, run.id)
        return Wait("turn", state=b"woken")

    node = await start_node(work := kind(work))
    assert (await settled(node, await submit(node, work))).status == "completed"


async def test_a_holder_that_lost_its_claim_cannot_send(start_node):
    writer = Writer()
    writer.may_mark.clear()
    writer.may_reply.set()
    node = await start_node(writer.kind)
    execution_id = await submit(node, writer.kind)
    await writer.started.wait()
    await lapse(node, execution_id)
    writer.may_mark.set()
    assert (await settled(node, execution_id)).status == "completed"
    assert writer.sent == 1
    assert await tags(node, execution_id) == [
        "accepted",
        "started",
        "resumed",
        "started",
        "sending",
        "completed",
    ]


async def test_a_late_reply_is_recorded_if_nobody_has_decided(start_node):
    node, execution_id = await (writer := Writer()).in_flight(start_node)
    await lapse(node, execution_id)
    assert (await settled(node, execution_id)).status == "outcome_unknown"
    writer.may_reply.set()
    assert (await reaches(node, execution_id, "completed")).failure is None


async def test_a_reply_after_the_decision_changes_nothing(start_node):
    node, execution_id = await (writer := Writer()).in_flight(start_node)
    run = node.worker.runs[execution_id]
    await lapse(node, execution_id)
    with pytest.raises(ExecutionConflict, match="Only a tool call"):
        await decide(node, execution_id, ANSWER_SUCCEEDED)
    await decide(node, execution_id, ANSWER_FAILED)
    writer.may_reply.set()
    await run.rested
    assert (await settled(node, execution_id)).failure_category == "DecidedFailed"
    with pytest.raises(ExecutionConflict, match="nothing to decide"):
        await decide(node, execution_id, ANSWER_RETRY)


@pytest.mark.parametrize(("mark", "status"), [("write", "outcome_unknown"), ("read", "failed")])
async def test_a_cancel_that_cuts_a_request_is_never_called_cancelled(start_node, mark, status):
    node, execution_id = await Writer(mark).in_flight(start_node)
    await act(node, node.ledger.cancel, execution_id)
    assert (await settled(node, execution_id)).status == status


async def test_a_cancelled_parent_waits_for_its_children_to_let_go(start_node):
    writer = Writer()

    async def idle(run):
        return Wait("approval")

    async def parent(run):
        for child in (writer.kind, idle):
            await submit(node, child, parent_id=run.id)
        return await asyncio.Future()

    node = await start_node(writer.kind, idle := kind(idle), parent := kind(parent))
    parent_id = await submit(node, parent)
    await writer.arrived.wait()
    while (await tags(node, parent_id)).count("child_changed") < 1:
        await node.ledger.settled(CALLER, parent_id, 0.1, 1000)
    await act(node, node.ledger.cancel, parent_id)
    assert (await settled(node, parent_id)).status == "cancelled"
    children = await node.db.read(lambda tx: node.ledger.children(tx, parent_id))
    assert [child.status for child in children] == ["outcome_unknown", "cancelled"]


async def test_a_pause_keeps_the_mark(start_node):
    async def ask(run):
        await run.mark()
        await run.pause("input")
        return Done()

    node = await start_node(ask := kind(ask))
    answered, lost = await submit(node, ask), await submit(node, ask)
    for execution_id in (answered, lost):
        assert (await settled(node, execution_id)).waiting_for == "input"
    await act(node, node.ledger.wake, answered)
    await lapse(node, lost)
    assert [(await settled(node, each)).status for each in (answered, lost)] == [
        "completed",
        "outcome_unknown",
    ]


async def test_one_key_takes_effect_once_and_spoils_no_other_commit(start_node):
    writer = Writer()
    writer.may_reply.set()
    node = await start_node(writer.kind)

    async def call(key):
        new, command = node.ledger.new(writer.kind, CALLER), Command(CALLER, "target", key, b"body")
        try:
            await node.worker.run_now(new, CALLER, b"", [node.ledger.commands.saving(command, new.id)])
        except Conflict:
            return (await node.ledger.commands.find(command)).execution_id
        return new.id

    ids = await asyncio.gather(*(call(f"key {number % 10}") for number in range(50)))
    assert ids == ids[:10] * 5
    assert {(await settled(node, each)).status for each in ids} == {"completed"}
    assert writer.sent == 10
    with pytest.raises(ExecutionKeyConflict):
        await node.ledger.commands.find(Command(CALLER, "target", "key 1", b"another body"))


@pytest.mark.parametrize("saved", [True, False], ids=["reply lost", "commit lost"])
@pytest.mark.parametrize("step", ["sending", "completed"])
@pytest.mark.parametrize("at_once", [True, False], ids=["run now", "queued"])
async def test_a_commit_that_fails_at_any_step_sends_the_write_once(start_node, at_once, step, saved):
    writer = Writer()
    writer.may_reply.set()
    node = await start_node(writer.kind)
    faults, building = [step], node.ledger.saving
    doomed = set()

    def saving(execution, events, new):
        plain = PlainEvents.FromString(b"".join(each for each in events if isinstance(each, bytes)))
        if faults and faults[0] in [event.WhichOneof("tag") for event in plain.items]:
            faults.clear()
            doomed.add(True)
        return building(execution, events, new=new)

    def failing(commit):
        async def faulty(work):
            def checked(tx):
                result = work(tx) if callable(work) else tx.apply(work)
                if doomed and not saved:
                    doomed.clear()
                    raise Unavailable(message="lost")
                return result

            result = await commit(checked)
            if doomed:
                doomed.clear()
                raise Unavailable(message="lost")
            return result

        return faulty

    await node.tasks.stop()
    node.ledger.saving = saving
    node.db.commit = node.db.write = failing(node.db.write)
    if not at_once:
        execution_id = await submit(node, writer.kind)
    elif step == "sending" and not saved:
        with pytest.raises(Unavailable):
            await node.worker.run_now(node.ledger.new(writer.kind, CALLER), CALLER, b"", [])
        assert writer.sent == 0
        return
    else:
        execution_id = (await node.worker.run_now(node.ledger.new(writer.kind, CALLER), CALLER, b"", [])).id
    assert ((await settled(node, execution_id)).status, writer.sent, faults) == ("completed", 1, [])


async def test_a_run_whose_first_rows_cannot_be_made_fails_at_once(start_node):
    def out_of_memory(*_):
        raise MemoryError

    node = await start_node((writer := Writer()).kind)
    node.ledger.saving_payload = out_of_memory
    with pytest.raises(MemoryError):
        await node.worker.run_now(node.ledger.new(writer.kind, CALLER), CALLER, b"input", [])
    assert writer.sent == 0


async def test_a_run_that_is_slow_to_send_is_saved_though_its_caller_has_left(start_node):
    writer = Writer()
    writer.may_mark.clear()
    node = await start_node(writer.kind)
    new = node.ledger.new(writer.kind, CALLER)
    caller = asyncio.create_task(node.worker.run_now(new, CALLER, b"", [], wait=30))
    await writer.started.wait()
    caller.cancel()
    await node.worker.runs[new.id].accepted
    assert ((await node.ledger.settled(CALLER, new.id, 0)).status, writer.sent) == ("running", 0)
    writer.may_mark.set()
    writer.may_reply.set()
    assert (await settled(node, new.id)).status == "completed"


async def test_a_reply_to_an_attempt_that_was_decided_cannot_end_the_next_one(start_node):
    node, execution_id = await (writer := Writer()).in_flight(start_node)
    run = node.worker.runs[execution_id]
    await lapse(node, execution_id)
    await decide(node, execution_id, ANSWER_RETRY)
    await run.finish(Unknown("silent"))
    await run.finish(Done(b"late"))
    assert (await node.ledger.settled(CALLER, execution_id, 0)).status == "queued"
    writer.may_reply.set()
    assert ((await settled(node, execution_id)).status, writer.sent) == ("completed", 2)


async def test_work_of_a_kind_from_a_newer_version_stops_no_timer(start_node):
    async def newer(run):
        return Done()

    async def known(run):
        return Done()

    node = await start_node(known := kind(known))
    await node.bus.stop_consuming(node.service)
    strangers = await asyncio.gather(*(submit(node, kind(newer)) for _ in range(300)))
    assert (await settled(node, await submit(node, known))).status == "completed"
    assert (await node.ledger.settled(CALLER, strangers[0], 0)).status == "queued"


async def test_erasing_takes_the_text_and_keeps_the_record(start_node):
    async def talk(run):
        await run.save(
            Event(progress=Event.Progress(progress=1, message="secret")),
            Event(text_delta=Event.TextDelta(text="secret")),
            Event(result=Event.Result(value_json=b'"secret"')),
            state=b"secret",
        )
        return Fail("AppError", "secret")

    node = await start_node(talk := kind(talk))
    ledger, before = node.ledger, await settled(node, await submit(node, talk, b"secret"))
    log = await tags(node, before.id)
    await node.db.write(lambda tx: ledger.erase(tx, before.id, keep={"input": b"name only"}))
    assert (await settled(node, before.id), await tags(node, before.id)) == (before, log)
    assert "secret" not in str(await node.db.read(lambda tx: ledger.events(tx, before.id, 0)))
    assert await node.db.read(
        lambda tx: [
            ledger.payload(tx, before.id, "input"),
            ledger.payload(tx, before.id, "state"),
            ledger.error(tx, before.error_id),
        ]
    ) == [b"name only", None, None]
