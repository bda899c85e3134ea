"""Whether a plan stays inside an envelope, and whether an exception covers it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import chain

from foreshow.contracts.base.text import brief, counted, listing
from foreshow.contracts.corrections import protection
from foreshow.contracts.corrections.prover import Situation, prove
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.plan.clauses import Cap, Clause
from foreshow.contracts.plan.contract import Term
from foreshow.contracts.plan.effects import Effect, is_aside, is_bookkeeping, principal
from foreshow.contracts.plan.plan import Plan, PlannedStep
from foreshow.contracts.plan.verdict import TrackRecord, Verdict
from foreshow.contracts.policy import mail
from foreshow.contracts.policy.model import Envelope, Exemption, Guard, is_like, is_of, placed, sort_of
from foreshow.contracts.preview import assurance, tally
from foreshow.contracts.preview.tally import Use


@dataclass(frozen=True)
class Case:
    """A plan, and everything else that is needed to judge it."""

    plan: Plan
    now: datetime
    zone: tzinfo
    guards: Sequence[Guard] = ()  # declared by command
    uses: Sequence[Use] = ()  # what other plans, of any agent, have used of each budget
    record: Sequence[TrackRecord] = ()
    involved: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the `owner`, and each `editor`

    @cached_property
    def steps(self) -> list[PlannedStep]:
        return [each for each in self.plan.steps if each.requests or each.hand_off]

    @cached_property
    def effects(self) -> list[Effect]:
        return weighty(self.steps)

    def breaches(self, clauses: Sequence[Clause], effects: Sequence[Effect], uses: Sequence[Use]) -> Iterator[str]:
        """Yield a reason for each clause that the effects break. A cap with no period counts as a daily cap."""
        daily = (e.model_copy(update={"per": "day"}) if isinstance(e, Cap) and not e.per else e for e in clauses)
        situation = Situation(self.now, self.zone, uses, self.steps)
        proofs = prove([Term(clause=each) for each in daily], effects, situation)
        return (f"“{each.says}” {each.because}" for each in proofs if not each.passed)

    def under(self, key: str) -> list[Use]:
        return [each for each in self.uses if key in each.rules]


def weighty(steps: Sequence[PlannedStep]) -> list[Effect]:
    """Return the effects that the policy considers, leaving out bookkeeping, savings and harmless unknowns."""
    firm = (each for each in effects_of(steps) if not (is_aside(each) or is_bookkeeping(each)))
    return [e for e in firm if (e.kind != "money" or tally.moves(e))]


def radius(effects: Sequence[Effect]) -> int:
    """Count the blast radius: the things changed or broken, plus the people contacted."""
    people = {address for each in effects for address in tally.contacted(each)}
    return len(people) + sum(getattr(each, "count", 1) for each in effects if each.kind in ("resource", "breakage"))


def key(rule: Envelope | Exemption) -> str:
    """Return the key under which plans record their use of this entry's budget."""
    return f"{'envelope' if isinstance(rule, Envelope) else 'exception'} {rule.name.casefold()}"


def keys(verdict: Verdict) -> tuple[str, ...]:
    drawn = [("envelope", verdict.envelope), *(("exception", name) for name in verdict.exceptions)]
    return tuple(f"{kind} {name.casefold()}" for kind, name in drawn if name)


def is_for(rule: Envelope | Exemption, case: Case) -> bool:
    return rule.binds(case.plan.agent) and all(map(rule.reaches, case.steps))


def outside(envelope: Envelope, case: Case) -> Iterator[str]:
    """Yield each reason why the plan does not fit the envelope."""
    uses = case.under(key(envelope))
    if others := sorted(sort for sort in set(map(sort_of, case.effects)) if not is_of(sort, envelope.effects)):
        yield f"It does not cover {listing(others, 5)}."
    if (size := radius(case.effects)) > envelope.blast_radius:
        yield f"The blast radius is {size:,}, and it allows {envelope.blast_radius:,}."
    if not is_of("breakage", envelope.effects) and (gaps := assurance.blind_deletions(case.steps)):
        yield f"It does not cover breakage, which cannot be ruled out. {assurance.not_searched(gaps, 'breakage')}"
    resources = (each for each in case.effects if each.kind == "resource")
    yield from _beyond(envelope, case, [*resources])
    for name, value in new_values(case.effects):
        if (allowed := envelope.values.get(name.casefold())) and value not in map(as_text, allowed):
            yield f"It does not cover changing {name} to {brief(value)}."
    if envelope.senders and (others := [each for each in senders(case.effects) if not is_from(each, envelope)]):
        yield f"It does not cover mail from {listing(others, 5)}."
    if envelope.cannot_be_unsent:
        yield from mail.outside(envelope, case.plan)
    yield from uncapped(envelope.within, case.effects)
    yield from case.breaches(envelope.within, case.effects, uses)
    for track in (each for each in case.record if each.clean < envelope.clean_runs):
        yield f"{track.of} has {counted(track.clean, 'clean run')}, of the {envelope.clean_runs:,} that it asks for."


def lapse(exception: Exemption, case: Case, effects: Sequence[Effect]) -> str | None:
    """Say why the exception does not cover these effects, or return None if it does."""
    if case.now >= placed(exception.until, case.zone):
        return "It has ended."
    faults = chain(
        _beyond(exception, case, effects),
        uncapped(exception.budget, effects) if exception.irreversible else (),
        case.breaches(exception.budget, case.effects, case.under(key(exception))),
    )
    return next(faults, None)


def _beyond(rule: Envelope | Exemption, case: Case, effects: Sequence[Effect]) -> Iterator[str]:
    if rule.targets and (stray := next((each for each in effects if not is_aimed_at(each, rule.targets)), None)):
        yield f"This is not among its targets: {stray.summary}"
    if rule.fields and (others := [each for each in changed_fields(effects) if not is_like(each, rule.fields)]):
        yield f"It does not cover a change to {listing(others, 5)}."
    today = sum(each.at > case.now - timedelta(days=1) for each in case.under(key(rule)))
    if rule.plans_per_day and today >= rule.plans_per_day:
        yield f"It has let {counted(today, 'plan')} run in the last 24 hours, which is all that it allows."


def changed_fields(effects: Sequence[Effect]) -> list[str]:
    """List the fields that the updates change. An update that names none is listed as "anything else"."""
    updates = ((e.before or {}, e.after or {}) for e in effects if e.kind == "resource" and e.change == "update")
    named = ([name for name in before | after if before.get(name) != after.get(name)] for before, after in updates)
    return sorted({name for some in named for name in some or ["anything else"]})


def new_values(effects: Sequence[Effect]) -> list[tuple[str, str]]:
    """List each changed field of an existing resource, with its new value."""
    changed = ((e.before or {}, e.after or {}) for e in effects if e.kind == "resource" and e.change != "create")
    return sorted({(name, as_text(new[name])) for old, new in changed for name in new if old.get(name) != new[name]})


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)


def senders(effects: Sequence[Effect]) -> list[str]:
    """List the senders of the stored mail that is changed or removed."""
    stored = (e for e in effects if e.kind == "resource" and e.type == "mail.message" and e.change != "create")
    return sorted({str(each.facts.get("sender") or "nobody").casefold() for each in stored})


def is_from(sender: str, envelope: Envelope) -> bool:
    return is_like(sender, envelope.senders) or sender.rpartition("@")[2] in envelope.senders


def lasting(step: PlannedStep) -> list[Effect]:
    """Return the effects that an exception must list to cover a step with no way back."""
    effects: list[Effect] = [each for each in weighty([step]) if each.kind != "breakage"]
    return [each for each in effects if each.reversibility == "irreversible"] or principal(effects) or effects


def is_aimed_at(effect: Effect, targets: Sequence[str]) -> bool:
    def is_named(*names: object) -> bool:
        return any(is_like(name, targets) for name in names if name)

    if people := tally.contacted(effect):
        is_listed = protection.among(targets, loosely=False)
        return all(is_listed(each) or is_named(each) for each in people)
    outer, facts = effect.facts.get("within"), effect.facts
    # Match an item in a container by id only, since an agent could name it after an allowed container.
    known_by = ("id",) if outer else ("name", "id", "target")
    own = (getattr(effect, name, None) for name in known_by if effect.kind != "unknown")
    # Match mail by its folder, since anyone can write any subject.
    names = [facts.get("folder")] if getattr(effect, "type", "") == "mail.message" else [*own]
    return is_named(*names, facts.get("party"), facts.get("customer"), isinstance(outer, dict) and outer.get("name"))


def uncapped(clauses: Sequence[Clause], effects: Sequence[Effect]) -> Iterator[str]:
    """Yield a reason if the effects move a currency that no `max_spend` limits."""
    capped = {(each.amount.currency, each.direction or "both") for each in clauses if each.kind == "max_spend"}
    moved = {(each.amount.currency, each.direction) for each in effects if each.kind == "money"}
    if others := sorted({code for code, way in moved if capped.isdisjoint({(code, way), (code, "both")})}):
        yield f"It has no `max_spend` for {listing(others, 5)}."
