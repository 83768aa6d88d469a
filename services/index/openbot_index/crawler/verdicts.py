"""The ways in which a check ends without listing its App."""

from collections.abc import Iterable
from typing import Literal

from openbot_protocol.discovery import DiscoveryError

Reason = Literal[
    "Restricted",
    "PrivateHost",
    "RobotsDisallowed",
    "NotPublic",
    "InvalidCard",
    "UnsupportedProtocol",
    "NotConnected",
    "NoIndex",
    "NotListed",
    "CardRemoved",
    "RobotsUnreachable",
    "CatalogUnreachable",
    "CardUnreachable",
    "TimedOut",
    "HubError",
]
State = Literal["Excluded", "Withdrawn", "Unconfirmed", "Failed"]

_STATES: dict[Reason, State] = {
    "NoIndex": "Withdrawn",
    "NotListed": "Withdrawn",
    "CardRemoved": "Withdrawn",
    "RobotsUnreachable": "Unconfirmed",
    "CatalogUnreachable": "Unconfirmed",
    "TimedOut": "Unconfirmed",
    "CardUnreachable": "Failed",
    "HubError": "Failed",
}
_MAX_ISSUES = 10


class NotIndexed(Exception):
    """`message` tells the publisher what to fix."""

    def __init__(self, reason: Reason, message: str, faults: Iterable[DiscoveryError] = ()) -> None:
        super().__init__(message)
        faults = list(faults)
        self.reason = reason
        self.message = message
        self.issues = list(dict.fromkeys(issue for fault in faults for issue in fault.issues))[:_MAX_ISSUES]
        self.cause: BaseException = faults[0] if faults else self

    @property
    def is_inconclusive(self) -> bool:
        """An entry stays as it is, and the check is tried again soon."""
        return _STATES.get(self.reason) in ("Unconfirmed", "Failed")

    def state(self, *, was_listed: bool) -> State:
        state = _STATES.get(self.reason, "Excluded")
        return "Excluded" if state == "Withdrawn" and not was_listed else state
