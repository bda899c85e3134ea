"""Derived previews of calls that create or delete something."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.derived import checks, exposure, kinds, outcome, replies, state, tagging, targets, verbs
from foreshow.adapters.aws.derived.names import Key, Noun, core, key, spelt, words
from foreshow.adapters.aws.derived.probes import aimed
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.work import Focus, Trial, Work
from foreshow.adapters.aws.model.change import Change, facts_of, within
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.kit import brief


def delete(work: Work, target: Target) -> Change:
    step, thing = work.step, target.thing
    seen = state.as_predicted(thing, target.view.read, target.seen) if target.view else None
    change = step.delete(
        thing, _options(work), verb=verbs.present(work.recipe.says.verb).replace("Schedules", "Deletes")
    )
    _show_before(change, seen.shown if seen else {})
    if target.view and target.probe:
        listing = (e for e in work.recipe.resource if e.match and e.read != target.view.read)
        spare = next((aimed(each, target.given, step.world.source.account) for each in listing), None)
        change.check = checks.of_absence(target.probe) | {"spare": spare}
        work.trials.append(Trial(change, target, Focus(target.view, target.probe, seen)))
    elif kinds.is_generated(thing):
        change.evidence = "reply"
        work.unread.append(f"No read is known for {thing}, so it may not exist.")
    for path, value in outcome.leaves(seen.raw if seen else {}):
        if value is True and re.search(r"(delet\w+|termination) protect", spelt(path[-1])):
            step.warn("will_fail", f"AWS is likely to refuse, since {thing} has {path[-1]} on.", thing)
    return change


def delete_part(work: Work, target: Target) -> Change:
    """Preview the deletion of something that a resource has, such as a policy, or holds, such as an image."""
    step, recipe, holder = work.step, work.recipe, target.thing
    focus = work.read_setting(target, recipe.setting) if recipe.setting else None
    seen, extras = focus.seen if focus else None, work.extras(target.given)
    held = {} if recipe.setting else _fields_about(target, recipe.says.noun)
    if not (recipe.setting or held):
        work.unread.append(f"No read is known for {work.subject(target)}.")
    state.rely(step, holder, recipe.service, seen, (), True, recipe.says.noun[-1])
    part = targets.part_of(step, holder, recipe.service, recipe.says.noun, extras)
    change = step.delete(part)
    none = " None was found." if focus and not seen and not work.shown else ""  # the read ignores other parameters
    summary = f"Deletes {work.subject(target)}{''.join(f' ({each})' for each in extras)}{_options(work)}.{none}"
    count = max((len(each) for each in work.shown.values() if isinstance(each, list) and each), default=1)
    change.effects[0] = change.effects[0].model_copy(update={"summary": summary, "group": None, "count": count})
    _show_before(change, seen.shown if seen else held)
    change.add_facts(0, **within(holder), **({} if extras else {"unnamed_part": True}))
    change.evidence, change.breaks = "reply", "nothing"
    if focus and seen:
        change.check = checks.of_absence(focus.probe, seen)
        explained = exposure.show(step, change, seen.raw if len(seen.raw) < 8 else {}, {}, {})
        work.has_policy = bool(explained) or any(each.kind == "access" for each in change.effects)
    elif held and target.probe:
        change.check = checks.of_absence(target.probe, target.seen)
    if focus and not extras:
        step.world.put(holder.key, state.removed(holder, focus.view.read))
    elif not extras:
        step.world.put(holder.key, state.updated(holder, "", None, (), ()))
    return change


def create(work: Work, given: Mapping[str, Any], minted: Mapping[str, str], holder: Thing | None) -> Change:
    """Preview a new resource. `minted` has a placeholder for each name in the reply."""
    step, recipe = work.step, work.recipe
    view = recipe.resource[0] if recipe.is_whole and recipe.resource else None
    noun: Noun = view.noun if view else recipe.says.noun or ("resource",)
    known = {**minted, **given}
    own = {name: str(e) for name, e in known.items() if key(name).names(noun) and not name.startswith("Source")}
    own |= {view.own: str(known[view.own])} if view and view.own in known else {}

    def marked(mark: str) -> str:
        return next((own[e] for e in sorted(own, key=lambda e: e not in given) if key(e).mark == mark), "")

    field = targets.id_field(view) if view else ""
    name = marked("name") or next((own[each] for each in own if each in given), "")
    last = marked(key(field).mark) if field else marked("id") if not view else ""
    around = targets.scope(view, known) if view else [holder.id] if holder and not last else []
    id = marked("arn") if view and not field and marked("arn") else ""
    id = id or "/".join([*around, last or name or next(iter(own.values()), "") or " ".join(noun)])
    kind = kinds.written(recipe.service, noun) or kinds.generated(recipe.service, noun)
    arn = marked("arn") or targets.arn_of(step, recipe.service, noun, [*around, last or name])
    info = {"Name": name, kind.arn_field: arn, "Aliases": [*own.values()], "Tags": tagging.among(work.shown) or {}}
    change = step.create(kind, id, {})
    change.after = replace(change.thing, info=work.shown | info)
    called = str(change.thing) if own and not unborn(change.thing.name) else f"a new {kind.noun}"
    verb = "Starts" if recipe.says.verb == "start" else "Creates"
    said = {"summary": f"{verb} {called}{f', for {holder}' if holder else ''}.", "group": None}
    after = {name: state.shortened(value) for name, value in work.shown.items()}
    change.effects[0] = change.effects[0].model_copy(update=said | {"after": after, "name": change.thing.name})
    change.add_facts(0, **facts_of(change.thing), **(within(holder) if holder else {}))
    change.evidence, change.priced = "reply", False
    if view:
        change.check = checks.of_settings(aimed(view, known, step.world.source.account), [])
        change.check |= {"is_untried": True, "is_a_job": verbs.runs_code(recipe.says)}
        raw, shown = (outcome.settings(recipe.says, each, view.fields, True) for each in (work.raw, work.shown))
        change.after = replace(state.updated(change.thing, view.read, None, raw, shown), state={})
    step.world.put(change.thing.key, change.after)
    explained = exposure.show(step, change, {}, work.raw, work.shown)
    work.changed |= {path for path, _ in outcome.leaves(work.shown)} - explained
    return change


def mint(work: Work) -> dict[str, str]:
    """Offer each id, name and ARN of the reply to later steps, and return their placeholders."""
    paths = replies.names_in(work.recipe.service, work.recipe.operation)
    return {name: work.step.minted(".".join(path)) for name, path in paths.items()}


def _fields_about(target: Target, noun: Noun) -> Fields:
    """Return a resource's own fields that are named like one of its parts, such as a load balancer's listeners."""
    shown = target.seen.shown if target.seen else {}
    return {name: value for name, value in shown.items() if value and Key(core(words(name)), "").is_of(noun)}


def _show_before(change: Change, shown: Fields) -> None:
    before = {name: state.shortened(value) for name, value in shown.items()}
    change.effects[0] = change.effects[0].model_copy(update={"before": before or change.thing.state})


def _options(work: Work) -> str:
    said = [
        f"{name}: {brief(json.dumps(value), 200)}"
        for name, value in work.shown.items()
        if name not in ("IfMatch", "LockToken")
    ]
    return f", with {'; '.join(said[:5])}" if said else ""
