"""Money as a short timeline: now, the next invoice, and each period after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from foreshow.contracts.plan.effects import Amount, Effect, Money
from foreshow.contracts.plan.money import shown

_ORDER = ("now", "next_invoice", "recurring")
# The words for a sum that changes no bank balance when it is due, keyed by the fact that marks it.
_ON_PAPER = {"stops": "no longer comes in", "credit": "is credited towards later invoices", "invoiced": "is invoiced"}
_WAS_ON_PAPER = {"stops": "no longer coming in", "credit": "credited towards later invoices", "invoiced": "invoiced"}


@dataclass(frozen=True)
class Stop:
    """One point on the timeline: sums that are due together, in one direction and one currency."""

    effects: list[Money]

    @property
    def when(self) -> str:
        first, dates = self.effects[0], {str(each.facts.get("date") or "")[:10] for each in self.effects}
        if first.when != "next_invoice":
            return "Now" if first.when == "now" else f"Every {first.period or 'period'}"
        day = datetime.fromisoformat(dates.pop()) if len(dates) == 1 and all(dates) else None
        return f"Next invoice, {day.day} {day:%b %Y}" if day else "Next invoice"

    @property
    def way(self) -> str:
        first = self.effects[0]
        marked = (words for fact, words in _ON_PAPER.items() if first.facts.get(fact))
        return next(marked, "comes in" if first.direction == "in" else "goes out")

    @property
    def amount(self) -> str:
        total = Amount(minor=sum(each.amount.minor for each in self.effects), currency=self.effects[0].amount.currency)
        return ("about " if any(each.estimate for each in self.effects) else "") + shown(total)

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The labels and amounts that make up this sum, by customer if there are several."""
        if not self.effects[1:]:
            return lines(self.effects[0])
        return [
            line
            for each in self.effects
            for line in (
                (
                    str(each.facts.get("party") or each.summary) + Stop([each]).when.removeprefix(self.when),
                    shown(each.amount),
                ),
                *((f"· {label}", amount) for label, amount in lines(each)),
            )
        ]


def timeline(effects: Sequence[Effect]) -> list[Stop]:
    """Group the sums by when they are due. The result is empty if all are estimates, such as a server's cost."""
    return stops(effects) if any(each.kind == "money" and not each.estimate for each in effects) else []


def stops(effects: Sequence[Effect]) -> list[Stop]:
    sums = [each for each in effects if each.kind == "money"]
    alike: dict[object, list[Money]] = {}
    for each in sorted(sums, key=lambda each: _ORDER.index(each.when)):
        alike.setdefault((each.when, each.period, Stop([each]).way, each.amount.currency), []).append(each)
    return [*map(Stop, alike.values())]


def totals(observed: Sequence[Money]) -> list[tuple[str, str]]:
    """Total what receipts observed, for each currency and each kind of sum. Nothing is netted or converted."""
    alike: dict[tuple[str, str], list[Money]] = {}
    for each in sorted(observed, key=lambda each: (each.amount.currency, _ORDER.index(each.when))):
        alike.setdefault((each.amount.currency, _how(each)), []).append(each)
    return [(Stop(sums).amount, how) for (_, how), sums in alike.items()]


def _how(observed: Money) -> str:
    is_in, facts = observed.direction == "in", observed.facts
    if observed.when == "recurring":
        what = "less in costs" if is_in and "prices" in facts else "more coming in" if is_in else "more in costs"
        return f"{'less coming in' if facts.get('stops') else what}, every {observed.period or 'period'}"
    if said := next((words for fact, words in _WAS_ON_PAPER.items() if facts.get(fact)), None):
        return said
    if observed.when == "next_invoice":
        return f"{'added to' if is_in else 'taken off'} a later invoice"
    return "came in" if is_in else "went out"


def lines(effect: Effect) -> list[tuple[str, str]]:
    held = effect.facts.get("lines")
    return [
        (str(each["label"]), str(each["amount"]))
        for each in (held if isinstance(held, list) else ())
        if isinstance(each, dict)
    ]


def deeds(effects: Sequence[Effect]) -> Iterator[str]:
    """Word the payments for the Approve button. If nothing is due now, name the first that is due."""
    due = [each for each in timeline(effects) if not each.effects[0].facts.get("stops")]
    for stop in (each for each in due if each.effects[0].when == due[0].effects[0].when):
        first = stop.effects[0]
        verb = (
            "credit"
            if first.facts.get("credit")
            else "invoice"
            if first.facts.get("invoiced")
            else (
                "charge"
                if first.direction == "in"
                else "refund"
                if all("payment" in e.facts for e in stop.effects)
                else "pay"
            )
        )
        yield f"{verb} {stop.amount}" if first.when == "now" else f"bill {stop.amount} later"
    yield from (
        f"then {e.amount} {e.when.lower()}"
        for e in due[1:]
        if e.effects[0].when == "recurring" != due[0].effects[0].when
    )
