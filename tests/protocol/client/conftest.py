import asyncio

import pytest

from openbot_protocol.client import McpClient
from openbot_protocol.egress import LOOPBACK, Egress
from tests.support.mock_app import ERAS, MockApp


@pytest.fixture
async def egress():
    async with Egress(LOOPBACK) as egress:
        yield egress


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


@pytest.fixture
def app(era):
    with MockApp(era) as app:
        yield app


@pytest.fixture
async def new_client(egress, app):
    clients = []

    def new_client(url=app.url, **options):
        options.setdefault("transport", "sse" if app.era == "sse" else "streamable-http")
        clients.append(McpClient(egress, url, **options))
        return clients[-1]

    yield new_client
    app.heal()
    for client in clients:
        await asyncio.wait([closing := asyncio.create_task(client.close())])
        closing.exception()


@pytest.fixture
def client(new_client):
    return new_client()
