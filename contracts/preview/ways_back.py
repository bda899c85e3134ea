"""Work out what is really reversible, from each step's way back and from what later steps do to it."""

from collections.abc import Collection, Sequence

from foreshow.contracts.base.model import Json
from foreshow.contracts.base.text import backups_left
from foreshow.contracts.plan.effects import Effect, principal, subject
from foreshow.contracts.plan.plan import PlannedStep, WayBack
from foreshow.contracts.preview import tally


def promised(step: PlannedStep) -> list[Effect]:
    """Return the step's main effects that are marked as reversible or compensable."""
    main = (each for each in principal(step.effects) if each.kind != "money" or tally.moves(each))
    return [each for each in main if each.reversibility != "irreversible" and "unchanged" not in each.facts]


def without_way_back(step: PlannedStep, only: Collection[object] | None = None) -> PlannedStep:
    """Mark the step's main effects as irreversible, or `only` those on the given subjects.

    The fact `claimed` keeps the reversibility that the adapter gave.
    """
    hollow = {id(each) for each in promised(step) if only is None or subject(each) in only}
    if not hollow:
        return step
    effects = (
        each.model_copy(update={"reversibility": "irreversible", "facts": each.facts | {"claimed": each.reversibility}})
        if id(each) in hollow
        else each
        for each in step.effects
    )
    return step.model_copy(update={"effects": tuple(effects)})


def claimed(effect: Effect) -> Json:
    """The reversibility that the adapter gave an effect."""
    return effect.facts.get("claimed", effect.reversibility)


def as_checked(found: Sequence[Effect], approved: PlannedStep) -> Sequence[Effect]:
    """Mark effects from a recheck or a read-back as irreversible wherever the approved step's were."""
    if not (hollow := {subject(each) for each in approved.effects if "claimed" in each.facts}):
        return found
    again = approved.model_copy(update={"effects": tuple(found)})
    return without_way_back(again, hollow if promised(approved) else None).effects


def reconciled(steps: Sequence[PlannedStep]) -> list[PlannedStep]:
    """Update each step's way back and count of backups for the end of the whole plan.

    For example, a backup is no way back if a later step deletes it.
    """
    has_needs = any(step.way_back and step.way_back.needs for step in steps)
    doomed: dict[tuple[str, str], str] = {}
    last_counts: dict[tuple[str, ...], int] = {}
    result = []
    for step in reversed(steps):
        needs = step.way_back.needs if step.way_back else ()
        if lost := next((doomed[step.account, each] for each in needs if (step.account, each) in doomed), None):
            step = step.model_copy(update={"way_back": WayBack(steps=(), note=lost)})
        if any("backups_of" in each.facts for each in step.effects):
            effects = [_at_the_end(each, last_counts) for each in reversed(step.effects)]
            step = step.model_copy(update={"effects": tuple(effects[::-1])})
        for effect in step.effects if has_needs else ():
            if effect.kind == "resource" and effect.change == "delete":
                doomed[step.account, effect.id] = f"There is no way back, since this plan also deletes {effect.name}."
        result.append(step)
    return result[::-1]


def _at_the_end(effect: Effect, last_counts: dict[tuple[str, ...], int]) -> Effect:
    """Reword an effect to give the number of backups left when the plan ends.

    `last_counts` holds that number for each source, and is filled in as the steps are visited from last to first.
    """
    now, source = effect.facts.get("backups_left"), effect.facts.get("backups_of")
    if not (isinstance(now, int) and source):
        return effect
    end = last_counts.setdefault((effect.account, str(effect.facts.get("region")), str(source)), now)
    if end >= now:
        return effect
    return effect.model_copy(update={"summary": effect.summary.replace(backups_left(now), backups_left(end))})
