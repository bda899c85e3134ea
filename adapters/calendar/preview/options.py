"""The options that a step sets on an event, as a person is shown them."""

from collections.abc import Iterator

from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.edit.state import option
from foreshow.adapters.calendar.ical.model import Entry
from foreshow.adapters.kit import Json, counted, listing

_UNITS = (("week", 7 * 24 * 60), ("day", 24 * 60), ("hour", 60), ("minute", 1))


def view(change: Change, entry: Entry) -> dict[str, Json]:
    return {name: option(entry, name) for name in change.options}


def rows(change: Change, entry: Entry) -> dict[str, str]:
    """Return the agenda's rows. Optional guests and rooms are marked in the row of the guests."""
    said = {
        "reminders": ("Reminders", _reminders(entry)),
        "busy": ("Shown as", "Busy" if entry.busy else "Free"),
        "private": ("Private", "Yes" if entry.confidential else "No"),
        "note": ("Note", str(option(entry, "note"))),
        "video": ("Video call", "Yes" if entry.call else "No"),
    }
    return dict(said[name] for name in change.options if name in said)


def differences(change: Change, before: Entry | None, after: Entry) -> Iterator[str]:
    """Yield a phrase for each option that changes. With no `before`, they are those that are not the usual."""
    old = before or Entry("", after.start, after.end)
    changed = [name for name in change.options if option(old, name) != option(after, name)]
    if "reminders" in changed:
        yield f"reminders: {_reminders(after)}"
    if "busy" in changed:
        yield "shown as busy" if after.busy else "shown as free"
    if "private" in changed:
        yield "private" if after.confidential else "no longer private"
    if "video" in changed:
        yield "with a new video link" if after.call else "without its video link"
    if "replies" in changed:
        for each in (each for each in after.guests if each not in old.guests):
            yield f"records the answer of {each.address} as {each.response}"
    roles = {guest.key: guest.role for guest in old.guests}
    for role, words in (("optional", "optional"), ("room", "as the room"), ("required", "no longer optional")):
        people = [each.address for each in after.guests if each.role == role != roles.get(each.key, "required")]
        if people and {"optional_guests", "rooms"} & {*changed}:
            yield f"{listing(people, 5)} {words}"


def _reminders(entry: Entry) -> str:
    if entry.reminders is None:
        return "the calendar's usual ones"
    return listing([*map(_lead, entry.reminders)], 5) or "none"


def _lead(minutes: int) -> str:
    unit, size = next(each for each in _UNITS if minutes % each[1] == 0)
    return f"{counted(minutes // size, unit)} before" if minutes else "at the start"
