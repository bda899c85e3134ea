"""Plans: their state, and the documents that belong to them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import orjson
from pydantic_core import to_json

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.edits import Edit
from foreshow.contracts.plan.plan import UNFINISHED, Notice, Status
from foreshow.contracts.plan.receipt import Approval
from foreshow.contracts.plan.verdict import Verdict
from foreshow.daemon.store.sql import Connection, instant, marks, micros


class Record(Model):
    """A row of `plans`."""

    id: str
    agent: str
    account: str  # of the first step
    title: str
    status: Status
    created_at: datetime
    changed_at: datetime
    intent_digest: str
    lineage: str  # the first of the plans that it succeeds, or itself
    idempotency_key: str | None = None
    allowed: tuple[str, ...] = ()
    supersedes: str | None = None
    superseded_by: str | None = None
    replaces: str | None = None  # as its intent asks. The swap is made once it has a preview that can be approved
    corrects: str | None = None
    edits: tuple[Edit, ...] = ()  # its own, and those of the plans that it succeeds
    undoes: str | None = None
    asked_by: str | None = None
    digest: str | None = None
    expires_at: datetime | None = None
    headline: str = ""
    warning_codes: tuple[str, ...] = ()
    problems: tuple[Notice, ...] = ()
    reason: str | None = None
    verdict: Verdict | None = None
    resume_at: int | None = None  # the step before which it was last held
    due_at: datetime | None = None  # while it is held for its time or for earlier plans, the soonest that it can run
    receipt_id: str | None = None
    watched: bool = False  # a step is unknown or pending, and is read again
    accounts: str = ""  # each name on a line of its own, after a tab if no step names it
    restored: bool = False  # it was unfinished in a backup, so it may have run since
    pruned: bool = False  # its intent, rehearsal and bodies have been dropped


_FIELDS = tuple(Record.model_fields)
_COLUMNS = ", ".join(_FIELDS)
_TIMES = ("created_at", "changed_at", "expires_at", "due_at")
_LISTS = ("allowed", "warning_codes", "problems", "verdict", "edits")

PRUNED = "Its bodies and snapshots were dropped, as `keep_bodies` in the config asks. Its receipt is kept."


def add(connection: Connection, record: Record, intent: bytes | None) -> None:
    connection.insert("plans", _stored(record.__dict__ | {"words": record.title.casefold()}))
    if intent is not None:
        connection.run("INSERT INTO intents VALUES (?, ?)", record.id, connection.cipher.encrypt(intent, record.id))


def change(connection: Connection, record: Record, **values: Any) -> Record:
    assert "status" not in values, "only `transitions.move` changes that"
    update(connection, values, "id = ?", record.id)
    return record.model_copy(update=values)


def get(connection: Connection, plan_id: str) -> Record | None:
    return next(iter(where(connection, "id = ?", plan_id)), None)


def progress(connection: Connection, plan_id: str) -> str | None:
    """Give the progress that the replica which has the plan last stored."""
    query = "SELECT progress FROM plans WHERE id = ? AND status IN ('rehearsing', 'executing')"
    return next(iter(connection.column(query, plan_id)), None)


def with_key(connection: Connection, agent: str, key: str) -> Record | None:
    return next(iter(where(connection, "agent = ? AND idempotency_key = ?", agent, key)), None)


def newest_like(connection: Connection, record: Record) -> Record | None:
    alike = where(connection, "intent_digest = ? ORDER BY number DESC", record.intent_digest)
    return next((each for each in alike if each.agent == record.agent), None)


def may_be_reversed(connection: Connection, record: Record) -> bool:
    """Tell whether the plan had a way back, and a later plan has run on its account."""
    checks = record.verdict.checks if record.verdict and record.receipt_id else ()
    query = "SELECT 1 FROM plans WHERE pruned = ? AND changed_at > ? AND account = ? AND receipt_id IS NOT NULL LIMIT 1"
    return any(each.name == "way_back" and each.passed for each in checks) and bool(
        connection.value(query, False, micros(record.changed_at), record.account)
    )


def came_after_successor(connection: Connection, plan_id: str, corrected: str) -> bool:
    """This goes by the order in which plans were stored, which stays right when the clock jumps."""
    query = """SELECT 1 FROM plans own, plans corrected JOIN plans successor ON successor.id = corrected.superseded_by
        WHERE own.id = ? AND corrected.id = ? AND own.number > successor.number"""
    return bool(connection.value(query, plan_id, corrected))


def with_status(connection: Connection, *statuses: Status) -> list[Record]:
    return where(connection, f"status IN ({marks(len(statuses))})", *statuses)


def states(connection: Connection, plan_ids: Sequence[str]) -> dict[str, tuple[Status, int]]:
    """Give each plan's status, and when it last changed."""
    query = f"SELECT id, status, changed_at FROM plans WHERE id IN ({marks(len(plan_ids))})"
    return {plan_id: (status, at) for plan_id, status, at in connection.rows(query, *plan_ids)}


def awaiting(connection: Connection, agent: str) -> list[Record]:
    """Give an agent's plans that wait for a person, for their time or for earlier plans."""
    return where(
        connection, "agent = ? AND (status = 'awaiting_approval' OR status = 'held' AND due_at IS NOT NULL)", agent
    )


def undos_of(connection: Connection, plan_id: str) -> list[Record]:
    """Give the undos that wait, run or have run, the oldest first."""
    undos = where(connection, "undoes = ? ORDER BY number", plan_id)
    return [each for each in undos if each.receipt_id or each.status in UNFINISHED]


def is_undone(connection: Connection, plan_id: str) -> bool:
    """Tell whether an undo of the plan has completed, and has not been undone in turn."""
    done = (each for each in undos_of(connection, plan_id) if each.status == "completed")
    return any(not is_undone(connection, each.id) for each in done)


def watched(connection: Connection) -> list[Record]:
    return where(connection, "watched = ?", True)


def overdue(connection: Connection, now: datetime) -> list[Record]:
    return where(connection, "status = 'awaiting_approval' AND expires_at <= ?", micros(now))


def due(connection: Connection, now: datetime) -> list[Record]:
    """Give the held plans whose time has come, and whose earlier plans have all completed."""
    is_free = "NOT EXISTS (SELECT 1 FROM awaits WHERE plan_id = plans.id)"
    return where(connection, f"status = 'held' AND due_at <= ? AND {is_free} ORDER BY due_at, number", micros(now))


def is_being_revised(connection: Connection, plan_id: str) -> bool:
    return bool(connection.value("SELECT 1 FROM plans WHERE status = 'rehearsing' AND replaces = ?", plan_id))


def waiting(connection: Connection, agent: str) -> int:
    query = "SELECT count(*) FROM plans WHERE agent = ? AND status IN ('rehearsing', 'awaiting_approval')"
    return int(connection.value(query, agent))


def add_rehearsal(connection: Connection, plan_id: str, document: bytes, bodies: Mapping[str, bytes]) -> None:
    connection.insert_large("rehearsals", {"plan_id": plan_id}, "document", [document], len(document))
    add_bodies(connection, plan_id, bodies)


def add_bodies(connection: Connection, plan_id: str, bodies: Mapping[str, bytes]) -> None:
    for digest, data in bodies.items():
        connection.run(
            "INSERT INTO bodies VALUES (?, ?, ?)",
            plan_id,
            digest,
            connection.cipher.encrypt(data, plan_id),
        )


def intent(connection: Connection, plan_id: str) -> bytes:
    document = connection.value("SELECT document FROM intents WHERE plan_id = ?", plan_id)
    if document is None and not connection.value("SELECT pruned FROM plans WHERE id = ?", plan_id):
        raise Refusal(
            "pruned", "What the agent asked for may have held a secret, and has been erased. Propose it anew."
        )
    return connection.cipher.decrypt(_kept(document), plan_id)


def rehearsal(connection: Connection, plan_id: str) -> bytes:
    return _kept(connection.value("SELECT document FROM rehearsals WHERE plan_id = ?", plan_id))


def body(connection: Connection, plan_id: str, digest: str) -> bytes | None:
    data: bytes | None = connection.value("SELECT data FROM bodies WHERE plan_id = ? AND digest = ?", plan_id, digest)
    return None if data is None else connection.cipher.decrypt(data, plan_id)


def add_approval(connection: Connection, plan_id: str, approval: Approval) -> None:
    upsert = """INSERT INTO approvals VALUES (?, ?, ?)
        ON CONFLICT (plan_id, approver) DO UPDATE SET document = excluded.document"""
    connection.run(upsert, plan_id, approval.approver, approval.model_dump_json())


def remove_approval(connection: Connection, plan_id: str, approver: str) -> bool:
    return bool(connection.run("DELETE FROM approvals WHERE plan_id = ? AND approver = ?", plan_id, approver).rowcount)


def approvals(connection: Connection, plan_id: str) -> tuple[Approval, ...]:
    texts = connection.column("SELECT document FROM approvals WHERE plan_id = ?", plan_id)
    return tuple(sorted(map(Approval.model_validate_json, texts), key=lambda each: each.at))


def where(connection: Connection, condition: str, *values: object) -> list[Record]:
    return [*map(_record, connection.rows(f"SELECT {_COLUMNS} FROM plans WHERE {condition}", *values))]


@lru_cache(maxsize=256)  # a plan under way is read again and again
def _record(row: tuple[Any, ...]) -> Record:
    fields = dict(zip(_FIELDS, row, strict=True))
    fields.update({name: instant(fields[name]) for name in _TIMES if fields[name] is not None})
    fields.update({name: orjson.loads(fields[name]) for name in _LISTS if fields[name] is not None})
    return Record.model_validate(fields)


def update(connection: Connection, values: dict[str, Any], condition: str, *given: object) -> bool:
    values = _stored(values)
    changes = ", ".join(f"{name} = ?" for name in values)
    return bool(connection.run(f"UPDATE plans SET {changes} WHERE {condition}", *values.values(), *given).rowcount)


def _stored(values: dict[str, Any]) -> dict[str, Any]:
    times = {name: micros(values[name]) for name in _TIMES if values.get(name) is not None}
    return values | times | {name: to_json(values[name]).decode() for name in _LISTS if values.get(name) is not None}


def _kept(document: bytes | None) -> bytes:
    if document is None:
        raise Refusal("pruned", f"The plan is too old for that. {PRUNED}")
    return document
