"""Times and traces each request, under its route's template and never its URL."""

import time
from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from openbot_runtime.telemetry import metrics, tracing


def observed(app: ASGIApp) -> ASGIApp:
    return _Timed(_Traced(app) if tracing.is_on() else app)


class _Timed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def timing(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                metrics.HTTP_SECONDS.observe(time.perf_counter() - started, _route(scope), message["status"])
            return send(message)

        await self._app(scope, receive, timing)


class _Traced:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        def naming(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                span.update_name(_route(scope))
                span.set_attribute("http.response.status_code", message["status"])
            return send(message)

        parent = dict(scope["headers"]).get(b"traceparent", b"").decode("latin-1")
        with tracing.span("request", parent) as span:
            await self._app(scope, receive, naming)


def _route(scope: Scope) -> str:
    return getattr(scope.get("route"), "path", "other")
