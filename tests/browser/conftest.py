"""One Chromium for all of these tests. A script error or a breach of the console's policy fails the test."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from openbot_cli.cluster.programs import free_port
from tests.support.hub import Hub
from tests.support.mock_app import MockApp
from tests.support.users import WAIT

expect.set_options(timeout=WAIT * 1000)


# Not for the whole session: Playwright keeps an event loop running, which other async tests cannot share.
@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Chromium is not on PATH. Install it, or set CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    """`open_page(user)` is signed in as that user, and `open_page(hub.anonymous)` as nobody."""
    faults = []

    def open_as(user, **options):
        context = stack.enter_context(
            browser.new_context(base_url=user.url, reduced_motion="reduce", **options)
        )
        if user.token:
            context.request.post("/auth/session", headers={"Authorization": f"Bearer {user.token}"})
        context.on("weberror", lambda error: faults.append(str(error.error.stack or error.error)))
        context.on("console", lambda line: _breaches_policy(line, user) and faults.append(line.text))
        return context.new_page()

    with ExitStack() as stack:
        yield open_as
    assert faults == []


def _breaches_policy(line, user):
    return line.location["url"].startswith(f"{user.url}/web/") and "Content Security Policy" in line.text


@pytest.fixture
def page(open_page, user):
    return open_page(user)


@pytest.fixture
def app():
    with MockApp() as app:
        yield app


@pytest.fixture(scope="package")
def front_end():
    """Serves a product's own pages, on a client origin."""
    with MockApp() as server:
        yield server


@pytest.fixture(scope="package")
def equipped_hub(model, front_end):
    """Has a model, a client origin and a view origin. Chromium itself sends `*.localhost` to loopback."""
    port = free_port()
    env = {
        **model.env,
        "OPENBOT_CLIENT_ORIGINS": front_end.origin,
        "OPENBOT_VIEW_ORIGIN": f"http://*.views.localhost:{port}",
    }
    with Hub(env=env, port=port) as hub:
        yield hub
