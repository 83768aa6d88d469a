"""A DBOS workflow around the mcp client: `dbos_workflow.py PORT APP_URL DATABASE_URL`."""

import os
import sys
from typing import Annotated, Any

import uvicorn
import uvloop
from dbos import DBOS
from fastapi import FastAPI, Header, HTTPException
from mcp import Client

port, url, database_url = sys.argv[1:]
client = Client(url)
app = FastAPI()
DBOS(config={"name": "bench", "system_database_url": database_url, "log_level": "ERROR"})


async def call_app(arguments: dict[str, Any]) -> dict[str, Any]:
    return (await client.call_tool("echo", arguments)).model_dump(mode="json")


step = DBOS.step()(call_app)


async def call_durably(arguments: dict[str, Any]) -> Any:
    return await step(arguments)


workflow = DBOS.workflow()(call_durably)


@app.post("/v1/chats/bench/tool-calls")
async def call(body: dict[str, Any], authorization: Annotated[str, Header()]) -> Any:
    if authorization != f"Bearer {os.environ['BENCH_SECRET']}":
        raise HTTPException(401)
    return await workflow(body["arguments"])


async def serve() -> None:
    DBOS.launch()
    async with client:
        await uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=int(port), access_log=False)).serve()


uvloop.run(serve())
