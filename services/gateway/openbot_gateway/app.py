"""Builds the gateway."""

import importlib
import pkgutil
import warnings
from importlib.metadata import version

from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from openbot_gateway import routes
from openbot_gateway.http.errors import routing_error
from openbot_gateway.http.observing import observed
from openbot_gateway.http.replies import BoundedReplies
from openbot_gateway.http.routing import HotRoutesFirst
from openbot_gateway.openapi import document
from openbot_gateway.pages.view_sandbox import Sandbox
from openbot_runtime.host import Host


def create_app(host: Host) -> ASGIApp:
    # FastAPI causes this warning, and hides it while it makes a route. Our models are built later, on first use.
    warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)
    api = FastAPI(
        title="OpenBot Apps",
        version=version("openbot-apps"),
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: routing_error},
    )
    api.state.host = host
    api.state.sandbox = Sandbox(host.settings)
    for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}."):
        if not module.ispkg:
            # `include_router` would build every route a second time, during the first request.
            api.routes.extend(importlib.import_module(module.name).router.routes)
    document.install(api)

    app: ASGIApp = BoundedReplies(HotRoutesFirst(api))
    if host.settings.client_origins:
        # Without credentials: a client origin calls with bearer tokens, never with the hub's cookie.
        app = CORSMiddleware(
            app,
            allow_origins=host.settings.client_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["ETag", "Mcp-Session-Id", "Retry-After", "WWW-Authenticate"],
        )
    return observed(app)
