"""The reads: calling a tool that the owner has listed as one, and listing the tools."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foreshow.adapters.kit import Effect, Page, Read, Source, Tool, Toolbox, Wire
from foreshow.adapters.mcp.params import ToolCall
from foreshow.adapters.mcp.protocol import fields, parsed, strings, texts
from foreshow.adapters.mcp.upstream import Upstream


def sources_in(tool: str, result: Mapping[str, Any]) -> list[Source]:
    """Anybody may have written what a server gives. JSON inside a text is decoded, since escapes would hide values."""
    said = [each if (inner := parsed(each)) is None or each[:1].isdigit() else inner for each in texts({**result})]
    content = result.get("content")
    links = [fields(each).get("uri") for each in content] if isinstance(content, list) else []
    text = "\n".join(dict.fromkeys(_scalars([said, result.get("structuredContent"), links])))
    return [Source(text, title=tool, author="an MCP server", is_doubtful=True)]


def _scalars(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        return (
            one for each in ([*value, *value.values()] if isinstance(value, dict) else value) for one in _scalars(each)
        )
    return [str(value)] if type(value) is int else strings(value)


class ReadTool(Read[ToolCall]):
    name = "mcp.read"
    description = "Call a tool of an MCP server that needs no approval."
    params = ToolCall

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    def read(self, params: ToolCall, wire: Wire) -> Page[Any]:
        return Page(items=(self._upstream.judged(self._upstream.read(wire, params.tool, params.arguments)),))

    def operation(self, params: ToolCall) -> str:
        return f"mcp:{params.tool}"

    def sources(self, params: ToolCall, page: Page[Any]) -> Iterable[Source]:
        return sources_in(params.tool, page.items[0])

    def changed_by(self, params: ToolCall, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        return effects  # nothing says which of them a server's own result would show


class ListTools(Toolbox):
    name = "mcp.tools"
    description = "List or search an MCP server's tools."
    calls, reads = "mcp.call", ReadTool.name

    def __init__(self, upstream: Upstream) -> None:
        self._upstream, self.is_listed = upstream, upstream.settings.listed

    def refresh(self, wire: Wire) -> None:
        self._upstream.refresh(wire)

    def known(self) -> Sequence[Tool]:
        return self._upstream.known()
