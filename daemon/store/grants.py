"""Storing what an agent may reach, and ending the plans that fall outside it."""

from collections.abc import Set
from datetime import datetime

from foreshow.contracts.plan.grant import Grant
from foreshow.daemon.store import history, journal, plans, standing, transitions
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

_WAITING = "agent = ? AND status IN ('rehearsing', 'awaiting_approval', 'held') AND asked_by IS NULL"


def put(connection: Connection, agent: str, grant: Grant, now: datetime) -> list[str]:
    """Store a grant, and withdraw the agent's plans that it no longer allows. Gives their ids.

    A plan that is held part of the way through is ended with a receipt, as if it had been rejected. One that is
    running is left to its judge, which stops it before its next step.
    """
    standing.put(connection, "grant", grant.model_dump_json(), agent.casefold())
    why = "Its agent was cut off." if grant.cut_off else "Its agent's limits were narrowed, and no longer allow it."
    # The newest go first, or a plan that waits for an older one would be blocked instead of withdrawn.
    ended = [each for each in plans.where(connection, f"{_WAITING} ORDER BY number DESC", agent) if bar(grant, each)]
    for record in ended:
        if journal.is_empty(connection, record.id):
            transitions.move(connection, record, "withdrawn", now, reason=why, problems=())
        else:
            transitions.move(connection, record, "executing", now, reason=why, problems=(), resume_at=None)
    return [each.id for each in ended]


def count_unfinished(connection: Connection, agent: str) -> int:
    return int(connection.value(f"SELECT count(*) FROM plans WHERE {_WAITING}", agent))


def bar(grant: Grant, record: Record) -> str | None:
    """Give the reason, if the grant does not allow the plan. An undo that a person asked for is theirs."""
    return None if record.asked_by else grant.bar(record.agent, accounts_of(record), to_change=True)


def accounts_of(record: Record) -> list[str]:
    return [record.account, *(each for each in record.accounts.split("\n") if each and each[0] != "\t")]


def reach_of(record: Record) -> list[str]:
    """Give the accounts that a person needs to see a plan: also those that it acts through or tells of."""
    return [record.account, *(each.removeprefix("\t") for each in record.accounts.split("\n") if each)]


def shows(grant: Grant, record: Record) -> bool:
    """Tell whether a person with this grant may see a plan."""
    return all(map(grant.opens, reach_of(record)))


def reaching(record: Record, names: Set[str]) -> str:
    """Give a new value for a plan's `accounts`, with these names added to those that a person needs to see it."""
    return record.accounts + history.further(names - {*reach_of(record)})


def would_hide(connection: Connection, plan_id: str, names: Set[str]) -> bool:
    """Tell whether a person who can see a plan lacks one of these accounts."""
    now, record = standing.read(connection), plans.get(connection, plan_id)
    people = (now.grant(name) for name, role in now.roles.values() if role != "agent")
    return any(record and shows(each, record) and not all(map(each.opens, names)) for each in people)


def extend_reach(connection: Connection, plan_id: str, names: Set[str]) -> None:
    if record := plans.get(connection, plan_id):
        plans.change(connection, record, accounts=reaching(record, names))
