"""Errors that are safe to show, and the private causes behind them."""

from typing import Generic, TypeVar

_T = TypeVar("_T")
_E = TypeVar("_E", bound=BaseException)

_CAUSE = "_openbot_private_cause"


class ClientError(Exception):
    """The root of this library's errors. Its message holds no URL, no secret and no remote text."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Redacted(Generic[_T]):
    """Holds a value that prints masked and cannot be pickled."""

    __slots__ = ("_value",)

    def __init__(self, value: _T) -> None:
        self._value = value

    def reveal(self) -> _T:
        """For a trusted error handler only. Encrypt the value before saving it."""
        return self._value

    def __repr__(self) -> str:
        return "<redacted>"

    def __reduce__(self) -> str:
        raise TypeError("A redacted value cannot be pickled or copied.")


def with_cause(error: _E, cause: BaseException) -> _E:
    """Keeps `cause` on `error`, where no traceback, log or `repr` prints it."""
    vars(error)[_CAUSE] = Redacted(cause)
    error.__cause__ = None
    error.__suppress_context__ = True
    return error


def error_cause(error: BaseException) -> Redacted[BaseException] | None:
    """The private details of `error`, if it has any. They may have a private cause of their own."""
    cause: Redacted[BaseException] | None = vars(error).get(_CAUSE)
    return cause
