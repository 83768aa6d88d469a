"""Users and their organizations."""

import unicodedata

from sqlmodel import select

from openbot.errors import UserConflict, UserNotFound
from openbot_authz.identity.tokens import hash_secret, issue_token, revoke
from openbot_authz.tables.identity import OrganizationRow, TokenRow, UserRow
from openbot_protos.authz.v1 import identity_pb2 as pb
from openbot_runtime.convert import to_message
from openbot_runtime.database import Tx
from openbot_runtime.ids import new_id, now

_ADMIN_TOKEN_NAME = "The operator's admin token"


def get_user(tx: Tx, user_id: str) -> UserRow:
    if user := tx.get(UserRow, user_id):
        return user
    raise UserNotFound(message="No user has this id.")


def show_user(tx: Tx, user: UserRow) -> pb.User:
    return to_message(user, pb.User, organization=tx.get_one(OrganizationRow, user.organization_id).name)


def add_user(
    tx: Tx, name: str, organization: str, role: str, email: str | None = None, external_id: str | None = None
) -> UserRow:
    """An `external_id` that is known gives its user, unchanged."""
    tx.lock("users")
    organization_id = _organization_named(tx, organization).id
    if external_id and (known := tx.exec(select(UserRow).filter_by(external_id=external_id)).first()):
        if known.organization_id != organization_id:
            message = "This externalId belongs to a user of another organization."
            raise UserConflict(message=message, reason="OtherOrganization")
        return known
    if email and tx.exec(select(UserRow.id).filter_by(email=email)).first():
        raise UserConflict(message="Another user has this email address.", reason="EmailTaken")
    user = UserRow(
        id=new_id(),
        organization_id=organization_id,
        name=name,
        email=email,
        external_id=external_id,
        role=role,
        created_at=now(),
    )
    tx.add(user)
    tx.flush()
    return user


def ensure_admin(tx: Tx, secret: str) -> None:
    """A new secret takes the place of the operator's last one. A revoked secret stays revoked."""
    tx.lock("users")
    if tx.exec(select(TokenRow.id).filter_by(secret_hash=hash_secret(secret))).first():
        return
    admin = tx.exec(select(UserRow).filter_by(platform_admin=True)).first()
    if admin is None:
        admin = add_user(tx, "Admin", "OpenBot", "admin")
        admin.platform_admin = True
    for earlier in tx.exec(select(TokenRow.id).filter_by(user_id=admin.id, name=_ADMIN_TOKEN_NAME)).all():
        revoke(tx, earlier)
    issue_token(tx, admin.id, _ADMIN_TOKEN_NAME, "full", secret=secret)


def _organization_named(tx: Tx, name: str) -> OrganizationRow:
    key = unicodedata.normalize("NFC", name).casefold()
    organization = tx.exec(select(OrganizationRow).filter_by(name_key=key)).first()
    if organization is None:
        organization = OrganizationRow(id=new_id(), name=name, name_key=key)
        tx.add(organization)
        tx.flush()
    return organization
