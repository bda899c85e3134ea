"""calendar.list and calendar.search. They always show the real calendar."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.actions import waiting
from foreshow.adapters.calendar.actions.sources import EventPage, of_event
from foreshow.adapters.calendar.backend import Backend
from foreshow.adapters.calendar.diary import Diary, shared, takes_time
from foreshow.adapters.calendar.edit.privacy import veiled
from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.join_links import join_link
from foreshow.adapters.calendar.ical.model import USUAL_RIGHTS, Occurrence
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.calendar.params import ListParams, SearchParams
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Effect, Page, Read, Source, Wire, counted, digest
from foreshow.adapters.mail.people.person import Person

T = TypeVar("T")

_MOST_GUESTS = 3  # in an item of a search
_UNHEARD = (
    "A guest whose `response` is unknown may have answered by mail, which this calendar does not see. Look with "
    "mail.search and mail.attachment. If Foreshow mailed the invitation, calendar.respond records the `message`."
)


class List(Read[ListParams]):
    name = "calendar.list"
    description = "List events. Private ones show only as busy, and secrets are masked."
    params = ListParams

    def __init__(self, backend: Backend) -> None:
        self._backend, self.context = backend, backend.timezone

    def read(self, params: ListParams, wire: Wire) -> Page[Any]:
        calendar, zone = self._backend.open(wire), self._backend.timezone
        listed = calendar.between(params.span(zone))
        placed = [(f"{times.key(each.entry.span(zone)[0])} {each.event}"[:400], each) for each in listed.occurrences]
        found, more = _page(placed, params)
        unreadable = [] if params.cursor else [{"id": None, "unreadable": why} for why in listed.unreadable]
        items = [_item(each, calendar.person, calendar.unheard(each.entry)) for each in found]
        is_unsure = any(guest["response"] == "unknown" for each in items for guest in each["guests"])
        page = EventPage(items=(*items, *unreadable), next=more, note=_UNHEARD if is_unsure else "")
        return page.with_sources(one for each in items for one in of_event(each, each["organizer"], calendar.person))

    def sources(self, params: ListParams, page: Page[Any]) -> Iterable[Source]:
        assert isinstance(page, EventPage)
        return page.sources

    def changed_by(self, params: ListParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        zone = self._backend.timezone
        window = _covered(params.span(zone), params.cursor, page.next)
        return (each for each in waiting.events(effects) if waiting.touches(each, window, zone))


class Search(Read[SearchParams]):
    name = "calendar.search"
    reveals = ("calendar.list",)
    description = "Find events in all calendars, by default in the next year."
    params = SearchParams
    spans_accounts = True

    def __init__(self, backend: Backend) -> None:
        self._backend, self.context = backend, backend.timezone

    def read(self, params: SearchParams, wire: Wire) -> Page[Any]:
        zone = self._backend.timezone
        window = params.span(zone)
        diary = Diary.read(self._backend.open(wire), shared(self._backend), wire, [window], {})
        if diary.denied:
            raise diary.denied
        found, more = _page([*self._matches(params, diary)], params)
        note = " ".join(self._gaps(params, diary, window))
        page = EventPage(items=tuple(item for item, _ in found), next=more, note=note)
        return page.with_sources(one for _, sources in found for one in sources)

    def sources(self, params: SearchParams, page: Page[Any]) -> Iterable[Source]:
        assert isinstance(page, EventPage)
        return page.sources

    def changed_by(self, params: SearchParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        zone, shown = self._backend.timezone, {each["id"] for each in page.items}
        window = _covered(params.span(zone), params.cursor, page.next)
        for effect in waiting.events(effects):
            after: Any = effect.after or {}
            names: Any = effect.facts.get("new_guests", {})
            people = [*after.get("guests", ()), *names.values(), str(effect.facts.get("organizer") or "")]
            would_match = "title" in after and _fits(params, after["title"], people)
            if (would_match or effect.id in shown) and waiting.touches(effect, window, zone):
                yield effect

    def _matches(
        self, params: SearchParams, diary: Diary
    ) -> Iterator[tuple[str, tuple[dict[str, Any], Iterator[Source]]]]:
        """Yield each matching item once, with its place in the order and its source.

        Only what an item shows is matched, so that a search cannot confirm a guess at anything that is withheld.
        """
        seen = set[str]()
        for sheet in (each for each in diary.sheets if not each.is_withheld):
            for each in sheet.occurrences:
                assert sheet.person
                place = f"{times.key(each.entry.span(self._backend.timezone)[0])} {digest(each.uid.encode())[-16:]}"
                item = _item(each, sheet.person)
                people = [item["organizer"] or "", *(f"{one['name']} {one['address']}" for one in item["guests"])]
                is_searched = not (each.entry.private and _has_terms(params))
                is_match = _fits(params, item["title"], people) and _has_words(_texts(item), params.text)
                if place not in seen and is_searched and is_match:
                    seen.add(place)
                    # No account writes to a login's other calendars, so their ids are of no use.
                    shown = {"id": each.event if sheet.is_main else None} | _in_brief(item, sheet.account)
                    yield place, (shown, of_event(shown, item["organizer"], sheet.person))

    def _gaps(self, params: SearchParams, diary: Diary, window: Span) -> Iterator[str]:
        zone, readable = self._backend.timezone, Diary([each for each in diary.sheets if not each.is_withheld])
        last = window[1] - timedelta(seconds=1)
        yield f"Searched from {wording.day(window[0], zone)} to {wording.day(last, zone)}."
        yield from readable.troubles("this account")
        if len(readable.sheets) < len(diary.sheets):
            yield "The policy closes one of the owner's calendars to you, or your limits do, so it was not searched."
        private = {each.uid for sheet in readable.sheets for each in sheet.occurrences if each.entry.private}
        if private and _has_terms(params):
            yield f"Not searched: {counted(len(private), 'private event')}."


def _page(placed: list[tuple[str, T]], params: ListParams) -> tuple[list[T], str | None]:
    found = sorted((each for each in placed if each[0] > (params.cursor or "")), key=lambda each: each[0])
    return [each for _, each in found[: params.limit]], found[params.limit - 1][0] if found[params.limit :] else None


def _covered(window: Span, cursor: str | None, following: str | None) -> Span:
    """Return the part of a window that one page covers. A cursor begins with the start of a page's last item."""
    start, end = window
    with suppress(ValueError, TypeError):
        start = max(start, datetime.fromisoformat((cursor or "").partition(" ")[0]))
    if following:
        end = max(start, datetime.fromisoformat(following.partition(" ")[0])) + timedelta(seconds=1)
    return start, end


def _in_brief(item: dict[str, Any], account: str | None) -> dict[str, Any]:
    guests = [each["address"] for each in item["guests"]]
    extra = {name: item.get(name) for name in ("recurring", "location", "response", "private", "join_url", "kind")}
    extra |= {"attachments": len(item.get("attachments", ()))}
    extra |= {"guests": guests[:_MOST_GUESTS], "more_guests": len(guests[_MOST_GUESTS:]), "account": account}
    extra |= {"organizer": item["response"] and item["organizer"]}
    return {name: item[name] for name in ("title", "start", "end")} | {name: e for name, e in extra.items() if e}


def _has_terms(params: SearchParams) -> bool:
    return bool(params.title or params.text or params.guest)


def _texts(item: dict[str, Any]) -> str:
    attached = (text or "" for each in item.get("attachments", ()) for text in each.values())
    return "\n".join([item["title"], item["location"], item["description"], *attached])


def _fits(params: SearchParams, title: str, people: Iterable[str]) -> bool:
    return _has_words(title, params.title) and (not params.guest or any(_has_words(e, params.guest) for e in people))


def _has_words(text: str, words: str | None) -> bool:
    folded = _folded(text) if words else ""
    return all(word in folded for word in _folded(words or "").split())


def _folded(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))


def _item(occurrence: Occurrence, person: Person, unheard: Collection[str] = ()) -> dict[str, Any]:
    entry, zone = veiled(occurrence.entry, person), person.timezone
    shown = masked if person.masks else str
    organizes = entry.organizer is None or person.is_exactly(entry.organizer)
    own = [guest.response for guest in entry.guests if person.is_exactly(guest.address)]
    item: dict[str, Any] = {
        "id": occurrence.event,
        "title": shown(entry.title),
        "start": wording.iso(entry.start, zone),
        "end": wording.iso(entry.end, zone),
        "all_day": entry.all_day,
        "recurring": entry.replaces is not None,
        "location": shown(entry.location),
        "description": shown(entry.description),
        "organizer": None if entry.private else entry.organizer or person.address.address,
        "guests": [
            {"address": guest.address, "name": guest.name, "response": guest.response}
            | ({"response": "unknown"} if organizes and guest.response == "pending" and guest.key in unheard else {})
            | ({} if guest.role == "required" else {guest.role: True})
            for guest in entry.guests
            if not person.is_exactly(guest.address)
        ],
        "response": own[0] if own and not organizes else None,
        "busy": takes_time(entry, person),
        "private": entry.private,
    }
    extra = {
        "join_url": join_link(entry, shown),
        "attachments": [{"name": shown(e.name) or None, "url": shown(e.url) or None} for e in entry.attachments],
        "color": shown(entry.color),
        "guests_can": entry.guests_can != USUAL_RIGHTS and list(entry.guests_can or ["nothing"]),
        "kind": entry.kind,
        "auto_decline": bool(entry.declines),
    }
    return item | {name: value for name, value in extra.items() if value and not entry.private}
