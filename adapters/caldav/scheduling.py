"""Whom a server writes to on its user's behalf, and what it says of other people's time (RFC 6638)."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from foreshow.adapters.caldav.dav import C, D, Dav, xml
from foreshow.adapters.caldav.discovery import Found
from foreshow.adapters.caldav.writing import is_left_to_clients, mailto
from foreshow.adapters.calendar.backend import Asked
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.ical import parsing, times
from foreshow.adapters.calendar.ical.lines import Line, Part, read_time, written
from foreshow.adapters.calendar.ical.model import Entry, Event, Unreadable, Write
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.kit import Denied
from foreshow.adapters.mail.people.person import Person


def organizer(found: Found, person: Person) -> Line:
    """Return the ORGANIZER line, with the owner's address as the server spells it. Some servers compare it exactly."""
    own = mailto(person.address.address)
    uri = next((each for each in found.uris or () if each.lower() == own.lower()), own)
    return Line("ORGANIZER", "", uri).having("CN", person.address.name)


def audience(found: Found, write: Write, asked: Asked, person: Person) -> tuple[list[str], list[str], str]:
    """Return who is told of a write, who may be, and why.

    The whole series is one object, so all its guests hear of any change.
    """
    organizes = edits.is_organizer(write.event, person)
    parts: list[Part] = [entry.source for event in write if event for entry in event.entries]
    own, others = ("ORGANIZER", "ATTENDEE") if organizes else ("ATTENDEE", "ORGANIZER")
    own_lines = [line for part in parts for line in part.all(own) if person.is_exactly(parsing.address_of(line))]
    spelt = {line.value for line in own_lines}
    acting = {each.lower() for each in spelt}
    if not found.schedules:
        return [], [], "This server only stores events, and sends no invitations."
    if not acting or not (organizes or write.after):
        return [], [], "The event has no organizer, so the server sends nothing."
    if found.uris is not None and not acting & {uri.lower() for uri in (*found.uris, *found.other_names)}:
        return [], [], f"The server does not know {min(acting).removeprefix('mailto:')} as this user's address."
    lines = {parsing.address_of(line).lower(): line for part in parts for line in part.all(others)}
    is_recognised = found.uris is None or bool(spelt & {*found.uris})  # some servers mind the letter case
    # sabre/dav sends no mail for a user who is named only by a path.
    is_recognised &= any(parsing.address_of(line) not in found.other_names for line in own_lines)
    told: list[str] = []
    perhaps: list[str] = []
    for address, line in lines.items():
        if not person.is_exactly(address):
            is_plain = line.value[:7].lower() == "mailto:" and "%" not in line.value
            sure = is_plain and is_recognised and not is_left_to_clients(line) and not asked.is_personal
            (told if sure else perhaps).append(parsing.address_of(line))
    why = "This server tells guests of each change." if told else "Some servers ignore the request to keep quiet."
    return told, perhaps, why


def delivery(event: Event) -> dict[str, bool]:
    """Map each address to whether the server sent it its message. A status from 3.0 up means that it did not."""
    lines = (line for entry in event.entries for name in ("ATTENDEE", "ORGANIZER") for line in entry.source.all(name))
    statuses = ((parsing.address_of(line).lower(), line.parameter("SCHEDULE-STATUS")) for line in lines)
    return {address: status[0] in "12" for address, status in statuses if status}


def unheard(found: Found, entry: Entry) -> set[str]:
    """Return the guests who answer by mail, if at all. The status 1.1 is that of an invitation that went by mail."""
    return {
        parsing.address_of(line).lower()
        for line in entry.source.all("ATTENDEE")
        if not found.schedules or is_left_to_clients(line) or line.parameter("SCHEDULE-STATUS").startswith("1.1")
    }


def busy(dav: Dav, found: Found, person: Person, people: Sequence[str], window: Span) -> dict[str, list[Span] | str]:
    if not (found.schedules and found.outbox):
        return dict.fromkeys(people, "This server does not share other people's busy times.")
    fields = {"UID": uuid.uuid4().hex, "DTSTAMP": written(datetime.now(UTC))}
    fields |= {"DTSTART": written(window[0]), "DTEND": written(window[1])}
    lines = [*(Line(name, "", value) for name, value in fields.items()), organizer(found, person)]
    question = Part("VFREEBUSY", [*lines, *(Line("ATTENDEE", "", mailto(each)) for each in people)])
    head = [Line("VERSION", "", "2.0"), Line("PRODID", "", "-//Foreshow//EN"), Line("METHOD", "", "REQUEST")]
    result: dict[str, list[Span] | str] = dict.fromkeys(people, "The server cannot see their calendar.")
    try:
        url, answer = dav.ask(
            "POST", found.outbox, str(Part("VCALENDAR", head, [question])), content_type="text/calendar"
        )
        spelt = {mailto(each).lower(): each for each in people}
        for response in xml(url, answer).iterfind(f"{C}response") if answer.status == 200 else ():
            address = spelt.get(response.findtext(f"{C}recipient/{D}href", "").strip().lower())
            text = response.findtext(f"{C}calendar-data")
            if address and text and response.findtext(f"{C}request-status", "").strip().startswith("2."):
                result[address] = list(_periods(Part.parse(text)))
    except (Denied, Unreadable):
        return dict.fromkeys(people, "The server's answer on busy times could not be read.")
    return result


def _periods(calendar: Part) -> Iterator[Span]:
    lines = (line for part in calendar.parts for line in part.all("FREEBUSY"))
    for value in (
        each for line in lines if line.parameter("FBTYPE").upper() != "FREE" for each in line.value.split(",")
    ):
        first, _, last = value.strip().partition("/")
        start = read_time(first, lambda: UTC)
        end = parsing.after(start, last) if "P" in last else read_time(last, lambda: UTC)
        yield times.instant(start, UTC), times.instant(end, UTC)
