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
    """A person, who belongs to one organization."""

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
    """A group of users who share read rules."""

    id: str
    name: str


class Token(Model):
    """A token, without its secret."""

    id: str
    name: str
    access: Access
    expires_at: Timestamp | None = None
    created_at: Timestamp


class Me(Model):
    """Who is calling, and how."""

    user: User
    organization: Organization
    signed_in_with: Literal["token", "session"]
    token: Token


class NewUser(Input):
    """A person to add."""

    name: Name
    organization: Name
    """A name. The organization is made on first use."""
    email: Email | None = None
    """Lets this person in through OpenID Connect."""
    role: Role = "member"
    external_id: Name | None = None
    """Your own id for the user. Sending it again gives the same user, with a new token."""


class CreatedUser(Model):
    """A user, with a new token."""

    user: User
    secret: str
    """A `full` token. It is shown only here."""


class NewToken(Input):
    """A token to make for the caller."""

    name: Name
    access: Access = "agent"
    """An `agent` token can use tools, but can never widen its own reach."""
    expires_in_days: Annotated[float, Field(gt=0, le=36_500)] | None = None


class NewUserToken(NewToken):
    """A token that a platform admin makes for a user."""

    name: Name = "Made by an admin"
    access: Access = "full"


class CreatedToken(Model):
    """A new token, with its secret."""

    token: Token
    secret: str
    """It is shown only here."""
