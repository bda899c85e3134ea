"""A plan's life, top to bottom: propose, rehearse, decide, run and settle.

Every change of status is a conditional write, so whichever of two racing changes comes second does nothing. The public
methods block, and are called for a request. The private stages run on workers, and `pick_up` starts the one that a
plan's status calls for.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from foreshow.contracts.api import ApprovalResult, Resolve, Shown
from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.zones import when
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, Plan, Status
from foreshow.contracts.plan.receipt import Approval
from foreshow.contracts.preview.cautions import warnings
from foreshow.contracts.preview.summary import headline
from foreshow.daemon.consent.authority import Authority, reading_ban
from foreshow.daemon.consent.bound_clauses import Binding
from foreshow.daemon.consent.judge import Judges, accounts_used
from foreshow.daemon.consent.rivals import NotReplayed, Replay
from foreshow.daemon.execution import settlement
from foreshow.daemon.execution.executor import Expired, Paused
from foreshow.daemon.host.calls import Duties, Failure, Host
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle import commands, quotas, sequels, undo_plans
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.lifecycle.clock_jumps import Backdating
from foreshow.daemon.lifecycle.leases import Lapsed
from foreshow.daemon.lifecycle.run import Run
from foreshow.daemon.lifecycle.scheduler import Scheduler
from foreshow.daemon.lifecycle.sequels import Add
from foreshow.daemon.lifecycle.workers import Work
from foreshow.daemon.rehearsal.rehearser import Past, Rehearsal, Rehearser
from foreshow.daemon.rehearsal.steps import FactsWanted
from foreshow.daemon.settings import logs
from foreshow.daemon.store import grants, history, plans
from foreshow.daemon.store.database import Unavailable
from foreshow.daemon.store.live import Altered, Live, LivePlan
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

_WORK: dict[Status, Work] = {"rehearsing": "rehearse", "executing": "execute"}
_TAMPERED = Failure("tampered", "The stored plan is not the one that was rehearsed.")

_log = logging.getLogger("foreshow")


@dataclass
class Lifecycle:
    host: Host
    live: Live
    authority: Authority
    judges: Judges
    rate_limit: quotas.RateLimit
    scheduler: Scheduler
    changes: Changes

    def __post_init__(self) -> None:
        self._ledger, self._database, self._clock = self.host.ledger, self.host.ledger.database, self.host.ledger.clock
        self._storage, self.backdating = quotas.StorageQuota(self._database), Backdating(self._database)

    def pick_up(self, record: Record) -> str:
        if record.status == "rehearsing":
            self.scheduler.start("rehearse", record, self._rehearse)
        elif record.status == "executing":
            self.scheduler.start("execute", record, self._run)
        return record.id

    def pick_up_all(self) -> set[str]:
        """Start whatever was interrupted, or is no longer held."""
        return {*map(self.pick_up, self._database.peek(plans.with_status, "rehearsing", "executing"))}

    # Propose

    def propose(
        self, caller: Caller, intent: Intent, idempotency_key: str | None = None, seed: str | None = None
    ) -> str:
        """Propose an intent. With a `seed`, the agent knows the plan's id beforehand."""
        if seed and idempotency_key and self._database.peek(plans.with_key, caller.name, idempotency_key):
            seed = None  # it is a repeat, and is told from a new plan by its id
        return self._propose(caller, intent, commands.propose, idempotency_key, seed)[0]

    def propose_once(self, caller: Caller, intent: Intent) -> tuple[str, bool]:
        """Propose, unless the same intent has a plan already. Also gives whether the plan is new."""
        self.expire()
        return self._propose(caller, intent, commands.propose_once, None, None)

    def _propose(self, caller: Caller, intent: Intent, add: Add, key: str | None, seed: str | None) -> tuple[str, bool]:
        named = [*(each.account for each in intent.steps), *(each.account for each in intent.assertions)]
        if bar := caller.grant.bar(caller.name, named, to_change=True):  # it is checked again at the rehearsal
            raise Refusal("forbidden", bar)
        intent = self.host.accounts.checked(intent)
        document = commands.document_of(intent)
        record = commands.new_record(self._ledger, caller.name, intent, document, seed, idempotency_key=key)
        if is_new := (stored := self.enter(caller, sequels.checked(add, intent), record, document)).id == record.id:
            self.live.keep_intent(record.id, document)
        return self.pick_up(stored), is_new

    def enter(self, caller: Caller, add: Add, record: Record, document: bytes) -> Record:
        """Store a new plan within its agent's quotas. `add` may give an earlier plan instead, which costs nothing."""
        size = quotas.cost(document)
        has_room = self._storage.has_room(record.agent, record.created_at, size)

        def write(connection: Connection) -> Record:
            stored = add(connection, record, document)
            if stored.id == record.id and caller.role == "agent":
                if not has_room:
                    raise quotas.exceeded(caller.name)
                self.rate_limit.take(connection, caller.name, record.created_at)
                self._storage.add(caller.name, size)
            return stored

        return self._database.write(write)

    # Rehearse

    def _rehearse(self, plan_id: str) -> None:
        if (record := self._database.peek(plans.get, plan_id)) is None or record.status != "rehearsing":
            return
        try:
            rehearsal = self._rehearsal(record, intent := self.live.intent(plan_id))
        except Failure as failure:
            self._fail(record, "blocked", failure)
        except Unavailable:
            raise  # the store may come back, and then the plan is picked up again
        except Exception:
            _log.exception("Plan %s could not be rehearsed", plan_id)
            self._fail(record, "blocked", Failure("internal", "The rehearsal failed. The daemon's log has more."))
        else:
            self._admit(record, intent, rehearsal)

    def _rehearsal(self, record: Record, intent: Intent) -> Rehearsal:
        # A small intent can have a large rehearsal. What a person has asked for is not held to the agent's quota.
        if not (record.asked_by or record.supersedes or self._storage.has_room(record.agent, self._clock())):
            raise Failure("too_large", str(quotas.exceeded(record.agent)))
        now = self.authority.standing()
        if bar := grants.bar(now.grant(record.agent), record):
            raise Failure("not_granted", bar)
        for step in () if record.asked_by else intent.steps:  # a preview would tell the agent what a read may not
            if ban := reading_ban(now, record.agent, step.account):
                raise Failure("forbidden_by_policy", ban, step=step.id)
        if now.policy_digest or now.rules or intent.clauses:  # else there is no cap
            self.backdating.look(self._clock())
        zone = self.host.accounts.owner.timezone
        bound = self._database.peek(Binding.read, now, record, intent, self._clock(), zone)
        has_lease = partial(self.scheduler.leases.holds, plan_id=record.id, work="rehearse")
        duties = Duties(self.host, record.id, record.intent_digest, record.agent, has_lease=has_lease)
        progress = self.changes.reporter(record.id, "Rehearsing", len(intent.steps))
        wanted = FactsWanted.by(now.policy, now.guards)
        try:
            return Rehearser(duties, bound, wanted, self._past(record), self._clock, progress).rehearse()
        except Failure:
            duties.record_cited()
            raise

    def _past(self, record: Record) -> Past:
        if record.undoes:
            return Past((), *undo_plans.results(self._ledger, record.undoes))
        corrected = self._database.peek(plans.get, record.corrects) if record.corrects else None
        has_preview = corrected and corrected.digest and not corrected.pruned
        return Past(self.live.plan(record.corrects or "").plan.steps if has_preview else ())

    def _admit(self, record: Record, intent: Intent, rehearsal: Rehearsal) -> None:
        """Store the rehearsal with its verdict. The plan is then blocked, waits for a person, or runs alone."""
        plan, effects = rehearsal.plan, effects_of(rehearsal.plan.steps)
        live, replay = LivePlan(plan, len(rehearsal.document)), Replay(self.live, plan)
        earlier = filter(None, (self._database.peek(plans.get, each) for each in intent.after))
        awaited = (name for each in earlier for name in grants.reach_of(each))
        reached = {*accounts_used(plan), *rehearsal.tells_of, *awaited}
        shown = {
            "accounts": grants.reaching(record, reached),
            "digest": digest(rehearsal.document),
            "expires_at": plan.expires_at,
            "headline": self._headline(plan, effects),
            "warning_codes": tuple(sorted({each.code for each in warnings(plan)})),
            "words": history.words(record.title, (step.action for step in plan.steps), effects),
        }

        def write(connection: Connection) -> Record | None:
            self.scheduler.leases.require(connection, record.id, "rehearse")
            replay.require_current(connection)
            judge = self.judges.of(connection, record, live)
            verdict = judge.judgement.verdict
            kept = commands.keep_rehearsal(connection, record, rehearsal, self._clock(), verdict=verdict, **shown)
            if kept and kept.replaces and judge.can_be_approved(kept):
                kept = sequels.swap(connection, kept, self._clock())
            if kept and kept.status == "awaiting_approval":
                replay.store(connection)
            if kept:  # before the commit shows it, or a request at that moment would parse a second copy
                self.live.keep_plan(live)
            return kept and judge.admit(kept, intent, replay.is_crowded)

        self.authority.policy_file.load()
        self.judges.prepare(record, live)
        while True:
            try:
                kept = self._database.write(write)
                break
            except NotReplayed:
                replay.catch_up()
            except BaseException:
                self.live.forget_plan(record.id)  # its next rehearsal may be another replica's
                raise
        if kept:  # else it was withdrawn or rejected meanwhile
            self._storage.add(record.agent, live.size + sum(map(len, rehearsal.bodies.values())))
            logs.event("plan rehearsed", plan=record.id, agent=record.agent, status=kept.status)
            self.pick_up(kept)
            if kept.replaces:
                self.changes.announce(kept.replaces)
        self.changes.announce(record.id)

    def _headline(self, plan: Plan, effects: Sequence[Effect]) -> str:
        zone = self.host.accounts.owner.timezone
        return f"On {when(plan.runs_at, zone)}: {headline(effects)}" if plan.is_scheduled else headline(effects)

    # Decide

    def approve(self, caller: Caller, plan_id: str, shown: str, pause: timedelta = timedelta()) -> Record:
        """Approve the plan that has this digest. Nothing is sent during the `pause`, so it can be taken back."""
        self.authority.require_person(caller, "approve", shown, "approve a plan")
        return self._approve(caller, plan_id, shown, pause, is_alone=True)

    def approve_together(
        self, caller: Caller, shown: Sequence[Shown], pause: timedelta = timedelta()
    ) -> list[ApprovalResult]:
        """Approve each plan that has no warning, in a transaction of its own. A passkey signs all of the digests."""
        self.authority.require_person(caller, "approve", " ".join(each.digest for each in shown), "approve plans")

        def result(each: Shown) -> ApprovalResult:
            try:
                decided = self._approve(caller, each.id, each.digest, pause, is_alone=False)
                if decided.status == "stale":
                    raise commands.not_waiting(decided)
            except Refusal as refusal:
                record = self._database.peek(plans.get, each.id)
                status = record.status if record and caller.may_see(record) else None
                return ApprovalResult(id=each.id, approved=False, status=status, code=refusal.code, detail=str(refusal))
            return ApprovalResult(id=each.id, approved=True, status=decided.status)

        self.expire()
        return [*map(result, shown)]

    def _approve(self, caller: Caller, plan_id: str, shown: str, pause: timedelta, is_alone: bool) -> Record:
        record = self._database.peek(commands.visible, caller, plan_id)
        if record.status not in ("awaiting_approval", "held"):
            raise commands.not_waiting(record)
        try:
            live, intent = self.live.plan(plan_id), self.live.intent(plan_id)
        except Altered:
            if record.status == "held":
                raise commands.not_waiting(record) from None
            self._fail(record, "stale", _TAMPERED)
            return self._database.read(commands.visible, caller, plan_id)

        def write(connection: Connection) -> Record:
            approval = Approval(
                approver=caller.name, digest=shown, at=self._clock(), authenticated_by=caller.by, passkey=caller.signed
            )
            waiting = commands.approvable(connection, caller, plan_id, shown, approval.at)
            judge = self.judges.of(connection, waiting, live)
            if not is_alone:
                judge.require_ordinary()
            after = judge.approve(intent, approval, pause)
            if after.status in ("executing", "held"):
                self.rate_limit.give_back(connection, after.agent)
            return after

        self.judges.prepare(record, live)
        decided = self._database.write(write)
        self.changes.announce(plan_id)
        if decided.status == "blocked":
            raise Refusal("not_waiting", f"The plan is now blocked. {decided.problems[0].message}")
        logs.event("plan approved", plan=plan_id, approver=caller.name, by=caller.by, status=decided.status)
        self.pick_up(decided)
        return decided

    def take_back(self, caller: Caller, plan_id: str) -> None:
        caller.require("approver", "take an approval back")
        self._database.write(commands.take_back, caller, plan_id, self._clock())
        logs.event("approval taken back", plan=plan_id, approver=caller.name)
        self.changes.announce(plan_id)

    def reject(self, caller: Caller, plan_id: str, reason: str) -> None:
        caller.require("approver", "reject a plan")
        self.pick_up(self._database.write(commands.end, caller, plan_id, "rejected", reason, self._clock()))
        logs.event("plan rejected", plan=plan_id, approver=caller.name)
        self.changes.announce(plan_id)

    def withdraw(self, caller: Caller, plan_id: str) -> None:
        def write(connection: Connection) -> None:
            was_cleared = commands.visible(connection, caller, plan_id).status == "held"
            ended = commands.end(connection, caller, plan_id, "withdrawn", "", self._clock())
            if not was_cleared:
                self.rate_limit.give_back(connection, ended.agent)

        self._database.write(write)
        self.changes.announce(plan_id)

    def expire(self) -> None:
        if self._database.peek(plans.overdue, self._clock()):
            for plan_id in self._database.write(commands.expire, self._clock()):
                self.changes.announce(plan_id)

    def release_due(self) -> None:
        """Start the held plans whose time has come, and whose earlier plans have completed."""
        for record in self._database.peek(plans.due, self._clock()):
            self._release(record)

    def _release(self, record: Record) -> None:
        try:
            live, intent = self.live.plan(record.id), self.live.intent(record.id)
        except (Altered, ValueError):
            return self._fail(record, "blocked", _TAMPERED)

        def write(connection: Connection) -> Record:
            is_same = plans.get(connection, record.id) == record and not plans.is_being_revised(connection, record.id)
            return self.judges.of(connection, record, live).release(intent) if is_same else record

        self.judges.prepare(record, live)
        self.pick_up(self._database.write(write))
        return self.changes.announce(record.id)

    # Run

    def _run(self, plan_id: str) -> None:
        if (record := self._database.peek(plans.get, plan_id)) is None or record.status != "executing":
            return None
        try:
            if (run := self._load(record)).was_interrupted():
                run.sign(run.recover())
            else:
                with run.alone():  # until the receipt is signed, so that its incident is there for the next plan
                    run.sign(run.execution.run())
        except Paused:
            pass
        except Lapsed:
            self._settle_late_answers(plan_id)
            raise
        except Failure as failure:
            return self._fail(record, "expired" if isinstance(failure, Expired) else "stale", failure)
        return self.changes.announce(plan_id)

    def _load(self, record: Record) -> Run:
        return Run(self.host, self.live, self.judges, self.scheduler, self.changes, record)

    def _fail(self, record: Record, status: Status, failure: Failure) -> None:
        """End a plan that has sent nothing, and record why."""
        code = "drift" if status == "stale" and failure.code not in ("tampered", "assertion_failed") else failure.code
        about = (failure.field,) if failure.field else ()
        problem = Notice(code=code, message=str(failure), step=failure.step, about=about)

        # Nobody is watching a scheduled plan when its time comes, so a fresh preview asks a person again.
        asks_again = record.status == "executing" and code != "tampered" and self.live.plan(record.id).plan.is_scheduled

        def write(connection: Connection) -> Record | None:
            if work := _WORK.get(record.status):
                self.scheduler.leases.require(connection, record.id, work)
            has_ended = commands.fail(connection, record, status, [problem], self._clock())
            return commands.ask_again(connection, self._ledger, record) if has_ended and asks_again else None

        if successor := self._database.write(write):
            self.pick_up(successor)
        logs.event("plan ended", plan=record.id, status=status, problem=code)
        self.changes.announce(record.id)

    # Settle

    def resolve(self, caller: Caller, plan_id: str, word: Resolve) -> None:
        """Settle an unknown outcome on a person's word."""
        self.authority.require_person(caller, "resolve", f"{plan_id} {word.outcome}", "resolve a plan")
        record = self._database.read(commands.visible, caller, plan_id)
        if record.status != "unknown" or not self._settle(record, partial(settlement.by_person, caller.name, word)):
            raise Refusal("wrong_status", "Only an unknown outcome can be resolved, and this plan has none.")

    def read_again(self, plan_id: str) -> None:
        """Settle an unknown or pending outcome, if reading it back now gives an answer."""
        if (record := self._database.peek(plans.get, plan_id)) and record.watched:
            self._settle(record, settlement.by_reading)

    def _settle_late_answers(self, plan_id: str) -> None:
        if (record := self._database.peek(plans.get, plan_id)) and record.receipt_id and not record.watched:
            self._settle(record, settlement.by_late_answer)

    def _settle(self, record: Record, find: settlement.Finder) -> bool:
        """Sign a further receipt if there is news. Gives whether there was."""
        assert record.receipt_id
        run = self._load(record)
        news = find(run.execution, *self._ledger.receipt(record.receipt_id))
        is_settled = news is not None and run.sign(*news)
        self.changes.announce(record.id)
        return is_settled
