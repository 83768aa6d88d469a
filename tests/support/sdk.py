"""SDK clients for the harness's users."""

from contextlib import contextmanager

import httpx

from openbot import OpenBot


@contextmanager
def client_of(user, url=None, **options):
    # Without TLS there is no CA store to load, which would cost more than most tests do.
    with OpenBot(
        url or user.url, user.token, http=httpx.Client(verify=False, trust_env=False), **options
    ) as sdk:
        yield sdk


def connected(sdk, app, **fields):
    connection = sdk.connections.create(sdk.drafts.create(app.card_url), confirmed=True, **fields)
    assert sdk.connections.verify(connection.id).wait().execution.status == "completed"
    return sdk.connections.get(connection.id)


def tool_named(sdk, chat, name):
    return next(tool.name for tool in sdk.tools.list(chat.id).items if tool.app and tool.app.name == name)
