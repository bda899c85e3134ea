"""The Google Calendar back end."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from foreshow.adapters.calendar.backend import Asked, Backend, Calendar, Listed, Listing, Planned
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.ical import series, times
from foreshow.adapters.calendar.ical.model import Entry, Event, Occurrence, Write
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.google.account import Account
from foreshow.adapters.google.calendar import conferences, event_calls, event_versions, events, extras, imports
from foreshow.adapters.google.calendar.event_calls import EventCall
from foreshow.adapters.google.channel import Fields, Google
from foreshow.adapters.kit import Blocked, Denied, Json, Reply, Request, Wire, digest
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.person import Person

_MOST_PEOPLE, _LONGEST_QUESTION = 50, timedelta(days=62)  # in one free/busy query
_MOST_REMINDERS = 5
_LIST = "calendar.calendarList.list"
_READERS = ("reader", "freeBusyReader", "none")
_DAY = timedelta(days=1)
_NEWS = {"summary", "location", "description", "start", "recurrence"}


class CalendarBackend(Backend):
    def __init__(self, account: Account) -> None:
        self._account, self.timezone = account, account.owner.timezone

    def open(self, wire: Wire) -> Calendar:
        google, settings = self._account.calendar(wire), self._account.settings
        aliases = (*filter(None, [settings.address]), Address(settings.calendar))
        return GoogleCalendar(google, settings.calendar, self._account.person(Address(google.account), aliases))

    def open_for_others(self, wire: Wire) -> Calendar | None:
        return self._account.if_granted(lambda: self.open(wire))

    def execute(self, request: Request, wire: Wire) -> Reply:
        google = self._account.calendar(wire)
        if request.operation == event_versions.READ:
            asked: Fields = dict(request.params)
            expects, person = asked.pop("expects"), self.open(wire).person
            item = google.get(request.operation, **asked)
            return Reply(minted={"version": event_versions.version(item, expects, person)})
        answer = google.send(request)
        version = google.fields(answer).get("etag")
        return Reply(text=str(answer.status), minted={"version": version} if version else {})

    def is_own(self, request: Request) -> bool:
        return request.operation.startswith("calendar.")


class GoogleCalendar(Calendar):
    keeps_exceptions = keeps_notes = limits_guests = True

    def __init__(self, google: Google, calendar: str, person: Person) -> None:
        self._google, self.place, self.person = google, calendar, person
        self.identity = f"{google.server.url} {google.account if calendar == 'primary' else calendar}".lower()
        self._versions: dict[str, str] = {}  # of occurrences, by id

    def find(self, event_id: str) -> Event | None:
        item = self._get(event_id)
        if item is None:
            self._require_calendar(to_write=False)
            return self._some_occurrences(event_id) or self._with_uid(event_id)
        if item.get("status") == "cancelled":
            return None
        if parent := item.get("recurringEventId"):
            remedy = f'Give `event` {parent}, the scope "one", and its start as `occurrence`.'
            raise Blocked("no_such_event", f"That id is of one occurrence. {remedy}", "event")
        related = self._listed("list", iCalUID=item["iCalUID"], showDeleted=True) if item.get("recurrence") else []
        exceptions = [each for each in related if each.get("recurringEventId") == event_id]
        versions = " ".join(sorted(each.get("etag", "") for each in (item, *exceptions)))
        version = digest(versions.encode())[:23] if exceptions else versions
        return replace(events.event_of(item, exceptions, self.person), version=version)

    def between(self, window: Span) -> Listing:
        """List the occurrences in a window.

        A day more is asked for at each end, since Google puts whole days in the calendar's own zone.
        """
        within = {"timeMin": (window[0] - _DAY).isoformat(), "timeMax": (window[1] + _DAY).isoformat()}
        items = (
            each for each in self._listed("list", singleEvents=True, **within) if each.get("status") != "cancelled"
        )
        found = (
            Occurrence(name, events.entry_of(each, self.person), _uid(each, name))
            for each in items
            for name in [each.get("recurringEventId") or each["id"]]
        )
        return Listing([each for each in found if series.touches(each.entry, window, self.person.timezone)], [])

    def find_siblings(self) -> Sequence[Calendar]:
        self._google.require(_LIST)
        listed = self._google.listed(_LIST, "items", minAccessRole="owner", showHidden=True, maxResults=250)
        return [GoogleCalendar(self._google, each["id"], self.person) for each in listed if self._is_personal(each)]

    def catalogue(self) -> Sequence[Listed]:
        self._google.require(_LIST)
        return [
            Listed(
                GoogleCalendar(self._google, each["id"], self.person).identity,
                each.get("summaryOverride") or each.get("summary") or each["id"],
                each.get("accessRole", "owner") not in _READERS,
                self._is_personal(each),
            )
            for each in self._google.listed(_LIST, "items", showHidden=True, maxResults=250)
        ]

    def busy(self, people: Sequence[str], window: Span) -> Mapping[str, Sequence[Span] | str]:
        found: dict[str, list[Span]] = {each: [] for each in people}
        unknown: dict[str, str] = {}
        for step in range(-((window[0] - window[1]) // _LONGEST_QUESTION)):
            start = window[0] + step * _LONGEST_QUESTION
            within = {"timeMin": start.isoformat(), "timeMax": min(window[1], start + _LONGEST_QUESTION).isoformat()}
            for some in (people[first : first + _MOST_PEOPLE] for first in range(0, len(people), _MOST_PEOPLE)):
                try:
                    said = self._google.get(
                        "calendar.freebusy.query", body=within | {"items": [{"id": each} for each in some]}
                    )
                except Denied as error:
                    return dict.fromkeys(people, str(error))
                calendars = {name.lower(): each for name, each in (said or {}).get("calendars", {}).items()}
                for address in some:
                    each = calendars.get(address.lower())
                    if each is None or each.get("errors"):
                        unknown[address] = "Google does not show you their calendar."
                    else:
                        found[address] += [_span(period) for period in each.get("busy", ())]
        return {**found, **unknown}

    def prepare(self, write: Write) -> None:
        self._google.require("calendar.events.patch")
        self._require_calendar(to_write=True)
        made, held = event_calls.calls(write), write.event.main.source or {}
        organizes = edits.is_organizer(write.event, self.person)
        if write.before and imports.is_copy(write.before):
            problem = "Google gives this event its id only when an earlier step adds it."
            raise Blocked("bad_reference", f"{problem} Propose this step afterwards.", "event")
        if self._is_anothers_copy(held):
            problem = f"{self.place} holds only a guest's copy of it, and you take part in it yourself."
            raise Blocked("unsupported", f"{problem} Change it on your own calendar.", "event")
        if organizes and held.get("attendeesOmitted") and any("attendees" in each.body for each in made):
            raise Blocked(
                "unsupported",
                "Google shows only some of its guests, so the rest would be removed. Use Google Calendar.",
            )
        if organizes:
            extras.require_possible(write, self.place.lower() in ("primary", self._google.account.lower()))
        if any(len(each.body.get("reminders", {}).get("overrides", ())) > _MOST_REMINDERS for each in made):
            problem = f"Google takes {_MOST_REMINDERS} reminders at most, and the event has some that go by mail."
            raise Blocked("bad_params", f"{problem} Give fewer.", "reminders")
        if write.before and write.before.version and made and made[0].slot:
            name = events.instance_id(write.before, made[0].slot)
            if item := self._get(name):
                self._versions[name] = item["etag"]

    def plan(self, write: Write, asked: Asked) -> Planned:
        made, requests = event_calls.calls(write), list[Request]()
        if made and made[0].method == "import":
            body = asked.keep(json.dumps(made[0].body, indent=1, sort_keys=True))
            request = self._google.request("calendar.events.import", {"calendarId": self.place}, body)
            why = "Google sends no reply for an event that is added from a mail."
            return Planned([request], event_calls.applied(write, made, self.person), why=why)
        for each in made:
            name = events.instance_id(write.event, each.slot) if each.slot else write.event.id
            params: dict[str, Json] = {"calendarId": self.place, "sendUpdates": "all" if asked.notify else "none"}
            params |= {} if each.method == "insert" else {"eventId": name}
            params |= {"conferenceDataVersion": 1} if "conferenceData" in each.body else {}
            params |= {"supportsAttachments": True} if "attachments" in each.body else {}
            # The first call may change the version of every other part.
            version = self._known_version(write, each, name, asked) if each is made[0] else None
            if not version and each.method != "insert":
                version = asked.stage.minted(asked.first + len(requests), "version")
                expects = event_versions.expected(each, write, self.person)
                read: dict[str, Json] = {"calendarId": self.place, "eventId": name, "expects": expects}
                requests.append(self._google.request(event_versions.READ, read))
            omitted = (
                {"attendeesOmitted": True}
                if each.old and "attendees" in each.body and each.old.source.get("attendeesOmitted")
                else {}
            )
            sent = asked.keep(json.dumps(each.body | omitted, indent=1, sort_keys=True)) if each.body else None
            requests.append(self._google.request(f"calendar.events.{each.method}", params, sent, version))
        stored = event_calls.applied(write, made, self.person)
        if stored and len(made) == 1 and not made[0].slot:
            stored.main.source["etag"] = asked.stage.minted(asked.first + len(requests) - 1, "version")
        again = [(each.old, each.new) for each in made[1:] if each.old and each.new and "start" in made[0].body]
        renewing = [each.new for each in made if each.new and conferences.is_renewal(each.new, each.body)]
        return Planned(
            requests,
            stored,
            *self._audience(write, made, asked),
            hides_guests=_hides_guests(write, self.person),
            rewritten=again,
            warnings=[*conferences.notices(write.event, renewing)] if write.before is None else (),
            reads_first=bool(requests) and requests[0].operation == event_versions.READ,
        )

    def tells_nobody(self, write: Write) -> bool:
        return write.before is None and imports.is_copy(write.event)

    def copy_of(self, invitation: Event) -> Event:
        return imports.copy_of(invitation, self.person)

    def sequence(self, entry: Entry) -> int:
        return int(entry.source.get("sequence", 0))

    def version_of_date(self, event: Event, date: str, salt: str) -> str:
        own = event.only(date)
        pattern = {name: value for name, value in event.main.source.items() if name not in ("etag", "updated")}
        said = [salt, pattern, [each.source.get("etag") for each in own.exceptions], len(own.skipped)]
        return digest(json.dumps(said, sort_keys=True).encode())[:23]

    def snapshot(self, event: Event) -> Any:
        skipped = ({"status": "cancelled", "originalStartTime": events.moment(each)} for each in event.skipped)
        # After an earlier step the etag is a placeholder, which would keep the undo from being previewed.
        item = {name: value for name, value in event.main.source.items() if name != "etag"}
        return {"item": item, "exceptions": [*(each.source for each in event.exceptions), *skipped]}

    def from_snapshot(self, snapshot: Any) -> Event:
        return events.event_of(snapshot["item"], snapshot["exceptions"], self.person)

    def revived(self, event: Event, new_id: str) -> Event:
        """Give a cancelled event a new id, since Google does not take an id twice."""
        return replace(event, id=new_id)

    def uid(self, event: Event) -> str:
        held = event.main.source or {}
        return _uid(held if event.id in (held.get("id"), held.get("recurringEventId")) else {}, event.id)

    def _known_version(self, write: Write, call: EventCall, name: str, asked: Asked) -> str | None:
        """Return the etag to send, or None if it must be read first.

        A recheck may know one that the preview could not, and must still make the same requests.
        """
        if write.before is None:
            return None
        version = self._versions.pop(name, None) if call.slot else write.before.main.source.get("etag")
        approved = asked.stage.approved.requests[asked.first :] if asked.stage.approved else ()
        return None if approved and approved[0].operation == event_versions.READ else version

    def _is_personal(self, listed: Fields) -> bool:
        """Whether a listed calendar is the owner's own.

        An id is a person's address, unless it is of a calendar that someone made, a room, or a subscription.
        """
        own, name = self._google.account.lower(), listed["id"].lower()
        if listed.get("primary") or name == own:
            return True
        return bool(
            listed.get("accessRole", "owner") == "owner"
            and ("@" not in name or name.endswith("@group.calendar.google.com"))
            and listed.get("dataOwner", own).lower() == own
        )

    def _is_anothers_copy(self, item: Fields) -> bool:
        """Whether this is another calendar's copy of an event that the login itself takes part in.

        The login and the calendar count as one person, which here they are not.
        """
        own, organizer = self._google.account.lower(), item.get("organizer") or {"self": True}
        if self.place.lower() in ("primary", own) or organizer.get("self"):
            return False
        return any(each.get("email", "").lower() == own for each in (organizer, *item.get("attendees", ())))

    def _audience(self, write: Write, made: list[EventCall], asked: Asked) -> tuple[list[str], list[str], str]:
        if write.after is None and not edits.is_organizer(write.event, self.person):
            return [], [write.event.main.organizer or ""], "Google may take it for a reply."
        if not asked.notify:
            why = "Google is asked to send nothing, but says that some mail may still go."
            is_new = any(each.method == "insert" for each in made)
            return [], [*asked.concerned], why + (" A guest's calendar may never get the event." if is_new else "")
        if not edits.is_organizer(write.event, self.person):
            answers = ([[guest.response for guest in e.guests] for e in (each.old, each.new) if e] for each in made)
            is_news = any(each[0] != each[-1] for each in answers)  # and not only another note
            return ([*asked.concerned], [], "") if is_news else ([], [*asked.concerned], "")
        sure: set[str] = set()
        for each in made:
            was, now = ({guest.key for guest in entry.guests} if entry else set() for entry in (each.old, each.new))
            # Those who stay hear only of a change to the meeting itself, and not for sure if they have declined.
            declined = {guest.key for guest in each.old.guests if guest.response == "declined"} if each.old else set()
            sure |= (was ^ now) | (was - declined if each.body.keys() & _NEWS else set())
        return (
            [e for e in asked.concerned if e.lower() in sure],
            [e for e in asked.concerned if e.lower() not in sure],
            "",
        )

    def _require_calendar(self, to_write: bool) -> None:
        if self.place != "primary":
            listed = self._google.get("calendar.events.list", calendarId=self.place, maxResults=1)
            if listed is None:
                raise self._missing()
            if to_write and listed.get("accessRole") in _READERS:
                raise Blocked("read_only", f"The calendar {self.place} is read-only for this account. Use another.")

    def _get(self, event_id: str) -> Fields | None:
        item = self._google.get("calendar.events.get", calendarId=self.place, eventId=event_id)
        return item if item and item.get("id") == event_id else None

    def _listed(self, method: str, **params: object) -> list[Fields]:
        pages = list(
            self._google.pages(f"calendar.events.{method}", "items", calendarId=self.place, maxResults=2500, **params)
        )
        if not pages and method == "list":
            raise self._missing()
        return [item for page in pages for item in page]

    def _missing(self) -> Blocked:
        return Blocked("no_such_calendar", f"Google has no calendar {self.place}. Check the account's `calendar`.")

    def _with_uid(self, uid: str) -> Event | None:
        items = (each for each in self._listed("list", iCalUID=uid) if each.get("iCalUID") == uid)
        names = {each.get("recurringEventId") or each["id"] for each in items if each.get("status") != "cancelled"}
        return self.find(min(names)) if names and uid not in names else None

    def _some_occurrences(self, event_id: str) -> Event | None:
        """Build an event from the occurrences that the owner is invited to.

        Such a guest cannot read the series itself.
        """
        items = [each for each in self._listed("instances", eventId=event_id) if each.get("status") != "cancelled"]
        entries = tuple(
            events.entry_of(each, self.person) for each in items if each.get("recurringEventId") == event_id
        )
        if not entries:
            return None
        main = replace(entries[0], start=entries[0].replaces or entries[0].start, replaces=None)
        version = digest(" ".join(each["etag"] for each in items).encode())[:23]
        return Event(event_id, main, exceptions=entries, partial=True, version=version)


def _uid(item: Fields, event_id: str) -> str:
    return str(item.get("iCalUID") or f"{event_id}@google.com")


def _span(period: Fields) -> Span:
    return times.instant(datetime.fromisoformat(period["start"]), UTC), times.instant(
        datetime.fromisoformat(period["end"]), UTC
    )


def _hides_guests(write: Write, person: Person) -> bool:
    return edits.is_organizer(write.event, person) and any(
        (each.source or {}).get("attendeesOmitted") for each in write.event.entries
    )
