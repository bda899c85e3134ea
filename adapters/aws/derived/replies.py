"""Where things are in AWS's replies, by the shapes in botocore's models."""

import re
from collections.abc import Iterator
from functools import cache

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived.names import FILLERS, Key, Noun, core, key, same, words
from foreshow.adapters.aws.redaction import secrets

Path = tuple[str, ...]

_ABOUT_THE_REPLY = re.compile(
    r"token$|marker$|^max(results?|items?|records?)$|truncated|^requestid$|^quantity$|^failures?$|NotFound$"
    r"|^unprocessed|^errors$|ErrorDetails$|^RequestCharged$",
    re.IGNORECASE,
)


def element(shape: Shape) -> Shape:
    return shape.member if shape.type_name == "list" else shape


def members(shape: Shape | None) -> dict[str, Shape]:
    return shape.members if shape is not None and shape.type_name == "structure" else {}


def shape_of(read: str) -> Shape:
    return catalogue.operation(*read.split(":")).output_shape


def places(shape: Shape, noun: Noun, depth: int = 0) -> list[Path]:
    """Return the paths to a resource in a reply. There are several if it comes in sorts, as alarms do."""
    inner = _substance(shape)
    holding = [name for name, member in inner.items() if members(element(member))]
    lists = [name for name, member in inner.items() if member.type_name == "list"]

    def is_it(name: str) -> bool:
        called = (core(words(name)), core(words(element(inner[name]).name)))
        return words(name) == ("item",) or any(same(e, core(noun)) or Key(e, "").is_of(noun) for e in called)

    sole = [*inner] if len(inner) == 1 and (holding or lists) else []
    found = [*filter(is_it, holding)] or sole or [name for name in holding if set(words(name)) <= FILLERS][:1]
    is_flat = any(member.type_name == "string" and key(name).names(noun) for name, member in inner.items())
    if not found or depth == 3 or (is_flat and (depth or found[0] in lists or len(inner) > 4)):
        return [()]
    return [(name, *rest) for name in found for rest in places(element(inner[name]), noun, depth + 1)]


def unwrapped(shape: Shape) -> Path:
    """Return the path through the wrappers that hold nothing else."""
    name, member = next(iter(inner := _substance(shape)), ""), next(iter(inner.values()), None)
    return (name, *unwrapped(member)) if len(inner) == 1 and members(member) else ()


def is_listed(read: str, path: Path) -> bool:
    return any(shape.type_name == "list" for shape in _along(read, path))


@cache
def fields(read: str, path: Path) -> dict[str, tuple[Shape, tuple[str | int, ...]]]:
    """Return the fields of the thing at a path, each with its shape and its full path.

    What a reply gives beside a single thing, such as its tags, counts among its fields.
    """
    found: dict[str, tuple[Shape, tuple[str | int, ...]]] = {}
    shape, at = shape_of(read), tuple[str | int, ...]()
    for name in path:
        member = shape.members[name]
        beside = {each: (other, (*at, each)) for each, other in _substance(shape).items() if each != name}
        found = {} if member.type_name == "list" else found | beside
        shape, at = element(member), (*at, name, *((0,) if member.type_name == "list" else ()))
    own = {name: (member, (*at, name)) for name, member in _substance(shape).items()}
    return found | own if shape.type_name == "structure" else {"Name": (shape, at)}


def names_in(service: str, operation: str) -> dict[str, Path]:
    """Return where a write's reply has ids, names and ARNs. Of two fields with one name, the outer one counts.

    Those of a secret are left out: an API key's id can be the key itself.
    """

    def walk(shape: Shape | None, path: Path) -> Iterator[tuple[str, Path]]:
        for name, member in _substance(shape).items():
            is_name = key(name).mark in ("id", "arn", "name") or words(name)[-1] == "version"
            if is_name and member.type_name == "string" and not member.metadata.get("sensitive"):
                yield name, (*path, name)
            elif not secrets.is_secret_name(name) and (not path or (len(path) == 1 and words(name)[-1] in FILLERS)):
                yield from walk(member, (*path, name))

    return dict(sorted(walk(shape_of(f"{service}:{operation}"), ()), key=lambda each: -len(each[1])))


def _along(read: str, path: Path) -> Iterator[Shape]:
    shape = shape_of(read)
    for name in path:
        yield (shape := element(shape).members[name])


def _substance(shape: Shape | None) -> dict[str, Shape]:
    return {name: member for name, member in members(shape).items() if not _ABOUT_THE_REPLY.search(name)}
