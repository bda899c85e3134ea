"""The previewer of any call that has none of its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import jmespath

from foreshow.adapters.aws import secret_text
from foreshow.adapters.aws.channel import AwsError, values
from foreshow.adapters.aws.derived import (
    existence,
    iam,
    lookup,
    machines,
    recipes,
    replies,
    retagging,
    state,
    targets,
    unseen,
    updates,
    verbs,
)
from foreshow.adapters.aws.derived.names import same
from foreshow.adapters.aws.derived.recipes import Recipe, values_at
from foreshow.adapters.aws.derived.work import Trial, Work
from foreshow.adapters.aws.model.change import Change, within
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.kit import Blocked, Unknown

_ABOUT_THE_REQUEST = frozenset(
    "ClientToken clientToken ClientRequestToken ExpectedBucketOwner ContentMD5 ChecksumAlgorithm IfMatch LockToken "
    "ChangeToken RevisionId".split()
)


@dataclass(frozen=True)
class Derivation:
    """What a derived preview gives, besides the changes that it records on its step."""

    recipe: Recipe
    unknowns: list[Unknown]
    trials: list[Trial]


def derive(step: Step, call: Call) -> Derivation | None:
    """Record what a call would do, or return None if not even its target can be found.

    Raises `Blocked` if the target does not exist or cannot be read.
    """
    shown = as_shown(step, call)
    recipe = recipes.for_call(call.service, call.operation, _unsealed(shown))
    is_on_machines = machines.are_named(call.service, call.operation, call.params)
    if not (recipe.own or recipe.setting or is_on_machines or (recipe.is_whole and recipe.says.noun)):
        return None
    naming = {recipe.places[name][0] for name in recipe.naming if len(recipe.places.get(name, ())) == 1}
    naming = set() if recipe.says.deed == "create" or not (recipe.own or recipe.setting) else naming
    rest = [name for name in call.params if name not in naming | _ABOUT_THE_REQUEST]
    work = Work(step, recipe, {name: call.params[name] for name in rest}, {name: shown[name] for name in rest})
    minted = existence.mint(work)
    if is_on_machines:
        machines.preview(step, call.params)
    if not is_on_machines or recipe.says.noun == ("association",):
        for given in _each_target(step, recipe, shown):
            _preview(work, given, minted)
    if not step.changes:
        return None
    _warn_of_lost_secret(step, call)
    step.unsearched += [] if recipe.says.deed in ("tag", "untag", "create") else ["whatever else relies on it"]
    work.changed |= unseen.orders(work.shown)
    is_open_ended = is_on_machines or unseen.does_anything(recipe, work.raw, work.changed)
    return Derivation(recipe, _unknowns(work, is_open_ended), work.trials)


def derive_settings(step: Step, call: Call, names: Sequence[str]) -> Change | None:
    """Record what some parameters change, where a previewer has covered the rest of an update of one resource.

    Returns None if no read is known to show that resource.
    """
    shown, thing = as_shown(step, call), step.changes[0].after
    recipe = recipes.for_call(call.service, call.operation, _unsealed(shown))
    names = [name for name in names if name in shown and name not in recipe.naming]
    if not (thing and names and recipe.own and recipe.says.deed == "update"):
        return None
    work = Work(step, recipe, {e: call.params[e] for e in names}, {e: shown[e] for e in names}, is_partial=True)
    with suppress(Blocked, AwsError):
        found = [lookup.target(work, given) for given in _each_target(step, recipe, shown)[:2]]
        if len(found) == 1 and (target := found[0]) and target.thing.key == thing.key:
            return updates.update(work, target, "Also changes")
    return None


def as_shown(step: Step, call: Call) -> Fields:
    """Return a call's parameters as its plan shows them."""
    withheld = secret_text.withheld(call, call.params, step.is_minted)
    return values.sealed(call.params, call.shape, "", step.is_minted, withheld.__contains__).shown


def _unsealed(shown: Any) -> Any:
    """Leave out the secrets, which must not be taken for names: a plan keeps those."""
    if isinstance(shown, dict):
        return {name: _unsealed(value) for name, value in shown.items() if value != values.SEALED}
    return [_unsealed(each) for each in shown if each != values.SEALED] if isinstance(shown, list) else shown


def _each_target(step: Step, recipe: Recipe, shown: Fields) -> list[Fields]:
    """Return the call's names for each of its targets."""
    found = {name: values_at(shown, path) for name, path in recipe.places.items()}
    if batch := recipes.BATCHES.get(f"{recipe.service}:{recipe.operation}"):
        found = {batch.offer: [*dict.fromkeys(jmespath.search(batch.names, shown) or ())]}
    count = len(found.get(recipe.own, "1"))
    if count > step.world.source.limit:
        raise Blocked("bad_params", f"It names {count:,} resources, which is more than `scan_limit`. Split the call.")
    every = (
        {
            name: some[place if len(some) == count else 0]
            for name, some in found.items()
            if some and not isinstance(some[0], dict)
        }
        for place in range(count)
    )
    return [*{str(each.get(recipe.own)): each for each in every}.values()]


def _preview(work: Work, given: Fields, minted: Mapping[str, str]) -> None:
    step, recipe, says = work.step, work.recipe, work.recipe.says
    others = [each for some in recipe.others if (each := lookup.other(work, some, given))]
    used = {name for view in recipe.resource[:1] for name in view.offers}
    holders = [each for each in others if each.view and each.view.own in used]
    is_unnamed = not recipe.own or (says.deed == "create" and not (recipe.own in given and recipe.is_asked))
    is_fresh = recipe.is_whole and is_unnamed
    target = None if is_fresh else lookup.target(work, given)
    may_make = says.deed in ("create", "put") or (says.verb == "start" and verbs.runs_code(says))
    change: Change | None = None
    if target is None and not (may_make and recipe.is_whole):
        raise lookup.missing(work, given)
    is_setting = recipe.is_of_any_type and bool(recipe.setting)  # such as a resource's policy, which may be there
    if target is None or (says.deed == "create" and not (recipe.is_whole or is_setting)):
        holder = next((each.thing for each in (target if recipe.own else None, *holders, *others) if each), None)
        existence.create(work, given, minted, holder)
        if holder and ("no", "reboot") in recipe.takes() and not work.raw.get("NoReboot"):
            restarted = step.touch(holder, f"Restarts {holder}.", {"Restarted": (False, True)})
            restarted.interrupts(f"{recipe.operation} restarts it, unless NoReboot is true")
        return
    target = replace(target, holders=holders)
    step.rely(target.thing)
    state.rely(step, target.thing, recipe.service, target.seen, (), says.deed == "delete")
    if says.deed == "delete":
        change = (existence.delete if recipe.is_whole else existence.delete_part)(work, target)
    elif says.deed in ("tag", "untag") and not work.extras(given):
        retagging.retag(work, target)
    elif says.deed == "create" and recipe.is_whole:
        step.warn(
            "will_fail", f"There is {target.thing} already. AWS may refuse the call, or overwrite that.", target.thing
        )
        change = updates.update(work, target, "Overwrites")
    elif extras := work.extras(given):
        part = targets.part_of(step, target.thing, recipe.service, _part_noun(recipe), extras)
        updates.update(work, replace(target, thing=part, probe=None)).add_facts(0, **within(target.thing))
    else:
        change = updates.update(work, target)
    if change and says.deed in ("delete", "halt") and {"public", "block"} <= {*says.noun}:
        change.opens(f"Lifts the block on public access of {target.thing}.", "*", True)
    if change and holders and "within" not in change.effects[0].facts:
        change.add_facts(0, **within(holders[0].thing))
    for other in (each for each in others if each not in holders and says.deed in ("link", "unlink")):
        touched = step.touch(other.thing, f"Involves {other.thing}.", {recipe.operation: (None, target.thing.name)})
        if says.deed == "unlink":
            touched.interrupts(f"{recipe.operation} takes something from it", is_sure=False)


def _part_noun(recipe: Recipe) -> tuple[str, ...]:
    noun = (*recipe.says.holder, *recipe.says.noun)
    typed = iam.targets(recipe.service, recipe.operation)
    is_outer = recipe.resource and same(noun[:1], recipe.resource[0].noun)
    return noun[:1] if noun[:1] in typed and not is_outer else recipe.says.noun


def _warn_of_lost_secret(step: Step, call: Call) -> None:
    fields = replies.members(replies.shape_of(call.name))
    inner = {name: each for shape in fields.values() for name, each in replies.members(shape).items()}
    given = replies.members(call.shape)
    names = (name for name, shape in (fields | inner).items() if shape.type_name == "string" and name not in given)
    if call.operation.startswith("Create") and (
        found := [
            e for e in names if e in ("KeyMaterial", "PrivateKey") or (secrets.is_secret_name(e) and "oken" not in e)
        ]
    ):
        step.warn("secret_discarded", f"AWS's reply may hold a secret ({found[0]}), which Foreshow does not keep.")


def _unknowns(work: Work, is_open_ended: bool) -> list[Unknown]:
    recipe = work.recipe
    name = f"{recipe.service}:{recipe.operation}"
    hides = unseen.may_hide(recipe, work.changed, work.has_policy, bool(work.unread))
    if is_open_ended:
        about, hides = f"what {name} runs or sets off", unseen.EVERYTHING
        found = unseen.unknown(about, "That can do whatever its role allows.", hides, False)
    elif recipe.says.deed == "delete" and "resource" in hides:
        because = "Its contents, and whatever depends on it, may go with it. Those were not read."
        found = unseen.unknown(f"what else {name} deletes", because, hides)
    else:
        because = "The preview covers its target, and not what follows from the change, or what it costs."
        found = unseen.unknown(f"what else {name} does", because, hides)
    if not hides and not work.unread:
        return []
    return [found.model_copy(update={"summary": " ".join((found.summary, *[*dict.fromkeys(work.unread)][:3]))})]
