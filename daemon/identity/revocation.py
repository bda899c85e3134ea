"""Revoking tokens and passkeys, and withdrawing the sessions and approvals that came from them."""

from collections.abc import Collection
from datetime import datetime

from foreshow.contracts.plan.passkeys import Passkey
from foreshow.daemon.store import decisions, grants, history, journal, plans, standing, transitions
from foreshow.daemon.store.sql import Connection, marks

ID_LENGTH = 12  # a token's id is the start of its hash


def unrevoked(connection: Connection) -> list[Passkey]:
    passkeys = map(Passkey.model_validate_json, connection.column("SELECT document FROM passkeys"))
    return [each for each in passkeys if not each.revoked_at]


def present(connection: Connection) -> dict[str, str]:
    """Give the role of each person who has not left: the provider vouches for them, or they have a credential."""
    now = standing.read(connection)
    holders = {*(each.name for each in now.tokens.values()), *(each.approver for each in unrevoked(connection))}
    return {
        name: role
        for key, (name, role) in sorted(now.roles.items())
        if role != "agent" and (now.members[key].vouched_until if key in now.members else name in holders)
    }


def unable(connection: Connection, record: plans.Record) -> set[str]:
    """Give the known names, case-folded, that cannot approve a plan. They have left, or lack the role or an account."""
    now = standing.read(connection)
    approvers = (name for name, role in present(connection).items() if role == "approver")
    return now.roles.keys() - {each.casefold() for each in approvers if grants.shows(now.grant(each), record)}


def revoke_tokens(
    connection: Connection, ids: Collection[str], names: Collection[str], now: datetime, by: str | None = None
) -> list[str]:
    """Revoke tokens, and the passkeys that were added with them.

    An agent that has no token left is cut off, and the ids of its withdrawn plans are given.
    """
    for hashed, token in standing.read(connection).tokens.items():
        if hashed[:ID_LENGTH] in ids:
            decisions.note(connection, "token", "revoked", by, token.name, now, {"id": hashed[:ID_LENGTH]})
            standing.mark(connection, "expired", token.name.casefold(), None)
    forget(connection, [*ids, *revoke_resting(connection, ids, now)], names, now)
    left, withdrawn = standing.read(connection), []
    for agent in {*history.agents(connection)} & {*names} - {each.name for each in left.tokens.values()}:
        withdrawn += grants.put(connection, agent, left.grant(agent).model_copy(update={"cut_off": True}), now)
    return withdrawn


def revoke_resting(connection: Connection, ids: Collection[str], now: datetime) -> list[str]:
    """Revoke the passkeys that were added with these tokens, and give their ids."""
    resting = [each for each in unrevoked(connection) if each.rests_on in ids]
    for each in resting:
        mark_revoked(connection, each, now)
    return [each.id for each in resting]


def revoke_all(connection: Connection, name: str, now: datetime) -> None:
    """Revoke every token and passkey of a person."""
    tokens = [hashed[:ID_LENGTH] for hashed, each in standing.read(connection).tokens.items() if each.name == name]
    revoke_tokens(connection, tokens, [name], now)
    for each in unrevoked(connection):
        if each.approver == name:
            mark_revoked(connection, each, now)
            forget(connection, [each.id], [], now)


def mark_revoked(connection: Connection, passkey: Passkey, now: datetime, by: str | None = None) -> None:
    decisions.note(connection, "passkey", "revoked", by, passkey.id, now, {"approver": passkey.approver})
    document = passkey.model_copy(update={"revoked_at": now}).model_dump_json()
    connection.run("UPDATE passkeys SET document = ? WHERE id = ?", document, passkey.id)


def forget(connection: Connection, ids: Collection[str], names: Collection[str], now: datetime) -> None:
    """Delete the tokens or passkey sessions that begin with these ids, and all that was issued through them.

    They may have been stolen, so their owners' approvals are withdrawn from plans that wait, or are held unstarted.
    """
    for each in ids:
        connection.run("DELETE FROM credentials WHERE substr(token, 1, ?) = ?", len(each), each)
    for held in plans.with_status(connection, "held"):
        is_theirs = any(each.approver in names for each in plans.approvals(connection, held.id))
        if is_theirs and not held.restored and journal.is_empty(connection, held.id):
            transitions.move(connection, held, "awaiting_approval", now, problems=())
    waiting = "SELECT id FROM plans WHERE status = 'awaiting_approval'"
    theirs = f"FROM approvals WHERE approver IN ({marks(len(names))}) AND plan_id IN ({waiting})"
    for plan_id, name in connection.rows(f"SELECT plan_id, approver {theirs}", *names):
        decisions.note(connection, "plan", "approval withdrawn", None, plan_id, now, {"approver": name})
    connection.run(f"DELETE {theirs}", *names)
    standing.revise(connection)
