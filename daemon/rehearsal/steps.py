"""One pass over a plan's steps, which a rehearsal and a recheck both make."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from foreshow.adapters.kit import Action, Rehearsed, Stage, Wire
from foreshow.adapters.kit.watchdog import awaited
from foreshow.adapters.kit.wire.fence import disconnected
from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.text import size
from foreshow.contracts.corrections.prover import wanted
from foreshow.contracts.plan import references
from foreshow.contracts.plan.clauses import Clause
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import Expected, PlannedStep, PreviewCall, Readers
from foreshow.contracts.policy import guards
from foreshow.contracts.policy.model import Guard, Policy
from foreshow.daemon.host.calls import Duties, Failure, given


@dataclass(frozen=True)
class FactsWanted:
    """The costly facts that a rehearsal finds out only because a clause or the policy needs them."""

    facts: frozenset[str]
    hops: int | None
    way_back: bool

    @classmethod
    def by(cls, policy: Policy, declared: Sequence[Guard]) -> "FactsWanted":
        is_guarded = any(map(guards.is_local, (*policy.guard, *declared)))
        minds_way_back = bool(policy.envelope) or any(each.no_way_back for each in policy.require)
        return cls(frozenset(), policy.hops if is_guarded else None, minds_way_back).and_by(policy.clauses)

    def and_by(self, clauses: Iterable[Clause]) -> "FactsWanted":
        every = [*clauses]
        minds_way_back = self.way_back or any(each.kind == "nothing_irreversible" for each in every)
        return replace(self, facts=self.facts | wanted(every), way_back=minds_way_back)


@dataclass(frozen=True)
class Setting:
    """What every pass over one plan shares."""

    seed: str
    salt: str
    now: datetime
    runs_at: datetime
    allowed: tuple[str, ...]
    needed: FactsWanted


class Pass(ExitStack):
    """One pass over the steps. Each account has one wire, and a snapshot that each step hands to the next."""

    def __init__(self, duties: Duties, setting: Setting, advising: bool) -> None:
        super().__init__()
        self.bodies: dict[str, bytes] = {}
        self.deadlines: list[datetime | None] = []
        self.params: dict[str, Any] = {}
        self._duties, self._setting, self._seed, self.advising = duties, setting, setting.seed, advising
        self._wires: dict[str, Wire] = {}
        self._snapshots: dict[str, object] = {}
        self._revisions: dict[str, Callable[[], PlannedStep | None]] = {}

    def survey(self, steps: Sequence[Step]) -> None:
        first: dict[str, Step] = {}
        for step in steps:
            first.setdefault(step.account, step)
        for opening in first.values():
            try:
                account, action = self._duties.find(opening.account, opening.action)
                if type(action).survey is not Action.survey:
                    alike = (each for each in steps if (each.account, each.action) == (opening.account, opening.action))
                    known = [
                        _params(action, each.params) for each in alike if not any(references.references(each.params))
                    ]
                    duty = partial(action.survey, known, self._wire(opening.account))
                    self._snapshots[opening.account] = self._duties.call(account, duty)
            except Failure as failure:
                failure.step = opening.id
                raise

    def step(
        self,
        number: int,
        step: Step,
        earlier: Sequence[PlannedStep],
        pinned: Mapping[str, Any],
        approved: PlannedStep | None = None,
        minted: Mapping[str, str] = {},
    ) -> PlannedStep:
        try:
            account, action = self._duties.find(step.account, step.action)
            wire = self._wire(step.account)
            wire.done = self._duties.done_by(step.account)
            wire.predecessors = self._duties.predecessors(step.account) if self.advising else ()
            withheld: dict[str, Readers] = {}
            stage = Stage(
                step.id,
                step.account,
                self._setting.now,
                self._setting.runs_at,
                self._setting.allowed,
                self._seed,
                self._setting.salt,
                number,
                self.bodies,
                withheld,
                minted.values(),
                approved,
            )
            wire.handles, calls = self._duties.handles(number, account, action), list[PreviewCall]()

            def observe() -> Any:
                values = references.fill(_pin(self._resolved(step, action, earlier), pinned), minted)
                params = self.params[step.id] = _params(action, values)
                found = awaited(action.observe(params, self._snapshots.get(step.account), wire))
                return action.advise(params, found, wire) if self.advising else found

            @disconnected()  # so that it could not use a wire even if its snapshot had kept one
            def rehearse(snapshot: Any) -> PlannedStep:
                made = given(Rehearsed, action.rehearse(self.params[step.id], snapshot, stage), "rehearse")
                if made.leaves is not None:
                    self._snapshots[step.account] = made.leaves
                self.deadlines.append(made.expires_at)
                if made.at_the_end:
                    self._revisions[step.id] = partial(self._duties.call, account, partial(revise, made))
                return finished(made)

            @disconnected()
            def revise(made: Rehearsed[Any]) -> PlannedStep | None:
                revised = made.at_the_end and made.at_the_end(made)
                return finished(given(Rehearsed, revised, "at_the_end")) if revised else None

            def finished(made: Rehearsed[Any]) -> PlannedStep:
                planned = self._planned(step, replace(made, pinned={**pinned, **made.pinned}), wire, calls, stage)
                noise = awaited(action.noise(planned)) if planned.requests else ()
                return planned.model_copy(update={"noise": tuple(noise), "withheld": withheld})

            if not (self.advising and action.declares):
                return self._duties.call(account, lambda: rehearse(awaited(observe())))
            found = self._duties.call(account, observe)
            prepare = partial(action.prepare, self.params[step.id], found, wire)
            found = self._duties.call(account, prepare, leave=self._duties.leave(account, action, calls))
            return self._duties.call(account, partial(rehearse, found))
        except Failure as failure:
            failure.step = step.id
            raise

    def at_the_end(self, planned: Sequence[PlannedStep]) -> list[PlannedStep]:
        """Let each step take back a harm that a later step removes, such as a clash with an event that moves next."""
        revised = (self._revisions[each.id]() if each.id in self._revisions else None for each in planned)
        return [new or old for new, old in zip(revised, planned, strict=True)]

    def _wire(self, account: str) -> Wire:
        if account not in self._wires:
            self._wires[account] = self.enter_context(self._duties.wire())
            wire, needed = self._wires[account], self._setting.needed
            wire.now, wire.runs_at = self._setting.now, self._setting.runs_at
            wire.wanted, wire.hops = needed.facts, needed.hops
        return self._wires[account]

    def _resolved(self, step: Step, action: Action[Any, Any], earlier: Sequence[PlannedStep]) -> dict[str, Any]:
        def look_up(path: str, reference: dict[str, Any]) -> Any:
            source = next(each for each in earlier if each.id == reference["from_step"].strip())
            try:
                value = references.at(source.yields, reference["field"])
            except LookupError as error:
                message = f"{path}: step {source.id!r} yields no {reference['field']!r}. {error}"
                raise Failure("bad_reference", message, path) from None
            takes_ids = any(fnmatchcase(path, pattern) for pattern in action.id_params)
            if references.has_placeholder(value, self._seed) and not takes_ids:
                message = f"{path}: that id exists only once {source.id!r} has run, so it cannot be previewed here."
                raise Failure("bad_reference", f"{message} Propose this step afterwards.", path)
            return references.fill(value, {})  # a copy

        resolved: dict[str, Any] = references.resolve(step.params, look_up)
        return resolved

    def _planned(
        self, step: Step, rehearsed: Rehearsed[Any], wire: Wire, calls: list[PreviewCall], stage: Stage
    ) -> PlannedStep:
        endpoints = {}
        for endpoint in dict.fromkeys(request.endpoint for request in rehearsed.requests):
            if endpoint in rehearsed.strangers:
                endpoints[endpoint] = Expected.of_stranger()
            elif contact := wire.contact(endpoint):
                endpoints[endpoint] = Expected.of(contact)
            else:
                raise ValueError(f"it would write to {endpoint} without having observed it. Read from it in `observe`")
        if rehearsed.requests and not rehearsed.effects:
            raise ValueError("it would write, yet names no effect")
        addressed = [each.recipients for each in rehearsed.effects if each.kind == "message"]
        if references.has_placeholder(addressed, self._seed):
            raise ValueError("it left a recipient to be filled in after approval")
        if sum(map(len, self.bodies.values())) > limits.REHEARSED_BYTES:
            raise Failure("too_large", f"The plan would send over {size(limits.REHEARSED_BYTES)}. Split it up.")
        private = rehearsed.private and private_body(rehearsed.private, self._duties.company.sources)
        return PlannedStep(
            id=step.id,
            account=step.account,
            action=step.action,
            endpoints=endpoints,
            requests=tuple(rehearsed.requests),
            relies=dict(rehearsed.relies),
            effects=stamped(rehearsed.effects, step.id, step.account),
            warnings=tuple(each.model_copy(update={"step": step.id}) for each in rehearsed.warnings),
            contents=tuple(rehearsed.contents),
            pinned=dict(rehearsed.pinned),
            yields=dict(rehearsed.yields),
            memo=dict(rehearsed.memo),
            operation=rehearsed.operation,
            region=rehearsed.region,
            nearby=tuple(rehearsed.nearby),
            where=dict(rehearsed.where),
            way_back=rehearsed.way_back,
            isolation=rehearsed.isolation,
            agenda=rehearsed.agenda,
            calls=tuple(calls),
            private=stage.keep(private, "approvers") if private else None,
            hand_off=rehearsed.hand_off,
            examined=tuple(each for each in rehearsed.examined if each.about != "way_back"),
            hazards=dict(rehearsed.hazards),
            files=tuple(rehearsed.files),
        )


def private_body(facts: Mapping[str, str], sources: Mapping[str, Iterable[str]] = {}) -> bytes:
    """Encode facts for approvers only. They are salted, since the agent sees the digest and could test guesses."""
    accounts = {name: sorted(sources[name]) for name in facts if name in sources}
    return json.dumps({"facts": dict(facts), "sources": accounts, "salt": secrets.token_hex(16)}).encode()


def stamped(effects: Iterable[Effect], step: str, account: str) -> tuple[Effect, ...]:
    return tuple(
        each
        if (each.step, each.account) == (step, account)
        else each.model_copy(update={"step": step, "account": account})
        for each in effects
    )


def _params(action: Action[Any, Any], values: dict[str, Any]) -> Any:
    try:
        return validated(action.params, values, context=action.context)
    except Refusal as error:
        raise Failure("bad_params", str(error), error.errors[0].field) from None


def _pin(params: dict[str, Any], pinned: Mapping[str, Any]) -> dict[str, Any]:
    for path, value in pinned.items():
        *parents, last = path.split(".")
        node: Any = params
        for part in parents:
            # A lone item may have been given where a list is meant.
            node = node[int(part)] if isinstance(node, list) else node.get(part, node)
        node[int(last) if isinstance(node, list) else last] = value
    return params
