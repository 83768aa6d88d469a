import subprocess
import sys

import pytest

from tests.support.mock_app import MockApp


@pytest.fixture
def app():
    with MockApp() as app:
        yield app


@pytest.fixture
def operate():
    """Runs an operator's command beside a hub, and gives its output."""

    def run(hub, *arguments, exit_code=0):
        where = [] if hub.cluster else ["--data-dir", hub.data_dir]
        command = [sys.executable, "-m", "openbot_cli", *map(str, [*arguments, *where])]
        done = subprocess.run(command, env=hub.programs[0].options["env"], capture_output=True, text=True)
        assert done.returncode == exit_code, done.stderr
        return done.stdout + done.stderr

    return run
