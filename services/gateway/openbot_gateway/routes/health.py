"""Probes."""

from openbot.errors import Unavailable
from openbot_gateway.parameters import TheHost
from openbot_gateway.routing import api_router

router = api_router("Health", prefix="")


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def check_readiness(host: TheHost) -> dict[str, str]:
    """The gateway can check callers, and is not shutting down."""
    if host.bus.draining.is_set():
        raise Unavailable(message="This gateway is shutting down.")
    await host.directory.policy()
    return {"status": "ok"}
