"""The stream of what needs a person."""

import json
from itertools import islice

from tests.support.calls import answer, approve, call, deny, new_chat
from tests.support.connections import connect, path_of
from tests.support.provider import MockProvider
from tests.support.sign_in import sign_in


def test_the_stream_tells_of_each_wait_and_its_end_and_can_be_resumed(hub, user, app, chat):
    async def asks(call):
        await call.ask()
        return "done"

    app.add_tool("asks", asks)
    connect(user, app)
    deny(user, call(user, chat, "echo"))
    other = hub.new_user()
    connect(other, app)

    with user.http.stream("GET", "/v1/events") as response:
        lines = response.iter_lines()
        start = next(lines).removeprefix("id: ")
        call(other, new_chat(other), "echo")
        pending = call(user, chat, "asks")
        asking = approve(user, pending)
        app.drop_next("asks")
        answer(user, asking, {"label": "x"})
        user.command("POST", f"/v1/executions/{pending['executionId']}/decisions", attempt=1, answer="failed")
        data = (line for line in lines if line.startswith("data:"))
        events = [json.loads(line[5:]) for line in islice(data, 6)]

    assert [event["_tag"] for event in events] == [
        f"{what}{change}"
        for what in ("Request", "Question", "UnknownOutcome")
        for change in ("Opened", "Closed")
    ]
    assert {(event["operationId"], event["chatId"]) for event in events} == {(pending["operationId"], chat)}
    assert (events[1]["requestId"], events[1]["status"]) == (pending["requestId"], "allowed")
    resumed = user.stream("/v1/events", headers={"Last-Event-ID": str(events[3]["sequence"])})
    assert list(islice(resumed, 2)) == events[4:]
    assert next(user.stream("/v1/events", headers={"Last-Event-ID": start})) == events[0]


def test_the_stream_tells_of_a_sign_ins_unknown_outcome(user, app):
    with MockProvider() as provider:
        provider.protect(app)
        connection = connect(user, app)
        sign_in(user, connection)
        provider.drop_next("/token")
        with user.http.stream("GET", "/v1/events") as response:
            events = (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
            refresh = user.command("POST", f"{path_of(connection)}/refresh")
            opened = next(events)
            user.command("POST", f"/v1/executions/{refresh}/decisions", attempt=1, answer="failed")
            closed = next(events)

    assert (opened["_tag"], closed["_tag"]) == ("UnknownOutcomeOpened", "UnknownOutcomeClosed")
    assert opened["executionId"] == closed["executionId"] == refresh
