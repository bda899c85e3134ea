"""An event reduced to what matters, so that it compares equal however a server has rewritten it."""

from collections.abc import Collection, Mapping
from datetime import UTC

from foreshow.adapters.calendar.edit.privacy import veiled
from foreshow.adapters.calendar.edit.reshape import in_zone
from foreshow.adapters.calendar.ical import rrules, series, times
from foreshow.adapters.calendar.ical.model import Entry, Event, Write
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.calendar.screen import has_secret, masked
from foreshow.adapters.kit import Json, canonical, digest
from foreshow.adapters.mail.people.person import Person

OPTIONS = (
    "reminders",
    "busy",
    "private",
    "video",
    "optional_guests",
    "rooms",
    "note",
    "replies",
    "attachments",
    "color",
    "guests_can",
    "kind",
)


def state(event: Event | None, person: Person, options: Collection[str] = ()) -> dict[str, Json] | None:
    """Reduce an event to the fields that are compared.

    It leaves out what is private, and other people's replies, which can come at any moment. Of the `OPTIONS` it has
    only those that are named, since servers add reminders and video links of their own.
    """
    if event is None:
        return None
    skipped = {*map(key, event.skipped), *(key(e.replaces) for e in event.exceptions if e.cancelled and e.replaces)}
    exceptions = {
        key(each.replaces): _fields(each, person)
        for each in event.exceptions
        if each.replaces
        and key(each.replaces) not in skipped
        and _fields(each, person) != _fields(series.at(event, in_zone(each.replaces, event.main)), person)
    }
    start = event.main.start
    return _fields(event.main, person) | {
        "recurrence": [rrules.normal(rule, start) for rule in event.rules],
        "timezone": str(times.zone_of(start) or UTC).removeprefix("Etc/") if event.rules else None,
        "added_dates": [*sorted(map(key, event.extra))],
        "skipped_dates": [*sorted(skipped)],
        "exceptions": _digest(exceptions),
        **{name: _option_of_series(event, name, person) for name in options},
    }


def options_in(found: Mapping[str, object] | None) -> tuple[str, ...]:
    return tuple(name for name in OPTIONS if name in (found or {}))


def option(entry: Entry, name: str) -> Json:
    values: dict[str, Json] = {
        "reminders": None if entry.reminders is None else [*entry.reminders],
        "busy": entry.busy,
        "private": entry.confidential,
        "video": bool(entry.call),
        "note": masked("".join(each.note for each in entry.guests)),
        "attachments": [*sorted(masked(each.url or each.name) for each in entry.attachments)],
        "color": entry.color,
        "guests_can": [*entry.guests_can],
        "kind": entry.kind + (f", declining {entry.declines} invitations" if entry.declines else ""),
        "replies": [*sorted(f"{each.key} {each.response}" for each in entry.guests if each.response != "pending")],
        "optional_guests": [*sorted(each.key for each in entry.guests if each.role == "optional")],
        "rooms": [*sorted(each.key for each in entry.guests if each.role == "room")],
    }
    return values[name]


def is_personal(write: Write, person: Person) -> bool:
    """Whether a write changes nothing but the owner's own settings and records, which are no news to a guest."""
    shared = ("video", "optional_guests", "rooms", "note", "attachments", "guests_can")
    before, after = ((state(e and e.with_privacy(False), person, shared), secret_texts(e)) for e in write)
    return before == after


def _option_of_series(event: Event, name: str, person: Person) -> Json:
    if name == "private":
        # Only a step that made the event private names this. It knew the texts, and must notice if they change.
        more = ("attachments",) if any(each.attachments for each in event.entries) else ()
        is_private = any(each.confidential for each in event.entries)
        return is_private and _digest(state(event.with_privacy(False), person, more))
    usual = option(event.main, name)
    own = {key(each.replaces): option(each, name) for each in event.exceptions if each.replaces and name != "video"}
    apart = {slot: value for slot, value in own.items() if value != usual}
    return {"usual": usual, **apart} if apart else usual


def secret_texts(event: Event | None) -> list[str]:
    """Return the texts that `state` masks, unmasked. No plan or receipt may hold these, or a plain digest of them."""
    texts = (
        text for each in (event.entries if event else ()) for text in (each.title, each.location, each.description)
    )
    return sorted({" ".join(text.split()) for text in texts if has_secret(text)})


def secrets_mark(event: Event | None, side: str, salt: str) -> str:
    """Return a salted digest of an event's secrets, for a plan.

    It includes `side`, so that an agent cannot tell whether a step changes them.
    """
    return digest(canonical([salt, side, *secret_texts(event)]))[:23]


def replies(event: Event) -> dict[str, Json]:
    return {guest.key: guest.response for guest in event.main.guests if not event.main.private}


def _fields(entry: Entry, person: Person) -> dict[str, Json]:
    own = [guest.response for guest in entry.guests if person.is_exactly(guest.address)]
    entry = veiled(entry, person)
    return {
        "title": masked(entry.title),
        "start": key(entry.start),
        "end": key(entry.end),
        "location": masked(entry.location),
        "description": _digest(" ".join(masked(entry.description).split())),
        "guests": [*sorted({guest.key for guest in entry.guests if not person.is_exactly(guest.address)})],
        "response": own[0] if own and not person.is_exactly(entry.organizer) else None,
        "cancelled": entry.cancelled,
    }


def _digest(value: object) -> str | None:
    return digest(canonical(value))[:23] if value else None
