"""The `mcp` adapter: any MCP server's tools, behind the gate."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.kit import Action, Adapter, Owner, Program, Read, Wire, hookimpl
from foreshow.adapters.mcp.calling import CallTool
from foreshow.adapters.mcp.reading import ListTools, ReadTool
from foreshow.adapters.mcp.settings import Settings
from foreshow.adapters.mcp.upstream import Upstream
from foreshow.adapters.mcp.words import words


def _offers(settings: Settings, owner: Owner) -> Sequence[Action[Any, Any] | Read[Any] | Program]:
    upstream = Upstream.of(settings)
    return [CallTool(upstream, owner), ReadTool(upstream), ListTools(upstream), *filter(None, [upstream.link.program])]


def _probe(settings: Settings, _owner: Owner, wire: Wire) -> None:
    Upstream.of(settings).examine(wire)


@hookimpl
def foreshow_adapters() -> list[Adapter[Settings]]:
    return [Adapter("mcp", Settings, _offers, contract=1, probe=_probe, account_words=words)]
