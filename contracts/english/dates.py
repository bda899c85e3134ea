"""Calendar dates and lengths of time, as people write them."""

import re
from collections.abc import Callable, Set
from datetime import date, timedelta
from typing import NamedTuple

from foreshow.contracts.english import quantities
from foreshow.contracts.plan.clauses import WEEK

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH = rf"(?P<month>{'|'.join(f'{each[:3]}(?:{each[3:]})?' for each in _MONTHS)}|sept)\.?"
_NTH = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>20[0-9]{2}))?"
_NEAR = (
    r"(?P<after>(?:the )?day after )?(?P<tomorrow>tomm?orr?ow|tmrw?|tmw)|(?P<yesterday>yesterday|yday)"
    r"|today|tonight|this(?= morning| afternoon| evening)"
)
_DAY = timedelta(days=1)


class Period(NamedTuple):
    """Some days, from the first to the last."""

    first: date
    last: date
    weekdays: Set[str] = frozenset(WEEK)

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last and WEEK[day.weekday()] in self.weekdays


def minutes_in(found: re.Match[str]) -> int:
    """Read a match of `LENGTH`."""
    count = {"a": 1, "an": 1, "half an": 0.5, "quarter of an": 0.25}.get(found["n"]) or quantities.number(found["n"])
    return int((float(count) + (0.5 if found["half"] else 0)) * (60 if found["unit"].startswith("h") else 1))


def days_in(found: re.Match[str]) -> int:
    """Read a match of `SPAN`."""
    count = 1 if found["n"] in ("a", "an") else quantities.number(found["n"])
    return int(count * {"day": 1, "week": 7, "month": 30, "year": 365}[found["unit"]])


def _ahead(found: re.Match[str], today: date) -> list[Period]:
    """Read "in two days". In two weeks is only about then."""
    days = min(days_in(found), 3650)
    slack = {"day": 0, "week": 4}.get(found["unit"], 20)
    return [Period(today + (days - slack) * _DAY, today + (days + slack) * _DAY)]


def _dated(found: re.Match[str], today: date) -> list[Period]:
    """A date with no year can be in this year or in either one beside it."""
    month = found["month"]
    number = int(month) if month.isdecimal() else [each[:3] for each in _MONTHS].index(month[:3]) + 1
    years = [int(found["year"])] if found["year"] else [today.year - 1, today.year, today.year + 1]
    days = [date(year, number, int(found["day"])) for year in years]
    past, coming = [each for each in days if each < today][-1:], [each for each in days if each >= today][:1]
    return [Period(each, each) for each in sorted((*past, *coming), key=lambda each: abs(each - today))]


def _in_figures(found: re.Match[str], today: date) -> list[Period]:
    """3/4 can be in March or in April."""
    both = {(int(found["a"]), int(found["b"])), (int(found["b"]), int(found["a"]))}
    near = (today + each * _DAY for each in sorted(range(-365, 366), key=abs))
    if not (days := [Period(each, each) for each in near if (each.month, each.day) in both]):
        raise ValueError(found[0])
    return days


def _of_any_month(found: re.Match[str], today: date) -> list[Period]:
    near = (today + each * _DAY for each in range(-31, 62))
    return [Period(each, each) for each in near if each.day == int(found["day"])]


def _month(found: re.Match[str], today: date) -> list[Period]:
    number = [each[:3] for each in _MONTHS].index(found["month"][:3]) + 1
    years = [int(found["year"])] if found["year"] else [today.year, today.year - 1, today.year + 1]
    return [_month_of(date(year, number, 1)) for year in years]


def _month_of(day: date) -> Period:
    first = day.replace(day=1)
    return Period(first, (first + 31 * _DAY).replace(day=1) - _DAY)


def _relative(found: re.Match[str], today: date) -> list[Period]:
    """Give every way that people mean it. A week can start on Sunday, and "last week" can be the last seven days."""
    step = {"last": -1, "past": -1, "this": 0}.get(found["which"], 1)
    if found["unit"] == "month":
        own = _month_of(today)
        whole, length = _month_of((own.first - _DAY, today, own.last + _DAY)[step + 1]), 31
    else:
        monday = today + (7 * step - today.weekday()) * _DAY
        whole, length = Period(monday - _DAY, monday + 6 * _DAY), 7
    is_rolling = step < 0 or found["the"]
    edge = today + step * length * _DAY
    return [whole, Period(min(today, edge), max(today, edge))] if is_rolling else [whole]


def _weekdays(found: re.Match[str], today: date) -> list[Period]:
    days = quantities.whole(found["days"], "DAYS")
    if found["which"] in ("every", "each") or re.search("days|ends", found["days"]):
        return [Period(date.min, date.max, days)]
    first, last = {"last": (-13, -1), "next": (1, 13)}.get(found["which"], (-7, 7))
    return [Period(today + first * _DAY, today + last * _DAY, days)]


def _near(found: re.Match[str], today: date) -> list[Period]:
    day = today + (2 if found["after"] else 1 if found["tomorrow"] else -1 if found["yesterday"] else 0) * _DAY
    return [Period(day, day)]


LENGTH = (
    rf"(?P<n>half an|quarter of an|an?|{quantities.NUMBER})[ -]?(?P<unit>min(?:ute)?s?|h(?:ou)?rs?"
    r"|(?<=\b[1-3])h|(?<=\b[0-9][05])m)"
    r"(?P<half> and a half)?"
)
SPAN = rf"(?P<n>an?|{quantities.NUMBER})[ -](?P<unit>day|week|month|year)s?"
# It is not among `PATTERNS`, since it can rule a day out, but is too ambiguous to choose one.
IN_FIGURES = (r"(?!24/7)(?P<a>[0-3]?[0-9])/(?P<b>[0-3]?[0-9])(?! (?:of|an?|h(?:ou)?r|day)\b)", _in_figures)
# Each reader gives the periods that the words can mean, the likeliest first. It raises ValueError for no such date.
PATTERNS: list[tuple[str, Callable[[re.Match[str], date], list[Period]]]] = [
    (r"(?P<year>20[0-9]{2})-(?P<month>[01][0-9])-(?P<day>[0-3][0-9])", _dated),
    (rf"(?:(?:{quantities.DAY}),? )?{_MONTH} (?:the )?{_NTH}(?! ?[ap]m|:){_YEAR}", _dated),
    (rf"(?:(?:{quantities.DAY}),? )?(?:the )?{_NTH} (?:of )?{_MONTH}{_YEAR}", _dated),
    (rf"(?:(?:{quantities.DAY}),? )?the (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)(?! floor| meeting| one)", _of_any_month),
    (_NEAR, _near),
    (rf"in {SPAN}", _ahead),
    (r"(?P<the>the )?(?P<which>last|past|this|next|coming) (?P<unit>week|month)", _relative),
    (rf"(?:(?P<which>last|next|this|every|each) )?(?P<days>{quantities.DAYS})", _weekdays),
    (rf"(?:(?<=in )|(?<=from )|(?<=before )|(?<=since )|(?<=after )){_MONTH}{_YEAR}", _month),
]
