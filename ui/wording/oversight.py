"""The words for consent, checks, the record and incidents."""

from collections.abc import Iterator

from foreshow.contracts.api import GuardView, PlanView, ReceiptView
from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.plan.verdict import Incident, TrackRecord
from foreshow.contracts.policy.judgement import is_deserted, wanted

CHECKS = {
    "state": "State",
    "dependencies": "Guarded resources",
    "way_back": "The way back",
    "policy": "Freezes and exceptions",
}
_QUESTIONS = {"breakage": "Breaks", "clashes": "Clashes"}  # the way back is among the checks


def answers(plan: PlanView) -> list[tuple[str, str]]:
    """Return the labelled lines that say what the plan touches, what it breaks, and who must approve."""
    assert plan.rehearsal
    consent = plan.consent
    who = "; and ".join(dict.fromkeys(wanted(each, consent.unable) for each in consent.needs))
    is_stuck = not consent.forbidden and any(is_deserted(each, consent.unable) for each in consent.needs)
    if consent.forbidden or consent.envelope:
        who = "Nobody can" if consent.forbidden else "Nobody"
    elif consent.given:
        who = f"{listing(consent.given, 10)} approved" + (f". It still needs {who}" if who else "")
    else:
        who = f"It needs {who}" if is_stuck else who[:1].upper() + who[1:]
    who = f"It cannot be approved now. {who}" if is_stuck else who
    return [
        ("Touches", plan.rehearsal.touches),
        *((_QUESTIONS[each.about], each.says) for each in plan.rehearsal.assurances if each.about in _QUESTIONS),
        ("Consent", " ".join([f"{who}.", *([] if consent.forbidden and plan.problems else consent.because[:4])])),
    ]


def may_approve(plan: PlanView, person: str) -> bool:
    is_wanted = any(need.counts(person) for need in plan.consent.needs)
    return not plan.consent.forbidden and (not plan.consent.needs or (is_wanted and person not in plan.consent.given))


def track(each: TrackRecord) -> str:
    if not each.runs:
        return "No run has been read back yet."
    if not each.mismatches:
        return f"{counted(each.runs, 'run')}, all as rehearsed."
    mismatches = counted(each.mismatches, "mismatch", "mismatches")
    return f"{mismatches} in {counted(each.runs, 'run')}; {each.clean:,} clean since."


def judged(receipt: ReceiptView) -> Iterator[tuple[str, str]]:
    if policy := receipt.policy:
        yield from [("Ran alone", f"inside the envelope “{policy.envelope}”")] if policy.envelope else ()
        yield from (("Exception", name) for name in policy.exceptions)
        yield from [("Policy", policy.digest[:19])] if policy.digest else ()


def guard(each: GuardView) -> str:
    things = listing(each.targets, 5)
    if each.tag:
        things = f"{things or 'whatever is'} tagged {each.tag}"
    return f"{each.state.title()} of {things or 'everything'}, on {listing(each.accounts, 5) or 'every account'}"


def diff(incident: Incident) -> list[tuple[str, str]]:
    """List an incident's missing (-), unexpected (+) and differing (!) effects."""
    lesson = incident.lesson
    fields = [("!", str(each)) for each in lesson.mismatches if each.field.count(".") > 1]
    return [*(("-", each) for each in lesson.absent), *(("+", each) for each in lesson.missed), *fields]
