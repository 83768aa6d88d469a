import pytest

from openbot_cli.cluster.topology import SERVICES
from tests.support.hub import Hub


@pytest.fixture(scope="package")
def hub(cluster):
    """Two replicas of every service."""
    with Hub(cluster, replicas=dict.fromkeys(SERVICES, 2)) as hub:
        yield hub
