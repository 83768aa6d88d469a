"""A strict, scriptable OAuth provider on loopback.

with MockProvider() as provider, MockApp() as app:
    provider.protect(app)
    connection = connect(user, app)
    sign_in(user, connection)               # from tests.support.sign_in
    provider.expire_access_tokens()
    gate = provider.hold("/token")          # gates and faults are those of MockApp
"""

import base64
import hashlib
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode

from aiohttp import web

from tests.support.mock_app import MockApp, Seen


@dataclass
class Consent:
    """What one trip through the browser allowed, with all the tokens that came of it."""

    request: dict
    scopes: list[str]
    live: bool = True


@dataclass
class Client:
    secret: str | None = None
    registration: dict = field(default_factory=dict)


def form_of(seen: Seen) -> dict:
    return dict(parse_qsl(seen.body.decode()))


def _refusal(error: str, status: int = 400) -> web.Response:
    return web.json_response({"error": error, "error_description": "PROVIDER TEXT"}, status=status)


class MockProvider(MockApp):
    """It consents at once. Codes and refresh tokens work once, and using one again kills its grant."""

    def __init__(self, **options) -> None:
        super().__init__(**options)
        self.issuer = self.origin
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "registration_endpoint": f"{self.origin}/register",
            "revocation_endpoint": f"{self.origin}/revoke",
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post"],
            "authorization_response_iss_parameter_supported": True,
        }
        self.expires_in: float | None = 3600
        self.gives_refresh_token = lambda consent: True
        self.rotates_refresh_tokens = True
        self.reply = web.json_response
        """Makes the response from a token reply's fields."""
        self.clients: dict[str, Client] = {}
        self.access_tokens: dict[str, Consent] = {}
        self.issued: list[dict] = []
        self._consents: dict[str, Consent] = {}
        self._spent: set[str] = set()
        self.route(
            "GET", "/.well-known/oauth-authorization-server", lambda _: web.json_response(self.metadata)
        )
        self.route("POST", "/register", self._register)
        self.route("GET", "/authorize", self._authorize)
        self.route("POST", "/token", self._token)
        self.route("POST", "/revoke", self._revoke)

    def protect(self, app: MockApp, scopes=("calendar",), tool_scopes=None) -> dict:
        """Makes the App need a token with `scopes`. Gives its resource metadata, which a test may change."""
        path = "/.well-known/oauth-protected-resource/mcp"
        document = {
            "resource": app.url,
            "authorization_servers": [self.issuer],
            "scopes_supported": [*scopes],
        }

        def challenge(status, needed, error=""):
            header = f'Bearer {error}resource_metadata="{app.origin}{path}", scope="{" ".join(needed)}"'
            return web.Response(status=status, headers={"WWW-Authenticate": header})

        def check(seen):
            consent = self.access_tokens.get(seen.bearer)
            if consent is None or not consent.live:
                return challenge(401, scopes)
            needed = (tool_scopes or {}).get(seen.params.get("name"), [])
            lacking = set(needed) - set(consent.scopes)
            return challenge(403, needed, 'error="insufficient_scope", ') if lacking else None

        app.auth = check
        app.route("GET", path, lambda _: web.json_response(document))
        return document

    def expire_access_tokens(self) -> None:
        self.access_tokens.clear()

    def end_grants(self) -> None:
        """As when the user takes the hub's access away at the provider."""
        for consent in self._consents.values():
            consent.live = False

    def token_requests(self, grant_type: str) -> list[dict]:
        return [form for form in map(form_of, self.seen("/token")) if form["grant_type"] == grant_type]

    @property
    def exchanges(self) -> list[dict]:
        return self.token_requests("authorization_code")

    @property
    def refreshes(self) -> list[dict]:
        return self.token_requests("refresh_token")

    @property
    def revoked(self) -> set[str]:
        return {form_of(seen)["token"] for seen in self.seen("/revoke")}

    def _register(self, seen):
        has_secret = seen.message.get("token_endpoint_auth_method") != "none"
        client_id, client = (
            secrets.token_hex(8),
            Client(secrets.token_hex() if has_secret else None, seen.message),
        )
        self.clients[client_id] = client
        return web.json_response(
            {**seen.message, "client_id": client_id, "client_secret": client.secret}, status=201
        )

    def _authorize(self, seen):
        request = dict(seen.query)
        client = self.clients.get(request["client_id"])
        if client is None or request["code_challenge_method"] != "S256":
            return _refusal("invalid_client")
        if request["redirect_uri"] not in client.registration.get("redirect_uris", [request["redirect_uri"]]):
            return _refusal("invalid_request")
        code = secrets.token_urlsafe()
        self._consents[code] = Consent(request, request.get("scope", "").split())
        answer = {"code": code, "state": request["state"]}
        if self.metadata.get("authorization_response_iss_parameter_supported"):
            answer["iss"] = self.metadata["issuer"]
        return web.Response(
            status=302, headers={"Location": f"{request['redirect_uri']}?{urlencode(answer)}"}
        )

    def _client_id(self, seen, form) -> str | None:
        """None unless the client used exactly one method, and an advertised one."""
        client_id, secret = form.get("client_id"), form.get("client_secret")
        method = "client_secret_post" if secret else "none"
        if basic := seen.headers.get("Authorization"):
            if secret:
                return None
            client_id, secret = map(
                unquote, base64.b64decode(basic.removeprefix("Basic ")).decode().split(":")
            )
            method = "client_secret_basic"
        known = client_id in self.clients and self.clients[client_id].secret == secret
        return (
            client_id if known and method in self.metadata["token_endpoint_auth_methods_supported"] else None
        )

    def _token(self, seen):
        form = form_of(seen)
        if (client_id := self._client_id(seen, form)) is None:
            return _refusal("invalid_client", 401)
        given = form.get("code") or form["refresh_token"]
        consent = self._consents.get(given)
        if consent and given in self._spent:
            consent.live = False
        if consent is None or not consent.live or consent.request["client_id"] != client_id:
            return _refusal("invalid_grant")
        if form.get("resource") != consent.request.get("resource"):
            return _refusal("invalid_target")
        if "code" in form and not _proves(form, consent.request):
            return _refusal("invalid_grant")
        return self.reply(self._issue(consent, given, is_code="code" in form))

    def _issue(self, consent, given, is_code) -> dict:
        fields = {"access_token": f"access-{secrets.token_hex()}", "token_type": "Bearer"}
        self.access_tokens[fields["access_token"]] = consent
        if self.expires_in:
            fields["expires_in"] = self.expires_in
        if is_code or self.rotates_refresh_tokens:
            self._spent.add(given)
            if self.gives_refresh_token(consent):
                fields["refresh_token"] = f"refresh-{secrets.token_hex()}"
                self._consents[fields["refresh_token"]] = consent
        self.issued.append(fields)
        return fields

    def _revoke(self, seen):
        form = form_of(seen)
        if self._client_id(seen, form) is None:
            return _refusal("invalid_client", 401)
        if consent := self._consents.get(form["token"]) or self.access_tokens.get(form["token"]):
            consent.live = False
        return web.Response()


def _proves(form: dict, request: dict) -> bool:
    digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
    return digest.decode() == request["code_challenge"] and form["redirect_uri"] == request["redirect_uri"]
