"""Whom Exchange mails about a write. Only a guest's answer has a switch for that."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from foreshow.adapters.calendar.backend import Asked
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.ical.model import Entry, Write
from foreshow.adapters.kit import Blocked, listing
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.microsoft.calendar.event_calls import EventCall
from foreshow.adapters.microsoft.calendar.events import roles

_PERSONAL = {"isReminderOn", "reminderMinutesBeforeStart", "categories"}
_DOUBTFUL = {"showAs", "sensitivity"}  # the reference does not say whether these are sent on


class Audience(NamedTuple):
    told: list[str]
    perhaps: list[str]
    why: str
    again: list[tuple[Entry, Entry]]  # the occurrences about which a further mail may go


def audience(
    write: Write, made: list[EventCall], asked: Asked, person: Person, may_be_list: Callable[[str], bool]
) -> Audience:
    """Work out who hears of the calls. Raises `Blocked` if silence was asked for, and cannot be had."""
    found = (
        _of_guests(write, made, asked, may_be_list)
        if edits.is_organizer(write.event, person)
        else _of_organizer(write, made, asked)
    )
    again = sorted({each for pair in found.again for entry in pair for each in roles(entry)})
    if not asked.notify and (people := [*found.told, *found.perhaps] or again):
        who = "its guests" if write.event.main.private else listing(people, 5)
        problem = f"Outlook {'mails' if found.told else 'may mail'} {who} about this, and cannot be kept from it."
        raise Blocked("unsupported", f'{problem} Leave `notify` as "all", or make no such change.', "notify")
    return found


def takes_reply(call: EventCall) -> bool:
    """Whether an answer can be mailed. Graph refuses that if the organizer has asked for no replies."""
    return not (call.old and (call.old.source or {}).get("responseRequested") is False)


def _of_organizer(write: Write, made: list[EventCall], asked: Asked) -> Audience:
    main, organizer = write.event.main, [*filter(None, [write.event.main.organizer])]
    if write.after is None:
        return Audience([], [] if main.cancelled else organizer, "Outlook may take it for a reply.", [])
    if not asked.notify:
        return Audience([], [], "Outlook is asked to send no reply.", [])
    if not any(map(takes_reply, made)):
        return Audience([], [], "The organizer has asked for no replies, so Outlook sends none.", [])
    return Audience(organizer, [], "", [])


def _of_guests(write: Write, made: list[EventCall], asked: Asked, may_be_list: Callable[[str], bool]) -> Audience:
    sure, possible, again = set[str](), set[str](), dict[object, tuple[Entry, Entry]]()
    for call in made:
        was, now, fields = roles(call.old), roles(call.new), call.body.keys() - _PERSONAL
        if call.method != "update" or fields - _DOUBTFUL - {"attendees"}:
            sure |= was.keys() | now.keys()
        elif fields:
            sure |= was.keys() ^ now.keys()
            # Only a change of nothing but the guests spares the rest, and not if a member of a list is removed.
            is_spared = call.body.keys() == {"attendees"} and not (
                was.keys() - now.keys() and any(map(may_be_list, was))
            )
            possible |= {each for each in now if not is_spared or was.get(each) != now[each]}
        else:
            continue
        if call.slot is None and write.after is None:  # a date can have guests of its own
            sure |= {guest for each in write.event.exceptions for guest in roles(each)}
        elif call.slot is None and write.before and write.after:  # a series mails once more for each exception
            again |= {each.replaces: (each, each) for each in write.after.exceptions}
            left = {guest for each in write.after.entries for guest in roles(each)}
            possible |= {guest for each in write.before.exceptions for guest in roles(each)} - left
        elif call is not made[0] and call.old:
            again[call.slot] = call.old, call.new or replace(call.old, guests=())
    possible |= {each for pair in again.values() for entry in pair for each in roles(entry)}
    return Audience(
        [each for each in asked.concerned if each.lower() in sure],
        [each for each in asked.concerned if each.lower() in possible - sure],
        "When only the guests change, Outlook mails only those who are added or removed.",
        [pair for pair in again.values() if any(each.guests for each in pair)],
    )
