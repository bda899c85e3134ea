"""What each action makes of an event. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.edit.reshape import (
    has_dates,
    in_zone,
    repeating,
    require_plain,
    split,
    with_exceptions_carried,
)
from foreshow.adapters.calendar.edit.target import Aim
from foreshow.adapters.calendar.ical import rrules, series, times
from foreshow.adapters.calendar.ical.model import NEW_CALL, Attachment, Entry, Event, Guest, Response, Role, Write
from foreshow.adapters.calendar.ical.times import When, key
from foreshow.adapters.calendar.params import (
    CreateParams,
    UpdateParams,
    require_fit,
    require_order,
)
from foreshow.adapters.kit import Blocked, choices
from foreshow.adapters.mail.message.addresses import Address, distinct
from foreshow.adapters.mail.people.person import Person

_SETTINGS = ("reminders", "busy", "color", "guests_can")


def create(params: CreateParams, person: Person, new_id: str) -> list[Write]:
    zone = params.timezone or person.timezone
    start = times.placed(params.start, zone)
    end = times.placed(params.end, zone) if params.end else start + timedelta(days=1)
    if params.kind:  # such an event cannot be all-day, so it runs from midnight to midnight
        start, end = (times.instant(each, zone).astimezone(zone) for each in (start, end))
    entry = Entry(params.title, start, end, params.location or "", params.description or "")
    entry = replace(entry, kind=params.kind or "", declines="new" if params.auto_decline else "")
    entry = _with_roles(_inviting(_with_options(entry, params), params.guests, person), params, person)
    event = Event(new_id, _with_call(entry, params, new_id))
    event = repeating(event, params.recurrence, zone) if params.recurrence else event
    _require_dates(event)
    return [Write(None, event)]


def update(event: Event, aim: Aim, params: UpdateParams, person: Person, new_id: str) -> list[Write]:
    _require_organizer(event, person, "change it. Ask them, or answer with calendar.respond")
    if aim.scope == "one" or (event.partial and not event.repeats):
        named = aim.occurrence or event.exceptions[0]
        _require_guests([named], params, person)
        for name, held in (("private", named.confidential), ("video", bool(named.call))):
            if getattr(params, name) not in (None, held):
                problem = f"`{name}` belongs to a whole series, and not to one date."
                raise Blocked("unsupported", f'{problem} Use the scope "all" or "following".', name)
        start, end = _new_times(named, params, person)
        changed = _guests_changed(replace(_reworded(named, params), start=start, end=end), params, person)
        return [Write(event, with_exception(event, changed) if changed != named else event)]
    head, tail = split(event, aim, new_id)
    _require_guests(tail.entries, params, person)
    changed_tail = _update_all(tail, aim.occurrence, params, person)
    changed_tail = replace(changed_tail, main=_with_call(changed_tail.main, params, new_id))
    if head is None or changed_tail == tail:
        return [Write(event, event if head else changed_tail)]
    # The new series first: if the second write fails, dates are doubled rather than lost.
    return [Write(None, changed_tail), Write(event, head)]


def cancel(event: Event, aim: Aim, person: Person) -> list[Write]:
    entries = [aim.occurrence] if aim.scope == "one" and aim.occurrence else event.entries
    expected = (
        guest for each in entries if not each.cancelled for guest in each.guests if guest.response != "declined"
    )
    if any(person.is_exactly(guest.address) for guest in expected) or aim.scope != "all":
        remedy = "cancel it. Decline with calendar.respond; once you have, calendar.cancel removes your own copy"
        _require_organizer(event, person, remedy)
    if aim.scope != "one":
        return [Write(event, split(event, aim, "")[0])]
    assert aim.occurrence and aim.occurrence.replaces
    slot = aim.occurrence.replaces
    if aim.occurrence.onwards:
        require_plain(event)
    others = tuple(each for each in event.exceptions if not _is_at(each, slot))
    after = replace(event, skipped=(*event.skipped, slot), exceptions=others)
    return [Write(event, after if has_dates(after) else None)]


def respond(event: Event, aim: Aim, response: Response, person: Person, note: str | None = None) -> list[Write]:
    def answered(entry: Entry) -> Entry:
        guests = (
            each._replace(response=response, note=each.note if note is None else note)
            if person.is_exactly(each.address)
            else each
            for each in entry.guests
        )
        return replace(entry, guests=tuple(guests))

    title = wording.title(event.main)
    if is_organizer(event, person):
        problem = f"You organize {title}, so there is no invitation to answer."
        raise Blocked("not_a_guest", f"{problem} calendar.cancel would cancel it for everyone.", "event")
    if aim.scope == "following":
        raise Blocked("unsupported", 'Only the organizer can split a series. Use the scope "one" or "all".', "scope")
    one = aim.occurrence if aim.scope == "one" else None
    if not any(person.is_exactly(guest.address) for each in ([one] if one else event.entries) for guest in each.guests):
        problem = f"{person.address.address} is not among the guests of {title}."
        raise Blocked(
            "not_a_guest", f"{problem} If it went to another of your addresses, add that to `aliases`.", "event"
        )
    if one:
        return [Write(event, with_exception(event, answered(one)) if answered(one) != one else event)]
    return [Write(event, event.with_entries(answered))]


def options_set(params: CreateParams | UpdateParams, event: Event | None) -> tuple[str, ...]:
    """Return the names of the options that a step gives a value."""
    named = [name for name in (*_SETTINGS, "private", "attachments") if getattr(params, name) is not None]
    named += [name for name in ("video", "optional_guests", "rooms", "kind") if getattr(params, name, None)]
    optional = {g.key for each in (event.entries if event else ()) for g in each.guests if g.role == "optional"}
    if any(each.key in optional for each in getattr(params, "add_guests", ())):
        named.append("optional_guests")
    return tuple(dict.fromkeys(named))


def is_organizer(event: Event, person: Person) -> bool:
    return event.main.organizer is None or person.is_exactly(event.main.organizer)


def _require_organizer(event: Event, person: Person, remedy: str) -> None:
    if not is_organizer(event, person):
        organizer = "someone else" if event.main.private else event.main.organizer
        problem = f"{wording.subject(event.main)} is organized by {organizer}, and only they can {remedy}."
        raise Blocked("not_organizer", problem, "event")


def _require_guests(entries: Sequence[Entry], params: UpdateParams, person: Person) -> None:
    present = {guest.key for each in entries for guest in each.guests if not person.is_exactly(guest.address)}
    for each in params.remove_guests:
        if each.key not in present:
            problem = f"{each.address} is not a guest. {choices(each.address, present)}"
            raise Blocked("not_a_guest", problem, "remove_guests")
    is_room = {guest.key: guest.role == "room" for each in entries for guest in each.guests}
    for name in ("optional_guests", "rooms"):
        for each in getattr(params, name):
            if is_room.get(each.key, name == "rooms") != (name == "rooms"):
                problem = f"{each.address} is invited already, and a guest cannot become a room, nor a room a guest."
                raise Blocked("bad_params", f"{problem} Remove it in an earlier step.", name)


def _is_at(entry: Entry, slot: When) -> bool:
    return entry.replaces is not None and key(entry.replaces) == key(slot)


def with_exception(event: Event, entry: Entry) -> Event:
    assert entry.replaces
    if entry.onwards:
        require_plain(event)
    return replace(event, exceptions=(*(each for each in event.exceptions if not _is_at(each, entry.replaces)), entry))


def _reworded(entry: Entry, params: UpdateParams, pattern: Entry | None = None) -> Entry:
    """Apply the new texts and options. An exception keeps any in which it differs from its `pattern`."""
    for name in ("title", "location", "description"):
        given = getattr(params, name)
        if given is not None and getattr(entry, name) == getattr(pattern or entry, name):
            entry = replace(entry, **{name: given})
    return _with_options(entry, params, pattern)


def _with_options(entry: Entry, params: CreateParams | UpdateParams, pattern: Entry | None = None) -> Entry:
    if isinstance(params, UpdateParams) and "attachments" in params.clear:
        entry = replace(entry, attachments=tuple(each for each in entry.attachments if not each.is_link))
    links = (e for e in dict.fromkeys(params.attachments or ()) if e not in {held.url for held in entry.attachments})
    entry = replace(entry, attachments=(*entry.attachments, *map(Attachment, links)))
    for name in _SETTINGS:
        given = getattr(params, name)
        if given is not None and getattr(entry, name) == getattr(pattern or entry, name):
            entry = replace(entry, **{name: given})
    return entry if params.private is None else replace(entry, confidential=params.private)


def _with_call(entry: Entry, params: CreateParams | UpdateParams, new_id: str) -> Entry:
    if params.video is False and entry.call:
        problem = "A video link that is removed cannot be put back."
        raise Blocked("unsupported", f"{problem} Leave `video` out, or use a calendar program.", "video")
    return replace(entry, call=NEW_CALL + new_id) if params.video and not entry.call else entry


def _with_roles(entry: Entry, params: CreateParams | UpdateParams, person: Person) -> Entry:
    """Invite the optional guests and the rooms. An optional guest who is in `add_guests` becomes a required one."""
    optional = {each.key for each in entry.guests if each.role == "optional"}
    roles: dict[str, Role] = {e.key: "required" for e in getattr(params, "add_guests", ()) if e.key in optional}
    roles.update((each.key, "optional") for each in params.optional_guests)
    roles.update((each.key, "room") for each in params.rooms)
    entry = _inviting(entry, (*params.optional_guests, *params.rooms), person)
    return replace(entry, guests=tuple(each._replace(role=roles.get(each.key, each.role)) for each in entry.guests))


def _inviting(entry: Entry, people: Sequence[Address], person: Person) -> Entry:
    new = distinct(people, [Address(each.address) for each in entry.guests])
    added = [Guest(each.address, each.name) for each in new if not person.is_exactly(each.address)]
    if not added:
        return entry
    return replace(entry, guests=(*entry.guests, *added), organizer=entry.organizer or person.address.address)


def _guests_changed(entry: Entry, params: UpdateParams, person: Person) -> Entry:
    def stays(guest: Guest) -> bool:
        if params.guests is not None and not person.is_exactly(guest.address):
            return guest.key in {each.key for each in (*params.guests, *params.optional_guests, *params.rooms)}
        return guest.key not in {each.key for each in params.remove_guests}

    kept = replace(entry, guests=tuple(filter(stays, entry.guests)))
    return _with_roles(_inviting(kept, params.guests or params.add_guests, person), params, person)


def _new_times(entry: Entry, params: UpdateParams, person: Person) -> tuple[When, When]:
    """Work out an entry's new start and end.

    They are given in the owner's zone, and kept in the event's own. An event in UTC counts as having no zone, since UTC
    ignores daylight saving.
    """
    if not (params.start or params.end):
        return entry.start, entry.end
    typed_in, own = params.timezone or person.timezone, times.zone_of(entry.start)
    zone = typed_in if params.timezone or own is None or str(own) in ("UTC", "Etc/UTC") else own
    start = times.local(times.placed(params.start, typed_in), zone) if params.start else entry.start
    if params.end is None and isinstance(start, datetime) == entry.all_day:
        raise Blocked("bad_params", "Going between whole days and times of day needs `end` as well.", "end")
    end = times.placed(params.end, typed_in) if params.end else times.later(start, times.length(entry.start, entry.end))
    try:
        if params.end:
            require_order(start, end)
    except ValueError as error:
        raise Blocked("bad_params", f"{str(error)[0].upper()}{str(error)[1:]}.", "end") from None
    start = entry.start if key(start) == key(entry.start) and not params.timezone else start
    return start, times.local(end, times.zone_of(start) or zone)


def _require_dates(event: Event) -> None:
    places = {*map(key, series.slots_through(event, max(event.skipped, key=key)))} if event.skipped else set()
    if stray := [each for each in event.skipped if key(each) not in places]:
        problem = f"The EXDATE {stray[0].isoformat()} is not one of the series' starts, so it would skip nothing."
        raise Blocked("bad_params", f"{problem} Give a meeting's exact start, or its date.", "recurrence")
    if not has_dates(event):
        raise Blocked("bad_params", "The recurrence skips every date. Leave one.", "recurrence")


def _update_all(event: Event, named: Entry | None, params: UpdateParams, person: Person) -> Event:
    old = event.main
    # The new times are those of the occurrence that was named, or else of the first.
    anchor = series.at(event, in_zone(named.replaces, old)) if named and named.replaces else old
    if named and params.end and not params.start:  # only its length changes, wherever it has been moved to
        start, end = anchor.start, times.later(anchor.start, times.length(*_new_times(named, params, person)))
    else:
        start, end = _new_times(anchor, params, person)

    def edited(entry: Entry) -> Entry:
        """Apply the update to one entry.

        The named one gets what was asked for, even where it had a value of its own.
        """
        if entry is named and params.start:
            entry = replace(_reworded(entry, params), start=start, end=end)
        elif entry is named:
            entry = replace(_reworded(entry, params), end=_new_times(entry, params, person)[1])
        return _guests_changed(_reworded(entry, params, old), params, person)

    after = event.with_entries(edited)
    first = times.like(start, times.wall(old.start) + (times.wall(start) - times.wall(anchor.start)))
    if anchor is old:
        first = start
    after = replace(after, main=replace(after.main, start=first, end=times.later(first, times.length(start, end))))
    retimed = (key(first), key(after.main.end), str(times.zone_of(first))) != (
        key(old.start),
        key(old.end),
        str(times.zone_of(old.start)),
    )
    if not (retimed or params.recurrence):
        return replace(after, main=replace(after.main, start=old.start, end=old.end))
    require_plain(event)
    shift = times.wall(first) - times.wall(old.start)
    after = replace(
        after,
        rules=tuple(rrules.moved(rule, old.start, first) if retimed else rule for rule in event.rules),
        extra=tuple(times.like(first, times.wall(in_zone(each, old)) + shift) for each in event.extra),
        skipped=(),
    )
    if params.recurrence:
        after = repeating(after, params.recurrence, params.timezone or person.timezone)
    try:
        for rule in after.rules:
            require_fit(rule, first)
    except ValueError as error:
        raise Blocked("bad_params", f"After this change, {error}.", "recurrence") from None
    asked = start if params.start else None
    if named and asked and not params.recurrence and key(asked) not in map(key, series.slots_through(after, asked)):
        problem = f"Moving every date as far as that one does not bring it to {asked.isoformat()}, by the series' rule."
        raise Blocked(
            "bad_params",
            f'{problem} Use the scope "following", or give the first meeting\'s new start and no `occurrence`.',
            "start",
        )
    return with_exceptions_carried(event, after, not params.recurrence, asked, person.timezone)
