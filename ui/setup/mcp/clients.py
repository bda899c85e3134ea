"""Finding, reading and rewriting the MCP configs of assistants."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from foreshow.adapters.mcp.protocol import fields
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import unfenced
from foreshow.ui.setup import config_file

_TABLES = ("mcpServers", "servers", "mcp_servers")
_OF_A_PROJECT = {
    "claude-code": ".mcp.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
}


def default_path(client: str) -> Path | None:
    home, given = Path.home(), os.environ.get
    by_system = {"darwin": home / "Library/Application Support", "win32": Path(given("APPDATA") or home)}
    settings = by_system.get(sys.platform) or Path(given("XDG_CONFIG_HOME") or home / ".config")
    return {
        "claude-desktop": settings / "Claude/claude_desktop_config.json",
        "claude-code": Path(given("CLAUDE_CONFIG_DIR") or home) / ".claude.json",
        "cursor": home / ".cursor/mcp.json",
        "vscode": settings / "Code/User/mcp.json",
        "codex": Path(given("CODEX_HOME") or home / ".codex") / "config.toml",
        "gemini": home / ".gemini/settings.json",
    }.get(client)


def present() -> list[tuple[str, Path]]:
    """Return the configs that this user has, and those of the project in the current folder."""
    usual = [(client, default_path(client)) for client in ("claude-desktop", *_OF_A_PROJECT)]
    every = dict.fromkeys([*usual, *((client, Path(each).absolute()) for client, each in _OF_A_PROJECT.items())])
    return [(client, path) for client, path in every if path and os.access(path, os.F_OK)]


class Entry(NamedTuple):
    table: tuple[str, ...]  # the keys that lead to its table
    name: str
    given: dict[str, Any]
    project: Path | None  # the folder that it is for

    @property
    def is_foreshow(self) -> bool:
        words = " ".join(map(str, [self.given.get("command", ""), *(self.given.get("args") or ())]))
        is_relay = re.search(r"(?i)(^|[\s/\\])foreshow(\.exe)? (.* )?mcp$", words.strip())
        return bool(
            is_relay or re.search(r"Bearer fs_|FORESHOW_TOKEN|//(localhost|127\.0\.0\.1):8470/mcp", repr(self.given))
        )


class ClientConfig:
    def __init__(self, client: str, path: Path, raw: bytes | None = None) -> None:
        self.client, self.path = client, path
        try:
            self.raw = path.read_bytes() if raw is None else raw
            self._text = (
                unfenced(self.raw.decode(json.detect_encoding(self.raw))).replace("\r\n", "\n").replace("\r", "\n")
            )
            self.data: Any = self._parsed()
        except OSError as error:
            raise Refusal(
                "setup", f"{path} cannot be read ({error.strerror}). Name the client's config with --file."
            ) from None
        except (ValueError, RecursionError) as error:  # its words could repeat a secret
            line = re.search(r"(?:line |<string>:)(\d+)", str(error))
            raise Refusal(
                "setup", f"{path} cannot be parsed{f', at line {line[1]}' if line else ''}. Correct it."
            ) from None
        if not isinstance(self.data, dict):
            raise Refusal("setup", f"{path} is not an MCP client's config. Name one with --file.")

    @property
    def main_table(self) -> tuple[str, ...]:
        usual = "mcp_servers" if self._is_toml else "servers" if self.client == "vscode" else "mcpServers"
        return next((each for each in self._tables() if each[0] != "projects"), (usual,))

    def entries(self) -> Iterator[Entry]:
        """Yield the servers that are turned on."""
        inside = (self.path.parents[each.count("/")] for each in _OF_A_PROJECT.values() if self.path.match(each))
        project = None if self.path == default_path(self.client) else next(inside, None)
        for keys in self._tables():
            for name, given in self.table(keys).items():
                plain = given.unwrap() if hasattr(given, "unwrap") else given
                if isinstance(plain, dict) and self._is_on(keys, name, plain):
                    yield Entry(keys, name, plain, Path(keys[1]) if keys[0] == "projects" else project)

    def table(self, keys: tuple[str, ...]) -> Any:
        node = self.data
        for key in keys:
            node = node.setdefault(key, {})
        return node

    def text(self) -> str:
        return tomlkit.dumps(self.data) if self._is_toml else json.dumps(self.data, indent=2, ensure_ascii=False) + "\n"

    def save(self, data: bytes | None = None) -> None:
        if self.path.read_bytes() != self.raw:
            raise Refusal("setup", f"{self.path} has just been changed. Close the assistant, and try again.")
        # Half of a surrogate pair can only be inside a JSON string, where this is how it was written.
        config_file.write(self.path.resolve(), self.text().encode(errors="backslashreplace") if data is None else data)

    @property
    def _is_toml(self) -> bool:
        return self.path.suffix.lower() == ".toml"

    def _is_on(self, keys: tuple[str, ...], name: str, given: dict[str, Any]) -> bool:
        """Gemini and Claude Code list the servers that are turned off outside their entries."""
        gemini = fields(self.data.get("mcp"))
        project = fields(self.data["projects"][keys[1]]) if keys[0] == "projects" else {}
        off = (gemini.get("excluded"), self.data.get("excludeMCPServers"), project.get("disabledMcpServers"))
        only = (gemini.get("allowed"), self.data.get("allowMCPServers"))
        return (
            given.get("disabled") is not True
            and given.get("enabled") is not False
            and not any(name in each for each in off if isinstance(each, list))
            and all(name in each for each in only if isinstance(each, list) and each)
        )

    def _tables(self) -> list[tuple[str, ...]]:
        projects = self.data.get("projects")
        places: list[tuple[tuple[str, ...], Any]] = [((), self.data), (("mcp",), self.data.get("mcp"))]
        places += [(("projects", name), each) for name, each in projects.items()] if isinstance(projects, dict) else []
        return [
            (*keys, key)
            for keys, node in places
            for key in _TABLES
            if isinstance(node, dict) and isinstance(node.get(key), dict)
        ]

    def _parsed(self) -> Any:
        if self._is_toml:
            return tomlkit.parse(self._text)
        with suppress(ValueError):
            return json.loads(self._text.strip() or "{}")
        import json5  # several clients allow comments and trailing commas

        return json5.loads(self._text)
