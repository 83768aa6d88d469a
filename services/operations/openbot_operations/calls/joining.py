"""Which calls count as identical, so that one may join another that has had to wait."""

import hmac
import re
from functools import lru_cache

from openbot_operations.tools.resolved import ResolvedCall
from openbot_operations.tools.tool import canonical
from openbot_protocol.wire import Json

# Members of `_meta` that clients make anew for each request. Any other may change what the App does.
_OF_ONE_REQUEST = re.compile(
    r"(?:^|[./_-])(?:trace(?:parent|state)?|baggage|timestamp|attempt|retry.?count|nonce|turn.?metadata"
    r"|(?:tool.?use|tool.?call|call|request|message|interaction|correlation|run|step|turn|trace|span)[._-]?id)$",
    re.IGNORECASE,
)


def key_of(secret: bytes, call: ResolvedCall, meta: Json | None) -> str:
    """As resolved, so that it is the same call by either name, and however its arguments are spelled."""
    alike = [call.saved.name, call.arguments]
    if meta and (lasting := {name: each for name, each in meta.items() if not _OF_ONE_REQUEST.search(name)}):
        alike.append(lasting)
    digest = _keyed(secret).copy()
    digest.update(canonical(alike))
    return digest.hexdigest()


# Setting the key costs more than the digest of a call.
@lru_cache(maxsize=4096)
def _keyed(secret: bytes) -> hmac.HMAC:
    return hmac.new(secret, digestmod="sha256")
