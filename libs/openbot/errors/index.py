"""Errors of the App Index."""

from openbot.errors.base import OpenBotError
from openbot.errors.common import NotFound
from openbot.models.base import AppRestriction
from openbot.models.index import SourceIssue


class IndexInputInvalid(OpenBotError):
    """The input is not valid, or the search or its sources changed between pages."""

    status = 400


class IndexRestricted(OpenBotError):
    """This deployment blocks the App."""

    status = 403
    restriction: AppRestriction


class IndexNotFound(NotFound):
    """The App or the source is not in the index."""


class IndexUnavailable(OpenBotError):
    """No source could be read."""

    status = 503
    issues: list[SourceIssue]
