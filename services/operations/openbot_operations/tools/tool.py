"""One capability of a connection, as a tool."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from openbot_operations.records.state import KINDS
from openbot_operations.tools import templates
from openbot_operations.tools.arguments import with_fitting_names
from openbot_operations.tools.dialects import as_json_schema
from openbot_operations.tools.names import Named, aliases, listed_name
from openbot_operations.tools.ranking import Searchable
from openbot_operations.tools.schemas import adapt_schema, unrolled
from openbot_operations.validation.validator import Schema
from openbot_protocol import jsontext
from openbot_protocol.mirroring import mirrors_arguments
from openbot_protocol.wire import Json, as_object
from openbot_protos.connections.v1 import offers_pb2 as pb
from openbot_protos.connections.v1.connections_pb2 import Connection

REASON = "openbot_reason"

_REASON_SCHEMA = {
    "type": "string",
    "description": "Why you make this call. The user sees it; the App does not.",
}
_EVERYONE = frozenset({"model", "app"})
_LONGEST_DESCRIPTION = 8000
# Going through a larger definition would hold up other users.
_LARGEST_REWRITTEN = 512 << 10
_SCALAR = ["string", "number", "boolean"]

_CANONICAL = json.JSONEncoder(sort_keys=True, default=lambda raw: hashlib.sha256(raw).hexdigest())


def canonical(value: Any) -> bytes:
    """Equal for equal JSON, whatever the order of its keys. What is `Raw` must be equal byte for byte."""
    return _CANONICAL.encode(value).encode()


@dataclass(frozen=True, repr=False, eq=False)
class Tool:
    # `openbot_<hash>`, and `<slug>__<name>`. Either calls it.
    name: str
    alias: str
    # Its App and connection, and what the App says of it.
    owner: str
    about: str
    # The App's own, in standard keywords.
    own_schema: Any
    # In the plain form that models take, but with the App's names.
    adapted_schema: Json
    # As a model is given it: with names that fit, and the reason.
    input_schema: Json
    renames_arguments: bool
    connection_id: str
    kind: str
    # The App's own name for it, and its own entry.
    own_name: str
    definition: Json
    uri: str | None
    visibility: frozenset[str]
    # `openbot_reason`, unless the App has a parameter of that name.
    reason_name: str
    arguments_schema: Schema

    @cached_property
    def definition_id(self) -> str:
        return hashlib.sha256(canonical(self.definition)).hexdigest()[:32]

    @cached_property
    def reading_schema(self) -> Json:
        """For mapping names back and for repair. A model fills a nested filter as it was shown the outer one."""
        may_recur = isinstance(self.own_schema, dict) and b'"$ref"' in jsontext.dumps(self.own_schema)
        return (may_recur and unrolled(self.own_schema)) or self.adapted_schema

    @cached_property
    def view_uri(self) -> str | None:
        meta = as_object(self.definition.get("_meta"))
        uri = as_object(meta.get("ui")).get("resourceUri") or meta.get("ui/resourceUri")
        return uri if self.kind == "tool" and isinstance(uri, str) and uri.startswith("ui://") else None

    @cached_property
    def requires_task(self) -> bool:
        return as_object(self.definition.get("execution")).get("taskSupport") == "required"

    @cached_property
    def mirroring_schema(self) -> Json:
        """The App's input schema if it asks for arguments in headers too, and otherwise empty."""
        schema = self.definition.get("inputSchema")
        return as_object(schema) if mirrors_arguments(schema) else {}

    @property
    def slug(self) -> str:
        return self.alias.partition("__")[0]

    def aliases_under(self, slug: str) -> list[str]:
        """What it may be called in a connection with this slug, whose length decides whether a name is cut."""
        named = Named(self.kind, self.own_name, self.own_name if self.uri is None else self.uri)
        return [slug + self.alias.removeprefix(self.slug), aliases(slug, [named])[named]]

    @property
    def description(self) -> str:
        return f"{self.owner} / {self.own_name}: {self.about}".rstrip(": ")[:_LONGEST_DESCRIPTION]

    @cached_property
    def searchable(self) -> Searchable:
        arguments = self.adapted_schema["properties"].items()
        told = [
            f"{name} {each.get('enum', '')} {each.get('description', '')[:200]}" for name, each in arguments
        ]
        return Searchable(self.own_name, self.about, f"{self.slug} {self.owner}", " ".join(told))

    @property
    def source(self) -> Json:
        return {"connectionId": self.connection_id, "kind": self.kind, "name": self.own_name}

    @property
    def entry(self) -> Json:
        """As the tool list shows it."""
        return {
            "name": self.name,
            "alias": self.alias,
            "description": self.description,
            "inputSchema": self.input_schema,
            "app": self.source,
        }


def tool_of(connection: Connection, capability: pb.Capability, alias: str) -> Tool:
    """Raises `BeyondRepair`."""
    kind = KINDS[capability.kind]
    definition = jsontext.loads(capability.definition_json or b"{}")
    uri = capability.uri if capability.HasField("uri") else None
    original = _original_schema(kind, definition, uri)
    if len(capability.definition_json) <= _LARGEST_REWRITTEN:
        original = as_json_schema(original)
    adapted = adapt_schema(original)
    listed = with_fitting_names(adapted)
    reason_name = REASON
    while reason_name in listed["properties"]:
        reason_name += "_"
    visibility = as_object(as_object(definition.get("_meta")).get("ui")).get("visibility")
    if kind != "tool" or not isinstance(visibility, list):
        visibility = _EVERYONE
    return Tool(
        name=listed_name(connection.id, kind, named(capability).key),
        alias=alias,
        owner=_owner(connection),
        about=_about(capability, kind),
        own_schema=original,
        adapted_schema=adapted,
        input_schema={**listed, "properties": {**listed["properties"], reason_name: _REASON_SCHEMA}},
        renames_arguments=listed != adapted,
        connection_id=connection.id,
        kind=kind,
        own_name=capability.name,
        definition=definition,
        uri=uri,
        visibility=frozenset(who for who in _EVERYONE if who in visibility),
        reason_name=reason_name,
        arguments_schema=Schema(
            _with_any_scalars(original) if kind == "resourceTemplate" else original, fallback=adapted
        ),
    )


def named(capability: pb.Capability) -> Named:
    key = capability.uri if capability.HasField("uri") else capability.name
    return Named(KINDS[capability.kind], capability.name, key)


def _about(capability: pb.Capability, kind: str) -> str:
    action = {"tool": "", "prompt": "Gets a prompt. "}.get(kind, f"Reads {capability.uri}. ")
    return f"{action}{capability.description or capability.title}".rstrip()[:_LONGEST_DESCRIPTION]


def _owner(connection: Connection) -> str:
    """Most connections are named after their App, and the name is then given once."""
    is_same = connection.name.casefold() == connection.app_name.casefold()
    return connection.app_name if is_same else f"{connection.app_name} / {connection.name}"


def _original_schema(kind: str, definition: Json, uri: str | None) -> Any:
    if kind == "tool":
        return {} if definition.get("inputSchema") is None else definition["inputSchema"]
    properties: Json = {}
    required = []
    if kind == "resourceTemplate":
        for name, exploded, optional in templates.variables(uri or ""):
            properties[name] = (
                {"type": "array", "items": {"type": "string"}} if exploded else {"type": "string"}
            )
            required += [] if optional else [name]
    elif kind == "prompt" and isinstance(definition.get("arguments"), list):
        for argument in map(as_object, definition["arguments"]):
            if isinstance(argument.get("name"), str):
                name = argument["name"]
                about = argument.get("description")
                properties[name] = {"type": "string"} | (
                    {"description": about} if isinstance(about, str) else {}
                )
                required += [name] if argument.get("required") else []
    required = list(dict.fromkeys(required))
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _with_any_scalars(schema: Json) -> Json:
    """Whatever goes into a URI is text, so `7` is as good as `"7"`."""
    part = {"type": [*_SCALAR, "array"], "items": {"type": _SCALAR}}
    return {**schema, "properties": dict.fromkeys(schema["properties"], part)}
