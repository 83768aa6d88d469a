"""Assembles the service from its features."""

from openbot_connections.changes import Changes
from openbot_connections.checks import Checks
from openbot_connections.connections import Connections
from openbot_connections.drafts import Drafts
from openbot_connections.enforcement import Enforcement
from openbot_connections.freshness import Freshness
from openbot_connections.indexing import Indexing
from openbot_connections.offers import Offers
from openbot_connections.parts import Parts
from openbot_connections.removals import Removals
from openbot_connections.scopes import ScopeKeeper
from openbot_connections.sign_ins import SignIns
from openbot_connections.transfer import Transfer
from openbot_connections.verification import Results, Verification
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer
from openbot_runtime.scopes import Scopes


async def assemble(node: Node) -> list[Servicer]:
    parts = Parts(node)
    drafts, indexing = Drafts(parts), Indexing(node)
    checks = Checks(parts, await Scopes.start(node))
    freshness = Freshness(parts, checks)
    keeper = ScopeKeeper(parts, checks, freshness)
    await keeper.start()
    await freshness.listen()
    await Enforcement(parts).start()
    return [
        drafts,
        Transfer(parts, drafts),
        Connections(parts, drafts, freshness, indexing),
        Verification(parts, checks),
        Changes(parts, drafts, indexing),
        Results(parts),
        Offers(parts, freshness),
        SignIns(parts, freshness),
        Removals(parts),
        keeper,
    ]
