"""The sample App's own OAuth provider. It has one account, and asks for no password."""

import html
import secrets
import time
from urllib.parse import parse_qsl

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

CONSENT_PATH = "/consent"

_SCOPES = ["calendar"]
_CODE_SECONDS = 300
_TOKEN_SECONDS = 3600
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Sample Calendar</title>
<body style="font: 1rem/1.5 system-ui; max-width: 26rem; margin: 4rem auto; padding: 0 1rem">
<h1>Sample Calendar</h1>
<p><strong>{client}</strong> would like to read and change your calendar.</p>
<form method="post">
  <button name="decision" value="allow">Allow</button>
  <button name="decision" value="deny">Deny</button>
</form>
"""


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """The mcp SDK serves the OAuth endpoints and checks their requests. This keeps the records."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self.settings = AuthSettings.model_validate(
            {
                "issuer_url": origin,
                "resource_server_url": f"{origin}/mcp",
                "required_scopes": _SCOPES,
                "validate_token_resource": True,
                "client_registration_options": ClientRegistrationOptions(
                    enabled=True, default_scopes=_SCOPES
                ),
                "revocation_options": RevocationOptions(enabled=True),
            }
        )
        self._clients: dict[str, Client] = {}
        self._asked: dict[str, tuple[Client, AuthorizationParams]] = {}
        self._codes: dict[str, AuthorizationCode] = {}
        self._access_tokens: dict[str, AccessToken] = {}
        self._refresh_tokens: dict[str, RefreshToken] = {}

    async def consent(self, request: Request) -> Response:
        """The page at `CONSENT_PATH`, and its form."""
        request_id = request.query_params.get("request", "")
        if request_id not in self._asked:
            return PlainTextResponse("This request has been answered already. Begin again.", 404)
        client, params = self._asked[request_id]
        if request.method != "POST":
            return HTMLResponse(_PAGE.format(client=html.escape(client.client_name or "An application")))

        del self._asked[request_id]
        allowed = ("decision", "allow") in parse_qsl((await request.body()).decode(errors="replace"))
        answer = {"code": self._new_code(client, params)} if allowed else {"error": "access_denied"}
        back = construct_redirect_uri(
            str(params.redirect_uri), state=params.state, iss=self._origin, **answer
        )
        return RedirectResponse(back, 303)

    async def get_client(self, client_id: str) -> Client | None:
        return self._clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self._clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        request_id = secrets.token_urlsafe()
        self._asked[request_id] = client, params
        return f"{self._origin}{CONSENT_PATH}?request={request_id}"

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        return self._codes.get(authorization_code)

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        del self._codes[authorization_code.code]
        return self._new_tokens(authorization_code)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        return self._refresh_tokens.get(refresh_token)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        del self._refresh_tokens[refresh_token.token]
        return self._new_tokens(refresh_token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self._access_tokens.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self._access_tokens.pop(token.token, None)
        self._refresh_tokens.pop(token.token, None)

    def _new_code(self, client: Client, params: AuthorizationParams) -> str:
        code = secrets.token_urlsafe()
        self._codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            scopes=params.scopes or _SCOPES,
            expires_at=time.time() + _CODE_SECONDS,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return code

    def _new_tokens(self, grant: AuthorizationCode | RefreshToken) -> OAuthToken:
        rights = grant.model_dump(include={"client_id", "scopes", "resource"})
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._access_tokens[access] = AccessToken(
            token=access, expires_at=int(time.time()) + _TOKEN_SECONDS, **rights
        )
        self._refresh_tokens[refresh] = RefreshToken(token=refresh, **rights)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=_TOKEN_SECONDS)
