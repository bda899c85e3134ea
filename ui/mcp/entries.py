"""The entry that makes an MCP client start `foreshow mcp`, in each client's own form."""

import json
import shlex

PLACES = {
    "claude-desktop": "Add this to claude_desktop_config.json (Settings, Developer, Edit Config).",
    "claude-code": "Run this.",
    "cursor": "Add this to ~/.cursor/mcp.json.",
    "vscode": "Add this to the file that “MCP: Open User Configuration” opens.",
    "codex": "Add this to ~/.codex/config.toml.",
    "gemini": "Add this to ~/.gemini/settings.json.",
    "other": "Add this to your client's MCP settings.",
}


def server(client: str, command: str, url: str, token: str) -> dict[str, object]:
    kind = {"type": "stdio"} if client == "vscode" else {}
    return {**kind, "command": command, "args": ["mcp"], "env": {"FORESHOW_URL": url, "FORESHOW_TOKEN": token}}


def entry(client: str, command: str, url: str, token: str, as_json: bool = False) -> str:
    ours = server(client, command, url, token)
    if client == "claude-code" and not as_json:
        return shlex.join(["claude", "mcp", "add-json", "--scope", "user", "foreshow", json.dumps(ours)])
    if client == "codex" and not as_json:
        import tomlkit

        return tomlkit.dumps({"mcp_servers": {"foreshow": ours}})
    if client == "vscode":
        return json.dumps({"servers": {"foreshow": ours}}, indent=2)
    return json.dumps({"mcpServers": {"foreshow": ours}}, indent=2)
