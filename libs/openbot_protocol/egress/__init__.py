"""Checked HTTP: the one way out to Apps, providers and other indexes."""

from openbot_protocol.egress.addresses import LOOPBACK, PrivateHosts, is_public
from openbot_protocol.egress.client import Attempt, Egress, Response, Stream
from openbot_protocol.egress.errors import EgressError, EgressReason
from openbot_protocol.egress.urls import redirect_target, same_origin

__all__ = [
    "LOOPBACK",
    "Attempt",
    "Egress",
    "EgressError",
    "EgressReason",
    "PrivateHosts",
    "Response",
    "Stream",
    "is_public",
    "redirect_target",
    "same_origin",
]
