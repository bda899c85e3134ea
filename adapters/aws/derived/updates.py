"""Derived previews of calls that change a resource, one of its settings, or its tags."""

import json
import re
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.derived import checks, exposure, kinds, outcome, state, tagging, verbs
from foreshow.adapters.aws.derived.names import same, spelt, words
from foreshow.adapters.aws.derived.outcome import Setting
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.work import Focus, Trial, Work
from foreshow.adapters.aws.model import settings as known_settings
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.kit import brief, listing

NOT_READ = "not read"

_PROTECTION = re.compile(r"(delet\w+|termination) protect|disable api|\bprotected\b")
_AMOUNT = re.compile(r"\b(count|size|capacity|concurrency|unit|limit|timeout|memory|num|number|retention|day|period)\b")


def update(work: Work, target: Target, lead: str = "") -> Change:
    step, says, thing = work.step, work.recipe.says, target.thing
    focus, is_direct = _focus(work, target)
    fields, seen = focus.view.fields if focus else {}, focus.seen if focus else None
    shown, raw = (outcome.settings(says, each, fields, is_direct) for each in (work.shown, work.raw))
    sides = dict(_sides(each, seen, bool(focus)) for each in shown)
    is_cleared = not shown and says.deed == "unlink" and focus and focus.view in work.recipe.setting
    if not sides:
        sides[" ".join(says.noun) or work.recipe.operation] = (NOT_READ, f"as {work.recipe.operation} leaves it")
    left_out = _left_out(work, focus, shown) if focus else []
    summary = f"{lead or _verb(work, seen)} {_object(work, target)}{_differences(sides)}."
    if left_out:
        summary += f" It leaves out {listing(left_out, 8)}, which AWS may reset."
    if focus and seen and not state.is_predicted(thing, focus.view.read):
        of = "" if focus.view is target.view else focus.view.noun[-1]
        state.rely(step, thing, work.recipe.service, seen, {e.path[0] for e in shown if e.path}, False, of)
    change = step.touch(thing, summary, sides)
    change.after = state.updated(thing, focus.view.read if focus else "", seen, raw, shown)
    if focus and is_cleared and seen:
        change.after, change.check = state.removed(thing, focus.view.read), checks.of_absence(focus.probe, seen)
    elif focus and (check := checks.of_settings(focus.probe, shown))["wants"]:
        change.check = check | {"is_untried": thing.new, "held": bool(seen) and not checks.missed(check, seen)}
    step.world.put(thing.key, change.after)
    if unconfirmed := [e.name for e in shown if not e.path or e.checked is None]:
        change.add_facts(0, not_read_back=unconfirmed)
    if focus:
        work.trials.append(Trial(change, target, focus))
    old = {e.name: outcome.at(seen.raw, e.path) for e in raw if e.path and seen}
    whole = seen.raw if seen and focus and focus.view in work.recipe.setting and says.deed != "link" else old
    _show_access(work, change, whole if says.deed == "put" or is_cleared else old, raw, shown)
    _show_harm(work, change, old, shown, left_out)
    return change


def retag(work: Work, target: Target) -> None:
    step, thing, says = work.step, target.thing, work.recipe.says
    added, removed = dict[str, str](), list[str]()
    for name, value in work.shown.items():
        if isinstance(value, list | dict) and {"tag", "key"} & {*words(name)}:
            value = value.get("Items") or value.get("TagSet") or value if isinstance(value, dict) else value
            is_keys = isinstance(value, list) and all(isinstance(each, str) for each in value)
            own: Any = value if is_keys or isinstance(value, dict) else [e for e in value if _is_for(e, target, work)]
            if is_keys or says.deed == "untag":
                removed += own if is_keys else tags_of(own)
            else:
                added |= tags_of(own)
    before = thing["Tags"]
    is_replacing = says.verb in ("put", "set") or not (added or removed)
    after = {key: value for key, value in (before or {}).items() if key not in removed and not is_replacing} | added
    lost = {key: value for key, value in (before or {}).items() if after.get(key) != value}
    said = [f"no {key}" for key in {**lost, **dict.fromkeys(removed)} if key not in after]
    said += [f"{key}={value}" + (f" (overwriting {lost[key]})" if key in lost else "") for key, value in added.items()]
    step.rely(thing)
    change = step.touch(
        thing, f"Tags {thing}: {listing(said, 10)}.", {"Tags": (NOT_READ if before is None else before, after)}
    )
    if before is None:
        work.unread.append(f"The present tags of {thing} could not be read.")
    else:
        place = "state" if "Tags" in thing.state else "info"
        change.after = replace(thing, **{place: getattr(thing, place) | {"Tags": after}})
        step.world.put(thing.key, change.after)
    probe = target.tags_read or (target.probe if target.shows_tags else None)
    if thing.new:
        probe = next(tagging.reads_for(work.recipe.service, (), target.given, thing.arn, thing.id), None)
    if before is not None and probe:
        wanted = dict.fromkeys(lost) | added
        change.check = {"probe": probe, "tags": wanted, "held": after == before, "is_untried": thing.new}
    elif "Tags" in thing.state and not kinds.is_generated(thing):
        change.expected, change.evidence = {"Tags": after}, "reading"
    if lost or (before is None and removed):
        change.add_facts(0, tags_lost=lost)
        step.unsearched.append("policies, backup plans and scripts that go by the old tags")


def _is_for(tag: Fields, target: Target, work: Work) -> bool:
    """Whether a tag is for this target. Auto Scaling names the resource in each tag."""
    return tag.get(work.recipe.own) in (None, target.given.get(work.recipe.own))


def _focus(work: Work, target: Target) -> tuple[Focus | None, bool]:
    """Read the view that shows the most of what the call sets. Also say if it is of the thing that the call names."""
    recipe = work.recipe
    own = [target.view] if target.view and target.probe else []

    def is_direct(view: Any) -> bool:
        return recipe.is_whole or (view in recipe.setting and recipe.says.noun[-1] in view.noun)

    def shows(view: Any) -> int:
        return sum(bool(e.path) for e in outcome.settings(recipe.says, work.shown, view.fields, is_direct(view)))

    some = [*own, *recipe.setting] if recipe.is_whole else [*recipe.setting, *own]
    if not some:
        work.unread.append(f"No read is known for {work.subject(target)}.")
        return None, False
    if (best := max(some, key=shows)) in own and target.probe:
        return Focus(best, target.probe, state.as_predicted(target.thing, best.read, target.seen)), is_direct(best)
    return work.read_setting(target, (best,)), is_direct(best)


def _sides(setting: Setting, seen: Seen | None, was_read: bool) -> tuple[str, tuple[Any, Any]]:
    old = outcome.at(seen.shown, setting.path) if seen and setting.path else None
    if setting.test == "has":
        return f"{setting.name} (added)", (None, setting.value)
    if setting.test == "lacks":
        return f"{setting.name} (removed)", (setting.value, None)
    if setting.value == SEALED:
        return setting.name, ("its present value (sealed)", "a new value (sealed)")
    if isinstance(old, list) and isinstance(setting.value, list) and len(old) > 20:  # such as a group's parameters
        named = {each for path, _ in outcome.leaves(setting.value) for each in path[-1:]}
        old = [each for each in old if any(isinstance(e, str) and e in named for _, e in outcome.leaves(each))] or old
    return setting.name, (state.shortened(old) if setting.path and was_read else NOT_READ, setting.value)


def _verb(work: Work, seen: Seen | None) -> str:
    says = work.recipe.says
    if says.deed == "act" or verbs.runs_code(says):
        return f"Calls {work.recipe.operation} on"
    if says.deed in ("put", "update"):
        return "Changes" if says.deed == "update" else "Overwrites" if seen or work.unread else "Sets"
    return verbs.present(says.verb)


def _object(work: Work, target: Target) -> str:
    says = work.recipe.says
    return str(target.thing) if says.deed == "act" or verbs.runs_code(says) else work.subject(target)


def _differences(sides: dict[str, tuple[Any, Any]]) -> str:
    def told(name: str, old: Any, new: Any) -> str:
        if any(len(_text(each)) > 100 for each in (old, new)):
            return name
        if name.endswith(("(added)", "(removed)")):
            return f"{name} {_text(new or old)}"
        return f"{name} {'' if old == NOT_READ else f'from {_text(old)} '}to {_text(new)}"

    said = [told(name, *each) for name, each in sides.items() if each[0] != each[1] and "leaves it" not in str(each[1])]
    return f": {listing(said, 6, '; ')}" if said else ""


def _text(value: Any) -> str:
    return "none" if value in (None, "") else brief(value if isinstance(value, str) else json.dumps(value), 300)


def _left_out(work: Work, focus: Focus, shown: list[Setting]) -> list[str]:
    """Name the present settings that the call could give and does not. Many calls replace a whole configuration."""
    says, seen = work.recipe.says, focus.seen
    if seen is None or says.deed not in ("put", "update") or says.verb == "modify":
        return []
    takes = work.recipe.takes(nested=says.deed == "put")
    found = [name for name, value in seen.raw.items() if value and any(same(words(name), each) for each in takes)]
    given = {each.path[0] for each in shown if each.path} | {
        e for e in seen.raw if seen.raw[e] in focus.probe["params"].values()
    }
    for each in (each for each in shown if each.path and isinstance(each.value, dict)):
        old = outcome.at(seen.raw, each.path)
        found += [f"{each.name}.{e}" for e in old if old[e] and e not in each.value] if isinstance(old, dict) else []
    return [
        e
        for e in found
        if e not in given
        and not (
            tagging.is_field(e)
            or (
                re.search("(?i)(arn|id|name|etag)$", e)
                and says.deed == "update"
                and not re.search("(?i)kms|role|acl", e)
            )
        )
    ]


def _show_access(work: Work, change: Change, old: Fields, raw: list[Setting], shown: list[Setting]) -> None:
    explained = set()
    for is_taking in (False, True):
        new, public = ({e.name: e.value for e in some if (e.test == "lacks") == is_taking} for some in (raw, shown))
        was = {} if is_taking else old
        explained |= exposure.show(work.step, change, was, new, public, is_taking) if new or was else set()
        before, after = ({(path, str(value)) for path, value in outcome.leaves(each)} for each in (was, new))
        work.changed |= {path for path, _ in before ^ after if path[0] in new} - explained
    work.has_policy = any("policy" in spelt(" ".join(path)) or "document" in words(path[-1]) for path in explained)


def _show_harm(work: Work, change: Change, old: Fields, shown: list[Setting], left_out: list[str]) -> None:
    """Show whatever stops, is taken away or is steeply cut, so that it does not pass for a plain change."""
    says, was = work.recipe.says, dict(outcome.leaves(old))
    reasons = (
        [f"what the call leaves out may be reset ({listing(left_out, 5)})"] if left_out and says.deed == "put" else []
    )
    for path, value in outcome.leaves({e.name: e.value for e in shown if e.test == "is"}):
        name, before = spelt(" ".join(path)), was.get(path)
        is_off = str(value).lower() == "false" or outcome.is_off(value)
        if str(before).lower() == str(value).lower() or (before is None and not change.before):
            continue
        if is_off and _PROTECTION.search(name):
            work.step.warn("protection_removed", f"This turns off {path[-1]} of {change.thing}.", change.thing)
        elif is_off and (before or re.search(r"enable|state|status|active", name)):
            reasons.append(f"{'.'.join(path[-2:])} is turned off")
        elif type(value) is int and _AMOUNT.search(name) and known_settings.is_steep(_number(before), value):
            reasons.append(f"{path[-1]} falls to {value:,}")
    if says.deed == "halt" and work.recipe.is_whole and says.verb in verbs.STOPPING:
        change.stops(f"{work.recipe.operation} ends its work")
    elif says.deed in ("halt", "unlink"):
        change.interrupts(f"{work.recipe.operation} takes something from it", is_sure=False)
    elif says.verb in ("reboot", "restart", "failover", "rebuild"):
        change.interrupts(f"{work.recipe.operation} restarts it")
    elif reasons:
        change.interrupts(listing(reasons, 3), is_sure=False)


def _number(before: object) -> int:
    """Return an amount as it was. One that was not read counts as 1, so that a cut to nothing still shows."""
    return before if isinstance(before, int) else 1
