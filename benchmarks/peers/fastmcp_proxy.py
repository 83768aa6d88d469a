"""FastMCP as a proxy: `fastmcp_proxy.py PORT APP_URL shared|per-call`."""

import os
import ssl
import sys

import uvicorn
import uvloop
from fastmcp import Client
from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.server import create_proxy
from fastmcp.server.auth.providers.jwt import JWTVerifier


async def serve(port: str, url: str, mode: str) -> None:
    transport = StreamableHttpTransport(url, verify=ssl.create_default_context())
    target = await Client(transport).__aenter__() if mode == "shared" else transport
    proxy = create_proxy(target, auth=JWTVerifier(public_key=os.environ["BENCH_SECRET"], algorithm="HS256"))
    app = proxy.http_app(stateless_http=True, json_response=True)
    await uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=int(port), access_log=False)).serve()


uvloop.run(serve(*sys.argv[1:]))
