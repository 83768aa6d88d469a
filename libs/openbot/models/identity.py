"""Users, organizations and tokens."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from openbot.models.base import Input, Model, Name, Timestamp

Role = Literal["member", "admin"]
Access = Literal["agent", "full"]
Email = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, to_lower=True, max_length=254, pattern=r"^[^@\s\x00]+@[^@\s\x00]+$"
    ),
]


class User(Model):
    id: str
    organization_id: str
    organization: str
    name: str
    email: str | None = None
    external_id: str | None = None
    role: Role
    platform_admin: bool
    disabled: bool
    created_at: Timestamp


class Organization(Model):
    id: str
    name: str


class Token(Model):
    id: str
    name: str
    access: Access
    expires_at: Timestamp | None = None
    created_at: Timestamp


class Me(Model):
    user: User
    organization: Organization
    signed_in_with: Literal["token", "session"]
    token: Token


class NewUser(Input):
    name: Name
    organization: Name
    """A name. The organization is made on first use."""
    email: Email | None = None
    """Lets this person in through OpenID Connect."""
    role: Role = "member"
    external_id: Name | None = None
    """Your own id for the user. Sending it again gives the same user, with a new token."""


class CreatedUser(Model):
    user: User
    secret: str
    """A `full` token. It is shown only here."""


class NewToken(Input):
    name: Name
    access: Access = "agent"
    """An `agent` token can use tools, but can never widen its own reach."""
    expires_in_days: Annotated[float, Field(gt=0, le=36_500)] | None = None


class NewUserToken(NewToken):
    name: Name = "Made by an admin"
    access: Access = "full"


class CreatedToken(Model):
    token: Token
    secret: str
    """It is shown only here."""
