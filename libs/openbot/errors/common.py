"""Errors that any route can give, and those of executions."""

from typing import Literal, Self

from openbot.errors.base import OpenBotError
from openbot.models.base import AppRestriction, InputIssue


class InvalidInput(OpenBotError):
    """The request is malformed. `issues` says where."""

    status = 400
    issues: list[InputIssue]

    @classmethod
    def at(cls, path: str, message: str) -> Self:
        return cls(message=f"{path}: {message}", issues=[InputIssue(path=path, message=message)])


class AuthenticationRequired(OpenBotError):
    """The token or session is missing, expired or revoked."""

    status = 401


class Forbidden(OpenBotError):
    """The caller may not do this."""

    status = 403


class AppRestricted(OpenBotError):
    """This deployment blocks the App."""

    status = 403
    restriction: AppRestriction


class NotFound(OpenBotError):
    """The base of every 404. What belongs to someone else is not found either."""

    status = 404


class RouteNotFound(NotFound):
    """No route has this path."""


class ExecutionNotFound(NotFound):
    """The caller has no such execution."""


class ErrorRecordNotFound(NotFound):
    """No error has this id."""


class ConnectionNotFound(NotFound):
    """The caller has no such connection."""


class MethodNotAllowed(OpenBotError):
    """The path does not take this method."""

    status = 405


class ExecutionKeyConflict(OpenBotError):
    """The command key was used before with another body."""

    status = 409


class ExecutionConflict(OpenBotError):
    """The execution is not in a state that takes this decision."""

    status = 409
    reason: Literal["NotWaiting", "AttemptChanged", "AnswerNotAllowed", "Superseded"]


class TooLarge(OpenBotError):
    """The request is past a size limit."""

    status = 413


class RateLimited(OpenBotError):
    """The caller is past a limit. Try again after `retryAfter` seconds."""

    status = 429
    retry_after: int = 1


class InternalError(OpenBotError):
    """The hub failed. A platform admin can read the cause under `errorId`."""

    status = 500
    error_id: str

    @classmethod
    def recorded_as(cls, error_id: str) -> Self:
        message = f"The hub failed. A platform admin can read the cause at /v1/platform/errors/{error_id}."
        return cls(message=message, error_id=error_id)


class Unavailable(OpenBotError):
    """Part of the hub cannot be reached. A command may be sent again with the same key."""

    status = 503
