"""A small calendar App, written with the mcp SDK, for `openbot demo` and for trying the hub."""

from openbot_cli.sample_app.web import create_app, running

__all__ = ["create_app", "running"]
