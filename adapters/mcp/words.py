"""What a word of a policy could mean on one account, so that a misspelt `mcp:TOOL` does not silently ban nothing."""

import difflib
from fnmatch import fnmatchcase
from pathlib import Path

from foreshow.adapters.kit import Unreachable
from foreshow.adapters.mcp.calling import CallTool
from foreshow.adapters.mcp.pins import Pins
from foreshow.adapters.mcp.reading import ListTools, ReadTool
from foreshow.adapters.mcp.settings import Settings

_ACTIONS = (CallTool.name, ReadTool.name, ListTools.name)


def words(home: Path, account: str, word: str) -> list[str]:
    """Give only the tools that the word matches or resembles. Any other may name a future or former tool."""
    family, name = word[:4].casefold(), word[4:].casefold()
    if family not in ("mcp:", "mcp."):
        return [*_ACTIONS]
    if family == "mcp.":  # an action, or else a type, which only a description knows
        is_slip = difflib.get_close_matches(name, [each[4:] for each in _ACTIONS], cutoff=0.85)
        return [*_ACTIONS, *([] if is_slip else [word])]
    if (tools := _pinned(home, account)) is None:
        return [*_ACTIONS, word]
    forms = (name, name.removeprefix(f"{account.casefold()}_"))  # the second is how an agent sees it
    return [*_ACTIONS, *(f"mcp:{tool}" for tool in tools if any(_resembles(each, tool) for each in forms))]


def _pinned(home: Path, account: str) -> list[str] | None:
    settings = Settings.model_construct()
    settings._home, settings._account = home, account
    try:
        pinned = Pins(settings).read()
    except (Unreachable, OSError):
        return None
    return [each.casefold() for each in pinned.tools] if pinned else None


def _resembles(word: str, tool: str) -> bool:
    start = word.partition("*")[0]
    compared = tool[: len(start)] if word == f"{start}*" else tool
    return fnmatchcase(tool, word) or difflib.SequenceMatcher(None, word.replace("*", ""), compared).ratio() >= 0.8
