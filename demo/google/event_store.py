"""The events of one Google calendar: how they are kept, expanded into instances and shown."""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count, islice, takewhile
from typing import Any
from zoneinfo import ZoneInfo

from foreshow.demo.google.discovery import ApiError, Json
from foreshow.demo.google.event_checks import LATEST
from foreshow.demo.google.recurrence import find_instance, instance, instance_id, moment, span, starts

MAX_INSTANCES = 730  # of an endless series, when no timeMax bounds it


class EventStore:
    def __init__(self, address: str, timezone: str, lock: threading.RLock) -> None:
        self._address, self._zone, self._lock = address.lower(), ZoneInfo(timezone), lock
        self._serial = count(3_500_000_000_000_000)
        self.events: dict[str, Json] = {}

    def add(self, event: Json) -> str:
        with self._lock:
            key, master = event.get("id") or secrets.token_hex(13), self.events.get(event.get("recurringEventId", ""))
            if "recurringEventId" in event and "id" not in event:
                key = instance_id(event["recurringEventId"], event["originalStartTime"])
            defaults = {"kind": "calendar#event", "id": key, "status": "confirmed", "sequence": 0, "created": _now()}
            defaults |= {"eventType": "default", "iCalUID": master["iCalUID"] if master else f"{key}@google.com"}
            organizer = event.get("organizer") or (master["organizer"] if master else {"email": self._address})
            self._store(defaults | {"organizer": organizer, "creator": organizer} | event)
            return key

    def edit(self, id: str, **fields: Any) -> None:
        """Set whole fields, or clear them with None. The only side effect is a new etag."""
        with self._lock:
            self._store({name: value for name, value in (self._find(id) | fields).items() if value is not None})

    def instances(self, time_min: datetime, time_max: datetime) -> list[Json]:
        with self._lock:
            return [self._shown(event) for event in self._singles(time_min, time_max) if is_live(event)]

    def _store(self, event: Json) -> Json:
        # Unlike deepcopy, this separates an object that the caller used twice, say as organizer and as guest.
        event = dict(json.loads(json.dumps(event)), etag=f'"{next(self._serial)}"', updated=_now())
        for guest in event.get("attendees", []):
            guest.setdefault("responseStatus", "needsAction")
        self.events[event["id"]] = event
        return event

    def _find(self, key: str) -> Json:
        master = self.events.get(key.rpartition("_")[0], {})
        if event := self.events.get(key) or find_instance(master, key, self._zone):
            return event
        raise ApiError(404, "notFound", "There is no such event.")

    def _exceptions(self, master: Json) -> list[Json]:
        return [event for event in self.events.values() if event.get("recurringEventId") == master["id"]]

    def _expand(self, event: Json, low: datetime, high: datetime) -> Iterator[Json]:
        candidates: Iterable[Json] = [event]
        if event.get("recurrence"):
            first, end = span(event, self._zone)
            reach = end - first + timedelta(days=1)  # whole days differ in length
            near = (s for s in takewhile(lambda s: s < high, starts(event, self._zone)) if s + reach > low)
            candidates = (
                instance(event, s, self._zone) for s in islice(near, MAX_INSTANCES if high == LATEST else None)
            )
        return (e for e in candidates if (times := span(e, self._zone))[0] < high and times[1] > low)

    def _singles(self, low: datetime, high: datetime) -> list[Json]:
        taken = {slot_of(event) for event in self.events.values() if "recurringEventId" in event}
        singles = [
            single
            for event in self.events.values()
            for single in self._expand(event, low, high)
            if single is event or single["id"] not in taken
        ]
        return sorted(singles, key=lambda event: span(event, self._zone))

    def _shown(self, event: Json, zone: str | None = None) -> Json:
        event = deepcopy({name: value for name, value in event.items() if value != []})
        for name in ("start", "end", "originalStartTime"):
            if "dateTime" in event.get(name, {}):
                event[name]["dateTime"] = time_text(moment(event[name], self._zone), ZoneInfo(zone or self._zone.key))
        organizer = event.get("organizer", {})
        for person in (organizer, event.get("creator", {}), *event.get("attendees", [])):
            person.pop("self", None)
            if person.get("email", "").lower() == self._address:
                person["self"] = True
        for address, guest in guests_of(event).items():
            guest.pop("organizer", None)
            if address == organizer.get("email", "").lower():
                guest["organizer"] = True
        return event


def guests_of(event: Json) -> dict[str, Json]:
    return {guest.get("email", "").lower(): guest for guest in event.get("attendees") or []}


def slot_of(exception: Json) -> str:
    return instance_id(exception["recurringEventId"], exception["originalStartTime"])


def is_live(event: Json) -> bool:
    return event.get("status") != "cancelled"


def time_text(time: datetime, zone: ZoneInfo) -> str:
    return time.astimezone(zone).isoformat(timespec="seconds").replace("+00:00", "Z")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
