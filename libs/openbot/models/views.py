"""Interactive views of Apps, as MCP Apps defines them."""

from typing import Literal

from pydantic import Field

from openbot.models.base import Command, Id, Input, JsonObject, Model, Timestamp

ViewListMethod = Literal["tools/list", "resources/list", "resources/templates/list"]
ViewActionMethod = Literal["tools/call", "resources/read"]


class NewView(Input):
    """Names the call's place in its Chat."""

    chat_id: Id
    item_id: Id


class ViewCsp(Model):
    """The origins that the App declared. Each is safe to put in a Content-Security-Policy as it is."""

    connect_domains: list[str]
    resource_domains: list[str]
    frame_domains: list[str]
    base_uri_domains: list[str]


class ViewResource(Model):
    """A view's page, and what it may load and use."""

    uri: str
    mime_type: str
    html: str
    """A stranger's page. Never run it with your own origin."""
    csp: ViewCsp
    permissions: JsonObject
    """Those of `camera`, `microphone`, `geolocation` and `clipboardWrite` that the App asks for."""
    prefers_border: bool | None = None


class AppView(Model):
    """An open view of one call."""

    id: str
    chat_id: str
    connection_id: str
    operation_id: str
    resource: ViewResource
    tool: JsonObject
    """The MCP definition of the tool that was called."""
    tools: list[JsonObject]
    """The MCP definitions of the tools that the view may call."""
    arguments: JsonObject
    result: JsonObject
    """The App's whole MCP result."""
    expires_at: Timestamp


class ViewRead(Input):
    """A list that a view asks for."""

    method: ViewListMethod
    params: JsonObject | None = None
    """Ignored, since a list has one page."""


class ViewAction(Command):
    """A view's tool call or resource read, under the usual approval rules."""

    method: ViewActionMethod
    params: JsonObject
    """`{name, arguments}` or `{uri}`, as the view sent them."""


class NewViewContext(Input):
    """Replaces what the next Turn's model sees of the view."""

    content: list[JsonObject] | None = None
    structured_content: JsonObject | None = None


class ViewMessage(Command):
    """Text that a view sends to the Chat's inbox."""

    text: str = Field(min_length=1)
