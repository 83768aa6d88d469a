"""Finds the hub that `openbot serve` runs on this machine."""

import os
from pathlib import Path

DEFAULT_URL = "http://127.0.0.1:8080"


def data_folder() -> Path:
    return Path(os.environ.get("OPENBOT_DATA_DIR") or "~/.openbot").expanduser()


def saved(folder: Path, name: str) -> str | None:
    """What the hub wrote to `url` or `admin-token`, if this user may read it."""
    try:
        return (folder / name).read_text().strip()
    except OSError:
        return None


def default_url() -> str:
    return os.environ.get("OPENBOT_URL") or saved(data_folder(), "url") or DEFAULT_URL
