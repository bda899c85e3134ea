"""Finding the plans that a plan repeats, since agents try again with a new call."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache

from foreshow.contracts.plan.receipt import Outcome
from foreshow.contracts.preview.repeats import FATES, Fate, Twin
from foreshow.daemon.store import log
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, marks, micros

_RECENT = timedelta(hours=24)
_MOST = 3  # twins of one step

# A plan that may yet run, or that ran lately.
_COUNTS = """(other.status IN ('executing', 'held', 'unknown')
    OR other.status = 'awaiting_approval' AND other.expires_at > ?
    OR other.status IN ('completed', 'diverged', 'stopped', 'failed') AND other.changed_at > ?)"""
_EVERY_TWIN = f"""
    SELECT DISTINCT ours.step AS own, theirs.step, other.id, other.agent, other.status, other.receipt_id, other.watched,
      other.number
    FROM fingerprints ours CROSS JOIN fingerprints theirs CROSS JOIN plans other
    WHERE ours.plan_id = ? AND theirs.fingerprint = ours.fingerprint AND theirs.plan_id != ours.plan_id
      AND other.id = theirs.plan_id AND {_COUNTS}
      AND (other.status != 'awaiting_approval' OR other.number < (SELECT number FROM plans WHERE id = ours.plan_id))
"""
# An agent in a loop can make thousands. Only where a plan went wrong can its steps have different fates.
_TWINS = f"""
    SELECT own, step, id, agent, status, receipt_id FROM (
        SELECT *, row_number() OVER (PARTITION BY own, status, watched ORDER BY number) AS place
        FROM ({_EVERY_TWIN}) AS found
    ) AS ranked
    WHERE place <= {_MOST} OR status IN ('unknown', 'diverged', 'stopped', 'failed') ORDER BY number
"""


def add(connection: Connection, plan_id: str, first_step: Mapping[str, str]) -> None:
    for each, step in first_step.items():
        connection.run("INSERT INTO fingerprints VALUES (?, ?, ?)", plan_id, step, each)


def forget(connection: Connection, plan_id: str, steps: Sequence[str]) -> None:
    """Forget steps that did not happen, so that repeating them gives no warning."""
    for step in steps:
        connection.run("DELETE FROM fingerprints WHERE plan_id = ? AND step = ?", plan_id, step)


def with_twins(connection: Connection, records: Sequence[Record], now: datetime) -> set[str]:
    """Give the ids of the plans for which `twins` finds any, without comparing every pair."""
    waiting = [each.id for each in records if each.status == "awaiting_approval"]
    if not waiting:
        return set()
    listed = f"plan_id IN ({marks(len(waiting))})"
    # For each fingerprint, the number after which a waiting plan is a repeat.
    query = f"""
        SELECT fingerprint, min(CASE WHEN other.status = 'awaiting_approval' THEN other.number ELSE -1 END)
        FROM fingerprints theirs CROSS JOIN plans other
        WHERE fingerprint IN (SELECT fingerprint FROM fingerprints WHERE {listed})
          AND other.id = theirs.plan_id AND {_COUNTS}
        GROUP BY fingerprint"""
    first = dict(connection.rows(query, *waiting, micros(now), micros(now - _RECENT)))
    query = f"SELECT id, number, fingerprint FROM fingerprints CROSS JOIN plans WHERE {listed} AND id = plan_id"
    rows = connection.rows(query, *waiting)
    return {plan_id for plan_id, number, fingerprint in rows if first.get(fingerprint, number) < number}


def twins(connection: Connection, record: Record, now: datetime) -> list[Twin]:
    """Give the plans that this one repeats. Of two that both wait, only the later one is a repeat."""
    if record.status != "awaiting_approval":
        return []

    @cache
    def outcomes(receipt_id: str) -> dict[str, Outcome]:
        summary = log.summary(connection, receipt_id)
        return {step.id: step.outcome for step in summary.steps} if summary else {}

    found: dict[str, dict[Twin, None]] = defaultdict(dict)
    rows = connection.rows(_TWINS, record.id, micros(now), micros(now - _RECENT))
    for ours, theirs, plan, agent, status, receipt_id in rows:
        fate: Fate = status
        if receipt_id:
            fate = "done" if outcomes(receipt_id).get(theirs) in ("done", "diverged") else "unknown"
        found[ours][Twin(ours, plan if agent == record.agent else None, fate)] = None
    gravest = (sorted(each, key=lambda twin: [*FATES].index(twin.fate))[:_MOST] for each in found.values())
    return [twin for each in gravest for twin in each]
