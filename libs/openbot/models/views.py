"""Interactive views of Apps, as MCP Apps defines them."""

from typing import Literal

from pydantic import Field

from openbot.models.base import Command, Id, Input, JsonObject, Model, Timestamp

ViewListMethod = Literal["tools/list", "resources/list", "resources/templates/list"]
ViewActionMethod = Literal["tools/call", "resources/read"]


class NewView(Input):
    chat_id: Id
    item_id: Id


class ViewCsp(Model):
    """The origins that the App declared. Each is safe to put in a Content-Security-Policy as it is."""

    connect_domains: list[str]
    resource_domains: list[str]
    frame_domains: list[str]
    base_uri_domains: list[str]


class ViewResource(Model):
    uri: str
    mime_type: str
    html: str
    """A stranger's page. Never run it with your own origin."""
    csp: ViewCsp
    permissions: JsonObject
    """Those of `camera`, `microphone`, `geolocation` and `clipboardWrite` that the App asks for."""
    prefers_border: bool | None = None


class AppView(Model):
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
    method: ViewListMethod
    params: JsonObject | None = None
    """Ignored, since a list has one page."""


class ViewAction(Command):
    method: ViewActionMethod
    params: JsonObject
    """`{name, arguments}` or `{uri}`, as the view sent them."""


class NewViewContext(Input):
    content: list[JsonObject] | None = None
    structured_content: JsonObject | None = None


class ViewMessage(Command):
    text: str = Field(min_length=1)
