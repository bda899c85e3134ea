"""calendar.freebusy and calendar.free_slots."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.actions import waiting
from foreshow.adapters.calendar.backend import Backend, Calendar
from foreshow.adapters.calendar.diary import Diary, shared
from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.calendar.params import FreeBusyParams, SlotsParams
from foreshow.adapters.kit import Effect, Page, Read, Wire, in_quotes, listing

_CLOSED = (
    "The policy closes one of the owner's calendars to you, or your limits do. "
    "`calendar.list` gives this account's own events."
)
_QUARTER = timedelta(minutes=15)


class _Busy(NamedTuple):
    spans: Sequence[Span]
    unknown: str = ""  # why there may be more


class FreeBusy(Read[FreeBusyParams]):
    name = "calendar.freebusy"
    description = "Find when people are busy. All the owner's calendars count."
    params = FreeBusyParams
    spans_accounts = True

    def __init__(self, backend: Backend) -> None:
        self._backend, self.context = backend, backend.timezone

    def read(self, params: FreeBusyParams, wire: Wire) -> Page[Any]:
        calendar, zone = self._backend.open(wire), self._backend.timezone
        people, window = [each.address for each in params.people or [calendar.person.address]], params.span(zone)

        def item(address: str, found: _Busy) -> dict[str, Any]:
            if found.unknown:
                return {"address": address, "busy": None, "unknown": found.unknown}
            return {
                "address": address,
                "busy": [_shown(e, zone) for e in _merged(found.spans, window)],
                "unknown": None,
            }

        return Page(items=tuple(item(*each) for each in _busy(self._backend, calendar, people, window, wire).items()))

    def changed_by(self, params: FreeBusyParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        known = {each["address"].lower() for each in page.items if not each["unknown"]}
        return _affecting(effects, known, params.span(self._backend.timezone), self._backend.timezone)


class FreeSlots(Read[SlotsParams]):
    name = "calendar.free_slots"
    reveals = ("calendar.freebusy",)
    description = "Find when the owner and `people` are all free. Those in an item's `unknown` may be busy."
    params = SlotsParams
    spans_accounts = True

    def __init__(self, backend: Backend) -> None:
        self._backend, self.context = backend, backend.timezone

    def read(self, params: SlotsParams, wire: Wire) -> Page[Any]:
        calendar, zone = self._backend.open(wire), self._backend.timezone
        person, window = calendar.person, params.span(zone)
        people = [person.address.address, *(e.address for e in params.people if not person.is_exactly(e.address))]
        busy = _busy(self._backend, calendar, people, window, wire)
        unknown = [address for address, each in busy.items() if each.unknown]
        free = [address for address in busy if address not in unknown]
        taken = [span for each in busy.values() for span in each.spans]
        taken += [span for each in waiting.events(wire.waiting) for span in waiting.booked(each, window, zone)]
        soon = wire.now + (datetime.min.replace(tzinfo=UTC) - wire.now) % _QUARTER
        found = gaps(params, (max(window[0], soon), window[1]), taken, params.timezone or zone) if free else ()
        slots = [*islice(found, params.limit + 1)]
        notes = [f"Not known whether {address} is free. {busy[address].unknown}" for address in unknown]
        notes += [f"There are more from {wording.iso(each[0], zone)} on." for each in slots[params.limit :]]
        notes += [
            f"A waiting plan books the series {in_quotes(each.name)}. Its dates this far ahead are not avoided."
            for each in waiting.events(wire.waiting)
            if waiting.books_more(each, window, zone)
        ]
        items = (_shown(each, zone) | {"free": free, "unknown": unknown} for each in slots[: params.limit])
        return Page(items=tuple(items), note=" ".join(notes))

    def changed_by(self, params: SlotsParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        zone = self._backend.timezone
        hours = [*_working_hours(params, params.span(zone), params.timezone or zone)]
        for effect in waiting.events(effects):
            people = {str(effect.facts.get("owner", "")).lower(), *(each.key for each in params.people)}
            if people & waiting.people_affected(effect) and any(waiting.touches(effect, e, zone) for e in hours):
                yield effect


def gaps(params: SlotsParams, window: Span, taken: Iterable[Span], zone: tzinfo) -> Iterator[Span]:
    """Yield each stretch of working hours that nothing takes up, and that is long enough."""
    busy = _merged(taken, window)
    for start, end in _working_hours(params, window, zone):
        for first, last in (*_merged(busy, (start, end)), (end, end)):
            if first - start >= timedelta(minutes=params.minutes):
                yield start, first
            start = last


def _working_hours(params: SlotsParams, window: Span, zone: tzinfo) -> Iterator[Span]:
    first, last = (times.day_of(each, zone) for each in window)
    for day in (first + timedelta(days=count) for count in range((last - first).days + 1)):
        start, end = (times.instant(datetime.combine(day, datetime.min.time(), zone) + e, zone) for e in params.hours)
        if (params.weekends or day.weekday() < 5) and max(start, window[0]) < min(end, window[1]):
            yield max(start, window[0]), min(end, window[1])


def _busy(backend: Backend, calendar: Calendar, people: Sequence[str], window: Span, wire: Wire) -> dict[str, _Busy]:
    others = [each for each in dict.fromkeys(people) if not calendar.person.is_exactly(each)]
    said = calendar.busy(others, window) if others else {}
    answers = {each: said.get(each, "The server gave no answer for them.") for each in others}
    found = {each: _Busy((), answer) if isinstance(answer, str) else _Busy(answer) for each, answer in answers.items()}
    if own := [each for each in people if each not in found]:
        diary = Diary.read(calendar, shared(backend), wire, [window], {})
        if diary.denied:
            raise diary.denied
        readable = Diary([each for each in diary.sheets if not each.is_withheld])
        spans = [each.entry.span(backend.timezone) for each in readable.others() if each.entry.busy]
        is_closed = len(readable.sheets) < len(diary.sheets)
        unknown = _CLOSED if is_closed else listing(diary.troubles("this account"), 3, " ")
        found |= dict.fromkeys(own, _Busy(spans, unknown))
    return {each: found[each] for each in people}


def _affecting(effects: Sequence[Effect], people: set[str], window: Span, zone: tzinfo) -> Iterator[Effect]:
    events = waiting.events(effects)
    return (each for each in events if people & waiting.people_affected(each) and waiting.touches(each, window, zone))


def _shown(span: Span, zone: tzinfo) -> dict[str, Any]:
    return {"start": wording.iso(span[0], zone), "end": wording.iso(span[1], zone)}


def _merged(spans: Iterable[Span], window: Span) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted((max(a, window[0]), min(b, window[1])) for a, b in spans if times.overlap((a, b), window)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
