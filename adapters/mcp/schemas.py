"""Holding arguments against a tool's schema, which is a stranger's input."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, exceptions, validators
from referencing import Registry

from foreshow.adapters.kit import Blocked, brief, choices
from foreshow.adapters.mcp.protocol import Fields, fields

_VALUES = ("const", "enum", "default", "examples")
_TABLES = ("properties", "$defs", "definitions", "dependentSchemas")


def require_fitting(arguments: Fields, schema: Fields) -> None:
    """Refuse an argument that the schema does not name, since a server may silently ignore it, or one that is wrong."""
    for path, known in _unnamed(arguments, [schema], schema, ("arguments",)):
        where = brief(".".join(path), 200)
        raise Blocked("bad_params", f"The tool takes no {where}. {choices(path[-1], known)}", where)
    try:
        error = exceptions.best_match(_validator(json.dumps(schema)).iter_errors(arguments))
    except Exception:  # the schema is broken or refers elsewhere, so only the server can judge the values
        return
    if error:
        where = ".".join(["arguments", *map(str, error.absolute_path)])
        problem = error.message.replace(repr(error.instance), "it", 1)  # the value may be a secret
        raise Blocked("bad_params", brief(f"The tool's schema refuses {where}: {problem}.", 500), brief(where, 200))


@lru_cache(256)
def _validator(text: str) -> Any:
    """With an empty registry, no `$ref` is ever fetched."""
    schema = json.loads(text)
    return validators.validator_for(schema, Draft202012Validator)(_harmless(schema), registry=Registry())


def _unnamed(
    value: Any, nodes: list[Any], root: Fields, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Fields]]:
    options = _options(nodes, root)
    if isinstance(value, list):
        items = [each.get(key) for each in options for key in ("items", "prefixItems")]
        below = [one for each in items for one in (each if isinstance(each, list) else [each])]
        for place, each in enumerate(value if any(below) else ()):
            yield from _unnamed(each, below, root, (*path, str(place)))
    elif isinstance(value, dict):
        tables = [fields(each.get("properties")) for each in options]
        known = {name: None for table in tables for name in table}
        others = [each.get("additionalProperties") for each in options]
        others += [one for each in options for one in fields(each.get("patternProperties")).values()]
        is_map = any(isinstance(each, dict) and each for each in others)
        says_open = any(each in (True, {}) for each in others)
        is_open = is_map or ((says_open or not known) if path[1:] else (says_open and not known))
        for name, each in value.items():
            if name not in known and not is_open:
                yield (*path, name), known
            below = [table[name] for table in tables if name in table] or others
            yield from _unnamed(each, below, root, (*path, name))


def _options(nodes: list[Any], root: Fields) -> list[Fields]:
    """Return the schemas that apply at one place, through references and unions. Each is visited once."""
    found: dict[int, Fields] = {}
    waiting = [*nodes]
    while waiting:
        if isinstance(node := waiting.pop(), dict) and id(node) not in found:
            found[id(node)] = node
            waiting += [node.get("then"), node.get("else"), _referred(str(node.get("$ref", "")), root)]
            waiting += [
                one for key in ("allOf", "anyOf", "oneOf") if isinstance(node.get(key), list) for one in node[key]
            ]
    return [*found.values()]


def _referred(reference: str, root: Fields) -> Any:
    node: Any = root if reference == "#" or reference.startswith("#/") else None
    for part in unquote(reference).split("/")[1:]:
        table = {str(place): each for place, each in enumerate(node)} if isinstance(node, list) else fields(node)
        node = table.get(part.replace("~1", "/").replace("~0", "~"))
    return node


def _harmless(node: Any) -> Any:
    """Copy a schema without its regular expressions, one of which could hold up the whole daemon."""
    if isinstance(node, list):
        return [*map(_harmless, node)]
    if not isinstance(node, dict):
        return node
    copy = Fields()
    for key, value in node.items():
        if key in _TABLES:
            copy[key] = {name: _harmless(each) for name, each in fields(value).items()}
        elif key not in ("pattern", "patternProperties"):
            copy["anyOf" if key == "oneOf" else key] = value if key in _VALUES else _harmless(value)
    if "patternProperties" in node:
        copy["additionalProperties"] = True
    return copy
