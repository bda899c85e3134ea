"""Explaining another tool's plan file, and judging it by the policy. It is a read, and no plan is stored."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from foreshow.adapters.kit import Explainer, Rehearsed
from foreshow.contracts.api import ReadRequest
from foreshow.contracts.base.errors import FieldError, Refusal, malformed
from foreshow.contracts.plan.explanations import Explain, Explanation
from foreshow.contracts.plan.plan import Plan, PlannedStep
from foreshow.contracts.policy import judgement
from foreshow.contracts.policy.envelopes import Case
from foreshow.contracts.preview.ways_back import reconciled
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.host.accounts import EXPLAINING, Account
from foreshow.daemon.host.calls import Duties, Failure, Host, given
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.rehearsal.steps import FactsWanted, stamped


@dataclass(frozen=True)
class Explanations:
    host: Host
    authority: Authority
    workers: Workers

    def start(self, caller: Caller, asked: Explain) -> Future[Explanation]:
        agent = caller.name if caller.role == "agent" else ""
        self.host.gate.require_granted(caller.name, [asked.account], to_change=False)
        account = self.host.accounts.named(asked.account, "account")
        if not account.explainer:
            message = f"{account.name!r} cannot explain a plan. Name an AWS account or a Terraform account."
            raise malformed(FieldError(field="account", message=message))
        explain = partial(self._explain, caller.name, account, account.explainer, asked.plan)

        def as_a_read() -> Explanation:
            request = ReadRequest(account=account.name, action=EXPLAINING, params={})
            try:
                self.host.gate.require_reading(agent, account.name, EXPLAINING)
                found = explain()
            except Exception as error:
                self.host.read_log.note(agent, request, error)
                raise
            self.host.read_log.note(agent, request, len(found.would))
            return found

        return self.workers.submit("read", account.name, as_a_read if agent else explain, caller.name)

    def _explain(self, name: str, account: Account, explainer: Explainer, text: str) -> Explanation:
        self.authority.policy_file.load()
        now, standing = self.host.ledger.clock(), self.authority.standing()
        duties = Duties(self.host, EXPLAINING, self.host.ledger.keyed_digest(text.encode()), name)
        with duties.wire() as wire:
            wire.hops = FactsWanted.by(standing.policy, standing.guards).hops
            try:
                made = duties.call(account, lambda: given(Rehearsed, explainer.explain(text, wire), "explain"))
            except Failure as failure:
                if failure.code == "bad_plan":
                    raise malformed(FieldError(field="plan", message=str(failure))) from None
                raise Refusal("read_failed", str(failure)) from None
        (step,) = reconciled([_as_a_step(made, account.name, explainer.action)])
        plan = Plan(id="", agent=name, intent="", seed="", rehearsed_at=now, expires_at=now, steps=(step,))
        case = Case(plan, now, self.host.accounts.owner.timezone, standing.guards)
        forbidden = judgement.judge(standing.policy, standing.policy_digest, case).verdict.forbidden
        return Explanation(
            account=account.name,
            would=step.effects,
            warnings=step.warnings,
            examined=step.examined,
            where=step.where,
            forbidden=forbidden if step.effects else (),
        )


def _as_a_step(made: Rehearsed[object], account: str, action: str) -> PlannedStep:
    return PlannedStep(
        id="plan",
        account=account,
        action=action,
        endpoints={},
        requests=(),
        relies={},
        effects=stamped(made.effects, "plan", account),
        warnings=(*made.warnings,),
        contents=(),
        pinned={},
        yields={},
        memo={},
        nearby=(*made.nearby,),
        where={**made.where},
        hand_off="Another tool applies it.",
        examined=(*made.examined,),
    )
