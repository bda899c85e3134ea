"""Run the SDK's streamable HTTP transport (ASGI) inside aiohttp. It is stateless, so a restart loses no session."""

import asyncio
import logging
from collections.abc import MutableMapping
from functools import lru_cache
from typing import Any

from aiohttp import web
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from foreshow.contracts.base import limits
from foreshow.contracts.plan.grant import UNLIMITED, Grant
from foreshow.daemon.app import Daemon
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lanes import LANE, on_thread
from foreshow.ui.mcp import catalogue
from foreshow.ui.mcp.calls import Calls
from foreshow.ui.mcp.server import Context, result, server

_FAILED = "Error. The daemon failed, and its log has the cause. Call list_plans before you try again."

_log = logging.getLogger("foreshow")


def _well_formed(tool: dict[str, Any]) -> types.Tool | None:
    """Leave out another server's tool that would make a client refuse the whole list. A search still finds it."""
    schema = tool["inputSchema"]
    required = schema.get("required", [])
    is_sound = isinstance(required, list) and all(
        isinstance(each, str) for each in [*required, schema.get("$schema", "")]
    )
    return (
        types.Tool.model_validate(tool)
        if is_sound and all(isinstance(e, dict) for e in schema["properties"].values())
        else None
    )


class Bridge:
    def __init__(self, daemon: Daemon) -> None:
        @lru_cache(maxsize=32)
        def offered(grant: Grant, edition: int) -> tuple[dict[str, catalogue.Tool], list[types.Tool]]:
            tools = catalogue.tools(daemon.accounts, grant)
            return tools, [types.Tool.model_validate(each.listed()) for each in tools.values()]

        offered(UNLIMITED, daemon.accounts.edition)

        def prepare(caller: Caller) -> tuple[Calls, list[types.Tool]]:
            tools, described = offered(caller.grant, edition := daemon.accounts.edition)
            return Calls(daemon, tools, caller, offered(UNLIMITED, edition)[0]), described

        self._prepare = prepare

        async def listed(context: Context) -> list[types.Tool]:
            assert context.request
            described: list[types.Tool] = context.request.scope["tools"]
            theirs = await context.request.scope["calls"].upstream_listed()
            return [*described, *filter(None, map(_well_formed, theirs))]

        async def called(context: Context, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
            assert context.request
            scope = context.request.scope
            LANE.set(scope["lane"])
            call = asyncio.create_task(scope["calls"].call(name, arguments))
            await asyncio.wait([call, scope["ended"]], return_when=asyncio.FIRST_COMPLETED)
            if call.cancel():
                return result("The client has gone.", is_error=True)
            try:
                answer = call.result()
            except Exception:
                _log.exception("A tool call failed")
                return result(_FAILED, is_error=True)
            return result(answer.text, answer.fields, answer.is_error, answer.images, answer.blocks)

        self._manager = StreamableHTTPSessionManager(
            server(listed, called), json_response=True, stateless=True, max_request_body_size=limits.BODY_BYTES
        )

    async def run(self, ready: "asyncio.Future[Bridge]") -> None:
        async with self._manager.run():
            ready.set_result(self)
            await asyncio.Future()

    async def handle(self, request: web.Request, body: bytes, caller: Caller) -> web.Response:
        calls, tools = await on_thread(self._prepare, caller)
        headers = [(name.lower(), value) for name, value in request.raw_headers]
        scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b"", "headers": headers}
        unread, response, parts = [{"type": "http.request", "body": body}], web.Response(), list[bytes]()

        async def receive() -> MutableMapping[str, Any]:
            return unread.pop() if unread else await asyncio.Future()

        async def send(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                response.set_status(message["status"])
                response.headers.extend((name.decode(), value.decode()) for name, value in message["headers"])
            parts.append(message.get("body", b""))

        # The SDK runs a tool in a task of its own, which would outlive this one. So the tool is told to end instead.
        ended = asyncio.Future[None]()
        own = {"calls": calls, "tools": tools, "lane": LANE.get(), "ended": ended}
        try:
            await asyncio.shield(self._manager.handle_request({**scope, **own}, receive, send))
        finally:
            ended.set_result(None)
        response.headers.pop("Content-Length", None)
        response.body = b"".join(parts)
        return response
