"""An event from its iCalendar text."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from foreshow.adapters.calendar.ical import series, times
from foreshow.adapters.calendar.ical.lines import Line, Part
from foreshow.adapters.calendar.ical.model import Attachment, Entry, Event, Guest, Response, Role, Unreadable
from foreshow.adapters.calendar.ical.times import When, key
from foreshow.adapters.calendar.ical.whole_days import Dates, as_days
from foreshow.adapters.calendar.ical.zones import Zones

RESPONSES: dict[str, Response] = {"ACCEPTED": "accepted", "DECLINED": "declined", "TENTATIVE": "tentative"}
ALL_DAY_MARKS = ("X-MICROSOFT-CDO-ALLDAYEVENT", "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT")
_DURATION = re.compile(r"\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?T?(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?")


class Stored(NamedTuple):
    url: str
    text: str


def parse(stored: Stored, version: str | None, owners_zone: ZoneInfo) -> Event | None:
    """Parse a stored object into an event, or return None if it holds none, as with a task."""
    calendar = Part.parse(stored.text)
    try:
        return _event(calendar, Zones(calendar, owners_zone), stored, version)
    except OverflowError:
        raise Unreadable("it has a date that is out of range") from None


def address_of(line: Line) -> str:
    value = line.value.strip()
    return unquote(value[7:]).strip() if value.lower().startswith("mailto:") else line.parameter("EMAIL") or value


def entry_of(part: Part, zones: Zones) -> Entry:
    starts, ends, slots = (_times(part, name, zones) for name in ("DTSTART", "DTEND", "RECURRENCE-ID"))
    if not (starts or slots):
        raise Unreadable("it has no start")
    start = (starts or slots)[0]
    end = Dates(start, zones.owners).read(ends[0]) if ends else after(start, part.text("DURATION"))
    if any(part.text(name).strip().upper() == "TRUE" for name in ALL_DAY_MARKS):
        start, end = as_days(start, end, zones.owners)
    organizer, slot = part.first("ORGANIZER"), part.first("RECURRENCE-ID")
    is_private = part.text("CLASS").strip().upper() not in ("", "PUBLIC")  # an unknown class too (RFC 5545, 3.8.1.3)
    return Entry(
        title=part.text("SUMMARY"),
        start=start,
        end=end if times.length(start, end) > timedelta() else after(start, ""),
        location=part.text("LOCATION"),
        description=part.text("DESCRIPTION"),
        guests=tuple(map(guest_of, part.all("ATTENDEE"))),
        organizer=organizer and address_of(organizer),
        busy=part.text("TRANSP").strip().upper() != "TRANSPARENT",
        cancelled=part.text("STATUS").strip().upper() == "CANCELLED",
        replaces=slots[0] if slots else None,
        onwards=bool(slot and slot.parameter("RANGE").upper() == "THISANDFUTURE"),
        private=is_private,
        confidential=is_private,
        reminders=tuple(sorted({minutes for minutes in map(reminder_of, part.parts) if minutes is not None})),
        call=_call(part),
        attachments=tuple(map(attachment_of, part.all("ATTACH"))),
        color=part.text("COLOR").strip().lower()[:40],
        source=part,
    )


def guest_of(line: Line) -> Guest:
    response = RESPONSES.get(line.parameter("PARTSTAT").upper(), "pending")
    kind, is_optional = line.parameter("CUTYPE").upper(), line.parameter("ROLE").upper() == "OPT-PARTICIPANT"
    role: Role = "room" if kind in ("ROOM", "RESOURCE") else "optional" if is_optional else "required"
    return Guest(address_of(line), line.parameter("CN"), response, kind == "GROUP", role)


def attachment_of(line: Line) -> Attachment:
    name = line.parameter("FILENAME") or line.parameter("X-FILENAME") or line.parameter("X-APPLE-FILENAME")
    url = line.text.strip() if re.match(r"(?i)\s*https?://", line.value) else ""
    return Attachment(url, name, bool(url) and not line.parameter("MANAGED-ID"))


def reminder_of(alarm: Part) -> int | None:
    """Return how many minutes before the start an alarm shows or sounds, or None for any other kind of alarm."""
    trigger = alarm.first("TRIGGER")
    if not trigger or alarm.text("ACTION").strip().upper() not in ("DISPLAY", "AUDIO"):
        return None
    value = trigger.value.strip().upper()
    if trigger.parameter("RELATED").upper() == "END" or not (found := _DURATION.fullmatch(value.removeprefix("-"))):
        return None
    weeks, days, hours, minutes, seconds = (int(each or 0) for each in found.groups())
    lead = timedelta(days, seconds, 0, 0, minutes, hours, weeks) // timedelta(minutes=1)
    return lead if value.startswith("-") or not lead else None


def reader_of(part: Part, start: When, zones: Zones) -> Dates:
    """Return the reader for the dates of the series whose main part this is."""
    return Dates(start, zones.owners, _rules(part))


def rules_of(part: Part, start: When, zones: Zones) -> tuple[str, ...]:
    return tuple(map(reader_of(part, start, zones).rule, _rules(part)))


def dates_of(part: Part, name: str, start: When, zones: Zones) -> tuple[When, ...]:
    own = times.zone_of(start)
    reader = (
        reader_of(part, start, zones) if name == "EXDATE" else Dates(start, zones.owners)
    )  # an RDATE is off the rule
    lines = (line.times(lambda tzid: zones.named(tzid) if tzid or own is None else own) for line in part.all(name))
    return tuple(reader.read(each) for found in lines for each in found)


def start_as_written(part: Part, zones: Zones) -> When | None:
    """Return DTSTART as it is written, which is a time even for some all-day events."""
    return next(iter(_times(part, "DTSTART", zones)), None)


def _call(part: Part) -> str:
    """Return the link of a video call, from CONFERENCE (RFC 7986) or from where Google and Teams put theirs."""
    names = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL")
    links = (line.text.strip() for name in names for line in part.all(name))
    return next((each for each in links if each.lower().startswith("https://")), "")


def _rules(part: Part) -> tuple[str, ...]:
    return tuple(line.value.strip() for line in part.all("RRULE") if line.value.strip())


def _event(calendar: Part, zones: Zones, stored: Stored, version: str | None) -> Event | None:
    parts = sorted((each for each in calendar.parts if each.name == "VEVENT"), key=sequence)
    if not parts:
        return None
    entries = [entry_of(each, zones) for each in parts]
    masters = [each for each in entries if each.replaces is None]
    main = masters[-1] if masters else min(entries, key=lambda each: key(each.replaces or each.start))
    reader = reader_of(main.source, main.start, zones)
    slotted = (replace(each, replaces=reader.read(each.replaces)) for each in entries if each.replaces)
    exceptions = {key(each.replaces): each for each in slotted if each.replaces}  # the latest of each
    event = Event(parts[0].text("UID"), main, exceptions=tuple(exceptions.values()), version=version, source=stored)
    if not masters:
        first = reader.read(main.replaces or main.start)
        return replace(event, main=replace(main, start=first, replaces=None), partial=True)
    part = main.source
    if part.first("EXRULE"):
        raise Unreadable("it has an EXRULE, which is obsolete")
    event = replace(
        event,
        rules=rules_of(part, main.start, zones),
        extra=dates_of(part, "RDATE", main.start, zones),
        skipped=dates_of(part, "EXDATE", main.start, zones),
        intricate=bool(masters[1:]) or any(each.onwards for each in entries),
    )
    return _with_periods(event, zones)


def _with_periods(event: Event, zones: Zones) -> Event:
    """Add an exception for each added date that has a length of its own."""
    taken, found = {key(each.replaces) for each in event.exceptions if each.replaces}, []
    for line in event.main.source.all("RDATE"):
        for first, _, last in (value.partition("/") for value in line.value.split(",") if "/" in value):
            start = line._replace(value=first).times(zones.named)[0]
            end = after(start, last) if "P" in last else line._replace(value=last).times(zones.named)[0]
            start, end = map(Dates(event.main.start, zones.owners).read, (start, end))
            found.append(replace(series.at(event, start), end=end))
    new = [each for each in found if key(each.start) not in taken]
    return replace(event, exceptions=(*event.exceptions, *new), intricate=True) if found else event


def sequence(part: Part) -> int:
    text = part.text("SEQUENCE").strip()
    return int(text[:10]) if text.isdecimal() else 0


def _times(part: Part, name: str, zones: Zones) -> list[When]:
    line = part.first(name)
    return line.times(zones.named) if line else []


def after(start: When, duration: str) -> When:
    """Add an iCalendar duration to a start. Days go by the clock, and hours are exact (RFC 5545, section 3.3.6)."""
    found = _DURATION.fullmatch(duration.strip().upper())
    weeks, days, hours, minutes, seconds = (int(each or 0) for each in found.groups()) if found else (0, 0, 0, 0, 0)
    if times.zone_of(start) is None:
        return start + timedelta(weeks=weeks, days=days + hours // 24 or (0 if weeks else 1))
    return times.later(start + timedelta(weeks=weeks, days=days), timedelta(0, seconds, 0, 0, minutes, hours))
