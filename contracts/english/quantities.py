"""Numbers, amounts, ages, times and days, as people write them."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from foreshow.contracts.plan.clauses import WEEK
from foreshow.contracts.plan.money import exponents

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: n for n, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SCALES = {"dozen": 12, "hundred": 100, "k": 1000, "thousand": 1000, "grand": 1000, "m": 10**6, "million": 10**6}
_SCALE = "(?:dozen|hundred|thousand|grand|million)"
_WORD = rf"(?:{'|'.join(sorted(_VALUES, key=len, reverse=True))})\b"
_DIGITS = r"(?:[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]{1,2})?|[0-9][0-9.,]{0,20}(?<![.,]))"
NUMBER = (
    rf"(?:{_DIGITS}(?: ?k\b|m\b| {_SCALE})?"
    rf"|(?:{_WORD}|a {_SCALE})(?:[ -]{_WORD}| {_SCALE}|(?<=hundred) and {_WORD}){{0,8}})"
)
_SIGNS = {"us$": "USD", "ca$": "CAD", "c$": "CAD", "au$": "AUD", "a$": "AUD", "nz$": "NZD", "r$": "BRL", "$": "$"}
_SIGNS |= {
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY",
    "₹": "INR",
    "₩": "KRW",
    "us dollars": "USD",
    "dollars": "$",
    "bucks": "$",
}
_SIGNS |= {"dollar": "$", "euros": "EUR", "euro": "EUR", "pounds": "GBP", "quid": "GBP", "yen": "JPY", "rupees": "INR"}
_SIGNS |= {"francs": "CHF", "swiss francs": "CHF", "canadian dollars": "CAD", "australian dollars": "AUD"}
_CODES = "usd eur gbp jpy chf cad aud nzd sek nok dkk pln czk huf inr cny hkd sgd krw brl mxn zar aed ils kwd bhd isk"
_CURRENCY = "|".join([*map(re.escape, sorted(_SIGNS, key=len, reverse=True)), *_CODES.split()])
_UNITS = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_SPAN = rf"(?:(?P<n>{NUMBER}|an?|a couple of) )?(?P<unit>day|week|fortnight|month|year)s?"
TIME = r"(?:noon|midday|midnight|(?:[0-9]{1,2}(?:[:.h][0-5][0-9])?|" + _WORD + r")(?: ?[ap]\.?m\b| ?o'?clock|h)?)"
DAY = (
    r"(?:mon|tues?|wed(?:nes)?|weds|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?|week ?days?|weekends?|work(?:ing)? ?days"
)
_TO = r" ?(?:-|to|through|thru|until|till|til) ?"
DAYS = rf"(?:{DAY})(?:(?:{_TO}|,? (?:and|or|&|nor) (?:on )?|, ?| ?/ ?)(?:{DAY})\b){{0,7}}"
_EDGE = r"(?! (?:days?|weeks?|months?|years?|people|[$€£])|[$€£])"


class Sum(NamedTuple):
    value: Decimal
    currency: str | None  # `$` for any dollar
    is_ambiguous: bool  # as 1.500 is, in some currencies


def number(text: str) -> Decimal:
    """Parse a number in digits or words. Raises ValueError if its digits are malformed."""
    digits = re.match(_DIGITS, text)
    total, part = Decimal(0), _digits(digits[0]) if digits else Decimal(0)
    for word in re.findall("[a-z]+", text):
        if _SCALES.get(word, 0) >= 1000:
            total, part = total + (part or 1) * _SCALES[word], Decimal(0)
        else:
            part = (part or Decimal(1)) * _SCALES[word] if word in _SCALES else part + _VALUES.get(word, 0)
    return total + part


def _digits(text: str) -> Decimal:
    found = re.fullmatch(r"([0-9]{1,12})()(?:[.,]([0-9]{1,2}))?", text)
    found = found or re.fullmatch(
        r"([1-9][0-9]{0,2}([., '])[0-9]{3}(?:\2[0-9]{3}){0,3})(?:(?!\2)[.,]([0-9]{1,2}))?", text
    )
    if not found:
        raise ValueError(text)
    return Decimal(f"{re.sub('[^0-9]', '', found[1])}.{found[3] or 0}")


def minor(amount: Sum, plans: Collection[str]) -> dict[str, Any] | None:
    """Convert a sum to minor units, or return None if it is ambiguous.

    If the sum has no currency, or only "$", the currency is chosen from `plans`, the currencies in the plan.
    """
    dollars = [each for each in plans if each in ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN")] or ["USD"]
    fitting = [amount.currency] if amount.currency not in (None, "$") else dollars if amount.currency else [*plans]
    if len(fitting) != 1 or (exponent := exponents().get(currency := fitting[0] or "")) is None:
        return None
    units = amount.value.scaleb(exponent)
    if units != int(units) or (amount.is_ambiguous and (exponent == 3 or amount.currency in ("$", "USD", "GBP", None))):
        return None
    return {"minor": int(units), "currency": currency}


def minutes(text: str, is_end: bool) -> int:
    """Parse a time of day into minutes after midnight. Without am or pm, choose the one that fits a working day."""
    if text in ("noon", "midday"):
        return 720
    if text == "midnight":
        return 1440 if is_end else 0
    found = re.match(r"([0-9]+|[a-z]+?\b)[:.h]?([0-9]{2})?", text)
    assert found
    hour, half = int(number(found[1])), re.search(r"([ap])\.?m", text)
    if half and 1 <= hour <= 12:
        hour = hour % 12 + (12 if half[1] == "p" else 0)
    elif text[0] != "0" and hour <= ((6 if ":" in text else 9) if is_end else 6):
        hour += 12
    return hour * 60 + int(found[2] or 0)


def _days(found: re.Match[str]) -> frozenset[str]:
    days: list[str] = []
    for joint, name in re.findall(rf"({_TO})?\b({DAY})\b", found[0]):
        named = WEEK[5:] if "end" in name else WEEK[:5] if name[:3] not in WEEK else (name[:3],)
        twice: list[str] = [*WEEK, *WEEK]
        first = twice.index(days[-1]) if joint and days else 0
        days += twice[first : twice.index(named[0], first) + 1] if joint and days else named
    return frozenset(days)


def _sum(found: re.Match[str]) -> Sum:
    sign = found.groupdict().get("code") or found["sign"]
    is_ambiguous = bool(re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", found["n"])) or (
        sign in ("kwd", "bhd") and bool(re.fullmatch(r"[0-9]{1,3},[0-9]{3}", found["n"]))
    )
    return Sum(number(found["n"]), _SIGNS.get(sign, sign.upper()), is_ambiguous)


def _age(found: re.Match[str]) -> int:
    count = 2 if "couple" in found[0] else 1 if found["n"] in (None, "a", "an") else int(number(found["n"]))
    return count * _UNITS[found["unit"]]


def _hours(found: re.Match[str]) -> tuple[int, int]:
    start, end = minutes(found["a"], False), minutes(found["b"], True)
    return start, end + 720 if end <= start and not re.search("[ap].?m", found["b"]) else end


Reader = Callable[[re.Match[str]], Any]
PATTERNS: list[tuple[str, str, Reader]] = [
    ("MONEY", rf"(?P<sign>{_CURRENCY}) ?(?P<n>{NUMBER})(?: ?(?P<code>{_CURRENCY}))?", _sum),
    ("MONEY", rf"(?P<n>{NUMBER}) ?(?P<sign>{_CURRENCY})", _sum),
    ("NEWER", rf"(?:newer|younger|more recent) than {_SPAN}(?: old| ago)?", _age),
    ("NEWER", rf"(?:less than|under) {_SPAN} (?:old|ago)", _age),
    ("NEWER", rf"(?:last|past|most recent|previous) {_SPAN}(?:'s|')?(?: worth)?", _age),
    ("OLDER", rf"older than {_SPAN}(?: old)?", _age),
    ("OLDER", rf"(?:more than|over) {_SPAN} (?:old|ago)", _age),
    ("HOURS", rf"between (?P<a>{TIME}) (?:and|&) (?P<b>{TIME}){_EDGE}", _hours),
    ("HOURS", rf"(?:between )?(?P<a>{TIME}){_TO}(?P<b>{TIME}){_EDGE}", _hours),
    ("HOURS", r"(?:in the )?mornings?", lambda _: (0, 720)),
    ("HOURS", r"(?:in the )?afternoons?", lambda _: (720, 1440)),
    ("OFFICE", r"(?:normal |regular |usual )?(?:business|working|work|office) (?:hours|hrs)", lambda _: (540, 1020)),
    ("BEFORE", rf"(?:before|earlier than|prior to|by|until|till) (?P<a>{TIME}){_EDGE}", lambda found: found["a"]),
    ("BEFORE", rf"(?:by )?(?P<a>{TIME}) at the latest", lambda found: found["a"]),
    ("AFTER", rf"(?:after|later than|past) (?P<a>{TIME}){_EDGE}", lambda found: found["a"]),
    ("AFTER", rf"(?P<a>{TIME}) (?:onwards?|or later|at the earliest)", lambda found: found["a"]),
    ("DAYS", DAYS, _days),
    ("NUMBER", NUMBER, lambda found: Sum(number(found[0]), None, bool(re.fullmatch(r"\d+\.\d{3}", found[0])))),
]


def whole(text: str, kind: str) -> Any:
    """Read a text that is exactly one quantity of this kind, or give None."""
    for own, pattern, read in PATTERNS:
        if own == kind and (found := re.fullmatch(pattern, text)):
            with suppress(ValueError):
                return read(found)
    return None
