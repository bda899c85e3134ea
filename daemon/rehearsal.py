"""Rehearsing steps in order, and rehearsing them again to find drift (guarantees 1, 2 and 4)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from foreshow.contracts import references, undoing
from foreshow.contracts.compare import drift
from foreshow.contracts.intent import Intent, Step
from foreshow.contracts.plan import Plan, PlannedStep
from foreshow.contracts.proving import Situation, prove
from foreshow.contracts.repair import effects_of
from foreshow.contracts.text import listing
from foreshow.contracts.ways_back import reconciled
from foreshow.daemon import trial
from foreshow.daemon.duties import Duties, Failure, Mismatched
from foreshow.daemon.passing import Needed, Pass, Setting


@dataclass(frozen=True)
class Attempt:
    steps: list[PlannedStep]
    failed: dict[str, Failure]  # by the step's id
    params: dict[str, Any]  # as each step's action was given them
    bodies: dict[str, bytes]
    deadlines: list[datetime | None]
    way_back: dict[str, str]  # as a plan has it


def attempt(
    duties: Duties,
    setting: Setting,
    steps: Sequence[Step],
    narrowed: Mapping[str, Mapping[str, Any]],
    may_fail: Collection[str],
    progress: Callable[[int, str], None],
) -> Attempt:
    """Rehearse the steps once. If one that `may_fail` does, the result is good only for saying what to drop."""
    planned: list[PlannedStep] = []
    failed: dict[str, Failure] = {}
    with Pass(duties, setting, advising=True) as run:
        run.survey([step for step in steps if step.id not in may_fail or len(may_fail) >= len(steps)])
        for number, step in enumerate(steps):
            progress(number, step.action)
            if any(found["from_step"].strip() in failed for _, found in references.references(step.params)):
                failed[step.id] = Failure("bad_reference", "")
                continue
            try:
                planned.append(run.step(number, step, planned, narrowed.get(step.id, {})))
            except Mismatched as failure:
                if step.id not in may_fail:
                    raise
                failed[step.id] = failure
        made = Attempt(reconciled(planned), failed, dict(run.params), dict(run.bodies), [*run.deadlines], {})

        def undo(step: Step, earlier: Sequence[PlannedStep]) -> PlannedStep:
            if (
                references.has_placeholder(step.params, setting.seed)
                and not duties.find(step.account, step.action)[1].id_params
            ):
                raise Failure("bad_reference", "It cannot be previewed before the thing exists.")
            return run.step(len(steps) + len(earlier), step, earlier, {})

        run.advising = False
        return (
            made
            if failed
            else replace(made, way_back=trial.faults(made.steps, made.bodies, undo, setting.needed.way_back))
        )


def recheck(
    duties: Duties, intent: Intent, plan: Plan, numbers: Sequence[int], minted: Mapping[str, str], needed: Needed
) -> list[PlannedStep]:
    """Raises `Mismatched` unless these steps, from the world as it is now, would do what was approved."""
    asked, found = {step.id: step for step in intent.steps}, list[PlannedStep]()
    salt = plan.seed if plan.format == 1 else duties.ledger.salt(plan.seed)
    needed = needed.and_by(each.clause for each in plan.proofs)
    setting = Setting(plan.seed, salt, plan.rehearsed_at, plan.allowed, needed)
    with Pass(duties, setting, advising=False) as run:
        if len(numbers) > 1:
            run.survey([asked[plan.steps[number].id] for number in numbers])
        for number in numbers:
            approved = filled(plan.steps[number], minted)
            try:
                fresh = run.step(number, asked[approved.id], plan.steps[:number], approved.pinned, approved, minted)
            except Mismatched as failure:
                # An id means nothing to the person who reads this.
                words = set(str(failure).split())
                lost = [each.summary for each in approved.effects if each.kind == "resource" and each.id in words]
                message = f"{failure} The preview said: {lost[0]}" if lost else str(failure)
                raise Mismatched(failure.code, message, failure.field, approved.id) from None
            if news := [said for name, said in fresh.hazards.items() if name not in approved.hazards]:
                raise Mismatched("drift", listing(news, 3, " "), "hazards", approved.id)
            if changed := drift(approved, fresh):
                # A request is hard to read, and changes with the fact or the effect that says it better.
                said = [each for each in changed if not each.field.startswith("requests")] or changed
                message = f"{listing([*map(str, said)], 3).removesuffix('.')}."
                raise Mismatched("drift", message, changed[0].field, approved.id)
            if plan.undo and (used := next(filter(None, map(undoing.put_to_use, fresh.effects)), None)):
                raise Mismatched("drift", used, "contents", approved.id)
            found.append(fresh)
    # A fact that is otherwise only informative, such as a clash, binds once a clause is about it.
    for proof in prove(plan.proofs, effects_of(found), Situation(plan.rehearsed_at, duties.accounts.owner.timezone)):
        if not proof.passed:
            message = f"It no longer keeps to “{proof.says}” {proof.because}"
            raise Mismatched("drift", message, "contract", proof.effects[0].step)
    return found


def filled(step: PlannedStep, minted: Mapping[str, str]) -> PlannedStep:
    return PlannedStep.model_validate(references.fill(step.model_dump(), minted)) if minted else step
