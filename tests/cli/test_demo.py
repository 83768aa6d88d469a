"""`openbot demo`, and the CLI next to the hub that it keeps."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from openbot_cli.cluster.programs import Program, free_port

pytestmark = pytest.mark.one_process_only


def test_the_demo_does_the_main_job_and_leaves_nothing_behind(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "openbot_cli", "demo", "--keep", "--port", port]
    # As under scripts/run, the command is not on the path.
    env = {**os.environ, "PATH": os.defpath}
    demo = Program(command, port, tmp_path / "demo.log", "In another terminal", env=env)
    try:
        demo.start()
        shown = demo.log.read_text()
        steps = re.findall(r"^\d\. (\w+(?: in)?)", shown, re.MULTILINE)
        assert steps == ["Start", "Discover", "Connect", "Sign in", "List", "Call", "Approve", "Result"]
        assert re.search(r"Result .*Lunch with Ada", shown)
        export, folder = re.search(r"export OPENBOT_DATA_DIR=(\S+).*", shown).group(0, 1)
        pasted = ["sh", "-c", f"{export}; openbot call today"]
        assert "Stand-up" in subprocess.check_output(pasted, env=env, stdin=subprocess.DEVNULL, text=True)
    finally:
        demo.stop()
    assert demo.log.read_text() == shown, "it stops without a word"
    assert not Path(folder).exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
