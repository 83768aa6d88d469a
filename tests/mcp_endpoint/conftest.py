import json

import pytest

from tests.mcp_endpoint.agent import LEGACY, MODERN, Agent, allow_everything
from tests.support.connections import connect
from tests.support.mock_app import MockApp


@pytest.fixture
def era():
    """The App's."""
    return "2026"


@pytest.fixture(params=[MODERN, pytest.param(LEGACY, marks=pytest.mark.one_process_only)])
def version(request):
    """The client's."""
    return request.param


@pytest.fixture
def app(era):
    async def ask(call):
        return json.dumps(await call.ask())

    async def work(call):
        await call.progress(1, 2, "halfway")
        return "worked"

    with MockApp(era, name="Notes") as app:
        app.add_tool("ask", ask)
        app.add_tool("work", work)
        yield app


@pytest.fixture
def connection(user, app):
    return connect(user, app)


@pytest.fixture
def allowed(user, connection):
    allow_everything(user, connection)


@pytest.fixture
def agent(user, version):
    return Agent(user.with_token("agent"), version)
