"""Tokens and sessions. Only a secret's hash is stored."""

import hashlib
import secrets

from sqlmodel import col, or_, update

from openbot_authz.tables.identity import TokenRow
from openbot_runtime.database import Tx
from openbot_runtime.ids import new_id, now

_DAY_MS = 86_400_000


def hash_secret(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def new_secret() -> str:
    return f"obt_{secrets.token_urlsafe(32)}"


def issue_token(
    tx: Tx, user_id: str, name: str, access: str, *, days: float | None = None, secret: str | None = None
) -> tuple[TokenRow, str]:
    secret = secret or new_secret()
    token = TokenRow(
        id=new_id(),
        user_id=user_id,
        name=name,
        access=access,
        secret_hash=hash_secret(secret),
        expires_at=now() + int(days * _DAY_MS) if days else None,
        created_at=now(),
    )
    tx.add(token)
    return token, secret


def revoke(tx: Tx, token_id: str) -> None:
    with_its_sessions = or_(TokenRow.id == token_id, col(TokenRow.opened_with) == token_id)
    tx.exec(update(TokenRow).where(with_its_sessions).values(revoked=True))
