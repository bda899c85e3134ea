"""New plans that come from earlier ones: a fresh rehearsal, an allowed operation, a correction and an undo."""

from functools import partial

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.intent import Intent
from foreshow.daemon.consent import bound_clauses
from foreshow.daemon.host.calls import Host
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle import commands, undo_plans
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.lifecycle.lifecycle import Lifecycle
from foreshow.daemon.store import grants, plans, rules, standing
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection


class Successors:
    def __init__(self, host: Host, live: Live, lifecycle: Lifecycle, changes: Changes) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._zone = host.accounts.owner.timezone
        self._live, self._lifecycle, self._changes = live, lifecycle, changes

    def rehearse_again(self, caller: Caller, plan_id: str) -> str:
        self._lifecycle.expire()
        record = self._database.read(commands.visible, caller, plan_id)
        self._require_granted(caller, record)
        intent = Intent.model_validate_json(document := self._database.read(plans.intent, plan_id))
        if intent.not_after and intent.not_after <= self._clock() and not record.superseded_by:
            raise Refusal("wrong_status", "The intent's `not_after` has passed. The agent must propose it anew.")
        successor = commands.new_record(self._ledger, record.agent, intent, document)
        proofs = self._live.plan(plan_id).plan.proofs if record.status == "awaiting_approval" else ()
        loosened = self._database.peek(rules.any_lifted, [each.rule or "" for each in proofs])

        def add(connection: Connection, made: Record, document: bytes) -> Record:
            return commands.succeed(connection, caller, plan_id, made, document, loosened)

        return self.follow(self._lifecycle.enter(caller, add, successor, document))

    def allow(self, caller: Caller, plan_id: str) -> str:
        """Rehearse a blocked plan again, with the operation that has no preview let through for it alone."""
        caller.require("approver", "allow an operation")
        record = self._database.read(commands.visible, caller, plan_id)
        operation = commands.unmodelled(record)
        intent = Intent.model_validate_json(document := self._database.read(plans.intent, plan_id))
        successor = commands.new_record(
            self._ledger, record.agent, intent, document, allowed=(*record.allowed, operation)
        )

        def write(connection: Connection) -> Record:
            made = commands.succeed(connection, caller, plan_id, successor, document)
            if made.id == successor.id:
                self._ledger.allowance(connection, made, operation, caller.name)
            return made

        return self.follow(self._database.write(write))

    def undo(self, caller: Caller, plan_id: str) -> str:
        self._lifecycle.expire()
        record, enter = self._database.read(commands.visible, caller, plan_id), partial(self._lifecycle.enter, caller)
        self._require_granted(caller, record)
        if record.pruned and record.receipt_id:
            return enter(commands.block, undo_plans.too_late(record, self._clock()), b"").id
        intent = undo_plans.intent_for(self._ledger, record)
        document, asked_by = commands.document_of(intent), caller.name if caller.role == "approver" else None
        undo = commands.new_record(self._ledger, record.agent, intent, document, undoes=plan_id, asked_by=asked_by)
        return self._lifecycle.pick_up(enter(commands.propose, undo, document))

    def _require_granted(self, caller: Caller, record: Record) -> None:
        if caller.role == "agent":
            self._lifecycle.authority.require_granted(caller.name, grants.accounts_of(record), to_change=True)

    def follow(self, successor: Record) -> str:
        """Start on a successor that has just been stored."""
        self._changes.announce(successor.supersedes or "")
        return self._lifecycle.pick_up(successor)

    def block_those_in_breach(self, agent: str) -> None:
        """Block the waiting plans that break a new rule. Otherwise that would show only at their approval."""
        for record in self._database.peek(plans.awaiting, agent):
            now, intent = self._database.peek(standing.read), self._live.intent(record.id)
            bound = self._database.read(bound_clauses.Binding.read, now, record, intent, self._clock(), self._zone)
            if problems := bound_clauses.problems(bound.reproved(self._live.plan(record.id).plan)):
                self._database.write(commands.fail, record, "blocked", problems, self._clock())
                self._changes.announce(record.id)
