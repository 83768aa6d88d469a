"""A proxy on loopback that lets the hub do each write, and then loses the reply."""

import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class LossyProxy(ThreadingHTTPServer):
    """A write is answered only on its second try. An event stream is cut in the middle of its second event."""

    def __init__(self, hub_url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=hub_url, verify=False, trust_env=False, timeout=60)
        self.writes = Counter()
        self.streams = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {"Authorization": self.headers["Authorization"]}
        with self.server.upstream.stream(self.command, self.path, content=body, headers=headers) as reply:
            if reply.headers.get("content-type", "").startswith("text/event-stream"):
                self.server.streams += 1
                self.answer(200, _one_event_and_a_half(reply))
                return
            content = reply.read()
        write = (self.command, self.path.partition("?")[0], body)
        if self.command != "GET":
            self.server.writes[write] += 1
        if self.server.writes[write] != 1:
            self.answer(reply.status_code, content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _one_event_and_a_half(reply):
    seen = b""
    for chunk in reply.iter_bytes():
        seen += chunk
        before, data, rest = seen.partition(b"data:")
        event, end, after = rest.partition(b"\n\n")
        if end:
            return before + data + event + end + after[:15]
    return seen
