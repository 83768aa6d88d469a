"""Assembles what agents use beside plain calls: helper tools, Turns, views, Code Mode, and reset."""

from openbot_operations.code_mode.service import CodeRuns
from openbot_operations.code_mode.tools import CodeTools
from openbot_operations.core import Core
from openbot_operations.helper_tools import HelperTools
from openbot_operations.reset import Resets
from openbot_operations.turns.inbox import Inbox
from openbot_operations.turns.queue import Queue
from openbot_operations.turns.service import Turns
from openbot_operations.turns.settings import ModelSettings
from openbot_operations.views.access import sweep_expired
from openbot_operations.views.service import Views
from openbot_runtime.rpc import Servicer


def assemble(core: Core) -> list[Servicer]:
    node, settings = core.node, ModelSettings()
    for builtin in (*HelperTools(core).all(), *CodeTools(core).all()):
        core.builtins.add(builtin)
    queue = Queue(node.ledger)
    inbox = Inbox(core, queue, has_model=settings.model_url is not None)

    async def sweep_views() -> None:
        await sweep_expired(node.db)

    node.tasks.every(3600, sweep_views)
    return [
        Turns(core, settings, queue, inbox),
        Views(core, queue, inbox),
        CodeRuns(node.ledger),
        Resets(node),
    ]
