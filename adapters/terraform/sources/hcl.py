"""Reading Terraform's native and JSON syntax into blocks and calls, each with its line.

Whatever the parser might read otherwise than Terraform does is refused.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from foreshow.adapters.kit import Blocked, brief

_HCL = Language(tree_sitter_hcl.language())
_SOUGHT = Query(_HCL, "(function_call) @call (heredoc_template) @heredoc (get_attr) @field")
_PLACES = re.compile(r"path\.(module|root|cwd)")
_ESCAPES = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))|([$%])\4(?=\{)")
# The grammar misreads the exponent in `1e3`, and the first sign in the literal text `$$${`. It is given zeros there.
_MISREAD = re.compile(rb"(?<=\d)[eE][+-]?(?=\d)|(?<!\$)\$+(?=\$\$\{)|(?<!%)%+(?=%%\{)")
# In JSON a block looks like an attribute. These are the blocks that matter in each, with their numbers of labels.
_BLOCKS: dict[str, dict[str, int]] = {
    "": {"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "terraform": 0, "removed": 0}
    | dict.fromkeys(("provider", "module", "variable", "check"), 1),
    "resource": {"provisioner": 1, "dynamic": 1},
    "removed": {"provisioner": 1},
    "check": {"data": 2},
    "terraform": {"backend": 1, "state_store": 1, "cloud": 0, "encryption": 0, "required_providers": 0},
    "encryption": {"key_provider": 2, "method": 2},
}


class Computed(NamedTuple):
    """A value that is no literal. In `parts`, `path.module` and the like stand as 1-tuples, and the rest as None."""

    text: str
    parts: tuple[str | tuple[str] | None, ...] = (None,)


class Attribute(NamedTuple):
    name: str
    value: Any  # JSON, with a `Computed` wherever it is not literal
    line: int


class Call(NamedTuple):
    name: str
    first: Any  # its first argument
    line: int


@dataclass
class Block:
    type: str
    labels: tuple[str, ...]
    line: int
    attributes: list[Attribute] = field(default_factory=list)
    blocks: list["Block"] = field(default_factory=list)

    def get(self, name: str) -> Any:
        return next((each.value for each in self.attributes if each.name == name), None)

    def inner(self, *types: str) -> list["Block"]:
        return [each for each in self.blocks if each.type in types]


class Parsed(NamedTuple):
    body: Block
    calls: list[Call]  # `terraform.applying` counts as one


def parse(name: str, text: str) -> Parsed:
    """Read a configuration file. `name` is how messages call it."""
    if not name.endswith(".json"):
        root, calls = _tree(name, text, 0)
        return Parsed(_block(root, "", ()), calls)
    try:
        document = json.loads(text, object_pairs_hook=_Pairs)
    except ValueError as error:
        raise _invalid(name, getattr(error, "lineno", 1), "this is not valid JSON") from None
    reader = _Json(name, text)
    body = Block("", (), 1)
    for each in document if isinstance(document, list) else [document]:
        reader.fill(body, each)
    return Parsed(body, reader.calls)


def template(name: str, text: str, line: int = 1) -> tuple[Any, list[Call]]:
    """Read a template, such as a string in a JSON file. Returns its value and its calls."""
    if not re.search(r"[$%]\{", text):
        return text, []
    root, calls = _tree(name, f"a = <<END_OF_IT\n{text}\nEND_OF_IT\n", line - 2)
    value = _block(root, "", ()).get("a")
    if isinstance(value, Computed):
        return Computed(text, tuple(e.removesuffix("\n") if isinstance(e, str) else e for e in value.parts)), calls
    return value.removesuffix("\n"), calls


def _tree(name: str, text: str, offset: int) -> tuple[Node, list[Call]]:
    if (nul := text.find("\0")) >= 0:
        raise _invalid(name, text.count("\n", 0, nul) + 1 + offset, "there is a NUL byte, so this is not UTF-8 text")
    written = text.encode() + b"\n"
    source = bytearray(_MISREAD.sub(lambda found: b"0" * len(found[0]), written))
    root = Parser(_HCL).parse(source).root_node
    source[:] = written  # from which the nodes take their text
    if root.has_error:
        while inner := next((each for each in root.children if each.has_error), None):
            root = inner
        row = root.start_point.row
        near = "".join(text.split("\n")[row : row + 1]).partition("=")[0].strip()
        raise _invalid(name, row + 1 + offset, f"this cannot be read as HCL, near {brief(near, 60)!r}")
    found = QueryCursor(_SOUGHT).captures(root)
    for each in found.get("heredoc", ()):
        _require_plain_ending(name, each, offset)
    calls = [_call(each, offset) for each in found.get("call", ())]
    phases = (each for each in found.get("field", ()) if _text(_kids(each)[0]) == "applying")
    return root, calls + [Call("applying", None, each.start_point.row + 1 + offset) for each in phases]


def _require_plain_ending(name: str, heredoc: Node, offset: int) -> None:
    marker, (_, *body, last) = _text(_kids(heredoc)[1]), _text(heredoc).split("\n")
    if last.strip(" \t\r") != marker or marker in map(str.strip, body):
        raise _invalid(name, heredoc.start_point.row + 1 + offset, "it is not clear where this heredoc ends")


def _invalid(name: str, line: int, what: str) -> Blocked:
    return Blocked("invalid_sources", f"{name}, line {line}: {what}. Mend it, and check it with `tofu validate`.")


def _call(node: Node, offset: int) -> Call:
    name, *rest = _kids(node)
    first = _value(_kids(rest[0])[0]) if rest else None
    return Call(_text(name).removeprefix("core::"), first, node.start_point.row + 1 + offset)


def _block(node: Node, kind: str, labels: tuple[str, ...]) -> Block:
    block = Block(kind, labels, node.start_point.row + 1)
    for each in (inner for body in _kids(node) if body.type == "body" for inner in _kids(body)):
        name, *rest = _kids(each)
        if each.type == "attribute":
            block.attributes.append(Attribute(_text(name), _value(rest[0]), each.start_point.row + 1))
        else:
            named = (_value(e) if e.type == "string_lit" else _text(e) for e in rest if e.type in _LABELS)
            block.blocks.append(_block(each, _text(name), tuple(named)))
    return block


_LABELS = ("identifier", "string_lit")
_WRAPPERS = ("expression", "literal_value", "collection_value", "template_expr")


def _value(node: Node) -> Any:
    while node.type in _WRAPPERS and len(inner := _kids(node)) == 1:
        node = inner[0]
    match node.type:
        case "bool_lit" | "null_lit":
            return json.loads(_text(node))
        case "numeric_lit" if _text(node).isdecimal():
            return int(_text(node))
        case "tuple":
            return [_value(each) for each in _kids(node) if each.type == "expression"]
        case "object":
            pairs = (_kids(each) for each in _kids(node) if each.type == "object_elem")
            return {key if isinstance(key := _value(k), str) else _text(k): _value(v) for k, v in pairs}
        case "string_lit" | "quoted_template" | "heredoc_template":
            parts = tuple(each for each in _parts(node) if each != "")
            is_literal = all(isinstance(each, str) for each in parts)
            return "".join(map(str, parts)) if is_literal else Computed(_text(node), parts)
    return Computed(text := _text(node), ((text,) if _PLACES.fullmatch(text) else None,))


def _parts(node: Node) -> Iterator[str | tuple[str] | None]:
    """Cut a template at its interpolations. The text between is taken from the source, since nodes omit spaces."""
    source, is_quoted = node.text or b"", node.type != "heredoc_template"
    start, end = (
        (source.index(b'"') + 1, len(source) - 1) if is_quoted else (source.index(b"\n") + 1, source.rindex(b"\n"))
    )

    def literal(until: int) -> str:
        return _ESCAPES.sub(
            lambda found: _unescaped(found) if is_quoted or found[4] else found[0], source[start:until].decode()
        )

    for each in (each for each in _kids(node) if each.type in ("template_interpolation", "template_directive")):
        yield literal(each.start_byte - node.start_byte)
        inner = [_value(e) for e in _kids(each) if e.type == "expression"]
        is_plain = inner and b"~" not in (each.text or b"")
        yield from inner[0].parts if is_plain and isinstance(inner[0], Computed) else [None]
        start = each.end_byte - node.start_byte
    yield literal(end)


def _unescaped(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        return chr(int(code, 16))
    return found[4] or {"n": "\n", "r": "\r", "t": "\t"}.get(found[3], found[3])


def _kids(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"]


def _text(node: Node) -> str:
    return (node.text or b"").decode().strip()


class _Pairs(tuple[tuple[str, Any], ...]):
    """A JSON object. Terraform takes a repeated key for a further block."""


class _Json:
    """Reads a JSON file in order. A line is that of the key's next appearance in the text."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text, self._at, self._line, self.calls = name, text, 0, 1, list[Call]()

    def fill(self, block: Block, body: Any) -> None:
        for key, value in body if isinstance(body, _Pairs) else ():
            line = self._reach(key)
            if (labels := _BLOCKS.get(block.type, {}).get(key)) is not None:
                block.blocks += self._blocks(key, labels, (), value)
            elif key != "//":
                block.attributes.append(Attribute(key, self._value(value), line))

    def _blocks(self, kind: str, left: int, labels: tuple[str, ...], value: Any) -> Iterator[Block]:
        if isinstance(value, list):
            yield from (block for each in value for block in self._blocks(kind, left, labels, each))
        elif isinstance(value, _Pairs) and not left:
            self.fill(block := Block(kind, labels, self._line), value)
            yield block
        elif isinstance(value, _Pairs):
            for label, inner in value:
                self._reach(label)
                yield from self._blocks(kind, left - 1, (*labels, label), inner)

    def _value(self, value: Any) -> Any:
        if isinstance(value, _Pairs):
            # A repeated key is a further block, whose calls count too.
            return {(self._reach(key), self._value(key), key)[2]: self._value(each) for key, each in value}
        if isinstance(value, list):
            return [*map(self._value, value)]
        if isinstance(value, str):
            value, calls = template(self._name, value.encode(errors="replace").decode(), self._line)
            self.calls += [each._replace(line=self._line) for each in calls]
        return value

    def _reach(self, key: str) -> int:
        if (found := self._text.find(f'"{key}"', self._at, self._at + 10_000)) >= 0:
            self._at, self._line = found + 1, self._line + self._text.count("\n", self._at, found)
        return self._line
