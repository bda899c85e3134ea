"""The definitions of a server's tools, as the owner has accepted them."""

import json
from typing import NamedTuple

from foreshow.adapters.kit import OwnFile, Unreachable, digest
from foreshow.adapters.mcp.protocol import Fields, fields, parsed
from foreshow.adapters.mcp.settings import Settings

_PINNED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations", "execution")


class Listing(NamedTuple):
    server: str  # the name that it gives itself
    tools: dict[str, Fields]  # by name


def definition(tool: Fields) -> Fields:
    return {name: tool[name] for name in _PINNED if tool.get(name) is not None}


def fingerprint(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())


class Pins:
    """They are kept in a file, so that the command line can change them while the daemon runs."""

    def __init__(self, settings: Settings) -> None:
        self.file = OwnFile(settings, "tools.json")
        self._kept: tuple[object, Listing | None] = None, None

    def read(self) -> Listing | None:
        """Return the same object until the file changes, or None before the first contact."""
        if (version := self.file.version()) != self._kept[0]:
            self._kept = version, self._parsed() if version else None
        return self._kept[1]

    def write(self, listing: Listing) -> None:
        self.file.write(json.dumps({"format": 1, **listing._asdict()}, indent=1).encode())

    def _parsed(self) -> Listing:
        data = fields(parsed(self.file.path.read_bytes()))
        if data.get("format") != 1 or not isinstance(data.get("tools"), dict):
            raise Unreachable(f"{self.file.path} is damaged. Restore it, or delete it to pin the tools afresh.")
        return Listing(str(data.get("server", "")), {name: fields(each) for name, each in data["tools"].items()})
