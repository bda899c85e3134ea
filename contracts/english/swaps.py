"""Put one day, time, figure or phrase in the place of another, wherever a step's parameters have it."""

import html
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from foreshow.contracts.corrections.remedies import addresses_in
from foreshow.contracts.english import dates, quantities
from foreshow.contracts.plan.clauses import WEEK

FIGURES = ("amount", "quantity")  # the names of parameters that hold one

_PROSE = ("subject", "title", "text", "html", "description", "location", "note")
_MOMENTS = ("start", "end")
_LINK_OR_ADDRESS = r"(?:https?://|\bwww\.)[^\s<>]+|(?<![\w.+'-])[\w.+'-]+@[\w.-]+"
_MARKUP = r"<[^<>]*>|&#?\w+;"


def swapped(params: Mapping[str, Any], old: str, new: str, now: datetime) -> dict[str, Any]:
    """Give the parameters that change. A meeting moves if it is on the old day or at the old time."""

    def replaced(name: str, value: Any) -> Any:
        if name in FIGURES and figure(old, params) and figure(str(value), params) == figure(old, params):
            return figure(new, params) or value
        is_prose = isinstance(value, str) and (name in _PROSE or " " in value) and not addresses_in(value)
        return _reworded(value, old, new, name == "html") if is_prose and name not in _MOMENTS else value

    start = (given := moment(params.get("start"))) and on_clock(given, now.tzinfo)
    is_then = start and _is_at(start, old, now.date())
    return _each(params, replaced) | (_rescheduled(params, new, now) if is_then else {})


def shifted(params: Mapping[str, Any], new: str, now: datetime) -> dict[str, Any]:
    """Give the parameters that change when only the new day, time or figure is said."""
    if moved := _rescheduled(params, new, now):
        return moved
    figures: list[str] = []
    _each(params, lambda name, value: figures.append(name) if name in FIGURES else None)
    if len(figures) != 1 or not (number := figure(new, params)):
        return {}
    return _each(params, lambda name, value: number if name in FIGURES else value)


def figure(text: str, params: Mapping[str, Any]) -> str | None:
    """Give a number or an amount in plain digits, unless it is ambiguous or in another currency than the step's."""
    found = quantities.whole(text.lower(), "MONEY") or quantities.whole(text.lower(), "NUMBER")
    if not found or found.is_ambiguous:
        return None
    own = str(params.get("currency", "")).upper()
    in_minor = quantities.minor(found, [own]) if own and found.currency else {"currency": own}
    return f"{found.value.normalize():f}" if in_minor and in_minor["currency"] == own else None


def moment(value: object) -> datetime | None:
    """Parse a date or a time in ISO 8601."""
    with suppress(ValueError):
        if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
            return datetime.fromisoformat(value.upper())
    return None


def on_clock(then: datetime, zone: tzinfo | None) -> datetime:
    """Give what the clocks in a zone show at that time. A time with no offset is left as it is."""
    return then.astimezone(zone).replace(tzinfo=None) if then.tzinfo else then


def written_like(was: datetime, clock: datetime, zone: tzinfo | None) -> str:
    """Write a time on a zone's clocks in the way of the one that it replaces. A series repeats by that offset."""
    if was.tzinfo:
        is_local = was.utcoffset() == was.astimezone(zone).utcoffset()
        clock = clock.replace(tzinfo=zone).astimezone(zone if is_local else was.tzinfo)
    return clock.isoformat(timespec="minutes")


def _reworded(text: str, old: str, new: str, is_html: bool) -> str:
    """Replace a phrase, unless it is only a part of a word, a number, a link, an address or the markup."""
    old, new = (html.escape(each, quote=False) if is_html else each for each in (old, new))
    phrase = rf"(?<!\w)(?!(?<=\d[.,:])\d){re.escape(old)}(?!\w)(?!(?<=\d)[.,:]\d)"
    is_whole = re.search(_LINK_OR_ADDRESS, old)
    kept = [*([_MARKUP] if is_html else []), *([] if is_whole else [_LINK_OR_ADDRESS])]

    def like(found: re.Match[str]) -> str:
        if not found["phrase"]:
            return found[0]
        return new[:1].upper() + new[1:] if found[0][0].isupper() and old[0].islower() else new

    return re.sub("|".join([*kept, f"(?P<phrase>{phrase})"]), like, text, flags=re.IGNORECASE)


def _rescheduled(params: Mapping[str, Any], new: str, now: datetime) -> dict[str, Any]:
    if (start := moment(params.get("start"))) is None:
        return {}
    zone, start = now.tzinfo, on_clock(start, now.tzinfo)
    by = _moved(start, new, now.date()) - start
    given = {name: then for name in _MOMENTS if by and (then := moment(params.get(name)))}
    moved = {name: written_like(then, on_clock(then, zone) + by, zone) for name, then in given.items()}
    return {name: text if params[name][10:] else text[:10] for name, text in moved.items()}


def _is_at(start: datetime, words: str, today: date) -> bool:
    day, minute = _when(words, today)
    is_that_day = day in (None, start.date(), WEEK[start.weekday()])
    return (day, minute) != (None, None) and is_that_day and minute in (None, 60 * start.hour + start.minute)


def _moved(start: datetime, words: str, today: date) -> datetime:
    """Move a time to the day and the hour that are said. A weekday is in the same week, unless that has passed."""
    day, minute = _when(words, today)
    if isinstance(day, date):
        start = datetime.combine(day, start.time())
    elif day:
        start += timedelta(days=WEEK.index(day) - start.weekday())
        start += timedelta(days=7 if start.date() < today else 0)
    return start.replace(hour=minute // 60 % 24, minute=minute % 60) if minute is not None else start


def _when(words: str, today: date) -> tuple[date | str | None, int | None]:
    """Read "Friday", "3pm" or "25 March at 3" into a date or a day of the week, and minutes after midnight."""
    text = words.lower().removeprefix("on ")
    with suppress(ValueError):
        day, rest = _day(text, today)
        clock = rest.strip(" ,").removeprefix("at ")
        if not clock or re.fullmatch(quantities.TIME, clock):
            return day, quantities.minutes(clock, True) if clock else None
    return None, None


def _day(text: str, today: date) -> tuple[date | str | None, str]:
    """Read the one day that a text begins with, and give the rest."""
    for pattern, read in dates.PATTERNS:
        if found := re.match(rf"(?:{pattern})\b", text):
            if len(weekdays := quantities.whole(found[0], "DAYS") or ()) == 1:
                return min(weekdays), text[found.end() :]
            coming = (today + timedelta(days=each) for each in range(-1, 366))
            periods = [each for each in read(found, today) if each.first == each.last or len(each.weekdays) == 1]
            if day := next((day for day in coming if any(each.has(day) for each in periods)), None):
                return day, text[found.end() :]
    return None, text


def _each(params: Mapping[str, Any], replaced: Callable[[str, Any], Any]) -> dict[str, Any]:
    """Replace each value at any depth, and give the parameters that then differ."""

    def walk(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [walk(name, each) for each in value]
        return {k: walk(k, v) for k, v in value.items()} if isinstance(value, dict) else replaced(name, value)

    return {name: new for name, value in params.items() if (new := walk(name, value)) != value}
