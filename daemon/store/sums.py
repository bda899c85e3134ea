"""The money that each plan's newest receipt observed, kept apart so that it can be searched and totalled."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import ceil

from foreshow.contracts.plan.effects import Money
from foreshow.contracts.plan.money import exponents
from foreshow.contracts.plan.receipt import Receipt
from foreshow.daemon.store.sql import Connection

_NOT_REAL = ("test", "emulated", "shadow")


def put(connection: Connection, receipt: Receipt) -> None:
    if receipt.settles:
        connection.run("DELETE FROM sums WHERE plan_id = ?", receipt.plan)
    found = ((step, each) for step in receipt.steps for each in step.observed if each.kind == "money")
    for place, (step, each) in enumerate(found):
        row = each.amount.currency, each.direction, each.amount.minor, step.mode not in _NOT_REAL
        connection.run(
            "INSERT INTO sums VALUES (?, ?, ?, ?, ?, ?, ?)", receipt.plan, place, *row, each.model_dump_json()
        )


def of_plans(connection: Connection, condition: str, values: Sequence[object]) -> Iterator[tuple[str, bool, Money]]:
    """Yield the sums of the plans that meet a condition, each with its plan's id and whether it was real money."""
    query = f"SELECT plan_id, is_real, document FROM sums JOIN plans ON id = plan_id WHERE {condition}"
    for plan_id, is_real, text in connection.rows(query, *values):
        yield plan_id, bool(is_real), Money.model_validate_json(text)


def moving(connection: Connection, direction: str, at_least: Decimal | None) -> tuple[str, list[object]]:
    """Give a condition on `plans`, and its values: that a plan's sums one way come to this much in some currency."""
    currencies = connection.column("SELECT DISTINCT currency FROM sums")
    least = [(each, ceil((at_least or Decimal()).scaleb(exponents().get(each, 2)))) for each in currencies]
    enough = " OR ".join("(currency = ? AND sum(minor) >= ?)" for _ in least) or "FALSE"
    query = (
        f"SELECT plan_id FROM sums WHERE ? IN ('any', direction) GROUP BY plan_id, currency, direction HAVING {enough}"
    )
    return f"id IN ({query})", [direction, *(each for pair in least for each in pair)]
