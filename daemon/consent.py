"""What people and agents can do to a plan. Each function is one transaction, so racing calls have one winner."""

import secrets
from datetime import datetime

from sqlalchemy import Connection

from foreshow.contracts import limits
from foreshow.contracts.canonical import digest
from foreshow.contracts.errors import Refusal
from foreshow.contracts.intent import Intent
from foreshow.contracts.plan import Status
from foreshow.contracts.receipt import Approval
from foreshow.daemon.access import Caller
from foreshow.daemon.store import journal, plans
from foreshow.daemon.store.plans import Record


def visible(connection: Connection, caller: Caller, plan_id: str) -> Record:
    record = plans.get(connection, plan_id)
    # Another agent's plan looks just like none at all.
    if record is None or not caller.may_see(record.agent):
        raise Refusal("not_found", "There is no such plan. `foreshow plans` lists them.")
    return record


def new_record(agent: str, intent: Intent, document: bytes, now: datetime, key: str | None = None) -> Record:
    return Record(
        id="plan_" + secrets.token_hex(10),
        agent=agent,
        account=intent.steps[0].account,
        title=intent.title,
        status="rehearsing",
        created_at=now,
        changed_at=now,
        intent_digest=digest(document),
        idempotency_key=key,
    )


def propose(connection: Connection, record: Record, document: bytes) -> Record:
    earlier = plans.with_key(connection, record.agent, record.idempotency_key) if record.idempotency_key else None
    if earlier and earlier.intent_digest != record.intent_digest:
        raise Refusal("idempotency_conflict", "That Idempotency-Key was used for another intent. Use a new key.")
    if earlier:
        return earlier
    if plans.waiting(connection, record.agent) >= limits.WAITING_PLANS:
        problem = f"{record.agent} has {limits.WAITING_PLANS:,} plans waiting. Withdraw some, or wait for decisions."
        raise Refusal("too_many_waiting", problem)
    plans.add(connection, record, document)
    return record


def succeed(connection: Connection, caller: Caller, plan_id: str, successor: Record, document: bytes) -> Record:
    record = visible(connection, caller, plan_id)
    if record.superseded_by:
        return visible(connection, caller, record.superseded_by)
    never_started = record.status == "failed" and journal.is_empty(connection, plan_id)
    if record.status not in ("expired", "stale", "blocked") and not never_started:
        problem = "A plan is rehearsed again only if it is expired, stale or blocked, or failed with nothing sent."
        raise Refusal("wrong_status", f"{problem} {_is(record)}")
    plans.change(connection, plan_id, superseded_by=successor.id)
    return propose(connection, successor.model_copy(update={"supersedes": plan_id}), document)


def unmodelled(record: Record) -> str:
    """The operation with no preview that blocks this plan."""
    if record.status != "blocked" or record.problems[0].code != "not_modelled":
        raise Refusal("wrong_status", f"The plan is not blocked by an operation that has no preview. {_is(record)}")
    return record.problems[0].about[0]


def approve(connection: Connection, caller: Caller, plan_id: str, shown: str, now: datetime) -> Record:
    record = _waiting(connection, caller, plan_id, now, "awaiting_approval")
    if shown != record.digest:
        raise Refusal(
            "digest_mismatch", "That is not this plan's digest. Read the plan again, and approve what it shows."
        )
    plans.add_approval(
        connection, plan_id, Approval(approver=caller.name, digest=shown, at=now, authenticated_by=caller.by)
    )
    plans.move(connection, plan_id, record.status, "executing", now)
    return visible(connection, caller, plan_id)


def end(connection: Connection, caller: Caller, plan_id: str, status: Status, reason: str, now: datetime) -> None:
    record = _waiting(connection, caller, plan_id, now, "rehearsing", "awaiting_approval")
    plans.move(connection, plan_id, record.status, status, now, reason=reason or None)


def expire(connection: Connection, now: datetime) -> list[str]:
    overdue = plans.overdue(connection, now)
    return [each.id for each in overdue if plans.move(connection, each.id, "awaiting_approval", "expired", now)]


def _waiting(connection: Connection, caller: Caller, plan_id: str, now: datetime, *statuses: Status) -> Record:
    record = visible(connection, caller, plan_id)
    if record.status == "awaiting_approval" and record.expires_at and record.expires_at <= now:
        record = record.model_copy(update={"status": "expired"})
    if record.status not in statuses:
        raise Refusal("not_waiting", f"The plan is not waiting for a decision. {_is(record)}")
    return record


def _is(record: Record) -> str:
    advice = ""
    if record.superseded_by:
        advice = f" Its successor is {record.superseded_by}."
    elif record.status in ("expired", "stale"):
        advice = " Rehearse it again for a fresh preview."
    return f"Its status is {record.status}.{advice}"
