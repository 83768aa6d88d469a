"""Behind a proxy that drops replies, each command takes effect exactly once."""

from collections import Counter
from itertools import islice

import pytest

from openbot.errors import HubUnreachable
from tests.sdk.proxy import LossyProxy
from tests.support.provider import MockProvider
from tests.support.sdk import client_of, connected, tool_named
from tests.support.sign_in import proof_in, visit
from tests.support.users import key

pytestmark = pytest.mark.one_process_only


@pytest.fixture
def proxy(hub):
    with LossyProxy(hub.url) as proxy:
        yield proxy


@pytest.fixture
def lossy(user, proxy):
    with client_of(user, proxy.url) as lossy:
        yield lossy


def completed(pending):
    outcome = pending.wait()
    assert getattr(outcome, "execution", outcome).status == "completed", outcome
    return outcome


def kinds(sdk):
    return Counter(execution.kind for execution in sdk.executions.list())


def test_commands_on_a_connection(lossy, sdk, app, proxy):
    draft = sdk.drafts.create(app.card_url)
    card = lossy.connections.create(draft, confirmed=True)
    manual = lossy.connections.create_manual("Manual", app.url, headers={"X-Key": "secret"})
    assert {each.id for each in sdk.connections.list()} == {card.id, manual.id}

    pending = [lossy.connections.verify(card.id)]
    completed(pending[-1])
    pending += [lossy.connections.update(card.id, revision=0, name="Renamed")]
    completed(pending[-1])
    draft = sdk.drafts.create(app.card_url)
    pending += [
        lossy.connections.revalidate(card.id, revision=1, draft_id=draft.id, remote_index=0, confirmed=True)
    ]
    assert completed(pending[-1]).result.revision == 2
    pending += [
        lossy.connections.update_manual(manual.id, revision=0, name="M", url=app.url, headers={"X-Key": None})
    ]
    assert completed(pending[-1]).result.revision == 1
    assert sdk.connections.get(manual.id).secret_keys == manual.secret_keys != []
    pending += [lossy.app_authorizations.remove(card.id)]
    completed(pending[-1])
    pending += [lossy.app_authorizations.reset()]
    assert completed(pending[-1]).connection_ids == [manual.id]

    commands = {each.id for each in sdk.executions.list() if each.parent_id is None}
    assert commands == {each.execution_id for each in pending}
    assert list(proxy.writes.values()) == [2] * 8


def test_commands_of_a_sign_in(lossy, sdk, app, proxy):
    with MockProvider() as provider:
        provider.protect(app)
        connection = connected(sdk, app)
        started = completed(lossy.app_authorizations.begin(connection.id, revision=0)).result
        proof = proof_in(visit(visit(started.authorization_url)))
        assert (
            completed(lossy.app_authorizations.complete(started.flow_id, proof=proof)).result.tag
            == "Authorized"
        )
        assert completed(lossy.app_authorizations.refresh(connection.id)).result.tag == "Refreshed"
        before = kinds(sdk)
        signed_out = completed(lossy.app_authorizations.revoke(connection.id))

        assert (len(provider.clients), len(provider.exchanges), len(provider.refreshes)) == (1, 1, 1)
        assert (kinds(sdk) - before)[signed_out.execution.kind] == 1
        assert not sdk.connections.get(connection.id).signed_in
        assert list(proxy.writes.values()) == [2] * 4


def test_a_call_its_approval_and_its_answer(lossy, sdk, app):
    async def label(call):
        return (await call.ask())["content"]["label"]

    app.add_tool("label", label)
    connected(sdk, app)
    chat = sdk.chats.create()
    call = lossy.tools.call(chat.id, tool_named(sdk, chat, "label"))
    assert lossy.requests.approve(call.request_id, scope="chat").wait().waiting_for == "input"
    answer = {"answer": {"action": "accept", "content": {"label": "Team sync"}}}
    operation = completed(lossy.app_calls.respond(call.operation_id, round=1, responses=answer))

    assert operation.result.value["content"][0]["text"] == "Team sync"
    assert len(app.calls("label")) == 2, "once to ask, and once with the answer"
    assert [len(list(each.list())) for each in (sdk.app_calls, sdk.requests, sdk.grants)] == [1, 1, 1]


def test_a_denial_a_cancel_and_a_decision(lossy, sdk, app):
    connection = connected(sdk, app)
    chat = sdk.chats.create()
    echo = tool_named(sdk, chat, "echo")
    denied = lossy.requests.deny(sdk.tools.call(chat.id, echo).request_id).wait()
    cancelled = lossy.executions.cancel(sdk.tools.call(chat.id, echo).execution_id).wait(until="ended")
    assert (denied.failure.category, cancelled.status, app.calls("echo")) == ("Denied", "cancelled", [])

    sdk.rules.create(connection.id, "echo", effect="allow")
    app.drop_next("echo")
    unknown = sdk.executions.get(sdk.tools.call(chat.id, echo).execution_id)
    completed(lossy.executions.decide(unknown.id, attempt=unknown.attempt, answer="retry"))
    assert len(app.seen("echo")) == 2


def test_a_views_action_and_message(lossy, sdk, app):
    app.add_view("agenda")
    sdk.rules.create(connected(sdk, app).id, "*", effect="allow")
    chat = sdk.chats.create()
    call = sdk.tools.call(chat.id, tool_named(sdk, chat, "agenda"))
    view = sdk.app_views.open(call.operation_id, chat_id=chat.id, item_id=call.item_id)
    completed(lossy.app_views.act(view.id, "tools/call", {"name": "echo", "arguments": {}}))
    lossy.app_views.send_message(view.id, "From the view")
    lossy.app_views.close(view.id)

    assert len(app.calls("echo")) == 1
    assert sum("From the view" in item.text for item in sdk.chats.items(chat.id) if item.tag == "Notice") == 1


def test_a_message_starts_one_turn(lossy, sdk, model):
    script = model.script(cue := key(), "Hi there.")
    chat = sdk.chats.create()
    completed(lossy.chats.send(chat.id, cue))
    assert [item.text for item in sdk.chats.items(chat.id)] == [cue, "Hi there."]
    assert len(script.requests) == 1


def test_a_write_with_no_key_is_not_sent_again(lossy, sdk):
    with pytest.raises(HubUnreachable, match="may have taken effect") as lost:
        lossy.tokens.create("Only one")
    assert lost.value.maybe_applied
    assert [token.name for token in sdk.tokens.list()].count("Only one") == 1


def test_a_command_that_gave_up_can_be_repeated_with_its_key(user, proxy, sdk, app):
    connection = connected(sdk, app)
    with client_of(user, proxy.url, retry_for=0) as impatient, pytest.raises(HubUnreachable) as lost:
        impatient.connections.update(connection.id, revision=0, name="Once")
    again = sdk.connections.update(connection.id, revision=0, name="Once", command_key=lost.value.command_key)
    assert completed(again).result.revision == 1


def test_events_come_once_and_in_order_across_cut_streams(lossy, sdk, app, proxy):
    async def slow(call):
        await call.progress(1, message="a line\u2028separator")
        return "done"

    app.add_tool("slow", slow)
    connected(sdk, app)
    chat = sdk.chats.create()
    call = sdk.tools.call(chat.id, tool_named(sdk, chat, "slow"))
    events = lossy.executions.events(call.execution_id)
    seen = list(islice(events, len(sdk.executions.log(call.execution_id).events)))
    sdk.requests.approve(call.request_id)
    seen += events

    assert (
        seen == sdk.executions.log(call.execution_id).events == list(sdk.executions.events(call.execution_id))
    )
    assert seen[-1].body.tag == "Completed"
    assert proxy.streams >= 2


def test_a_users_events_go_on_across_cut_streams(lossy, sdk, app, proxy):
    connected(sdk, app)
    chat = sdk.chats.create()
    call = sdk.tools.call(chat.id, tool_named(sdk, chat, "echo"))
    sdk.requests.deny(call.request_id)
    assert [event.tag for event in islice(lossy.events(after=0), 2)] == ["RequestOpened", "RequestClosed"]
    assert proxy.streams == 2
