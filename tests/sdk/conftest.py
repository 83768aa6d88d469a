import pytest

from tests.support.mock_app import MockApp
from tests.support.sdk import client_of


@pytest.fixture
def sdk(user):
    with client_of(user) as sdk:
        yield sdk


@pytest.fixture
def app():
    with MockApp() as app:
        yield app
