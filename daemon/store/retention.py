"""Dropping what old plans said and kept. The log, and so every receipt, stays."""

from datetime import datetime

from foreshow.contracts.plan.plan import UNFINISHED
from foreshow.daemon.store import prompts
from foreshow.daemon.store.sql import Connection, marks, micros

_AT_ONCE = 200


def due(connection: Connection, before: datetime) -> list[str]:
    """Give the plans to prune. One that is still read back, or still holds something at a provider, is kept."""
    query = f"""SELECT id FROM plans WHERE pruned = ? AND changed_at < ? AND NOT watched
        AND status NOT IN ({marks(len(UNFINISHED))}) AND id NOT IN (SELECT plan_id FROM handles) LIMIT {_AT_ONCE}"""
    return connection.column(query, False, micros(before), *UNFINISHED)


def prune(connection: Connection, before: datetime) -> None:
    if ids := due(connection, before):
        for table in ("intents", "rehearsals", "bodies", "secrets", "races", "fingerprints"):
            connection.run(f"DELETE FROM {table} WHERE plan_id IN ({marks(len(ids))})", *ids)
        for plan_id in ids:
            prompts.drop(connection, plan_id)
        connection.run(f"UPDATE plans SET pruned = ? WHERE id IN ({marks(len(ids))})", True, *ids)
