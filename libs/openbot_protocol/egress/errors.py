"""Why a request failed, and whether it had left."""

from typing import Literal

from openbot_protocol.errors import ClientError

EgressReason = Literal[
    "InvalidUrl",
    "InvalidHeader",
    "PrivateAddress",
    "PlainHttp",
    "UnknownHost",
    "Unreachable",
    "Tls",
    "Timeout",
    "TooLarge",
    "TooManyRedirects",
    "Broken",
]

_MESSAGES: dict[EgressReason, str] = {
    "InvalidUrl": "The address is not an HTTPS URL with a host and no user name or password. Check it.",
    "InvalidHeader": "A request header holds a line break or a control character. Enter its value again.",
    "PrivateAddress": (
        "The address is on a private network. To allow it, the operator lists it in OPENBOT_PRIVATE_HOSTS."
    ),
    "PlainHttp": (
        "The address uses plain HTTP. Use HTTPS, or have the operator list it in OPENBOT_PRIVATE_HOSTS."
    ),
    "UnknownHost": "The host name could not be found. Check the address.",
    "Unreachable": "The server could not be reached. Check the address, or try again later.",
    "Tls": "The server's TLS certificate or handshake was not accepted. Its operator has to fix that.",
    "Timeout": "The server did not answer in time. Try again later.",
    "TooLarge": "The server's reply is too large.",
    "TooManyRedirects": "The server redirected too many times. Check the address.",
    "Broken": "The connection broke before a whole reply arrived.",
}


class EgressError(ClientError):
    """`sent` is false only if no byte of the request can have reached the server."""

    def __init__(self, reason: EgressReason, *, sent: bool = False, message: str | None = None) -> None:
        super().__init__(message or _MESSAGES[reason])
        self.reason = reason
        self.sent = sent


def too_large(max_bytes: int) -> EgressError:
    limit = f"{max_bytes >> 20} MiB" if max_bytes % (1 << 20) == 0 else f"{max_bytes} bytes"
    return EgressError("TooLarge", sent=True, message=f"The server's reply is over the limit of {limit}.")
