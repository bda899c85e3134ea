"""An MCP server that makes a new ticket at each call, and keeps a record of its calls."""

import json
from contextlib import contextmanager
from pathlib import Path

from foreshow.contracts.plan.stand_in import StandIn, State
from foreshow.demo.web import JsonServer

# `report_bug` does what `open_ticket` does, but has no description.
_TAKES = {"get_ticket": "id", "open_ticket": "title", "report_bug": "title", "delete_ticket": "id"}


class _Tracker(JsonServer):
    def __init__(self):
        super().__init__()
        self.tickets, self.writes = {}, []

    def decode(self, query, data):
        return json.loads(data)

    def answer(self, call):
        if "id" not in call.params:
            return 202, {}
        result = self._result(call.params["method"], call.params["params"])
        return 200, {"jsonrpc": "2.0", "id": call.params["id"], "result": result}

    def _result(self, method, params):
        if method == "initialize":
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "tracker"}}
        if method == "tools/list":
            schemas = {name: {"type": "object", "properties": {e: {"type": "string"}}} for name, e in _TAKES.items()}
            return {"tools": [{"name": name, "inputSchema": each} for name, each in schemas.items()]}
        said = self._call(params["name"], params["arguments"][_TAKES[params["name"]]])
        return {"content": [{"type": "text", "text": said or "There is no such ticket."}], "isError": not said}

    def _call(self, tool, given):
        if tool == "get_ticket":
            return self.tickets.get(given)
        self.writes.append((tool, given))
        if tool == "delete_ticket":
            return self.tickets.pop(given, None)
        self.tickets[id := f"T-{len(self.writes)}"] = given
        return id


@contextmanager
def stand_in():
    with _Tracker() as server:
        settings = {"url": server.url, "reads": ["get_ticket"], "describe": Path(__file__).with_suffix(".toml")}
        yield StandIn(settings, lambda: State({"writes": [*server.writes]}), [])
    assert server.violations == []


def described(_, number):
    return {"tool": "open_ticket", "arguments": {"title": f"Ticket {number}"}}


def either(stand_in, number):
    return described(stand_in, number) | ({"tool": "report_bug"} if number % 4 == 3 else {})


def openings(stand_in, number):
    return sum(given == f"Ticket {number}" for _, given in stand_in.state().resources["writes"])


def deletions(stand_in):
    return sum(tool == "delete_ticket" for tool, _ in stand_in.state().resources["writes"])
