"""Why no App was found, and why values do not fit an endpoint."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from openbot_protocol.errors import ClientError

DiscoveryReason = Literal[
    "InvalidAddress",
    "AddressRefused",
    "Unreachable",
    "NoCard",
    "InvalidCard",
    "NoEndpoint",
    "LimitExceeded",
]


@dataclass(frozen=True, slots=True)
class Issue:
    """What was wrong with one document."""

    url: str
    message: str


class DiscoveryError(ClientError):
    """Of the reasons, only `Unreachable` says nothing about the App and may pass by itself."""

    def __init__(self, reason: DiscoveryReason, message: str, issues: Iterable[Issue] = ()) -> None:
        super().__init__(message)
        self.reason = reason
        self.issues = tuple(issues)

    def at(self, url: object) -> "DiscoveryError":
        """Names the document that this error is about."""
        self.issues = (Issue(str(url), self.message),)
        return self


class InvalidValues(ClientError):
    """The message names keys and never quotes a value."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{key} {fault}." for key, fault in faults.items()))
        self.keys = list(faults)
