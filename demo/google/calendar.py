"""Google Calendar's API. Each `on_` method answers the API method of that name."""

import random
import re
import secrets
import string
import threading
from collections.abc import Callable, Iterable
from copy import deepcopy
from datetime import datetime, timedelta
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any
from zoneinfo import ZoneInfo

from foreshow.demo.google.discovery import ApiError, Json, Seen, Violation, page
from foreshow.demo.google.event_checks import check_times, check_values, window_of
from foreshow.demo.google.event_store import EventStore, guests_of, is_live, slot_of, time_text
from foreshow.demo.google.recurrence import find_instance, instance_id, span
from foreshow.demo.mail_servers import Delivery

MAX_PAGE = 2500
READ_ONLY = {"kind", "etag", "created", "updated", "creator", "organizer", "htmlLink", "hangoutLink", "locked"}
READ_ONLY |= {"id", "iCalUID", "recurringEventId", "originalStartTime", "attendeesOmitted", "privateCopy"}
UNSUPPORTED = {"q", "syncToken", "updatedMin", "privateExtendedProperty", "sharedExtendedProperty", "maxAttendees"}
ROLES = ("freeBusyReader", "reader", "writerWithoutPrivateAccess", "writer", "owner")
TEXTS = ("summary", "location", "description")
ANSWERS = {"accepted": "Accepted", "declined": "Declined", "tentative": "Tentatively Accepted"}


class Calendar(EventStore):
    def __init__(self, address: str, timezone: str, lock: threading.RLock, send: Callable[[Delivery], object]) -> None:
        super().__init__(address, timezone, lock)
        self._send = send
        self.busy: dict[str, list[tuple[datetime, datetime]]] = {}
        self.page_size = MAX_PAGE
        self.others: dict[str, tuple[Json, Calendar]] = {}  # the account's further calendars: list entry and events

    def add_calendar(self, name: str, id: str = "", **entry: str) -> "Calendar":
        key = id or f"{secrets.token_hex(13)}@group.calendar.google.com"
        made = Calendar(key, self._zone.key, self._lock, self._send)
        self.others[key] = {"id": key, "summary": name, "accessRole": "owner", **entry}, made
        return made

    def named_by(self, call: Seen) -> "Calendar":
        return self.others.get(call.params.get("calendarId", ""), ({}, self))[1]

    def serve(self, handler: Callable[[Seen], Json | None], call: Seen) -> Json | None:
        if call.params.get("calendarId", "primary").lower() not in ("primary", self._address):
            raise ApiError(404, "notFound", "There is no such calendar.")
        if call.verb != "GET" and ".events." in call.operation and _may_notify(call):
            raise Violation("sendUpdates must be explicit, since its default is not dependable")
        if unsupported := UNSUPPORTED & call.params.keys():
            raise ApiError(501, "notImplemented", f"The stand-in has no parameter {min(unsupported)}.")
        return handler(call)

    def on_calendars_get(self, call: Seen) -> Json:
        return {"kind": "calendar#calendar", "id": self._address, "summary": self._address, "timeZone": self._zone.key}

    def on_calendarlist_list(self, call: Seen) -> Json:
        own = {"id": self._address, "summary": self._address, "accessRole": "owner", "primary": True}
        least = ROLES.index(call.params.get("minAccessRole", ROLES[0]))
        entries = [own, *(entry for entry, _ in self.others.values() if ROLES.index(entry["accessRole"]) >= least)]
        items, more = page(entries, call, min(int(call.params.get("maxResults", 100)), 250))
        return {"kind": "calendar#calendarList", "items": items, **more}

    def on_events_list(self, call: Seen) -> Json:
        window, deleted = window_of(call.params), call.params.get("showDeleted") == "true"
        if call.params.get("singleEvents") == "true":
            events = [event for event in self._singles(*window) if deleted or is_live(event)]
        elif call.params.get("orderBy") == "startTime":
            raise Violation("orderBy=startTime needs singleEvents")
        else:
            events = []
            for event in self.events.values():
                if not next(self._expand(event, *window), None):
                    continue
                if deleted or is_live(event):
                    events.append(event)
                elif (master := self.events.get(event.get("recurringEventId", ""))) and is_live(master):
                    promised = ("kind", "etag", "id", "status", "recurringEventId", "originalStartTime")
                    events.append({name: event[name] for name in promised})
        uid, types = call.params.get("iCalUID"), call.params.get("eventTypes")
        masters = [self.events.get(event.get("recurringEventId", ""), event) for event in events]
        events = [
            event
            for event, master in zip(events, masters, strict=True)
            if uid in (None, master["iCalUID"]) and (not types or master["eventType"] in types)
        ]
        if call.params.get("orderBy") == "updated":
            events.sort(key=lambda event: event.get("updated", ""))
        return self._page(events, call)

    def on_events_instances(self, call: Seen) -> Json:
        key, deleted = self._find(call.params["eventId"])["id"], call.params.get("showDeleted") == "true"
        events = [e for e in self._singles(*window_of(call.params)) if e.get("recurringEventId") == key]
        if original := call.params.get("originalStart"):
            wanted = instance_id(key, {"dateTime" if "T" in original else "date": original})
            events = [event for event in events if event["id"] == wanted]
        return self._page([event for event in events if deleted or is_live(event)], call)

    def on_events_get(self, call: Seen) -> Json:
        return self._shown(self._find(call.params["eventId"]), call.params.get("timeZone"))

    def on_events_insert(self, call: Seen) -> Json:
        event = _writable(call) | {name: call.body[name] for name in ("id", "iCalUID") if name in call.body}
        if "id" in event and not re.fullmatch(r"[a-v0-9]{5,1024}", event["id"]):
            raise ApiError(400, "invalid", "An id is 5 to 1024 of the characters a-v and 0-9.")
        if event.get("id") in self.events:
            raise ApiError(409, "duplicate", "An event has, or had, this id.")
        check_values(event)
        check_times(event, self._zone)
        event = self.events[self.add(event)]
        self._notify(call, "Invitation", event, guests_of(event))
        return self._shown(event)

    def on_events_import(self, call: Seen) -> Json:
        if "iCalUID" not in call.body:
            raise ApiError(400, "required", "An event to import needs its iCalUID.")
        event = _writable(call) | {name: call.body[name] for name in ("iCalUID", "organizer") if name in call.body}
        check_values(event)
        check_times(event, self._zone)
        held = [key for key, each in self.events.items() if each["iCalUID"] == event["iCalUID"]]
        return self._shown(self.events[self.add(event | {"id": held[0]} if held else event)])

    def on_events_patch(self, call: Seen) -> Json:
        old, changes = self._current(call), _writable(call)
        if call.body.get("attendeesOmitted") and "attendees" in changes:  # then only one's own response counts
            own = guests_of(changes).get(self._address, {})
            changes["attendees"] = [g | own if to == self._address else g for to, g in guests_of(old).items()]
        new = _merged(old, changes)
        check_values(new)
        if any(old.get(name) != new.get(name) for name in ("start", "end", "recurrence")):
            check_times(new, self._zone)
        if not self._organizes(old):
            return self._answer(call, old, new)
        moved, ruled = span(old, self._zone) != span(new, self._zone), old.get("recurrence") != new.get("recurrence")
        texts = [name for name in TEXTS if old.get(name, "") != new.get(name, "")]
        new["sequence"] = max(new.get("sequence", 0), old.get("sequence", 0) + (moved or ruled))
        before, after = (guests_of(event) if is_live(event) else {} for event in (old, new))
        for exception in self._exceptions(old):
            if moved or not find_instance(new, slot_of(exception), self._zone):
                del self.events[exception["id"]]
            elif not is_live(new) and is_live(exception):
                before = before | guests_of(exception)
                self.edit(exception["id"], status="cancelled")
            elif passed := {name: new.get(name) for name in texts if exception.get(name) == old.get(name)}:
                self.edit(exception["id"], **passed)
        new = self._store(new)
        self._notify(call, "Invitation", new, [to for to in after if to not in before])
        self._notify(call, "Canceled event", old, [to for to in before if to not in after])
        if moved or ruled or texts:
            self._notify(call, "Updated invitation", new, [to for to in after if to in before])
        return self._shown(new)

    def on_events_delete(self, call: Seen) -> None:
        if not is_live(self._find(call.params["eventId"])):
            raise ApiError(410, "deleted", "The event is cancelled already.")
        event = self._current(call)
        guests: Json = {}
        for entry in filter(is_live, [event, *self._exceptions(event)]):
            guests |= guests_of(entry)
            self.edit(entry["id"], status="cancelled")
        if self._organizes(event):
            self._notify(call, "Canceled event", event, guests)
        else:
            self._notify(call, "Declined", event, [event["organizer"]["email"]])

    def on_freebusy_query(self, call: Seen) -> Json:
        (low, high), items = window_of(call.body), call.body.get("items", [])
        if len(items) > 50:
            raise Violation("body.items takes at most 50 calendars")
        if high - low > timedelta(days=90):
            raise ApiError(400, "timeRangeTooLong", "The range may be 90 days at most.")
        own = [
            span(event, self._zone)
            for event in self.instances(low, high)
            if event.get("transparency") != "transparent"
            and guests_of(event).get(self._address, {}).get("responseStatus") != "declined"
        ]
        known = {who.lower(): spans for who, spans in self.busy.items()} | {"primary": own, self._address: own}
        zone, calendars = ZoneInfo(call.body.get("timeZone", "UTC")), {}
        for who in (item["id"] for item in items):
            busy: list[list[datetime]] = []
            for start, end in sorted((max(a, low), min(b, high)) for a, b in known.get(who.lower(), [])):
                if start < end and busy and start <= busy[-1][1]:
                    busy[-1][1] = max(busy[-1][1], end)
                elif start < end:
                    busy.append([start, end])
            calendars[who] = {
                "busy": [{"start": time_text(start, zone), "end": time_text(end, zone)} for start, end in busy]
            }
            if who.lower() not in known:
                calendars[who]["errors"] = [{"domain": "global", "reason": "notFound"}]
        window = {"timeMin": time_text(low, zone), "timeMax": time_text(high, zone)}
        return {"kind": "calendar#freeBusy", "calendars": calendars, **window}

    def _answer(self, call: Seen, old: Json, new: Json) -> Json:
        def shared(event: Json) -> Json:
            guests = guests_of(self._shown(event))
            return self._shown(event) | {"attendees": {to: to == self._address or g for to, g in guests.items()}}

        if shared(old) != shared(new):
            raise ApiError(403, "forbiddenForNonOrganizer", "A guest may change only their own response.")
        new = self._store(new)
        before, after = (guests_of(event).get(self._address, {}).get("responseStatus") for event in (old, new))
        if after != before and after in ANSWERS:
            self._notify(call, ANSWERS[after], new, [new["organizer"]["email"]])
        return self._shown(new)

    def _current(self, call: Seen) -> Json:
        event = self._find(call.params["eventId"])
        if call.headers.get("If-Match", "*") not in ("*", event["etag"]):
            raise ApiError(412, "conditionNotMet", "The event has changed.")
        return event

    def _organizes(self, event: Json) -> bool:
        return bool(event["organizer"].get("email", "").lower() == self._address)

    def _page(self, events: list[Json], call: Seen) -> Json:
        size = min(int(call.params.get("maxResults", 250)), self.page_size)
        # Google may answer with an empty page that is not the last.
        items, more = page(events, call, size)
        if self.page_size < MAX_PAGE and "pageToken" not in call.params:
            items, more = [], {"nextPageToken": "page-0"}
        about = {"kind": "calendar#events", "accessRole": "owner", "summary": self._address, "timeZone": self._zone.key}
        return {"items": [self._shown(event, call.params.get("timeZone")) for event in items], **about, **more}

    def _notify(self, call: Seen, kind: str, event: Json, recipients: Iterable[str]) -> None:
        mode, domain = call.params["sendUpdates"], "@" + self._address.partition("@")[2]
        for recipient in recipients:
            if recipient == self._address or mode == "none" or (mode == "externalOnly" and recipient.endswith(domain)):
                continue
            mail = EmailMessage(policy.SMTPUTF8)
            mail["From"], mail["To"], mail["Date"] = self._address, recipient, formatdate()
            mail["Subject"] = f"{kind}: {' '.join(event.get('summary', '(No title)').split())}"
            mail.set_content(f"When: {time_text(span(event, self._zone)[0], self._zone)}\n")
            self._send(Delivery(self._address, [recipient], mail.as_bytes()))


def _may_notify(call: Seen) -> bool:
    return "sendUpdates" not in call.params and not call.operation.endswith(".import")


def _writable(call: Seen) -> Json:
    dropped = set(READ_ONLY)
    if call.params.get("conferenceDataVersion") != "1":
        dropped.add("conferenceData")
    if call.params.get("supportsAttachments") != "true":
        dropped.add("attachments")
    fields = deepcopy({name: value for name, value in call.body.items() if name not in dropped})
    if (conference := fields.get("conferenceData") or {}).keys() == {"createRequest"}:
        code = "-".join("".join(random.choices(string.ascii_lowercase, k=size)) for size in (3, 4, 3))
        conference["createRequest"]["status"] = {"statusCode": "success"}
        conference["conferenceSolution"] = {"key": conference["createRequest"]["conferenceSolutionKey"]}
        conference["entryPoints"] = [{"entryPointType": "video", "uri": f"https://meet.google.com/{code}"}]
        conference["conferenceId"] = code
    return fields


def _merged(old: Any, change: Any) -> Any:
    """Apply a patch as Google does: objects merge, null clears a field, and an array replaces the old one."""
    if isinstance(change, list):
        return [_merged(None, item) for item in change]
    if not isinstance(change, dict):
        return change
    kept = {name: deepcopy(value) for name, value in (old or {}).items() if name not in change}
    return kept | {name: _merged((old or {}).get(name), value) for name, value in change.items() if value is not None}
