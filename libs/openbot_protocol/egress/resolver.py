"""Resolves a name and gives aiohttp only the addresses that passed the check."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from aiohttp.abc import AbstractResolver, ResolveResult

from openbot_protocol.egress.addresses import PrivateHosts
from openbot_protocol.egress.errors import EgressError

Lookup = Callable[[str], Awaitable[Sequence[str]]]

# The event loop's own pool has a handful of threads, which a few slow name servers would fill.
_LOOKUP_THREADS = ThreadPoolExecutor(max_workers=64, thread_name_prefix="dns")


async def system_lookup(host: str) -> list[str]:
    found = await asyncio.get_running_loop().run_in_executor(
        _LOOKUP_THREADS, socket.getaddrinfo, host, None, socket.AF_UNSPEC, socket.SOCK_STREAM
    )
    return [str(address[0]) for *_, address in found]


class CheckedResolver(AbstractResolver):
    def __init__(self, private_hosts: PrivateHosts, lookup: Lookup, *, plain_http: bool) -> None:
        self._private_hosts = private_hosts
        self._lookup = lookup
        self._plain_http = plain_http

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        allowed = [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self._lookup(host)
            if self._private_hosts.allows(host, ip_address(address), plain_http=self._plain_http)
        ]
        if not allowed:
            raise EgressError("PlainHttp" if self._plain_http else "PrivateAddress")
        return allowed

    async def close(self) -> None:
        """There is nothing to release."""
