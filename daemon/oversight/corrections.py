"""An approver's corrections: from words to clauses, from clauses to rules and a successor, and lifting a rule."""

import secrets
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial

from foreshow.contracts import english
from foreshow.contracts.api import Correction, Lifted, Page, Tighten, Understood
from foreshow.contracts.base.errors import FieldError, Refusal, choices, malformed
from foreshow.contracts.base.text import listing
from foreshow.contracts.corrections import aims
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.plan.clauses import Clause
from foreshow.contracts.plan.contract import Rule, Scope
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Plan, PlannedStep
from foreshow.contracts.preview import repeats
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.consent.bound_clauses import is_exempt, rules_over
from foreshow.daemon.host.calls import Host
from foreshow.daemon.host.language_model import LanguageModel
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle import commands
from foreshow.daemon.lifecycle.freeing import Freeing
from foreshow.daemon.lifecycle.successors import Successors
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.oversight import duplicates, forecast
from foreshow.daemon.oversight.edits import Edits
from foreshow.daemon.store import grants, plans, rules, standing
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import StoredRule

_IDLE = "would change nothing in this plan. To make it a rule for later plans, add “from now on”."
_MIXED = (
    "The parts of this correction ask to hold for different lengths of time, so all of them get the shortest. "
    "To make one part hold for longer, give it as a correction of its own."
)
_BY_SUBJECT = "Only subjects were searched, and not the mail’s text. This keeps these messages, and no later ones."


class Corrections:
    def __init__(
        self,
        host: Host,
        live: Live,
        authority: Authority,
        successors: Successors,
        freeing: Freeing,
        edits: Edits,
        workers: Workers,
        model: LanguageModel | None,
    ) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._host, self._accounts, self._live, self._authority = host, host.accounts, live, authority
        self._successors, self._edits, self._workers, self._model = successors, edits, workers, model
        self._freeing = freeing

    def understand(self, caller: Caller, plan_id: str, asked: Correction) -> Future[Understood]:
        """Say what a correction would do, and change nothing. It has a lane of its own, as a model can be slow."""
        return self._workers.submit("read", "", partial(self._understand, caller, plan_id, asked))

    def require_correctable(self, caller: Caller, plan_id: str) -> None:
        self._database.read(commands.require_correctable, caller, plan_id, self._clock())

    def _understand(self, caller: Caller, plan_id: str, asked: Correction) -> Understood:
        about = self._corrected(caller, plan_id, asked.clauses, asked.account)
        scene = english.Scene.of(about.intent.steps, about.steps, self._accounts.owner.own_domains)
        reading = english.read(asked.text, scene) if asked.text else english.Reading([], [], [])
        by_model: list[Clause] = []
        if self._model and reading.puzzles:
            by_model, reading = self._model.complete(reading, scene)
        scope = asked.scope or reading.scope
        said = [each for clause in (*reading.clauses, *by_model) for each in aims.parted(clause, scene.recipients)]
        every = [*dict.fromkeys(map(about.completed, (*said, *asked.clauses)))]
        supposed = about.rules(every, scope)
        ahead = forecast.forecast(self._host, about.record, about.intent, about.plan, supposed, caller.grant)
        biting = [each.rule.clause for each in supposed if each.rule.id in ahead.biting]
        biting += [each for some in reading.alternatives if not some.isdisjoint(biting) for each in some]
        given = [*map(about.completed, asked.clauses)]
        # Whoever says "from now on" means later plans too, and a limit beside a change cannot have missed its aim.
        idle = [e for e in every if e not in biting + given and scope == "plan" and (not biting or aims.has_aim(e))]
        clauses = [each for each in every if each not in idle]
        kept_to = (f"“{says(e)}” changes nothing in this plan." for e in clauses if e not in biting)
        theirs = {about.completed(e) for clause in by_model for e in aims.parted(clause, scene.recipients)}
        theirs -= {*map(about.completed, reading.clauses)}
        lasting = about.rules(clauses or idle, "always")
        wide = forecast.would_block(self._host, self._live, about.record.agent, lasting, plan_id, caller.may_see)
        mixed = [_MIXED] if reading.has_mixed_scopes and not asked.scope else []
        if about.limited_to and scope != "plan" and not about.account:
            mixed.append(f"This holds only in your own accounts, in each by itself: {listing(about.limited_to, 10)}.")
        rewrite = self._edits.rewrite(caller, about.record, asked.text)
        return Understood(
            clauses=tuple(clauses),
            not_understood=(*map(str, reading.puzzles), *(f"“{says(each)}” {_IDLE}" for each in idle)),
            read_back=tuple(map(says, clauses)),
            reasons=tuple(reading.reasons),
            by_model=tuple(place for place, each in enumerate(clauses) if each in theirs),
            scope=scope,
            idle=tuple(idle),
            no_longer=ahead.no_longer,
            still=ahead.still,
            cautions=(*ahead.cautions, *kept_to, *mixed, *([_BY_SUBJECT] if reading.is_by_subject else [])),
            would_block={"plan": (), "day": wide, "always": wide},
            changes=tuple(rewrite.changes),
            change_notes=tuple(rewrite.notes),
        )

    def tighten(self, caller: Caller, plan_id: str, asked: Tighten) -> str:
        about = self._corrected(caller, plan_id, asked.clauses, asked.account)
        record, document = about.record, self._database.read(plans.intent, plan_id)
        successor = commands.new_record(
            self._ledger, record.agent, about.intent, document, corrects=plan_id, allowed=record.allowed
        )
        new = about.rules([*dict.fromkeys(map(about.completed, asked.clauses))], asked.scope)

        def write(connection: Connection) -> Record:
            made = commands.supersede(connection, caller, plan_id, successor, document)
            earlier = rules_over(standing.read(connection), record, about.now)
            if is_exempt(connection, record):
                earlier = [each for each in earlier if each.lineage == record.lineage]
            for each in new:
                duplicates.keep(connection, self._ledger, each, earlier)
            return made

        successor_id = self._successors.follow(self._database.write(write))
        self._workers.submit("read", "", partial(self._successors.block_those_in_breach, record.agent))
        return successor_id

    def is_made(self, caller: Caller, plan_id: str, clauses: Sequence[Clause]) -> bool:
        """Tell whether the plan has been corrected with these clauses already."""
        about = self._corrected(caller, plan_id, clauses, None)
        made = rules_over(self._authority.standing(), about.record, about.now)
        wanted = {aims.essence(about.completed(each)) for each in clauses}
        return bool(about.record.superseded_by) and wanted <= {aims.essence(each.rule.clause) for each in made}

    def rules(self) -> Page[Rule]:
        return Page(items=tuple(rule for rule, _ in self.listed()))

    def listed(self, also: Sequence[str] = ()) -> list[tuple[Rule, bool]]:
        """Give the rules in force and those with these ids, the newest first, each with whether it is lifted."""
        return self._database.peek(rules.listed, self._clock(), also)

    def is_lifted(self, rule_id: str) -> bool:
        return self._database.peek(rules.any_lifted, [rule_id])

    def lift(self, caller: Caller, rule_id: str) -> Lifted:
        for rule in (rule for rule, _ in self.listed([rule_id]) if rule.id == rule_id):
            self._authority.require_admin(caller, "lift this rule", [rule.by])
        self._authority.require_person(caller, "lift", rule_id, "lift a rule")

        def write(connection: Connection) -> Rule:
            rule = rules.lift(connection, rule_id)
            if rule is None:
                raise Refusal("not_found", "There is no such rule, or it has been lifted. `foreshow rules` lists them.")
            self._ledger.rule(connection, "lifted", rule, caller.name)
            return rule

        return Lifted(**dict(self._database.write(write)), freed=self._freeing.after_rule(caller, rule_id))

    def _corrected(self, caller: Caller, plan_id: str, clauses: Sequence[Clause], account: str | None) -> "_Corrected":
        caller.require("approver", "correct a plan")
        record = self._database.read(commands.visible, caller, plan_id)
        intent = Intent.model_validate_json(self._database.read(plans.intent, plan_id))
        _require_steps(clauses, intent)
        if account and not caller.grant.opens(account.strip()):
            raise Refusal(
                "forbidden", f"{caller.name} can make rules only for {listing(caller.grant.accounts or (), 10)}."
            )
        account = self._accounts.named(account, "account").name if account else None
        own = caller.grant.accounts and [*filter(caller.grant.opens, self._accounts.by_name)]
        plan = self._live.plan(record.id).plan if record.digest else None
        return _Corrected(record, intent, plan, caller.name, account, own or (), self._clock())


@dataclass(frozen=True)
class _Corrected:
    """A plan, as one person corrects it at one moment."""

    record: Record
    intent: Intent
    plan: Plan | None
    by: str
    account: str | None
    limited_to: Sequence[str]
    now: datetime

    @property
    def steps(self) -> Sequence[PlannedStep]:
        return self.plan.steps if self.plan else ()

    def completed(self, clause: Clause) -> Clause:
        return aims.completed(clause, self.steps)

    def rules(self, clauses: Sequence[Clause], scope: Scope) -> list[StoredRule]:
        same = self._identities
        alike = {mark for own in same.values() for mark in repeats.sample(own)} if scope == "plan" else set()

        def kept(clause: Clause, account: str | None) -> StoredRule:
            rule = Rule(
                id="rule_" + secrets.token_hex(8),
                clause=clause,
                says=says(clause),
                agent=self.record.agent,
                scope=scope,
                account=account,
                by=self.by,
                plan=self.record.id,
                made_at=self.now,
                ends_at=None if scope == "always" else self.now + timedelta(days=1),
            )
            marks = {*repeats.sample(repeats.own_marks(same, clause.step))} if clause.kind == "drop_step" else alike
            return StoredRule(rule, self.record.lineage, sorted(marks))

        return [kept(clause, account) for clause in clauses for account in self._reach(scope)]

    def _reach(self, scope: Scope) -> Sequence[str | None]:
        """Give the accounts that get a rule each. None stands for all of them."""
        if self.account or not self.limited_to:
            return [self.account]
        if scope != "plan":
            return self.limited_to
        own = {*grants.reach_of(self.record)}
        return [*own] if len(own) == 1 else [None]  # a limit on this plan must count all of its accounts together

    @cached_property
    def _identities(self) -> dict[str, set[str]]:
        return repeats.identities(self.intent.steps, self.steps)


def _require_steps(clauses: Sequence[Clause], intent: Intent) -> None:
    ids = [step.id for step in intent.steps]
    for place, clause in enumerate(clauses):
        if clause.kind == "drop_step" and clause.step not in ids:
            message = f"no step has this id. {choices(clause.step, ids)}"
            raise malformed(FieldError(field=f"clauses.{place}.step", message=message))
