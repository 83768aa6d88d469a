"""The Python SDK of OpenBot Apps."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncOpenBot", "OpenBot"]

if TYPE_CHECKING:
    from openbot.client.hub import AsyncOpenBot, OpenBot
else:

    def __getattr__(name: str) -> type:
        # The servers import this package for its models and errors, and should not pay for httpx.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("openbot.client.hub"), name)
