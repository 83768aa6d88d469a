import pytest
from playwright.sync_api import expect

from tests.browser.steps import BARE_VIEW, bare_view_in, press, see
from tests.support.connections import connect
from tests.support.model import call, hold

pytestmark = pytest.mark.one_process_only


def test_a_reply_streams_and_goes_on_after_an_approval(open_page, equipped_hub, model, app):
    user = equipped_hub.new_user()
    app.add_view("show", BARE_VIEW)
    connect(user, app)
    gate = hold()
    model.script(
        "Show my week", ["Let me look", gate, call("show")], "I have asked you.", "Here is your week."
    )
    page = open_page(user)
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
