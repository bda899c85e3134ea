"""Running an approved plan: recheck, journal, send once, read back (guarantees 3 to 6)."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Protocol

from foreshow.adapters.kit import Action, NotDone, NotYet, Wire
from foreshow.adapters.kit.watchdog import awaited
from foreshow.adapters.kit.wire.fence import WritePermit
from foreshow.contracts import outcomes
from foreshow.contracts.api import Resolve, StepAnswer
from foreshow.contracts.base import bodies
from foreshow.contracts.base.canonical import canonical, digest
from foreshow.contracts.base.text import listing
from foreshow.contracts.corrections.prover import wanted
from foreshow.contracts.plan import references
from foreshow.contracts.plan.compare import learned
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Expected, Plan, PlannedStep, Request, WayBack
from foreshow.contracts.plan.receipt import Act, Reply, StepResult
from foreshow.contracts.preview.ways_back import as_checked
from foreshow.daemon.execution.signable import signable
from foreshow.daemon.host.calls import Duties, Failure, Mismatched, Unread, given
from foreshow.daemon.rehearsal import assertions
from foreshow.daemon.rehearsal.attempts import filled, recheck
from foreshow.daemon.rehearsal.steps import FactsWanted, private_body, stamped
from foreshow.daemon.store import answers, journal, plans, standing
from foreshow.daemon.store.database import Unavailable
from foreshow.daemon.store.sql import Connection

_OUTAGE = 60  # seconds
_RETRIES = (0.3, 1, 3)  # seconds before each further try of a recheck whose reads failed


class Expired(Failure):
    pass


class Paused(Failure):
    """The plan is no longer executing, and its new status has been stored."""


class Watch(Protocol):
    """The checks of the halt, incidents and the policy that an execution must pass before it goes on."""

    def before_recheck(self, number: int) -> FactsWanted: ...

    def hold(self, connection: Connection, resume_at: int | None) -> Failure | None: ...

    def judge(self, fresh: Sequence[PlannedStep], has_sent: bool) -> None: ...


@dataclass
class Execution:
    plan: Plan
    intent: Intent
    sent: journal.Sent
    last_start: datetime
    duties: Duties
    watch: Watch
    progress: Callable[[int, str], None]  # a step's number, and what it waits for
    pause: Callable[[float], None]

    def __post_init__(self) -> None:
        self.database, self.clock = self.duties.ledger.database, self.duties.ledger.clock
        self._acts, self._minted = self.sent
        self._asked = {step.id: step for step in self.intent.steps}
        self._rechecked: dict[int, tuple[PlannedStep, list[str]]] = {}  # the `expected` and `notes` of each

    @property
    def has_sent(self) -> bool:
        return bool(self._acts)

    def has_answer(self, number: int, earlier: StepResult) -> bool:
        """Tell whether the journal now has an answer that this earlier result lacked."""
        return bool(earlier.acts) and earlier.acts[-1].answer == "none" != self._acts[number][-1].answer

    def can_resume(self, held_before: int | None) -> bool:
        """Tell whether the plan is exactly where it was held, with nothing sent since."""
        finished = len(self.database.read(journal.finished_steps, self.plan.id))
        return held_before == finished and finished not in self._acts

    def run(self) -> list[StepResult]:
        """Run the remaining steps. Raises `Paused`, or `Mismatched` or `Expired` if the plan ends with nothing sent."""
        results = self.database.read(journal.finished_steps, self.plan.id) if self.has_sent else []
        first = len(results)
        for number, step in [*enumerate(self.plan.steps)][first:]:
            self.progress(number, step.action)
            try:
                if step.requests or number == first:
                    self._recheck(range(number, len(self.plan.steps) if number == first else number + 1))
                results.append(self._perform(number))
            except Failure as failure:
                failure.step = failure.step or step.id
                if isinstance(failure, Paused) or (isinstance(failure, Mismatched | Expired) and not self.has_sent):
                    raise
                if isinstance(failure, Mismatched):
                    results.append(outcomes.untouched(step, "not_run", f"It can no longer run as rehearsed. {failure}"))
                else:
                    results.append(outcomes.untouched(step, "failed", f"Nothing of this step was sent. {failure}"))
            if results[-1].outcome != "done" or step is self.plan.steps[-1]:
                break
            self.database.write(journal.finish_step, self.plan.id, number, results[-1])
        return self._with_the_rest(results, "An earlier step did not end as rehearsed.")

    def recover(self, why: str, is_restored: bool) -> list[StepResult]:
        """Work out what an interrupted run did, and send nothing more. A backup cannot tell what was sent after it."""
        results = self.database.read(journal.finished_steps, self.plan.id)
        if len(results) in self._acts:
            results.append(self.read_back(len(results), why))
        if is_restored:
            return results + [outcomes.unrecorded(step, why) for step in self.plan.steps[len(results) :]]
        return self._with_the_rest(results, why)

    def read_back(self, number: int, trouble: str = "", patient: bool = True) -> StepResult:
        approved = self.plan.steps[number]
        expected, notes = self._rechecked.get(number, (approved, []))
        step, acts = filled(expected, self._minted), self._acts[number]
        observed: Sequence[Effect] | None = None
        try:
            observed = as_checked(self._observe(number, step, patient), step)
        except NotDone as ending:
            return self._not_done(number, ending)
        except Failure as failure:
            trouble = f"{trouble} {failure}".strip()
        result = outcomes.classify(approved, step.effects, acts, observed, trouble)
        if result.outcome == "done" and acts[-1].answer == "none":
            self._learn(number, learned(step.effects, result.observed))
        if notes:
            note = f"By the time it ran, it did less harm than was previewed. {listing(notes, 3, ' ')}"
            result = result.model_copy(update={"detail": f"{result.detail} {note}".strip()})
        is_same = expected is approved and acts[-1].answer != "none"  # nothing was eased, and no id was learned
        return self._with_way_back(step if is_same else filled(approved, self._minted), result)

    def _with_way_back(self, step: PlannedStep, result: StepResult) -> StepResult:
        try:
            account, action = self.duties.find(step.account, step.action)

            def duty() -> WayBack | None:
                found = awaited(action.way_back(step, result.observed, result.outcome == "done"))
                return found and signable(found)

            is_own = type(action).way_back is not Action.way_back
            way_back = self.duties.call(account, duty, connected=False) if is_own else duty()
        except Failure:
            return result
        if way_back and references.has_placeholder(way_back, self.plan.seed):
            way_back = WayBack(steps=(), note="It needs an id that the provider's reply did not give.")
        return result.model_copy(update={"way_back": way_back})

    def _not_done(self, number: int, ending: NotDone) -> StepResult:
        step = self.plan.steps[number]
        why = self.duties.find(step.account, step.action)[0].scrub(str(ending))
        result = outcomes.untouched(step, ending.outcome, why)
        if ending.private:
            body = private_body(ending.private)
            self.database.write(plans.add_bodies, self.plan.id, {digest(body): body})
            result = result.model_copy(update={"private": digest(body)})
        return outcomes.with_acts(result, self._acts[number], stamped(ending.found, step.id, step.account))

    def _learn(self, number: int, ids: Mapping[str, str]) -> None:
        """Journal the ids that a lost reply would have given, since later steps and the way back need them."""
        act = self._acts[number][-1]
        keys = {name[:-2].rpartition(".")[2]: name for name in ids}
        own = references.placeholders(self.plan.seed, number, act.number, keys)
        minted = {key: ids[name] for key, name in keys.items() if name in own}
        self.database.write(journal.answered, self.plan.id, number, act.number, act, minted)
        self._minted |= references.placeholders(self.plan.seed, number, act.number, minted)

    def _observe(self, number: int, step: PlannedStep, patient: bool) -> Sequence[Effect]:
        account, action = self.duties.find(step.account, step.action)
        acts, began = self._acts[number], time.monotonic()
        while True:
            try:
                # On a wire of its own, since the one that sent may be broken.
                with self._wire(number) as wire:
                    found = self.duties.call(account, partial(_read_back, action, step, acts, wire))
                if isinstance(found, Exception):
                    raise found
                return found
            except NotYet as wait:
                here = timedelta(seconds=time.monotonic() - began)  # which counts even if the clock is set back
                waited, why = max(self.clock() - acts[-1].dispatched_at, here), account.scrub(str(wait))
                if waited >= wait.within and not wait.under_way:
                    return stamped(wait.found, step.id, step.account)
                if waited >= wait.within or not patient:
                    raise Failure("not_yet", f"{why} Foreshow will go on looking.") from None
                self.progress(number, why)
                self.pause(min(max(waited.total_seconds() / 4, 0.2), 10))

    def decide(self, number: int, earlier: StepResult, word: Resolve) -> StepResult:
        step = filled(approved := self.plan.steps[number], self._minted)
        return self._with_way_back(step, outcomes.decided(approved, step.effects, earlier, word))

    def _recheck(self, numbers: range) -> None:
        """Recheck these steps. A read that fails or is throttled is not drift, so it is tried again."""
        for seconds in _RETRIES:
            try:
                return self._recheck_once(numbers)
            except Failure as failure:
                if not (isinstance(failure, Unread) or failure.code == "unreachable"):
                    raise
            self.progress(numbers[0], "A read failed, and is being tried again.")
            self.pause(seconds)
        return self._recheck_once(numbers)

    def _recheck_once(self, numbers: range) -> None:
        needed = self.watch.before_recheck(numbers[0])
        if not self.has_sent:
            self._require_unexpired()
            assertions.require(self.duties, self.intent.assertions)
        found = recheck(self.duties, self._asked, self.plan, numbers, self._minted, needed)
        self._rechecked.update(zip(numbers, ((each.expected, each.notes) for each in found), strict=True))
        self.watch.judge([each.fresh for each in found], self.has_sent)

    def _perform(self, number: int) -> StepResult:
        step = self.plan.steps[number]
        trouble = ""
        with self._wire(number) as wire:
            try:
                for index in range(len(step.requests)):
                    self._send(number, index, wire)
            except Failure as failure:
                if number not in self._acts:
                    raise
                trouble = str(failure)
        if number not in self._acts:
            if step.requests:
                raise Failure("adapter_error", "The adapter did not send its requests.")
            if step.hand_off:
                return outcomes.untouched(step, "needs_person", step.hand_off)
            return outcomes.untouched(step, "done", "There was nothing to do.")
        return self.read_back(number, trouble)

    def _wire(self, number: int) -> Wire:
        step, wire = self.plan.steps[number], self.duties.wire()
        wire.handles = self.duties.handles(number, *self.duties.find(step.account, step.action))
        wire.salt = bodies.step_salt(self.duties.ledger.salt(self.plan.seed), number)
        wire.wanted = wanted(each.clause for each in self.plan.proofs)
        wire.progress = partial(self.progress, number)
        wire.is_halted = lambda: self.database.peek(standing.read).halt is not None
        return wire

    def _send(self, number: int, index: int, wire: Wire) -> None:
        step = self.plan.steps[number]
        account, action = self.duties.find(step.account, step.action)
        request = self._exact(step.requests[index])

        def dispatch(contact: Contact) -> None:
            if not self.has_sent:
                self._require_unexpired()
            expected = step.endpoints[request.endpoint]
            if not expected.admits(contact):
                change = f"from {expected} to {Expected.of(contact)}"
                raise Mismatched("drift", f"The mode of {request.endpoint} went {change}.", "mode")
            act = Act(
                number=index,
                endpoint=request.endpoint,
                operation=request.operation,
                request=digest(canonical(request)),
                body=request.body,
                idempotency_key=request.idempotency_key,
                dispatched_at=self.clock(),
                mode=contact.mode,
                evidence=contact,
            )
            if held := self.database.write(self._journal, number, act):
                raise held
            self._acts.setdefault(number, []).append(act)

        body = self.database.peek(plans.body, self.plan.id, request.body) if request.body else b""
        if body is None or (request.body and digest(body) != request.body):
            raise Failure("tampered", "The stored body is not the approved one.")
        # The permit has a copy of its own, so that an adapter cannot change what it is compared with.
        permit, reply = WritePermit(self._exact(step.requests[index]), bodies.opened(body), dispatch), Reply()
        try:
            reply = self.duties.call(account, partial(_execute, action, request, wire), permit)
        except Failure as failure:
            reply = Reply(text=str(failure), answer=failure.answer)
            raise
        finally:
            said = {"text": account.scrub(reply.text), "errors": tuple(map(account.scrub, reply.errors))}
            self._record(number, index, permit, reply.model_copy(update=said))
            if (answer := reply.answer) and type(action).sources is not Action.sources:
                sources = self.duties.call(account, lambda: [*action.sources(request, answer)], connected=False)
                self.duties.host.read_log.saw(self.plan.agent, account.name, sources)
        # The wire's word counts, whatever the adapter made of it.
        if permit.state in ("dispatched", "refused"):
            raise Failure("refused", "The provider did not accept the request.")

    def _journal(self, connection: Connection, number: int, act: Act) -> Failure | None:
        """Check for a halt and journal the request, in one transaction, so that none is journalled after a halt."""
        held = self.watch.hold(connection, None if number in self._acts else number)
        if held is None:
            journal.dispatching(connection, self.plan.id, number, act)
        return held

    def _record(self, number: int, index: int, permit: WritePermit, reply: Reply) -> None:
        act, answer, reply = None, reply.answer, reply.model_copy(update={"answer": None})
        if permit.state in ("accepted", "refused"):
            act = self._acts[number][-1].model_copy(update={"answer": permit.state, "reply": reply})
            act = act.model_copy(update={"mode": "live"}) if permit.said_live and act.mode != "emulated" else act
            self._acts[number][-1] = act
        elif permit.state == "dispatched" or not reply.minted:
            return

        def write(connection: Connection) -> None:
            journal.answered(connection, self.plan.id, number, index, act, reply.minted)
            if act and answer is not None:
                kept = StepAnswer(step=self.plan.steps[number].id, answer=answer)
                answers.add(connection, self.plan.id, number, index, kept, self.clock())

        for tries_left in reversed(
            range(_OUTAGE)
        ):  # the answer is known only here, so it is worth waiting for the store
            try:
                self.database.write(write)
                break
            except Unavailable:
                if not tries_left:
                    raise
                time.sleep(1)
        self._minted |= references.placeholders(self.plan.seed, number, index, reply.minted)

    def _exact(self, approved: Request) -> Request:
        params = references.fill(approved.params, self._minted)
        if references.has_placeholder(params, self.plan.seed):
            raise Mismatched("drift", "It needs an id or a version from an earlier reply, which did not give one.")
        return approved.model_copy(update={"params": params})

    def _require_unexpired(self) -> None:
        if self.clock() >= self.last_start:
            raise Expired("expired", "The plan expired after its approval, before anything was sent.")

    def _with_the_rest(self, results: list[StepResult], why: str) -> list[StepResult]:
        return results + [outcomes.untouched(step, "not_run", why) for step in self.plan.steps[len(results) :]]


def _execute(action: Action[Any, Any], request: Request, wire: Wire) -> Reply:
    return signable(given(Reply, action.execute(request, wire), "execute"))


def _read_back(
    action: Action[Any, Any], step: PlannedStep, acts: Sequence[Act], wire: Wire
) -> Sequence[Effect] | NotDone | NotYet:
    """Call the adapter's `read_back`. `NotDone` and `NotYet` are results here, and errors from any other method."""
    try:
        return stamped(map(signable, awaited(action.read_back(step, acts, wire))), step.id, step.account)
    except (NotDone, NotYet) as ending:
        ending.found = [*map(signable, ending.found)]
        return ending
