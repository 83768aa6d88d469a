"""Requests for approval, Grants and Rules."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from openbot.models.base import Command, Id, Input, JsonObject, Model, Timestamp

RequestStatus = Literal["pending", "allowed", "denied", "expired", "cancelled"]
Effect = Literal["allow", "deny"]
GrantScope = Literal["once", "chat", "lifetime"]


class ApprovalRequest(Model):
    """A call that needs a person's answer before it is sent."""

    id: str
    execution_id: str
    operation_id: str
    chat_id: str
    connection_id: str
    tool: str
    """The App's own name for it."""
    arguments: JsonObject
    reason: str | None = None
    """Why the agent wants the call, in its own words."""
    status: RequestStatus
    expires_at: Timestamp
    created_at: Timestamp
    answered_at: Timestamp | None = None
    answer_reason: str | None = None


class RequestAnswer(Command):
    """A person's answer to a request."""

    decision: Effect
    scope: GrantScope = "once"
    """`chat` and `lifetime` also save a Grant for the tool, whatever its arguments."""
    reason: Annotated[str, Field(max_length=4000)] | None = None
    """The agent is told this if the call is denied."""


class Grant(Model):
    """A lasting answer for one tool of one connection, whatever its arguments."""

    id: str
    connection_id: str
    tool: str
    effect: Effect
    scope: GrantScope
    chat_id: str | None = None
    lapsed: bool
    """The tool's definition or the endpoint has changed, so this allows nothing."""
    created_at: Timestamp


class NewRule(Input):
    """An answer in advance, for the calls that match."""

    connection_id: Id
    tool: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    """A glob of the App's own tool names."""
    arguments: JsonObject | None = None
    """A JSON Schema that the call's arguments must match."""
    effect: Effect


class Rule(Model):
    """Allows or denies the calls that match its glob and its schema."""

    id: str
    connection_id: str
    tool: str
    arguments: JsonObject | None = None
    effect: Effect
    lapsed: bool
    """The endpoint has changed, so this allows nothing."""
    created_at: Timestamp
