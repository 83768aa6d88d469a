import pytest

from tests.support.hub import Hub
from tests.support.model import ScriptedModel

LIMITS = {
    "OPENBOT_MODEL_TOOL_LIMIT": "10",
    "OPENBOT_MODEL_HISTORY_CHARS": "50000",
    "OPENBOT_TURN_STEP_LIMIT": "4",
}


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="package")
def hub(cluster, model):
    with Hub(cluster, env=model.env | LIMITS) as hub:
        yield hub
