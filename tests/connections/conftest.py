import pytest

from tests.support.mock_app import MockApp
from tests.support.restrictions import restrict

__all__ = ["restrict"]


@pytest.fixture
def app():
    with MockApp() as app:
        yield app


@pytest.fixture
def other_app():
    with MockApp(name="Other App") as app:
        yield app
