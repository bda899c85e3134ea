"""Making a general read, and turning its reply into state that can be shown, bound and compared."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from botocore.model import Shape

from foreshow.adapters.aws.channel import AwsError, catalogue, values
from foreshow.adapters.aws.derived import replies, views
from foreshow.adapters.aws.derived.names import spelt, words
from foreshow.adapters.aws.derived.replies import element, members
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.reader import ABSENT, Reader
from foreshow.adapters.aws.redaction import readable, secrets

_ABSENT = re.compile(
    r"not ?found|non-?existent|does(n't| not) exist|not be found|(unable to|cannot|could not) (find|describe)"
    r"|^InvalidDocument:|UnknownResource",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"Denied|Unauthori[sz]ed|Forbidden|^40[13]$")
_MOVING = re.compile(
    r"\b(last|latest|next|recent|estimated|approximate|used|usage|progress|percent|percentage|elapsed|health|metric"
    r"|statistic|stat|reason|message|token|event|iterator)\b|\b(time|date|timestamp|at)$"
)
_PASSING = re.compile(
    r"(creat|delet|updat|modify|start|stopp|enabl|disabl|paus|resum|terminat|provision|deprovision|reboot|drain)ing"
    r"|in.?progress|^pending$|shutting",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Seen:
    """What a read gave, without the fields that move by themselves."""

    raw: Fields  # it may hold secrets
    shown: Fields  # masked as an agent's own read would be
    is_marked_deleted: bool = False  # it has a time of deletion

    @property
    def status(self) -> str:
        found = (value for name, value in self.raw.items() if is_status(name))
        inner = (each.get("Name") or each.get("State") if isinstance(each, dict) else each for each in found)
        return next((each for each in inner if isinstance(each, str)), "")


def is_status(name: str) -> bool:
    return words(name)[-1:] in (("status",), ("state",), ("lifecycle",)) and len(words(name)) <= 4


def is_passing(status: object) -> bool:
    return isinstance(status, str) and bool(_PASSING.search(status))


def aimed(view: views.View, given: Mapping[str, Any], account: str) -> Fields:
    """Return a *probe*: the exact read for one thing, in a form that a plan can keep."""
    shape = catalogue.operation(*view.read.split(":")).input_shape
    known = {views.ACCOUNT: account, **given}
    asked = {name: known[offer] for name, offer in view.asks.items() if offer in known}
    params = {name: [value] if shape.members[name].type_name == "list" else value for name, value in asked.items()}
    found = {"match": [*view.match], "name": given.get(view.own)} if view.match else {}
    return {"read": view.read, "params": params | {**view.fixed}, "path": [*view.path], **found}


def look(world: Reader, probe: Fields) -> Seen | None:
    """Read one thing, or return None if it is absent. Raises `AwsError` if that is not known."""
    read, path = probe["read"], tuple(probe["path"])
    merged: Fields = {}
    for page in _pages(world, read, probe["params"]):
        for item in _items(page, path, {}):
            if "match" not in probe:  # a setting's lists can go on over pages
                more = {name: merged[name] + value for name, value in item.items() if _both_lists(merged, name, value)}
                merged = item | merged | more
            elif any(is_same_name(probe["name"], item.get(field)) for field in probe["match"]):
                return _seen(read, path, item, world.source.now)
    found = _seen(read, path, merged, world.source.now)
    return found if found.raw else None


def ask(world: Reader, read: str, params: Fields) -> Fields:
    """Make one read, which is cached. The result is empty if AWS says that there is no such thing."""
    service, operation = read.split(":")
    assert read in views.reads(service), f"{read} is not a plain read"

    def fetch() -> Fields:
        try:
            return world.source.read(service, operation, world.region, params)
        except AwsError as error:
            is_absent = ABSENT.search(error.code) or _ABSENT.search(f"{error.code}: {error.message}")
            if is_absent and not (error.is_transient or _REFUSED.search(error.code) or error.code.isdigit()):
                return {}
            raise

    asked = json.dumps(params, sort_keys=True)
    return {} if unborn(asked) else world.source.once(("derived", read, world.region, asked), fetch)


def is_same_name(one: object, other: object) -> bool:
    """Whether two values name the same thing. One may be the ARN that ends in the other."""
    if not (isinstance(one, str) and isinstance(other, str) and one and other):
        return one is not None and str(one) == str(other)
    short, long = sorted((one, other), key=len)
    return short == long or (long.startswith(("arn:", "/hostedzone/")) and long.endswith((f"/{short}", f":{short}")))


@cache
def settable(service: str) -> frozenset[str]:
    """Return the names that a service's writes take, at any depth. What no call can set is only a report."""
    names, visited = set[str](), set[str]()
    writes = (each for each in catalogue.model(service).operation_names if not re.match("Describe|Get|List", each))
    waiting = [catalogue.operation(service, each).input_shape for each in writes]
    while waiting:
        shape = waiting.pop()
        if shape is not None and shape.name not in visited:
            visited.add(shape.name)
            names.update(map(catalogue.fold, members(shape)))
            waiting += map(element, members(shape).values())
    return frozenset(names)


def _pages(world: Reader, read: str, params: Fields) -> Iterator[Fields]:
    cursor: Fields | None = {}
    for _ in range(max(world.source.limit // 10, 1)):
        yield (page := ask(world, read, params | (cursor or {})))
        service, operation = read.split(":")
        if not (cursor := catalogue.next_page(service, operation, page)):
            return
    raise AwsError(read, "Incomplete", "it lists more than was looked at. `scan_limit` sets how much")


def _both_lists(merged: Fields, name: str, value: object) -> bool:
    return isinstance(value, list) and isinstance(merged.get(name), list)


def _items(node: Any, path: tuple[str, ...], beside: Fields) -> Iterator[Fields]:
    if isinstance(node, list):
        yield from (item for each in node for item in _items(each, path, {}))
    elif not path:
        yield beside | node if isinstance(node, dict) else {"Name": node}
    elif path[0] in node:
        yield from _items(node[path[0]], path[1:], beside | {name: e for name, e in node.items() if name != path[0]})


def _seen(read: str, path: tuple[str, ...], item: Fields, now: datetime) -> Seen:
    service, operation = read.split(":")
    raw, shown = {}, {}
    for name, (shape, at) in replies.fields(read, path).items():
        value = item.get(name)
        if value is not None and not (_is_moving(service, name, shape, value) or _is_the_present(value, now)):
            raw[name] = _steady(service, item[name], shape)
            shown[name] = values.mapped(raw[name], shape, partial(_masked, service, operation), at, _is_secret(name))
    return Seen(raw, shown, any(re.fullmatch(r"(?i)delet(ed|ion)(date|time|at)\w*", e) and item[e] for e in item))


def _is_secret(name: str) -> bool:
    return bool(re.fullmatch(r"environment(variables)?|variables|\w*arguments|\w*properties|userdata", name.lower()))


def _masked(service: str, operation: str, value: Any, shape: Shape, path: readable.Path, secret: bool) -> Any:
    if not isinstance(value, str):
        return value
    if not secret and policies.grants(policies.tidy(value)):
        return secrets.in_policy(value)
    if shape.type_name == "structure" or secret or not readable.is_safe(service, operation, value, shape, path):
        return values.SEALED
    return secrets.in_text(str(readable.without_secret_parts(value, path)))


def _is_the_present(value: object, now: datetime) -> bool:
    """Whether a time is that of the read itself, which some emulators give as the time of creation."""
    if not isinstance(value, datetime) or not value.tzinfo:
        return False
    return (now if value.microsecond else now.replace(microsecond=0)) <= value <= now + timedelta(minutes=5)


def _is_moving(service: str, name: str, shape: Shape, value: Any) -> bool:
    if isinstance(value, str) and "X-Amz-Signature" in value:
        return True
    if re.search(r"creat|launch", name, re.IGNORECASE) or catalogue.fold(name) in settable(service):
        return shape.type_name == "timestamp" and bool(re.search("last|updat|modif|start|end", name, re.IGNORECASE))
    is_measure = shape.type_name in ("timestamp", "integer", "long", "float", "double")
    return (is_measure and words(name)[-1] not in ("version", "revision")) or bool(_MOVING.search(spelt(name)))


def _steady(service: str, value: Any, shape: Shape) -> Any:
    """Return a value as a plan can hold it, without what moves by itself, and with its lists in a fixed order."""
    if isinstance(value, dict) and (inner := members(shape)):
        kept = (name for name in value if name in inner and not _is_moving(service, name, inner[name], value[name]))
        dated = {name for name in inner if inner[name].type_name == "timestamp" and "creat" in name.lower()}
        return {e: _steady(service, value[e], inner[e]) for e in kept if value[e] is not None and e not in dated}
    if isinstance(value, dict) and shape.type_name == "map":
        return {name: _steady(service, each, shape.value) for name, each in value.items()}
    if isinstance(value, list) and shape.type_name == "list":
        return [_steady(service, each, shape.member) for each in value]
    if isinstance(value, dict | list):  # a free-form document, or a policy that botocore has parsed
        return json.dumps(value, sort_keys=True, default=str)
    if isinstance(value, datetime | bytes):
        return value.isoformat() if isinstance(value, datetime) else value.hex()
    return repr(value) if isinstance(value, float) or (isinstance(value, int) and abs(value) >= 2**53) else value
