"""An update's parameters that its previewer does not read. They are changes too, which the way back must cover."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.aws.channel import values
from foreshow.adapters.aws.derived import exposure, unseen
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.adapters.aws.derived.previewer import as_shown, derive_settings
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.params import Call
from foreshow.adapters.kit import Notice, Unknown, listing


def allow_for(step: Step, call: Call, names: Sequence[str]) -> None:
    change, main = step.changes[0], step.changes[0].effects[0]
    if not (change.before and change.after and main.kind == "resource" and main.change == "update"):
        return
    back = next((params for name, params in step.way_back if name == call.name), None)
    if change.thing.kind.label == "s3.object" or (back is None and not main.facts.get("unchanged")):
        return  # they belong to something that the call adds, and that its way back removes whole
    secrets = {*values.secrets_in(call.params, call.shape)}
    asked = {name: call.params.get(name) for name in names}
    after = {
        name: value if _is_plain(value) and value not in secrets else "as in the request"
        for name, value in asked.items()
    }
    known = {name: _present(change.before, name) for name in names if after[name] == asked[name]}
    before: Fields = {name: value for name, value in known.items() if value is not None}
    if not (differing := [name for name in names if before.get(name) != after[name]]):
        return
    summary = f"{main.summary} It also sets {listing(differing, 10)}."
    if main.facts.get("unchanged"):
        summary = f"Sets {listing(differing, 10)} on {change.thing}."
    change.effects[0] = main.model_copy(
        update={
            "summary": summary,
            "facts": {name: value for name, value in main.facts.items() if name != "unchanged"},
            "before": (main.before or {}) | {name: before.get(name, "not read") for name in differing},
            "after": (main.after or {}) | {name: after[name] for name in differing},
        }
    )
    step.world.note(change.after, **{name: after[name] for name in before})
    if back is not None:
        back |= before
    if lost := [name for name in differing if back is None or name not in before]:
        step.way_back_note = f"{step.way_back_note} It does not put back {listing(lost, 10)}.".strip()
        change.make_irreversible()


def derive(step: Step, call: Call, names: Sequence[str]) -> list[Unknown]:
    """Show what these parameters change and open, and return the effect that stands for whatever else they do."""
    if not names:
        return []
    change, known = step.changes[0], len(step.changes[0].effects)
    raw, shown = ({name: each.get(name) for name in names} for each in (call.params, as_shown(step, call)))
    main = change.effects[0]
    is_update = main.kind == "resource" and main.change == "update"
    read = (main.before or {}) if main.kind == "resource" else {}
    unread = [name for name in names if read.get(name, "not read") == "not read"]
    if is_update and (more := derive_settings(step, call, unread)):
        more.make_irreversible()
        for place in range(len(more.effects)):
            more.add_facts(place, derived=True)
        raw = {name: value for name, value in raw.items() if name not in unread}
    explained = exposure.show(step, change, {}, raw, {name: shown[name] for name in raw})
    for place in range(known, len(change.effects)):
        change.add_facts(place, derived=True)
    paths = {*((name,) for name in names), *(path for path, _ in leaves(shown)), *unseen.orders(shown)}
    hides = {*unseen.by_parameters(paths - explained)}
    hides |= {"resource"} if any(each.after is None for each in step.changes) else set()
    about = f"what these parameters do: {', '.join(names)}"
    step.unsearched.append(about)
    message = f"Foreshow has no model of {listing(names, 5)} in {call.name}. Judge that by the exact request."
    step.warnings.append(Notice(code="derived", message=message, about=(call.name,)))
    return [unseen.unknown(about, "They are sent as given, and judged only by their names and values.", hides)]


def _present(thing: Thing, name: str) -> Any:
    value = thing[name] or "" if name == "Description" else thing[name]
    return value if _is_plain(value) else None


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**53)
