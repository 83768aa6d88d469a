import pytest

from tests.index.publishers import Published, Site
from tests.support.restrictions import restrict

__all__ = ["restrict"]


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other_site():
    with Site() as site:
        yield site


@pytest.fixture
def app(site):
    return Published(site)
