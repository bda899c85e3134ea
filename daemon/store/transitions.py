"""The only writer of a plan's status."""

from datetime import datetime
from typing import Any

from foreshow.contracts.plan.plan import UNFINISHED, Status
from foreshow.contracts.plan.states import NEXT
from foreshow.contracts.preview.waits import not_completed
from foreshow.daemon.store import awaits, decisions, plans, secrets, uses
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

_CLEARED: tuple[Status, ...] = ("executing", "held")  # in these, a plan has its share of the caps and budgets


def move(connection: Connection, /, record: Record, new: Status, now: datetime, **values: Any) -> Record | None:
    """Change a plan's status and any other columns, and give the changed record. `by` is who has ended it.

    Gives None if the stored status is no longer the record's, so of two racing changes only the first takes effect.

    What follows from the change is done in the same transaction. A plan that is no longer cleared to run, and has no
    receipt, gives back its share of the caps. An intent that was never rehearsed is marked to be erased, since it may
    hold a secret. If the plan ends without completing, every plan that waits for it is blocked.
    """
    by = values.pop("by", None)
    moved = _write(connection, record, new, now, values, by)
    ended = [moved] if moved and new not in UNFINISHED else []
    while ended:
        earlier = ended.pop()
        connection.run("DELETE FROM touches WHERE plan_id = ?", earlier.id)
        followers = awaits.take_followers(connection, earlier.id)
        for plan_id in followers if earlier.status != "completed" else ():
            if (follower := plans.get(connection, plan_id)) and follower.status in UNFINISHED:
                problems = (not_completed(earlier.id, earlier.headline, earlier.status),)
                ended += filter(None, [_write(connection, follower, "blocked", now, {"problems": problems}, None)])
    return moved


def _write(
    connection: Connection, record: Record, new: Status, now: datetime, values: dict[str, Any], by: str | None
) -> Record | None:
    if new not in NEXT[record.status]:
        raise ValueError(f"A plan cannot go from {record.status} to {new}.")
    values |= {"status": new, "changed_at": now}
    if record.status in _CLEARED and new == "blocked":
        values["told"] = "cleared"  # the person believes that it will run, so the notifier must tell them
    if not plans.update(connection, values, "id = ? AND status = ?", record.id, record.status):
        return None
    if record.status in _CLEARED and new not in _CLEARED and "receipt_id" not in values:
        uses.give_back(connection, record.id)
    if record.status == "rehearsing" and "digest" not in values:
        secrets.add(connection, record.id, [secrets.UNKNOWN])
    moved = record.model_copy(update={name: values[name] for name in values if name in record.__dict__})
    if new not in UNFINISHED and "receipt_id" not in values:  # a receipt is an entry of its own
        decisions.on_plan(connection, moved, new, by, now)
    return moved
