"""calendar.calendars."""

from collections.abc import Iterable, Sequence
from typing import Any

from foreshow.adapters.calendar.backend import Backend
from foreshow.adapters.calendar.diary import CALENDARS, shared
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Effect, Given, Page, Read, Wire


class NoParams(Given):
    pass


class Calendars(Read[NoParams]):
    name = "calendar.calendars"
    description = "List the login's calendars."
    params = NoParams

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def read(self, params: NoParams, wire: Wire) -> Page[Any]:
        calendar = self._backend.open(wire)
        others = wire.consult(CALENDARS, lambda each: each.identity, besides=shared(self._backend))
        accounts = {each.found: each.account for each in others}
        closed = {each.found for each in others if each.is_withheld} - {calendar.identity}
        items = [
            {
                "name": masked(each.name),
                "writable": each.is_writable,
                "current": (is_own := each.identity == calendar.identity),
                "account": None if is_own else accounts.get(each.identity),
                "searched": is_own or each.is_personal or each.identity in accounts,
            }
            for each in calendar.catalogue()
            if each.identity not in closed
        ]
        note = "This account writes only to the `current` one. Another needs an `account` of its own."
        note += " A calendar that is closed to you is left out." if closed else ""
        return Page(items=tuple(sorted(items, key=lambda each: not each["current"])), note=note)

    def changed_by(self, params: NoParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        return ()
