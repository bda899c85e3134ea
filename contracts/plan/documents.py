"""Parse a stored plan. The effects of a large one share what they have in common, which halves its memory."""

import json
from typing import Any

import orjson
from pydantic import TypeAdapter

from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import Plan

_LARGE = 1024 * 1024  # bytes
_OFTEN_ALIKE = ("kind", "step", "account", "group", "type", "before", "after")
_EFFECT = TypeAdapter[Effect](Effect)


def parsed_plan(document: bytes) -> Plan:
    if len(document) < _LARGE:
        return Plan.model_validate_json(document)
    # orjson would cache thousands of the keys, and each would keep the memory around it from being released.
    data = json.loads(document)
    for step in data["steps"]:
        _parse_in_place(step["effects"])
    return Plan.model_validate(data)


def _parse_in_place(effects: list[Any]) -> None:
    previous: tuple[bytes, Effect] | None = None
    for place, given in enumerate(effects):
        # They are compared as JSON, since Python takes 1 and true to be equal.
        common, effect = orjson.dumps([*map(given.get, _OFTEN_ALIKE)]), _EFFECT.validate_python(given)
        if previous and previous[0] == common:
            effect = previous[1].model_copy(update={k: v for k, v in vars(effect).items() if k not in _OFTEN_ALIKE})
        effects[place], previous = effect, (common, effect)
