"""What the effects of waiting plans would do to a stretch of time."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, tzinfo
from typing import Any

from foreshow.adapters.calendar.ical import series, times
from foreshow.adapters.calendar.ical.model import Entry, Event, Unreadable
from foreshow.adapters.calendar.ical.times import Span, When
from foreshow.adapters.calendar.preview.descriptions import MOST_DATES
from foreshow.adapters.kit import Effect, Resource, known_zone

_OF_TIME = ("start", "end", "recurrence", "cancelled")


def events(effects: Iterable[Effect]) -> Iterator[Resource]:
    return (each for each in effects if each.kind == "resource" and each.type == "calendar.event")


def booked(effect: Resource, window: Span, zone: tzinfo) -> list[Span]:
    """Return the times that an effect newly takes up. A series is followed as far as the window reaches."""
    taken: Any = effect.facts.get("times") if effect.facts.get("busy") else None
    spans = [(_moment(start, zone), _moment(end, zone)) for start, end in taken or ()]
    return [*spans, *(_further(effect, window, zone) or ())]


def books_more(effect: Resource, window: Span, zone: tzinfo) -> bool:
    """Whether an effect may take up more time in the window than `booked` can tell."""
    return _further(effect, window, zone) is None


def _further(effect: Resource, window: Span, zone: tzinfo) -> list[Span] | None:
    """Expand the dates of a series that its effect does not list. Returns None if they cannot be worked out."""
    pattern: Any = effect.facts.get("further_dates")
    if not pattern or (listed := _moment(pattern["after"], zone)) >= window[1]:
        return []
    own = known_zone(pattern["timezone"]) if pattern["timezone"] else zone
    if own is None:  # the event defines its zone itself
        return None

    def when(text: str) -> When:
        return datetime.fromisoformat(text).astimezone(own) if "T" in text else date.fromisoformat(text)

    main = Entry("", when(pattern["start"]), when(pattern["end"]))
    added, skipped = (tuple(map(when, pattern[name])) for name in ("added", "skipped"))
    try:
        found = series.occurrences(Event("", main, tuple(pattern["recurrence"]), added, skipped), window, zone)
    except Unreadable:
        return None
    return [each.span(zone) for each in found if each.span(zone)[0] > listed]


def touches(effect: Resource, window: Span, zone: tzinfo) -> bool:
    """Whether an effect adds, changes or removes a meeting in the window.

    An effect lists only so many dates of a series. Any later date is taken to be touched.
    """
    facts: Any = effect.facts
    sides: Any = [facts, effect.before or {}]
    spans = [(_moment(each["start"], zone), _moment(each["end"], zone)) for each in sides if "start" in each]
    if facts.get("scope", "one") != "one":
        first, length = spans[0][0], max(end - start for start, end in spans)
        lost, new, kept = ([_moment(e, zone) for e in facts[f"dates_{name}"]] for name in ("lost", "new", "kept"))
        goes_on = facts["expanded_until"] or MOST_DATES in (len(lost), len(new), len(kept))
        kept = [each for each in kept if effect.change == "update" and (facts["scope"] == "all" or each >= first)]
        if goes_on and window[1] > max([*lost, *new, *kept], default=first):
            return True
        spans = [(each, each + length) for each in (*lost, *new, *kept)]
    return any(times.overlap(each, window) for each in spans)


def people_affected(effect: Resource) -> set[str]:
    """Return the addresses, in lower case, of those whose busy times an effect would change."""
    sides: Any = [effect.before or {}, effect.after or {}]
    was, now = ({address.lower() for address in each.get("guests", ())} for each in sides)
    owner = {str(effect.facts.get("owner", "")).lower()}
    is_free = not effect.facts.get("busy") and sides[0].get("busy") == sides[1].get("busy")
    if "response" in sides[1]:
        before, after = (each.get("response", "declined") == "declined" for each in sides)
        return owner if before != after and not is_free else set()
    if effect.change != "update" or any(sides[0].get(name) != sides[1].get(name) for name in _OF_TIME):
        return was | now | (set() if is_free else owner)
    return (was ^ now) | (owner if sides[0].get("busy") != sides[1].get("busy") else set())


def _moment(text: str, zone: tzinfo) -> datetime:
    return times.instant(datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text), zone)
