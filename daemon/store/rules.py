"""The rules that approvers have made. `standing` holds those that have not been lifted."""

import json
from collections.abc import Sequence
from datetime import datetime

from foreshow.contracts.plan.contract import Rule
from foreshow.daemon.store import standing
from foreshow.daemon.store.sql import Connection, marks, micros
from foreshow.daemon.store.standing import StoredRule


def add(connection: Connection, stored: StoredRule) -> None:
    rule = stored.rule
    row = {"id": rule.id, "agent": rule.agent, "ends_at": _end(rule), "document": rule.model_dump_json()}
    connection.insert(
        "rules", {**row, "lineage": stored.lineage, "marks": json.dumps([*stored.marks]), "lifted": False}
    )
    standing.revise(connection)


def widen(connection: Connection, rule: Rule) -> None:
    query = "UPDATE rules SET agent = ?, ends_at = ?, document = ? WHERE id = ?"
    connection.run(query, rule.agent, _end(rule), rule.model_dump_json(), rule.id)
    standing.revise(connection)


def lift(connection: Connection, rule_id: str) -> Rule | None:
    """Give the rule, or None if there is none or it had been lifted already."""
    if not connection.run("UPDATE rules SET lifted = ? WHERE id = ? AND NOT lifted", True, rule_id).rowcount:
        return None
    standing.revise(connection)
    return Rule.model_validate_json(connection.value("SELECT document FROM rules WHERE id = ?", rule_id))


def any_lifted(connection: Connection, ids: Sequence[str]) -> bool:
    return bool(connection.value(f"SELECT 1 FROM rules WHERE lifted AND id IN ({marks(len(ids))}) LIMIT 1", *ids))


def listed(connection: Connection, now: datetime, also: Sequence[str]) -> list[tuple[Rule, bool]]:
    """Give the rules in force and those with these ids, the newest first, each with whether it has been lifted."""
    query = f"""SELECT document, lifted FROM rules
        WHERE NOT lifted AND (ends_at IS NULL OR ends_at > ?) OR id IN ({marks(len(also))}) ORDER BY number DESC"""
    return [
        (Rule.model_validate_json(text), bool(lifted)) for text, lifted in connection.rows(query, micros(now), *also)
    ]


def _end(rule: Rule) -> int | None:
    return micros(rule.ends_at) if rule.ends_at else None
