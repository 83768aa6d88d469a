"""One of everything that a route can name, for the fuzzer to aim at."""

from contextlib import ExitStack

from tests.support.mock_app import MockApp
from tests.support.provider import MockProvider
from tests.support.sdk import client_of, connected, tool_named

# What takes away the things that other routes need goes last, in this order.
_LAST = ("/cancel", "/revalidate", "/v1/app-experience/reset")


async def _asks(call):
    return str(await call.ask())


class World(ExitStack):
    def __init__(self, hub):
        super().__init__()
        self._hub = hub

    def __enter__(self):
        self.app, private, provider = (
            self.enter_context(each()) for each in (MockApp, MockApp, MockProvider)
        )
        provider.protect(private)
        self.app.add_view("agenda")
        self.app.add_tool("asks", _asks)
        self.app.add_tool("lost")
        self.app.drop_next("lost")
        sdk = self.enter_context(client_of(self._hub.admin))
        main, signed_out = connected(sdk, self.app), connected(sdk, private)
        spare = sdk.connections.create_manual("Spare", self.app.url)
        rule = sdk.rules.create(main.id, "[al]*", effect="allow")
        chat = sdk.chats.create()
        viewed, asking, lost, granted = (
            sdk.tools.call(chat.id, tool_named(sdk, chat, name))
            for name in ("agenda", "asks", "lost", "echo")
        )
        sdk.requests.approve(granted.request_id, scope="chat").wait()
        waiting = sdk.tools.call(other := sdk.chats.create().id, tool_named(sdk, chat, "echo"))
        begun = sdk.app_authorizations.begin(signed_out.id, revision=0).wait()
        self._everywhere = {
            "chatId": chat.id,
            "connectionId": spare.id,
            "draftId": sdk.drafts.create(self.app.card_url).id,
            "errorId": lost.failure.error_id,
            "executionId": viewed.execution_id,
            "flowId": begun.result.flow_id,
            "grantId": next(sdk.grants.list()).id,
            "itemId": viewed.item_id,
            "operationId": viewed.operation_id,
            "requestId": waiting.request_id,
            "ruleId": rule.id,
            "tokenId": sdk.tokens.create("Spare").token.id,
            "userId": self._hub.new_user().id,
            "viewId": sdk.app_views.open(viewed.operation_id, chat_id=chat.id, item_id=viewed.item_id).id,
            "cardUrl": self.app.card_url,
            "source": "openbot",
            "revision": 0,
            "remoteIndex": 0,
            "round": 1,
            "attempt": 1,
        }
        self._by_ending = {
            "/authorization": {"connectionId": signed_out.id, "returnTo": "/"},
            "/refresh": {"connectionId": signed_out.id},
            "/revalidate": {"connectionId": main.id},
            "/app-authorization-actions/{executionId}": {"executionId": begun.execution.id},
            "{connectionId}/executions/{executionId}": {
                "executionId": sdk.connections.verify(spare.id).execution_id
            },
            "/decisions": {"executionId": lost.execution_id},
            "/inputs": {"operationId": asking.operation_id},
            "/tool-calls": {"name": tool_named(sdk, chat, "echo")},
            "/chats/{chatId}/messages": {"chatId": other},
        }
        return self

    def values_for(self, path):
        special = next((values for ending, values in self._by_ending.items() if path.endswith(ending)), {})
        return self._everywhere | special

    @staticmethod
    def turn_of(operation):
        ending = [operation.path.endswith(each) for each in reversed(_LAST)]
        return ending[0], operation.method.upper() == "DELETE", ending[1:], operation.method.upper() != "GET"
