"""One CalDAV calendar (RFC 4791)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import unquote
from xml.sax.saxutils import escape

from foreshow.adapters.caldav import merging, scheduling
from foreshow.adapters.caldav.dav import C, D, Dav, failure, origin, path_of
from foreshow.adapters.caldav.discovery import Found, calendars_of
from foreshow.adapters.caldav.writing import Writer, asking_again, is_left_to_clients
from foreshow.adapters.calendar.backend import Asked, Calendar, Listed, Listing, Planned
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.ical import parsing, series
from foreshow.adapters.calendar.ical.lines import Line, Part, written
from foreshow.adapters.calendar.ical.model import NEW_CALL, Entry, Event, Occurrence, Unreadable, Write
from foreshow.adapters.calendar.ical.parsing import Stored
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.kit import Blocked, Denied, Json, Request, brief, digest, is_placeholder
from foreshow.adapters.mail.people.person import Person

_MOST_PLACES = 50_000
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9@._-]{0,199}")
_DAY, _MONTH = timedelta(days=1), timedelta(days=36)


class Collection(Calendar):
    def __init__(self, dav: Dav, found: Found, person: Person, places: dict[str, str]) -> None:
        self._dav, self._found, self._places = dav, found, places
        self.person, self.place = person, found.url
        self.identity = unquote(found.url)

    def find(self, event_id: str) -> Event | None:
        remembered = self._places.get(event_id, "")
        for url in dict.fromkeys(
            [*filter(lambda each: each.startswith(self._found.url), [remembered]), self._usual(event_id)]
        ):
            url, answer = self._dav.ask("GET", url)
            if answer.status == 200:
                stored = Stored(url, answer.body.decode(errors="replace"))
                event = self._event(stored, answer.headers.get("ETag"))
                if event and event.id == event_id:
                    return event
            elif answer.status >= 500:
                raise failure(url, answer)
        match = f'<C:text-match collation="i;octet">{escape(event_id)}</C:text-match>'
        try:
            found = [*self._query(f'<C:prop-filter name="UID">{match}</C:prop-filter>')]
        except Denied:  # iCloud is reported to refuse that filter
            found = [*self._query("")]
        for stored, version in found:
            # The server matches any part of a UID, and some ignore the filter.
            if (
                event_id[:20] in stored.text.replace("\\", "")
                and (event := self._parsed(stored, version))
                and event.id == event_id
            ):
                return event
        return None

    def between(self, window: Span) -> Listing:
        """List the occurrences in a window.

        It asks for a day more, since the server puts whole days in a zone of its own. It also asks for the month
        before, since a server can overlook the last day of a series from Outlook, and find only the one before that.
        """
        listing = Listing([], [])
        within = f'<C:time-range start="{written(window[0] - _MONTH)}" end="{written(window[1] + _DAY)}"/>'
        repeating = [f'<C:prop-filter name="{name}"/>' for name in ("RRULE", "RDATE") if self._found.misses_series]
        held = {stored.url: (stored, version) for each in (within, *repeating) for stored, version in self._query(each)}
        for stored, version in held.values():
            try:
                if event := self._parsed(stored, version):
                    found = series.occurrences(event, window, self.person.timezone)
                    listing.occurrences.extend(Occurrence(event.id, each, event.id) for each in found)
            except Unreadable as error:
                listing.unreadable.append(f"The event at {brief(path_of(stored.url))} cannot be read: {error}.")
        return listing

    def find_siblings(self) -> Sequence[Calendar]:
        urls = (url for url, each in calendars_of(self._dav, self._found).items() if each.is_personal)
        return [Collection(self._dav, replace(self._found, url=each), self.person, {}) for each in urls]

    def catalogue(self) -> Sequence[Listed]:
        listed = {each.identity: each for each in calendars_of(self._dav, self._found).values()}
        return [
            *({self.identity: Listed(self.identity, self._found.name, self._found.writable, True)} | listed).values()
        ]

    def busy(self, people: Sequence[str], window: Span) -> Mapping[str, Sequence[Span] | str]:
        return scheduling.busy(self._dav, self._found, self.person, people, window)

    def prepare(self, write: Write) -> None:
        if not self._found.writable:
            raise Blocked("read_only", f"The calendar {self._found.name!r} is read-only for this user. Use another.")
        if write.before and not write.before.version:
            raise Blocked("unsupported", "The server gives this event no ETag, so it cannot be changed safely.")
        if write.event.main.call.startswith(NEW_CALL):
            raise Blocked("unsupported", "A CalDAV server makes no video links. Put one in `location`.", "video")
        if write.event.main.kind:
            problem = "A CalDAV server has no out-of-office or focus-time events, and declines nothing by itself."
            raise Blocked("unsupported", f"{problem} Leave `kind` out to book the time as busy.", "kind")

    def plan(self, write: Write, asked: Asked) -> Planned:
        before, after = write
        url = before.source.url if before else self._usual(write.event.id)
        headers: dict[str, Json] = {"If-Match": before.version} if before else {"If-None-Match": "*"}
        organizes = edits.is_organizer(write.event, self.person)
        body = stored = None
        merge: dict[str, Json] = {}
        if after:
            if organizes and asked.is_mailed:  # a server with scheduling does this itself
                after = asking_again(before, after, self.person)
            organizer = scheduling.organizer(self._found, self.person) if organizes else None
            text = Writer(self.person.timezone, asked.stage.now, organizer, asked.notify, self._found.schedules).text(
                before, after
            )
            sent = text
            if before and asked.date and (rewritten := self._event(Stored(url, text), None)):
                sent = merging.difference(rewritten, asked.date)
                outranks = organizes and self._found.schedules
                text = merging.merged(before, sent, asked.date, outranks)
                merge = {"date": asked.date, "guests": self._found.schedules}
                merge |= {"outranks": True} if outranks else {}
                if not is_placeholder(before.version or ""):
                    merge["unchanged"] = self.version_of_date(before, asked.date, asked.stage.salt)
                    del headers["If-Match"]
            stored = self._event(Stored(url, text), asked.stage.minted(asked.first, "version"))
            body = asked.keep(sent)
            headers["Content-Type"] = "text/calendar; charset=utf-8"
        elif not organizes:
            headers["Schedule-Reply"] = "F"
        params: dict[str, Json] = {"path": path_of(url), "headers": headers}
        if merge:
            params["merge"] = merge
        request = Request(endpoint=origin(url), operation="PUT" if after else "DELETE", params=params, body=body)
        told, perhaps, why = scheduling.audience(self._found, Write(before, stored), asked, self.person)
        return Planned([request], stored, told, perhaps, why, sends_whole_series=True, merges=bool(merge))

    def tells_nobody(self, write: Write) -> bool:
        if not self._found.schedules or edits.is_organizer(write.event, self.person):
            return not self._found.schedules
        return any(map(is_left_to_clients, write.event.main.source.all("ORGANIZER")))

    def copy_of(self, invitation: Event) -> Event:
        """Ask the server to send no reply for the copy. Not every server would, so Foreshow sends it."""
        calendar = Part.parse(invitation.source.text)
        for part in calendar.parts:
            part.put("ORGANIZER", [line.having("SCHEDULE-AGENT", "CLIENT") for line in part.all("ORGANIZER")])
        return self.from_snapshot({"url": self._usual(invitation.id), "text": str(calendar)})

    def sequence(self, entry: Entry) -> int:
        return parsing.sequence(entry.source)

    def version_of_date(self, event: Event, date: str, salt: str) -> str:
        return merging.version(event, date, salt, self._found.schedules)

    def snapshot(self, event: Event) -> Any:
        return {"url": event.source.url, "text": event.source.text}

    def from_snapshot(self, snapshot: Any) -> Event:
        event = self._event(Stored(snapshot["url"], snapshot["text"]), None)
        assert event
        return event

    def revived(self, event: Event, new_id: str) -> Event:
        """Raise a cancelled event's SEQUENCE above its cancellation's, or guests' programs would ignore its return."""
        calendar = Part.parse(event.source.text)
        current = [each.source for each in event.entries]  # without any older copy of a part
        calendar.parts = [each for each in calendar.parts if each.name != "VEVENT" or each in current]
        parts = [each for each in calendar.parts if each.name == "VEVENT"]
        cancelled_at = max(map(parsing.sequence, parts)) + 1
        for part in parts:
            part.put("SEQUENCE", [Line("SEQUENCE", "", str(cancelled_at + 1))])
            part.put("ATTENDEE", [line.having("SCHEDULE-STATUS", None) for line in part.all("ATTENDEE")])
        return self.from_snapshot({"url": event.source.url, "text": str(calendar)})

    def unheard(self, entry: Entry) -> set[str]:
        return scheduling.unheard(self._found, entry)

    def delivery(self, event: Event) -> Mapping[str, bool]:
        return scheduling.delivery(event)

    def _usual(self, event_id: str) -> str:
        """Return where a new event goes. Its UID is the file's name, unless a server might refuse that."""
        name = event_id if _PLAIN_NAME.fullmatch(event_id) else digest(event_id.encode())[-40:]
        return f"{self._found.url}{name}.ics"

    def _query(self, event_filter: str) -> Iterator[tuple[Stored, str | None]]:
        for url, properties in self._dav.report(self._found.url, event_filter).items():
            if text := properties.findtext(f"{C}calendar-data"):
                yield Stored(url, text), properties.findtext(f"{D}getetag")
            elif not url.endswith("/") and len(properties):
                raise Denied(f"The server listed {brief(path_of(url))} without its contents.")

    def _event(self, stored: Stored, version: str | None) -> Event | None:
        event = parsing.parse(stored, version, self.person.timezone)
        return event and event.with_privacy(self.person.masks)

    def _parsed(self, stored: Stored, version: str | None) -> Event | None:
        event = self._event(stored, version)
        if event and unquote(stored.url) != unquote(self._usual(event.id)):  # servers differ on quoting an @
            if len(self._places) > _MOST_PLACES:
                self._places.clear()
            self._places[event.id] = stored.url
        return event
