"""Where a search stands between two pages."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints

from openbot.errors import IndexInputInvalid
from openbot.models.index import IndexSource
from openbot_protocol import jsontext


class Cursor(BaseModel):
    """It is not signed: a forged one shows only what is public anyway."""

    search: str
    after: Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")] = ""
    resumes: dict[str, str]
    """The own cursor of each source that has more."""
    failed: list[str] = []
    """A source that missed a page stays out, since its earlier Apps could no longer be put in order."""

    @classmethod
    def open(cls, encoded: str, query: str, sources: Sequence[IndexSource]) -> Self:
        described = jsontext.dumps([query, [(source.id, source.url) for source in sources]])
        search = hashlib.blake2b(described, digest_size=8).hexdigest()
        if not encoded:
            return cls(search=search, resumes={source.id: "" for source in sources})
        try:
            cursor = cls.model_validate_json(base64.urlsafe_b64decode(encoded + "=="))
        except ValueError:
            raise IndexInputInvalid(
                message="The cursor is not valid. Use the nextCursor of the page before."
            ) from None
        if cursor.search != search:
            raise IndexInputInvalid(
                message="The search or its sources changed between pages. Start again from the first page."
            )
        return cursor

    def encode(self) -> str:
        return (
            base64.urlsafe_b64encode(self.model_dump_json(exclude_defaults=True).encode())
            .decode()
            .rstrip("=")
        )
