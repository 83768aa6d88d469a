"""Users who keep working through faults, as a careful client does: by sending the same request again."""

import itertools
import random
import threading
import time
from contextlib import suppress

import httpx

from openbot_runtime.ids import now
from tests.chaos.record import Window, Write
from tests.support import sign_in
from tests.support.calls import add_rule, new_chat, tools
from tests.support.connections import availability, manual_creation, path_of, verified
from tests.support.users import User, key

PATIENCE_SECONDS = 120


class _AnyGateway(httpx.HTTPTransport):
    def __init__(self, ports):
        super().__init__(verify=False, limits=httpx.Limits(max_connections=None))
        self._ports = itertools.cycle(ports)

    def handle_request(self, request):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            request.url = request.url.copy_with(port=next(self._ports))
            with suppress(httpx.TransportError):
                response = super().handle_request(request)
                response.read()
                if response.status_code != 503:
                    return response
            time.sleep(0.2)
        raise TimeoutError(f"the hub stayed unavailable for {request.method} {request.url.path}")


class Person(User):
    def __init__(self, hub, record):
        super().__init__(hub.url, hub.new_user().token)
        ports = [gateway.port for gateway in hub.replicas["gateway"]]
        self.http = httpx.Client(
            base_url=hub.url, headers=self.http.headers, timeout=45, transport=_AnyGateway(ports)
        )
        self.record = record
        self.chat = new_chat(self)
        # The tool of each connection that writers should use now.
        self.targets = {}

    def command(self, method, path, **fields):
        execution_id = super().command(method, path, **fields)
        self.record.other_work[execution_id] = None
        return execution_id

    def add(self, app):
        body = manual_creation(app)
        connection = self.post("/v1/connections/manual", {**body, "headers": {"X-Connection": body["id"]}})
        add_rule(self, connection)
        return connection

    def offer(self, connection):
        for tool in tools(self, self.chat):
            if tool.get("app", {}).get("connectionId") == connection["id"]:
                self.targets = {**self.targets, connection["id"]: tool["name"]}

    def write(self, dice):
        if not self.targets:
            return time.sleep(0.1)
        connection, tool = dice.choice(sorted(self.targets.items()))
        body = {"commandKey": (text := key()), "name": tool, "arguments": {"text": text}}
        state = self.post(f"/v1/chats/{self.chat}/tool-calls", body, wait=2)
        self.record.writes.append(write := Write(text, connection, state["executionId"]))
        if state["status"] == "outcome_unknown" and dice.random() < 0.5:
            path = f"/v1/executions/{write.execution_id}"
            decision = {"commandKey": key(), "attempt": self.get(path)["attempt"], "answer": "retry"}
            write.retries_decided += self.http.post(f"{path}/decisions", json=decision).is_success
        return None

    def connect_and_remove(self, app, pause):
        connection = self.add(app)
        verified(self, connection)
        self.offer(connection)
        pause(2)
        self.record.windows.append(closing := Window(now(), connection=connection["id"]))
        removal = self.command("DELETE", path_of(connection))
        while (status := self.settled(removal)["status"]) not in ("completed", "failed"):
            pass
        assert status == "completed"
        self.record.closed_at[connection["id"]], closing.end = len(app.requests), now()
        self.record.faults["removal"] += 1
        # Writers go on trying for a moment, which is what could break the promise.
        pause(0.5)
        self.targets = {other: tool for other, tool in self.targets.items() if other != connection["id"]}

    def keep_signed_in(self, connection, provider, dice, pause):
        """A fault may spoil a flow or a refresh. The person then just signs in again."""
        step = dice.choice(["expiry", "expiry", "refresh", "sign-out"])
        with suppress(AssertionError, httpx.TransportError):
            if availability(self, connection) != "Available":
                step = "sign-in"
                self.record.windows.append(closing := Window(now(), connection=connection["id"]))
                sign_in.sign_in(self, connection)
                closing.end = now()
                self.offer(connection)
            elif step == "expiry":
                provider.expire_access_tokens()
            elif step == "refresh":
                sign_in.refresh(self, connection)
            else:
                self.record.windows.append(closing := Window(now(), connection=connection["id"]))
                sign_in.sign_out(self, connection)
                closing.end = now()
            self.record.faults[step] += 1
        pause(1.5)


class Crowd:
    """Threads that each repeat one activity until told to stop. The first failure stops them all."""

    def __init__(self, seed):
        self.stopping = threading.Event()
        self._seed = seed
        self._threads, self._errors = [], []

    def repeat(self, activity):
        dice = random.Random(f"{self._seed} {len(self._threads)}")

        def loop():
            try:
                while not self.stopping.is_set():
                    activity(dice)
            except BaseException as error:
                self._errors.append(error)
                self.stopping.set()

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self._threads:
            thread.join()
        if self._errors:
            raise self._errors[0]
