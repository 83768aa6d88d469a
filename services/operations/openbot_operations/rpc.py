"""Assembles the service from its features."""

from openbot_operations import agents
from openbot_operations.approvals.answers import Answers
from openbot_operations.approvals.check import CapabilityCheck
from openbot_operations.approvals.permissions import Permissions
from openbot_operations.approvals.requests import Requests
from openbot_operations.calls.app_calls import AppCalls
from openbot_operations.calls.checking import Checking
from openbot_operations.calls.entry import Calls
from openbot_operations.calls.operations import Operations
from openbot_operations.calls.rounds import Rounds
from openbot_operations.calls.waits import Waits
from openbot_operations.chats.items import Items
from openbot_operations.chats.service import Chats
from openbot_operations.core import Core
from openbot_operations.mcp import service as mcp
from openbot_operations.tools.builtins import Builtins
from openbot_operations.tools.catalog import Catalog
from openbot_operations.tools.service import Tools
from openbot_operations.user_events import UserEvents
from openbot_operations.validation.checker import Checker
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer
from openbot_runtime.scopes import Scopes


async def assemble(node: Node) -> list[Servicer]:
    scopes = await Scopes.start(node)
    checker = Checker()
    node.cleanups.push_async_callback(checker.close)
    catalog, builtins = Catalog(node), Builtins()
    await catalog.start()
    check, requests = CapabilityCheck(node, checker), Requests(node)
    await check.start()
    events = UserEvents(node)
    node.tasks.every(600, events.prune)

    waits, rounds = Waits(node.ledger, events), Rounds(node.ledger, checker)
    app_calls = AppCalls(node, scopes, catalog, check, requests)
    calls = Calls(node, Checking(catalog, builtins, checker), app_calls, builtins, waits)
    operations, items = Operations(node.ledger, rounds), Items(node.ledger, node.sealer)
    core = Core(node, scopes, catalog, builtins, calls, waits, rounds, operations, items)
    return [
        Chats(node, items),
        Tools(core),
        operations,
        Answers(node, requests, check),
        Permissions(node, catalog, check, checker),
        events,
        *await mcp.assemble(core),
        *agents.assemble(core),
    ]
