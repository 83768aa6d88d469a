"""What a mock App has seen, and how a test holds or spoils its replies."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from aiohttp import web

from tests.support.mock_app import background

WAIT_SECONDS = 30


@dataclass
class Seen:
    """One HTTP request. `message` is its JSON-RPC message, or empty."""

    http_method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    message: dict
    client_port: int

    @property
    def method(self) -> str | None:
        return self.message.get("method")

    @property
    def params(self) -> dict:
        return self.message.get("params") or {}

    @property
    def arguments(self) -> dict:
        return self.params.get("arguments") or {}

    @property
    def bearer(self) -> str | None:
        return self.headers.get("Authorization", "").removeprefix("Bearer ") or None

    def is_for(self, target: str) -> bool:
        """`target` is a tool or prompt name, a resource URI, an MCP or HTTP method, or a path."""
        names = (self.params.get("name"), self.params.get("uri"), self.method, self.http_method, self.path)
        return target in names


class Gate:
    """Holds calls inside the App, which has by then counted them as run."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.arrived = 0
        self._changed = threading.Condition()
        self._open = asyncio.Event()

    def wait_arrived(self, count: int = 1) -> None:
        with self._changed:
            reached = self._changed.wait_for(lambda: self.arrived >= count, WAIT_SECONDS)
        assert reached, f"{self.arrived} of {count} calls reached {self.target}"

    def release(self) -> None:
        """Lets held and later calls through."""
        background.loop().call_soon_threadsafe(self._open.set)

    async def pass_through(self) -> None:
        with self._changed:
            self.arrived += 1
            self._changed.notify_all()
        await self._open.wait()


@dataclass
class Fault:
    target: str
    times: float
    after_running: bool
    reply: Callable[[Seen], web.StreamResponse | None]
    """Giving None cuts the connection."""


class Script:
    def __init__(self) -> None:
        self.requests: list[Seen] = []
        self._ran: list[Seen] = []
        self._changed = threading.Condition()
        self._gates: list[Gate] = []
        self._faults: list[Fault] = []

    def calls(self, name: str | None = None) -> list[Seen]:
        """The tool calls that the App ran. Refused ones are only in `requests`."""
        return [seen for seen in self._ran if seen.method == "tools/call" and (not name or seen.is_for(name))]

    def seen(self, target: str) -> list[Seen]:
        return [seen for seen in self.requests if seen.is_for(target)]

    def wait_for(self, target: str, count: int = 1) -> list[Seen]:
        """Waits until `count` requests for `target` have arrived, counting from the App's start."""
        with self._changed:
            reached = self._changed.wait_for(lambda: len(self.seen(target)) >= count, WAIT_SECONDS)
        assert reached, f"{len(self.seen(target))} of {count} requests for {target} arrived"
        return self.seen(target)

    def hold(self, target: str) -> Gate:
        self._gates.append(gate := Gate(target))
        return gate

    def answer_next(self, target, status, *, body=b"", headers=None, times=1, after_running=False) -> None:
        """Gives this HTTP reply in place of the real one. `times` may be `math.inf`."""

        def reply(_):
            return web.Response(status=status, body=body, headers=headers)

        self.script_next(target, reply, times=times, after_running=after_running)

    def drop_next(self, target, *, times=1) -> None:
        """Runs the request, then cuts the connection with no reply."""
        self.script_next(target, lambda _: None, times=times, after_running=True)

    def script_next(self, target, reply, *, times=1, after_running=False) -> None:
        """`reply(seen)`, which may be async, gives an aiohttp response, or None to cut the connection."""
        self._faults.append(Fault(target, times, after_running, reply))

    def heal(self) -> None:
        """Forgets the faults that are left, and opens every gate."""
        self._faults.clear()
        while self._gates:
            self._gates.pop().release()

    def record(self, seen: Seen) -> None:
        with self._changed:
            self.requests.append(seen)
            self._changed.notify_all()

    def take_fault(self, seen: Seen) -> Fault | None:
        for fault in self._faults:
            if fault.times > 0 and seen.is_for(fault.target):
                fault.times -= 1
                return fault
        return None

    async def begin_running(self, seen: Seen) -> None:
        self._ran.append(seen)
        for gate in list(self._gates):
            if seen.is_for(gate.target):
                await gate.pass_through()
