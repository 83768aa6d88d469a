"""Assembles the service from its features."""

from functools import partial

from openbot_authz.app_signin.service import assemble_app_sign_in
from openbot_authz.identity.accounts import Accounts
from openbot_authz.identity.directory import Directory
from openbot_authz.identity.settings import Settings
from openbot_authz.identity.users import ensure_admin
from openbot_authz.sessions.service import Sessions
from openbot_runtime.node import Node
from openbot_runtime.rpc import Servicer


async def assemble(node: Node) -> list[Servicer]:
    if token := node.settings.admin_token:
        await node.db.write(partial(ensure_admin, secret=token.get_secret_value().strip()))
    settings = Settings(node)
    return [
        Accounts(node),
        Directory(node, settings),
        settings,
        Sessions(node),
        *assemble_app_sign_in(node, settings),
    ]
