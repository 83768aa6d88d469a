"""What Turns, programs, views and `/mcp` are built on."""

from dataclasses import dataclass

from openbot_operations.calls.entry import Calls
from openbot_operations.calls.operations import Operations
from openbot_operations.calls.rounds import Rounds
from openbot_operations.calls.waits import Waits
from openbot_operations.chats.items import Items
from openbot_operations.tools.builtins import Builtins
from openbot_operations.tools.catalog import Catalog
from openbot_runtime.node import Node
from openbot_runtime.scopes import Scopes


@dataclass(frozen=True)
class Core:
    node: Node
    scopes: Scopes
    catalog: Catalog
    builtins: Builtins
    calls: Calls
    waits: Waits
    rounds: Rounds
    operations: Operations
    items: Items
