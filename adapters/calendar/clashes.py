"""What else is on at the new times, for the owner and for the guests."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from itertools import accumulate

from foreshow.adapters.calendar import series, times, wording
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.change import HORIZON, Change
from foreshow.adapters.calendar.model import Entry, Event, Occurrence
from foreshow.adapters.calendar.times import Span
from foreshow.adapters.kit import Denied
from foreshow.adapters.mail.person import Person
from foreshow.contracts.effects import Unknown
from foreshow.contracts.plan import Examined, Notice
from foreshow.contracts.text import counted, listing

_GUESTS_HORIZON = timedelta(days=60)  # providers refuse a much longer question
_NEAR = timedelta(days=62)  # two windows this close are read as one, since a server scans all for each


def takes_time(entry: Entry, person: Person) -> bool:
    declined = any(guest.response == "declined" and person.is_exactly(guest.address) for guest in entry.guests)
    return entry.busy and not declined


@dataclass(frozen=True)
class Around:
    """The other events, as earlier steps leave them."""

    others: list[Occurrence]
    unreadable: list[str]
    busy: Mapping[str, Sequence[Span] | str]

    @classmethod
    def read(cls, change: Change, calendar: Calendar, changed: Mapping[str, Event | None]) -> "Around":
        zone, own = change.person.timezone, {write.event.id for write in change.writes}
        found: dict[tuple[str, str], Occurrence] = {}
        unreadable = []
        for window in _windows(change):
            try:
                listed = calendar.between(window)
            except Denied as error:
                unreadable.append(str(error))
                continue
            planned = (
                Occurrence(event.id, each)
                for event in filter(None, changed.values())
                for each in series.occurrences(event, window, zone)
            )
            for each in (*(each for each in listed.occurrences if each.event not in changed), *planned):
                found[each.event, times.key(each.entry.replaces or each.entry.start)] = each
            unreadable += listed.unreadable
        wanted = _asked_of_guests(change)
        spans = [each.span(zone) for entries in wanted.values() for each in entries]
        busy = calendar.busy(list(wanted), (min(spans)[0], max(end for _, end in spans))) if spans else {}
        return cls([each for each in found.values() if each.event not in own], unreadable, busy)


@dataclass(frozen=True)
class Clashes:
    change: Change
    around: Around

    @cached_property
    def pairs(self) -> list[tuple[Entry, Occurrence]]:
        """Each of this event's new times with what it overlaps."""
        change, zone = self.change, self.change.person.timezone
        mine = _claimed(change)
        siblings = [Occurrence(change.writes[0].event.id, each) for each in change.kept if change.kind == "update"]
        others = [each for each in (*self.around.others, *siblings) if takes_time(each.entry, change.person)]
        others.sort(key=lambda each: each.entry.span(zone))
        spans = [each.entry.span(zone) for each in others]
        latest = list(accumulate((end for _, end in spans), max))
        return [
            (entry, others[index])
            for entry in mine
            for start, end in [entry.span(zone)]
            for index in range(bisect_left(latest, start), bisect_left(spans, (end,)))
            if times.overlap((start, end), spans[index])
        ]

    def notices(self) -> Iterator[Notice]:
        zone = self.change.person.timezone
        by_event: dict[str, list[Entry]] = {}
        for _, other in self.pairs:
            by_event.setdefault(other.event, []).append(other.entry)
        for event, (first, *rest) in list(by_event.items())[:20]:
            more = f", and on {counted(len(rest), 'later date')}" if rest else ""
            message = f"Clashes with {wording.title(first)} on {wording.when(first, zone)}{more}."
            yield Notice(code="schedule_conflict", message=message, about=(event,))
        if len(by_event) > 20:
            yield Notice(code="schedule_conflict", message=f"Clashes with {len(by_event) - 20:,} more events.")
        # A guest is busy with this very meeting wherever it was before.
        held = [each.span(zone) for each in self.change.before]
        for address, entries in _asked_of_guests(self.change).items():
            busy = self.around.busy.get(address, "")
            own = held if address.lower() in self.change.guests(self.change.old, 0) else []
            if not isinstance(busy, str) and (taken := [e for e in entries if _is_taken(e.span(zone), busy, own)]):
                message = f"{address} is busy on {wording.dates(taken, zone, 3)}."
                yield Notice(code="schedule_conflict", message=message, about=(address,))

    def examined(self, account: str) -> Examined:
        """A step that takes up no new time cannot clash."""
        own = (f"the calendar {account}",) if _claimed(self.change) else ()
        return Examined(about="clashes", **{"not_searched" if self.around.unreadable else "searched": own})

    def unknowns(self) -> Iterator[Unknown]:
        if self.around.unreadable and _claimed(self.change):
            yield _aside("whether it clashes with your other events", listing(self.around.unreadable, 3, " "), "own")
        by_reason: dict[str, list[str]] = {}
        for address in _asked_of_guests(self.change):
            if isinstance(why := self.around.busy.get(address, "The server gave no answer for them."), str):
                by_reason.setdefault(why, []).append(address)
        for why, people in by_reason.items():
            yield _aside(f"whether {listing(people, 10)} {'are' if people[1:] else 'is'} free", why, "guests")


def days(change: Change) -> list[Span]:
    """The days to draw: where the event leaves and arrives, or else where it is next."""
    zone = change.person.timezone
    shown = [*change.upcoming(change.lost)[:1], *change.upcoming(change.gained)[:1]]
    shown = shown or change.upcoming(change.touched)[:1]
    return sorted({day_around(each, change) for each in shown}, key=lambda span: span[0].astimezone(zone))


def day_around(entry: Entry, change: Change) -> Span:
    zone = change.person.timezone
    midnight = datetime.combine(times.day_of(entry.start, zone), time(), zone)
    return times.instant(midnight, zone), times.instant(midnight + timedelta(days=1), zone)


def _claimed(change: Change) -> list[Entry]:
    """The times that the step takes up, for a year from the first to come."""
    entries = change.touched if change.kind == "respond" else change.gained
    return _within([each for each in entries if takes_time(each, change.person)], change, HORIZON)


def _asked_of_guests(change: Change) -> dict[str, list[Entry]]:
    if change.kind not in ("create", "update"):
        return {}
    was = change.guests(change.old, 0)
    moved, every = (_within(entries, change, _GUESTS_HORIZON) for entries in (change.gained, change.touched))
    asked = {guest.address: moved if key in was else every for key, guest in change.guests(change.new, 1).items()}
    return {address: entries for address, entries in asked.items() if entries}


def _within(entries: list[Entry], change: Change, reach: timedelta) -> list[Entry]:
    zone, coming = change.person.timezone, change.upcoming(entries)
    return [each for each in coming if each.span(zone)[0] - coming[0].span(zone)[0] <= reach]


def _windows(change: Change) -> list[Span]:
    zone, merged = change.person.timezone, list[Span]()
    claimed = _claimed(change)
    spans = [*days(change), *(day_around(each, change) for each in claimed), *(each.span(zone) for each in claimed)]
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] < _NEAR:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _is_taken(span: Span, busy: Sequence[Span], own: Sequence[Span]) -> bool:
    shared = ((max(span[0], each[0]), min(span[1], each[1])) for each in busy if times.overlap(span, each))
    return any(not any(mine[0] <= start and end <= mine[1] for mine in own) for start, end in shared)


def _aside(about: str, because: str, whose: str) -> Unknown:
    return Unknown(
        summary=f"Not known: {about}. {because}",
        reversibility="reversible",
        about=about,
        because=because,
        may_hide=(),
        facts={"clashes_of": whose},
    )
