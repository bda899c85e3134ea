"""The actions and reads that any calendar back end offers."""

from typing import Any

from foreshow.adapters.calendar.actions.availability import FreeBusy, FreeSlots
from foreshow.adapters.calendar.actions.catalogue import Calendars
from foreshow.adapters.calendar.actions.reads import List, Search
from foreshow.adapters.calendar.actions.writes import ACTIONS, Edit
from foreshow.adapters.calendar.backend import Backend
from foreshow.adapters.calendar.diary import shared
from foreshow.adapters.kit import Action, Read, Shared

CALENDAR_WORDS = tuple(
    f"calendar.{each}" for each in ("event", *ACTIONS, "list", "search", "freebusy", "free_slots", "calendars")
)


def calendar_offers(backend: Backend) -> list[Action[Any, Any] | Read[Any] | Shared[Any]]:
    reads = (read(backend) for read in (List, Search, FreeBusy, FreeSlots, Calendars))
    return [*(Edit(kind, backend) for kind in ACTIONS), *reads, shared(backend)]
