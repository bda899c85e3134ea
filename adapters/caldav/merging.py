"""Changing one date of a series, and leaving the others as the server holds them at the time of the write.

CalDAV can only replace a whole series. So the approved body holds just that date's VEVENT, or the EXDATE that skips it,
or neither if the date goes back to the pattern.
The series is read just before the write, the body is put into it, and the write is conditional on what was read.
"""

from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from foreshow.adapters.caldav.dav import DavChannel, path_of
from foreshow.adapters.calendar.ical import parsing
from foreshow.adapters.calendar.ical.lines import Line, Part
from foreshow.adapters.calendar.ical.model import Event, Unreadable
from foreshow.adapters.calendar.ical.parsing import Stored
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.kit import Blocked, Call, Request, Server, Unreachable, canonical, digest

# What a write to another date may change in the main part.
_BOOKKEEPING = ("EXDATE", "SEQUENCE", "DTSTAMP", "LAST-MODIFIED")


class Merging(DavChannel):
    """The channel for a request that has `merge`. `salt` is that of its step."""

    def __init__(self, zone: ZoneInfo, salt: str, server: Server) -> None:
        super().__init__(server)
        self._zone, self._salt = zone, salt

    def encode(self, request: Request, body: bytes) -> Call:
        call = super().encode(request, body)
        asked: Any = request.params["merge"]
        answer = self.read(Call("GET", call.target, {}, b""))
        if answer.status not in (200, 404, 410):
            raise Unreachable(f"{self.server.url} would not let the series be read ({answer.status}).")
        held = self._parsed(Stored(call.target, answer.body.decode(errors="replace"))) if answer.status == 200 else None
        # After an earlier step of the plan, the request has the version that this step left instead of `unchanged`.
        etag, expected = call.headers.get("If-Match") or answer.headers.get("ETag"), asked.get("unchanged")
        if not (held and etag) or expected not in (None, version(held, asked["date"], self._salt, asked["guests"])):
            raise Blocked("changed_since", "The event has just changed, so it was not overwritten. Look at it again.")
        whole = merged(held, body.decode(), asked["date"], asked.get("outranks", False))
        return call._replace(headers={**call.headers, "If-Match": etag}, body=whole.encode())

    def _parsed(self, stored: Stored) -> Event | None:
        try:
            return parsing.parse(stored, None, self._zone)
        except Unreadable:
            return None


def version(event: Event, date: str, salt: str, with_guests: bool) -> str:
    """Return a digest of all that a change to one date rests on: the series' pattern, and that date.

    `with_guests` adds the guests of the other dates, for a server that writes to them too.
    """
    own = event.only(date)
    guests = sorted({guest.key for each in event.entries for guest in each.guests}) if with_guests else []
    parts = [_essence(each.source) for each in own.entries]
    return digest(canonical([salt, path_of(event.source.url), parts, len(own.skipped), guests]))[:23]


def difference(after: Event, date: str) -> str:
    """Return the body that makes that date of a series as it is in `after`."""
    calendar, main = Part.parse(after.source.text), after.main.source
    skips = _skips(after, lambda each: each == date)
    changed = [each.source for each in after.only(date).exceptions]
    changed = changed or [Part("VEVENT", [*main.all("UID"), *main.all("DTSTAMP"), *skips])]
    calendar.parts = [*(each for each in calendar.parts if each.name == "VTIMEZONE"), *changed]
    return str(calendar)


def merged(event: Event, body: str, date: str, outranks: bool) -> str:
    """Put a body from `difference` into an event's text.

    `outranks` raises a changed date's SEQUENCE above that of the series, which the server may have sent out meanwhile.
    """
    calendar, (*zones, changed) = Part.parse(event.source.text), Part.parse(body).parts
    replaced = [each.source for each in event.only(date).exceptions]
    known = {each.text("TZID") for each in calendar.parts if each.name == "VTIMEZONE"}
    kept = (each for each in calendar.parts if each not in replaced)
    calendar.parts = [*(each for each in zones if each.text("TZID") not in known), *kept]
    calendar.put("METHOD", [])
    if changed.first("RECURRENCE-ID"):
        calendar.parts.append(changed)
        latest = max(map(parsing.sequence, [event.main.source, *replaced]))
        if outranks and parsing.sequence(changed) <= latest:
            changed.put("SEQUENCE", [Line("SEQUENCE", "", str(latest + 1))])
    if changed.first("EXDATE") or event.only(date).skipped:
        main = next(each for each in calendar.parts if each == event.main.source)
        main.put("EXDATE", [*_skips(event, lambda each: each != date), *changed.all("EXDATE")])
        main.put("SEQUENCE", [Line("SEQUENCE", "", str(parsing.sequence(main) + 1))])
        for name in ("DTSTAMP", "LAST-MODIFIED") if main.first("LAST-MODIFIED") else ("DTSTAMP",):
            main.put(name, [Line(name, "", changed.text("DTSTAMP"))])
    return str(calendar)


def _skips(event: Event, is_wanted: Callable[[str], bool]) -> list[Line]:
    """Return a series' EXDATE lines as they are written, with only the wanted dates. A line can hold several."""
    dates, found = map(key, event.skipped), []  # which are in the order of the values
    for line in event.main.source.all("EXDATE"):
        if values := [each for each in line.value.split(",") if each.strip() and is_wanted(next(dates))]:
            found.append(line._replace(value=",".join(values)))
    return found


def _essence(part: Part) -> list[str]:
    lines = (each.having("SCHEDULE-STATUS", None) for each in part.lines if each.name not in _BOOKKEEPING)
    return sorted([*map(str, lines), *("\n".join(_essence(each)) for each in part.parts)])
