"""Which keys a service's data needs."""

from sqlmodel import Field, select

from openbot_runtime.database import Table, Tx
from openbot_runtime.sealing import Sealer
from openbot_runtime.settings import StartupError


class KeyInUse(Table, table=True):
    __tablename__ = "keys_in_use"

    id: bytes = Field(primary_key=True)


def check_keys(tx: Tx, sealer: Sealer) -> None:
    tx.lock("keys in use")
    in_use = set(tx.exec(select(KeyInUse.id)))
    if missing := in_use - set(sealer.key_ids):
        raise StartupError(
            f"The data is sealed with a key (id {min(missing).hex()}) that is not among the secret keys. "
            "Put that key back in OPENBOT_SECRET_KEYS, or in the data folder's secret-keys file."
        )
    if sealer.key_ids[0] not in in_use:
        tx.add(KeyInUse(id=sealer.key_ids[0]))
