"""A call whose tool has been found."""

from collections.abc import Sequence
from dataclasses import dataclass

from openbot_operations.records.results import Result
from openbot_operations.tools import templates
from openbot_operations.tools.tool import Tool
from openbot_operations.tools.toolsets import Toolset
from openbot_protocol.wire import Json
from openbot_protos.connections.v1.offers_pb2 import CapabilityKind, Offer
from openbot_protos.operations.v1.saved_calls_pb2 import SavedCall
from openbot_runtime.convert import numbers

# A connection's id, a kind, and the App's own name or a resource's URI.
ToolKey = tuple[str, str, str]

_KIND_NUMBERS = numbers(CapabilityKind.DESCRIPTOR)


@dataclass(slots=True, weakref_slot=True, repr=False)
class ResolvedCall:
    saved: SavedCall
    arguments: Json
    # Both are set for a call that may go to an App.
    tool: Tool | None = None
    offer: Offer | None = None
    # For a read: the App's resources and templates that lead to its URI.
    others: Sequence[Tool] = ()
    # Set once the App has answered, for whoever waits on this node.
    result: Result | None = None

    def aim_at(self, tool: Tool, toolset: Toolset) -> None:
        """Fixes all that will be sent, and what it is sent to."""
        self.tool, self.offer = tool, toolset.offers[tool.connection_id]
        app = self.saved.app
        app.CopyFrom(toolset.as_saved(tool.connection_id))
        app.kind, app.name, app.definition_id = _KIND_NUMBERS[tool.kind], tool.own_name, tool.definition_id
        if tool.uri is None:
            return
        app.uri = tool.uri
        if tool.kind == "resourceTemplate":
            app.expanded_uri = templates.expand(app.uri, self.arguments)
        if self.uri:
            self.others = toolset.by_connection[tool.connection_id].leading_to(self.uri)

    @property
    def uri(self) -> str:
        """What it reads. Empty for a tool or a prompt."""
        return self.saved.app.expanded_uri or self.saved.app.uri

    def refused(self, category: str, text: str) -> "ResolvedCall":
        self.saved.refusal.category, self.saved.refusal.text = category, text
        return self
