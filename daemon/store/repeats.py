"""Warning of a plan that repeats another, since agents try again with a new call."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, insert, select

from foreshow.contracts.plan import Notice
from foreshow.daemon.store import plans, tables
from foreshow.daemon.store.tables import fingerprints

RECENT = timedelta(hours=24)

_STATES = {
    "awaiting_approval": "which is also waiting for approval",
    "executing": "which has been approved",
    "unknown": "whose outcome is unknown: it may have happened already",
}


def add(connection: Connection, plan_id: str, by_step: Mapping[str, Sequence[str]]) -> None:
    rows = [{"plan_id": plan_id, "step": step, "fingerprint": each} for step, all_ in by_step.items() for each in all_]
    if rows:
        connection.execute(insert(fingerprints), rows)


def forget(connection: Connection, plan_id: str, steps: Sequence[str]) -> None:
    """Steps that did not happen are not worth a warning."""
    connection.execute(delete(fingerprints).where(fingerprints.c.plan_id == plan_id, fingerprints.c.step.in_(steps)))


def warn_newcomer(connection: Connection, record: plans.Record, steps: Sequence[str], now: datetime) -> None:
    notices = []
    twins = _twins(connection, record.id, now)
    for step, other_id, other_step in twins:
        if other_id == record.id and steps.index(other_step) < steps.index(step):
            message = f"Step {step!r} repeats step {other_step!r} of this same plan."
            notices.append(Notice(code="duplicate_effect", message=message, step=step))
    # What has run matters more than what waits, and the newest more than the oldest.
    others = {other: step for step, other, _ in twins if other != record.id}
    records = [found for other in list(others)[:50] if (found := plans.get(connection, other))]
    records.sort(key=lambda other: other.status == "awaiting_approval")
    notices = [_notice(others[other.id], other, record.agent) for other in records[:3]] + notices[:3]
    if notices:
        plans.change(connection, record.id, repeats=notices)


def warn_waiting(connection: Connection, approved: plans.Record, now: datetime) -> None:
    """The first of two twins had nothing to be warned of, until the second is approved."""
    for other_id, step in {other: step for _, other, step in _twins(connection, approved.id, now)}.items():
        other = plans.get(connection, other_id)
        if other and other.status == "awaiting_approval":
            kept = [notice for notice in other.repeats if approved.id not in notice.about]
            plans.change(connection, other_id, repeats=[_notice(step, approved, other.agent), *kept[:3]])


def _twins(connection: Connection, plan_id: str, now: datetime) -> list[tuple[str, str, str]]:
    """(our step, the other plan, its step), the newest plan first."""
    ours, theirs, row = fingerprints.alias(), fingerprints.alias(), tables.plans.c
    ran_lately = row.status.in_(("completed", "diverged", "stopped", "failed")) & (row.changed_at > now - RECENT)
    waits = (row.status == "awaiting_approval") & (row.expires_at > now)
    query = (
        select(ours.c.step, theirs.c.plan_id, theirs.c.step, row.number)
        .distinct()
        .join_from(ours, theirs, ours.c.fingerprint == theirs.c.fingerprint)
        .join(tables.plans, row.id == theirs.c.plan_id)
        .where(ours.c.plan_id == plan_id, row.status.in_(("executing", "unknown")) | waits | ran_lately)
        .where((theirs.c.plan_id != plan_id) | (theirs.c.step != ours.c.step))
        .order_by(row.number.desc())
        .limit(5_000)
    )
    return [(step, other, other_step) for step, other, other_step, _ in connection.execute(query)]


def _notice(step: str, other: plans.Record, reader: str) -> Notice:
    # An agent may not learn the ids of another's plans.
    which, about = (other.id, (other.id,)) if other.agent == reader else ("a plan of another agent", ())
    state = _STATES.get(other.status, "which ran within the last day")
    return Notice(code="duplicate_effect", message=f"This repeats {which}, {state}.", step=step, about=about)
