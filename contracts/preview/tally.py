"""Count money, people and deletions for caps. Nothing is subtracted, so a refund never frees part of a cap."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from math import ceil
from operator import not_

from pydantic import Field

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.clauses import Per
from foreshow.contracts.plan.effects import Effect, Money, Resource
from foreshow.contracts.plan.plan import Plan, PlannedStep

WINDOWS: dict[Per | None, timedelta] = {
    None: timedelta(days=1),
    "plan": timedelta(),
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "month": timedelta(days=30),
    "year": timedelta(days=365),
}
_WHEN = {"now": 0, "next_invoice": 1, "recurring": 2}
_IN_A_YEAR = {"hour": 8760, "day": 365, "week": 52, "month": 12, "year": 1}


class Tally(Model):
    """What one step counts towards caps."""

    account: str
    action: str
    operation: str
    money: dict[str, dict[str, int]]  # minor units, by currency and by the period of the cap that counts them
    by_direction: dict[str, dict[str, dict[str, int]]] = {}  # the same, for what goes `out` and what comes `in`
    people: tuple[str, ...]
    deletions: int
    lent: "Tally | None" = Field(None, exclude_if=not_)  # the part of all this that goes `through` another account

    @classmethod
    def of(cls, step: "PlannedStep | Tally", effects: Iterable[Effect]) -> "Tally":
        every = list(effects)
        lent = [each for each in every if "through" in each.facts]
        part = cls._of(step, str(lent[0].facts["through"]), lent, None) if lent else None
        return cls._of(step, step.account, every, part)

    def part(self, is_reached: Callable[["Tally"], bool]) -> "Tally | None":
        """Give what counts towards a cap that reaches only some accounts."""
        return next((each for each in (self, self.lent) if each and is_reached(each)), None)

    @classmethod
    def _of(cls, step: "PlannedStep | Tally", account: str, every: Sequence[Effect], lent: "Tally | None") -> "Tally":
        moving = [each for each in every if each.kind == "money" and moves(each)]
        return cls(
            account=account,
            action=step.action,
            operation=step.operation,
            money=_costs(moving),
            by_direction={way: _costs([e for e in moving if e.direction == way]) for way in ("out", "in") if moving},
            people=tuple(sorted({address for each in every for address in contacted(each)})),
            deletions=sum(deleted(each) for each in every if each.kind == "resource" and each.change == "delete"),
            lent=lent,
        )


class Shape(Model):
    """The outline of an approved plan, from which an envelope can be offered."""

    actions: tuple[str, ...]
    effects: tuple[str, ...]
    radius: int
    targets: tuple[str, ...]  # empty if it only creates things
    fields: tuple[str, ...]
    values: tuple[tuple[str, str], ...] | None = None  # None if the plan ran before these were recorded
    senders: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # "unread" and "flagged", if it touched such mail
    attachments: int | None = None  # how many, if the plan sent one mail and did nothing else


class Use(Model):
    """What one approved plan has used of its agent's caps."""

    at: datetime
    agent: str
    rules: tuple[str, ...]  # the rules that applied to it, and the envelope and exceptions that it used
    steps: dict[str, Tally]
    shape: Shape | None = None


def tallies(plan: Plan) -> dict[str, Tally]:
    return {step.id: Tally.of(step, step.effects) for step in plan.steps}


def contacted(effect: Effect) -> list[str]:
    """List the addresses that an effect contacts. Access for an address counts too, as with a forwarding filter."""
    if effect.kind == "message":
        return [each.address.lower() for each in effect.recipients]
    if effect.kind != "access" or effect.facts.get("change") == "revoke" or effect.facts.get("forwards") is False:
        return []
    return [effect.grantee.lower()] if re.fullmatch(r"[^@\s:]+@[^@\s]+", effect.grantee) else []


def headcount(effect: Effect) -> list[str]:
    """List the people whom an effect contacts. A list whose members are among them is not one more."""
    lists = effect.facts.get("lists")
    return [each for each in contacted(effect) if not (isinstance(lists, list) and each in lists)]


def deleted(effect: Resource) -> int:
    """Count an effect's deletions.

    Something that deletes later, such as a lifecycle setting, counts as at least one.
    """
    return effect.count or int("contents" not in effect.facts)


def moves(money: Money) -> bool:
    """Whether money changes hands. A saving or a cancelled income does not count."""
    return not money.facts.get("stops") and not (money.direction == "in" and "prices" in money.facts)


def _costs(moving: Sequence[Money]) -> dict[str, dict[str, int]]:
    currencies = {each.amount.currency for each in moving}
    return {currency: {per: cost(moving, currency, per) for per in WINDOWS if per} for currency in currencies}


def cost(effects: Iterable[Money], currency: str, per: Per | None) -> int:
    """Add up the effects in one currency, in minor units.

    With no period, this is the amount due now plus the next bill. With a period, it is the most that each step could
    cost in one such period.
    """
    steps: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for each in effects:
        if (amount := each.amount).currency == currency:
            times = _times(each.period or "", per) if each.when == "recurring" else 1
            steps[each.step][_WHEN[each.when]] += ceil(abs(amount.minor) * times)
    if per in (None, "plan"):
        return sum(now + max(next_invoice, recurring) for now, next_invoice, recurring in steps.values())
    return sum(map(max, steps.values()))


def _times(period: str, per: Per | None) -> Fraction:
    """Count how often a recurring bill falls within a cap's period. The result is at least one."""
    found = re.fullmatch(r"(?:([1-9]\d*) )?(hour|day|week|month|year)s?", period)
    count, unit = (int(found[1] or 1), found[2]) if found else (1, "day")
    return max(Fraction(1), Fraction(_IN_A_YEAR[unit], count * _IN_A_YEAR.get(per or "plan", _IN_A_YEAR[unit])))
