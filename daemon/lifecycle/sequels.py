"""A new plan's ties: to time, to its agent's earlier plans, and to the prompts that led to it."""

from collections.abc import Callable
from datetime import datetime

from foreshow.contracts.base.errors import FieldError, Refusal, malformed
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, Status
from foreshow.contracts.plan.timing import HORIZON
from foreshow.daemon.store import awaits, journal, plans, prompts, transitions
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

Add = Callable[[Connection, Record, bytes], Record]

_REPLACEABLE: tuple[Status, ...] = ("rehearsing", "awaiting_approval", "blocked", "held")


def checked(add: Add, intent: Intent) -> Add:
    """Wrap the command that stores a proposal, so that it refuses ties that cannot hold, and keeps its prompts."""

    def write(connection: Connection, record: Record, document: bytes) -> Record:
        if (stored := add(connection, record, document)).id != record.id:
            return stored  # the call was a repeat, and all this was checked the first time
        _require_times(intent, record.created_at)
        prompts.attach(connection, record.lineage, record.agent, intent.asked, record.created_at)
        earlier = [_own(connection, record, each, f"after.{place}") for place, each in enumerate(intent.after)]
        if not intent.replaces:
            return stored
        old = _own(connection, record, intent.replaces, "replaces")
        if why := _too_late(connection, old):
            raise Refusal("not_waiting", f"Nothing was replaced or proposed. {why}")
        if old.status not in _REPLACEABLE:
            raise Refusal(
                "not_waiting", f"{old.id} is {old.status}, and will not run. Propose this without `replaces`."
            )
        for each in earlier:
            if old.id in {each.id, *awaits.all_before(connection, each.id)}:
                problem = f"makes a loop: {each.id} could never complete once {old.id} is replaced."
                raise _bad("after", f"{problem} Leave it out.")
        return stored

    return write


def swap(connection: Connection, revision: Record, now: datetime) -> Record:
    """Put a revision that has just been rehearsed in the place of the old plan, or block it if that is too late.

    The old plan may itself be a revision that never took its place. Then the plan that it was to replace goes too.
    """
    olds, lineages, plan_id = list[Record](), {revision.lineage}, revision.replaces
    while plan_id and (old := plans.get(connection, plan_id)):
        if old.superseded_by and (newer := plans.get(connection, old.superseded_by)) and newer.lineage in lineages:
            break
        if why := _too_late(connection, old):
            problems = (Notice(code="not_replaced", message=why, about=(old.id,)),)
            return transitions.move(connection, revision, "blocked", now, problems=problems) or revision
        olds.append(old)
        lineages.add(old.lineage)
        plan_id = old.replaces
    for old in olds:
        if old.status in _REPLACEABLE:
            transitions.move(connection, old, "superseded", now, superseded_by=revision.id, problems=())
        else:
            plans.change(connection, old, superseded_by=revision.id)
    if not olds:
        return revision
    is_restored = any(each.restored for each in (revision, *olds))
    return plans.change(connection, revision, supersedes=revision.supersedes or olds[0].id, restored=is_restored)


def _too_late(connection: Connection, old: Record) -> str | None:
    """Give the reason, if the old plan or a successor of it might run as well as a revision."""
    if old.superseded_by:
        return f"{old.id} has been replaced already. To revise it, replace {old.superseded_by}."
    may_have_run = old.status == "executing" or (old.status == "held" and old.restored)
    if may_have_run or old.receipt_id or not journal.is_empty(connection, old.id):
        return f"{old.id} has started. See what it did, and then propose what is left without `replaces`."
    return None


def _require_times(intent: Intent, now: datetime) -> None:
    if intent.not_after and intent.not_after <= now:
        raise _bad("not_after", "has passed. Give a later time, or none.")
    if not intent.not_before:
        return
    if intent.not_before <= now:
        raise _bad("not_before", f"has passed: it is now {now:%Y-%m-%dT%H:%MZ}. Give a later time, or none.")
    if intent.not_before > now + HORIZON:
        raise _bad("not_before", f"is more than {HORIZON.days} days away. Propose it nearer the time.")
    if intent.not_after and intent.not_after <= intent.not_before:
        raise _bad("not_after", "is not later than `not_before`, so the plan could never run. Correct one of them.")


def _own(connection: Connection, record: Record, plan_id: str, field: str) -> Record:
    # Another agent's plan looks just like none at all.
    if (found := plans.get(connection, plan_id)) is None or found.agent != record.agent:
        raise _bad(field, f"you have no plan {brief(plan_id)!r}. Give an id that an earlier proposal returned.")
    return found


def _bad(field: str, message: str) -> Refusal:
    return malformed(FieldError(field=field, message=message))
