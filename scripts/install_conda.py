"""`install_conda.py FOLDER PACKAGE...` installs programs from conda-forge, with nothing but Python."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder: str, *packages: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, Path(folder).resolve(), show_progress=False)


asyncio.run(install(*sys.argv[1:]))
