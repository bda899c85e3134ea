"""Judge a plan against the policy. The strictest match wins: a ban or a guard, then `require`, then an envelope."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.plan.effects import Effect, is_aside, principal
from foreshow.contracts.plan.plan import Notice
from foreshow.contracts.plan.references import readable
from foreshow.contracts.plan.verdict import Check, Need, Verdict
from foreshow.contracts.policy import envelopes, guards, quorum
from foreshow.contracts.policy.envelopes import Case
from foreshow.contracts.policy.model import Exemption, Forbid, Guard, Policy, is_of, placed, sort_of
from foreshow.contracts.preview import assurance
from foreshow.contracts.preview.tally import WINDOWS, moves

_KINDS = {"create": "resource", "update": "resource", "delete": "resource", "public": "access"}


@dataclass(frozen=True)
class Judgement:
    """A verdict, before the doubts that can keep a plan from running alone."""

    verdict: Verdict
    fits: str | None = None  # the envelope that the plan is inside
    is_mail: bool = False  # that envelope accepts that its mail has no way back

    def despite(self, doubts: Iterable[str]) -> Verdict:
        """Give the final verdict. The doubts are read only if the plan fits an envelope."""
        if self.fits is None:
            return self.verdict
        checks = (each for each in self.verdict.checks if not (self.is_mail and each.name == "way_back"))
        if not (reasons := [*(each.because for each in checks if not each.passed), *doubts]):
            return self.verdict
        because = (f"It fits the envelope “{self.fits}”, but cannot run alone.", *reasons)
        return self.verdict.model_copy(update={"envelope": None, "needs": (quorum.ANYONE,), "because": because})


def grounds(policy: Policy, digest: str | None, case: Case) -> tuple[object, ...]:
    """Give all that `judge` depends on besides the plan. The time enters only through what it changes."""
    return (
        digest,
        [each for each in (*policy.guard, *case.guards) if guards.holds(each, case.now, case.zone)],
        [case.now >= placed(each.until, case.zone) for each in policy.exception],
        [(use, [use.at > case.now - window for window in WINDOWS.values()]) for use in case.uses],
        case.now if any(each.kind == "protect_messages" for each in policy.clauses) else None,  # by a mail's age
        case.record,
        case.involved,
        policy.groups,
    )


def judge(policy: Policy, digest: str | None, case: Case) -> Judgement:
    judging = _Judging(policy, case)
    checks = (_state(case), judging.dependencies(), judging.way_back(), judging.interaction())
    forbidden = [
        Notice(code="forbidden_by_policy", message=f"The policy “{rule.name}” forbids this. {why}".strip())
        for rule in policy.forbid
        if (why := judging.match(rule)) is not None
    ] + judging.forbidden
    if not checks[0].passed:
        forbidden.insert(0, Notice(code="assertion_failed", message=checks[0].because))
    needs, because = list[Need](), list[str]()
    for rule in (each for each in policy.require if not (each.no_way_back and checks[2].passed)):
        if (why := judging.match(rule)) is not None:
            besides = (*dict.fromkeys(person for role in rule.not_by for person in case.involved.get(role, ())),)
            needs.append(Need(people=rule.people, among=policy.people(rule.approvers), rule=rule.name, besides=besides))
            why = f"There is no way back. {why}" if rule.no_way_back else why
            because.append(f"{requirement(needs[-1])} {why}".strip())
    envelope = None
    if not (needs or forbidden):
        envelope, because = judging.envelope(digest)
        needs = [] if envelope else [quorum.ANYONE]
    verdict = Verdict(
        policy=digest,
        forbidden=tuple(forbidden),
        needs=tuple(needs),
        because=tuple([each.message for each in forbidden] or because),
        envelope=envelope,
        exceptions=tuple(dict.fromkeys(judging.excepted)),
        checks=checks,
        record=tuple(case.record),
    )
    return Judgement(verdict, envelope, any(e.cannot_be_unsent and e.name == envelope for e in policy.envelope))


def described(need: Need) -> str:
    if need.among and {*need.among} <= {*need.besides}:
        return f"{need.people} more of the rule's approvers. None is known besides {listing(need.among, 10)}"
    if need.besides:
        return f"{described(need.model_copy(update={'besides': ()}))}, other than {listing(need.besides, 10)}"
    if need.among and len(need.among) == need.people:
        return " and ".join(need.among)
    people = "one person" if need.people == 1 else f"{need.people} different people"
    return f"{people}, of {listing(need.among, 10)}" if need.among else people


def requirement(need: Need) -> str:
    return f"“{need.rule}” requires {described(need)}."


def is_deserted(need: Need, unable: Collection[str]) -> bool:
    """Tell whether too few of a need's approvers are able to approve the plan."""
    left = [each for each in need.among if each not in unable]
    return len(left) < len(need.among) and sum(map(need.counts, left)) < need.people


def wanted(need: Need, unable: Collection[str]) -> str:
    """Describe a need without sending anyone to a person who cannot approve the plan."""
    among = tuple(each for each in need.among if each not in unable)
    if is_deserted(need, unable):
        who = f"only {listing(able, 10)}" if (able := [*filter(need.counts, among)]) else "none who would count"
        return f"{need.people} of the approvers that “{need.rule}” names, and {who} can approve it now"
    return described(need.model_copy(update={"among": among}))


def _state(case: Case) -> Check:
    if wrong := [each for each in case.plan.assertions if not each.holds]:
        return Check(
            name="state", passed=False, because=" ".join(f"The agent asserts {e.says}, but {e.found}." for e in wrong)
        )
    asserted = "".join(f" As the agent asserts, {each.says}." for each in case.plan.assertions)
    unknown = any(each.kind == "unknown" and not is_aside(each) for each in case.effects)
    read = "What could be read" if unknown else "What it relies on was read, and"
    return Check(name="state", passed=True, because=f"{read} is read again before it runs.{asserted}")


@dataclass
class _Judging:
    policy: Policy
    case: Case
    forbidden: list[Notice] = field(default_factory=list)
    excepted: list[str] = field(default_factory=list)

    def match(self, rule: Forbid) -> str | None:
        """Say why the entry matches the plan, or return None if it does not.

        The reason can be "". An unknown effect matches whatever it could hide.
        """
        steps = [*filter(None, map(rule.part_of, self.case.steps))] if rule.binds(self.case.plan.agent) else []
        kinds = {_KINDS.get(word := each.split()[0], word) for each in rule.effects}

        def is_meant(effect: Effect) -> bool:
            if "derived" in rule.effects and effect.facts.get("derived"):
                return True
            if effect.kind == "unknown":
                return not kinds.isdisjoint(effect.may_hide)
            return is_of(sort_of(effect), rule.effects) or (effect.kind == "access" and "access" in rule.effects)

        effects = [each for step in steps for each in step.effects if not rule.effects or is_meant(each)]
        if not effects:
            return None
        if not rule.unless:
            return effects[0].summary if rule.effects else ""
        uses = [
            use.model_copy(
                update={"steps": {name: part for name, e in use.steps.items() if (part := e.part(rule.reaches))}}
            )
            for use in self.case.uses
            if rule.binds(use.agent)
        ]
        whole = [
            each for step in steps if not rule.effects or any(map(is_meant, step.effects)) for each in step.effects
        ]
        is_capped = any(each.kind == "max_spend" for each in rule.unless)
        moving = [each for each in whole if each.kind == "money" and moves(each)] if is_capped else []
        others = envelopes.uncapped(rule.unless, moving)
        return next(self.case.breaches(rule.unless, whole, uses), None) or next(others, None)

    def dependencies(self) -> Check:
        local, hops = [each for each in self._guards() if guards.is_local(each)], self.policy.hops
        passed, said = self._guarded(local)
        guarded = {name for each in local for name in each.accounts or ("",)} if hops else set()
        near = (step for step in self.case.steps if guarded & {"", step.account.casefold()})
        if passed and not said and (gaps := assurance.blind_deletions([*near])):
            passed, said = (
                False,
                ["A guarded resource may depend on what it deletes.", assurance.not_searched(gaps, "breakage")],
            )
        fine = (
            f"Nothing that was found within {counted(hops, 'hop')} is in a guarded state."
            if local
            else "No resource is guarded."
        )
        return Check(name="dependencies", passed=passed, because=" ".join(said) or fine)

    def interaction(self) -> Check:
        passed, said = self._guarded([each for each in self._guards() if not guards.is_local(each)])
        theirs = [*self._reserved()]
        because = " ".join([*said, *theirs]) or "No freeze, override or exception is in its way."
        return Check(name="policy", passed=passed and not theirs, because=because)

    def way_back(self) -> Check:
        trial, said, passed = self.case.plan.way_back, list[str](), True
        exceptions = [each for each in self.policy.exception if each.irreversible]
        for step in (each for each in self.case.steps if each.id in trial):
            covered, why = False, ""
            if exceptions:
                lasting = envelopes.lasting(step)
                named = [e for e in exceptions if all(is_of(sort_of(x), e.irreversible) for x in lasting)]
                covered, why = self._exception(named, lasting)
            said.append(readable(f"{trial[step.id]} {why}".strip()))
            passed = passed and covered
        because = (
            listing([*dict.fromkeys(said)], 3, " ") or "Its undo rehearses cleanly on the state that it would leave."
        )
        return Check(name="way_back", passed=passed, because=because)

    def envelope(self, digest: str | None) -> tuple[str | None, list[str]]:
        own = [each for each in self.policy.envelope if envelopes.is_for(each, self.case)]
        if not own:
            return None, [
                "No envelope lets this run alone." if digest else "With no policy, every plan needs a person."
            ]
        own.sort(key=lambda each: not each.cannot_be_unsent)  # of two that fit a mail, only such a one can let it run
        misses = {each.name: [*envelopes.outside(each, self.case)] for each in own}
        nearest = min(misses, key=lambda name: len(misses[name]))
        if misses[nearest]:
            return None, [f"It is outside the envelope “{nearest}”.", *misses[nearest]]
        return nearest, [f"It is inside the envelope “{nearest}”, so it needs nobody."]

    def _guards(self) -> list[Guard]:
        every = (*self.policy.guard, *self.case.guards)
        return [each for each in every if guards.holds(each, self.case.now, self.case.zone)]

    def _guarded(self, holding: list[Guard]) -> tuple[bool, list[str]]:
        said, before = [], len(self.forbidden)
        for guard in holding:
            if conflict := guards.conflict(guard, self.case.steps, self.policy.hops):
                named = [e for e in self.policy.exception if {guard.name.casefold(), guard.state} & {*e.guards}]
                covered, why = self._exception(named, principal(self.case.effects) or self.case.effects)
                said.append(f"{conflict} {why}".strip())
                self.forbidden += [] if covered else [Notice(code="guarded", message=said[-1], about=(guard.name,))]
        return len(self.forbidden) == before, said

    def _exception(self, named: list[Exemption], effects: list[Effect]) -> tuple[bool, str]:
        said = ""
        for each in (each for each in named if envelopes.is_for(each, self.case)):
            if (why := envelopes.lapse(each, self.case, effects)) is None:
                self.excepted.append(each.name)
                return True, f"The exception “{each.name}”, of {each.owner}’s, allows it."
            said = f"The exception “{each.name}” does not cover it. {why}"
        return False, said

    def _reserved(self) -> Iterator[str]:
        """Yield a reason for each exception of another agent whose targets this plan changes."""
        for each in self.policy.exception:
            if each.binds(self.case.plan.agent) or self.case.now >= placed(each.until, self.case.zone):
                continue
            reached = (
                e for step in self.case.steps if each.reaches(step) for e in step.effects if e.kind == "resource"
            )
            if hit := next((effect for effect in reached if envelopes.is_aimed_at(effect, each.targets)), None):
                yield f"{hit.name} is a target of the exception “{each.name}”, which is for {listing(each.agents, 3)}."
