import pytest

from tests.support.calls import new_chat
from tests.support.mock_app import MockApp


@pytest.fixture
def app():
    with MockApp(name="Calendar") as app:
        yield app


@pytest.fixture
def chat(user):
    return new_chat(user)
