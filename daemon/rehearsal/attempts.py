"""Rehearsing steps in order, and rehearsing them again to find drift (guarantees 1, 2 and 4)."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from foreshow.contracts.base.canonical import as_json
from foreshow.contracts.base.model import Model
from foreshow.contracts.corrections import undo_steps
from foreshow.contracts.corrections.prover import Situation, prove
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.plan import references
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import Plan, PlannedStep
from foreshow.contracts.preview.drift import drift, eased
from foreshow.contracts.preview.ways_back import as_checked, reconciled
from foreshow.daemon.host.calls import Duties, Failure, Mismatched, Unread
from foreshow.daemon.rehearsal import undo_check
from foreshow.daemon.rehearsal.steps import FactsWanted, Pass, Setting

M = TypeVar("M", bound=Model)

_ELSEWHERE = (
    "The recheck stopped it for a reason that may tell of another account, such as a new clash or dependent there. "
    "A fresh preview shows it to those who have that account."
)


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
    """Rehearse the steps once. If a step in `may_fail` fails, the result only tells which steps to drop."""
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
        made = Attempt(
            reconciled(run.at_the_end(planned)), failed, dict(run.params), dict(run.bodies), [*run.deadlines], {}
        )

        def undo(step: Step, earlier: Sequence[PlannedStep]) -> PlannedStep:
            if (
                references.has_placeholder(step.params, setting.seed)
                and not duties.find(step.account, step.action)[1].id_params
            ):
                raise Failure("bad_reference", "It cannot be previewed before the thing exists.")
            return run.step(len(steps) + len(earlier), step, earlier, {})

        if failed:
            return made
        run.advising = False
        judged, faults = undo_check.tried(made.steps, made.bodies, undo, setting.needed.way_back)
        return replace(made, steps=judged, way_back=faults)


class Rechecked(NamedTuple):
    fresh: PlannedStep
    expected: PlannedStep  # the approved step, without any harm that has gone since
    notes: list[str]  # on that harm


def recheck(
    duties: Duties,
    asked: Mapping[str, Step],
    plan: Plan,
    numbers: Sequence[int],
    minted: Mapping[str, str],
    needed: FactsWanted,
) -> list[Rechecked]:
    """Raises `Mismatched` unless these steps, from the world as it is now, would do what was approved."""
    found = list[Rechecked]()
    salt = plan.seed if plan.format == 1 else duties.ledger.salt(plan.seed)
    needed = needed.and_by(each.clause for each in plan.proofs)
    setting = Setting(plan.seed, salt, plan.rehearsed_at, plan.runs_at, plan.allowed, needed)
    with Pass(duties, setting, advising=False) as run, _keeping_to_its_accounts(duties):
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
            if plan.undo and (used := next(filter(None, map(undo_steps.put_to_use, fresh.effects)), None)):
                raise Mismatched("drift", used, "contents", approved.id)
            found.append(_held_against(approved, fresh))
        # A fact that is otherwise only informative, such as a guest's working hours, binds once a clause is about it.
        steps = [each.fresh for each in found]
        situation = Situation(plan.rehearsed_at, duties.accounts.owner.timezone, (), steps)
        for proof in prove(plan.proofs, effects_of(steps), situation):
            if not proof.passed:
                message = f"It no longer keeps to “{proof.says}” {proof.because}"
                raise Mismatched("drift", message, "contract", proof.effects[0].step)
    return found


@contextmanager
def _keeping_to_its_accounts(duties: Duties) -> Iterator[None]:
    """Reword a failure that may repeat an account which the preview did not, so that its approver can still read it.

    If everyone who can see the plan has that account, the words stay, and the account is recorded instead.
    """
    try:
        yield
    except Failure as failure:
        if duties.would_hide():
            failure.args = (_ELSEWHERE,)
            duties.company.cited.clear()
        raise


def _held_against(approved: PlannedStep, fresh: PlannedStep) -> Rechecked:
    """Compare a rechecked step with the approved one. Its undo is not rehearsed again, so that verdict is kept."""
    verdict = (each for each in approved.examined if each.about == "way_back")
    carried = {"effects": tuple(as_checked(fresh.effects, approved)), "examined": (*fresh.examined, *verdict)}
    fresh = fresh.model_copy(update=carried)
    if drift(approved, fresh) is None:
        return Rechecked(fresh, approved, [])
    expected, notes = eased(approved, fresh)
    if changed := drift(expected, fresh):
        raise (Unread if changed.is_unread else Mismatched)("drift", changed.news, changed.field, approved.id)
    return Rechecked(fresh, expected, notes)


def filled(step: PlannedStep, minted: Mapping[str, str]) -> PlannedStep:
    """Give the step with the ids that are known in place of their placeholders. Few effects hold any."""
    if not minted:
        return step
    effects = (_filled(each, minted) if b"{{" in as_json(each) else each for each in step.effects)
    return _filled(step.model_copy(update={"effects": ()}), minted).model_copy(update={"effects": tuple(effects)})


def _filled(model: M, minted: Mapping[str, str]) -> M:
    return model.model_validate(references.fill(model.model_dump(), minted))
