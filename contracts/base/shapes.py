"""Walking the JSON Schema of an action's parameters."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

_ANY = frozenset({"string", "array", "object"})


class Shape:
    """What a JSON schema allows at one place, with its unions merged."""

    def __init__(self, nodes: Sequence[Any], definitions: dict[str, Any]) -> None:
        self._nodes, self._definitions = nodes, definitions
        self._options = [each for node in nodes for each in _options(node, definitions) if each.get("type") != "null"]
        self.types = {each["type"] for each in self._options if isinstance(each.get("type"), str)}
        self.is_free = not self.types or self.types >= _ANY or any("type" not in each for each in self._options)
        self.takes_blanks = any(each.get("minLength") == 0 for each in self._options)

    @classmethod
    def of(cls, schema: dict[str, Any]) -> "Shape":
        return cls([schema], schema.get("$defs", {}))

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        tables = [each.get("properties", {}) for each in self._options]
        names = dict.fromkeys(name for table in tables for name in table)
        return {name: Shape([each[name] for each in tables if name in each], self._definitions) for name in names}

    @cached_property
    def item(self) -> "Shape":
        return self._below("items")

    @cached_property
    def other(self) -> "Shape":
        return self._below("additionalProperties")

    def first(self, keyword: str) -> Any:
        """Give the first value that the schema has here for a keyword, such as `description`, or None."""
        nodes = (each for each in (*self._nodes, *self._options) if isinstance(each, dict))
        return next((each[keyword] for each in nodes if keyword in each), None)

    def _below(self, keyword: str) -> "Shape":
        return Shape([each[keyword] for each in self._options if keyword in each], self._definitions)


def _options(node: Any, definitions: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if not isinstance(node, dict):
        yield {}
    elif "$ref" in node:
        yield from _options(definitions.get(node["$ref"].rpartition("/")[2]), definitions)
    elif union := node.get("anyOf") or node.get("oneOf"):
        yield from (each for option in union for each in _options(option, definitions))
    else:
        yield node
