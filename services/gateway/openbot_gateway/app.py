"""Builds the gateway."""

import importlib
import pkgutil
from importlib.metadata import version

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from openbot_gateway import openapi, routes
from openbot_gateway.errors import routing_error
from openbot_gateway.view_sandbox import Sandbox
from openbot_runtime.host import Host


def create_app(host: Host) -> FastAPI:
    app = FastAPI(
        title="OpenBot Apps",
        version=version("openbot-apps"),
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: routing_error},
    )
    app.state.host = host
    app.state.sandbox = Sandbox(host.settings)
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        app.include_router(importlib.import_module(module.name).router)
    openapi.install(app)
    if host.settings.client_origins:
        # Without credentials: a client origin calls with bearer tokens, never with the hub's cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=host.settings.client_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Mcp-Session-Id", "Retry-After"],
        )
    return app
