from tests.agents.helpers import bodies
from tests.support.calls import items
from tests.support.users import key


def say(user, chat, text):
    """Gives the id of the Turn."""
    return user.command("POST", f"/v1/chats/{chat}/messages", input=text)


def talk(user, chat, model, *replies):
    """Starts a Turn in which the model gives these replies. Gives its id and the script."""
    cue = key()
    script = model.script(cue, *replies)
    return say(user, chat, cue), script


def finish(user, chat):
    """Waits until the Chat's queue is empty."""
    while queue := user.get(f"/v1/chats/{chat}/turns")["items"]:
        assert user.settled(queue[0]["id"])["status"] in ("completed", "failed", "cancelled")


def streamed(user, turn):
    """The text that an observer ends up with, for a Turn of one step."""
    text = ""
    for body in bodies(user, turn, "TextDelta", "TextDiscarded"):
        text = text + body["text"] if "text" in body else ""
    return text


def answers(user, chat):
    return [item["text"] for item in items(user, chat) if item["_tag"] == "AssistantMessage"]


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]
