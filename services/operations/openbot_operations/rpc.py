"""Assembles the service from its features."""

from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer


async def assemble(node: Node) -> list[Servicer]:
    return []
