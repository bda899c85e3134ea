"""Render a plan's parameters, and changes to them, as text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.edits import Change, Editable


def editable(plan: Editable) -> Iterator[str]:
    for step in plan.steps:
        yield f"{step.id}: {step.action} on {step.account}"
        yield from ["  Its parameters may hold a secret."] if step.params is None else _values(step.params)
        if unused := [each for each in step.takes.get("properties", ()) if each not in (step.params or ())]:
            yield f"  It also takes: {', '.join(unused)}"
    yield from (f"--remedy {number}: {each.says}" for number, each in enumerate(plan.remedies, 1))


def proposed(changes: Sequence[Change], notes: Sequence[str]) -> Iterator[str]:
    for change in changes:
        yield f"That reads as an edit of {change.step}:"
        yield from _values(change.params)
    yield from (f"  ! {each}" for each in notes)


def _values(params: Mapping[str, Any]) -> Iterator[str]:
    return (f"  {name} = {brief(json.dumps(value, ensure_ascii=False), 2000)}" for name, value in params.items())
