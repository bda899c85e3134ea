"""The options that a step sets on an event, as a person is shown them."""

from collections.abc import Iterator

from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.edit.state import option
from foreshow.adapters.calendar.ical.model import Entry, Write
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Json, Unknown, brief, counted, listing

_UNITS = (("week", 7 * 24 * 60), ("day", 24 * 60), ("hour", 60), ("minute", 1))
_KINDS = {"out_of_office": "Out of office", "focus_time": "Focus time"}
_DECLINES = {
    "new": "New invitations for that time, but none that you already have",
    "all": "All invitations for that time",
}
_RIGHTS = {"see_guests": "see the guest list", "invite": "invite others", "edit": "edit the event"}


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
        "color": ("Colour", entry.color or "The calendar's"),
        "guests_can": ("Guests can", _rights(entry)),
        "kind": ("Kind", _KINDS.get(entry.kind, "")),
    }
    always = {"Attachments": listing(attached(entry), 25), "Declines": _DECLINES.get(entry.declines, "")}
    return dict(said[name] for name in change.options if name in said) | always


def attached(entry: Entry) -> list[str]:
    return [masked(each.url or each.name) or "a file" for each in entry.attachments]


def declined(change: Change, write: Write, request: int) -> Iterator[Unknown]:
    """Yield the replies that the provider will send by itself, if a write takes new times for declining invitations."""
    if write is change.writes[0] and any(each.declines for each in change.gained):
        about, because = "who is sent a refusal", "The provider declines each new invitation for that time."
        summary = f"Not known: {about}. {because}"
        yield Unknown(summary=summary, about=about, because=because, may_hide=("message",), request=request)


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
    if "kind" in changed:
        yield f"as {_KINDS[after.kind].lower()}"
    if after.kind and change.gained:
        yield f"it declines {_DECLINES.get(after.declines, 'no invitations').lower()}"
    if "color" in changed:
        yield f"coloured {after.color}" if after.color else "in the calendar's colour"
    if "guests_can" in changed:
        yield f"guests can {_rights(after)}"
    if "attachments" in change.options:
        yield from _attaching(change, old, after)
    if "replies" in changed:
        for each in (each for each in after.guests if each not in old.guests):
            said = "unknown" if each.response == "pending" else each.response
            yield f"records the answer of {each.address} as {said}"
    roles = {guest.key: guest.role for guest in old.guests}
    for role, words in (("optional", "optional"), ("room", "as the room"), ("required", "no longer optional")):
        people = [each.address for each in after.guests if each.role == role != roles.get(each.key, "required")]
        if people and {"optional_guests", "rooms"} & {*changed}:
            yield f"{listing(people, 5)} {words}"


def _attaching(change: Change, before: Entry, after: Entry) -> Iterator[str]:
    """Name the links that come and go. A change to a series also names those that only one of its dates loses."""
    had, left = attached(before), attached(after)
    new = [each for each in left if each not in had]
    if change.old and change.aim.scope != "one":
        kept = {link for write in change.writes if write.after for e in write.after.entries for link in attached(e)}
        had += [link for each in change.old.entries for link in attached(each) if link not in kept]
    gone = [each for each in dict.fromkeys(had) if each not in left]
    for links, word in ((new, "attached"), (gone, "no longer attached")):
        if links:
            yield f"{listing([brief(each, 200) for each in links], 3)} {word}"


def _rights(entry: Entry) -> str:
    can = ", ".join(words for name, words in _RIGHTS.items() if name in entry.guests_can)
    cannot = " or ".join(words for name, words in _RIGHTS.items() if name not in entry.guests_can)
    return f"{can}, but not {cannot}" if can and cannot else can or f"not {cannot}"


def _reminders(entry: Entry) -> str:
    if entry.reminders is None:
        return "the calendar's usual ones"
    return listing([*map(_lead, entry.reminders)], 5) or "none"


def _lead(minutes: int) -> str:
    unit, size = next(each for each in _UNITS if minutes % each[1] == 0)
    return f"{counted(minutes // size, unit)} before" if minutes else "at the start"
