"""The texts that a step sends to guests who have not had them, on whichever date of a series they are."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.ical.lines import Part
from foreshow.adapters.calendar.ical.model import Entry, Event
from foreshow.adapters.calendar.preview.cautions import about_text
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Content, Notice, Stage

_SHOWN = ("title", "location", "description")
_UNMODELLED = {"URL": "link", "COMMENT": "comment", "X-ALT-DESC": "formatted description"}


@dataclass(frozen=True)
class Disclosure:
    change: Change
    is_whole: bool  # the server sends all that it stores of a series to a guest of any date

    def notices(self) -> Iterator[Notice]:
        for entry, name, text in self._news:
            place = f"the {name}" if (name, text) in self._in_focus else f"the {name} of {self._name(entry)}"
            yield from about_text(text, place, name == "description", has_new_readers=True)

    def contents(self, stage: Stage) -> list[Content]:
        """Return the texts of the dates that the preview does not otherwise show."""
        rows: dict[str, list[str]] = defaultdict(list)
        for entry, name, text in self._news:
            if name in (*_SHOWN, "attachment") and (name, text) not in self._in_focus:
                rows[self._name(entry)].append(f"{name.capitalize()}: {masked(text)}")
        whole = "\n\n".join("\n".join([f"For {name}", *own]) for name, own in rows.items())
        return [Content(title="Other dates that guests are sent", body=stage.keep(whole.encode()))] if whole else []

    @cached_property
    def _news(self) -> list[tuple[Entry, str, str]]:
        old, new = self.change.old, self.change.new
        if new is None or self.change.kind not in ("create", "update"):
            return []
        had: dict[tuple[str, str], set[str]] = defaultdict(set)
        for entry, readers in self._readers(old) if old else ():
            for each in self._texts(entry):
                had[each] |= readers
        sent = ((entry, each, readers) for entry, readers in self._readers(new) for each in self._texts(entry))
        return [(entry, *each) for entry, each, readers in sent if readers - had[each]]

    @cached_property
    def _in_focus(self) -> list[tuple[str, str]]:
        return self._texts(shown) if (shown := self.change.focus[1]) else []

    def _readers(self, event: Event) -> list[tuple[Entry, set[str]]]:
        is_owner = self.change.person.is_exactly
        own = [(each, {guest.key for guest in each.guests if not is_owner(guest.address)}) for each in event.entries]
        everyone = {address for _, guests in own for address in guests}
        return [(each, everyone if self.is_whole else guests) for each, guests in own]

    def _texts(self, entry: Entry) -> list[tuple[str, str]]:
        found = [*((name, getattr(entry, name)) for name in _SHOWN), ("call link", entry.call)]
        found += (("attachment", each.url or each.name) for each in entry.attachments)
        if self.is_whole and isinstance(entry.source, Part):
            found += ((name, line.text) for key, name in _UNMODELLED.items() for line in entry.source.all(key))
        return [(name, text) for name, text in found if text]

    def _name(self, entry: Entry) -> str:
        zone = self.change.person.timezone
        return f"the meeting on {wording.day(entry.start, zone)}" if entry.replaces else "the rest of the series"
