"""What every source gives, and how several sources' results become one page."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Protocol

from openbot.models.index import IndexSource
from openbot_protocol.errors import ClientError
from openbot_protos.index.v1 import search_pb2 as pb

# A page ends early once its Cards pass this size.
PAGE_BYTES = 4 << 20


class SourceFailed(ClientError):
    """Its message becomes the source's issue."""


@dataclass(slots=True)
class Hit:
    position: str
    folded: str
    app: pb.IndexedApp
    resume: str = ""
    """The source's own cursor of the page that holds this hit."""


@dataclass(slots=True)
class Batch:
    """A source's next hits, in order. It has at least one unless `resume` is None."""

    hits: list[Hit]
    resume: str | None
    """The source's own cursor for what follows, or None at its end."""


class Source(Protocol):
    info: IndexSource

    async def search(self, query: str, after: str, resume: str, limit: int) -> Batch: ...

    async def get(self, card_url: str) -> pb.IndexedApp | None: ...


@dataclass
class Merged:
    rows: list[tuple[Hit, list[str]]] = field(default_factory=list)
    """Each App, as its first source has it, with the ids of all its sources."""
    after: str = ""
    resumes: dict[str, str] = field(default_factory=dict)
    """For each source that has more."""


def merge(batches: Mapping[str, Batch], limit: int, hidden: Set[str]) -> Merged:
    """`hidden` holds positions to pass over."""
    # Beyond the end of a batch that has a sequel, nobody knows yet what comes next.
    ends = [batch.hits[-1].position for batch in batches.values() if batch.resume is not None]
    horizon = min(ends, default=None)
    groups: dict[str, tuple[Hit, list[str]]] = {}
    for source_id, batch in batches.items():
        for hit in batch.hits:
            groups.setdefault(hit.position, (hit, []))[1].append(source_id)

    merged, size = Merged(), 0
    for position in sorted(groups):
        is_full = len(merged.rows) == limit or size >= PAGE_BYTES
        if (horizon is not None and position > horizon) or (is_full and position not in hidden):
            break
        merged.after = position
        if position not in hidden:
            merged.rows.append(groups[position])
            size += len(groups[position][0].app.entry.card_json)

    for source_id, batch in batches.items():
        resume = next((hit.resume for hit in batch.hits if hit.position > merged.after), batch.resume)
        if resume is not None:
            merged.resumes[source_id] = resume
    return merged
