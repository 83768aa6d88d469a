"""Other people's MCP servers and clients, which `scripts/tools` installs from npm."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from openbot_cli.cluster.programs import Program, free_port

TOOLS = Path(__file__).parents[2] / ".tools"
PACKAGES = TOOLS / "node_modules" / "@modelcontextprotocol"


def node(*arguments) -> list[str]:
    """A command for Node in which every server listens on 127.0.0.1 only."""
    program = TOOLS / "node" / "bin" / "node"
    assert program.exists(), "Node is missing. Run scripts/tools."
    return [str(part) for part in (program, "-r", Path(__file__).with_name("loopback.cjs"), *arguments)]


@contextmanager
def npm_server(package: str, *arguments: str):
    """Runs `@modelcontextprotocol/<package>` with an empty environment, and gives its origin."""
    port, command = free_port(), node(PACKAGES / package / "dist" / "index.js", *arguments)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / f"{package}.log"
        server = Program(command, port, log, "listening on loopback", env={"PORT": str(port)})
        try:
            server.start()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
