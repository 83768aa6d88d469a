"""AES-GCM for what is stored: `version | key id | hash of its place | nonce | ciphertext`."""

import base64
import hashlib
import hmac
import os
from collections.abc import Sequence

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import SecretStr

from openbot_runtime.settings import StartupError

_VERSION = b"\x01"
_KEY_ID, _PLACE, _HEADER, _NONCE, _CIPHERTEXT = (
    slice(1, 5),
    slice(5, 21),
    slice(0, 21),
    slice(21, 33),
    slice(33, None),
)


def new_key() -> str:
    return base64.b64encode(os.urandom(32)).decode()


class Sealer:
    """The first key seals, and all of them open."""

    def __init__(self, keys: Sequence[SecretStr]) -> None:
        try:
            self._keys = [base64.b64decode(key.get_secret_value(), validate=True) for key in keys]
        except ValueError:
            self._keys = []
        if not self._keys or any(len(key) != 32 for key in self._keys):
            raise StartupError(
                "OPENBOT_SECRET_KEYS must hold base64 keys of 32 bytes. Make one with `openssl rand -base64 32`."
            )
        self.key_ids = [digest[:4] for digest in self.derive("key id")]
        self._ciphers = dict(zip(self.key_ids, map(AESGCM, self._keys), strict=True))

    def derive(self, purpose: str) -> list[bytes]:
        """One independent secret for each key."""
        return [hmac.digest(key, purpose.encode(), "sha256") for key in self._keys]

    def seal(self, plain: bytes, place: str) -> bytes:
        """`place` names the row and column, so that a value copied elsewhere does not open."""
        return self._encrypt(plain, _hash(place))

    def open(self, sealed: bytes, place: str) -> bytes:
        if sealed[_PLACE] != _hash(place):
            raise ValueError("this value was sealed for another row")
        return self._decrypt(sealed)

    def reseal(self, sealed: bytes) -> bytes:
        """The same value for the same place, under the first key."""
        if sealed[_KEY_ID] == self.key_ids[0]:
            return sealed
        return self._encrypt(self._decrypt(sealed), sealed[_PLACE])

    def _encrypt(self, plain: bytes, place_hash: bytes) -> bytes:
        key_id, nonce = self.key_ids[0], os.urandom(12)
        header = _VERSION + key_id + place_hash
        return header + nonce + self._ciphers[key_id].encrypt(nonce, plain, header)

    def _decrypt(self, sealed: bytes) -> bytes:
        cipher = self._ciphers[sealed[_KEY_ID]]
        return cipher.decrypt(sealed[_NONCE], memoryview(sealed)[_CIPHERTEXT], sealed[_HEADER])


def _hash(place: str) -> bytes:
    return hashlib.blake2b(place.encode(), digest_size=16).digest()
