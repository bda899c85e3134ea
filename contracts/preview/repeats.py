"""Recognise an effect that repeats one in another plan or step, ignoring ids and timestamps."""

import hashlib
import heapq
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.compare import binding
from foreshow.contracts.plan.effects import Effect, principal
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import Notice, Plan, PlannedStep
from foreshow.contracts.plan.references import readable
from foreshow.contracts.preview import retries
from foreshow.contracts.preview.summary import headline

# A large step keeps only its lowest fingerprints. Two steps that mostly overlap share some of those.
_MOST = 200

Fate = Literal["done", "unknown", "executing", "held", "awaiting_approval"]
# The gravest first.
FATES: dict[Fate, str] = {
    "unknown": "whose outcome is unknown: it may have happened already",
    "done": "which has already {done} it",
    "executing": "which is running",
    "held": "which is approved and held",
    "awaiting_approval": "which is also waiting for approval",
}


class Twin(NamedTuple):
    """A step that another plan also has, and its status there."""

    step: str
    plan: str | None  # None for another agent's plan, whose id must not be revealed
    fate: Fate


def repeated(plan: Plan, twins: Sequence[Twin]) -> Iterator[Notice]:
    """Yield a warning for each repeated step, so that a person can tell which steps have already run."""
    steps = {step.id: step for step in plan.steps} if twins else {}
    places = {name: place for place, name in enumerate(steps)}
    for twin in sorted(twins, key=lambda each: places[each.step]):
        effects = steps[twin.step].effects
        fate = FATES[twin.fate].format(done="sent" if any(e.kind == "message" for e in principal(effects)) else "done")
        which = "an earlier plan" if twin.plan else "a plan of another agent"
        what = f" {brief(readable(headline(principal(effects) or effects)), 300)}" if plan.steps[1:] else ""
        message = f"This repeats or closely resembles {which}, {fate}{':' if what else '.'}{what}"
        yield Notice(code="duplicate_effect", message=message, step=twin.step, about=(twin.plan,) if twin.plan else ())


def marked(steps: Sequence[PlannedStep]) -> tuple[list[PlannedStep], dict[str, str]]:
    """Add a warning to each step that repeats an earlier one. Also map each fingerprint to the first step with it."""
    first: dict[str, str] = {}
    result = []
    for step in steps:
        repeated = [first[each] for each in _fingerprints(step) if first.setdefault(each, step.id) != step.id]
        if repeated:
            message = f"This repeats an earlier step of the same plan ({repeated[0]})."
            warning = Notice(code="duplicate_effect", message=message, step=step.id)
            step = step.model_copy(update={"warnings": (warning, *step.warnings)})
        result.append(step)
    return result, first


def identities(asked: Sequence[Step], planned: Sequence[PlannedStep]) -> dict[str, set[str]]:
    """For each step, return hashes of which any retry would share at least one. A new rule stores these."""
    found = {step.id: {_hash(json.dumps([step.account, step.action, step.params], sort_keys=True))} for step in asked}
    for step in planned:
        if "nobody" in step.withheld.values():  # this hash would let someone test guesses at the secret
            found[step.id] = set()
        same = (f"{step.account} {_essence(each)}" for each in principal(step.effects))
        found[step.id] |= {*map(_hash, retries.traits(step.effects)), *sample(map(_hash, same))}
    return found


def every_mark(asked: Sequence[Step], planned: Sequence[PlannedStep]) -> dict[str, set[str]]:
    """Return the `identities`, plus the broader hashes that rules from release 0.1.0 stored."""
    found = identities(asked, planned)
    for step in planned:
        about = map(_about, step.effects if step.hand_off else principal(step.effects))
        found[step.id] |= {*map(_hash, about), *_fingerprints(step)}
    return found


def own_marks(marks: Mapping[str, set[str]], step: str) -> set[str]:
    """Return the hashes that only this step has, or all of its hashes if none is unique.

    For example, among forty mails with one subject, these are the hashes that cover its recipients.
    """
    return marks[step].difference(*(each for other, each in marks.items() if other != step)) or marks[step]


def sample(marks: Iterable[str]) -> list[str]:
    return heapq.nsmallest(_MOST, marks)


def _fingerprints(step: PlannedStep) -> list[str]:
    effects = step.effects if step.hand_off else principal(step.effects)
    effects = effects or [each for each in step.effects if "likeness" in each.facts]  # a call with no preview
    return sample({_hash(f"{step.account} {_essence(each)}") for each in effects})


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _about(effect: Effect) -> str:
    if effect.kind == "message" and effect.subject:
        return "message " + retries.gist(effect.subject)
    if effect.kind == "resource":
        return f"{effect.change} {effect.type} {effect.name.casefold() if effect.change == 'create' else effect.id}"
    return (
        f"money {getattr(effect, 'direction', 'out')} {effect.facts['party']}"
        if "party" in effect.facts
        else _essence(effect)
    )


def _essence(effect: Effect) -> str:
    if effect.kind == "message":
        # Not the body: a model that tries again words it afresh.
        people = sorted({recipient.address.casefold() for recipient in effect.recipients})
        return f"message {people} {effect.subject.casefold().split()}"
    if effect.kind == "resource":
        which = effect.name if effect.change == "create" else effect.id
        return f"{effect.change} {effect.type} {which} {sorted((effect.after or {}).items())}"
    if "likeness" in effect.facts:
        return f"{getattr(effect, 'when', 'now')} {getattr(effect, 'direction', 'out')} {effect.facts['likeness']}"
    if effect.kind == "access":
        return f"access {effect.target} {effect.summary}"
    return json.dumps(binding(effect), sort_keys=True)
