"""Check the sums and numbers in a request against a deed's."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from foreshow.contracts.asked import people
from foreshow.contracts.asked.asks import Ask, Said
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.passage import VERB
from foreshow.contracts.base.text import listing
from foreshow.contracts.english import quantities
from foreshow.contracts.plan.effects import Amount, Money
from foreshow.contracts.plan.money import shown, value_of

Totals = Counter[tuple[str, str]]  # a plan's minor units, by act and currency

NOT_OF_AMOUNTS = ("ticket", "issue", "order", "number", "version", "invoice")

_CEILING = "under|below|less than|no more than|up to|at most|max(?:imum)?|budget|within|cheaper than"
_FLOOR = "more than|over|above|exceed|at least"  # after "don't", these set a ceiling too
_ROUGHLY = ("about", "around", "roughly", "approximately")
_EACH = re.compile(r"\b(?:each|per|apiece)\b")
_WORKED_OUT = re.compile(r"%|\b(?:half|third|quarter|percent|rest|minus|less|difference)\b")
_SHARE = re.compile(
    r"\b(?:(?P<part>half|(?<=a )third|(?<=a )quarter)|(?P<percent>[0-9]{1,3}) ?(?:%|percent)|(?P<some>partial\w*)"
    r"|in full|(?:full|complete)(?= refund)|(?:entire|whole) (?:payment|amount|thing)|everything)"
)
_PARTS = {"half": 2, "third": 3, "quarter": 4}
_END_OF_A_SUM = re.compile(r" *(?:$|[.,!?]|(?:for|to|from|please|pls|back|now|today|and|on)\b)")
_BEFORE_A_SUM = (VERB, ",", "for", "owes", "her", "him", "them")
_BEFORE_A_SETTING = ("to", "by", "it")
_OF_A_TIME = re.compile("days|seconds|period|retention|timeout|ttl|delay|window")
_MACHINES = ("server", "machine", "box", "vm", "node", "worker", "database")
_COUNTED = re.compile(rf" (?:[\w-]+ )?(?:instance|task|replica|{'|'.join(_MACHINES)})(?:e?s)?\b")
_HOW_MANY = re.compile(
    r"(?<![\w.-])(?P<count>[0-9]{1,4}|an?(?! few| couple| dozen)|one|two|three|four|five|six|seven|eight|nine|ten)x? "
    r"(?:(?:more|new|extra|single) )?(?:(?P<size>[a-z][0-9][a-z]*\.[0-9]*[a-z]+)"
    r"|(?P<noun>(?!more |new |extra |single )[a-z]+))"
)
# A number can be given in other units than the provider's: minutes to seconds, years to days, GB to MB.
_FACTORS = (1, 7, 24, 30, 31, 60, 365, 366, 1000, 1024, 3600, 86400, 604800, 2**20, 2**30)


def of_money(ask: Ask, deed: Deed, totals: Totals, spared: Sequence[Ask]) -> Iterator[str]:
    own = deed.effect
    if own.kind != "money" or deed.act not in ("pay", "collect"):
        return
    currency = own.amount.currency
    total = Amount(minor=totals[deed.act, currency], currency=currency)
    limits = [*_sums_after(_CEILING, ask), *(limit for each in spared for limit in _sums_after(_FLOOR, each))]
    counted = own.amount if _EACH.search(ask.text) else total
    passed = [each for each in limits if _is_in(each.value, currency) and value_of(counted) > each.value.value]
    bounds = (*limits, *_sums_after(_FLOOR, ask))
    sums = _own_sums(ask, deed, [each for each in ask.said("MONEY") or _bare_sums(ask, deed) if each not in bounds])
    if passed:
        yield f"You said no more than {passed[0].words}. This comes to {shown(counted)}."
    elif not sums:
        yield from _of_share(ask, own)
    elif not (any(each.value.is_ambiguous for each in sums) or _WORKED_OUT.search(ask.text)):
        fitting = {value_of(total), *_billed(deed)}
        if not _any_fits(ask, [each for each in sums if _is_in(each.value, currency)], own, fitting):
            yield f"You said {listing([each.words for each in sums], 3, ' or ')}. This is for {shown(own.amount)}."


def _sums_after(lead: str, ask: Ask) -> list[Said]:
    ending = re.compile(rf"\b(?:{lead})[\w ]{{,8}}$")
    return [each for each in ask.said("MONEY") if ending.search(ask.text, max(each.place - 30, 0), each.place)]


def _bare_sums(ask: Ask, deed: Deed) -> list[Said]:
    """Read the sum in "charge Kim 25", which has no currency."""
    if deed.is_purchase or deed.step.action.startswith("subscription."):
        return []
    found = (each for each in ask.said("NUMBER") if each.words[0].isdecimal() and _END_OF_A_SUM.match(ask.after(each)))
    return [
        each._replace(value=quantities.whole(each.words.lower(), "NUMBER"))
        for each in found
        if (each.cue in _BEFORE_A_SUM and not _is_a_reference(ask, each))
        or (deed.old and any(person.is_called(each.cue) for person in deed.old.people if each.cue.isalpha()))
    ]


def _is_a_reference(ask: Ask, number: Said) -> bool:
    """Whether a number may be an invoice's, a year, or a count of people, as in "for 2"."""
    is_labelled = ask.text.endswith(("#", *(f"{each} " for each in NOT_OF_AMOUNTS)), 0, number.place)
    return is_labelled or bool(re.fullmatch("20[2-4][0-9]|[0-9]", number.words))


def _own_sums(ask: Ask, deed: Deed, sums: list[Said]) -> list[Said]:
    """Of "Kim $20 and Raj $30", give the sum for the deed's own customer."""
    names = people.whose(ask, deed)
    if len(names) == len(sums) > 1 and deed.old:
        return [each for name, each in zip(names, sums, strict=True) if people.has(deed.old, name)] or sums
    return sums


def _is_in(said: quantities.Sum, currency: str) -> bool:
    found = quantities.minor(said, [currency])
    return found is not None and found["currency"] == currency


def _billed(deed: Deed) -> Iterator[Decimal]:
    """Yield what is due now and in later periods, and each line of those bills."""
    for each in deed.step.effects:
        if each.kind == "money":
            yield from (value_of(each.amount), *numbers(each.facts.get("lines")))


def _any_fits(ask: Ask, sums: Sequence[Said], own: Money, fitting: set[Decimal]) -> bool:
    """A sum can stand alone, be a price for each thing or each hour, or be added to the others."""
    values: list[Decimal] = [each.value.value for each in sums]
    rough = (each.value.value for each in sums if each.cue in _ROUGHLY)
    counts = {1, *(each.value for each in ask.said("NUMBER")), *(Decimal(e.value) / 60 for e in ask.said("LENGTH"))}
    return (
        any(abs(value_of(own.amount) - each) <= each / 4 for each in rough)
        or any(value * count in fitting for value in values for count in counts)
        or (len(values) > 1 and sum(values) in fitting)
    )


def _of_share(ask: Ask, own: Money) -> Iterator[str]:
    """Check "half", "25%" or "in full" against the payment that is refunded."""
    lines: Any = own.facts.get("lines") or ()
    bill = {each.get("label"): each.get("amount") for each in lines}
    if "Paid" not in bill or not (share := _SHARE.search(ask.text)) or len(bill) > 3:  # more lines: earlier refunds
        return
    wanted = [
        each * int(share["percent"] or 100) / 100 / _PARTS.get(share["part"], 1) for each in numbers(bill["Paid"])
    ]
    if wanted and any(abs(each - value_of(own.amount)) <= 1 for each in wanted) == bool(share["some"]):
        yield f"You said “{share[0]}”. This is for {shown(own.amount)} of {bill['Paid']}."


def of_settings(ask: Ask, deed: Deed) -> Iterator[str]:
    """Check a number that a resource's setting is changed to, or by."""
    said = [each for each in ask.said("NUMBER") if _is_of_a_setting(ask, each)]
    said = [each for each in said if each.cue in _BEFORE_A_SETTING] or said
    changed = settings(deed) if deed.act != "remove" else []
    if any(_OF_A_TIME.search(name.lower()) for name, _, _ in changed):
        said += [*ask.said("SPAN"), *ask.said("LENGTH")]
    if not (said and changed):
        return
    new = [value for _, _, value in changed] + [Decimal(len(deed.step.effects))] * (deed.act == "make")
    fitting = {*new, *(abs(one - old) for one in new for _, old, _ in changed if old is not None)}
    if not any(_is_near(each, factor, fitting) for each in said for factor in _FACTORS):
        told = listing([f"{name} to {value}" for name, _, value in changed], 3)
        yield f"You said {listing([each.words for each in said], 3, ' or ')}. This sets {told}."


def settings(deed: Deed) -> list[tuple[str, Decimal | None, Decimal]]:
    """Give each numeric setting that a deed's step changes, with its old and new value."""
    return [
        (name, Decimal(str(was)) if _is_number(was) else None, Decimal(str(value)))
        for each in deed.step.effects
        if each.kind == "resource"
        for name, value in (each.after or {}).items()
        if _is_number(value) and (was := (each.before or {}).get(name)) != value
    ]


def of_made(ask: Ask, deed: Deed, made: Counter[str]) -> Iterator[str]:
    """Check how many resources are created. `made` counts the plan's by type."""
    if deed.act != "make" or not (said := _HOW_MANY.search(ask.text)):
        return
    nouns = {re.split("[._]", deed.type)[-1], *(_MACHINES if deed.type.endswith(".instance") else ())}
    is_of_its_type = said["size"] or said["noun"].rstrip("es") in {each.rstrip("es") for each in nouns}
    count = quantities.number(said["count"]) if said["count"] not in ("a", "an") else 1
    if is_of_its_type and count != made[deed.type] and not re.search(rf"{_EACH.pattern}|\band\b", ask.text):
        yield f"You said “{said[0]}”. This plan creates {made[deed.type]:,}."


def _is_of_a_setting(ask: Ask, number: Said) -> bool:
    after = ask.after(number)
    is_counted = bool(_COUNTED.match(after)) and (number.value != 1 or number.cue == VERB)  # not "one server is slow"
    return not _is_a_ratio(after) and (number.cue in _BEFORE_A_SETTING or is_counted)


def _is_near(said: Said, factor: int, fitting: set[Decimal]) -> bool:
    """A month or a year is only about so many days."""
    slack = Decimal("0.04") if re.search("month|year", said.words) else 0
    return any(abs(said.value * factor - each) <= each * slack for each in fitting)


def numbers(value: object, shape: str = r"[0-9][0-9,]*(?:\.[0-9]+)?") -> set[Decimal]:
    return {Decimal(each.replace(",", "")) for each in re.findall(shape, str(value or ""))}


def _is_a_ratio(after: str) -> bool:
    return bool(re.match(r" ?(?:%|percent|x\b|times\b)", after))


def _is_number(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 12)
