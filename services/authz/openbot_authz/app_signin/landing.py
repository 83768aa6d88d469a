"""How an exchange or a refresh ends once the provider has given tokens."""

from collections.abc import Callable
from contextlib import suppress

from openbot.errors import Unavailable
from openbot_authz.app_signin.problems import Problem
from openbot_runtime.database import Database, Tx
from openbot_runtime.ledger import Done, Outcome


async def landed(
    db: Database, still_wanted: Callable[[Tx], object], landing: Callable[[Tx], None], result: bytes
) -> Outcome:
    """`landing` commits whatever happens, and checks again under its lock whether to install or to clean up.

    The read here only chooses how the execution ends, so a database that is away must not cost the tokens.
    """
    try:
        with suppress(Unavailable):
            await db.read(still_wanted)
    except Problem as problem:
        # Unfenced, since the execution may have been ended without this node, and its tokens still need revoking.
        with suppress(Unavailable):
            await db.write(landing)
            return problem.failing()
        return problem.failing([landing])
    return Done(result, also=[landing])
