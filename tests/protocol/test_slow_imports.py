import asyncio
import sys
import threading
from types import SimpleNamespace

import pytest

from openbot_protocol.slow_imports import import_off_loop


@pytest.mark.anyio
async def test_the_loop_runs_while_a_module_is_imported(tmp_path, monkeypatch):
    signals = SimpleNamespace(began=threading.Event(), may_end=threading.Event())
    monkeypatch.setitem(sys.modules, "signals", signals)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "slow.py").write_text("import signals\nsignals.began.set()\nlet_go = signals.may_end.wait(5)")
    importing = asyncio.create_task(import_off_loop("slow"))
    await asyncio.to_thread(signals.began.wait)
    signals.may_end.set()
    await importing
    assert sys.modules.pop("slow").let_go
