from tests.support.calls import call
from tests.support.users import WAIT, key


def bodies(user, execution_id, *tags):
    """The events with these tags, once the execution has settled."""
    events = user.get(f"/v1/executions/{execution_id}/events", wait=WAIT)["events"]
    return [event["body"] for event in events if event["body"]["_tag"] in tags]


def pending_request(user):
    (request,) = [each for each in user.get("/v1/requests")["items"] if each["status"] == "pending"]
    return {"requestId": request["id"], **request}


def open_view(user, chat, state=None, status=201):
    """The view of a call, by default a new one of the tool `board`."""
    state = state or call(user, chat, "board", {"day": "Monday"})
    body = {"chatId": chat, "itemId": state["itemId"]}
    return user.post(f"/v1/app-operations/{state['operationId']}/view", body, status=status)


def act(user, view, method="tools/call", *, status=202, command_key=None, **params):
    body = {"commandKey": command_key or key(), "method": method, "params": params}
    return user.post(f"/v1/app-views/{view['id']}/actions", body, status=status)


def tell(user, view, text, *, status=202, command_key=None):
    body = {"commandKey": command_key or key(), "text": text}
    return user.post(f"/v1/app-views/{view['id']}/messages", body, status=status)
