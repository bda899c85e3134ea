"""Decide how a step ended, from its journalled requests and its read-back (guarantees 5 and 9). No I/O."""

from collections.abc import Sequence

from foreshow.contracts.api import Resolve
from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.plan.compare import mismatches, unseen
from foreshow.contracts.plan.effects import (
    Effect,
    Unknown,
    binds_nothing,
    is_aside,
    is_bookkeeping,
    is_unverified,
    principal,
)
from foreshow.contracts.plan.modes import most_real
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.plan.receipt import Act, Outcome, StepResult


def untouched(step: PlannedStep, outcome: Outcome, detail: str) -> StepResult:
    """Build the result of a step that sent nothing to a provider."""
    return StepResult(
        id=step.id,
        account=step.account,
        action=step.action,
        outcome=outcome,
        mode=None,
        detail=detail,
        rehearsed=step.effects,
        observed=(),
        mismatches=(),
        acts=(),
    )


def classify(
    approved: PlannedStep,
    expected: Sequence[Effect],
    acts: Sequence[Act],
    observed: Sequence[Effect] | None,
    trouble: str,
) -> StepResult:
    """Decide a step's outcome by comparing what was read back with what was approved.

    `expected` is the approved effects with their new ids filled in. `observed` is None if the read-back failed.
    """
    found = list(observed or ())
    differences = [] if observed is None else mismatches(expected, found)
    unanswered = acts[-1].answer == "none"
    in_doubt = _caused_by(approved, expected, range(acts[-1].number, acts[-1].number + 1))
    is_minor = any(is_bookkeeping(each) and each.request == acts[-1].number for each in expected)
    reported = [error for act in acts if act.reply for error in act.reply.errors]
    errors = f"The answer was a success, but reported errors: {listing(reported, 5)}." if reported else ""
    outcome: Outcome
    if observed is None:
        outcome, detail = "unknown", "What came of it could not be read back."
        in_doubt = _caused_by(approved, expected, range(acts[-1].number + 1))
    elif found and all(each.facts.get("left_behind") for each in found) and not (unanswered and in_doubt):
        outcome, detail, differences = "failed", "It did not take place, and left something behind.", []
    elif unanswered and not is_minor and (not in_doubt or unseen(in_doubt, found)):
        outcome, detail = "unknown", "No answer came, and nothing that can be read shows whether it took effect."
    elif not found and (acts[-1].answer == "refused" or errors):
        outcome, detail, differences = "failed", errors, []
    elif acts[-1].answer == "refused" and all(map(is_unverified, found)):
        outcome, detail, differences = "failed", "Check what it did before you try it again.", []
    elif errors:
        outcome, detail = "diverged", errors
    elif not differences:
        outcome, trouble = "done", ""
        detail = "No answer came, but reading showed the result." if unanswered and not is_minor else ""
    elif found and not unseen(principal(expected), found):
        outcome, detail = "diverged", "Its main effect took place, so do not repeat it. The rest differs."
    elif any(effect.kind == "money" and effect.when == "now" for effect in found):
        outcome, detail = "diverged", "Money moved, but not as rehearsed. Do not repeat it."
    else:
        seen = len(expected) - len(unseen(expected, found))
        outcome, detail = "diverged", f"Of {counted(len(expected), 'rehearsed effect')}, {seen:,} could be found."
    if outcome == "unknown":
        if found and not unseen(principal(expected), found):
            rest = "Only a later request got no answer." if acts[1:] else "The rest is not known."
            detail = f"Its main effect took place, so do not repeat it. {rest}"
        detail += " It will not be tried again."
        found.append(_doubt(approved, unseen(in_doubt, found), trouble))
        differences = []
    result = with_acts(untouched(approved, outcome, f"{detail} {trouble}".strip()), acts, found)
    return result.model_copy(update={"mismatches": tuple(differences)})


def unrecorded(step: PlannedStep, why: str) -> StepResult:
    """Mark a step as unknown, because it has no journal entry and the journal is known to be incomplete."""
    doubt = _doubt(step, _caused_by(step, step.effects, range(len(step.requests))), why)
    return untouched(step, "unknown", why).model_copy(update={"observed": (doubt,)})


def with_acts(result: StepResult, acts: Sequence[Act], found: Sequence[Effect]) -> StepResult:
    mode = most_real(act.mode for act in acts)
    return result.model_copy(update={"mode": mode, "observed": tuple(found), "acts": tuple(acts)})


def decided(approved: PlannedStep, expected: Sequence[Effect], earlier: StepResult, word: Resolve) -> StepResult:
    """Settle an unknown outcome on a person's word. Their word cannot cover a request that was never sent."""
    found: list[Effect] = [effect for effect in earlier.observed if effect.kind != "unknown"]
    outcome: Outcome = "diverged" if found else "failed"
    reached = earlier.acts[-1].number + 1 if earlier.acts else len(approved.requests)
    if word.outcome == "done":
        sent = _caused_by(approved, expected, range(reached))
        found += [_confirmed(effect) for effect in unseen(sent, found)]
        outcome = "diverged" if mismatches(expected, found) else "done"
    said = "took effect" if word.outcome == "done" else "did not take effect"
    rest = " Later requests were never sent." if reached < len(approved.requests) and found else ""
    return earlier.model_copy(
        update={
            "outcome": outcome,
            "detail": f"A person found that the request in doubt {said}.{rest}",
            "observed": tuple(found),
            "mismatches": tuple(mismatches(expected, found)) if found else (),
        }
    )


def _confirmed(effect: Effect) -> Effect:
    said = {"summary": effect.summary, "group": effect.group}
    return effect.model_copy(
        update={name: text and f"Confirmed: {text}" for name, text in said.items()} | {"basis": "person"}
    )


def _caused_by(step: PlannedStep, effects: Sequence[Effect], requests: range) -> list[Effect]:
    last = len(step.requests) - 1
    caused = (effect for effect in effects if (last if effect.request is None else effect.request) in requests)
    return [effect for effect in caused if not binds_nothing(effect) and not is_aside(effect)]


def _doubt(step: PlannedStep, effects: Sequence[Effect], because: str) -> Unknown:
    effects = effects or principal(step.effects)  # a preparatory request has no effects of its own
    about = effects[0].summary if len(effects) == 1 else f"{counted(len(effects), 'effect')} of {step.action}."
    return Unknown(
        step=step.id,
        account=step.account,
        summary=f"Not known whether this happened: {about}",
        about=about,
        because=because or "There is no evidence either way.",
        may_hide=tuple(dict.fromkeys(effect.kind for effect in effects or step.effects)),
    )
