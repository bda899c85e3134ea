"""What agents have read and done, in one order. Reads are kept for a time, and plans for as long as their receipts."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from foreshow.contracts.api import Activity, ReceiptSummary
from foreshow.contracts.plan.receipt import ending
from foreshow.daemon.store.sql import Connection, instant, micros

KEEP_READS = timedelta(days=90)
READS_IN_FULL = 10_000  # for each agent

_DAY = 86_400_000_000  # microseconds
_CONTEXT = "activity"
_EXPIRED = "SELECT number FROM activity WHERE type IN ('read', 'reads') AND at < ? LIMIT 5000"


def add_read(connection: Connection, read: Activity) -> None:
    """What was asked is encrypted, as an intent is."""
    row = {name: getattr(read, name) for name in ("type", "agent", "account", "action", "outcome", "items")}
    asked = connection.cipher.encrypt(read.asked.encode(errors="replace"), _CONTEXT) if read.asked else None
    connection.insert("activity", row | {"at": micros(read.at), "asked": asked, "plan_id": read.plan})


def add_receipt(connection: Connection, summary: ReceiptSummary) -> None:
    insert = """INSERT INTO activity (type, at, agent, plan_id, receipt_id)
        VALUES ('plan', ?, (SELECT agent FROM plans WHERE id = ?), ?, ?)"""
    connection.run(insert, micros(summary.issued_at), summary.plan, summary.plan, summary.id)


def fold(connection: Connection, agent: str) -> None:
    """Replace an agent's oldest reads with a count for each day, account, action and outcome.

    If they were dropped instead, an agent could hide a read by making many more.
    """
    own = "FROM activity WHERE agent = ? AND type = 'read'"
    last = connection.value(f"SELECT number {own} ORDER BY number DESC LIMIT 1 OFFSET ?", agent, READS_IN_FULL)
    if last is None:
        return
    groups: dict[tuple[Any, ...], list[tuple[int, int, int]]] = defaultdict(list)
    query = f"SELECT number, at, items, account, action, outcome {own} AND number <= ? ORDER BY number"
    for number, at, items, *sort in connection.rows(query, agent, last):
        groups[at - at % _DAY, *sort].append((number, at, items or 0))
    connection.run(f"DELETE {own} AND number <= ?", agent, last)
    add = """UPDATE activity SET times = times + ?, items = items + ? WHERE agent = ? AND type = 'reads'
        AND at >= ? AND at < ? AND coalesce(account, '') = ? AND coalesce(action, '') = ? AND outcome = ?"""
    for (day, account, action, outcome), reads in groups.items():
        counts = {"times": len(reads), "items": sum(items for *_, items in reads)}
        sort = [account or "", action or "", outcome]
        if not connection.run(add, *counts.values(), agent, day, day + _DAY, *sort).rowcount:
            row = {"number": reads[0][0], "type": "reads", "at": reads[0][1], "agent": agent}
            connection.insert("activity", row | counts | {"account": account, "action": action, "outcome": outcome})


def has_expired(connection: Connection, now: datetime) -> bool:
    return connection.value(_EXPIRED, micros(now - KEEP_READS)) is not None


def expire(connection: Connection, now: datetime) -> None:
    connection.run(f"DELETE FROM activity WHERE number IN ({_EXPIRED})", micros(now - KEEP_READS))


def newest(
    connection: Connection, agent: str | None, kind: str | None, before: int | None, most: int
) -> list[Activity]:
    given = {"agent = ?": agent, "number < ?": before}
    conditions = {text: value for text, value in given.items() if value is not None}
    kinds = {None: "TRUE", "read": "type IN ('read', 'reads')", "plan": "type = 'plan'"}[kind]
    query = f"""SELECT number, type, at, agent, account, action, outcome, asked, items, times, activity.plan_id, summary
        FROM activity LEFT JOIN receipts ON receipts.id = receipt_id
        WHERE {" AND ".join([kinds, *conditions])} ORDER BY number DESC LIMIT ?"""
    return [_item(connection, row) for row in connection.rows(query, *conditions.values(), most)]


def last_use(connection: Connection, agent: str) -> datetime | None:
    """Give the time of an agent's newest read or proposal."""
    queries = (
        "SELECT at FROM activity WHERE agent = ? AND type = 'read' ORDER BY number DESC LIMIT 1",
        "SELECT max(created_at) FROM plans WHERE agent = ? AND asked_by IS NULL AND supersedes IS NULL",
    )
    times = [at for query in queries if (at := connection.value(query, agent))]
    return instant(max(times)) if times else None


def counts(connection: Connection, agent: str) -> tuple[int, int]:
    """Give the number of an agent's reads that are on record, and of its plans that ran."""
    reads = connection.value("SELECT sum(times) FROM activity WHERE agent = ? AND type IN ('read', 'reads')", agent)
    ran = connection.value("SELECT count(DISTINCT plan_id) FROM activity WHERE agent = ? AND type = 'plan'", agent)
    return int(reads or 0), int(ran)


def _item(connection: Connection, row: tuple[Any, ...]) -> Activity:
    number, kind, at, agent, account, action, outcome, asked, items, times, plan_id, summary = row
    shared = {"id": str(number), "type": kind, "agent": agent, "plan": plan_id}
    if summary:
        receipt = ReceiptSummary.model_validate_json(summary)
        first = {"account": receipt.steps[0].account, "action": receipt.steps[0].action}
        did = {"outcome": ending(receipt.steps), "receipt": receipt.id, "headline": receipt.headline}
        return Activity.model_validate(shared | first | did | {"at": receipt.issued_at})
    read = {"account": account, "action": action, "outcome": outcome, "items": items, "times": times}
    text = connection.cipher.decrypt(asked, _CONTEXT).decode() if asked else None
    return Activity.model_validate(shared | read | {"at": instant(at), "asked": text})
