"""The state that a derived preview rests on: as it was read, with what earlier steps of the plan do to it."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.channel.catalogue import fold
from foreshow.adapters.aws.derived import outcome, probes
from foreshow.adapters.aws.derived.outcome import Setting
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import brief

_PREDICTED = "Predicted"  # in a thing's `info`: by read, what earlier steps leave
_LONGEST = 6000


def as_predicted(thing: Thing, read: str, seen: Seen | None) -> Seen | None:
    predicted: dict[str, Seen | None] = thing.info.get(_PREDICTED, {})
    return predicted.get(read, seen)


def is_predicted(thing: Thing, read: str) -> bool:
    return read in thing.info.get(_PREDICTED, {})


def removed(thing: Thing, read: str) -> Thing:
    return _predicting(thing, read, None)


def updated(thing: Thing, read: str, seen: Seen | None, raw: Iterable[Setting], shown: Iterable[Setting]) -> Thing:
    """Return a resource as later steps find it.

    A call can change more than its request shows, so they may read its other settings, but do not rely on them.
    """
    after = Seen(_with(seen.raw if seen else {}, raw), _with(seen.shown if seen else {}, shown := [*shown]))
    plain = {e.name: e.value for e in shown if e.test == "is" and type(e.value) is type(thing[e.name])}
    kept = {name: value for name, value in thing.state.items() if name == "Tags"}
    return _predicting(replace(thing, state=kept, info=thing.info | thing.state | plain), read, after)


def rely(
    step: Step, thing: Thing, service: str, seen: Seen | None, replaced: Iterable[str], is_all: bool, of: str = ""
) -> None:
    """Bind the approval to what was read. A secret is bound by its fingerprint.

    Unless `is_all`, lists that no call can set are left out, such as a group's machines. So is whatever an earlier step
    of the plan may change, other than the `replaced` fields. `of` names the setting that was read, if it was one.
    """
    if seen is None or thing.new:
        return
    changes = step.world.changes
    is_changed = (thing.region, thing.id) in step.world.changed(thing.kind)
    others = [id.rpartition("/")[2] for things in changes.values() for _, id in things if id != thing.id]
    is_near = any(label.partition(".")[0] == thing.kind.label.partition(".")[0] for label in changes if changes[label])
    for name, value in seen.raw.items():
        is_report = isinstance(value, dict | list) and fold(name) not in probes.settable(service)
        text = json.dumps(value, sort_keys=True)
        is_unsure = is_changed or any(each in text for each in others) or (is_near and is_report)
        if name in replaced or not (is_unsure or (is_report and not is_all)):
            is_plain = seen.shown[name] == value and len(text) < _LONGEST and not isinstance(value, dict | list)
            bound = value if is_plain else step.fingerprint(_ordered(value))
            step.relies.setdefault(f"{thing.kind.label} {thing.id}.{f'{of} {name}'.strip()}", bound)


def shortened(value: Any) -> Any:
    return value if len(text := json.dumps(value)) < _LONGEST else brief(text, _LONGEST)


def _predicting(thing: Thing, read: str, seen: Seen | None) -> Thing:
    return replace(thing, info=thing.info | {_PREDICTED: thing.info.get(_PREDICTED, {}) | {read: seen}})


def _with(state: Fields, settings: Iterable[Setting]) -> Fields:
    after: Fields = json.loads(json.dumps(state))
    for each in (each for each in settings if each.path):
        node = after
        for name in each.path[:-1]:
            node = node.setdefault(name, {})
        old, named = node.get(each.path[-1]), each.value if isinstance(each.value, list) else [each.value]
        listed = old if isinstance(old, list) else []
        kept = [item for item in listed if outcome.passes("lacks", named, [item])]
        node[each.path[-1]] = {"has": [*kept, *named], "lacks": kept}.get(each.test, each.value)
    return after


def _ordered(value: Any) -> Any:
    """Sort a value's lists, which AWS gives in any order."""
    if isinstance(value, dict):
        return {name: _ordered(each) for name, each in value.items()}
    if isinstance(value, list):
        return sorted(map(_ordered, value), key=lambda each: json.dumps(each, sort_keys=True))
    return value
