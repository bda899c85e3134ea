"""The plans that need a person, and the order in which they are shown."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from foreshow.contracts.plan.plan import Status
from foreshow.contracts.preview.cautions import SUSPECT
from foreshow.daemon.store import history, plans
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, marks, micros

_IS_SUSPECT = re.compile("|".join(SUSPECT))
_MOST_SUSPECTS = 10


def order(connection: Connection, accounts: Sequence[str] | None) -> list[str]:
    """Give the ids of all waiting plans in the order of the queue. The list, its pages and "next" all follow it.

    Suspect plans come first, up to ten of each agent's. Then the agent with the fewest plans leads, so that one in a
    loop hides nobody's. Its newest plan is its first.
    """
    by_agent, suspects = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    own, values = history.within(accounts)
    query = (
        f"SELECT agent, id, warning_codes FROM plans WHERE status = 'awaiting_approval' AND {own} ORDER BY number DESC"
    )
    for agent, plan_id, codes in connection.rows(query, *values):
        leads = _IS_SUSPECT.search(codes) and len(suspects[agent]) < _MOST_SUSPECTS
        (suspects if leads else by_agent)[agent].append(plan_id)
    return [plan_id for group in (suspects, by_agent) for some in sorted(group.values(), key=len) for plan_id in some]


def records(connection: Connection, ids: Sequence[str]) -> list[Record]:
    """Give the plans that have these ids, in the same order."""
    found = plans.where(connection, f"id IN ({marks(len(ids))})", *ids) if ids else []
    return sorted(found, key=lambda each: ids.index(each.id))


def just_cleared(connection: Connection, approver: str, since: datetime) -> list[str]:
    """Give the ids of the plans that this person has approved since then, and that are waiting to start."""
    query = """SELECT id FROM plans WHERE status = 'held' AND due_at IS NOT NULL AND changed_at > ?
        AND EXISTS (SELECT 1 FROM approvals WHERE plan_id = plans.id AND approver = ?) ORDER BY changed_at DESC"""
    return connection.column(query, micros(since), approver)


def ended(
    connection: Connection, statuses: Sequence[Status], since: datetime, most: int, accounts: Sequence[str] | None
) -> list[Record]:
    """Give the previewed plans that have ended in these ways with no successor. Those that were approved lead."""
    own, values = history.within(accounts)
    condition = f"""status IN ({marks(len(statuses))}) AND changed_at > ? AND digest IS NOT NULL
        AND superseded_by IS NULL AND {own}
        ORDER BY EXISTS (SELECT 1 FROM approvals WHERE plan_id = plans.id) DESC, changed_at DESC LIMIT ?"""
    return plans.where(connection, condition, *statuses, micros(since), *values, most)


def size(connection: Connection, plan_id: str, bodies: Collection[str] | None = None) -> int:
    """Give the stored size of a plan's rehearsal, or of some of its bodies, without loading them."""
    if bodies is None:
        return int(connection.value("SELECT length(document) FROM rehearsals WHERE plan_id = ?", plan_id) or 0)
    query = f"SELECT sum(length(data)) FROM bodies WHERE plan_id = ? AND digest IN ({marks(len(bodies))})"
    return int(connection.value(query, plan_id, *bodies) or 0) if bodies else 0


def state(connection: Connection, statuses: Sequence[Status], accounts: Sequence[str] | None) -> object:
    """Give a value that changes when a plan is added, or enters or leaves one of these statuses."""
    own, values = history.within(accounts)
    query = f"""SELECT status, count(*), sum(number) FROM plans WHERE status IN ({marks(len(statuses))}) AND {own}
        GROUP BY status ORDER BY status"""
    newest = connection.value(f"SELECT number FROM plans WHERE {own} ORDER BY number DESC LIMIT 1", *values)
    return connection.rows(query, *statuses, *values), newest
