"""The root of the error tree. A class's name is its `_tag`, and its annotations are its JSON fields."""

from typing import Any, ClassVar, Literal, dataclass_transform, get_origin, get_type_hints

from pydantic import create_model

from openbot.models.base import Model

_BY_TAG: dict[str, type["OpenBotError"]] = {}
_BODIES: dict[type["OpenBotError"], type[Model]] = {}


@dataclass_transform(kw_only_default=True, eq_default=False)
class _WithFields(Exception):
    pass


class OpenBotError(_WithFields):
    """Raised by a service, carried over gRPC and HTTP, and raised again by the SDK."""

    status: ClassVar[int] = 500
    message: str

    def __init_subclass__(cls) -> None:
        _BY_TAG[cls.__name__] = cls

    def __init__(self, *, message: str, **fields: Any) -> None:
        super().__init__(message)
        vars(self).update(fields, message=message)

    @property
    def tag(self) -> str:
        return type(self).__name__

    def to_json(self) -> bytes:
        return (
            body_model(type(self)).model_validate({**vars(self), "tag": self.tag}).model_dump_json().encode()
        )


def body_model(error: type[OpenBotError]) -> type[Model]:
    """The JSON shape of an error."""
    if error not in _BODIES:
        _BODIES[error] = _make_body_model(error)
    return _BODIES[error]


def _make_body_model(error: type[OpenBotError]) -> type[Model]:
    fields: dict[str, Any] = {"tag": (Literal[error.__name__], ...)}
    for name, kind in get_type_hints(error, include_extras=True).items():
        if get_origin(kind) is not ClassVar:
            fields[name] = (kind, getattr(error, name, ...))
    return create_model(error.__name__, __base__=Model, __doc__=error.__doc__, **fields)


def error_from_json(body: dict[str, Any]) -> OpenBotError:
    """A tag that only a newer hub knows becomes a plain `OpenBotError`."""
    error = _BY_TAG.get(body["_tag"])
    if error is None:
        return OpenBotError(message=body["message"])
    fields = dict(iter(body_model(error).model_validate(body)))
    del fields["tag"]
    return error(**fields)
