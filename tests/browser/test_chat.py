import pytest
from playwright.sync_api import expect

from tests.browser.steps import BARE_VIEW, bare_view_in, press, see
from tests.support.connections import connect
from tests.support.model import call, hold

pytestmark = pytest.mark.one_process_only


def test_a_reply_streams_and_goes_on_after_an_approval(page, user, model, app):
    app.add_view("show", BARE_VIEW)
    connect(user, app)
    gate = hold()
    model.script(
        "Show my week", ["Let me look", gate, call("show")], "I have asked you.", "Here is your week."
    )
    page.goto("/chat")

    page.get_by_label("Message").fill("Show my week")
    page.keyboard.press("Enter")
    see(page, "Let me look")
    gate.release()
    see(page, "I have asked you.")
    press(page, "Allow")

    see(page.get_by_role("log"), "Here is your week.")
    bare_view_in(page)
    expect(page.get_by_text("Let me look")).to_have_count(1)
    expect(page.get_by_text("Working")).to_have_count(0)


def test_stop_ends_a_reply_and_the_next_message_goes_on(page, model):
    first, second = hold(), hold()
    model.script("Write a saga", ["Once upon", first, " a time"])
    model.script("Be brief", ["In short", second, ", no."])
    page.goto("/chat")
    page.get_by_label("Message").fill("Write a saga")
    page.keyboard.press("Enter")
    see(page, "Once upon")

    press(page, "Stop")
    see(page, "You stopped the reply")
    page.get_by_label("Message").fill("Be brief")
    page.keyboard.press("Enter")
    see(page, "In short")
    second.release()

    see(page.get_by_role("log"), "In short, no.")
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    first.release()
