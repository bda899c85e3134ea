"""Which clauses bind a plan, and holding it to them when it is approved and when it has run."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import cache

from foreshow.contracts.corrections.prover import Situation, prove
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.plan.clauses import Cap, Clause
from foreshow.contracts.plan.contract import EVERY_AGENT, Proof, Rule, Term
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, Plan, PlannedStep
from foreshow.contracts.plan.receipt import StepResult
from foreshow.contracts.preview import repeats
from foreshow.contracts.preview.tally import WINDOWS, Tally, Use
from foreshow.daemon.store import plans, uses
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import Standing, StoredRule


@dataclass(frozen=True)
class Binding:
    record: Record
    intent: Intent
    rules: Sequence[StoredRule]
    situation: Situation

    @classmethod
    def read(
        cls,
        connection: Connection,
        standing: Standing,
        record: Record,
        intent: Intent,
        now: datetime,
        zone: tzinfo,
        supposed: Sequence[StoredRule] = (),
    ) -> "Binding":
        """`supposed` are rules that have not been made, to see what they would do."""
        kept = [*rules_over(standing, record, now), *supposed]
        kept = [each for each in kept if each.lineage == record.lineage or not _predates(connection, record, each.rule)]
        if is_exempt(connection, record):
            kept = [each for each in kept if each.lineage == record.lineage]
        clauses = [*intent.clauses, *(each.rule.clause for each in kept)]
        return cls(record, intent, kept, _situation(connection, record, clauses, now, zone))

    @property
    def clauses(self) -> list[Clause]:
        """All the clauses that may turn out to bind the plan."""
        return [*self.intent.clauses, *(each.rule.clause for each in self.rules)]

    def terms(self, steps: Sequence[PlannedStep], known: Collection[str | None] = ()) -> list[Term]:
        """Give the terms that bind these steps. The `known` rules are already known to apply to this retry."""
        return [*(Term(clause=each, by=self.record.agent) for each in self.intent.clauses), *self._ruled(steps, known)]

    def _ruled(self, steps: Sequence[PlannedStep], known: Collection[str | None]) -> Iterator[Term]:
        if not self.rules:
            return
        identities = cache(lambda: repeats.every_mark(self.intent.steps, steps))
        own = {step.account for step in self.intent.steps}
        lenders = cache(lambda: {each.facts.get("through") for each in effects_of(steps)})
        for rule, lineage, marks in self.rules:
            if rule.account and rule.account not in own and rule.account not in lenders():
                continue  # it would hold anyway, and its words are not for those who lack its account
            earlier, clause = lineage != self.record.lineage, rule.clause
            term = Term(clause=clause, account=rule.account, rule=rule.id, by=rule.by, earlier=earlier)
            if not earlier:
                yield term
            elif clause.kind == "drop_step":  # in another plan, it has another id
                same = [step for step, own in identities().items() if not own.isdisjoint(marks)]
                for step in [clause.step] if same[1:] and self._has_twins(same) and clause.step in same else same:
                    yield term.model_copy(update={"clause": clause.model_copy(update={"step": step})})
            elif clause.kind == "drop_items":
                if not set(clause.ids).isdisjoint(getattr(each, "id", "") for each in effects_of(steps)):
                    yield term
            elif (
                rule.scope != "plan"
                or rule.id in known
                or any(own.intersection(marks) for own in identities().values())
            ):
                yield term

    def _has_twins(self, ids: Sequence[str]) -> bool:
        first, *rest = (step.params for step in self.intent.steps if step.id in ids)
        return all(each == first for each in rest)

    def reproved(self, plan: Plan) -> tuple[Proof, ...]:
        """Prove the plan again, by today's rules and with what other plans have since taken from the caps."""
        return self.proved(self.terms(plan.steps, {each.rule for each in plan.proofs}), plan.steps)

    def proved(self, terms: Sequence[Term], steps: Sequence[PlannedStep]) -> tuple[Proof, ...]:
        """Prove the terms on the steps' effects, and on their record of what was examined."""
        return prove(terms, effects_of(steps), self.situation.of(steps)) if terms else ()


def rules_over(standing: Standing, record: Record, now: datetime) -> list[StoredRule]:
    """Give the rules that may bind a plan, the oldest first. A rule binds its own plan's successors for good."""
    own = standing.rules.get(record.agent, ())
    if shared := standing.rules.get(EVERY_AGENT):
        own = sorted([*own, *shared], key=lambda each: each.rule.made_at)
    return [each for each in own if not each.rule.ends_at or each.rule.ends_at > now or each.lineage == record.lineage]


def _predates(connection: Connection, record: Record, rule: Rule) -> bool:
    """A plan that was proposed before a correction is no retry of the corrected one."""
    return rule.scope == "plan" and not plans.came_after_successor(connection, record.lineage, rule.plan or "")


def is_exempt(connection: Connection, record: Record) -> bool:
    """An agent's clauses do not bind an undo. Undoing an undo is doing the deed again, so they bind that."""
    undone = plans.get(connection, record.undoes) if record.undoes else None
    return undone is not None and not is_exempt(connection, undone)


def problems(proofs: Sequence[Proof]) -> list[Notice]:
    """Give a problem for each proof that failed, those of earlier rules first."""

    def problem(proof: Proof) -> Notice:
        whose = "The agent's own clause" if proof.rule is None else f"{proof.by}'s correction"
        lead = f"An earlier rule from {proof.by} blocks this" if proof.earlier else f"{whose} is not met"
        steps = {each.step for each in proof.effects}
        return Notice(
            code="earlier_rule" if proof.earlier else "clause_failed",
            message=f"{lead}: “{proof.says}” {proof.because}",
            step=steps.pop() if len(steps) == 1 else None,
            about=(proof.rule,) if proof.rule else (),
        )

    return [problem(each) for each in sorted(proofs, key=lambda each: not each.earlier) if not each.passed]


def spent_caps(
    connection: Connection, standing: Standing, record: Record, plan: Plan, now: datetime, zone: tzinfo
) -> list[Proof]:
    """Give the caps that held at the rehearsal, but that other plans have used up since."""
    caps = [each for each in plan.proofs if isinstance(each.clause, Cap)]
    in_force = {None, *(each.rule.id for each in rules_over(standing, record, now))} if caps else ()
    if not (caps := [each for each in caps if each.rule in in_force]):
        return []
    situation = _situation(connection, record, [each.clause for each in caps], now, zone).of(plan.steps)
    return [each for each in prove(caps, effects_of(plan.steps), situation) if not each.passed]


def as_they_stand(proofs: Sequence[Proof], problems: Sequence[Notice]) -> tuple[Proof, ...]:
    """Mark as failed each proof that held at the rehearsal, but that one of these notices now reports."""
    broken = [each for each in problems if each.code in ("earlier_rule", "clause_failed", "cap_used_up")]

    def now(proof: Proof) -> Proof:
        own = (each for each in broken if each.about == ((proof.rule,) if proof.rule else ()))
        because = next(
            (each.message.partition(f"“{proof.says}” ")[2] for each in own if proof.says in each.message), None
        )
        return proof.model_copy(update={"passed": False, "because": because}) if because and proof.passed else proof

    return tuple(map(now, proofs))


def taken(used: Use, results: Sequence[StepResult]) -> dict[str, Tally]:
    """Give what each step has taken from the caps. It gives its share back only if it is known not to have happened."""

    def effects(step: StepResult) -> Sequence[Effect]:
        is_known = step.outcome == "diverged" or (step.did_not_happen and step.outcome != "needs_person")
        return step.observed if is_known else step.rehearsed

    return {step.id: Tally.of(used.steps[step.id], effects(step)) for step in results}


def observed(
    connection: Connection, record: Record, plan: Plan, results: Sequence[StepResult], zone: tzinfo
) -> tuple[Proof, ...]:
    """Prove the approved contract on what was read back. A fact that was not read back counts as rehearsed."""
    facts = {(each.step, getattr(each, "id", None)): each.facts for step in results for each in step.rehearsed}
    found = [
        each.model_copy(update={"facts": facts.get((each.step, each.id), {}) | each.facts})
        if each.kind == "resource"
        else each
        for step in results
        for each in step.observed
    ]
    used = uses.get(connection, record.id)
    clauses, approved_at = [each.clause for each in plan.proofs], used.at if used else plan.rehearsed_at
    then = _situation(connection, record, clauses, approved_at, zone).of(plan.steps)
    return prove(plan.proofs, found, replace(then, uses=[each for each in then.uses if each.at <= approved_at]))


def _situation(
    connection: Connection, record: Record, clauses: Sequence[Clause], now: datetime, zone: tzinfo
) -> Situation:
    reach = max((WINDOWS[each.per] for each in clauses if isinstance(each, Cap)), default=timedelta())
    return Situation(now, zone, uses.since(connection, now - reach, record.id, record.agent) if reach else ())
