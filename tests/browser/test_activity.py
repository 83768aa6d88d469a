"""The list of calls, and cancelling one."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import allowed_call, dialog, press, see
from tests.support.calls import call, tool_name

pytestmark = pytest.mark.one_process_only


def test_older_calls_come_a_page_at_a_time(page, user, app):
    chat = allowed_call(user, app, "echo", {"openbot_reason": "The first"})["chatId"]
    echo = tool_name(user, chat, "echo")
    for _ in range(30):
        call(user, chat, echo)
    page.goto("/activity")
    rows = page.locator("main .row")
    expect(rows).to_have_count(30)

    page.route(
        "**/*cursor=*", lambda route: route.fulfill(status=429, json={"message": "Slow down."}), times=1
    )
    press(page, "Show more")
    see(dialog(page), "Slow down.")
    press(dialog(page), "Close")
    press(page, "Show more")

    expect(rows).to_have_count(31)
    expect(rows.last).to_contain_text("The first")
    expect(rows.last.get_by_role("link")).to_be_focused()
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)


def test_a_cancel_ends_a_question_but_cannot_take_back_a_sent_call(page, user, app):
    async def ask(call):
        return str(await call.ask())

    app.add_tool("ask", ask)
    asking = allowed_call(user, app, "ask")
    page.goto(f"/activity/{asking['operationId']}")
    press(page, "Cancel call")
    expect(page.locator("header .badge")).to_have_text("Cancelled")
    expect(page.get_by_role("article")).to_have_count(0)

    gate = app.hold("echo")
    running = call(user, asking["chatId"], "echo", wait=0)
    gate.wait_arrived()
    page.goto(f"/activity/{running['operationId']}")
    press(page, "Cancel call")
    see(page, "Look in the App")
    press(page, "It failed")
    see(page, "You marked this call as failed")
