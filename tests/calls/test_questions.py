"""An App's questions, in both eras."""

import json

import pytest

from tests.support.calls import answer, call, operation
from tests.support.mock_app import RpcError, form, link
from tests.support.users import key

both_eras = pytest.mark.parametrize("era", ["2026", "2025"])
PAGE = "https://app.example/consent"


@pytest.fixture
def ask(user, app, trust, chat):
    """Calls a tool with this handler, and gives its operation once it has settled."""

    def ask(handler):
        app.add_tool("asks", handler)
        trust()
        return operation(user, call(user, chat, "asks"))

    return ask


def said(done):
    return json.loads(done["result"]["value"]["content"][0]["text"])


async def one_form(call):
    return json.dumps(await call.ask())


@both_eras
def test_a_form_and_then_a_link(user, ask):
    async def two_rounds(call):
        fields = form(required=["label"], label={"type": "string"}, seats={"type": "integer", "default": 2})
        return json.dumps([await call.ask(fields, "first"), await call.ask(link(PAGE), "second")])

    first = ask(two_rounds)
    second = answer(user, first, {"label": "Team sync"})
    done = answer(user, second)

    assert (first["status"], first["result"]["_tag"], first["result"]["round"]) == (
        "waiting",
        "InputRequired",
        1,
    )
    (question,) = second["result"]["request"].values()
    assert (second["result"]["round"], question["params"]["url"]) == (2, PAGE)
    assert said(done) == [
        {"action": "accept", "content": {"label": "Team sync", "seats": 2}},
        {"action": "accept"},
    ]


@both_eras
@pytest.mark.one_process_only
def test_a_bad_answer_is_refused_and_the_question_stays_open(user, ask):
    asking = ask(one_form)
    path, (name,) = f"/v1/app-operations/{asking['id']}/inputs", asking["result"]["request"]
    good = {name: {"action": "accept", "content": {"label": "ok"}}}

    def send(responses, status, round=1, command_key=None):
        body = {"commandKey": command_key or key(), "round": round, "responses": responses}
        return user.post(path, body, status=status)

    wrong_type = send({name: {"action": "accept", "content": {"label": 7}}}, 400)
    assert wrong_type["issues"][0]["path"] == f"responses.{name}.content.label"
    for responses in ({}, {name: {"action": "accept"}}, {**good, "other": {"action": "decline"}}):
        send(responses, 400)
    assert send(good, 409, round=2)["reason"] == "RoundChanged"

    receipt = send(good, 202, command_key="answer")
    assert said(user.get(f"/v1/app-operations/{asking['id']}", wait=30)) == good[name]
    assert send(good, 202, command_key="answer") == receipt
    assert send(good, 409)["reason"] == "NotWaiting"


@both_eras
@pytest.mark.one_process_only
def test_a_declined_question_goes_back_to_the_app_with_no_content(user, ask):
    assert said(answer(user, ask(one_form), {"label": "private"}, "decline")) == {"action": "decline"}


@pytest.mark.parametrize(("action", "status", "sent"), [("accept", "completed", 2), ("decline", "failed", 1)])
@pytest.mark.one_process_only
def test_a_link_asked_for_as_an_error_is_a_round(user, app, ask, action, status, sent):
    def needs_a_visit(_):
        if len(app.calls()) == 1:
            raise RpcError(-32042, data={"elicitations": [link(PAGE)]})
        return "done"

    asking = ask(needs_a_visit)

    assert [question["params"]["url"] for question in asking["result"]["request"].values()] == [PAGE]
    assert answer(user, asking, action=action)["status"] == status
    assert len(app.calls()) == sent


@pytest.mark.one_process_only
def test_a_round_with_no_question_goes_on_by_itself(ask):
    def counts(call):
        state = call.seen.params.get("requestState", "")
        return (
            json.dumps(state)
            if len(state) == 2
            else {"resultType": "input_required", "requestState": state + "x"}
        )

    assert said(ask(counts)) == "xx"


def test_cancelling_between_rounds_sends_nothing_more(user, app, ask):
    asking = ask(one_form)

    assert (
        user.settled(user.command("POST", f"/v1/executions/{asking['executionId']}/cancel"))["status"]
        == "cancelled"
    )
    assert len(app.calls()) == 1


@pytest.mark.parametrize("era", ["2025"])
def test_a_question_whose_stream_is_lost_is_an_unknown_outcome(user, app, ask):
    asking = ask(one_form)

    app.stop()

    user.until_event(asking["executionId"], "OutcomeUnknown")
    assert user.get(f"/v1/app-operations/{asking['id']}")["result"] is None
