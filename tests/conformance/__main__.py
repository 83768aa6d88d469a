"""Runs the official MCP conformance suite's required client scenarios against one hub."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.hub import Hub
from tests.support.npm import PACKAGES, node

REVISIONS = ("2026-07-28", "2025-11-25")
# The suite expects this client id, and never fetches it.
METADATA_URL = "https://conformance-test.local/client-metadata.json"


def passes(hub, options):
    driver = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("driver.py"))])
    suite = node(PACKAGES / "conformance" / "dist" / "index.js", "client", "--command", driver)
    env = {"PATH": os.environ["PATH"], "HUB_URL": hub.url, "HUB_ADMIN_TOKEN": hub.admin.token}
    return subprocess.run([*suite, "--timeout", "90000", *options], env=env, check=False).returncode == 0


def main(options):
    """`options` replace the default runs, as in `--scenario auth/scope-step-up`."""
    runs = [options] if options else [["--requirements", revision] for revision in REVISIONS]
    with Hub(env={"OPENBOT_CLIENT_METADATA_URL": METADATA_URL, "OPENBOT_LEASE_SECONDS": "15"}) as hub:
        results = [passes(hub, each) for each in runs]
    for each, passed in zip(runs, results, strict=True):
        print(f"{'Passed' if passed else 'FAILED'}: {shlex.join(each)}")
    return 0 if all(results) else 1


sys.exit(main(sys.argv[1:]))
