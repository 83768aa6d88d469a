"""Errors of Turns, views and Code Mode."""

from typing import Literal

from openbot.errors.base import OpenBotError
from openbot.errors.common import NotFound


class ModelNotConfigured(OpenBotError):
    """The hub has no model of its own."""

    status = 409


class AppViewUnavailable(OpenBotError):
    """The view cannot be opened, or has ended. The call's text result is still there."""

    status = 409
    reason: Literal["NoView", "NoResult", "Unreadable", "Closed", "Expired", "Outdated"]


class AppViewNotFound(NotFound):
    """The caller has no such view."""


class CodeRunNotFound(NotFound):
    """The caller has no such program."""
