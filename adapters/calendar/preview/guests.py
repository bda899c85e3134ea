"""What is known of a step's guests: whether they are free, and whether the owner has dealt with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.diary import Diary
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.model import Entry
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.calendar.preview.clashes import aside
from foreshow.adapters.kit import Notice, Unknown, Wire, listing
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.correspondents import ADDRESS_BOOKS, Correspondents
from foreshow.adapters.mail.preview.cautions import about_outsiders, about_strangers

_HORIZON = timedelta(days=60)  # providers refuse a much longer question
_BY_WITHHELD_MAIL = "By mail that the agent may not read"


@dataclass(frozen=True)
class Guests:
    busy: Mapping[str, Sequence[Span] | str]
    mailboxes: Sequence[Correspondents]  # one for each of the owner's, if somebody is invited
    withheld: Sequence[Correspondents]  # what those know that the agent may not read. Above, they know nobody

    @classmethod
    def read(cls, change: Change, calendar: Calendar, wire: Wire) -> "Guests":
        wanted, invited = _asked(change), _invited(change)
        spans = [each.span(change.person.timezone) for entries in wanted.values() for each in entries]
        busy = calendar.busy(list(wanted), (min(spans)[0], max(end for _, end in spans))) if spans else {}
        books = wire.consult(ADDRESS_BOOKS, lambda look_up: look_up(invited), discreet=True) if invited else ()
        for book in (each for each in books if each.found):
            book.cite(_BY_WITHHELD_MAIL if book.is_withheld else "")
        shown = [each.found if each.found and not each.is_withheld else Correspondents(partial=True) for each in books]
        return cls(busy, shown, [each.found for each in books if each.found and each.is_withheld])

    def conflicts(self, change: Change) -> Iterator[Notice]:
        zone = change.person.timezone
        # A guest is busy with this very meeting wherever it was before.
        held = [each.span(zone) for each in change.before]
        for address, entries in _asked(change).items():
            busy = self.busy.get(address, "")
            own = held if address.lower() in change.guests(change.old, 0) else []
            if not isinstance(busy, str) and (taken := [e for e in entries if _is_taken(e.span(zone), busy, own)]):
                message = f"{address} is busy on {wording.dates(taken, zone, 3)}."
                yield Notice(code="schedule_conflict", message=message, about=(address,))

    def unknowns(self, change: Change) -> Iterator[Unknown]:
        by_reason: dict[str, list[str]] = {}
        for address in _asked(change):
            if isinstance(why := self.busy.get(address, "The server gave no answer for them."), str):
                by_reason.setdefault(why, []).append(address)
        for why, people in by_reason.items():
            yield aside(f"whether {listing(people, 10)} {'are' if people[1:] else 'is'} free", why, "guests")

    def cautions(self, change: Change, diary: Diary) -> Iterator[Notice]:
        invited, known = _invited(change), Correspondents.of_all([_met(change, diary), *self.mailboxes])
        yield from about_outsiders(invited, change.person, known)
        if self.mailboxes:  # a few days of a calendar are too little to call anyone new
            yield from about_strangers(invited, change.person, known)

    def for_approver(self, change: Change, diary: Diary) -> dict[str, str]:
        """Return warnings that come from mail which the agent may not read.

        The entry is there even if there are none, since an agent can see whether it is there.
        """
        if not self.withheld:
            return {}
        more = replace(self, mailboxes=[*self.mailboxes, *self.withheld]).cautions(change, diary)
        found = [each.message for each in more if each.code in ("lookalike_domain", "new_recipient")]
        return {_BY_WITHHELD_MAIL: listing(found, 5, " ") or "You know every guest."}


def _met(change: Change, diary: Diary) -> Correspondents:
    """Work out whom the owner knows from the calendar.

    Anyone can put an invitation into a calendar, so only the owner's own meetings count as writing to someone.
    """
    person, own, others = change.person, set(change.guests(change.old, 0)), set[str]()
    for entry in (each.entry for each in diary.sheets[0].occurrences if not each.entry.private):
        is_own = entry.organizer is None or person.is_exactly(entry.organizer)
        (own if is_own else others).update(guest.key for guest in entry.guests)
    return Correspondents(written_to=frozenset(own), heard_from=frozenset(own | others))


def _invited(change: Change) -> list[Address]:
    was, now = change.guests(change.old, 0), change.guests(change.new, 1)
    invites = change.kind in ("create", "update")
    return [Address(guest.address) for key, guest in now.items() if key not in was and invites]


def _asked(change: Change) -> dict[str, list[Entry]]:
    if change.kind not in ("create", "update"):
        return {}
    was = change.guests(change.old, 0)
    moved, every = (change.within(entries, _HORIZON) for entries in (change.gained, change.touched))
    asked = {guest.address: moved if key in was else every for key, guest in change.guests(change.new, 1).items()}
    return {address: entries for address, entries in asked.items() if entries}


def _is_taken(span: Span, busy: Sequence[Span], own: Sequence[Span]) -> bool:
    shared = ((max(span[0], each[0]), min(span[1], each[1])) for each in busy if times.overlap(span, each))
    return any(not any(mine[0] <= start and end <= mine[1] for mine in own) for start, end in shared)
