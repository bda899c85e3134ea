"""What a derived update takes away or opens up, so that it does not pass for a plain change of settings."""

import re
from collections.abc import Iterator

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import exposure, outcome, tagging, verbs
from foreshow.adapters.aws.derived.names import key, same, spelt, words
from foreshow.adapters.aws.derived.outcome import Setting
from foreshow.adapters.aws.derived.replies import members
from foreshow.adapters.aws.derived.work import Focus, Work
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.settings import is_steep
from foreshow.adapters.kit import listing

_PROTECTION = re.compile(
    r"(delet\w+|termination) protect|disable api|\b(protected|encrypt\w*|mfa|legal hold|require\w*|enforce\w*)\b"
)
_SWITCH = re.compile(r"\b(enabled?|state|status|active)\b")
_AMOUNT = re.compile(r"\b(count|size|capacity|concurrency|unit|limit|timeout|memory|num|number|retention|day|period)\b")


def left_out(work: Work, focus: Focus, shown: list[Setting]) -> list[str]:
    """Name the present settings that the call could give and does not. Many calls replace a whole configuration."""
    says, state = work.recipe.says, focus.seen.raw if focus.seen else {}
    if says.deed not in ("put", "update") or says.verb == "modify" or work.is_partial:
        return []
    takes = work.recipe.takes(work.raw.keys() if says.deed == "put" else _wrappers(work, shown))
    given = {each.path[0] for each in shown if each.path}
    given |= {*members(catalogue.operation(*focus.view.read.split(":")).input_shape)}  # these only say where it is
    rest = (name for name, value in state.items() if value and name not in given and not tagging.is_field(name))
    found = [e for e in rest if any(same(words(e), each) for each in takes) and not key(e).names(focus.view.noun)]
    for each in (each for each in shown if each.path and isinstance(each.value, dict)):
        if isinstance(old := outcome.at(state, each.path), dict):
            found += [f"{each.name}.{name}" for name in old if old[name] and name not in each.value]
    return found


def is_replacing(work: Work, shown: list[Setting]) -> bool:
    """Whether a call gives a whole configuration, and not only what changes in it."""
    return work.recipe.says.deed == "put" or bool(_wrappers(work, shown))


def _wrappers(work: Work, shown: list[Setting]) -> list[str]:
    """Return the parameters that each hold a whole new configuration, as Glue's `TableInput` does."""
    named = {each.name for each in shown}
    whole = (name for name, value in work.shown.items() if isinstance(value, dict) and value.keys() & named)
    return [name for name in whole if name not in named]


def show_access(work: Work, change: Change, old: Fields, raw: list[Setting], shown: list[Setting]) -> None:
    """Add the `access` effects, and note the changed settings that those do not account for."""
    explained = set()
    for is_taking in (False, True):
        new, public = ({e.name: e.value for e in some if (e.test == "lacks") == is_taking} for some in (raw, shown))
        was = {} if is_taking else old
        explained |= exposure.show(work.step, change, was, new, public, is_taking)
        before, after = ({(path, str(value)) for path, value in outcome.leaves(each)} for each in (was, new))
        work.changed |= {path for path, _ in before ^ after if path[0] in new} - explained
    is_named = any({"policy", "document"} & {*words(" ".join(path))} for path in explained)
    work.has_policy = is_named and "policy" in work.recipe.says.noun


def show_losses(work: Work, change: Change, old: Fields, shown: list[Setting], omitted: list[str]) -> None:
    """Show whatever stops, is taken away or is steeply cut."""
    says, operation = work.recipe.says, work.recipe.operation
    reasons = [*_losses(work, change, old, [each for each in shown if each.test == "is"])]
    if omitted and is_replacing(work, shown):
        reasons.append(f"what the call leaves out may be reset ({listing(omitted, 5)})")
        if blocks := [name for name in omitted if exposure.public_switch((*name.split("."),), False)]:
            change.opens(f"Lifts a block on public access of {change.thing}: {listing(blocks, 5)}.", "*", True)
    if says.deed == "halt" and _PROTECTION.search(" ".join(says.phrase)):
        work.step.warn("protection_removed", f"{operation} turns off a protection of {change.thing}.", change.thing)
    if says.deed == "halt" and work.recipe.is_whole and says.verb in verbs.STOPPING:
        change.stops(f"{operation} ends its work")
    elif says.deed in ("halt", "unlink") or any(each.test == "lacks" for each in shown):
        change.interrupts(f"{operation} takes something from it", is_sure=False)
    elif says.verb in ("reboot", "restart", "failover", "rebuild"):
        change.interrupts(f"{operation} restarts it")
    elif reasons:
        change.interrupts(listing(reasons, 3), is_sure=False)


def _losses(work: Work, change: Change, old: Fields, settings: list[Setting]) -> Iterator[str]:
    was = dict(outcome.leaves(old))
    for each in settings:
        before = old.get(each.name)
        if before and each.value in ("", [], {}):
            yield f"{each.name} is emptied"
        elif isinstance(before, list) and isinstance(each.value, list) and len(each.value) < len(before):
            yield f"{each.name} loses {len(before) - len(each.value)} of its {len(before)}"
        elif words(each.name)[:1] in (("remove",), ("delete",), ("revoke",), ("disable",)) and each.value:
            yield f"the call gives {each.name}"
    for path, value in outcome.leaves({each.name: each.value for each in settings}):
        name, before = spelt(" ".join(path)), was.get(path)
        is_protection = _PROTECTION.search(name) or (
            len(path) == 1 and _PROTECTION.search(spelt(work.recipe.operation))
        )
        is_off = str(value).lower() == "false" or outcome.is_off(value)
        amounts = [int(each) for each in (before or 1, value) if str(each).isdecimal()]  # unread, only 0 is a cut
        if str(before).lower() == str(value).lower():
            continue
        if (is_off and is_protection) or (before, value) == ("required", "optional"):
            work.step.warn("protection_removed", f"This turns off {path[-1]} of {change.thing}.", change.thing)
        elif is_off and (before or _SWITCH.search(name)):
            yield f"{'.'.join(path[-2:])} is turned off"
        elif len(amounts) == 2 and _AMOUNT.search(name) and is_steep(*amounts):
            yield f"{path[-1]} falls to {amounts[1]:,}"
