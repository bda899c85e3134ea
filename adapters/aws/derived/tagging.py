"""Reading any resource's tags, which each service keeps its own way."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from foreshow.adapters.aws.channel import AwsError, catalogue
from foreshow.adapters.aws.derived import probes, views
from foreshow.adapters.aws.derived.names import Key, Noun, key, same, words
from foreshow.adapters.aws.derived.replies import element, members
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.reader import Reader

EVERY_SERVICE = "resourcegroupstaggingapi:GetResources"

_FIELD = re.compile(r"(resource|user)?tags?(list|set|map)?", re.IGNORECASE)


def is_field(name: str) -> bool:
    return bool(_FIELD.fullmatch(name))


def among(value: Any) -> dict[str, str] | None:
    """Return the tags in a reply or a request, or None if it has no place for them."""
    if isinstance(value, list):
        return next((found for each in value if (found := among(each)) is not None), None)
    if not isinstance(value, dict):
        return None
    for name, held in value.items():
        if is_field(name) and isinstance(held, dict | list):
            held = held["Items"] if isinstance(held, dict) and isinstance(held.get("Items"), list) else held
            if isinstance(held, dict) or all(isinstance(each, dict) for each in held):
                return {name: str(each) for name, each in tags_of(held).items()}
    wrappers = (held for name, held in value.items() if "tag" in words(name))
    return among([*wrappers])


def reads_for(service: str, noun: Noun, known: Mapping[str, Any], arn: str, name: str) -> Iterator[Fields]:
    """Yield each exact read that could give a resource's tags. `known` holds its names, by AWS's words for them."""
    for read, about in views.reads(service).items():
        rest = tuple(each for each in about if each not in ("tag", "tagging", "for", "of"))
        is_fitting = rest in ((), ("resource",)) or Key(rest, "").is_of(noun)
        if {"tag", "tagging"} & {*about} and is_fitting and (params := _filled(read, noun, known, arn, name)):
            yield {"read": read, "params": params}
    if arn:
        yield {"read": EVERY_SERVICE, "params": {"ResourceARNList": [arn]}}


def read(world: Reader, probe: Fields) -> dict[str, str]:
    """Read tags by one of `reads_for`. Raises `AwsError` if they cannot be read."""
    service, operation = probe["read"].split(":")
    found, cursor = dict[str, str](), dict[str, Any]()
    for _ in range(10):
        if not (page := probes.ask(world, probe["read"], probe["params"] | cursor)):
            raise AwsError(probe["read"], "NotFound", "it does not know the resource")
        found |= among(page) or {}
        if not (cursor := catalogue.next_page(service, operation, page) or {}):
            break
    return found


def _filled(read: str, noun: Noun, known: Mapping[str, Any], arn: str, name: str) -> Fields | None:
    shape = catalogue.operation(*read.split(":")).input_shape
    params: Fields = {}
    for field, member in members(shape).items():
        wanted, is_required = key(field), field in shape.required_members
        value = next((each for own, each in known.items() if key(own) == wanted and wanted.stem), None)
        if listed := getattr(element(member), "enum", None):
            value = value or next((each for each in listed if same(words(each), noun)), None)
        elif value is None and (wanted.is_bare or wanted.is_of(noun)):
            takes_arn = wanted.mark == "arn" or (wanted.is_bare and wanted.mark != "id")
            value = arn if takes_arn else name
        if value and element(member).type_name == "string" and (is_required or not params):
            params[field] = [value] if member.type_name == "list" else value
        elif is_required:
            return None
    return params
