"""oidc-provider-mock, on loopback."""

import warnings
from contextlib import contextmanager
from operator import attrgetter

import flask
import httpx
import pytest
from authlib.oauth2 import OAuth2Request

with warnings.catch_warnings(record=True):
    import oidc_provider_mock
    from oidc_provider_mock._app import OpenIDCode


@contextmanager
def oidc_provider(*auth_methods):
    """Gives an HTTP client of a provider that offers these ways to send a secret, and takes only the first."""
    with pytest.MonkeyPatch.context() as patch:
        if "get_client_claims" not in vars(OpenIDCode):
            _fit_to_authlib(patch)
        with (
            oidc_provider_mock.run_server_in_thread(require_nonce=True) as server,
            httpx.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False) as client,
        ):
            _restrict(server.app, auth_methods)
            yield client


def _restrict(app, auth_methods):
    @app.before_request
    def refuse_other_methods():
        used = "client_secret_basic" if flask.request.authorization else "client_secret_post"
        if flask.request.path.endswith("/token") and used != auth_methods[0]:
            return {"error": "invalid_client"}, 401
        return None

    @app.after_request
    def advertise(response):
        if flask.request.path.endswith("/openid-configuration"):
            return flask.jsonify({**response.json, "token_endpoint_auth_methods_supported": auth_methods})
        return response


def _fit_to_authlib(patch):
    """The mock's last release for Python 3.11 uses names that authlib has since moved."""
    for name in ("redirect_uri", "data"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    patch.setattr(OpenIDCode, "get_client_claims", lambda self, _: {"iss": self.get_jwt_config(None)["iss"]})
    patch.setattr(OpenIDCode, "resolve_client_private_key", lambda self, _: self.get_jwt_config(None)["key"])
