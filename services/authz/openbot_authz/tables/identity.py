from sqlalchemy import Index
from sqlmodel import Field

from openbot_runtime.database import Table


class OrganizationRow(Table, table=True):
    __tablename__ = "organizations"

    id: str = Field(primary_key=True)
    name: str
    # The name with its case folded, so that "Acme" and "ACME" are one organization.
    name_key: str = Field(unique=True)


class UserRow(Table, table=True):
    __tablename__ = "users"

    id: str = Field(primary_key=True)
    organization_id: str = Field(foreign_key="organizations.id")
    name: str
    email: str | None = Field(default=None, unique=True)
    external_id: str | None = Field(default=None, unique=True)
    role: str = "member"
    platform_admin: bool = False
    disabled: bool = False
    created_at: int


class TokenRow(Table, table=True):
    """A bearer token, or a browser's session."""

    __tablename__ = "tokens"
    __table_args__ = (Index("tokens_by_user", "user_id", "id"),)

    id: str = Field(primary_key=True)
    user_id: str = Field(foreign_key="users.id")
    name: str
    access: str
    secret_hash: bytes = Field(unique=True)
    session: bool = False
    # The token that a session was opened with. The session ends with it.
    opened_with: str | None = Field(default=None, index=True)
    revoked: bool = False
    expires_at: int | None = None
    created_at: int


class SettingsRow(Table, table=True):
    __tablename__ = "settings"

    # `platform`, or an organization's id.
    owner: str = Field(primary_key=True)
    sealed: bytes
