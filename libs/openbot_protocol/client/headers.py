"""The headers by which a 2026 request mirrors its body. The mcp SDK is loaded only for the rare cases."""

import re

from openbot_protocol import jsontext
from openbot_protocol.wire import Json

_PLAIN = re.compile(r"\w[!-~]*", re.ASCII)


def name_header(name: str) -> str:
    if _PLAIN.fullmatch(name):
        return name
    from mcp.shared.inbound import encode_header_value

    return encode_header_value(name)


def mirrors_arguments(input_schema: object) -> bool:
    return b'"x-mcp-header"' in jsontext.dumps(input_schema)


def annotation_fault(input_schema: object) -> str | None:
    if not mirrors_arguments(input_schema):
        return None
    from mcp.shared.inbound import find_invalid_x_mcp_header

    return find_invalid_x_mcp_header(input_schema)


def param_headers(input_schema: object, arguments: Json) -> dict[str, str]:
    if not mirrors_arguments(input_schema):
        return {}
    from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

    return mcp_param_headers(x_mcp_header_map(input_schema), arguments)
