import resource

import pytest

from tests.promises.scenario import Scenario
from tests.promises.search import Search
from tests.support.hub import Hub
from tests.support.mock_app import MockApp
from tests.support.model import ScriptedModel

# What the Kubernetes manifests give a replica.
MEMORY = 1 << 30


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="package")
def hub(cluster, model):
    """With every feature on, and a cap on each process's memory."""
    with Hub(cluster, env=model.env) as hub:
        for program in hub.programs:
            resource.prlimit(program.pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
        hub.admin.patch("/v1/platform/settings", {"codeMode": {"enabled": True}})
        yield hub
        assert "MemoryError" not in hub.logs()


@pytest.fixture(scope="package")
def search(hub):
    with Search(hub) as search:
        yield search


@pytest.fixture(scope="package")
def scenario(hub, model, search):
    """The search listens to NATS from before it starts."""
    with Scenario(hub, model) as scenario:
        yield scenario


@pytest.fixture
def app():
    with MockApp() as app:
        yield app
        app.heal()
