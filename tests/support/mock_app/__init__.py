"""A scriptable MCP App on loopback, served from a thread of the test process.

with MockApp(era="2025") as app:            # "2026" (the default), "2025" or "sse"
    app.add_tool("create_event", lambda call: f"made {call.arguments['title']}")
    gate = app.hold("create_event")
    ...                                     # connect to app.card_url or app.url, start a call
    gate.wait_arrived()
    gate.release()
    assert len(app.calls("create_event")) == 1
"""

from tests.support.mock_app.app import MockApp
from tests.support.mock_app.calls import Call, RpcError, form, link
from tests.support.mock_app.script import Gate, Seen

ERAS = ("2026", "2025", "sse")

__all__ = ["ERAS", "Call", "Gate", "MockApp", "RpcError", "Seen", "form", "link"]
