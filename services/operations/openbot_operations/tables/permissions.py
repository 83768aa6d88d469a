"""Grants and Rules."""

from typing import ClassVar

from sqlalchemy import Index
from sqlmodel import Field

from openbot_protos.operations.v1.organization_rules_pb2 import OrganizationRule
from openbot_runtime.database import Table, partial_index
from openbot_runtime.encryption.columns import Sealed


class Permission(Table):
    """What Grants and Rules share."""

    id: str = Field(primary_key=True)
    user_id: str
    connection_id: str
    effect: str
    endpoint_id: str
    # Set once a change has been seen, so that changing back does not bring an allow to life.
    lapsed: bool = False
    sealed_tool: bytes
    created_at: int

    tool: ClassVar[Sealed[str]] = Sealed(str, "{id} tool")

    def has_lapsed(self, endpoint_id: str) -> bool:
        """A deny never lapses."""
        return self.effect == "allow" and (self.lapsed or self.endpoint_id != endpoint_id)


class GrantRow(Permission, table=True):
    __tablename__ = "grants"
    __table_args__ = (
        Index("grants_by_user", "user_id", "id"),
        Index("grants_by_tool", "user_id", "listed_name", "chat_id"),
        partial_index("grants_by_chat", "chat_id", where="chat_id IS NOT NULL"),
    )

    listed_name: str
    definition_id: str
    chat_id: str | None = Field(default=None, foreign_key="chats.id", ondelete="CASCADE")
    # Set if it was given to a view's call: the agent that relayed the call, or "" for the user.
    view_of: str | None = None


class RuleRow(Permission, table=True):
    __tablename__ = "rules"
    __table_args__ = (Index("rules_by_connection", "user_id", "connection_id"),)

    sealed_arguments: bytes | None = None
    # The connection's when the Rule was made, so that readable names still work once it has another.
    slug: str | None = None

    arguments_json: ClassVar[Sealed[bytes]] = Sealed(bytes, "{id} arguments", "sealed_arguments")


class OrganizationRuleRow(Table, table=True):
    """Never changed, so a node that has opened one need not open it again."""

    __tablename__ = "organization_rules"
    __table_args__ = (Index("organization_rules_by_organization", "organization_id", "id"),)

    id: str = Field(primary_key=True)
    organization_id: str
    sealed_rule: bytes

    rule: ClassVar[Sealed[OrganizationRule]] = Sealed(OrganizationRule, "{id} organization rule")
