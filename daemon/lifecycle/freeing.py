"""When a rule is lifted or an entry is ended, rehearse again the plans that it narrowed or blocked."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice
from foreshow.contracts.preview import repeats
from foreshow.daemon.consent.judge import FREED
from foreshow.daemon.host.calls import Host
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle import commands
from foreshow.daemon.lifecycle.successors import Successors
from foreshow.daemon.store import plans, standing
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, micros

_RECENT = timedelta(days=1)
_LATER = 200  # plans that are searched for a retry


class Freeing:
    """Each method gives the ids of the successors, all of which need a person."""

    def __init__(self, host: Host, live: Live, successors: Successors) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._live, self._successors = live, successors

    def after_rule(self, caller: Caller, rule_id: str) -> tuple[str, ...]:
        def is_bound(record: Record) -> bool:
            if any(rule_id in each.about for each in record.problems):
                return True
            may_be_narrowed = record.supersedes or "earlier_rule" in record.warning_codes or record.status == "blocked"
            repair = self._live.plan(record.id).plan.repair if may_be_narrowed and record.digest else None
            return bool(repair and any(rule_id in each.rules for each in repair.dropped))

        return self._free(caller, is_bound)

    def after_entry(self, caller: Caller, table: str, name: str) -> tuple[str, ...]:
        def is_its(problem: Notice) -> bool:
            if table == "guard":
                return problem.code == "guarded" and name in problem.about
            return problem.code == "forbidden_by_policy" and problem.message.startswith(f"The policy “{name}” forbids")

        return self._free(caller, lambda e: any(map(is_its, e.problems))) if table in ("guard", "forbid") else ()

    def _free(self, caller: Caller, is_bound: Callable[[Record], bool]) -> tuple[str, ...]:
        freed = []
        for record in self._database.read(lambda connection: [*self._open(connection)]):
            with suppress(Refusal):  # it has been decided or erased meanwhile, or its agent has too many plans
                if is_bound(record) and self._is_wanted(record):
                    freed.append(self._rehearse_again(caller, record))
        return tuple(freed)

    def _open(self, connection: Connection) -> Iterator[Record]:
        """Yield the waiting and lately blocked plans of agents that have not been cut off."""
        now, agents = self._clock(), standing.read(connection).agents()
        is_open = "status = 'awaiting_approval' AND expires_at > ? OR status = 'blocked' AND changed_at > ?"
        for each in plans.where(connection, f"{is_open} ORDER BY number", micros(now), micros(now - _RECENT)):
            is_sent_back = commands.REVISION in each.problems
            if each.agent in agents and not (each.superseded_by or each.pruned or is_sent_back):
                yield each

    def _is_wanted(self, record: Record) -> bool:
        """A plan is no longer wanted after its `not_after`, or if it is blocked and its agent has tried again."""
        not_after = self._live.intent(record.id).not_after
        if not_after and not_after <= self._clock():
            return False
        if record.status != "blocked":
            return True
        is_later = "agent = ? AND number > (SELECT number FROM plans WHERE id = ?) AND supersedes IS NULL"
        later = self._database.read(plans.where, f"{is_later} ORDER BY number LIMIT ?", record.agent, record.id, _LATER)
        own = self._marks(record)
        return not any(each.intent_digest == record.intent_digest or own & self._marks(each) for each in later)

    def _marks(self, record: Record) -> set[str]:
        with suppress(Refusal):
            steps = self._live.plan(record.id).plan.steps if record.digest else ()
            return set().union(*repeats.every_mark(self._live.intent(record.id).steps, steps).values())
        return set()

    def _rehearse_again(self, caller: Caller, record: Record) -> str:
        intent = Intent.model_validate_json(document := self._database.read(plans.intent, record.id))
        successor = commands.new_record(self._ledger, record.agent, intent, document, allowed=record.allowed)

        def write(connection: Connection) -> Record:
            made = commands.succeed(connection, caller, record.id, successor, document, True)
            if made.id == successor.id:
                old = commands.visible(connection, caller, record.id)
                plans.change(connection, old, problems=(*old.problems, FREED))
            return made

        return self._successors.follow(self._database.write(write))
