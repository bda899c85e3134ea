"""Working out a thing's state after a call from the request, by matching its parameters with a read's fields.

What comes out depends only on the request and the models, so a recheck gives the same.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from botocore.model import Shape

from foreshow.adapters.aws.channel.catalogue import fold
from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.derived import probes, verbs
from foreshow.adapters.aws.derived.names import Noun, words
from foreshow.adapters.aws.derived.replies import Path, element, members
from foreshow.adapters.aws.model import policies

# is: it has this value.  has, lacks: a list gains or loses these.  on, off: a status of that sort.
Test = Literal["is", "has", "lacks", "on", "off"]
Shapes = Mapping[str, Shape]

_STATES: dict[Test, re.Pattern[str]] = {
    "on": re.compile(r"enabled|running|active|in.?service|online|available|started|on|ready", re.IGNORECASE),
    "off": re.compile(
        r"disabled|stopped|paused|suspended|inactive|deactivated|cancell?ed|aborted|offline|closed|off|deprecated",
        re.IGNORECASE,
    ),
}
_COMMON = frozenset("name id arn description type status state value enabled version".split())
_WRAPPERS = ("Options", "Value", "Items")


class Setting(NamedTuple):
    """One thing that a call sets."""

    name: str
    value: Any
    path: Path = ()  # where the read shows it. It is empty if no field is known to
    test: Test = "is"
    checked: Any = None  # as much of the value as a read can confirm


def settings(says: verbs.Name, params: Mapping[str, Any], fields: Shapes, is_direct: bool) -> list[Setting]:
    """Return what a call sets. `is_direct` if the fields are those of the very thing that its name is about."""
    test: Test = "has" if says.deed == "link" else "lacks" if says.deed == "unlink" else "is"
    found = [each for name, value in params.items() for each in _paired(name, value, fields, test)]
    return [*_switch(says, fields, is_direct), *found] if says.deed in ("halt", "resume") else found


def at(state: Any, path: Path) -> Any:
    for name in path:
        state = state.get(name) if isinstance(state, dict) else None
    return state


def passes(test: str, wanted: Any, found: Any) -> bool:
    if test in ("on", "off"):
        return bool(_STATES["on" if test == "on" else "off"].fullmatch(str(found)))
    if test == "lacks":
        return not any(_holds([each], found) for each in wanted)
    is_plain = isinstance(wanted, list) and not any(isinstance(each, dict) for each in wanted)
    return _holds(wanted, found) and not (test == "is" and is_plain and len(found or ()) > len(wanted))


def is_off(value: object) -> bool:
    return isinstance(value, str) and bool(_STATES["off"].fullmatch(value))


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each plain value with its path. The value of a pair such as `{"Key": …, "Value": …}` goes by its key."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from leaves(each, (*path, (name.lower().endswith("value") and _label(value)) or name))
    elif isinstance(value, list):
        yield from (leaf for each in value for leaf in leaves(each, path))
    else:
        yield path, value


def labels(value: Any) -> set[str]:
    """Return the keys of a list of pairs, or nothing for any other value."""
    pairs = (each for each in value if isinstance(each, dict)) if isinstance(value, list) else ()
    return {_label(each) for each in pairs} - {""}


def _label(pair: Mapping[str, Any]) -> str:
    named = (each for name, each in pair.items() if re.fullmatch(r"(?i)key|\w*name|path|attributetype", name))
    return next((each for each in named if isinstance(each, str)), "")


def _holds(wanted: Any, found: Any) -> bool:
    """Whether a value that was read has all that was asked for. AWS adds defaults, and spells things its own way."""
    if isinstance(wanted, dict):
        return all(_holds(value, at(found, (name,))) for name, value in wanted.items())
    if isinstance(wanted, list):
        listed = found if isinstance(found, list) else [] if found is None else [found]
        return all(any(_holds(value, each) for each in listed) for value in wanted)
    if isinstance(found, dict):
        return any(_holds(wanted, each) for each in found.values())
    if found is None:
        return not wanted
    return probes.is_same_name(wanted, found) or _plain(wanted) == _plain(found)


def _plain(value: Any) -> Any:
    try:
        return json.loads(policies.tidy(value) or "") if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return {"true": True, "false": False}.get(folded := fold(str(value)), folded)


def _paired(name: str, value: Any, fields: Shapes, test: Test) -> Iterator[Setting]:
    if name == "patchOperations":
        yield from (_patched(each, fields) for each in value)
    elif found := _field(name, value, fields):
        path, shape = found
        is_list = isinstance(value, list)
        if test == "is" or is_list or (test == "has" and shape.type_name != "list"):
            yield Setting(_called(path), value, path, test if is_list else "is", _checkable(value, shape))
        else:
            yield Setting(name, value, path, test, _checkable([value], shape))
    elif isinstance(value, dict) and any(_field(e, value[e], fields) for e in value if test == "is" or _is_telling(e)):
        yield from (each for inner in value.items() for each in _paired(*inner, fields, test))
    else:
        yield Setting(name, value, test=test)


def _is_telling(name: str) -> bool:
    """Whether a name tells a field apart. The `Name` of what is attached to a resource is not the resource's own."""
    return fold(name) not in _COMMON


def _called(path: Path) -> str:
    return next(name for name in reversed(path) if name not in _WRAPPERS or len(path) == 1)


def _patched(patch: Mapping[str, Any], fields: Shapes) -> Setting:
    name, value = patch.get("path", "").strip("/"), patch.get("value")
    if patch.get("op") == "replace" and name in fields and not members(fields[name]):
        return Setting(name, value, (name,), "is", _checkable(value, fields[name]))
    return Setting(name, value, test="lacks" if patch.get("op") == "remove" else "is")


def _field(name: str, value: Any, fields: Shapes) -> tuple[Path, Shape] | None:
    """Find the field that shows a parameter: the outermost of a like name and shape."""
    asked = words(name)
    asked = asked[1:] if asked[1:] and asked[0] in ("new", "target", "desired") else asked
    spellings = {"".join(words(name)), "".join(asked)}
    if asked[0] == "enable":
        spellings |= {"".join((*asked[1:], "enabled"))}
    if isinstance(value, list) and asked[1:] and asked[-1] in ("id", "arn", "name"):
        spellings |= {"".join(asked[:-1])}
    for depth, level in enumerate(_levels(fields)):
        alike = [(path, shape) for path, shape in level if "".join(words(path[-1])) in spellings]
        for path, shape in alike if not depth or (len(alike) == 1 and _is_telling(name)) else ():
            inner = next((each for each in _WRAPPERS if each in members(shape)), "")
            if _fits(value, shape):
                return path, shape
            if inner and _fits(value, shape.members[inner]):
                return (*path, inner), shape.members[inner]
    return None


def _levels(fields: Shapes) -> Iterator[list[tuple[Path, Shape]]]:
    level: list[tuple[Path, Shape]] = [((name,), shape) for name, shape in fields.items()]
    for _ in range(3):
        yield level
        inner = ((path, shape) for path, shape in level if not re.match("(?i)pending|last|previous", path[-1]))
        level = [((*path, name), each) for path, shape in inner for name, each in members(shape).items()]


def _fits(value: Any, shape: Shape) -> bool:
    if isinstance(value, dict):
        return shape.type_name == "map" or (bool(members(shape)) and (not value or bool({*value} & {*members(shape)})))
    return shape.type_name == "list" if isinstance(value, list) else shape.type_name != "map" and not members(shape)


def _checkable(value: Any, shape: Shape) -> Any:
    """Return a value without its secrets, its times, and the parts that the read has no field for."""
    if isinstance(value, dict):
        inner = dict.fromkeys(value, shape.value) if shape.type_name == "map" else members(shape)
        kept = {name: _checkable(each, inner[name]) for name, each in value.items() if name in inner}
        return {name: each for name, each in kept.items() if each is not None} or None
    if isinstance(value, list):
        items = [_checkable(each, element(shape)) for each in value]
        return None if None in items else items
    return None if shape.type_name in ("timestamp", "blob") or SEALED in str(value) else value


def _switch(says: verbs.Name, fields: Shapes, is_direct: bool) -> Iterator[Setting]:
    """Yield the field that a call such as `DisableKeyRotation` or `StopPipe` turns, if the read has one."""
    test: Test = "on" if says.deed == "resume" else "off"
    stem = says.verb.removeprefix("un").removesuffix("e")
    is_general = says.verb in ("start", "stop", "enable", "disable", "pause", "resume", "activate", "deactivate")
    every = [each for level in [*_levels(fields)][:2] for each in level]
    for path, shape in sorted(every, key=lambda each: each[1].type_name != "boolean"):
        said = words("".join(each[0].upper() + each[1:] for each in path))
        is_named = _is_about(said, says.noun) or any(each.startswith(stem) for each in said if not is_general)
        is_own = is_direct and (is_general or says.verb in ("cancel", "abort", "suspend", "close"))
        if shape.type_name == "boolean" and (is_named or (is_own and said[-1:] == ("enabled",) and len(said) < 3)):
            is_inverse = any(is_off(each) or each in ("locked", "archived") for each in said)
            yield Setting(".".join(path), value := (test == "on") != is_inverse, path, "is", value)
            return
        is_status = probes.is_status(path[-1]) and said[0] not in ("last", "previous")
        is_main = is_own and not path[1:] and {*said[:-1]} <= {*says.noun, "current", "life", "cycle", "lifecycle"}
        if shape.type_name == "string" and is_status and (is_named or is_main):
            listed = [each for each in shape.enum if _STATES[test].fullmatch(each)]
            plain = "stopped" if says.verb == "stop" else f"{stem}ed" if test == "off" else "running"
            if listed or not shape.enum:
                word = min(listed, key=lambda each: not each.lower().startswith(stem[:4]), default=plain)
                yield Setting(".".join(path), word, path, test, word)
                return


def _is_about(field: Noun, noun: Noun) -> bool:
    """Whether a field's name says no more than the noun and that it is on, as `IsLogging` does of logging."""
    rest = {*field} - {"is", "enabled", "disabled", "status", "state"}
    return bool(rest) and rest <= {*noun} and noun[-1] in rest
