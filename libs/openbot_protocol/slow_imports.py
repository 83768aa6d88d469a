"""Imports that take long enough to stall an event loop, such as the mcp SDK's."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

# One thread: two that enter a package by different doors can be handed its modules half made.
_importer = ThreadPoolExecutor(1, thread_name_prefix="import")
_imported: set[str] = set()


async def import_off_loop(name: str) -> None:
    """Afterwards, an `import` statement for this module costs nothing."""
    if name not in _imported:
        await asyncio.get_running_loop().run_in_executor(_importer, import_module, name)
        _imported.add(name)
