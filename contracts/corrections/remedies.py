"""What would mend a warning, where the warning knows: another address, or keeping what it names."""

import re
from collections.abc import Iterator, Mapping
from email.utils import getaddresses
from typing import Any

from foreshow.contracts.plan.clauses import DropItems
from foreshow.contracts.plan.edits import Change, Remedy
from foreshow.contracts.plan.plan import Notice, Plan, PlannedStep

_MOST = 5  # for one warning


def of(plan: Plan, params: Mapping[str, Mapping[str, Any]]) -> Iterator[Remedy]:
    """Yield the remedies for a plan's warnings. `params` has each step's parameters, by its id."""
    for step in plan.steps:
        for warning in (*(each for each in plan.warnings if each.step == step.id), *step.warnings):
            for wrong, meant in warning.instead[:_MOST]:
                if changed := with_address(params.get(step.id, {}), wrong, meant):
                    change = Change(step=step.id, params=changed)
                    yield Remedy(says=f"Use {meant}", warning=warning.message, change=change)
            if ids := _taken_along(step, warning):
                says = f"Keep these {len(ids):,}" if ids[1:] else "Keep this one"
                yield Remedy(says=says, warning=warning.message, clause=DropItems(ids=ids))


def with_address(params: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    """Give the parameters that list an address, with another in its place. Prose that mentions it is left alone."""
    bare = rf"(?<![\w.+'-]){re.escape(old)}(?![\w-]|\.\w)"
    # The name that stood with the old address goes too, since the new one may be someone else's.
    whole = re.compile(rf"""(?:"[^"]*"\s*|[^\s,;<>"][^,;<>"]*)?<{bare}>|{bare}""", re.IGNORECASE)

    def replaced(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(replaced, value)]
        if isinstance(value, dict):
            return {name: replaced(each) for name, each in value.items()}
        return whole.sub(lambda _: new, value) if addresses_in(value) else value

    return {name: changed for name, value in params.items() if (changed := replaced(value)) != value}


def addresses_in(value: object) -> list[tuple[str, str]]:
    """Give the names and addresses in a text that holds nothing else."""
    if not isinstance(value, str) or "@" not in value or len(value) > 100_000:
        return []
    found = [each for each in getaddresses([value.replace(";", ",").strip(", ")]) if any(each)]
    is_list = all(re.fullmatch(r"[^\s@]+@[^\s@]+", address) and address in value for _, address in found)
    return found if is_list and not re.search(r"(^|[,;])\s*[^\s,;<@]+\s+[^,;<]*@[^,;<]*($|[,;])", value) else []


def _taken_along(step: PlannedStep, warning: Notice) -> tuple[str, ...]:
    """Give the things that a warning names, if they are some but not all of what the step changes."""
    if not warning.about:
        return ()
    changed = {each.id for each in step.effects if each.kind == "resource" and each.change != "create"}
    return warning.about if set(warning.about) < changed else ()
