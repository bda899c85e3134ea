"""Build the SDK's server from two functions, which list and call tools. Both transports use it."""

import json
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from foreshow.ui.mcp.catalogue import INSTRUCTIONS

Context = ServerRequestContext[Any]


def server(
    listed: Callable[[Context], Awaitable[list[types.Tool]]],
    called: Callable[[Context, str, dict[str, Any]], Awaitable[types.CallToolResult]],
) -> Server[Any]:
    async def list_tools(context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await listed(context))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await called(context, params.name, params.arguments or {})

    return Server(
        "foreshow",
        version=version("foreshow"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda _name: None,  # or the SDK lists all tools on every call
    )


def result(
    text: str,
    fields: dict[str, Any] | None = None,
    is_error: bool = False,
    images: Sequence[tuple[str, str]] = (),
    blocks: Sequence[Any] = (),
) -> types.CallToolResult:
    shown = (types.ImageContent(mime_type=media_type, data=data) for media_type, data in images)
    return types.CallToolResult(
        content=[*([types.TextContent(text=text)] if text or not blocks else []), *shown, *map(_block, blocks)],
        structured_content=fields,
        is_error=is_error,
    )


def _block(given: Any) -> types.ContentBlock:
    """Pass on a piece of another server's result, as text if it is not well formed."""
    try:
        return types.CallToolResult.model_validate({"content": [given]}).content[0]
    except ValueError:
        return types.TextContent(text=json.dumps(given))
