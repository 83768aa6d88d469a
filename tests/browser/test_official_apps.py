"""The two example Apps from the authors of MCP Apps, built with its own SDK."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser.steps import allowed_call, dialog, press, see, view_in
from tests.support.calls import items
from tests.support.npm import npm_server
from tests.support.users import eventually

pytestmark = pytest.mark.one_process_only


def show(page, user, origin, tool):
    state = allowed_call(user, SimpleNamespace(url=f"{origin}/mcp"), tool, manual=True)
    page.goto(f"/activity/{state['operationId']}")
    return state, view_in(page)


def test_the_basic_app(page, user):
    with npm_server("server-basic-vanillajs") as origin:
        state, view = show(page, user, origin, "get-time")
        first = state["structuredContent"]["time"]
        time = view.locator("#server-time")
        expect(time).to_have_text(first)

        press(view, "Get Server Time")
        expect(time).not_to_have_text(first)
        assert (
            time.inner_text()
            == user.get("/v1/app-operations")["items"][0]["result"]["value"]["structuredContent"]["time"]
        )

        view.locator("#message-text").fill("Hello from the view")
        press(view, "Send Message")
        eventually(
            lambda: any(
                "Hello from the view" in item.get("text", "") for item in items(user, state["chatId"])
            )
        )

        view.locator("#link-url").fill(f"{origin}/linked")
        press(view, "Open Link")
        see(dialog(page), f"{origin}/linked")
        with page.context.expect_page() as opened:
            press(dialog(page), "Open")
        opened.value.wait_for_url(f"{origin}/linked")


def test_the_budget_allocator(page, user):
    with npm_server("server-budget-allocator") as origin:
        state, view = show(page, user, origin, "get-budget-data")
        sliders = view.get_by_role("slider")
        expect(sliders).to_have_count(len(state["structuredContent"]["config"]["categories"]))
        before = view.locator("#status-bar").inner_text()

        sliders.first.press("End")

        expect(view.locator("#status-bar")).not_to_have_text(before)
        assert view.locator("canvas").first.bounding_box()["height"] > 100
