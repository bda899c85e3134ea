"""Reading all of the owner's calendars: this one, those of their other accounts, and the others of each login."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from foreshow.adapters.calendar.backend import Backend, Calendar
from foreshow.adapters.calendar.ical import series, times
from foreshow.adapters.calendar.ical.model import BUSY, Entry, Event, Occurrence
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.kit import Blocked, Consulted, Denied, Shared, Topic, Wire, digest
from foreshow.adapters.mail.people.person import Person

CALENDARS = Topic[Calendar]()

# What a plan's earlier steps leave: by each calendar's identity, its changed events by id.
Changed = Mapping[str, Mapping[str, Event | None]]


def shared(backend: Backend) -> Shared[Calendar]:
    return Shared(CALENDARS, backend.open_for_others)


def takes_time(entry: Entry, person: Person) -> bool:
    declined = any(guest.response == "declined" and person.is_exactly(guest.address) for guest in entry.guests)
    return entry.busy and not declined


@dataclass(frozen=True)
class Sheet:
    """What was read of one calendar."""

    account: str | None  # none for the account that asks
    is_main: bool  # the account's own calendar, and not another of its login
    occurrences: Sequence[Occurrence] = ()
    trouble: Sequence[str] = ()  # why there may be more
    person: Person | None = None
    identity: str = ""  # of its calendar
    is_withheld: bool = False  # the agent may not read its account
    cite: Callable[[], object] = field(default=str, compare=False)  # call this before showing even a time

    @property
    def is_own(self) -> bool:
        return self.account is None and self.is_main

    def name(self, asker: str) -> str:
        """Return the calendar's name for an agent. Only a calendar that is configured has a name of its own."""
        return f"{'the calendar' if self.is_main else 'another calendar of'} {self.account or asker}"


class Other(NamedTuple):
    """An event other than the one that a step is about."""

    event: str | None  # its id, if it is in the account's own calendar
    uid: str
    entry: Entry  # from another calendar, only its times
    sheet: Sheet
    title: str  # the real one, for the approver
    held_as: str = ""  # its id in the calendar that holds it

    @property
    def mark(self) -> str:
        """An id for this event at this time, which does not give away its UID."""
        return digest(f"{self.uid} {times.key(self.entry.start)} {times.key(self.entry.end)}".encode())[-16:]


@dataclass(frozen=True)
class Diary:
    sheets: Sequence[Sheet]
    denied: Denied | None = None  # the account's own calendar refused to be read
    changed: Changed = field(default_factory=dict)  # which later steps go on adding to

    @classmethod
    def read(
        cls,
        calendar: Calendar,
        own: Shared[Calendar],
        wire: Wire,
        windows: Sequence[Span],
        changed: Changed,
        discreet: bool = False,
    ) -> "Diary":
        """Read all of the owner's calendars in these windows.

        The configured calendars come first, so that one which two logins reach has its account's name. Each
        that the agent may read is cited, unless the caller is `discreet` and cites the sheets that it shows.
        """
        reader, denied = _Reader(windows, changed), None
        try:
            sheets = reader.main(calendar)
        except Denied as error:
            sheets, denied = [Sheet(None, True, trouble=[str(error)])], error
        reached = set[str]()
        for each in wire.consult(CALENDARS, reader.main, besides=own, discreet=True):
            found = [Sheet(None, True, trouble=[each.trouble])] if each.found is None else each.found
            sheets += (_of(each, sheet) for sheet in found)
            reached |= set() if each.found is None else {each.account}
        sheets += reader.siblings(calendar)
        for each in wire.consult(CALENDARS, reader.siblings, besides=own, discreet=True):
            found = [Sheet(None, False, trouble=[each.trouble])] if each.found is None else each.found
            sheets += (_of(each, sheet) for sheet in found if each.account in reached)
        for sheet in (each for each in sheets if not (discreet or each.is_withheld)):
            sheet.cite()
        return cls(sheets, denied, changed)

    def others(self) -> Iterator[Other]:
        """Yield each event once, though several calendars may hold it. Free time in another calendar is left out."""
        taken: set[tuple[str, str]] = set()
        for sheet in self.sheets:
            for each in sheet.occurrences:
                entry, mark = each.entry, (each.uid, times.key(each.entry.start))
                is_busy = sheet.person is not None and takes_time(entry, sheet.person)
                if sheet.is_own:
                    yield Other(each.event, each.uid, replace(entry, busy=is_busy), sheet, entry.title, each.event)
                elif is_busy and mark not in taken:
                    yield Other(None, each.uid, Entry(BUSY, entry.start, entry.end), sheet, entry.title, each.event)
                taken |= {mark} if is_busy else set()

    def is_vacated(self, identity: str, event_id: str, entry: Entry, person: Person) -> bool:
        """Whether the steps that have been rehearsed by now leave that event without that time."""
        changed, zone = self.changed.get(identity, {}), person.timezone
        if event_id not in changed:
            return False
        event, span = changed[event_id], entry.span(zone)
        left = series.occurrences(event, span, zone) if event else ()
        return not any(each.span(zone) == span and takes_time(each, person) for each in left)

    def troubles(self, asker: str) -> list[str]:
        """Say what could not be read.

        A server's words can quote an event, so they are passed on only for the account's own calendar.
        """
        found: list[str] = []
        for sheet in (each for each in self.sheets if each.trouble):
            said = sheet.trouble if sheet.is_own or sheet.person is None else ["It holds an unreadable event."]
            found += said if sheet.is_own else [f"Could not search {sheet.name(asker)}. {said[0]}"]
        return list(dict.fromkeys(found))


def _of(consulted: Consulted[list[Sheet]], sheet: Sheet) -> Sheet:
    trouble = ["It could not be read."] if consulted.is_withheld and sheet.trouble else sheet.trouble
    return replace(
        sheet, account=consulted.account, trouble=trouble, is_withheld=consulted.is_withheld, cite=consulted.cite
    )


@dataclass
class _Reader:
    windows: Sequence[Span]
    changed: Changed
    seen: set[str] = field(default_factory=set)

    def main(self, calendar: Calendar) -> list[Sheet]:
        if calendar.identity in self.seen:
            return []
        self.seen.add(calendar.identity)
        zone, changed = calendar.person.timezone, self.changed.get(calendar.identity, {})
        found: dict[tuple[str, str], Occurrence] = {}
        trouble = []
        for window in self.windows:
            listed = calendar.between(window)
            planned = (
                Occurrence(event.id, each, calendar.uid(event))
                for event in filter(None, changed.values())
                for each in series.occurrences(event, window, zone)
            )
            for each in (*(each for each in listed.occurrences if each.event not in changed), *planned):
                found[each.event, times.key(each.entry.replaces or each.entry.start)] = each
            trouble += listed.unreadable
        return [Sheet(None, True, [*found.values()], trouble, calendar.person, calendar.identity)]

    def siblings(self, calendar: Calendar) -> list[Sheet]:
        try:
            siblings = calendar.siblings
        except Blocked as error:  # in Foreshow's own words
            return [Sheet(None, False, trouble=[str(error)])]
        except Denied:
            return [Sheet(None, False, trouble=["The server would not list its calendars."])]
        sheets = []
        for each in siblings:
            try:
                sheets += [replace(sheet, is_main=False) for sheet in self.main(each)]
            except (Blocked, Denied):
                sheets.append(Sheet(None, False, trouble=["The server would not let it be read."]))
        return sheets
