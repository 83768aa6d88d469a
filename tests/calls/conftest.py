import pytest

from tests.support.calls import add_rule, new_chat
from tests.support.connections import connect
from tests.support.mock_app import MockApp


@pytest.fixture
def era():
    return "2026"


@pytest.fixture
def app(era):
    """Add tools before asking for `connection`."""
    with MockApp(era=era) as app:
        yield app
        app.heal()


@pytest.fixture
def chat(user):
    return new_chat(user)


@pytest.fixture
def connection(user, app):
    return connect(user, app)


@pytest.fixture
def trust(user, app):
    """Connects the App as it is now, and allows all its tools."""

    def trust(**options):
        connection = connect(user, app, **options)
        add_rule(user, connection)
        return connection

    return trust
