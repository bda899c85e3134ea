"""Reads, decisions and plans that ran, in one order. Reads are kept for a time, and the rest for as long as the log."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from foreshow.contracts.api import Activity, ReceiptSummary
from foreshow.contracts.plan.receipt import ending
from foreshow.daemon.store import history
from foreshow.daemon.store.sql import Connection, instant, marks, micros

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


def add_decision(
    connection: Connection, action: str, by: str | None, subject: str, at: datetime, details: Mapping[str, Any]
) -> None:
    row = {"type": "decision", "at": micros(at), "action": action, "actor": by, "subject": subject}
    about = {
        "agent": details.get("agent") or (subject if action.startswith("agent.") else ""),
        "account": details.get("account"),
    }
    plan = subject if subject.startswith("plan_") else None
    connection.insert(
        "activity", row | about | {"outcome": details.get("because") or action.partition(".")[2], "plan_id": plan}
    )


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


class Sought(NamedTuple):
    agent: str | None = None
    types: Sequence[str] = ()
    before: int | None = None
    after: int | None = None  # with this, the oldest comes first
    accounts: Sequence[str] | None = None


def find(connection: Connection, sought: Sought, most: int) -> list[Activity]:
    given = {"activity.agent = ?": sought.agent, "number < ?": sought.before, "number > ?": sought.after}
    conditions: list[tuple[str, Sequence[object]]] = [(text, [e]) for text, e in given.items() if e is not None]
    if sought.types:
        conditions.append((f"type IN ({marks(len(sought.types))})", sought.types))
    if sought.accounts is not None:
        own, values = history.within(sought.accounts)
        planned = f"EXISTS (SELECT 1 FROM plans WHERE plans.id = activity.plan_id AND {own})"
        plain = f"activity.plan_id IS NULL AND (account IN ({marks(len(sought.accounts))}) OR action LIKE ?)"
        conditions.append((f"({planned} OR ({plain}))", [*values, *sought.accounts, "halt.%"]))
    query = f"""SELECT number, type, at, agent, account, action, outcome, asked, items, times, activity.plan_id,
        summary, actor, subject FROM activity LEFT JOIN receipts ON receipts.id = receipt_id
        WHERE {" AND ".join(text for text, _ in conditions) or "TRUE"}
        ORDER BY number {"DESC" if sought.after is None else "ASC"} LIMIT ?"""
    rows = connection.rows(query, *(value for _, values in conditions for value in values), most)
    return [_item(connection, row) for row in rows]


def last_number(connection: Connection) -> int:
    return int(connection.value("SELECT max(number) FROM activity") or 0)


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
    number, kind, at, agent, account, action, outcome, asked, items, times, plan_id, summary, by, subject = row
    shared = {"id": str(number), "type": kind, "agent": agent or None, "plan": plan_id, "by": by, "subject": subject}
    if summary:
        receipt = ReceiptSummary.model_validate_json(summary)
        first = {"account": receipt.steps[0].account, "action": receipt.steps[0].action}
        did = {"outcome": ending(receipt.steps), "receipt": receipt.id, "headline": receipt.headline}
        return Activity.model_validate(shared | first | did | {"at": receipt.issued_at})
    read = {"account": account, "action": action, "outcome": outcome, "items": items, "times": times}
    text = connection.cipher.decrypt(asked, _CONTEXT).decode() if asked else None
    return Activity.model_validate(shared | read | {"at": instant(at), "asked": text})
