"""Making up the parameters that create a resource like one that was read."""

import json
from collections.abc import Mapping
from typing import Any

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import verbs
from foreshow.adapters.aws.derived.names import Key, Noun, key, same, words
from foreshow.adapters.aws.derived.replies import members
from foreshow.adapters.aws.model.fields import Fields

_POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}


def makers(service: str, noun: Noun) -> list[str]:
    """Return the operations that may create a resource, the likeliest first."""
    named = {each: verbs.parse(each) for each in catalogue.model(service).operation_names}
    making = {name: says for name, says in named.items() if says.deed in ("create", "put") and says.verb != "copy"}
    found = [name for name, says in making.items() if same(says.noun, noun) or Key(noun, "").is_of(says.noun)]
    return sorted(found, key=lambda name: (not same(making[name].noun, noun), making[name].verb != "create", len(name)))


def filled(shape: Shape | None, known: Mapping[str, Any], noun: Noun, depth: int = 0) -> Fields:
    """Fill a shape with the known values of the same names. What it requires besides is made up."""
    params = {}
    for name, member in members(shape).items():
        is_required = name in getattr(shape, "required_members", ())
        value = _fitted(_known(name, known, noun), member)
        if value is None and members(member) and not depth:
            inner = filled(member, known, noun, depth + 1)
            value = inner if is_required or {*inner} - {*member.required_members} else None
        if value is not None or is_required:
            params[name] = made_up(name, member) if value is None else value
    return params


def made_up(name: str, shape: Shape, depth: int = 0) -> Any:
    """Return the least value that a shape takes."""
    if shape.type_name == "structure":
        needed = shape.required_members or ([*shape.members][:1] if shape.is_tagged_union else [])
        return {each: made_up(each, shape.members[each], depth + 1) for each in needed if depth < 6}
    if shape.type_name == "list":
        return [made_up(name, shape.member, depth + 1)]
    if shape.type_name == "string" and not shape.enum:
        if key(name).mark == "arn" or words(name)[-1:] == ("role",):
            return "arn:aws:iam::123456789012:role/copy"
        is_document = {"policy", "document"} & {*words(name)} and not key(name).mark
        return json.dumps(_POLICY) if is_document else "copy".ljust(shape.metadata.get("min", 0), "x")
    plain = {"map": {}, "boolean": False, "blob": "copy", "timestamp": "2030-01-01T00:00:00Z"}
    return shape.enum[0] if shape.type_name == "string" else plain.get(shape.type_name, shape.metadata.get("min") or 1)


def _known(name: str, known: Mapping[str, Any], noun: Noun) -> Any:
    for each, value in known.items():
        is_own = key(name).names(noun) and key(each).names(noun) and key(name).mark == key(each).mark
        if catalogue.fold(each) == catalogue.fold(name) or is_own:
            return value
    inner = (each for each in known.values() if isinstance(each, dict))
    return next((each[name] for each in inner if name in each and not key(name).is_bare), None)


def _fitted(value: Any, shape: Shape) -> Any:
    """Return as much of a value as the shape takes, or None."""
    if isinstance(value, dict) and members(shape):
        kept = {name: _fitted(value.get(name), member) for name, member in shape.members.items()}
        needed = {name: made_up(name, shape.members[name]) for name in shape.required_members}
        return needed | kept if (kept := {name: each for name, each in kept.items() if each is not None}) else None
    if isinstance(value, list) and shape.type_name == "list":
        return [each for each in (_fitted(item, shape.member) for item in value) if each is not None] or None
    kinds = {"string": str, "boolean": bool, "integer": int, "long": int, "map": dict}
    return value if type(value) is kinds.get(shape.type_name) and value not in ("", {}) else None
