"""When other people are busy, which Graph tells only within an organization."""

from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.kit import Denied
from foreshow.adapters.microsoft import zones
from foreshow.adapters.microsoft.channel import Graph

_MOST_PEOPLE, _LONGEST = 20, timedelta(days=60)  # in one question


def busy(graph: Graph, people: Sequence[str], window: Span, zone: ZoneInfo) -> dict[str, Sequence[Span] | str]:
    found: dict[str, list[Span]] = {each: [] for each in people}
    unknown, start = dict[str, str](), window[0]
    while start < window[1]:
        # A question may not be shorter than its interval.
        end = max(min(window[1], start + _LONGEST), start + timedelta(hours=1))
        span = {"startTime": zones.written(start, zone), "endTime": zones.written(end, zone)}
        for some in (people[first : first + _MOST_PEOPLE] for first in range(0, len(people), _MOST_PEOPLE)):
            try:
                said = graph.ask(graph.own("/calendar/getSchedule"), span | {"schedules": some})
            except Denied as error:
                return dict.fromkeys(people, f"{error} Personal accounts cannot see other people's times.")
            schedules = {each["scheduleId"].lower(): each for each in said}
            for address in some:
                own = schedules.get(address.lower()) or {}
                items = [
                    each
                    for each in own.get("scheduleItems") or ()
                    if each["status"] not in ("free", "workingElsewhere")
                ]
                # A list's answer can have only the merged view, whose digits are 0 where all are free.
                if own.get("error") or not own or (not items and (own.get("availabilityView") or "").strip("04")):
                    unknown[address] = "Microsoft does not show you their calendar."
                found[address] += [
                    (
                        times.instant(zones.instant(each["start"], zone), zone),
                        times.instant(zones.instant(each["end"], zone), zone),
                    )
                    for each in items
                ]
        start = end
    return {**found, **unknown}
