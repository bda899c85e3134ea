"""Check the days, hours and lengths of time in a request against a deed's."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from foreshow.contracts.asked.asks import Ask, Said
from foreshow.contracts.asked.deeds import Deed, Thing
from foreshow.contracts.asked.world import World
from foreshow.contracts.base.text import listing
from foreshow.contracts.base.zones import when
from foreshow.contracts.english import quantities
from foreshow.contracts.english.dates import Period

_OTHER_ZONE = re.compile(r"\b(?:utc|gmt|bst|ist|[cemp][sd]?t|cest|[a-z]+ time|pacific|eastern|central)\b")
_OF_THE_END = ("extend", "shorten")
_AT_ONCE = re.compile(r"\b(?:immediately|at once|right (?:now|away)|straight away|today|effective now)\b")
_AT_THE_END = re.compile(
    r"\b(?:end of (?:\w+ ){0,3}(?:period|month|term|cycle|year)|(?:period|term|cycle) ends?|runs out|is used up"
    r"|(?:at|on|for) (?:the|her|his|their) (?:next )?(?:renewal|billing date))\b"
)
_OF_A_WHOLE_SERIES = re.compile(r"\b(?:all|every|series|from|onwards?|future|recurring|any|meetings)\b")
_OF_ANOTHER_LENGTH = re.compile(r"\b(?:remind|reminder|before|after|buffer)\b")
_REPEATING = re.compile(r"\ba (?:weekly|daily|monthly|recurring)\b|\bevery (?:week|month|\w*day)\b")
# As in "Kim called yesterday", which says nothing of when a meeting is.
_HAPPENED = re.compile(
    r"\b(?!scheduled|booked|planned|arranged|need|moved)(?:\w{3,}ed|quit|met|said|told|wrote|sent|left|spoke|saw)"
    r"(?: \w+){0,2} $"
)
_SENT_ON = re.compile(r"\b(?:sent|wrote|received|got)(?: to)?(?: me)?(?: on)? $")
_NO_LATER, _NO_SOONER = ("before", "by", "until", "till", "through"), ("after", "since")


def of_target(ask: Ask, deed: Deed, world: World) -> Iterator[str]:
    thing = deed.old
    if not (thing and thing.start):
        return
    is_series = deed.kind == "event" and getattr(deed.effect, "count", 1) > 1
    if deed.kind == "event" and ask.is_future and (thing.end or thing.start) <= world.now:
        said = "“future”" if not ask.order else "the next one"
        yield f"You said {said}. This {'series began' if is_series else 'one was'} on {when(thing.start, world.zone)}."
    elif is_series and not _OF_A_WHOLE_SERIES.search(ask.text):
        one = [each for each in _before_target(ask, "DATE") if each.value[0].first != date.min]
        if words := (one[0].words if one else ask.order and ask.order.words):
            yield f"You said “{words}”. This is for {getattr(deed.effect, 'count', 1):,} dates of the series."
    elif not (is_series or _is_of_result(ask, deed, world)) and (
        words := unmet(ask, thing, deed.kind == "mail", world)
    ):
        yield f"You said “{words}”. This one is {'from' if deed.kind == 'mail' else 'on'} {_told(thing, world)}."


def _is_of_result(ask: Ask, deed: Deed, world: World) -> bool:
    """Whether times with no "to" before them say where a meeting goes, as in "can the review be on Friday?"."""
    new, is_directed = deed.new, ask.target_from < len(ask.text)
    return bool(deed.kind == "event" and new and new.start and not is_directed and not unmet(ask, new, False, world))


def unmet(ask: Ask, thing: Thing, is_mail: bool, world: World) -> str:
    """Give the words about when a thing is, if it is not then."""
    assert thing.start
    days = _before_target(ask, "DATE")
    if is_mail:  # other days in the request are about what the mail says
        days = [each for each in days if each.value[0].first <= world.now.date() and _is_of_mail(ask, each)]
        ages = [each for each in ask.said("OLDER") if world.now - thing.start < timedelta(days=each.value * 0.9)]
        return ages[0].words if ages else _other_day(days, thing.start.date(), world, True)
    days = [each for each in days if not _HAPPENED.search(ask.text, max(each.place - 30, 0), each.place)]
    hours = {kind: _before_target(ask, kind) for kind in ("AT", "HOURS", "BEFORE", "AFTER")}
    return _other_day(days, thing.start.date(), world, False) or _other_hour(ask, hours, thing)


def of_result(ask: Ask, deed: Deed, world: World) -> Iterator[str]:
    """Check when a meeting is booked for, or moved to."""
    old, new = deed.old, deed.new
    if not (new and new.start and new.end) or deed.act not in ("make", "change"):
        return
    start = ask.target_from if old else 0
    said = {kind: [each for each in ask.said(kind) if each.place >= start] for kind in ask.quantities}
    is_recurring = bool((getattr(deed.effect, "after", None) or {}).get("recurrence"))
    days = [each for each in said.get("DATE", []) if old or not ask.after(each).startswith("'s")]  # of another meeting
    words = "" if is_recurring else _other_day(days, new.start.date(), world, False)
    if words := words or _other_hour(ask, said, new):
        yield f"You said “{words}”. This puts it on {_told(new, world)}."
    elif old and old.start and (words := _other_shift(ask, new.start - old.start)):
        yield f"You said “{words}”. This moves it from {_told(old, world)} to {_told(new, world)}."
    elif not (old or is_recurring) and (repeating := _REPEATING.search(ask.text)):
        yield f"You said “{repeating[0]}”. This is only on {_told(new, world)}."
    elif not new.is_all_day and (words := _other_length(ask, old, (new.start, new.end), world.now)):
        yield f"You said “{words}”. This runs from {_told(new, world)} to {new.end:%H:%M}."


def of_ending(ask: Ask, deed: Deed, spared: Sequence[Ask]) -> Iterator[str]:
    """Check whether a subscription ends at once, or with its period."""
    ends = (getattr(deed.effect, "after", None) or {}).get("ends")
    not_until = [each.text for each in spared if each.text.startswith((" until", " before"))]
    at_once, later = _AT_ONCE.search(ask.text), _AT_THE_END.search(" ".join([ask.text, *not_until]))
    at_once = None if at_once and _HAPPENED.search(ask.text, max(at_once.start() - 30, 0), at_once.start()) else at_once
    if deed.act == "remove" and ends and (said := later if ends == "now" else None if later else at_once):
        yield f"You said “{said[0]}”. This ends it {'at once' if ends == 'now' else 'when its period is over'}."


def _other_shift(ask: Ask, shift: timedelta) -> str:
    """Give words such as "by a week", if a meeting moves by something else. A weekend can lie between."""
    spans = (each for each in ask.said("SPAN") if "month" not in each.words)
    said = [e for e in spans if e.cue in ("by", "back", "forward") or ask.after(e).startswith((" later", " earlier"))]
    days = round(abs(shift) / timedelta(days=1))
    return said[0].words if said and not any(days in (each.value, each.value + 2) for each in said) else ""


def _other_length(ask: Ask, old: Thing | None, new: tuple[datetime, datetime], now: datetime) -> str:
    """A length can be how long a meeting lasts, how soon it is, or how far it moves. After "by", it is the last."""
    (start, end), lengths = new, ask.said("LENGTH")
    if not lengths or _OF_ANOTHER_LENGTH.search(ask.text):
        return ""
    shifts = [start - old.start, end - old.end] if old and old.start and old.end else []
    for each in lengths:
        spans = shifts if shifts and each.cue in ("by", "back", "forward") else [*shifts, end - start, start - now]
        if timedelta(minutes=each.value) in map(abs, spans):
            return ""
    return lengths[0].words


def _before_target(ask: Ask, kind: str) -> list[Said]:
    return [each for each in ask.said(kind) if each.place < ask.target_from or (ask.acts and "change" not in ask.acts)]


def _is_of_mail(ask: Ask, day: Said) -> bool:
    is_past = re.match(r"(?i)yesterday|(?:the )?(?:last|past) ", day.words)
    is_owned = ask.after(day).startswith("'s")
    is_when_sent = _SENT_ON.search(ask.text, max(day.place - 30, 0), day.place)
    return bool(
        is_past
        or is_owned
        or is_when_sent
        or day.cue in ("from", "sent", "received", "got", "in", *_NO_SOONER, "before")
    )


def _other_day(said: Sequence[Said], day: date, world: World, is_past: bool) -> str:
    """Give the words for the days, if the day is none of them. "Tuesday next week" is one of them, and not two."""
    today = world.now.date()
    spans = [each for each in said if (each.value[0].last - each.value[0].first).days > 5 and not _is_weekday(each)]
    limits = [each for each in said if each.cue in (*_NO_LATER, *_NO_SOONER)]
    days = [each for each in said if each not in spans and each not in limits]

    def periods(each: Said) -> Sequence[Period]:
        first, *_ = found = each.value
        if not _is_weekday(each) or first.first == date.min:
            return [*found]
        if spans:
            return [Period(date.min, date.max, first.weekdays)]
        is_bare = first.first < today < first.last
        return [first._replace(**({"last": today} if is_past else {"first": today}))] if is_bare else [first]

    for each in limits:
        named = [d for p in periods(each)[:1] if p.first != date.min for d in _days_of(p)]
        if named and (day > max(named) if each.cue in _NO_LATER else day < min(named)):
            return f"{each.cue} {each.words}"
    is_range = len(days) == 2 and days[1].cue in ("to", "and") and days[0].cue in ("from", "between")
    if is_range or any(each.cue == "from" for each in days if not is_past) or any(e.cue == "of" for e in said):
        return ""  # such as "from Monday to the 12th", and "the week of May 3"
    for group in ([each for each in spans if each not in limits], days):
        if group and not any(period.has(day) for each in group for period in periods(each)):
            return listing([each.words for each in group], 3, " or ")
    return ""


def _is_weekday(said: Said) -> bool:
    return len(said.value[0].weekdays) < 7


def _days_of(period: Period) -> Iterator[date]:
    every = (period.first + timedelta(days=each) for each in range((period.last - period.first).days + 1))
    return filter(period.has, every)


def _other_hour(ask: Ask, said: dict[str, list[Said]], thing: Thing) -> str:
    if thing.is_all_day or not (thing.start and thing.end) or _OTHER_ZONE.search(ask.text):
        return ""
    start, end = _minute(thing.start), _minute(thing.start) + (thing.end - thing.start) // timedelta(minutes=1)
    for each in said.get("BEFORE", ()):
        limit = quantities.minutes(each.value, True)
        if start >= limit and not (start == limit and each.words.lower().startswith("by")):
            return each.words
    for each in said.get("AFTER", ()):
        if end <= quantities.minutes(each.value, False):
            return each.words
    points, spans = said.get("AT", []), said.get("HOURS", [])
    is_met = any(_is_at(each.value, end if ask.verb in _OF_THE_END else start) for each in points)
    if is_met or (not points and any(each.value[0] < end and start < each.value[1] for each in spans)):
        return ""
    return listing([each.words for each in points or spans], 3, " or ")


def _is_at(words: str, minute: int) -> bool:
    """Without am or pm, either half of the day will do."""
    is_exact = re.search(r"[ap]\.?m|noon|mid|^0|^1[3-9]|^2[0-9]", words)
    return (quantities.minutes(words, False) - minute) % (1440 if is_exact else 720) == 0


def _minute(moment: datetime) -> int:
    return moment.hour * 60 + moment.minute


def _told(thing: Thing, world: World) -> str:
    assert thing.start
    return (
        f"{thing.start:%a} {thing.start.day} {thing.start:%b %Y}" if thing.is_all_day else when(thing.start, world.zone)
    )
