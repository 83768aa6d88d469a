"""Errors of signing in to an App."""

from typing import Literal

from openbot.errors.base import OpenBotError
from openbot.errors.common import NotFound


class AuthorizationFlowNotFound(NotFound):
    """The caller has no such sign-in flow."""


class ProofRequired(OpenBotError):
    """Only the browser that came back from the provider can complete the flow."""

    status = 403


class AuthorizationConflict(OpenBotError):
    """The flow cannot be completed: the browser has not come back yet, or the flow has ended."""

    status = 409
    reason: Literal["NotReceived", "Ended"]


class SettingsUnavailable(OpenBotError):
    """The platform's settings cannot be read just now."""

    status = 503
