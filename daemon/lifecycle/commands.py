"""What people and agents can do to a plan. Each function is one transaction, so racing calls have one winner."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any

from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.intent import Intent, plan_id_for
from foreshow.contracts.plan.plan import UNFINISHED, Notice, Status
from foreshow.daemon.identity import revocation
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.rehearsal.rehearser import Rehearsal
from foreshow.daemon.store import decisions, grants, history, journal, plans, repeats, secrets, transitions
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

REISSUE = timedelta(minutes=10)
REVISION = Notice(code="revision_requested", message="A person has sent it back for the agent to revise.")


def visible(connection: Connection, caller: Caller, plan_id: str) -> Record:
    """Give a plan. A hidden one looks just like none at all, unless it follows a plan that this person can see."""
    record = plans.get(connection, plan_id)
    if record and caller.may_see(record):
        return record
    is_limited = caller.role != "agent" and caller.grant.accounts
    earlier = plans.get(connection, record.supersedes or record.undoes or "") if record and is_limited else None
    if record and earlier and caller.may_see(earlier):
        unable = revocation.unable(connection, record)
        able = listing([each for each in revocation.present(connection) if each.casefold() not in unable], 10)
        who = f"These approvers can see it: {able}" if able else "No approver can see it now"
        raise Refusal("not_found", f"The new plan, {plan_id}, tells of an account that is not yours. {who}.")
    hidden = ", or it tells of an account that is not yours and needs someone who has that" if is_limited else ""
    raise Refusal("not_found", f"There is no such plan{hidden}. `foreshow plans` lists them.")


def document_of(intent: Intent) -> bytes:
    return json.dumps(intent.model_dump(mode="json"), sort_keys=True, ensure_ascii=False).encode()


def new_record(
    ledger: Ledger, agent: str, intent: Intent, document: bytes, seed: str | None = None, **more: Any
) -> Record:
    plan_id, now = plan_id_for(seed or token_hex(16)), ledger.clock()
    return Record(
        id=plan_id,
        agent=agent,
        account=intent.steps[0].account,
        title=intent.title,
        status="rehearsing",
        created_at=now,
        changed_at=now,
        intent_digest=ledger.keyed_digest(document),
        lineage=plan_id,
        replaces=intent.replaces,
        accounts=history.lines(step.account for step in intent.steps)
        + history.further({each.account for each in intent.assertions} - {step.account for step in intent.steps}),
        **more,
    )


def propose(connection: Connection, record: Record, document: bytes, by: str | None = None) -> Record:
    """Store a new plan. If it succeeds another, `by` is whoever asked for that."""
    earlier = plans.with_key(connection, record.agent, record.idempotency_key) if record.idempotency_key else None
    if earlier and earlier.intent_digest != record.intent_digest:
        raise Refusal("idempotency_conflict", "That Idempotency-Key was used for another intent. Use a new key.")
    if earlier:
        return earlier
    if plans.get(connection, record.id):
        raise Refusal("idempotency_conflict", "That Plan-Seed has been used. Use a new, random one.")
    undos = plans.undos_of(connection, record.undoes) if record.undoes else []
    if under_way := next((each for each in undos if each.status in UNFINISHED), None):
        if record.supersedes:
            raise Refusal("wrong_status", f"Another undo is under way: see `foreshow show {under_way.id}`.")
        return under_way
    if plans.waiting(connection, record.agent) >= limits.WAITING_PLANS:
        problem = f"{record.agent} has {limits.WAITING_PLANS:,} plans waiting. Withdraw some, or wait for decisions."
        raise Refusal("too_many_waiting", problem)
    return _added(connection, record, document, by)


def _added(connection: Connection, record: Record, document: bytes | None, by: str | None = None) -> Record:
    if record.undoes and (undone := plans.get(connection, record.undoes)):  # an undo tells of all that the plan did
        record = record.model_copy(update={"accounts": grants.reaching(record, {*grants.reach_of(undone)})})
    plans.add(connection, record, document)
    if (edit := record.edits[-1] if record.edits else None) and edit.plan == record.supersedes:
        decisions.on_plan(connection, record, "edited", edit.by, record.created_at)
    elif record.supersedes:
        decisions.on_plan(connection, record, "corrected" if record.corrects else "renewed", by, record.created_at)
    else:
        decisions.on_plan(connection, record, "proposed", record.asked_by or record.agent, record.created_at)
    return record


def block(connection: Connection, record: Record, _document: bytes) -> Record:
    """Store a plan that is blocked from the start, and has no intent."""
    return _added(connection, record, None)


def propose_once(connection: Connection, record: Record, document: bytes) -> Record:
    """Propose with no idempotency key. The same intent gives the same plan while that lives, and a little longer."""
    if earlier := plans.newest_like(connection, record):
        earlier = _as_edited(connection, earlier)
        is_decided = earlier.status == "rejected" or not journal.is_empty(connection, earlier.id)
        is_recent = record.created_at - earlier.changed_at < REISSUE and not plans.undos_of(connection, earlier.id)
        is_recent = is_recent and not plans.may_be_reversed(connection, earlier)
        if earlier.status in UNFINISHED or (is_decided and is_recent):
            return earlier
    return propose(connection, record, document)


def _as_edited(connection: Connection, record: Record) -> Record:
    """Give the newest plan in a plan's lineage. After an edit, its intent is no longer the one that the agent gave."""
    newer = plans.get(connection, record.superseded_by) if record.superseded_by else None
    return _as_edited(connection, newer) if newer and newer.lineage == record.lineage else record


def succeed(
    connection: Connection, caller: Caller, plan_id: str, successor: Record, document: bytes, loosened: bool = False
) -> Record:
    """Store a plan's successor. A waiting plan can have one only if it is `loosened`, by a rule being lifted."""
    record = visible(connection, caller, plan_id)
    if record.superseded_by:
        return visible(connection, caller, record.superseded_by)
    if loosened and record.status == "awaiting_approval":
        return supersede(connection, caller, plan_id, successor, document)
    if caller.role == "agent" and any(each.code == REVISION.code for each in record.problems):
        raise Refusal("wrong_status", f"A person asked for changes. Propose a revision that `replaces` {plan_id}.")
    never_started = record.status == "failed" and journal.is_empty(connection, plan_id)
    if record.status not in ("expired", "stale", "blocked") and not never_started:
        problem = "A plan is rehearsed again only if it is expired, stale or blocked, or failed with nothing sent."
        raise Refusal("wrong_status", f"{problem} {_is(record)}")
    return _follow(connection, caller, record, successor, document)


def require_correctable(connection: Connection, caller: Caller, plan_id: str, now: datetime) -> Record:
    record = _waiting(connection, caller, plan_id, now, "awaiting_approval", "blocked")
    if record.superseded_by:
        raise not_waiting(record)
    return record


def supersede(connection: Connection, caller: Caller, plan_id: str, successor: Record, document: bytes) -> Record:
    record = require_correctable(connection, caller, plan_id, successor.created_at)
    transitions.move(connection, record, "superseded", successor.created_at, by=caller.name)
    return _follow(connection, caller, record, successor, document)


def ask_to_revise(connection: Connection, caller: Caller, plan_id: str, words: str, now: datetime) -> None:
    record = _waiting(connection, caller, plan_id, now, "awaiting_approval")
    transitions.move(connection, record, "blocked", now, by=caller.name, problems=(REVISION,), reason=words)


def _follow(connection: Connection, caller: Caller, record: Record, successor: Record, document: bytes) -> Record:
    return propose(connection, _linked(connection, record, successor), document, caller.name)


def _linked(connection: Connection, record: Record, successor: Record) -> Record:
    plans.change(connection, record, superseded_by=successor.id)
    inherited = {
        "supersedes": record.id,
        "lineage": record.lineage,
        "edits": (*record.edits, *successor.edits),
        "undoes": record.undoes,
        "asked_by": record.asked_by,
        "restored": record.restored,
    }
    return successor.model_copy(update=inherited)


def unmodelled(record: Record) -> str:
    """Give the operation with no preview that blocks this plan."""
    if record.status != "blocked" or record.problems[0].code != "not_modelled":
        raise Refusal("wrong_status", f"The plan is not blocked by an operation that has no preview. {_is(record)}")
    return record.problems[0].about[0]


def approvable(connection: Connection, caller: Caller, plan_id: str, shown: str, now: datetime) -> Record:
    """Give a plan as it waits for approval. One that a backup holds needs approving again, unless it had started."""
    record = _waiting(connection, caller, plan_id, now, "awaiting_approval", "held")
    if record.status == "held" and not (record.restored and journal.is_empty(connection, plan_id)):
        raise not_waiting(record)
    if plans.is_being_revised(connection, plan_id):
        raise Refusal("not_waiting", "Its agent has just proposed a revision of this plan. Look at it again shortly.")
    if shown != record.digest:
        raise Refusal(
            "digest_mismatch", "That is not this plan's digest. Read the plan again, and approve what it shows."
        )
    if record.status == "held":
        connection.run("DELETE FROM approvals WHERE plan_id = ?", plan_id)
        return transitions.move(connection, record, "awaiting_approval", now, problems=()) or record
    return record


def take_back(connection: Connection, caller: Caller, plan_id: str, now: datetime) -> None:
    """Remove the caller's approval of a plan that has not started. The plan then waits for approval again."""
    record = visible(connection, caller, plan_id)
    is_held = record.status == "held" and record.due_at and not record.restored
    if not (is_held or record.status == "awaiting_approval"):
        raise Refusal("not_waiting", f"It is too late to take the approval back. {_is(record)}")
    is_own = plans.remove_approval(connection, plan_id, caller.name)
    if is_held and not is_own:
        raise Refusal("forbidden", "You have not approved this plan. To stop it, reject it.")
    if is_own:
        decisions.on_plan(connection, record, "taken back", caller.name, now)
    if is_held:
        transitions.move(connection, record, "awaiting_approval", now, problems=(), due_at=None)


def end(connection: Connection, caller: Caller, plan_id: str, status: Status, reason: str, now: datetime) -> Record:
    """Reject or withdraw a plan. One that has sent something gets a receipt, and only an approver can end it."""
    record = _waiting(connection, caller, plan_id, now, "rehearsing", "awaiting_approval", "held")
    if record.status != "held" or journal.is_empty(connection, plan_id):
        transitions.move(connection, record, status, now, by=caller.name, reason=reason or None, problems=())
    elif status == "rejected":
        ended = {"reason": reason or f"Ended by {caller.name}.", "resume_at": None, "problems": ()}
        transitions.move(connection, record, "executing", now, **ended)
        decisions.on_plan(connection, record, "rejected", caller.name, now)
    else:
        raise Refusal("not_waiting", "The plan has started, so only an approver can end it.")
    return visible(connection, caller, plan_id)


def fail(connection: Connection, record: Record, status: Status, problems: Sequence[Notice], now: datetime) -> bool:
    """End a plan that has sent nothing, and record why. Gives false if something else changed it first."""
    return transitions.move(connection, record, status, now, problems=(*problems,)) is not None


def ask_again(connection: Connection, ledger: Ledger, record: Record) -> Record | None:
    """Store a successor for a plan that could not run at its time, unless its `not_after` has passed too."""
    intent = Intent.model_validate_json(document := plans.intent(connection, record.id))
    if intent.not_after and intent.not_after <= ledger.clock():
        return None
    successor = _linked(connection, record, new_record(ledger, record.agent, intent, document))
    return _added(connection, successor, document)


def keep_rehearsal(
    connection: Connection, record: Record, rehearsal: Rehearsal, now: datetime, **shown: Any
) -> Record | None:
    status: Status = "blocked" if rehearsal.problems else "awaiting_approval"
    if kept := transitions.move(connection, record, status, now, problems=(*rehearsal.problems,), **shown):
        plans.add_rehearsal(connection, record.id, rehearsal.document, rehearsal.bodies)
        secrets.add(connection, record.id, secrets.held_by(rehearsal.plan))
        repeats.add(connection, record.id, rehearsal.fingerprints)
    return kept


def expire(connection: Connection, now: datetime) -> list[str]:
    overdue = plans.overdue(connection, now)
    return [each.id for each in overdue if transitions.move(connection, each, "expired", now)]


def not_waiting(record: Record) -> Refusal:
    return Refusal("not_waiting", f"The plan is not waiting for a decision. {_is(record)}")


def _waiting(connection: Connection, caller: Caller, plan_id: str, now: datetime, *statuses: Status) -> Record:
    record = visible(connection, caller, plan_id)
    if record.status == "awaiting_approval" and record.expires_at and record.expires_at <= now:
        record = record.model_copy(update={"status": "expired"})
    if record.status not in statuses:
        raise not_waiting(record)
    return record


def _is(record: Record) -> str:
    advice = ""
    if record.superseded_by:
        advice = f" A newer plan took its place: see `foreshow show {record.superseded_by}`."
    elif record.status in ("expired", "stale"):
        advice = " Rehearse it again for a fresh preview."
    return f"Its status is {record.status.replace('_', ' ')}.{advice}"
