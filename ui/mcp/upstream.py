"""The tools of other MCP servers, as an agent sees them: under their accounts' names, with their own schemas."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foreshow.adapters import kit

MOST_LISTED = 100  # beyond this, the largest accounts' tools are found only by searching
_LONGEST_NAME, _MOST_FOUND = 60, 8


@dataclass(frozen=True)
class UpstreamTool:
    name: str
    account: str
    action: str
    tool: kit.Tool

    def names(self, argument: str) -> bool:
        properties = self.tool.schema.get("properties")
        return isinstance(properties, dict) and argument in properties

    def step(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "account": self.account,
            "action": self.action,
            "params": {"tool": self.tool.name, "arguments": {**arguments}},
        }

    def listed(self) -> dict[str, Any]:
        own, only_reads = self.tool.schema.get("properties"), self.tool.only_reads
        properties = (own if isinstance(own, dict) else {}) | (
            {} if only_reads or self.names("asked") else {"asked": {"type": "string"}}
        )
        return {
            "name": self.name,
            "description": self.tool.description if only_reads else f"Propose: {self.tool.description}",
            "inputSchema": {**self.tool.schema, "type": "object", "properties": properties},
            "annotations": {"readOnlyHint": only_reads},
        }


def named(
    known: Mapping[str, Sequence[kit.Tool]], boxes: Mapping[str, kit.Toolbox], taken: Collection[str]
) -> dict[str, UpstreamTool]:
    """Name each tool `ACCOUNT_TOOL`. A name that is too long, or is taken, ends in a digest."""
    found: dict[str, UpstreamTool] = {}
    for account, tool in ((account, each) for account, tools in known.items() for each in tools):
        name = re.sub(r"[^\w-]", "_", f"{account}_{tool.name}", flags=re.ASCII)
        if len(name) > _LONGEST_NAME or name.lower() in taken or name in found:
            name = f"{name[: _LONGEST_NAME - 9]}_{hashlib.sha256(repr((account, tool.name)).encode()).hexdigest()[:8]}"
        found[name] = UpstreamTool(
            name, account, boxes[account].reads if tool.only_reads else boxes[account].calls, tool
        )
    return found


def usable(tools: Mapping[str, UpstreamTool], read_only: bool) -> list[UpstreamTool]:
    return [each for each in tools.values() if not each.tool.is_hidden and (each.tool.only_reads or not read_only)]


def to_list(tools: Sequence[UpstreamTool], boxes: Mapping[str, kit.Toolbox]) -> Iterator[UpstreamTool]:
    by_account = {name: [each for each in tools if each.account == name] for name in boxes if boxes[name].is_listed}
    room = MOST_LISTED
    for own in sorted(by_account.values(), key=len):
        if (room := room - len(own)) >= 0:
            yield from own


def found(tools: Sequence[UpstreamTool], query: str) -> dict[str, Any]:
    """Return the best matches with their schemas, and the names of the rest."""
    words = {*re.findall(r"[\w-]+", query.casefold())}
    scored = [(each.tool.relevance(query) + 2 * (each.account.casefold() in words), each) for each in tools]
    best = [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score]
    shown, rest = (best[:_MOST_FOUND], best[_MOST_FOUND:]) if words and best else ([], tools)
    items = [
        {
            "call_with": each.action.replace(".", "_"),
            "account": each.account,
            "tool": each.tool.name,
            "description": each.tool.description,
            "arguments": each.tool.schema,
        }
        for each in shown
    ]
    others: dict[str, list[str]] = {}
    for each in rest[:300]:
        others.setdefault(each.account, []).append(each.tool.name)
    return {"items": items, "other_tools": others}


def blocks(result: Mapping[str, Any]) -> list[Any]:
    """Return the content of a server's result. Its fields are given as text if it has nothing else."""
    content, structured = result.get("content"), result.get("structuredContent")
    if isinstance(content, list) and content:
        return content
    return [{"type": "text", "text": json.dumps(structured, ensure_ascii=False) if structured is not None else ""}]
