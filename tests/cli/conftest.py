"""The CLI as a script runs it, and as a person at a terminal does."""

import fcntl
import json
import os
import pty
import re
import select
import subprocess
import sys
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from openbot_cli.main import app as openbot_app
from tests.support.mock_app import MockApp
from tests.support.sdk import client_of
from tests.support.users import WAIT


@pytest.fixture(autouse=True)
def local_hub(user, tmp_path, monkeypatch):
    """A data folder as `openbot serve` keeps it, whose admin token is the test's own user's."""
    (tmp_path / "url").write_text(f"{user.url}\n")
    (tmp_path / "admin-token").write_text(f"{user.token}\n")
    monkeypatch.setenv("OPENBOT_DATA_DIR", str(tmp_path))
    monkeypatch.delenv("OPENBOT_URL", raising=False)
    monkeypatch.delenv("OPENBOT_TOKEN", raising=False)
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


@pytest.fixture
def sdk(user):
    with client_of(user) as sdk:
        yield sdk


@pytest.fixture
def app():
    with MockApp() as app:
        yield app


@pytest.fixture
def openbot(user):
    """Runs a command with no terminal, checks its exit code, and gives its result. `token=None` gives none."""

    def run(*words, code=0, token=user.token, stdin=None):
        result = CliRunner().invoke(
            openbot_app, list(map(str, words)), stdin, env={"OPENBOT_TOKEN": token}, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in words else result

    return run


class Terminal:
    """A real process on a pseudo-terminal, with no token."""

    def __init__(self, *words):
        self._person, process_end = pty.openpty()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "openbot_cli", *words],
            stdin=process_end,
            stdout=process_end,
            stderr=process_end,
            start_new_session=True,
        )
        os.close(process_end)
        self.screen = ""
        self._seen = 0

    def expect(self, pattern):
        while not (match := re.compile(pattern).search(self.screen, self._seen)):
            assert self._read(), f"no {pattern!r} in {self.screen}"
        self._seen = match.end()
        return match[0]

    def answer(self, question, text):
        self.expect(f"{question}.*: $")
        os.write(self._person, f"{text}\n".encode())

    def exit_code(self):
        while self._read():
            pass
        return self._process.wait(WAIT)

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._person)

    def _read(self):
        assert select.select([self._person], [], [], WAIT)[0], self.screen
        try:
            chunk = os.read(self._person, 65536)
        except OSError:
            return False
        self.screen += chunk.decode(errors="replace")
        return bool(chunk)


@pytest.fixture
def terminal():
    with ExitStack() as stack:

        def start(*words):
            stack.callback((started := Terminal(*words)).close)
            return started

        yield start
