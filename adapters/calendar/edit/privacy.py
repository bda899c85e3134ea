"""What an agent may know of a private event, or of one in another calendar: when it is, and no more."""

from collections.abc import Iterator
from dataclasses import replace

from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.ical.model import BUSY, Entry, Event, Write
from foreshow.adapters.calendar.params import UpdateParams
from foreshow.adapters.calendar.screen import has_secret, masked, restored
from foreshow.adapters.kit import Blocked, Notice
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.leaks import MASK

_REMEDY = "Use a calendar program, or give the account `unmasked = true`."


def veiled(entry: Entry, person: Person) -> Entry:
    """Hide a private entry's details. The owner's own part stays, since replies and clashes depend on it."""
    if not entry.private:
        return entry
    own = tuple(guest for guest in entry.guests if person.is_exactly(guest.address))
    organizer = None if entry.organizer is None or person.is_exactly(entry.organizer) else "someone else"
    return replace(
        entry, title=BUSY, location="", description="", guests=own, organizer=organizer, call="", attachments=()
    )


def veiled_change(change: Change) -> Change:
    """Return a change as the agent may see it."""

    def shown(entry: Entry) -> Entry:
        return veiled(entry, change.person) if change.is_private else replace(entry, private=False)

    def event(whole: Event | None) -> Event | None:
        return whole and whole.with_entries(shown)

    if not (change.is_private or "private" in change.options):
        return change
    named = change.aim.occurrence
    return replace(
        change,
        aim=change.aim._replace(occurrence=named and shown(named)),
        writes=[Write(event(each.before), event(each.after)) for each in change.writes],
    )


def without_masks(params: UpdateParams, event: Event, person: Person) -> UpdateParams:
    """Replace the masks in an update with the real values that they stand for.

    Any other wording of a private event is refused. The preview would differ when it equals the real one, and so
    confirm a guess.
    """
    if not event.main.private:
        given = {name: getattr(params, name) or "" for name in ("title", "location", "description")}
        for name, text in given.items() if person.masks else ():
            _refuse_guess(name, text, event)
        real = {name: _real(name, text, event) for name, text in given.items() if MASK.search(text)}
        return params.model_copy(update=real)
    as_read: dict[str, object] = {
        "title": BUSY,
        "location": "",
        "description": "",
        "guests": (),
        "add_guests": (),
        "remove_guests": (),
    }
    as_read |= {"optional_guests": (), "rooms": (), "private": True, "video": False}
    as_read |= {"attachments": None, "guests_can": None}
    for name, mask in as_read.items():
        if getattr(params, name) not in (None, mask):
            problem = f"The event is private, so an agent can move or cancel it, but cannot change its `{name}`."
            raise Blocked("private_event", f"{problem} {_REMEDY}", name)
    return params.model_copy(update=dict.fromkeys(("title", "location", "description", "guests", "private", "video")))


def about_replaced_secrets(params: UpdateParams, event: Event) -> Iterator[Notice]:
    """Warn that an update overwrites a secret. Both sides are masked alike, so nothing else would show it."""
    for name in ("title", "location", "description"):
        if has_secret(getattr(params, name) or "") and any(has_secret(getattr(e, name)) for e in event.entries):
            message = f"The code or other secret in its {name} is overwritten with one that the agent gave."
            yield Notice(code="secret_replaced", message=message)


def _refuse_guess(name: str, given: str, event: Event) -> None:
    """Refuse a text that could differ from the event's only in a secret.

    The preview would tell the agent whether it had guessed right.
    """
    if has_secret(given) and any(masked(given).split() == masked(getattr(e, name)).split() for e in event.entries):
        problem = f"`{name}` could differ from the event's only in a secret, which you may not compare."
        raise Blocked("masked_value", f"{problem} Leave it out to keep it, or change another word too.", name)


def _real(name: str, given: str, event: Event) -> str | None:
    """Return the real text that a masked one stands for. None means that each date of a series keeps its own."""
    held: set[str] = {getattr(each, name) for each in event.entries}
    if all(given.split() == masked(each).split() for each in held):
        return None
    meant = {text for each in held if (text := restored(given, each))}
    if len(meant) != 1:
        problem = f"`{name}` holds a mask, and it is not clear what that stands for."
        remedy = f"Keep each mask with the words around it as they were read, or leave `{name}` out."
        raise Blocked("masked_value", f"{problem} {remedy}", name)
    return meant.pop()


def refusal_to_tell() -> Blocked:
    """Return the error for a change to a private event that would contact someone.

    A preview names everyone who is contacted, and the agent sees the preview.
    """
    problem = "The event is private, and this would write to people whom an agent may not know of."
    return Blocked("private_event", f"{problem} {_REMEDY}", "event")
