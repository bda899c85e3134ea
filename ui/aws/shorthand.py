"""The AWS CLI's shorthand for a structure or a map, such as `Name=tag:env,Values=[dev,test]`."""

import re
from typing import Any

from foreshow.contracts.base import limits

_KEY = re.compile(r"\s*([\w.#/:-]+)\s*=")
_QUOTED = re.compile(r"""\s*(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")""", re.DOTALL)
_BARE = {"": re.compile(r"(?:\\,|[^,])*"), "]": re.compile(r"(?:\\,|[^,\]])*"), "}": re.compile(r"(?:\\,|[^,}])*")}
_SPACE = re.compile(r"\s*")


def parse(text: str) -> dict[str, Any]:
    """Parse shorthand. Every leaf is text. Raises ValueError with the place where it went wrong."""
    return _Parser(text).pairs("", 0)


class _Parser:
    """`closer` is the bracket that ends what is being read, or nothing at the top."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def pairs(self, closer: str, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while not self._closes(closer):
            if found and not self._takes(","):
                raise self._expected("a comma")
            if not (key := _KEY.match(self._text, self._at)) or key[1] in found:
                raise self._expected("a new Name=")
            self._at = key.end()
            values = [self._value(closer, depth)]
            while not closer and self._text.startswith(",", self._at) and not _KEY.match(self._text, self._at + 1):
                self._at += 1
                values.append(self._value(closer, depth))
            found[key[1]] = values if values[1:] else values[0]
        return found

    def _value(self, closer: str, depth: int) -> Any:
        if depth > limits.JSON_DEPTH:
            raise self._expected("less nesting")
        if self._takes("{"):
            return self.pairs("}", depth + 1)
        if self._takes("["):
            items: list[Any] = []
            while not self._closes("]"):
                if items and not self._takes(","):
                    raise self._expected("a comma or ]")
                items.append(self._value("]", depth + 1))
            return items
        if quoted := _QUOTED.match(self._text, self._at):
            self._at = quoted.end()
            return re.sub(r"""\\(['"\\])""", r"\1", quoted[1] or quoted[2] or "")
        bare = _BARE[closer].match(self._text, self._at)
        assert bare
        self._at = bare.end()
        return bare[0].replace("\\,", ",").strip()

    def _closes(self, closer: str) -> bool:
        return self._takes(closer) if closer else self._takes("") and self._at == len(self._text)

    def _takes(self, mark: str) -> bool:
        space = _SPACE.match(self._text, self._at)
        assert space
        is_there = self._text.startswith(mark, space.end())
        self._at = space.end() + len(mark) if is_there else self._at
        return is_there

    def _expected(self, what: str) -> ValueError:
        return ValueError(f"is neither JSON nor shorthand: it needs {what} at character {self._at + 1}. Correct it")
