"""Consent, checks, incidents and the record, as text."""

from collections.abc import Iterator, Sequence

from foreshow.contracts.api import Accuracy, PlanView, Standing
from foreshow.contracts.base import zones
from foreshow.contracts.plan.verdict import Incident
from foreshow.ui.wording import oversight, review


def preflight(plan: PlanView) -> Iterator[str]:
    assert plan.rehearsal
    yield from ("", *(f"  {question}: {answer}" for question, answer in oversight.answers(plan)))
    for check in plan.rehearsal.checks:
        yield f"    {'Passed    ' if check.passed else 'Not passed'}  {oversight.CHECKS[check.name]}: {check.because}"
    yield from (f"    {each.message}" for each in plan.rehearsal.races if each.harmless)
    yield from (f"    {each.of}: {oversight.track(each)}" for each in plan.rehearsal.record)


def standing(now: Standing) -> Iterator[str]:
    halt = now.halt
    yield f"HALTED by {halt.by}, {zones.when(halt.at)}. {halt.reason}".rstrip() if halt else "Not halted."
    yield f"Policy: {now.policy or 'none, so every plan needs one person'}"
    yield from (f"  ! {line}" for line in (now.policy_problem or "").splitlines())
    if now.config_problem:
        yield "Config:"
        yield from (f"  ! {line}" for line in now.config_problem.splitlines())
    for each in now.guards:
        until = f", until {each.until:%Y-%m-%d %H:%M %Z}" if each.until else ""
        yield f"Guard “{each.name}”, by {each.declared_by}: {oversight.guard(each)}{until}"
    yield from (f"Open incident: {each}" for each in now.open_incidents)


def incidents(every: Sequence[Incident]) -> Iterator[str]:
    for each in every:
        state = f"closed by {each.closed.by}" if each.closed else "OPEN"
        yield f"{each.id}  {state}  {each.of}, in {each.lesson.plan}, {zones.when(each.lesson.at)}"
        yield from (f"    {each.detail}", "    --- rehearsed", "    +++ observed")
        yield from (f"    {sign} {line}" for sign, line in oversight.diff(each))
    if not every:
        yield "No incidents."


def record(accuracy: Accuracy) -> Iterator[str]:
    yield from [f"{each.of}: {oversight.track(each)}" for each in accuracy.items] or ["Nothing has been read back yet."]
    yield from ("", "Rejected or corrected, by warning:") if accuracy.warnings else ()
    yield from (f"  {name}: {told}" for name, told in map(review.heeded, accuracy.warnings))
    for offer in accuracy.offers:
        yield from ("", f"After {offer.plans} approvals: {offer.says}", "To accept, add this to the policy:", "")
        yield from offer.toml.splitlines()
