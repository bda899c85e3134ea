"""The iCalendar messages that tell people of a change (RFC 5546). The events must have been parsed from text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from foreshow.adapters.calendar.ical import parsing, series
from foreshow.adapters.calendar.ical.lines import Line, Part, written
from foreshow.adapters.calendar.ical.model import Entry, Event, Guest
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.calendar.ical.zones import Zones

Method = Literal["REQUEST", "CANCEL", "REPLY"]

# The properties that are sent. Any other may be the owner's alone, as alarms are.
_NAMING = ("UID", "SEQUENCE", "RECURRENCE-ID", "DTSTART", "DTEND", "DURATION", "SUMMARY", "ORGANIZER")
_DETAILS = (
    "RRULE",
    "RDATE",
    "EXDATE",
    "LOCATION",
    "DESCRIPTION",
    "ATTENDEE",
    "STATUS",
    "CLASS",
    "CONFERENCE",
    "ATTACH",
)


class Told(NamedTuple):
    method: Method
    text: str
    entry: Entry  # the first that it holds


@dataclass(frozen=True)
class Messages:
    zone: ZoneInfo
    now: datetime
    note: str

    def to_guest(self, address: str, before: Event | None, after: Event | None, named: Entry | None) -> list[Told]:
        """Write the messages for one guest, which hold only the dates that they are invited to.

        `named` is the occurrence as it was, if only one changes. A guest who loses some dates and keeps others that
        change gets two messages, since each has one method.
        """
        if before and after and named and named.replaces:
            return [self._about_one(address, before, after, named)]
        had, kept = ([each for each in e.entries if _invites(each, address)] if e else [] for e in (before, after))
        if after and kept and kept[0] is after.main:
            return [self._request(after, kept)]  # which replaces all that they hold
        if before and had and had[0] is before.main:
            lost = had[:1]
        else:
            lost = [each for each in had if _slot(each) not in map(_slot, kept)]
            kept = [each for each in kept if not lost or each not in had]
        cancellation = [self._cancellation(before, lost, after)] if before and lost else []
        return [*cancellation, *([self._request(after, kept)] if after and kept else [])]

    def reply(self, event: Event, entries: Sequence[Entry], guest: Guest) -> Told:
        parts = [_copy(each.source, _NAMING) for each in entries]
        for part in parts:
            own = (e for entry in entries for e in entry.source.all("ATTENDEE") if parsing.guest_of(e).key == guest.key)
            part.put("ATTENDEE", [_plain(next(own)).having("PARTSTAT", guest.response.upper()).having("RSVP", None)])
        return self._told("REPLY", Part.parse(event.source.text), parts, entries[0])

    def _about_one(self, address: str, before: Event, after: Event, named: Entry) -> Told:
        """Write a message about one date alone, since the other dates may change before it is sent."""
        assert named.replaces
        own = after.only(_slot(named))
        entry = own.exceptions[0] if own.exceptions else series.at(after, named.replaces)
        if own.skipped or not _invites(entry, address):
            return self._cancellation(before, [named], after)
        if own.exceptions:
            return self._request(after, [entry])
        calendar, part = Part.parse(after.source.text), _copy(entry.source, _NAMING + _DETAILS)
        _put_date(part, entry, self._zones(calendar, after))
        _put_sequence(part, max(parsing.sequence(part), parsing.sequence(named.source) + 1))
        return self._told("REQUEST", calendar, [part], entry)

    def _request(self, event: Event, entries: Sequence[Entry]) -> Told:
        calendar, parts = Part.parse(event.source.text), [_copy(each.source, _NAMING + _DETAILS) for each in entries]
        if entries[0] is event.main:
            zones = self._zones(calendar, event)
            missed = (each.replaces for each in event.exceptions if each not in entries and each.replaces)
            parts[0].lines += [zones.line("EXDATE", each) for each in missed]
        return self._told("REQUEST", calendar, parts, entries[0])

    def _cancellation(self, event: Event, lost: Sequence[Entry], after: Event | None) -> Told:
        """Cancel the entries that are `lost`. Those that `after` still has go on for the guests who remain in them."""
        calendar, parts = Part.parse(event.source.text), []
        zones, earlier = self._zones(calendar, event), max(parsing.sequence(each.source) for each in event.entries)
        for entry in lost:
            part = _copy(entry.source, _NAMING)
            if entry.replaces and not part.first("RECURRENCE-ID"):
                _put_date(part, entry, zones)
            left = [each for each in (after.entries if after else ()) if _slot(each) == _slot(entry)]
            staying = {guest.key for each in left for guest in each.guests}
            leaving = (each for each in entry.source.all("ATTENDEE") if parsing.guest_of(each).key not in staying)
            part.put("ATTENDEE", map(_plain, leaving))
            _put_sequence(part, 1 + (parsing.sequence(part) if after else earlier))
            part.put("STATUS", [] if left else [Line("STATUS", "", "CANCELLED")])
            parts.append(part)
        return self._told("CANCEL", calendar, parts, lost[0])

    def _zones(self, calendar: Part, event: Event) -> Zones:
        zones = Zones(calendar, self.zone)
        parsing.start_as_written(event.main.source, zones)  # so that new lines use the series' own name for its zone
        return zones

    def _told(self, method: Method, calendar: Part, parts: list[Part], entry: Entry) -> Told:
        for part in parts:
            part.put("DTSTAMP", [Line("DTSTAMP", "", written(self.now))])
            part.put("COMMENT", [Line.of_text("COMMENT", self.note)] if self.note else [])
        head = {"VERSION": "2.0", "PRODID": "-//Foreshow//EN", "METHOD": method}
        zones = (each for each in calendar.parts if each.name == "VTIMEZONE")
        whole = Part("VCALENDAR", [Line(name, "", value) for name, value in head.items()], [*zones, *parts])
        return Told(method, str(whole), entry)


def _invites(entry: Entry, address: str) -> bool:
    return any(each.key == address.lower() for each in entry.guests)


def _slot(entry: Entry) -> str | None:
    return key(entry.replaces) if entry.replaces else None


def _put_date(part: Part, entry: Entry, zones: Zones) -> None:
    """Make a copy of a series' main part stand for one of its occurrences."""
    assert entry.replaces
    for name, when in (("RECURRENCE-ID", entry.replaces), ("DTSTART", entry.start), ("DTEND", entry.end)):
        part.put(name, [zones.line(name, when)])
    for name in ("DURATION", "RRULE", "RDATE", "EXDATE"):
        part.put(name, [])


def _put_sequence(part: Part, number: int) -> None:
    part.put("SEQUENCE", [Line("SEQUENCE", "", str(number))])


def _copy(part: Part, names: Iterable[str]) -> Part:
    lines = (each for each in part.lines if each.name != "ATTACH" or parsing.attachment_of(each).is_link)
    return Part("VEVENT", [_plain(each) for each in lines if each.name in names])


def _plain(line: Line) -> Line:
    """Remove the parameters that are meant for a CalDAV server, and must not be sent on (RFC 6638, section 7)."""
    for name in ("SCHEDULE-AGENT", "SCHEDULE-STATUS", "SCHEDULE-FORCE-SEND"):
        line = line.having(name, None)
    return line
