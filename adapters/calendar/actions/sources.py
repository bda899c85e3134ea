"""Whose text a calendar read shows. An event's text is taken to be its organizer's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import PrivateAttr

from foreshow.adapters.kit import Page, Source
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.person import Person


class EventPage(Page[Any]):
    """A page that remembers each event's organizer, which a brief item may leave out."""

    _sources: Iterable[Source] = PrivateAttr(())

    @property
    def sources(self) -> Iterable[Source]:
        return self._sources

    def with_sources(self, sources: Iterable[Source]) -> "EventPage":
        self._sources = sources
        return self


def of_event(shown: Mapping[str, Any], organizer: str | None, person: Person) -> Iterator[Source]:
    """A private event shows neither its text nor its organizer."""
    if organizer:
        guests, attached = shown.get("guests", ()), shown.get("attachments")
        texts = [shown.get(name) for name in ("title", "location", "description", "join_url")]
        texts += [text for each in attached for text in each.values()] if isinstance(attached, list) else []
        texts += [each["name"] for each in guests if isinstance(each, dict)]
        yield Source(
            "\n".join(filter(None, texts)),
            title=shown["title"],
            author=organizer,
            is_trusted=person.is_inside(Address(organizer.lower())),
            people=[each["address"] if isinstance(each, dict) else each for each in guests],
        )
