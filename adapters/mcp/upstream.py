"""A server's tools: which of them may be used, and calling them."""

import json
import threading
import time
from collections.abc import Sequence

from foreshow.adapters.kit import Blocked, Request, Tool, Unreachable, Wire, brief, choices, size
from foreshow.adapters.mcp.link import Link
from foreshow.adapters.mcp.pins import Listing, Pins, definition
from foreshow.adapters.mcp.protocol import Fields, excerpt, fields, tool_result
from foreshow.adapters.mcp.schemas import require_fitting
from foreshow.adapters.mcp.settings import Settings

_MOST_PAGES, _MOST_TOOLS, _LARGEST_LIST = 200, 2_000, 8_000_000
# Before a read, the tools are listed again, unless that would take over a twentieth of the time since the last list.
_REUSE, _LONGEST_REUSE = 20, 5.0
_IF_ANNOUNCED = 60  # seconds, for a program that says when its tools change


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.link, self.pins = settings, Link(settings), Pins(settings)
        self._last: tuple[object, Listing | None] = None, None  # what the server listed, and that masked
        self._listed: tuple[object, float] = None, 0  # in which session, and when
        self._quickest, self._pinning = _LONGEST_REUSE, threading.Lock()
        self._known: tuple[object, object, Sequence[Tool]] = None, None, ()

    @classmethod
    def of(cls, settings: Settings) -> "Upstream":
        """Return the account's one instance, so that a check of its health starts no second process."""
        upstream: Upstream = settings._upstream or cls(settings)
        settings._upstream = upstream
        return upstream

    def examine(self, wire: Wire) -> Listing:
        """List the tools for the owner, and pin nothing. An error includes what the program last said."""
        try:
            return self._list(wire)
        except Unreachable as error:
            if words := self.link.program and self.link.program.last_words.strip():
                raise Unreachable(
                    f"{error} It said: {excerpt(self.link.screen.for_plans(words)[-600:], 600)}"
                ) from None
            raise

    def refresh(self, wire: Wire, at_once: bool = True) -> tuple[Listing, Listing]:
        """Return the tools as they are pinned and as they are now. The first contact pins them."""
        session, (listed_in, at), live = self.link.open(wire), self._listed, self._last[1]
        reuse = _IF_ANNOUNCED if self.link.announces else min(_REUSE * self._quickest, _LONGEST_REUSE)
        is_recent = time.monotonic() - at < reuse
        if self.link.has_news() or at_once or live is None or session is not listed_in or not is_recent:
            live = self._list(wire)
        with self._pinning:
            if (pinned := self.pins.read()) is None:
                self.pins.write(pinned := live)
        return pinned, live

    def known(self) -> Sequence[Tool]:
        pinned, live = self.pins.read(), self._last[1]
        if self._known[0] is not pinned or self._known[1] is not live:
            accepted = pinned.tools if pinned else {}
            now = live.tools if live else accepted
            tools = [self._tool(each, now.get(name) != accepted.get(name)) for name, each in (now | accepted).items()]
            self._known = pinned, live, tuple(tools if pinned else ())
        return self._known[2]

    def usable(self, wire: Wire, name: str, at_once: bool) -> Fields:
        """Return a tool's definition, if it is the same as when the owner accepted it."""
        pinned, live = self.refresh(wire, at_once)
        if name not in live.tools:
            names = (each.name for each in self.known() if not each.is_hidden)
            raise Blocked("unknown_tool", f"The server has no tool {brief(name)!r}. {choices(name, names)}", "tool")
        if live.tools[name] != pinned.tools.get(name):
            how = "has changed its description or schema" if name in pinned.tools else "is new"
            remedy = "It is hidden until the owner has seen the difference, with `foreshow mcp accept ACCOUNT`."
            raise Blocked(
                "tool_changed", f"The tool {brief(name)!r} {how} since the tools were pinned. {remedy}", "tool"
            )
        if needs_tasks(tool := live.tools[name]):
            raise Blocked(
                "unsupported", f"The tool {brief(name)!r} runs only as a task, which is not supported.", "tool"
            )
        return tool

    def read(self, wire: Wire, name: str, arguments: Fields) -> Fields:
        """Call a tool that the owner lists in `reads`. The response is not masked."""
        if name not in self.settings.reads:
            remedy = "Propose it with mcp.call. The owner lists the tools that need no approval in `reads`."
            raise Blocked("bad_params", f"{brief(name)!r} is not one of the account's reads. {remedy}", "tool")
        schema = fields(self.usable(wire, name, at_once=False).get("inputSchema"))
        require_fitting(arguments, schema)
        return self.link.ask(wire, "tools/call", {"name": name, "arguments": arguments}, schema)

    def send(self, wire: Wire, request: Request) -> Fields:
        """Send the approved call, and return its result, masked. The recheck has only just listed the tools."""
        schema = fields(self.usable(wire, str(request.params["name"]), at_once=False).get("inputSchema"))
        return self.link.send(wire, request, schema, self.judged)

    def judged(self, response: Fields) -> Fields:
        return tool_result(self.link.screen.json(response))

    def _list(self, wire: Wire) -> Listing:
        session, began = self.link.open(wire), time.monotonic()
        said, (before, live) = (self.link.server_name, self._pages(wire)), self._last
        if live is None or said != before:  # masking costs more than asking
            masked = (self.link.screen.json(definition(fields(each))) for each in said[1])
            live = Listing(said[0], {each["name"]: each for each in masked if isinstance(each.get("name"), str)})
            self._last = said, live
        self._listed, self._quickest = (session, began), min(self._quickest, time.monotonic() - began)
        return live

    def _pages(self, wire: Wire) -> list[object]:
        tools, params, room = list[object](), Fields(), _LARGEST_LIST
        for _ in range(_MOST_PAGES):
            page = self.link.result(self.link.ask(wire, "tools/list", params), "to list its tools")
            tools += (found := page["tools"] if isinstance(page.get("tools"), list) else [])
            if (room := room - len(json.dumps(found))) < 0 or len(tools) > _MOST_TOOLS:
                break
            if not page.get("nextCursor"):
                return tools
            params = {"cursor": page["nextCursor"]}
        limits = f"{_MOST_TOOLS:,} tools, {_MOST_PAGES} pages or {size(_LARGEST_LIST)}"
        raise Unreachable(f"{self.link.endpoint} lists over {limits}. Set it up to offer fewer tools.")

    def _tool(self, tool: Fields, has_changed: bool) -> Tool:
        name, schema = tool.get("name", ""), fields(tool.get("inputSchema"))
        is_hidden = has_changed or needs_tasks(tool)
        return Tool(name, str(tool.get("description", "")), schema, name in self.settings.reads, is_hidden)


def needs_tasks(tool: Fields) -> bool:
    return fields(tool.get("execution")).get("taskSupport") == "required"
