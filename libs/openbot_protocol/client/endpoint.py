"""An App's address and credentials, and what its HTTP statuses prove."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

from multidict import CIMultiDict
from yarl import URL

from openbot_protocol import jsontext
from openbot_protocol.client.errors import (
    AppError,
    OutcomeUnknown,
    Refused,
    RemoteText,
    SessionEnded,
    Unauthorized,
)
from openbot_protocol.egress import Attempt, Egress, EgressError, Stream, redirect_target, same_origin
from openbot_protocol.egress.client import Guard, Socket
from openbot_protocol.errors import ClientError, with_cause
from openbot_protocol.wire import INVALID_REQUEST, UNSUPPORTED_VERSION, Json, as_object

_MAX_ERROR_BYTES = 256 << 10

# Proxies give 302, 303, 408, 424 and their own codes after the App may have acted.
_NOT_RUN = frozenset({301, 307, 308, *range(400, 432), 451}) - {408, 424}

# Many servers answer an unknown session with 400, where the specification says 404.
_ABOUT_THE_SESSION = re.compile(rb"session|not initialized|protocol.?version", re.IGNORECASE)
_TRANSPORT_CODES = (-32000, -32001, INVALID_REQUEST, UNSUPPORTED_VERSION)
_CHALLENGE_PARAMETER = re.compile(r'([\w-]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s,]*+)))?')


class Redirected(Refused):
    def __init__(self, status: int, target: URL) -> None:
        super().__init__(status, "The App has moved its endpoint. Try again, or verify the connection.")
        self.target = target


@dataclass(slots=True, repr=False)
class Endpoint:
    egress: Egress
    url: URL
    headers: CIMultiDict[str]
    guard: Guard | None
    large_turns: asyncio.Semaphore | None

    async def open(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None = None,
        attempt: Attempt | None = None,
        socket: Socket = "recent",
    ) -> Stream:
        merged = self.headers.copy()
        merged.update(headers)
        stream = await self.egress.open(method, url, merged, body, attempt or Attempt(self.guard), socket)
        stream.large_turns = self.large_turns
        return stream

    async def failure(self, stream: Stream, *, in_session: bool, is_call: bool = False) -> ClientError:
        """The error for a reply whose status is not 2xx."""
        status = stream.status
        if status in (401, 403) and (error := _unauthorized(stream)):
            return error
        if "Location" in stream.headers and status in ((301, 307, 308) if is_call else (301, 302, 307, 308)):
            return self._redirected(status, stream.headers["Location"])
        try:
            body = await stream.read(_MAX_ERROR_BYTES)
        except EgressError:
            body = b""
        return with_cause(_from_status(status, body, in_session), RemoteText(status, body))

    def _redirected(self, status: int, location: str) -> Refused:
        try:
            target = redirect_target(self.url, location)
        except EgressError as error:
            return with_cause(Refused(status, error.message), error)
        if same_origin(target, self.url):
            return Redirected(status, target)
        message = (
            "The App redirects to another site, which is not given its credentials. Connect to that site."
        )
        return with_cause(Refused(status, message), RemoteText(location))


def _from_status(status: int, body: bytes, in_session: bool) -> ClientError:
    if status not in _NOT_RUN:
        return OutcomeUnknown(f"The App answered with HTTP {status}.")
    reply = _json_object(body)
    code = as_object(reply.get("error")).get("code")
    if code == UNSUPPORTED_VERSION and not in_session:
        return AppError(reply["error"])
    if code is not None and code not in _TRANSPORT_CODES and reply.get("id") is not None:
        return AppError(reply["error"])
    if in_session and (status == 404 or code == UNSUPPORTED_VERSION):
        return SessionEnded(status)
    if in_session and status == 400 and _ABOUT_THE_SESSION.search(body):
        return SessionEnded(status)
    return Refused(status)


def _json_object(body: bytes) -> Json:
    try:
        return as_object(jsontext.loads(body))
    except ValueError:
        return {}


def _unauthorized(stream: Stream) -> Unauthorized | None:
    challenge = ", ".join(stream.headers.getall("WWW-Authenticate", ())).encode(errors="replace").decode()
    given = reversed(_CHALLENGE_PARAMETER.findall(challenge))
    parameters = {name.lower(): quoted or bare for name, quoted, bare in given}
    insufficient = parameters.get("error") == "insufficient_scope"
    if stream.status == 403 and not insufficient:
        return None
    return Unauthorized(stream.status, challenge, tuple(parameters.get("scope", "").split()), insufficient)
