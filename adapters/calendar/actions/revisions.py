"""Whether a mail about one date of a series is still the latest word on that date.

The mail goes out as it was approved, and a guest's program ignores it if it has had a higher SEQUENCE for the date.
A series' SEQUENCE rises when another date is skipped or restored, but guests are then told of that date alone. Any
other rise may have reached them for this date too.
"""

from typing import Any

from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.ical.model import Event
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.kit import Json


def revision(event: Event, date: str, calendar: Calendar) -> dict[str, Json]:
    return {
        "series": calendar.sequence(event.main),
        "date": [calendar.sequence(each) for each in event.only(date).exceptions],
        "skipped": [*sorted(map(key, event.skipped))],
    }


def relied_on(then: Any, now: Any) -> dict[str, Json]:
    """Return the numbers that a recheck compares, given the `revision` at the preview and the present one."""
    is_explained = now["series"] - then["series"] <= len({*then["skipped"]} ^ {*now["skipped"]})
    return {"event.sequence": (then if is_explained else now)["series"], "occurrence.sequence": now["date"]}
