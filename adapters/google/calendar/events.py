"""Events from Google's JSON, and back."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from typing import Any

from foreshow.adapters.calendar.edit.reshape import in_zone
from foreshow.adapters.calendar.ical import series, times
from foreshow.adapters.calendar.ical.lines import Line, time_line, written
from foreshow.adapters.calendar.ical.model import Entry, Event, Guest, Response, Role, Unreadable
from foreshow.adapters.calendar.ical.times import When, key
from foreshow.adapters.google.calendar import conferences, extras
from foreshow.adapters.google.channel import Fields
from foreshow.adapters.kit import known_zone
from foreshow.adapters.mail.people.person import Person

_RESPONSES: dict[str, Response] = {"accepted": "accepted", "declined": "declined", "tentative": "tentative"}
_SPLIT = re.compile(r"_R\d{8}(T\d{6}Z?)?$")
_TEXTS = {"title": "summary", "location": "location", "description": "description"}
# A copy of an event takes along all but these, which are modelled or are Google's to set.
_NOT_COPIED = (
    "summary location description start end attendees recurrence attendeesOmitted endTimeUnspecified kind etag id "
    "htmlLink hangoutLink created updated creator organizer iCalUID sequence recurringEventId originalStartTime "
    "locked privateCopy"
).split()


def entry_of(item: Fields, person: Person) -> Entry:
    def address(who: Fields) -> str:
        return person.address.address if who.get("self") and "email" not in who else who.get("email", "")

    def guest(who: Fields) -> Guest:
        role: Role = "room" if who.get("resource") else "optional" if who.get("optional") else "required"
        response = _RESPONSES.get(who.get("responseStatus", ""), "pending")
        note = who.get("comment", "") if person.is_exactly(address(who)) else ""
        return Guest(address(who), who.get("displayName", ""), response, role=role, note=note)

    zone, organizer = person.timezone, item.get("organizer") or {}
    return Entry(
        title=item.get("summary") or "",
        start=(start := _when(item["start"], zone)),
        end=_when(item["end"], zone) if item.get("end") else start,
        location=item.get("location") or "",
        description=item.get("description") or "",
        guests=tuple(map(guest, item.get("attendees") or ())),
        organizer=person.address.address if organizer.get("self") or not organizer else address(organizer),
        busy=item.get("transparency") != "transparent",
        replaces=_when(item["originalStartTime"], zone) if "originalStartTime" in item else None,
        private=person.masks and _is_confidential(item),
        confidential=_is_confidential(item),
        reminders=_reminders(item),
        call=conferences.link(item),
        source=item,
        **extras.read(item),
    )


def event_of(item: Fields, exceptions: Iterable[Fields], person: Person) -> Event:
    """Build an event from Google's JSON.

    Exceptions that no longer fit the series are ignored: Google keeps them, but shows them to nobody.
    """
    main = replace(entry_of(item, person), replaces=None)
    lines = [Line.parse(each) for each in item.get("recurrence") or ()]
    if any(line.name == "EXRULE" for line in lines):
        raise Unreadable("it has an EXRULE, which is obsolete")

    def dates(name: str) -> list[When]:
        found = (
            line.times(lambda tzid: known_zone(tzid) or times.zone_of(main.start) or UTC)
            for line in lines
            if line.name == name
        )
        return [times.matching(main.start, each) for some in found for each in some]

    event = Event(item["id"], main, tuple(line.value for line in lines if line.name == "RRULE"), tuple(dates("RDATE")))
    slotted = [(times.matching(main.start, _when(each["originalStartTime"], UTC)), each) for each in exceptions]
    skipped = [*dates("EXDATE"), *(slot for slot, each in slotted if each.get("status") == "cancelled")]
    marked = [*skipped, *(slot for slot, _ in slotted)]
    places = set(map(key, series.slots_through(event, max(marked, key=key)))) if marked and event.repeats else set()
    live = (
        each for slot, each in sorted(slotted, key=lambda e: key(e[0])) if key(slot) in places - set(map(key, skipped))
    )
    return replace(
        event,
        skipped=tuple({key(each): each for each in sorted(skipped, key=key) if key(each) in places}.values()),
        exceptions=tuple(entry_of(each, person) for each in live),
        intricate=any("/" in line.value for line in lines if line.name == "RDATE"),
    ).with_privacy(person.masks)


def patch(old: Entry | None, new: Entry) -> Fields:
    """Return the fields that differ. Google replaces a list whole, so every guest is sent as it gave them."""
    fields: Fields = {
        name: getattr(new, field) for field, name in _TEXTS.items() if getattr(new, field) != getattr(old, field, "")
    }
    if old is None or [moment(old.start), moment(old.end)] != [moment(new.start), moment(new.end)]:
        cleared = dict.fromkeys(moment(old.start)) if old and old.all_day != new.all_day else {}
        fields |= {"start": cleared | moment(new.start), "end": cleared | moment(new.end)}
    if new.guests != getattr(old, "guests", ()):
        held = {each.get("email", "").lower(): each for each in (new.source or {}).get("attendees") or ()}
        fields["attendees"] = [_attendee(guest, held.get(guest.key)) for guest in new.guests]
    return fields | (
        _options(new, old.busy, old.confidential, old.reminders) | extras.changed(new, vars(old)) if old else {}
    )


def settings(entry: Entry, unlike: Entry | None = None) -> Fields:
    own, usual = _with_options(entry), _with_options(unlike) if unlike else {}
    return {name: own[name] for name in own if name not in _NOT_COPIED and own[name] != usual.get(name)}


def recurrence(event: Event) -> list[str]:
    tzid = getattr(times.zone_of(event.main.start), "key", None)
    dated = (("RDATE", event.extra), ("EXDATE", event.skipped))
    lines = (time_line(name, in_zone(each, event.main), tzid) for name, dates in dated for each in dates)
    return [*(f"RRULE:{rule}" for rule in event.rules), *map(str, lines)]


def instance_id(event: Event, slot: When) -> str:
    """Return Google's id of one occurrence.

    A series that was split in Google Calendar has an id such as abc_R20270104T100000, and its meetings keep abc.
    """
    return f"{_SPLIT.sub('', event.id)}_{written(slot)}"


def moment(when: When) -> Fields:
    if not isinstance(when, datetime):
        return {"date": when.isoformat()}
    return {"dateTime": when.isoformat(), "timeZone": getattr(when.tzinfo, "key", "UTC")}


def _is_confidential(item: Fields) -> bool:
    return item.get("visibility") in ("private", "confidential")


def _reminders(item: Fields) -> tuple[int, ...] | None:
    held = item.get("reminders") or {"useDefault": True}
    popups = {each["minutes"] for each in held.get("overrides") or () if each.get("method") == "popup"}
    return None if held.get("useDefault") else tuple(sorted(popups))


def _with_options(entry: Entry) -> Fields:
    """Return the item that an entry came from, with the entry's own options."""
    item: Fields = entry.source or {}
    own = _options(entry, item.get("transparency") != "transparent", _is_confidential(item), _reminders(item))
    return item | own | extras.changed(entry, extras.read(item))


def _options(entry: Entry, busy: bool, confidential: bool, reminders: tuple[int, ...] | None) -> Fields:
    """Return the fields for those of an entry's options that differ from these. Reminders by mail are kept."""
    fields: Fields = {}
    if entry.busy != busy:
        fields["transparency"] = "opaque" if entry.busy else "transparent"
    if entry.confidential != confidential:
        fields["visibility"] = "private" if entry.confidential else "default"
    if entry.reminders != reminders:
        held = ((entry.source or {}).get("reminders") or {}).get("overrides") or ()
        own = [each for each in held if each.get("method") != "popup"]
        own += [{"method": "popup", "minutes": each} for each in entry.reminders or ()]
        fields["reminders"] = {
            "useDefault": entry.reminders is None,
            "overrides": [] if entry.reminders is None else own,
        }
    return fields


def _when(given: Fields, usual: tzinfo) -> When:
    if given.get("date"):
        return date.fromisoformat(given["date"])
    zone, parsed = known_zone(given.get("timeZone") or "") or usual, datetime.fromisoformat(given["dateTime"])
    return parsed.astimezone(zone) if parsed.tzinfo else parsed.replace(tzinfo=zone)


def _attendee(guest: Guest, held: Fields | None) -> dict[str, Any]:
    known = held or {"email": guest.address, **({"displayName": guest.name} if guest.name else {})}
    if guest.note or (known.get("self") and known.get("comment")):
        known = known | {"comment": guest.note}
    if guest.role == "room":
        known = known | {"resource": True}
    elif bool(known.get("optional")) != (guest.role == "optional"):
        known = known | {"optional": guest.role == "optional"}
    return known | ({} if guest.response == "pending" else {"responseStatus": guest.response})
