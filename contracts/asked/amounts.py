"""Check the sums and numbers in a request against a deed's."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from foreshow.contracts.asked import people, titles
from foreshow.contracts.asked.asks import Ask, Said
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.world import World
from foreshow.contracts.base.text import brief, in_quotes, listing
from foreshow.contracts.english import quantities
from foreshow.contracts.plan.effects import Amount, Money
from foreshow.contracts.plan.money import shown, value_of

_CEILING = "under|below|less than|no more than|up to|at most|max(?:imum)?|budget|within|cheaper than"
_FLOOR = "more than|over|above|exceed|at least"  # after "don't", these set a ceiling too
_ROUGHLY, _SHARE = (
    ("about", "around", "roughly", "approximately"),
    r"%|\b(?:half|third|quarter|percent|rest|minus|less)\b",
)
# A number can be given in other units than the provider's: minutes to seconds, years to days, GB to MB.
_FACTORS = (1, 7, 24, 30, 31, 60, 365, 366, 1000, 1024, 3600, 86400, 604800, 2**20, 2**30)


def of_money(ask: Ask, deed: Deed, alike: Sequence[Deed], spared: Sequence[Ask]) -> Iterator[str]:
    """Check a payment. `alike` are the plan's payments in the same direction."""
    own = deed.effect
    if own.kind != "money" or deed.act not in ("pay", "collect"):
        return
    currency = own.amount.currency
    amounts = (each.effect.amount for each in alike if each.effect.kind == "money")
    total = Amount(minor=sum(each.minor for each in amounts if each.currency == currency), currency=currency)
    limits = [*_sums_after(_CEILING, ask), *(limit for each in spared for limit in _sums_after(_FLOOR, each))]
    counted = own.amount if re.search(r"\b(?:each|per|apiece)\b", ask.text) else total
    if over := next((e for e in limits if _is_in(e.value, currency) and value_of(counted) > e.value.value), None):
        yield f"You said no more than {over.words}. This comes to {shown(counted)}."
        return
    sums = [each for each in ask.said("MONEY") if each not in (*limits, *_sums_after(_FLOOR, ask))]
    if not sums or any(each.value.is_ambiguous for each in sums) or re.search(_SHARE, ask.text):
        return
    names = people.whose(ask, deed)
    if len(names) == len(sums) > 1 and deed.old:  # "Kim $20 and Raj $30"
        sums = [each for name, each in zip(names, sums, strict=True) if people.has(deed.old, name)] or sums
    if not any(_is_in(each.value, currency) and _fits(each, own, value_of(total), ask, deed) for each in sums):
        yield f"You said {listing([each.words for each in sums], 3, ' or ')}. This is for {shown(own.amount)}."


def _sums_after(lead: str, ask: Ask) -> list[Said]:
    return [each for each in ask.said("MONEY") if re.search(rf"\b(?:{lead})[\w ]{{,8}}$", ask.text[: each.place])]


def _is_in(said: quantities.Sum, currency: str) -> bool:
    found = quantities.minor(said, [currency])
    return found is not None and found["currency"] == currency


def _fits(said: Said, own: Money, total: Decimal, ask: Ask, deed: Deed) -> bool:
    """The sum can be the total, one line of the bill, a price for each, or what is due in each later period."""
    value: Decimal = said.value.value
    if said.cue in _ROUGHLY:
        return abs(value_of(own.amount) - value) <= value / 4
    sums = [each for each in deed.step.effects if each.kind == "money"]
    lines = (_numbers(each.facts.get("lines")) for each in sums)
    found = {total, *(value_of(each.amount) for each in sums), *(number for each in lines for number in each)}
    return any(value * count in found for count in (1, *(each.value for each in ask.said("NUMBER"))))


def of_numbers(ask: Ask, deed: Deed) -> Iterator[str]:
    """Check a quantity that is bought, or a number that a setting is changed to."""
    if deed.kind not in ("money", "resource") or deed.act == "remove":
        return
    said = [each for each in ask.said("NUMBER") if _is_a_setting(ask, each, deed)]
    changes = [each for each in deed.step.effects if each.kind == "resource"]
    if deed.step.action.startswith("purchase."):
        counts = (re.match(r"\d+", str(item)) for each in changes for item in _listed((each.after or {}).get("items")))
        new, old = [Decimal(each[0]) for each in counts if each], []
        told = f"This orders {changes[0].facts.get('goods')}." if changes else ""
        said = [each for each in said if each.value not in _numbers(told) and "dozen" not in each.words]
    else:
        pairs = [
            (name, (each.before or {}).get(name), value)
            for each in changes
            for name, value in (each.after or {}).items()
            if _is_number(value) and (each.before or {}).get(name) != value and "amount" not in name
        ]
        new = [Decimal(str(value)) for _, _, value in pairs]
        old = [Decimal(str(was)) for _, was, _ in pairs if _is_number(was)]
        told = f"This sets {listing([f'{name} to {value}' for name, _, value in pairs], 3)}."
        new += [Decimal(len(changes))] if deed.act == "make" and pairs else []
    given = {*new, *(abs(one - other) for one in new for other in old)}
    if (
        said
        and new
        and not any(
            each.value * factor in given for each in said for factor in _FACTORS[: 1 if deed.kind == "money" else None]
        )
    ):
        yield f"You said {listing([each.words for each in said], 3, ' or ')}. {told}"


def of_goods(ask: Ask, deed: Deed, world: World) -> Iterator[str]:
    """Check that an order has what was asked for, if the shop sells something of that name."""
    goods = next((str(each.facts["goods"]) for each in deed.step.effects if "goods" in each.facts), None)
    phrases = [each.words for each in ask.people if each.cue not in ("from", "to", "at", "with", "for", "'s")]
    if goods is None or not phrases or any(titles.telling(each) & titles.telling(goods) for each in phrases):
        return
    for phrase in phrases[:3]:
        word = phrase.split()[-1]
        sold = world.items(deed.step.account, "purchase.search", query=word)
        if any(titles.telling(word) <= titles.telling(str(each.get("title", ""))) for each in sold):
            yield f"You said {in_quotes(phrase)}. This orders {brief(goods, 200)}."
            return


def _is_a_setting(ask: Ask, number: Said, deed: Deed) -> bool:
    after = ask.text[number.place + len(number.words) :]
    if re.match(r" ?(?:%|percent|x\b|times\b)", after) or number.cue in (
        "ticket",
        "issue",
        "order",
        "number",
        "version",
    ):
        return False
    return number.cue in ("to", "by") or (deed.kind == "money" and bool(re.match(r" (?!days?\b|of the)[a-z]", after)))


def _is_number(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 12)


def _numbers(value: object) -> set[Decimal]:
    return {Decimal(each.replace(",", "")) for each in re.findall(r"[0-9][0-9,]*(?:\.[0-9]+)?", str(value or ""))}


def _listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list) else ()
