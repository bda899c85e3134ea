"""The steps that undo a change, and the writes that they make of the snapshot which was kept."""

import json
from collections.abc import Sequence
from dataclasses import replace

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.edit.change import Change, Kind
from foreshow.adapters.calendar.edit.reshape import in_zone
from foreshow.adapters.calendar.edit.state import options_in, secret_texts, state
from foreshow.adapters.calendar.edit.target import Aim
from foreshow.adapters.calendar.ical import series
from foreshow.adapters.calendar.ical.model import Entry, Event, Write
from foreshow.adapters.calendar.ical.times import When, key
from foreshow.adapters.calendar.params import RestoreParams
from foreshow.adapters.calendar.screen import has_secret
from foreshow.adapters.kit import Blocked, Effect, Json, Stage, Undoing, WayBack, listing

_FIELDS = {"reminders": "reminders", "busy": "busy", "private": "confidential", "video": "call"}  # by option
_FIELDS |= {name: name for name in ("attachments", "color", "guests_can")}


def way_back(
    change: Change, calendar: Calendar, stage: Stage, notify: bool, tells_someone: bool, mailed: bool
) -> WayBack:
    (before, after), old, person = change.focus, change.old, change.person
    shared: dict[str, Json] = {"notify": "all" if notify else "none"}
    note = "Putting it back sends another message." if tells_someone else ""
    if change.kind == "respond":
        if not (old and before and after):
            return WayBack(steps=(), note="A reply can be changed, but not taken back.")
        own = next((guest.response for guest in before.guests if person.is_exactly(guest.address)), "pending")
        if own == "pending":
            return WayBack(steps=(), note="A reply can be changed, but not taken back.")
        shared |= {"event": old.id, "scope": change.aim.scope, "response": own}
        if "note" in change.options:
            earlier = "".join(each.note for each in before.guests)
            shared["note"] = "" if has_secret(earlier) else earlier[:1000]
        shared |= {"occurrence": wording.iso(after.start, person.timezone)} if change.aim.scope == "one" else {}
        return WayBack(steps=(Undoing(account=stage.account, action="calendar.respond", params=shared),), note=note)
    if old and not edits.is_organizer(old, person):
        return WayBack(steps=(), note="Only the organizer can invite you again.")
    if change.aim.scope == "one" and before and before.replaces:
        shared["occurrence"] = before.replaces.isoformat()
    shared |= {name: True for name, applies in (("only", change.lone_date), ("mailed", mailed)) if applies}

    def restoring(write: Write) -> Undoing:
        left = write.after and write.after.only(change.lone_date)
        hidden = {"salt": stage.salt, "secrets_left": secret_texts(left)}
        was = json.dumps({"format": 1, "event": write.before and calendar.snapshot(write.before), **hidden})
        is_needed = write.before or hidden["secrets_left"]
        kept: dict[str, Json] = {"was": {"from_body": stage.keep(was.encode())}} if is_needed else {}
        return Undoing(
            account=stage.account,
            action="calendar.restore",
            params={"event": write.event.id, "left": state(left, person, change.options), **shared, **kept},
        )

    return WayBack(steps=tuple(map(restoring, reversed(change.writes))), note=note)


def as_far_as_it_got(whole: WayBack | None, observed: Sequence[Effect]) -> WayBack | None:
    written = {each.id for each in observed if each.kind == "resource" and "differs_in" not in (each.after or {})}
    steps = tuple(each for each in whole.steps if each.params["event"] in written) if whole else ()
    return WayBack(steps=steps, note=whole.note) if whole and steps else None


def restore(params: RestoreParams, current: Event | None, calendar: Calendar, new_id: str) -> tuple[Kind, Aim, Write]:
    left, options = params.left, options_in(params.left)
    date = key(params.occurrence) if params.only and params.occurrence else None
    found = state(current and current.only(date), calendar.person, options)
    if found != left:
        differing = [name for name in found or () if found and left and found[name] != left.get(name)]
        what = f"The event {wording.title(current.main)}" if current and not current.main.private else "The event"
        how = f"changed since, in {listing(differing, 5)}" if differing else "put back" if found else "cancelled since"
        raise Blocked("changed_since", f"{what} has been {how}. Undoing this would overwrite that.", "event")
    kept = json.loads(params.was or "{}")
    if kept.get("secrets_left", secrets := secret_texts(current and current.only(date))) != secrets:
        problem = "A code or other secret in the event has been changed since. Undoing this would overwrite that."
        raise Blocked("changed_since", problem, "event")
    if kept.get("event") is None:
        return "cancel", Aim("all", None), Write(current, None)
    was = calendar.from_snapshot(kept["event"])
    if current is None:
        return "create", Aim("all", None), Write(None, calendar.revived(was, new_id))
    revived = calendar.revived(was, was.id)  # for the dates that come back. The others keep their present records
    if "private" in options:
        current, was, revived = (each.with_privacy(False) for each in (current, was, revived))
    named = params.occurrence and (_at(current, params.occurrence) or _at(was, params.occurrence))
    aim = Aim("one", named or series.at(was, in_zone(params.occurrence, was.main))) if params.occurrence else None
    # Guests who were mailed an exception would ignore the series, which has a lower SEQUENCE.
    after = _laid_over(current.only(date), revived.only(date), calendar.keeps_exceptions or params.mailed, options)
    if date:
        skipped = (*(each for each in current.skipped if key(each) != date), *after.skipped)
        others = (each for each in current.exceptions if each not in current.only(date).exceptions)
        after = replace(current, skipped=skipped, exceptions=(*others, *after.exceptions))
    return "update", aim or Aim("all", None), Write(current, after)


def _laid_over(current: Event, was: Event, keeps_exceptions: bool, options: Sequence[str]) -> Event:
    """Restore an event's modelled fields from its snapshot.

    Guests' replies, other properties, and any option that is not among `options` stay as they are now.
    """

    def merged(entry: Entry, now: Entry | None) -> Entry:
        present = {guest.key: guest for guest in (now or current.main).guests}
        guests = tuple(
            each._replace(
                response=each.response if "replies" in options else same.response,
                role=each.role if "optional_guests" in options else same.role,
            )
            for each in entry.guests
            for same in [present.get(each.key, each)]
        )
        kept = (field for name, field in _FIELDS.items() if name not in options)
        entry = replace(entry, **{field: getattr(now or entry, field) for field in kept})
        if (held := now or current.main).private:  # no step changes these, and `state` would not show a later edit
            texts = {name: getattr(now or entry, name) for name in ("title", "location", "description", "guests")}
            return replace(entry, **texts, private=held.private, source=(now or entry).source)
        return replace(entry, guests=guests, source=(now or entry).source, restores=entry.source)

    exceptions = [merged(each, _at(current, each.replaces)) for each in was.exceptions if each.replaces]
    for each in current.exceptions if keeps_exceptions else ():
        if each.replaces and not _at(was, each.replaces):
            slots = {*map(key, series.slots_through(was, each.replaces))} - {*map(key, was.skipped)}
            usual = series.at(was, in_zone(each.replaces, was.main))
            exceptions += [merged(usual, each)] if key(each.replaces) in slots else []
    main = merged(was.main, current.main)
    return replace(was, id=current.id, main=main, exceptions=tuple(exceptions), source=current.source)


def _at(event: Event, slot: When) -> Entry | None:
    return next((each for each in event.exceptions if each.replaces and key(each.replaces) == key(slot)), None)
