import pytest

from tests.support.mock_app import MockApp


@pytest.fixture
def app():
    with MockApp() as app:
        yield app


@pytest.fixture
def other_app():
    with MockApp(name="Other App") as app:
        yield app
