"""A step's way back, in the light of the steps after it."""

from collections.abc import Sequence

from foreshow.contracts.plan import PlannedStep, WayBack


def reconciled(steps: Sequence[PlannedStep]) -> list[PlannedStep]:
    """A backup is no way back if the same plan goes on to delete it."""
    doomed: dict[tuple[str, str], str] = {}
    result = []
    for step in reversed(steps):
        needs = step.way_back.needs if step.way_back else ()
        if lost := next((doomed[step.account, each] for each in needs if (step.account, each) in doomed), None):
            main, *rest = step.effects
            summary = f"{main.summary.removesuffix('.')}, but a later step deletes the backup that would restore it."
            effects = (main.model_copy(update={"summary": summary}), *rest)
            step = step.model_copy(update={"effects": effects, "way_back": WayBack(steps=(), note=lost)})
        for effect in step.effects:
            if effect.kind == "resource" and effect.change == "delete":
                doomed[step.account, effect.id] = f"There is no way back once {step.id} has deleted {effect.name}."
        result.append(step)
    return result[::-1]
