"""`foreshow mcp`: relay standard input and output to a daemon's `/mcp`. It keeps working if the daemon restarts."""

import json
from contextlib import suppress
from typing import Any

from mcp import types
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from foreshow.client import ForeshowError, NotAllowed, Unreachable
from foreshow.client.connection import Call, Connection
from foreshow.ui.mcp.catalogue import ABOUT_PLANS
from foreshow.ui.mcp.server import Context, result, server

_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
_PAUSES = (0.1, 0.5, 1.5)  # every tool is safe to call again


async def serve() -> None:
    is_partial = False

    async def listed(_context: Context) -> list[types.Tool]:
        nonlocal is_partial
        try:
            tools, is_partial = (await _ask("tools/list", {}))["tools"], False
        except ForeshowError as error:
            # List some tools anyway: a client drops a server that lists none, and the user never sees the error.
            note = f" The tools for the user's accounts are missing. {_explained(error)}"
            tools, is_partial = [each.listed() for each in ABOUT_PLANS], True
            tools[0]["description"] += note
        return [*map(types.Tool.model_validate, tools)]

    async def called(context: Context, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            answer = await _ask("tools/call", {"name": name, "arguments": arguments})
        except ForeshowError as error:
            return result(f"Error. {_explained(error)}", is_error=True)
        if is_partial:
            with suppress(Exception):  # not every client accepts this notification
                await context.session.send_tool_list_changed()
        return types.CallToolResult.model_validate(answer)

    app = server(listed, called)
    async with stdio_server() as (reading, writing):
        await app.run(reading, writing, app.create_initialization_options(NotificationOptions(tools_changed=True)))


async def _ask(method: str, params: dict[str, Any]) -> Any:
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    answer = json.loads(await Connection.to().send_async(Call("POST", "/mcp", body, _HEADERS, _PAUSES)))
    if "result" not in answer:
        raise ForeshowError(f"The daemon turned the call down: {answer.get('error', {}).get('message')}")
    return answer["result"]


def _explained(error: ForeshowError) -> str:
    if isinstance(error, Unreachable):
        return f"{error} Tell the user. Whether this call arrived is not known, but it is safe to repeat."
    if isinstance(error, NotAllowed):
        why = error if error.code == "forbidden" else "Foreshow's token is missing, wrong, expired or revoked."
        return f"{why} Nothing was done. Ask the user to run `foreshow mcp config`, and to paste the new entry."
    return f"{error} Nothing was done."
