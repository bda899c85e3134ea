"""An event's iCalendar text after a change. Only the lines that differ are touched."""

import re
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from foreshow.adapters.calendar.edit.reshape import in_zone
from foreshow.adapters.calendar.ical import parsing, rrules, series, times
from foreshow.adapters.calendar.ical.lines import Line, Part, written
from foreshow.adapters.calendar.ical.model import Entry, Event, Guest
from foreshow.adapters.calendar.ical.times import When, key
from foreshow.adapters.calendar.ical.zones import Zones
from foreshow.adapters.mail.people.person import Person

_NEW = "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Foreshow//EN\nEND:VCALENDAR\n"
_TEXTS = {"title": "SUMMARY", "location": "LOCATION", "description": "DESCRIPTION"}
# The same in another form, which some programs would show instead.
_COPIES = {"description": ("X-ALT-DESC",), "location": ("GEO", "X-APPLE-STRUCTURED-LOCATION")}
_ROLES = {"required": "", "optional": ";ROLE=OPT-PARTICIPANT", "room": ";CUTYPE=ROOM"}
_OF_A_SERIES = ("RRULE", "RDATE", "EXDATE")


@dataclass(frozen=True)
class _Form:
    """How a series names its dates: with the same kind of value as its DTSTART has."""

    main: Entry
    midnight: When | None  # the DTSTART of an all-day series, if that is a time and stays so
    is_new: bool  # DTSTART goes between a date and a time, so every date is written again

    @classmethod
    def of(cls, event: Event, zones: Zones) -> "_Form":
        main = event.main
        held = main.source and parsing.start_as_written(main.source, zones)
        if not held:
            return cls(main, None, False)
        old, was_a_time = parsing.entry_of(main.source, zones), isinstance(held, datetime)
        if was_a_time and main.all_day and not event.partial and (old.start, old.end) == (main.start, main.end):
            return cls(main, held, False)
        is_new = old.all_day != main.all_day or (was_a_time and main.all_day and not event.partial)
        return cls(main, None, is_new)

    def given(self, when: When) -> When:
        if self.midnight:
            return self.midnight + (times.wall(when) - times.wall(self.main.start))
        return in_zone(when, self.main)

    def rule(self, rule: str, floats: bool) -> str:
        """Write a rule's UNTIL in the series' own form. A series with no zone must end at a time with none."""
        last = rrules.until(rule, self.main.start) if floats or self.midnight else None
        if last and floats:
            return rrules.joined(rrules.parts(rule) | {"UNTIL": f"{self.given(last):%Y%m%dT%H%M%S}"})
        return rrules.ending(rule, self.given(last)) if last else rule


@dataclass(frozen=True)
class Writer:
    zone: ZoneInfo
    now: datetime
    organizer: Line | None  # none if the owner is a guest, who may change only their own reply
    notify: bool
    schedules: bool

    def text(self, before: Event | None, after: Event) -> str:
        calendar = Part.parse(after.source.text if after.source else _NEW)
        zones = Zones(calendar, self.zone)
        parts = [
            self._part(each, after, before, zones) for each in after.entries if not self._is_period(each, after, before)
        ]
        calendar.put("METHOD", [])
        calendar.parts = [*(each for each in calendar.parts if each.name != "VEVENT"), *parts]
        return str(calendar)

    def _is_period(self, entry: Entry, after: Event, before: Event | None) -> bool:
        """Whether an occurrence is fully described by an RDATE, and stays as it is."""
        unchanged = before is not None and entry in before.exceptions
        return unchanged and entry.source is after.main.source and not after.partial

    def _part(self, entry: Entry, event: Event, before: Event | None, zones: Zones) -> Part:
        part: Part = deepcopy(entry.source) if entry.source else Part("VEVENT")
        old = parsing.entry_of(part, zones) if entry.source else None
        untouched = list(part.lines)
        if part.text("UID") != event.id:
            part.put("UID", [Line.of_text("UID", event.id)])
        for field, name in _TEXTS.items():
            if (text := getattr(entry, field)) != getattr(old, field, ""):
                part.put(name, [Line.of_text(name, text)] if text else [])
                part.lines = [line for line in part.lines if line.name not in _COPIES.get(field, ())]
        if not (old and _same(old.start, entry.start) and _same(old.end, entry.end)):
            part.put("DTSTART", [zones.line("DTSTART", entry.start)])
            part.put("DTEND", [zones.line("DTEND", entry.end)])
            part.put("DURATION", [])
            if old and old.all_day != entry.all_day:
                part.lines = [line for line in part.lines if line.name not in parsing.ALL_DAY_MARKS]
        form, was = _Form.of(event, zones), old and old.replaces
        if was and event.main.source:
            was = None if form.is_new else parsing.reader_of(event.main.source, event.main.start, zones).read(was)
        if entry.replaces is None:
            self._put_dates(part, event, zones, form)
        elif not (was and key(was) == key(entry.replaces)):
            part.put("RECURRENCE-ID", [zones.line("RECURRENCE-ID", form.given(entry.replaces))])
            part.lines = [line for line in part.lines if line.name not in _OF_A_SERIES]
        self._put_guests(part, entry)
        _put_options(part, old or Entry("", entry.start, entry.end), entry)
        if part.lines != untouched and not (before and self.organizer and _only_answers(entry, before)):
            self._mark_as_changed(part, is_new=before is None)
        if self.organizer and before and _outlasts_series(entry, before, event):
            cancelled_at = parsing.sequence(before.main.source) + 1
            part.put("SEQUENCE", [Line("SEQUENCE", "", str(max(parsing.sequence(part), cancelled_at + 1)))])
        return part

    def _put_dates(self, part: Part, event: Event, zones: Zones, form: _Form) -> None:
        start, first, afresh = event.main.start, part.first("DTSTART"), form.is_new
        if afresh or parsing.rules_of(part, start, zones) != event.rules:
            floats = bool(first and not first.parameter("TZID") and re.search(r"T\d+$", first.value))
            part.put("RRULE", [Line("RRULE", "", form.rule(rule, floats)) for rule in event.rules])
        for name, dates in (("RDATE", event.extra), ("EXDATE", event.skipped)):
            held, wanted = {key(each) for each in parsing.dates_of(part, name, start, zones)}, set(map(key, dates))
            kept = part.all(name) if held <= wanted and not afresh else []
            new = (form.given(each) for each in dates if not kept or key(each) not in held)
            if held != wanted or afresh:
                part.put(name, [*kept, *(zones.line(name, each) for each in new)])

    def _put_guests(self, part: Part, entry: Entry) -> None:
        held = {parsing.address_of(line).lower(): line for line in part.all("ATTENDEE")}
        if entry.organizer and self.organizer and not part.first("ORGANIZER"):
            part.put("ORGANIZER", [self.organizer])
        part.put("ATTENDEE", [self._attendee(guest, held.get(guest.key)) for guest in entry.guests])

    def _attendee(self, guest: Guest, line: Line | None) -> Line:
        agent = "SERVER" if self.notify else "CLIENT"
        if line is None:
            # A server that schedules lets only guests give their replies (RFC 6638, section 3.2.1).
            is_asked = guest.response == "pending" or self.schedules
            reply = "NEEDS-ACTION;RSVP=TRUE" if is_asked else guest.response.upper()
            line = Line("ATTENDEE", f";PARTSTAT={reply}", mailto(guest.address))
            line = line._replace(head=line.head + _ROLES[guest.role])
            return line.having("CN", guest.name).having("SCHEDULE-AGENT", agent)
        if parsing.guest_of(line).role != guest.role:
            line = line.having("ROLE", "OPT-PARTICIPANT" if guest.role == "optional" else "REQ-PARTICIPANT")
        if parsing.guest_of(line).response != guest.response == "pending":
            line = line.having("PARTSTAT", "NEEDS-ACTION").having("RSVP", "TRUE")
        elif parsing.guest_of(line).response != guest.response:
            return line.having("PARTSTAT", guest.response.upper()).having("RSVP", None)
        # Never the other way: a guest who is taken from the server's care is sent a cancellation.
        hands_over = self.organizer and self.notify and self.schedules and is_left_to_clients(line)
        return line.having("SCHEDULE-AGENT", agent) if hands_over else line

    def _mark_as_changed(self, part: Part, is_new: bool) -> None:
        part.put("DTSTAMP", [Line("DTSTAMP", "", written(self.now))])
        if self.organizer:
            part.put("SEQUENCE", [Line("SEQUENCE", "", str(parsing.sequence(part) + (not is_new)))])
            if part.first("LAST-MODIFIED"):
                part.put("LAST-MODIFIED", [Line("LAST-MODIFIED", "", written(self.now))])


def asking_again(before: Event | None, after: Event, person: Person) -> Event:
    """Drop the guests' answers wherever the time is new, since they were given for another (RFC 6638, 3.2.8)."""

    def is_new(entry: Entry) -> bool:
        span = entry.span(person.timezone)
        if before is None:
            return True
        if entry.replaces is None:
            return span != before.main.span(person.timezone)
        held = (*before.exceptions, *series.occurrences(before, span, person.timezone))
        return all(each.span(person.timezone) != span for each in held)

    def unanswered(entry: Entry) -> Entry:
        guests = (
            each if person.is_exactly(each.address) else each._replace(response="pending") for each in entry.guests
        )
        return replace(entry, guests=tuple(guests)) if is_new(entry) else entry

    return after.with_entries(unanswered)


def _only_answers(entry: Entry, before: Event) -> bool:
    """Whether an entry changes only in its guests' answers, which make no new revision (RFC 5546, section 2.1.4)."""
    if entry.replaces is None:
        was = before.main
    else:
        own = before.only(key(entry.replaces)).exceptions
        was = own[0] if own else series.at(before, in_zone(entry.replaces, before.main))
    unanswered = [replace(e, guests=tuple(g._replace(response="pending") for g in e.guests)) for e in (was, entry)]
    return was != entry and unanswered[0] == unanswered[1]


def _outlasts_series(entry: Entry, before: Event, after: Event) -> bool:
    """Whether a date keeps a guest who leaves the series. Its invitation must then outrank their cancellation."""
    own, was, now = ({guest.key for guest in each.guests} for each in (entry, before.main, after.main))
    return bool(own & was - now)


def _put_options(part: Part, old: Entry, entry: Entry) -> None:
    if entry.busy != old.busy:
        part.put("TRANSP", [Line("TRANSP", "", "OPAQUE" if entry.busy else "TRANSPARENT")])
    if entry.confidential != old.confidential:
        part.put("CLASS", [Line("CLASS", "", "PRIVATE")] if entry.confidential else [])
    if entry.color != old.color:
        part.put("COLOR", [Line.of_text("COLOR", entry.color)] if entry.color else [])
    if entry.attachments != old.attachments:
        kept = [each for each in part.all("ATTACH") if parsing.attachment_of(each) in entry.attachments]
        new = (each for each in entry.attachments if each.is_link and each not in old.attachments)
        part.put("ATTACH", [*kept, *(Line("ATTACH", "", each.url).having("FILENAME", each.name) for each in new)])
    if entry.reminders is not None:
        part.parts = [each for each in part.parts if parsing.reminder_of(each) in (None, *entry.reminders)]
        for minutes in (each for each in entry.reminders if each not in (old.reminders or ())):
            fields = {"ACTION": "DISPLAY", "DESCRIPTION": "Reminder", "TRIGGER": f"-PT{minutes}M"}
            part.parts.append(Part("VALARM", [Line(name, "", value) for name, value in fields.items()]))


def mailto(address: str) -> str:
    return "mailto:" + (quote(address, safe="@+'") if "%" in address else address)


def is_left_to_clients(line: Line) -> bool:
    return line.parameter("SCHEDULE-AGENT").upper() not in ("", "SERVER")


def _same(one: When, other: When) -> bool:
    return (key(one), str(times.zone_of(one))) == (key(other), str(times.zone_of(other)))
