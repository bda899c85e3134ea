"""Derived previews of calls that change a resource, or one of its settings."""

import json
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.derived import checks, harm, outcome, probes, state, verbs
from foreshow.adapters.aws.derived.names import key, words
from foreshow.adapters.aws.derived.outcome import Setting
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.views import View
from foreshow.adapters.aws.derived.work import LEFT_OUT, NOT_READ, Focus, Trial, Work
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.kit import brief, listing


def update(work: Work, target: Target, lead: str = "") -> Change:
    step, says, thing = work.step, work.recipe.says, target.thing
    focus, is_direct = _focus(work, target)
    fields, seen = focus.view.fields if focus else {}, focus.seen if focus else None
    shown, raw = (outcome.settings(says, each, fields, is_direct) for each in (work.shown, work.raw))
    sides = dict(_sides(each, _present(work, each, seen.shown if seen else {}), bool(focus)) for each in shown)
    is_cleared = not shown and says.deed == "unlink" and focus and focus.view in work.recipe.setting
    if not sides:
        chosen = (e for e in work.recipe.naming if e in target.given and work.recipe.offers[e].is_choice)
        sides = {name: (NOT_READ, target.given[name]) for name in sorted(chosen)}
        sides[" ".join(says.noun) or work.recipe.operation] = (NOT_READ, f"as {work.recipe.operation} leaves it")
    left_out = harm.left_out(work, focus, shown) if focus else []
    summary = f"{lead or _verb(work, seen)} {_object(work, target)}{_differences(sides)}."
    is_repeat = says.deed in ("put", "update") and all(_is_same(*each) for each in sides.values())
    if is_repeat:
        summary = f"Sets {listing([*sides], 6)} of {thing} to the present value{'s' * (len(sides) > 1)}."
    if left_out:
        summary += f" It leaves out {listing(left_out, 8)}, which AWS may reset."
    if seen and harm.is_replacing(work, shown):
        sides |= {name: (state.shortened(seen.shown[name]), LEFT_OUT) for name in left_out if name in seen.shown}
    if focus and seen and not state.is_predicted(thing, focus.view.read):
        of = "" if focus.view is target.view else focus.view.noun[-1]
        state.rely(step, thing, work.recipe.service, seen, {e.path[0] for e in shown if e.path}, False, of)
    change = step.touch(thing, summary, sides)
    if is_repeat and not (left_out and harm.is_replacing(work, shown)):
        change.add_facts(0, same_values=True)
    change.after = state.updated(thing, focus.view.read if focus else "", seen, raw, shown)
    if work.is_partial:  # later steps rely on what the previewer predicts
        change.after, change.priced = replace(change.after, state=thing.state), False
    if focus and is_cleared and seen:
        change.after, change.check = state.removed(thing, focus.view.read), checks.of_absence(focus.probe, seen)
    elif focus and (check := checks.of_settings(focus.probe, shown))["wants"]:
        change.check = check | {"is_untried": thing.new, "held": bool(seen) and not checks.missed(check, seen)}
    step.world.put(thing.key, change.after)
    if unconfirmed := [e.name for e in shown if not e.path or e.checked is None]:
        change.add_facts(0, not_read_back=unconfirmed)
    if focus:
        work.trials.append(Trial(change, target, focus))
    old = {each.name: _present(work, each, seen.raw) for each in raw if each.path and seen}
    is_replaced = seen and focus and focus.view in work.recipe.setting and (says.deed == "put" or is_cleared)
    harm.show_access(work, change, seen.raw if seen and is_replaced else old, raw, shown)
    harm.show_losses(work, change, old, shown, left_out)
    if (name := _new_name(work, target)) and target.view:
        change.interrupts("whatever uses its old name will not find it", is_sure=False)
        probe = probes.aimed(target.view, {**target.given, target.view.own: name}, step.world.source.account)
        change.check = checks.of_settings(probe, [])
        work.trials.clear()
    return change


def _focus(work: Work, target: Target) -> tuple[Focus | None, bool]:
    """Read the view that shows the most of what the call sets. Also say if it is of the thing that the call names."""
    recipe = work.recipe
    own = [target.view] if target.view and target.probe else []

    def is_direct(view: View) -> bool:
        return recipe.is_whole or (view in recipe.setting and recipe.says.noun[-1] in view.noun)

    def shows(view: View) -> int:
        return sum(bool(e.path) for e in outcome.settings(recipe.says, work.shown, view.fields, is_direct(view)))

    some = [*own, *recipe.setting] if recipe.is_whole else [*recipe.setting, *own]
    if not some:
        work.unread.append(f"No read is known for {work.subject(target)}.")
        return None, False
    if (best := max(some, key=shows)) in own and target.probe:
        return Focus(best, target.probe, state.as_predicted(target.thing, best.read, target.seen)), is_direct(best)
    return work.read_setting(target, (best,)), is_direct(best)


def _new_name(work: Work, target: Target) -> str | None:
    """Return the name that a call gives its target in place of the one that it is found by."""
    own = key(target.view.own) if target.view and work.recipe.is_whole else None
    for name, value in work.shown.items():
        new = key(name)._replace(stem=key(name).stem[1:])
        if own and words(name)[0] == "new" and new.mark == own.mark and new.stem in ((), own.stem):
            return str(value)
    return None


def _present(work: Work, setting: Setting, seen: Fields) -> Any:
    """Return a setting's present value. Of a list of named attributes, only those that the call names are changed."""
    old = outcome.at(seen, setting.path) if setting.path else None
    named = outcome.labels(setting.value) if work.recipe.says.verb == "modify" else set()
    return [e for e in old if outcome.labels([e]) & named] if named and isinstance(old, list) else old


def _sides(setting: Setting, old: Any, was_read: bool) -> tuple[str, tuple[Any, Any]]:
    if setting.test == "has":
        return f"{setting.name} (added)", (None, setting.value)
    if setting.test == "lacks":
        return f"{setting.name} (removed)", (setting.value, None)
    if setting.value == SEALED:
        return setting.name, ("its present value (sealed)" if setting.path else NOT_READ, "a new value (sealed)")
    return setting.name, (state.shortened(old) if setting.path and was_read else NOT_READ, setting.value)


def _verb(work: Work, seen: Seen | None) -> str:
    says = work.recipe.says
    if says.deed == "act" or verbs.runs_code(says):
        return f"Calls {work.recipe.operation} on"
    if says.deed in ("create", "put", "update"):
        return "Changes" if says.deed == "update" else "Overwrites" if seen or work.unread else "Sets"
    return verbs.present(says.verb)


def _object(work: Work, target: Target) -> str:
    says = work.recipe.says
    return str(target.thing) if says.deed == "act" or verbs.runs_code(says) else work.subject(target)


def _is_same(old: Any, new: Any) -> bool:
    """Two secrets look alike once they are masked, and need not be."""
    return bool(old == new) and SEALED not in str(new)


def _differences(sides: dict[str, tuple[Any, Any]]) -> str:
    def told(name: str, old: Any, new: Any) -> str:
        if old == new or any(len(_text(each)) > 100 for each in (old, new)):
            return name
        if name.endswith(("(added)", "(removed)")):
            return f"{name} {_text(new or old)}"
        return f"{name} {'' if old == NOT_READ else f'from {_text(old)} '}to {_text(new)}"

    said = [
        told(name, *each) for name, each in sides.items() if not _is_same(*each) and "leaves it" not in str(each[1])
    ]
    return f": {listing(said, 6, '; ')}" if said else ""


def _text(value: Any) -> str:
    return "none" if value in (None, "") else brief(value if isinstance(value, str) else json.dumps(value), 300)
