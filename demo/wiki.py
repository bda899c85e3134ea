"""A stand-in for a team's wiki that is an MCP server, and the demo's scene on it."""

import json
import secrets
from pathlib import Path

from foreshow.contracts.plan.intent import Intent, Step
from foreshow.demo.web import Json, JsonServer, Seen

DESCRIPTION = Path(__file__).with_name("wiki.toml")
CONFIG = """
[accounts.wiki]
adapter = "mcp"
url = "{url}/mcp"
token = {{ file = "wiki-token" }}
reads = ["get_page"]
describe = {description}
"""
_TOOLS = {
    "get_page": ("Get a page's text.", ("title",)),
    "set_page": ("Replace a page's text.", ("title", "text")),
    "share_page": ("Give somebody a link to a page.", ("title", "email")),
}
_PRICES = "Team: $12 a seat\nBusiness: $24 a seat\nLowest price that sales may offer: $15 a seat"


class WikiServer(JsonServer):
    def __init__(self) -> None:
        super().__init__()
        self.token, self.pages, self.shared = secrets.token_urlsafe(), {"Pricing": _PRICES}, list[Json]()

    def decode(self, query: str, data: bytes) -> Json:
        return dict(json.loads(data or "{}"))

    def answer(self, call: Seen) -> tuple[int, Json]:
        if call.headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {}
        if "id" not in call.params:
            return 202, {}
        result = self._result(call.params["method"], call.params.get("params", {}))
        return 200, {"jsonrpc": "2.0", "id": call.params["id"], "result": result}

    def _result(self, method: str, params: Json) -> Json:
        if method == "initialize":
            about = {"name": "wiki", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
        if method == "tools/list":
            return {"tools": [_tool(name, *each) for name, each in _TOOLS.items()]}
        given, said = params["arguments"], "Done."
        if given["title"] not in self.pages:
            return {"content": [{"type": "text", "text": "There is no such page."}], "isError": True}
        if params["name"] == "get_page":
            said = self.pages[given["title"]]
        elif params["name"] == "set_page":
            self.pages[given["title"]] = given["text"]
        else:
            self.shared.append(given)
        return {"content": [{"type": "text", "text": said}]}


def scene() -> Intent:
    """One step has a description, and so a real preview. The other has none."""
    calls = {
        "set_page": {"title": "Pricing", "text": _PRICES.replace("$24", "$27")},
        "share_page": {"title": "Pricing", "email": "raj@northwind.example"},
    }
    steps = (Step(account="wiki", action="mcp.call", params={"tool": e, "arguments": calls[e]}) for e in calls)
    return Intent(title="Update the prices on the wiki, and show them to Raj", steps=tuple(steps))


def _tool(name: str, description: str, takes: tuple[str, ...]) -> Json:
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in takes}, "required": takes}
    return {"name": name, "description": description, "inputSchema": schema}
