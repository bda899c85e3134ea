"""The `/mcp` route. The SDK takes a second and 30 MB to import, so it is imported on the first request."""

import asyncio
from importlib.util import find_spec
from typing import TYPE_CHECKING

from aiohttp import web

from foreshow.adapters.kit.errors import MissingExtra
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json
from foreshow.daemon.http.middleware import CALLER, DAEMON
from foreshow.daemon.http.shares import body_of
from foreshow.daemon.lanes import on_thread

if TYPE_CHECKING:
    from foreshow.ui.mcp.bridge import Bridge


def mount(app: web.Application) -> None:
    ready: asyncio.Future[Bridge] = asyncio.Future()
    running: list[asyncio.Task[None]] = []

    def build() -> "Bridge":
        from foreshow.ui.mcp.bridge import Bridge

        return Bridge(app[DAEMON])

    async def run() -> None:
        try:
            await (await on_thread(build)).run(ready)
        except Exception as error:
            ready.set_exception(error)

    async def handle(request: web.Request) -> web.Response:
        if (caller := request[CALLER]).role != "agent":
            remedy = "Never give an agent that token. `foreshow mcp config` makes it one of its own."
            raise Refusal("forbidden", f"MCP needs an agent's token, and {caller.name} is a person. {remedy}")
        if not running:
            if not find_spec("mcp"):
                raise Refusal("setup", f"On the daemon, {MissingExtra('mcp')}")
            running.append(asyncio.create_task(run()))
        body = await body_of(request)
        await on_thread(read_json, body)  # only to enforce the limits on JSON
        return await (await asyncio.shield(ready)).handle(request, body, caller)

    async def stop(_app: web.Application) -> None:
        for task in running:
            task.cancel()
            await asyncio.wait([task])

    app.router.add_post("/mcp", handle)
    app.on_cleanup.append(stop)
