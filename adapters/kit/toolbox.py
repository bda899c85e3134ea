"""Tools that an account learns from its provider, and that agents see under the account's name."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from foreshow.adapters.kit.adapter import Read
from foreshow.adapters.kit.wire.wire import Wire
from foreshow.contracts.api import Page
from foreshow.contracts.base.model import Given

_FILLERS = frozenset("a an and for from i in is it me my of on or the to with".split())


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]  # of its arguments
    only_reads: bool
    is_hidden: bool = False  # it is not listed. A call still reaches the adapter, which says why it is refused

    def relevance(self, query: str) -> int:
        """Score the tool for a search. A word in its name counts for more than one in its description."""
        stems = {each.removesuffix("s") or each for each in _words(query).split()[:50] if each not in _FILLERS}
        name, text = _words(self.name), _words(self.description)
        return sum(3 * (f" {each}" in name) + (f" {each}" in text) for each in stems) if stems else 1


def _words(text: str) -> str:
    """Split `getUser` and `get_user` alike, and put a space before each word."""
    return " " + re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", text).casefold()


class Search(Given):
    query: str = Field("", max_length=1000, description="A few words on what you want to do.")


class Toolbox(Read[Search]):
    """The read that lists an account's tools. Over MCP, each of them becomes a tool of its own.

    A call of one goes to `calls`, or to `reads` if it only reads, with the parameters `tool` and `arguments`. The
    read's one item and the action's `Reply.answer` must be in the form of an MCP tool's result.
    """

    params = Search
    calls: str  # the name of an action
    reads: str  # the name of a read
    is_listed = True  # if false, agents find its tools only by searching

    @abstractmethod
    def refresh(self, wire: Wire) -> None:
        """Ask the provider for its tools."""

    @abstractmethod
    def known(self) -> Sequence[Tool]:
        """Return the tools as last seen, with no wire. It is called often, so return the same objects each time."""

    def read(self, params: Search, wire: Wire) -> Page[Any]:
        self.refresh(wire)
        scored = [(each.relevance(params.query), each) for each in self.known() if not each.is_hidden]
        found = (each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score)
        return Page(items=tuple(map(self._item, found)))

    def _item(self, tool: Tool) -> dict[str, Any]:
        action = self.reads if tool.only_reads else self.calls
        return {"tool": tool.name, "action": action, "description": tool.description, "schema": tool.schema}
