"""What Google Calendar refuses in an event or a span of time, beyond what its discovery document describes."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from foreshow.demo.google.discovery import ApiError, Json, Violation
from foreshow.demo.google.recurrence import span, starts

EARLIEST, LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
# The discovery document gives these only in prose.
CHOICES = {
    "status": ("confirmed", "tentative", "cancelled"),
    "transparency": ("opaque", "transparent"),
    "visibility": ("default", "public", "private", "confidential"),
    "responseStatus": ("needsAction", "accepted", "declined", "tentative"),
}


def check_times(event: Json, zone: ZoneInfo) -> None:
    times = [event.get("start", {}), event.get("end", {})]
    if [sorted(time.keys() - {"timeZone"}) for time in times] not in ([["date"]] * 2, [["dateTime"]] * 2):
        raise ApiError(400, "invalid", "Start and end both take a date, or both a dateTime.")
    if event.get("recurrence") and any("dateTime" in time and "timeZone" not in time for time in times):
        raise ApiError(400, "required", "A recurring event needs a time zone for its start and its end.")
    if event.get("recurrence") and "recurringEventId" in event:
        raise ApiError(400, "invalid", "An instance cannot recur.")
    try:
        for time in times:
            ZoneInfo(time.get("timeZone", "UTC"))
        start, end = span(event, zone)
        if event.get("recurrence"):
            starts(event, zone)
    except (KeyError, ValueError, TypeError, OSError) as error:
        raise ApiError(400, "invalid", f"A time, time zone or recurrence rule is not valid: {error}") from None
    if end <= start:
        raise ApiError(400, "timeRangeEmpty", "The event must end after it starts.")


def check_values(event: Json) -> None:
    for part in (event, *event.get("attendees", [])):
        for name in part.keys() & CHOICES:
            if part[name] not in CHOICES[name]:
                raise Violation(f"{name} must be one of {CHOICES[name]}, not {part[name]!r}")
        if part is not event and not re.fullmatch(r"[^\s@]+@[^\s@]+", part.get("email", "")):
            raise ApiError(400, "invalid", "Every attendee needs a valid address.")


def window_of(given: Json) -> tuple[datetime, datetime]:
    low = datetime.fromisoformat(given["timeMin"]) if "timeMin" in given else EARLIEST
    high = datetime.fromisoformat(given["timeMax"]) if "timeMax" in given else LATEST
    if not (low.tzinfo and high.tzinfo):
        raise Violation("timeMin and timeMax need an offset")
    if high <= low:
        raise ApiError(400, "timeRangeEmpty", "timeMax must be after timeMin.")
    return low, high
