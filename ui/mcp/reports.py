"""Describe plans and rules for a model. Only a plan with a receipt is ever described as done."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from foreshow.contracts.api import PlanSummary, PlanView, ReceiptView, Standing
from foreshow.contracts.base import zones
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.base.text import brief, listing
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.plan.contract import Rule
from foreshow.contracts.plan.effects import Effect, is_unverified
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.receipt import NOT_DONE
from foreshow.contracts.plan.references import readable
from foreshow.contracts.policy.model import Forbid, Policy
from foreshow.contracts.preview import waits
from foreshow.contracts.preview.summary import Group, grouped
from foreshow.ui.wording import changes, endings, oversight, review
from foreshow.ui.wording.revisions import Difference

_MOST, _LONGEST = 8, 500
_NOT_YET = "Nothing has happened yet"
_NEVER = f"{_NOT_YET}, and this plan will never run."
_WAIT = "Call wait_for_plan for the result."
_NO_REPEAT = "Tell the user. Do not propose it again unless they ask."
# For each status, how the answer begins and what the agent should do next.
_SAID: dict[Status, tuple[str, str]] = {
    "rehearsing": (f"{_NOT_YET}. The preview is still being worked out.", _WAIT),
    "awaiting_approval": (
        f"{_NOT_YET}. This plan waits for a person's approval.",
        "Give the user the review link. The plan runs once it is approved, whether or not you call wait_for_plan.",
    ),
    "blocked": (
        f"{_NOT_YET}. This plan is blocked, and cannot run.",
        "Change what is named, and propose anew. If the account or its adapter is at fault, tell the user instead.",
    ),
    "rejected": (f"{_NEVER} A person rejected it.", "Do not propose it again unchanged."),
    "withdrawn": (f"{_NEVER} It was withdrawn.", ""),
    "expired": (f"{_NEVER} Nobody approved it in time.", "Propose it again if it is still wanted."),
    "superseded": (f"{_NEVER} Another took its place.", _WAIT),
    "stale": (f"{_NEVER} Something changed after its preview.", "Read the present state, and propose anew."),
    "executing": ("Under way, with no result yet.", _WAIT),
    "held": ("Paused part way, with no result yet.", "Tell the user. Only a person can let it go on."),
    "completed": ("Done. The plan ran, and the result matches its preview.", ""),
    "diverged": ("The plan ran, but the result differs from its preview.", _NO_REPEAT),
    "failed": ("The plan failed.", "Tell the user. Leave out of a new plan whatever did happen."),
    "stopped": (
        "The plan stopped short.",
        "Tell the user. Leave out of a new plan whatever happened or is pending.",
    ),
    "unknown": ("It is not known whether this took effect.", _NO_REPEAT),
}
_UNFINISHED = {
    "pending": ("It was sent, and the provider has not finished with it. Its result is not confirmed yet.", _NO_REPEAT),
    "needs_person": ("It can go no further without a person.", "Give the user the review link, which says what to do."),
}
_SCHEDULED = f"{_NOT_YET}. This plan is cleared to run later.", "It runs by itself. withdraw_plan calls it off."
_NOT_REAL = {"emulated", "test", "shadow"}


def text(lines: Iterable[str]) -> str:
    """Join the lines, escaping each so that untrusted text cannot forge a line."""
    return "\n".join(one_line(line) for line in lines if line)


def fields(plan: PlanView) -> dict[str, Any]:
    outcomes = (
        {each.outcome for each in plan.receipt.steps} if plan.receipt else {"unknown" if plan.started else "not_run"}
    )
    if plan.receipt and any(map(is_unverified, plan.receipt.did)):
        outcomes.add("unknown")
    return {
        "status": plan.status,
        "executed": True if outcomes & {"done", "diverged"} else False if outcomes <= {*NOT_DONE} else None,
        "final": plan.final,
        "plan_id": plan.id,
        "digest": plan.rehearsal.digest if plan.rehearsal else None,
        "review_url": plan.review_url,
        "receipt_id": plan.receipt.id if plan.receipt else None,
    }


def plan_lines(plan: PlanView, notes: Sequence[str] = ()) -> Iterator[str]:
    opening, advice = _SAID[plan.status]
    if plan.status in ("executing", "held") and not plan.started:
        opening = f"{_NOT_YET}. This plan {'is paused' if plan.status == 'held' else 'is about to start'}."
    if waits.is_about_to_start(plan.status, plan.problems):
        opening, advice = f"{_NOT_YET}. This plan is about to start.", _SAID["executing"][1]
    elif waits.is_waiting(plan.status, plan.problems):
        opening, advice = _SCHEDULED
    if endings.is_unchecked(plan):
        opening = f"Done. {endings.UNCHECKED}"
    if endings.is_sent_back(plan):
        opening = f"{_NOT_YET}. A person asks you to revise this plan."
        advice = f"Propose it again with what they ask for, and with `replaces` set to {plan.id}."
    if waits_for := endings.waits_for(plan):
        opening, advice = _UNFINISHED[waits_for]
    yield " ".join([opening, *endings.left_undone(plan)[:_MOST]])
    yield from notes
    if plan.replaces and plan.supersedes == plan.replaces:
        yield f"It has taken the place of {plan.replaces}, which will never run."
    elif plan.replaces and plan.final and not plan.supersedes:
        yield f"It did not replace {plan.replaces}. If that one still waits and must not run, withdraw it."
    lead = "They ask" if endings.is_sent_back(plan) else "The reason" if plan.status == "withdrawn" else "Their reason"
    yield f"{lead}: “{brief(plan.reason, 2000)}”" if plan.reason else ""
    problems = (each for each in plan.problems if each.code not in waits.CODES)
    yield from _section("Why:", [(f"{review.step_name(e.step)}: " if e.step else "") + e.message for e in problems])
    yield from (each.message for each in review.timing(plan))
    if plan.receipt:
        yield from endings.unconfirmed(plan)[:_MOST]
        yield from _receipt_lines(plan.receipt, bool(plan.undoes))
    elif plan.rehearsal and not plan.final:
        yield from _section("If it runs, it:", _sentences(plan.rehearsal.would))
        yield from review.limits(plan.rehearsal)
        yield from _section(
            "Warnings:", [e.message + review.where_else(e, plan) for e in review.cautions(plan.rehearsal)]
        )
        undo = plan.rehearsal.undo
        yield from _section("It cannot undo:", [*undo.gone, *undo.left] if undo else [])
    if rehearsal := plan.rehearsal:
        dropped = rehearsal.repair.dropped if rehearsal.repair else ()
        yield from _section("Left out of what you asked for:", [f"{e.summary} {e.because}" for e in dropped])
        yield from _section("Keep your plans to these rules:", [e.says for e in rehearsal.proofs if e.rule])
    yield f"Plan: {plan.id}"
    yield f"Status: {plan.status}"
    yield f"Review: {plan.review_url}"
    yield advice


def edit_lines(plan: PlanView, difference: Difference | None) -> Iterator[str]:
    yield from _section("What you proposed was edited by:", [review.edited(each, True) for each in plan.edits])
    if difference:
        yield from _section("No longer:", difference.gone)
        yield from _section("Instead:", difference.new)
    yield "Go by the edited plan from now on, and do not propose your own version again."


def gist(plan: PlanSummary) -> str:
    if plan.receipt and plan.receipt.headline:
        return plan.receipt.headline
    return plan.problems[0].message if plan.problems else f"Previewed as: {plan.headline}"


def rule_lines(agent: str, rules: Sequence[Rule], policy: Policy, standing: Standing) -> Iterator[str]:
    yield "Everything is halted, reading too, until a person resumes it." if standing.halt else ""
    for rule in rules:
        scope = "Retries of a plan that a person corrected" if rule.scope == "plan" else "Your plans"
        until = f" until {zones.when(rule.ends_at)}" if rule.ends_at else ""
        account = f" on {rule.account}" if rule.account else ""
        yield f"- {scope}{account}{until}: {rule.says}"
    yield from (f"- Forbidden, by “{each.name}”: {_scope(each)}" for each in policy.forbid if each.binds(agent))
    yield from (f"- Needs more consent, by “{e.name}”: {_scope(e)}" for e in policy.require if e.binds(agent))
    yield from (f"- Blocked for now, by “{each.name}”: {oversight.guard(each)}." for each in standing.guards)


def _scope(rule: Forbid) -> str:
    named = {"the actions": rule.actions, "the effects": rule.effects, "the accounts": rule.accounts}
    parts = [f"{label} {listing(names, 20)}" for label, names in named.items() if names]
    if getattr(rule, "no_way_back", False):
        parts.append("no way back")
    unless = f", unless it keeps to this: {' '.join(map(says, rule.unless))}" if rule.unless else "."
    return f"any plan with {' and '.join(parts)}{unless}" if parts else f"any plan{unless}"


def _receipt_lines(receipt: ReceiptView, is_undo: bool) -> Iterator[str]:
    if modes := sorted(_NOT_REAL & {each.mode or "" for each in receipt.steps}):
        yield f"Some or all of it did not reach the real world: the mode was {' and '.join(modes)}."
    yield from _section(
        "What happened:", [_said(e) for e in endings.deeds(receipt, is_undo) if e.first.kind != "unknown"]
    )
    unknown = [each for each in receipt.did if each.kind == "unknown"]
    yield from _section("What was sent:", _sentences([each for each in unknown if each.basis == "acknowledged"]))
    yield from _section("Not known:", _sentences([each for each in unknown if each.basis != "acknowledged"]))
    made = (each for each in receipt.did if each.kind == "resource" and each.change == "create")
    yield from _section("New ids:", [f"{each.type} {readable(each.id)}" for each in made])
    yield from _section("What did not happen:", _sentences(receipt.did_not))
    explained = review.worth_explaining(receipt.steps)
    yield from _section("Details:", [f"{review.step_name(e.id)} ({e.outcome}): {e.detail}" for e in explained])
    yield f"Receipt: {receipt.id}"


def _sentences(effects: Sequence[Effect]) -> list[str]:
    return [*map(_said, grouped(effects))]


def _said(group: Group) -> str:
    changed = [*map(str, changes.changes(group.effects))]
    return f"{group.sentence} ({listing(changed, 5, '; ')})" if changed else group.sentence


def _section(heading: str, items: Sequence[str]) -> Iterator[str]:
    yield heading if items else ""
    yield from (f"- {brief(each, _LONGEST)}" for each in items[:_MOST])
    yield f"- And {len(items) - _MOST:,} more, which the review page shows." if items[_MOST:] else ""
