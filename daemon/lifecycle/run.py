"""One run of an approved plan: its stored bytes, and the policy, the halt and the lease as it meets them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from foreshow.contracts.base.canonical import canonical, digest
from foreshow.contracts.plan.plan import Plan, PlannedStep, Status
from foreshow.contracts.plan.receipt import Settlement, StepResult, ending
from foreshow.contracts.plan.verdict import Verdict
from foreshow.contracts.policy import quorum
from foreshow.contracts.preview import races
from foreshow.contracts.preview.tally import tallies
from foreshow.daemon.consent import bound_clauses, breaker, schedule
from foreshow.daemon.consent.judge import Judge, Judges
from foreshow.daemon.execution import receipt
from foreshow.daemon.execution.executor import Execution, Expired, Paused
from foreshow.daemon.host.calls import Duties, Failure, Host, Mismatched
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.lifecycle.scheduler import Scheduler
from foreshow.daemon.rehearsal.steps import FactsWanted
from foreshow.daemon.settings import logs
from foreshow.daemon.store import journal, plans, standing, transitions, uses
from foreshow.daemon.store.live import SMALL, Live, LivePlan
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

_FRESH = timedelta(seconds=5)  # how long after an approval its share of the caps need not be taken again
_STOPPING = "The daemon is stopping. The plan waits for its next start."


class Run:
    def __init__(
        self, host: Host, live: Live, judges: Judges, scheduler: Scheduler, changes: Changes, record: Record
    ) -> None:
        """Raises `Failure` unless the stored bytes are the approved ones. Only those bytes are ever executed."""
        self._live, self._judges, self._record, self._ledger = live, judges, record, host.ledger
        self._workers, self._leases = scheduler.workers, scheduler.leases
        self._database, self._clock, self._zone = host.ledger.database, host.ledger.clock, host.accounts.owner.timezone
        self._plan, sent = self._database.read(self._verified)
        self._approved = self._judged = live.plan(record.id)
        self._steps = {step.id: step for step in self._plan.steps}  # as they were last judged
        duties = Duties(host, record.id, record.intent_digest, record.agent, is_approved=True)
        progress = changes.reporter(record.id, "Running", len(self._plan.steps))
        self.execution = Execution(
            self._plan, live.intent(record.id), sent, self._last_start, duties, self, progress, self._workers.pause
        )

    def _verified(self, connection: Connection) -> tuple[Plan, journal.Sent]:
        record = self._record
        document, asked = plans.rehearsal(connection, record.id), plans.intent(connection, record.id)
        self._approvals, self._used = plans.approvals(connection, record.id), uses.get(connection, record.id)
        approved = {each.digest for each in self._approvals}
        if not approved and record.verdict and record.verdict.envelope:
            approved = {record.digest or ""}
        names = digest(asked), self._ledger.keyed_digest(asked)  # in a plan of format 1, and of format 2
        if approved != {digest(document)} or (plan := self._parsed(connection, document)).intent not in names:
            raise Failure("tampered", "The stored plan is not the one that was approved.")
        self._last_start = schedule.last_start(connection, plan, self._approvals)
        return plan, journal.load(connection, plan)

    def _parsed(self, connection: Connection, document: bytes) -> Plan:
        """A large plan is not held twice: the one in memory serves, if it encodes to exactly these bytes."""
        held = self._live.plan(self._record.id, connection).plan if len(document) > SMALL else None
        return held if held and canonical(held) == document else Plan.model_validate_json(document)

    def was_interrupted(self) -> bool:
        return self.execution.has_sent and not self.execution.can_resume(self._record.resume_at)

    def recover(self) -> list[StepResult]:
        why = "The daemon stopped, or lost its database, while the plan was running."
        if self._record.reason:
            why = "A person ended the plan while it was held."
        if self._record.restored:
            why += " It came out of a backup, so more of it may have run than is known here."
        return self.execution.recover(why, self._record.restored)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Wait until no other plan, on any replica, is changing what this one changes."""
        with self._workers.running(changed := races.changed(self._plan.steps)):
            while not (self._workers.is_stopping or self._leases.reserve(self._plan.id, changed)):
                self._workers.pause(0.2)
            if self._workers.is_stopping:
                raise Paused("halted", _STOPPING)
            yield

    def before_recheck(self, number: int) -> FactsWanted:
        now = self._judges.authority.standing()
        if breaker.holds(now, self._record, self._approved) and (held := self._database.write(self.hold, number)):
            raise held
        return FactsWanted.by(now.policy, now.guards)

    def hold(self, connection: Connection, resume_at: int | None) -> Failure | None:
        """Give the reason why nothing may be sent now, and hold the plan. Within a step, it cannot be held and ends."""
        if not self._leases.holds(connection, self._plan.id, "execute"):
            return Paused("halted", "This replica's lease has lapsed.")
        if self._workers.is_stopping and journal.is_empty(connection, self._plan.id):
            return Paused("halted", _STOPPING)
        if not (problems := breaker.holds(standing.read(connection), self._record, self._approved)):
            return None
        if resume_at is None:
            return Failure(problems[0].code, f"The rest of it was not sent. {problems[0].message}")
        transitions.move(connection, self._record, "held", self._clock(), problems=problems, resume_at=resume_at)
        return Paused(problems[0].code, problems[0].message)

    def judge(self, fresh: Sequence[PlannedStep], has_sent: bool) -> None:
        """Judge the plan again, by the policy of this moment and with what the recheck has found."""
        if any(_as_judged(each) != _as_judged(self._steps[each.id]) for each in fresh):
            self._steps.update((each.id, each) for each in fresh)
            self._judged = LivePlan(
                self._plan.model_copy(update={"steps": (*self._steps.values(),)}), self._judged.size
            )
        self._judges.authority.policy_file.load()
        verdict, is_allowed = self._verdict(self._database.read(self._judges.of, self._record, self._judged))
        if has_sent and not is_allowed:
            raise Mismatched("forbidden_by_policy", f"The policy no longer allows it. {' '.join(verdict.because[:3])}")
        if has_sent or (is_allowed and self._is_as_approved(verdict)):
            return
        if not (is_allowed or verdict.forbidden) and self._clock() >= self._plan.expires_at:
            raise Expired("expired", "The policy now needs another approval, and the preview is too old for one.")
        self._judges.prepare(self._record, self._judged)
        if not self._database.write(self._reserve):
            raise Paused("forbidden_by_policy", "The policy has changed.")

    def _verdict(self, judge: Judge) -> tuple[Verdict, bool]:
        given = judge.given(self._approvals)
        verdict = judge.judgement.despite(["A person has approved it."] if self._approvals else [])
        return verdict, not (verdict.forbidden or quorum.unmet(verdict.needs, given))

    def _is_as_approved(self, verdict: Verdict) -> bool:
        """Tell whether people approved it a moment ago with this same verdict, so that nothing need be stored."""
        if not (self._approvals and self._used and self._clock() - self._used.at < _FRESH):
            return False
        return verdict == self._record.verdict and self._used.steps == self._judged.derived(tallies)

    def _reserve(self, connection: Connection) -> bool:
        """Store the verdict, and take the plan's share of the caps again. Gives false if it may no longer run."""
        self._leases.require(connection, self._plan.id, "execute")
        verdict, is_allowed = self._verdict(judge := self._judges.of(connection, self._record, self._judged))
        judge.keep(verdict)
        self._record = judge.record
        if is_allowed:
            judge.reserve(
                [each for each in (self._used.rules if self._used else ()) if each.startswith("rule_")], verdict
            )
            self._used = uses.get(connection, self._plan.id)
        else:
            status: Status = "blocked" if verdict.forbidden else "awaiting_approval"
            transitions.move(connection, self._record, status, self._clock(), problems=verdict.forbidden)
        return is_allowed

    def sign(self, steps: Sequence[StepResult], settles: Settlement | None = None, read: Sequence[int] = ()) -> bool:
        """Sign a receipt, and end the plan with it. Gives false if something else ended the plan first."""
        record, plan = self._record, self._plan
        proofs = self._database.read(bound_clauses.observed, record, plan, steps, self._zone) if plan.proofs else ()
        made = receipt.made(record, plan, self._approvals, steps, proofs, settles, self._clock())
        store = receipt.signed(self._ledger, record, plan, made, self._used, read if settles else range(len(steps)))

        def write(connection: Connection) -> bool:
            if settles is None:
                self._leases.require(connection, record.id, "execute")
            return store(connection)

        self._live.keep_receipt(made)
        self._live.keep_plan(self._approved)  # after a long run it has left the memory, and is about to be shown
        if is_ours := self._database.write(write):
            logs.event("receipt signed", plan=record.id, status=ending(steps))
        return is_ours


def _as_judged(step: PlannedStep) -> tuple[object, ...]:
    """Give the parts of a step that the policy reads, and that a recheck may find changed without any drift."""
    return step.effects, step.nearby, step.examined, step.requests
