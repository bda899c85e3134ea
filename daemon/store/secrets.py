"""The secrets that plans hold, from when they are stored until they are erased."""

import json
import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from foreshow.contracts.plan.plan import UNFINISHED, Plan
from foreshow.daemon.store import prompts
from foreshow.daemon.store.sql import Connection, marks, micros

UNKNOWN = ""  # in place of a digest, for an intent that no adapter has looked through
_SEALED = re.compile(r'"\(sealed\)"|"\{\{sealed:')  # as AWS calls and plugins show a sealed value
_TO_TRY_AGAIN = timedelta(days=7)  # for a plan that can be rehearsed again
_TO_ASK_TWICE = timedelta(days=1)  # for one that has been, so that a repeated request finds its successor


def held_by(plan: Plan) -> set[str]:
    """Give the digests of a plan's secrets. `UNKNOWN` stands for any in a dropped step, or in an undo's intent."""
    marked = {name for step in plan.steps for name, readers in step.withheld.items() if readers == "nobody"}
    return marked | ({UNKNOWN} if plan.repair or plan.undo else set())


def unmarked_in(plan: Plan) -> set[str]:
    """Give the bodies that may hold a secret in a plan of format 1, which shows only that something was sealed."""
    requests = (each for step in plan.steps for each in step.requests) if plan.format == 1 else ()
    return {each.body for each in requests if each.body and _SEALED.search(json.dumps(each.params))}


def add(connection: Connection, plan_id: str, digests: Iterable[str]) -> None:
    for digest in digests:
        connection.run("INSERT INTO secrets VALUES (?, ?, ?)", plan_id, digest, False)


def due(connection: Connection, now: datetime) -> list[str]:
    """Give the plans whose secrets can go: those that have ended for good and are no longer read back."""
    query = f"""SELECT DISTINCT id FROM secrets CROSS JOIN plans WHERE id = plan_id AND NOT is_for_undo AND NOT watched
        AND status NOT IN ({marks(len(UNFINISHED))}) AND CASE
          WHEN superseded_by IS NOT NULL THEN changed_at < ?
          WHEN status IN ('expired', 'stale', 'blocked', 'failed') THEN changed_at < ?
          ELSE TRUE END"""
    return connection.column(query, *UNFINISHED, micros(now - _TO_ASK_TWICE), micros(now - _TO_TRY_AGAIN))


def erase(connection: Connection, plan_id: str, for_undo: Collection[str]) -> None:
    """Erase the intent, and every secret body except those that an undo needs."""
    connection.run("DELETE FROM intents WHERE plan_id = ?", plan_id)
    prompts.drop(connection, plan_id)
    for digest in connection.column("SELECT digest FROM secrets WHERE plan_id = ?", plan_id):
        which = "plan_id = ? AND digest = ?"
        if digest in for_undo:
            connection.run(f"UPDATE secrets SET is_for_undo = ? WHERE {which}", True, plan_id, digest)
        else:
            connection.run(f"DELETE FROM bodies WHERE {which}", plan_id, digest)
            connection.run(f"DELETE FROM secrets WHERE {which}", plan_id, digest)


def reconsider(connection: Connection, plan_id: str) -> None:
    """Have the plan's secrets looked at again, since an undo has run and may have been their last use."""
    connection.run("UPDATE secrets SET is_for_undo = ? WHERE plan_id = ?", False, plan_id)
