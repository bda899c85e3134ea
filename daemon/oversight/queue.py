"""The queue as an approver sees it: what waits, what comes next, and what has just been decided."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from foreshow.contracts.api import PlanSummary, PlanView
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.preview import waits
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle.lifecycle import Lifecycle
from foreshow.daemon.oversight.views import Views
from foreshow.daemon.store import plans, queue
from foreshow.daemon.store.live import SMALL
from foreshow.daemon.store.sql import Connection

PAGE = 20
_IN_SIGHT = timedelta(days=7)


@dataclass(frozen=True)
class Row:
    """A waiting plan. A large one has only its summary, so that it cannot slow the queue down."""

    summary: PlanSummary
    plan: PlanView | None
    texts: dict[str, str] | None  # by digest, unless they are too large to load


@dataclass(frozen=True)
class Place:
    """One page of the queue, and the plans on either side of the open one."""

    plans: list[PlanSummary]
    start: int
    total: int
    previous: str | None = None
    next: str | None = None


@dataclass(frozen=True)
class Decided:
    plan: PlanSummary
    is_own: bool  # the person's approval of it stands
    starts_at: datetime | None  # if it is held until then, and so the person can still take that approval back


class Queue:
    def __init__(self, views: Views, lifecycle: Lifecycle) -> None:
        self._views, self._lifecycle = views, lifecycle
        self._database, self._clock = lifecycle.host.ledger.database, lifecycle.host.ledger.clock

    def page(self, caller: Caller, start: int) -> Place:
        def read(connection: Connection) -> Place:
            ids = queue.order(connection, caller.grant.accounts)
            return self._place(connection, caller, ids, start if start < len(ids) else 0)

        self._lifecycle.expire()
        return self._database.read(read)

    def around(self, caller: Caller, plan_id: str) -> Place:
        """Give the page that has this plan. Its neighbours go round, and skip what the person has approved."""

        def read(connection: Connection) -> Place:
            def first(some: Iterable[str]) -> str | None:
                return next(
                    (each for each in some if each != plan_id and not _has_approved(connection, caller, each)), None
                )

            ids = queue.order(connection, caller.grant.accounts)
            at = ids.index(plan_id) if plan_id in ids else 0
            onward = ids[at:] + ids[:at]
            return self._place(connection, caller, ids, at - at % PAGE, first(reversed(onward)), first(onward))

        self._lifecycle.expire()
        return self._database.read(read)

    def _place(self, connection: Connection, caller: Caller, ids: list[str], start: int, *beside: str | None) -> Place:
        records = queue.records(connection, ids[start : start + PAGE])
        return Place([*self._views.summaries(connection, caller, records)], start, len(ids), *beside)

    def rows(self, caller: Caller, place: Place) -> list[Row]:
        return [self._row(caller, each) for each in place.plans]

    def _row(self, caller: Caller, summary: PlanSummary) -> Row:
        if self._database.peek(queue.size, summary.id) > SMALL:
            return Row(summary, None, None)
        plan = self._views.plan(caller, summary.id)
        steps = plan.rehearsal.planned if plan.rehearsal else ()
        bodies = {each.body for step in steps for each in step.contents}
        if self._database.peek(queue.size, plan.id, bodies) > SMALL:
            return Row(summary, plan, None)
        texts = {each: self._views.body(caller, plan.id, each).decode(errors="replace") for each in bodies}
        return Row(summary, plan, texts)

    def ended(self, caller: Caller, statuses: Sequence[Status], most: int) -> list[PlanSummary]:
        """Give the plans that have lately ended in these ways, and that nothing has taken the place of."""

        def read(connection: Connection) -> list[PlanSummary]:
            records = queue.ended(connection, statuses, self._clock() - _IN_SIGHT, most, caller.grant.accounts)
            return [*self._views.summaries(connection, caller, records)]

        return self._database.read(read)

    def decided(self, caller: Caller, plan_ids: Sequence[str]) -> list[Decided]:
        """Say what has become of these plans, and of any others that the person approved a moment ago."""

        def read(connection: Connection) -> list[Decided]:
            recent = queue.just_cleared(connection, caller.name, self._clock() - waits.PAUSE)
            named = queue.records(connection, [*dict.fromkeys((*plan_ids, *recent[:PAGE]))])
            records, found = [*filter(caller.may_see, named)], []
            for record, summary in zip(records, self._views.summaries(connection, caller, records), strict=True):
                is_own = _has_approved(connection, caller, record.id)
                can_take_back = is_own and record.status == "held" and not record.restored
                found.append(Decided(summary, is_own, record.due_at if can_take_back else None))
            return found

        return self._database.read(read)

    def renewal(self, caller: Caller, plan_id: str) -> str | None:
        """Give the newest preview that has followed an expired plan, unless that one has been decided."""
        record = self._views.record(caller, plan_id)
        while record.status == "expired" and record.superseded_by:
            if not ((newer := self._database.peek(plans.get, record.superseded_by)) and caller.may_see(newer)):
                return None
            record = self._views.record(caller, newer.id)
        is_open = record.status in ("rehearsing", "awaiting_approval", "expired")
        return record.id if is_open and record.id != plan_id else None


def _has_approved(connection: Connection, caller: Caller, plan_id: str) -> bool:
    return any(each.approver == caller.name for each in plans.approvals(connection, plan_id))
