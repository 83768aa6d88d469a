"""Discovery's findings and failures, in the service's own terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from openbot.errors import AppDiscoveryFailed
from openbot.models.drafts import DiscoveryIssue
from openbot_protocol.discovery import Candidate, DiscoveryError
from openbot_protos.connections.v1 import drafts_pb2 as pb
from openbot_runtime.convert import to_message
from openbot_runtime.directory import Directory


@contextmanager
def public_failures() -> Iterator[None]:
    try:
        yield
    except DiscoveryError as error:
        issues = [DiscoveryIssue(url=issue.url, message=issue.message) for issue in error.issues]
        raise AppDiscoveryFailed(message=error.message, reason=error.reason, issues=issues) from None


async def discovery_of(candidates: Sequence[Candidate], directory: Directory) -> pb.Discovery:
    shown = [
        to_message(
            {"card_url": each.card_url, "sources": each.sources, "notes": each.notes},
            pb.Candidate,
            card=each.card.document,
            endpoints=map(asdict, each.card.endpoints),
            restriction=await directory.restriction(each.card_url),
        )
        for each in candidates
    ]
    if len(shown) == 1:
        return pb.Discovery(single=pb.Discovery.Single(candidate=shown[0]))
    return pb.Discovery(multiple=pb.Discovery.Multiple(candidates=shown))


def candidates_in(discovery: pb.Discovery) -> Sequence[pb.Candidate]:
    return [discovery.single.candidate] if discovery.HasField("single") else discovery.multiple.candidates
