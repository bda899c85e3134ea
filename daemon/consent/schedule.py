"""What a plan that runs later is waiting for, and how long its approval lasts."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from foreshow.contracts.plan.plan import UNFINISHED, Notice, Plan
from foreshow.contracts.plan.receipt import Approval
from foreshow.contracts.policy import guards
from foreshow.contracts.preview import waits
from foreshow.daemon.store import awaits, plans
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, marks
from foreshow.daemon.store.standing import Standing

_TIME_TO_START = timedelta(seconds=10)


def link(connection: Connection, plan: Plan) -> None:
    """Tie a plan that has just been rehearsed to the earlier plans that it waits for."""
    for each in _earlier(connection, plan):
        if each.status in UNFINISHED:
            awaits.add(connection, plan.id, each.id)


def obstacles(connection: Connection, plan: Plan) -> Iterator[Notice]:
    """Yield a problem for each earlier plan that has ended without completing, or has been undone since."""
    for each in _earlier(connection, plan):
        is_undone = any(undo.receipt_id for undo in plans.undos_of(connection, each.id))
        if each.status not in UNFINISHED and (each.status != "completed" or is_undone):
            yield waits.not_completed(each.id, each.headline, each.status)


def reasons_to_wait(connection: Connection, plan: Plan, now: datetime, zone: tzinfo) -> Iterator[Notice]:
    if plan.timing and plan.timing.not_before and now < plan.timing.not_before:
        yield waits.scheduled(plan.timing.not_before, zone)
    for each in _earlier(connection, plan):
        if each.status in UNFINISHED:
            yield waits.after_plan(each.id, each.headline)


def end_of_pause(plan: Plan, now: datetime, pause: timedelta) -> datetime:
    """Give the time until which a fresh approval can be taken back. It is cut short if the plan would expire in it."""
    limit = plan.timing.last_start(plan.expires_at, [now]) if plan.timing else plan.expires_at
    return max(now, min(now + pause, limit - _TIME_TO_START))


def warnings(plan: Plan, standing: Standing, now: datetime, zone: tzinfo) -> Iterator[Notice]:
    """Warn if the plan's time has passed, or falls within a guard that is not yet in force."""
    if not (then := plan.timing and plan.timing.not_before):
        return
    if then <= now:
        yield waits.time_passed(then, zone)
        return
    acting = [each for each in plan.steps if each.requests or each.hand_off]
    for guard in (*standing.policy.guard, *standing.guards):
        is_coming = guards.holds(guard, then, zone) and not guards.holds(guard, now, zone)
        if is_coming and (conflict := guards.conflict(guard, acting, standing.policy.hops)):
            yield waits.guarded_then(guard.name, conflict, then, zone)


def last_start(connection: Connection, plan: Plan, approvals: Sequence[Approval]) -> datetime:
    """Give the time by which an approved plan must send its first request."""
    if plan.timing is None:
        return plan.expires_at
    waited_for = [*(each.at for each in approvals), *(each.changed_at for each in _earlier(connection, plan))]
    return plan.timing.last_start(plan.expires_at, waited_for)


def _earlier(connection: Connection, plan: Plan) -> list[Record]:
    ids = plan.timing.after if plan.timing else ()
    return plans.where(connection, f"id IN ({marks(len(ids))}) ORDER BY number", *ids) if ids else []
