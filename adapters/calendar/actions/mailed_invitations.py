"""Finding the invitation in a mail, for an answer to it, or a guest's reply."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.edit.reshape import has_dates, in_zone
from foreshow.adapters.calendar.edit.target import Aim, aim
from foreshow.adapters.calendar.ical import parsing, rrules, series
from foreshow.adapters.calendar.ical.lines import Line, Part
from foreshow.adapters.calendar.ical.model import TEAMS_FILLER, Entry, Event, Unreadable
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.calendar.params import RespondParams
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Blocked, Unreachable, Wire, brief
from foreshow.adapters.mail.courier import INVITATIONS

_LARGEST = 1_000_000  # characters
UNDATED = "X-FORESHOW-UNDATED"  # marks a reply that was given a start only so that it can be parsed
_COMPARED = 2_000  # dates of a series


class Mailed(NamedTuple):
    event: Event
    known_as: str  # the mail's Message-ID, if a recheck may find it by that
    is_reply: bool  # a guest's answer, and not an invitation
    sender: str


def find(params: RespondParams, zone: ZoneInfo, wire: Wire) -> Mailed:
    """Return the event that the step names, from its message in any mailbox that the agent may read."""
    message, uid = params.message or "", params.event
    asked = wire.consult(INVITATIONS, lambda files: files(message, params.known_as.get(message, "")), discreet=True)
    mailboxes = [each for each in asked if not each.is_withheld]
    for mailbox, file in (
        (each, file) for each in mailboxes for file in each.found or () if len(file.text) <= _LARGEST
    ):
        with suppress(Unreadable):
            calendar = Part.parse(file.text)
            calendar.parts = [each for each in calendar.parts if each.name == "VTIMEZONE" or each.text("UID") == uid]
            if any(each.name == "VEVENT" for each in calendar.parts):
                mailbox.cite()
                break
    else:
        if unread := next((each for each in mailboxes if each.found is None), None):
            unread.cite()
            raise Unreachable(f"The invitation could not be looked for in {unread.account}: {unread.trouble}")
        problem = f"No mailbox has a message {brief(message)} with a readable invitation to {brief(uid, 300)}."
        raise Blocked("no_such_event", f"{problem} mail.attachment gives an invitation's `uid`.", "message")
    is_reply = calendar.text("METHOD").strip().upper() == "REPLY"
    for part in (each for each in calendar.parts if each.name == "VEVENT"):
        if is_reply and not (part.first("DTSTART") or part.first("RECURRENCE-ID")):
            part.lines += [Line("DTSTART", "", "19700101"), Line(UNDATED, "", "TRUE")]
        part.parts = []  # an alarm could make the calendar send mail
    event = parsing.parse(parsing.Stored("", str(calendar)), None, zone)
    assert event
    if is_reply:
        return Mailed(event, file.known_as, True, file.sender)
    if calendar.text("METHOD").strip().upper() != "REQUEST" or not event.main.organizer or event.main.cancelled:
        problem = "That message asks for no answer: it is a cancellation, or an event with no organizer."
        raise Blocked("not_a_guest", f"{problem} To book its time, use calendar.create.", "message")
    if not has_dates(event):
        raise Blocked(
            "not_a_guest", "That invitation skips all of its own dates, so there is nothing to answer.", "message"
        )
    return Mailed(event, file.known_as, False, file.sender)


def aim_of(params: RespondParams, invitation: Event, held: Event, calendar: Calendar) -> Aim:
    """Return the part of the calendar's event that an answer to the mail is for.

    The reply is written from the calendar's copy, so the step is blocked unless that is what the mail invites to.
    """
    if difference := next(_differences(invitation, held, calendar), None):
        remedy = "Update it in a calendar program, or leave `message` out to answer for what the calendar has."
        raise Blocked("unsupported", f"{difference} {remedy}", "message")
    zone, invited = calendar.person.timezone, invitation.exceptions
    if invitation.partial and len(invited) == 1 and params.scope in (None, "one") and not params.occurrence:
        params = params.model_copy(update={"scope": "one", "occurrence": invited[0].start})
    aimed = aim(held, params, zone)
    answered = [aimed.occurrence] if aimed.scope == "one" and aimed.occurrence else held.entries
    if invitation.partial and not _slots(answered) <= _slots(invited):
        problem = f"The message invites only to {wording.dates([*invited], zone, 5)}."
        remedy = 'Answer each date with the scope "one", or leave `message` out to answer for others.'
        raise Blocked("bad_params", f"{problem} {remedy}", "scope")
    return aimed


def _differences(invitation: Event, held: Event, calendar: Calendar) -> Iterator[str]:
    if not invitation.partial and (held.partial or not _repeat_alike(invitation, held)):
        yield "The calendar has this event on other dates than the message says."
    if _off(invitation) - _off(held):
        yield "The calendar still has a date that the message leaves out."
    for entry in (each for each in invitation.entries if not each.cancelled):
        own = counterpart(entry, held)
        if own is None:
            if invitation.partial:  # a guest may have removed a date from their own copy of a series
                yield "The calendar has this series, but not the date that the message invites to."
        elif (key(own.start), key(own.end)) != (key(entry.start), key(entry.end)):
            yield "The calendar has this event at another time than the message says."
        elif parsing.sequence(entry.source) > calendar.sequence(own):
            yield "The message has a newer version of this event than the calendar."
        elif not own.private and _setting(own) != _setting(entry):  # else it would confirm a guess
            yield "The calendar has another location or organizer for this event than the message says."


def counterpart(entry: Entry, held: Event) -> Entry | None:
    """Return the part of the calendar's event that a mailed part stands for."""
    if entry.replaces is None:
        return held.main
    slot = in_zone(entry.replaces, held.main)
    if key(slot) in _off(held):
        return None
    if own := held.only(key(slot)).exceptions:
        return own[0]
    is_regular = held.repeats and not held.partial and key(slot) in map(key, series.slots_through(held, slot))
    return series.at(held, slot) if is_regular else None


def _repeat_alike(one: Event, other: Event) -> bool:
    """Whether two events repeat on the same dates. Exchange stores a rule in other words than it was sent in."""

    def dates(event: Event) -> tuple[bool, list[str]]:
        return series.is_endless(event), [*map(key, islice(series.slots(event), _COMPARED))]

    if _pattern(one) == _pattern(other):
        return True
    if not one.repeats:
        return False
    is_endless, first = dates(one)
    ends_unseen = not is_endless and len(first) == _COMPARED  # so the two may end on different dates
    return not ends_unseen and (is_endless, first) == dates(other)


def _pattern(event: Event) -> tuple[set[str], set[str]]:
    return {rrules.normal(each, event.main.start) for each in event.rules}, {*map(key, event.extra)}


def _off(event: Event) -> set[str | None]:
    return {*map(key, event.skipped), *_slots(each for each in event.exceptions if each.cancelled)}


def _slots(entries: Iterable[Entry]) -> set[str | None]:
    return {key(each.replaces) if each.replaces else None for each in entries}


def _setting(entry: Entry) -> tuple[list[str], str]:
    place = "" if entry.location.strip() == TEAMS_FILLER else entry.location
    return masked(place).split(), (entry.organizer or "").lower()
