"""What a correction would do to its plan and to the agent's others, found out before anyone confirms it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from foreshow.contracts.api import Waiting
from foreshow.contracts.corrections import futures
from foreshow.contracts.corrections.prover import wanted
from foreshow.contracts.corrections.repair import Cut, effects_of
from foreshow.contracts.plan import references
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.intent import Intent, Step
from foreshow.contracts.plan.plan import Plan, PlannedStep
from foreshow.contracts.preview.summary import grouped
from foreshow.daemon.consent.bound_clauses import Binding
from foreshow.daemon.host.calls import Duties, Failure, Host
from foreshow.daemon.lifecycle import undo_plans
from foreshow.daemon.rehearsal.attempts import Attempt, attempt
from foreshow.daemon.rehearsal.rehearser import Past, Rehearser
from foreshow.daemon.rehearsal.steps import FactsWanted
from foreshow.daemon.store import plans, standing
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import StoredRule

_MOST = 30  # sentences in a list
_NOTHING_LEFT = "Nothing could run: the corrected plan would be blocked."
_NOT_THEIRS = "What would be left depends on an account that is not yours, so it is not shown."


@dataclass(frozen=True)
class Forecast:
    biting: Collection[str] = ()  # the supposed rules that would change the plan
    no_longer: tuple[str, ...] = ()
    still: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


def forecast(
    host: Host, record: Record, intent: Intent, shown: Plan | None, supposed: Sequence[StoredRule], grant: Grant
) -> Forecast:
    """Rehearse the corrected plan, since only that shows what has to be dropped together. Nothing is stored."""
    bound = host.ledger.database.read(_bound, host, record, intent, supposed)
    steps, ids = shown.steps if shown else (), {each.rule.id for each in supposed}
    before, held = effects_of(steps), {(e.clause, e.account) for e in shown.proofs} if shown else set()
    terms = [each for each in bound.terms(steps) if each.rule in ids and (each.clause, each.account) not in held]
    biting = [each for each in bound.proved(terms, steps) if not (each.passed and shown)]
    if not biting:
        return Forecast(still=_few(group.sentence for group in grouped(before)))
    past = Past((), *undo_plans.results(host.ledger, record.undoes)) if record.undoes else Past(steps)
    # For a person who is limited, it draws on no more accounts than the agent's own preview would.
    duties = Duties(host, record.id, record.intent_digest, record.agent if grant.accounts else "")
    needed = FactsWanted(frozenset(), None, False)
    unshown = Forecast({each.rule or "" for each in biting}, cautions=(_NOT_THEIRS,))
    try:
        by_id = {each.id: each for each in steps}
        trial = _Trial(duties, bound, needed, past, host.ledger.clock, lambda *_: None, shown=by_id).rehearse()
    except Failure as failure:
        lead = _NOTHING_LEFT if failure.code == "clause_failed" else "What would be left could not be worked out."
        is_theirs = all(map(grant.opens, duties.company.cited))
        return replace(unshown, cautions=(f"{lead} {failure}",)) if is_theirs else unshown
    if not all(map(grant.opens, duties.company.cited)):
        return unshown
    # The preview may lack a fact, such as which mail has attachments, that the trial has read.
    felt = {rule for each in trial.plan.repair.dropped for rule in each.rules} if trial.plan.repair else set()
    felt |= {each.rule or "" for each in trial.plan.proofs if not each.passed}
    now = [] if trial.problems else effects_of(trial.plan.steps)
    blocked = [" ".join([_NOTHING_LEFT, *(each.message for each in trial.problems[:3])])] if trial.problems else []
    return Forecast(
        {each.rule or "" for each in biting if each.rule in felt or not wanted([each.clause])},
        _few(futures.no_longer(before, now)),
        _few(group.sentence for group in grouped(now)),
        _few(iter(blocked or [*futures.without_to(before, now), *futures.without_meeting(before, now)])),
    )


def would_block(
    host: Host,
    live: Live,
    agent: str,
    supposed: Sequence[StoredRule],
    besides: str = "",
    is_shown: Callable[[Record], bool] = bool,
) -> tuple[Waiting, ...]:
    """Give the agent's other waiting plans that would break one of these rules."""

    def blocked(connection: Connection) -> Iterator[Waiting]:
        ids = {each.rule.id for each in supposed}
        for other in (each for each in plans.awaiting(connection, agent) if each.id != besides and is_shown(each)):
            bound = _bound(connection, host, other, live.intent(other.id, connection), supposed)
            if any(
                each.rule in ids and not each.passed for each in bound.reproved(live.plan(other.id, connection).plan)
            ):
                yield Waiting(id=other.id, headline=other.headline)

    return host.ledger.database.read(lambda connection: (*blocked(connection),)) if supposed else ()


def _bound(
    connection: Connection, host: Host, record: Record, intent: Intent, supposed: Sequence[StoredRule]
) -> Binding:
    now, zone = host.ledger.clock(), host.accounts.owner.timezone
    return Binding.read(connection, standing.read(connection), record, intent, now, zone, supposed)


def _few(sentences: Iterator[str]) -> tuple[str, ...]:
    every = [*map(references.readable, sentences)]
    return (*every[:_MOST], f"And {len(every) - _MOST:,} more.") if every[_MOST:] else tuple(every)


@dataclass
class _Trial(Rehearser):
    """A repair that no provider can see. A step that needs a quote or a test-mode run is taken as it was shown."""

    shown: dict[str, PlannedStep] = field(default_factory=dict)

    def _attempt(self, may_fail: Collection[str]) -> Attempt:
        steps = [each for each in self._steps if each.id not in self._gone]
        visible = {each.id for each in steps if self.duties.find(each.account, each.action)[1].is_visible(each.params)}
        if visible and not self.shown:
            raise Failure("nothing_to_do", "The plan has no preview to go by.")
        absent = visible - self.shown.keys()  # an earlier correction has dropped them, and what refers to them
        for each in steps:
            if any(found["from_step"].strip() in absent for _, found in references.references(each.params)):
                absent.add(each.id)
        fresh = [self._resolved(each, visible) for each in steps if each.id not in visible | absent]
        made = attempt(self.duties, self._setting, fresh, self._narrowed, may_fail, self.progress)
        planned = {each.id: each for each in made.steps} | {each: self.shown[each] for each in visible - absent}
        return replace(made, steps=[planned[each.id] for each in steps if each.id in planned])

    def _resolved(self, step: Step, visible: Collection[str]) -> Step:
        def look_up(_path: str, reference: dict[str, Any]) -> Any:
            source = reference["from_step"].strip()
            return references.at(self.shown[source].yields, reference["field"]) if source in visible else reference

        return step.model_copy(update={"params": references.resolve(step.params, look_up)})

    def _narrow(self, step: Step, planned: PlannedStep, cuts: Sequence[Cut], latest: Attempt) -> dict[str, Any] | None:
        return super()._narrow(step, planned, cuts, latest) if step.id in latest.params else None
