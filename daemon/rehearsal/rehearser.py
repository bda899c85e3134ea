"""From an intent to a plan: rehearse, take away what its contract forbids, and rehearse what is left."""

import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC
from functools import partial
from typing import Any

from foreshow.adapters.kit import Without
from foreshow.contracts.base.canonical import canonical
from foreshow.contracts.base.zones import when
from foreshow.contracts.corrections import repair, undo_steps
from foreshow.contracts.corrections.repair import Cut
from foreshow.contracts.plan import references
from foreshow.contracts.plan.contract import Repair, Term
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import Notice, Plan, PlannedStep
from foreshow.contracts.plan.receipt import StepResult
from foreshow.contracts.plan.timing import Timing
from foreshow.contracts.preview.repeats import marked
from foreshow.daemon.consent import bound_clauses
from foreshow.daemon.host.calls import Duties, Failure
from foreshow.daemon.rehearsal import assertions, second_look
from foreshow.daemon.rehearsal.attempts import Attempt, attempt
from foreshow.daemon.rehearsal.cleanup import release
from foreshow.daemon.rehearsal.steps import FactsWanted, Setting
from foreshow.daemon.settings.clock import Clock

_ROUNDS = 12


@dataclass(frozen=True)
class Rehearsal:
    plan: Plan
    document: bytes  # the plan's canonical form, which its digest is of
    bodies: dict[str, bytes]
    fingerprints: dict[str, str]
    problems: list[Notice]  # why it cannot be approved
    tells_of: set[str]  # the accounts whose contents its preview may quote


@dataclass(frozen=True)
class Past:
    """The earlier plan that this one corrects or undoes."""

    shown: Sequence[PlannedStep] = ()  # the future that a correction is of
    results: Sequence[StepResult] = ()  # of the plan that it undoes
    undone: Collection[str] = ()  # the steps that an earlier undo of it has dealt with


@dataclass
class Rehearser:
    duties: Duties
    bound: bound_clauses.Binding
    needed: FactsWanted
    past: Past
    clock: Clock
    progress: Callable[[int, str], None]
    _cuts: list[Cut] = field(default_factory=list)
    _gone: dict[str, str] = field(default_factory=dict)
    _narrowed: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._record, self._steps = self.bound.record, self.bound.intent.steps
        seed, needed = secrets.token_hex(32), self.needed.and_by(self.bound.clauses)
        now, later = self.clock(), self.bound.intent.not_before
        runs_at = max(now, later.astimezone(UTC)) if later else now
        self._setting = Setting(seed, self.duties.ledger.salt(seed), now, runs_at, self._record.allowed, needed)

    def rehearse(self) -> Rehearsal:
        """Rehearse, and narrow the plan until it keeps its contract. Raises `Failure` if there is nothing to show."""
        unwanted = {each.clause.step for each in self.bound.terms(()) if each.clause.kind == "drop_step"}
        first = latest = self._attempt({each.id for each in self._steps} if self._record.undoes else unwanted)
        terms = self.bound.terms(first.steps)
        for _ in range(_ROUNDS):
            cuts = self._needed(terms, first, latest)
            if not cuts:
                break
            self._apply(cuts, latest)
            if len(self._gone) == len(self._steps):
                return self._hopeless(terms, first)
            latest = self._attempt({each.id for each in self._steps})
        else:
            return self._hopeless(terms, first)
        if not any(step.requests or step.hand_off for step in latest.steps):
            if self._cuts:
                return self._hopeless(terms, first)
            why = " ".join(warning.message for step in latest.steps[:3] for warning in step.warnings)
            raise Failure("changed_since" if self._record.undoes else "nothing_to_do", f"{_NOTHING} {why}".strip())
        return self._finished(terms, latest, repair.account(first.steps, latest.steps, self._cuts, self._gone))

    def _attempt(self, may_fail: Collection[str]) -> Attempt:
        release(self.duties, (), last_try=True)  # what the round before made, or a rehearsal that a crash cut short
        steps = [each for each in self._steps if each.id not in self._gone]
        return attempt(self.duties, self._setting, steps, self._narrowed, may_fail, self.progress)

    def _needed(self, terms: Sequence[Term], first: Attempt, latest: Attempt) -> list[Cut]:
        asked = {each.clause.step: each for each in terms if each.clause.kind == "drop_step"}
        lead = f"{repair.DEPENDS} " if self._cuts or asked else ""
        cuts = [
            Cut(step, "It was to be left out.", asked[step].rule)
            if step in asked
            else Cut(step, f"{'' if self._record.undoes else lead}{why}".strip(), code=why.code)
            for step, why in latest.failed.items()
        ]
        if self._record.undoes:
            again = (each.id for each in latest.steps if each.id in self.past.undone)
            cuts += [Cut(step, "It has been undone already.", code="nothing_to_do") for step in again]
            cuts += undo_steps.overwrites(self.past.results, latest.steps)
        if latest is not first:
            cuts = cuts or [*repair.for_growth(first.steps, latest.steps)]
        cuts = cuts or repair.for_contract(terms, latest.steps, self.bound.situation)
        return cuts or [*repair.for_arrivals(self.past.shown, self._queried(latest))]

    def _queried(self, latest: Attempt) -> list[PlannedStep]:
        """Give the steps that refer to no other. The rest may name ids that each rehearsal chooses anew."""
        plain = {each.id for each in self._steps if not any(references.references(each.params))}
        return [each for each in latest.steps if each.id in plain]

    def _apply(self, cuts: Sequence[Cut], latest: Attempt) -> None:
        planned, changed = {each.id: each for each in latest.steps}, False
        for step in (each for each in self._steps if each.id not in self._gone):
            own = [cut for cut in cuts if cut.step == step.id]
            # A placeholder names its step's and its item's place, and those shift with any change before it.
            if changed and references.has_placeholder(self._narrowed.get(step.id), self._setting.seed):
                del self._narrowed[step.id]
                self._cuts = [cut for cut in self._cuts if cut.step != step.id]
                continue
            if self._is_orphan(step) and not any(cut.is_whole for cut in own):
                own = [Cut(step.id, repair.DEPENDS)]
            if not own:
                continue
            pins = None if any(cut.is_whole for cut in own) else self._narrow(step, planned[step.id], own, latest)
            if changed and references.has_placeholder(pins, self._setting.seed):
                continue
            if pins is None or pins.items() <= self._narrowed.get(step.id, {}).items():
                self._drop(step, own[0])
            else:
                self._narrowed[step.id] = self._narrowed.get(step.id, {}) | pins
            self._cuts += own
            changed = True

    def _is_orphan(self, step: Step) -> bool:
        return any(found["from_step"].strip() in self._gone for _, found in references.references(step.params))

    def _narrow(self, step: Step, planned: PlannedStep, cuts: Sequence[Cut], latest: Attempt) -> dict[str, Any] | None:
        account, action = self.duties.find(step.account, step.action)
        addresses, items = set[str](), set[str]()
        for cut in cuts:
            addresses |= cut.addresses
            items |= cut.items.keys()
        without = Without(frozenset(addresses), frozenset(items), all(cut.only_invitations for cut in cuts))
        duty = partial(action.narrow, latest.params[step.id], planned, without)
        pins = self.duties.call(account, duty, connected=False)
        return dict(pins) if pins else None

    def _drop(self, step: Step, cut: Cut) -> None:
        """Drop a step. In an undo, also drop the other steps that undo the same original step."""
        self._gone[step.id] = step.action
        for other in self._steps if self._record.undoes else ():
            if other.id not in self._gone and undo_steps.undone_by(other.id) == undo_steps.undone_by(step.id):
                self._gone[other.id] = other.action
                self._cuts.append(replace(cut, step=other.id))

    def _hopeless(self, terms: Sequence[Term], first: Attempt) -> Rehearsal:
        """Give a blocked rehearsal, which shows the plan as it was proposed."""
        if first.steps and not self._record.undoes and (shown := self._finished(terms, first, None)).problems:
            rest = (Notice(code="clause_failed", message=cut.because, step=cut.step) for cut in self._cuts)
            return replace(shown, problems=[*shown.problems, *[e for e in rest if repair.DEPENDS in e.message][:3]])
        why = " ".join([*dict.fromkeys(cut.because for cut in self._cuts)][:5])
        raise Failure(self._cuts[-1].code if self._record.undoes else "clause_failed", f"{_NOTHING} {why}")

    def _finished(self, terms: Sequence[Term], made: Attempt, repaired: Repair | None) -> Rehearsal:
        record = self._record
        steps, fingerprints = (made.steps, {}) if record.undoes else marked(made.steps)  # an undo repeats nothing
        life = min(self.duties.accounts.by_name[step.account].plan_ttl for step in steps)
        ends = (self.clock() + life, self.bound.intent.not_after, *made.deadlines)
        dropped, past = repaired.dropped if repaired else (), self.past
        doubts, tells_of = second_look.warnings(self.duties, record, self.bound.intent, steps, self._setting.now)
        plan = Plan(
            id=record.id,
            agent=record.agent,
            intent=record.intent_digest,
            seed=self._setting.seed,
            allowed=record.allowed,
            rehearsed_at=self._setting.now,
            expires_at=min(filter(None, ends)).astimezone(UTC),
            steps=tuple(steps),
            proofs=self.bound.proved(terms, steps),
            assertions=assertions.checked(self.duties, self.bound.intent.assertions),
            way_back=made.way_back,
            repair=repaired,
            undo=undo_steps.account(record.undoes, past.results, past.undone, steps, dropped)
            if record.undoes
            else None,
            warnings=tuple(doubts),
            timing=self._timing(made),
        )
        tells_of |= self.duties.company.cited
        try:
            problems = bound_clauses.problems(plan.proofs)
            return Rehearsal(plan, canonical(plan), made.bodies, fingerprints, problems, tells_of)
        except (ValueError, TypeError) as error:
            problem = f"An adapter gave a value that cannot be signed ({type(error).__name__})."
            raise Failure("adapter_error", problem) from None

    def _timing(self, made: Attempt) -> Timing | None:
        intent = self.bound.intent
        if not (intent.not_before or intent.after):
            return None
        end = min(filter(None, (intent.not_after, *made.deadlines)), default=None)
        if end and intent.not_before and end <= intent.not_before:
            problem = (
                f"The provider's quote ends on {when(end, self.duties.accounts.owner.timezone)}, before `not_before`."
            )
            raise Failure("unsupported", f"{problem} Propose it nearer the time.")
        start = intent.not_before and intent.not_before.astimezone(UTC)
        return Timing(not_before=start, after=(*dict.fromkeys(intent.after),), not_after=end)


_NOTHING = "There is nothing to approve."
