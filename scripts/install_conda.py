"""`install_conda.py FOLDER PACKAGE...` installs programs from conda-forge, with nothing but Python."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder: Path, *packages: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(Path(sys.argv[1]).resolve(), *sys.argv[2:]))
