"""The `resource` effect of each write."""

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.diary import takes_time
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.ical import rrules, series, times
from foreshow.adapters.calendar.ical.model import Entry, Event, Write
from foreshow.adapters.calendar.preview import options
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import Json, Resource, brief, counted, in_quotes, listing

MOST_DATES = 400
_LONGEST_TEXT = 200
_ANSWERING = {"accepted": "Accepts", "declined": "Declines", "tentative": "Answers maybe to"}


def resource(change: Change, write: Write, request: int, tells_someone: bool, can_be_undone: bool) -> Resource:
    zone, (before, after) = change.person.timezone, change.focus
    shown = after or before
    assert shown
    is_head = write is not change.writes[0]
    removes = change.kind == "cancel"
    was = _view(change, before, write.before) if before and write.before else None
    view: dict[str, Json] | None = _view(change, after, write.after) if after else None
    if write.after and removes:
        view = {"without": wording.iso(shown.start, zone), "scope": change.aim.scope}
    elif write.before and write.after and is_head:
        was, view = (_view(change, each.main, each) for each in (write.before, write.after))
    elif was and view and before and after:
        for name, (old, new) in _further_changes(change, before, after).items():
            was[name], view[name] = old, new
    facts: dict[str, Json] = {
        "start": wording.iso(shown.start, zone),
        "end": wording.iso(shown.end, zone),
        "all_day": shown.all_day,
        "organizer": shown.organizer,
        "owner": change.person.address.address,
        "busy": shown.busy,
    }
    facts |= {"times": [], "clashes": []} if is_head else {"times": _times(change)}
    if write.event.repeats or (write.before and write.before.repeats):
        lists = {"dates_lost": change.lost, "dates_kept": change.kept, "dates_new": change.gained}
        facts |= {name: [wording.iso(e.start, zone) for e in each[:MOST_DATES]] for name, each in lists.items()}
        facts |= {
            "scope": change.aim.scope,
            "expanded_until": wording.iso(change.horizon, zone) if change.horizon else None,
        }
    if write.after and not is_head and (further := _further_dates(change, write.after)):
        facts["further_dates"] = further
    affected = change.lost if removes else change.dates_of(write.after) if is_head else change.touched
    verb = "Cancels" if removes else "Changes" if write.before else "Books"
    is_exact = not (tells_someone or removes or change.writes[1:] or change.kind == "respond")
    return Resource(
        summary=_ending(change, write) if is_head else _summary(change),
        group=None if change.writes[1:] else f"{verb} {{total}} meetings: {{names}}.",
        reversibility="irreversible" if not can_be_undone else "reversible" if is_exact else "compensable",
        basis="request",
        request=request,
        change="delete" if removes else "update" if write.before else "create",
        type="calendar.event",
        id=write.event.id,
        name=masked((write.event.main if is_head else shown).title),
        count=max(len(affected), 1),
        before=was,
        after=view,
        facts=facts,
    )


def _times(change: Change) -> list[Json]:
    """List the times that the step newly takes up. Past the first few hundred, only a new weekday or hour is added."""
    zone, taken = change.person.timezone, change.taken
    if change.kind == "respond":
        taken = [each for each in change.touched if takes_time(each, change.person)]
    found: dict[object, Json] = {}
    for place, each in enumerate(taken):
        start, end = (times.local(when, zone) for when in (each.start, each.end))
        is_listed = place < MOST_DATES or (change.new and each in change.new.exceptions)
        found.setdefault(
            place if is_listed else f"{start:%a %H:%M} {end:%a %H:%M}", [start.isoformat(), end.isoformat()]
        )
    return [*found.values()]


def _further_dates(change: Change, event: Event) -> dict[str, Json] | None:
    """Return the pattern of a series that takes up more times than `_times` lists."""
    taken, main = change.touched if change.kind == "respond" else change.taken, event.main
    is_cut_short = series.is_endless(event) or len(taken) > MOST_DATES
    if not (taken and is_cut_short and change.aim.scope != "one" and takes_time(main, change.person)):
        return None
    apart = (*event.skipped, *(each.replaces for each in event.exceptions if each.replaces))
    return {
        "after": wording.iso(taken[:MOST_DATES][-1].start, change.person.timezone),
        "start": main.start.isoformat(),
        "end": main.end.isoformat(),
        "timezone": None if main.all_day else str(times.zone_of(main.start)),
        "recurrence": [*event.rules],
        "added": [each.isoformat() for each in event.extra],
        "skipped": [each.isoformat() for each in apart],
    }


def repetition(change: Change, event: Event) -> str:
    dates = change.dates_of(event)
    pattern = " and ".join(map(rrules.in_words, event.rules)) or "on set dates"
    zone = times.zone_of(event.main.start)
    elsewhere = f" by {zone} time" if zone and str(zone) != str(change.person.timezone) else ""
    if any(rrules.is_endless(rule, event.main.start) for rule in event.rules) or not dates:
        return f"{pattern}{elsewhere}, with no end"
    last = wording.day(dates[-1].start, change.person.timezone)
    return f"{pattern}{elsewhere}, {counted(len(dates), 'time')}, to {last}"


def _view(change: Change, entry: Entry, event: Event | None) -> dict[str, Json]:
    person = change.person
    own = [guest.response for guest in entry.guests if person.is_exactly(guest.address)]
    view: dict[str, Json] = {
        "title": masked(entry.title),
        "start": wording.iso(entry.start, person.timezone),
        "end": wording.iso(entry.end, person.timezone),
        "location": masked(entry.location),
        "guests": [guest.address for guest in entry.guests if not person.is_exactly(guest.address)],
        "recurrence": [rrules.normal(each, event.main.start) for each in event.rules]
        if event and change.aim.scope != "one"
        else [],
    }
    view |= options.view(change, entry)
    return view | ({"response": own[0]} if own and change.kind == "respond" else {})


def _further_changes(change: Change, before: Entry, after: Entry) -> dict[str, tuple[Json, Json]]:
    """Return the fields that are shown only if they change, each with its value before and after."""
    texts = [masked(each.description) for each in (before, after)]
    alike = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    same = max(alike - 40, 0) if max(map(len, texts)) > _LONGEST_TEXT else 0
    old, new = (("…" if same else "") + brief(text[same:], _LONGEST_TEXT) for text in texts)
    found: dict[str, tuple[Json, Json]] = {"description": (old, new)}
    if not (before.all_day or after.all_day):
        found["timezone"] = str(times.zone_of(before.start)), str(times.zone_of(after.start))
    if change.aim.scope == "one":
        found["cancelled"] = bool(change.gained and not change.lost), False
    return {name: values for name, values in found.items() if values[0] != values[1]}


def _summary(change: Change) -> str:
    zone, (before, after), old, new = change.person.timezone, change.focus, change.old, change.new
    if change.invitation:
        assert after and new
        again = f", then {repetition(change, new)}" if new.repeats else ""
        what = f"{wording.title(after)} on {wording.when(after, zone)}{again}"
        return f"{_ANSWERING[_response(change, after)]} {what}, from a mail. The calendar gets a copy of it."
    if before is None:
        assert after and new
        again = f", then {repetition(change, new)}" if new.repeats else ""
        more = "".join(f"; {each}" for each in options.differences(change, None, after))
        return f"Books {wording.title(after)} for {wording.when(after, zone, change.given_in)}{again}{more}."
    assert old
    if after is None:
        return _cancelling(change, old, before)
    what = f"{wording.title(before)} on {wording.when(before, zone)}"
    if change.kind == "respond":
        response = _response(change, after)
        rest = " It goes on for everyone else." if response == "declined" else ""
        return f"{_ANSWERING[response]} {what}{_reach(change)}.{rest}"
    if change.aim.scope == "one" and change.gained and not change.lost:
        return f"Restores {wording.title(after)} on {wording.when(after, zone)}{_reach(change)}."
    details = "; ".join(_differences(change, before, after))
    if wording.when(before, zone) != wording.when(after, zone):
        what = (
            f"{wording.title(before)} from {wording.when(before, zone)} to {wording.when(after, zone, change.given_in)}"
        )
        return f"Moves {what}{_reach(change)}{'; ' if details else ''}{details}."
    return f"Changes {what}{_reach(change)}: {details or 'some of its occurrences'}."


def _response(change: Change, after: Entry) -> str:
    return next(g.response for e in (after, *change.touched) for g in e.guests if change.person.is_exactly(g.address))


def _reach(change: Change) -> str:
    assert change.old
    if not change.old.repeats:
        return ""
    if change.aim.scope == "one":
        return " (only this date of the series)"
    count = "with no end" if change.horizon else counted(len(change.touched), "date")
    return f" (this and the following, {count})" if change.writes[1:] else f" (the whole series, {count})"


def _differences(change: Change, before: Entry, after: Entry) -> list[str]:
    old, new = change.old, change.new
    assert old and new
    was, now = change.guests(old, 0), change.guests(new, 1)
    added, removed = ([each.address for key, each in a.items() if key not in b] for a, b in ((now, was), (was, now)))
    place = f"new location {in_quotes(brief(masked(after.location)))}" if after.location else "no location"
    endless = [[rrules.ending(rule) if change.writes[1:] else rule for rule in each.rules] for each in (old, new)]
    differing = {
        f"new title {wording.title(after)}": before.title != after.title,
        place: before.location != after.location,
        "new description": before.description != after.description,
        f"now by {times.zone_of(after.start)} time": after.all_day == before.all_day
        and str(times.zone_of(before.start)) != str(times.zone_of(after.start))
        and new.repeats
        and change.aim.scope != "one",
        f"{listing(added, 5)} added": added,
        f"{listing(removed, 5)} removed": removed,
        f"now {repetition(change, new) if new.repeats else 'only once'}": endless[0] != endless[1]
        or (change.aim.scope != "one" and len(change.lost) != len(change.gained) and not change.horizon),
    }
    return [*(text for text, differs in differing.items() if differs), *options.differences(change, before, after)]


def _cancelling(change: Change, old: Event, shown: Entry) -> str:
    zone, title, lost = change.person.timezone, wording.title(shown), change.lost
    if not edits.is_organizer(old, change.person):
        return f"Removes your own copy of {title} on {wording.when(shown, zone)}. Nobody else's changes."
    everyone = " for everyone" if change.guests(old, 0) else ""
    if not old.repeats or not lost:
        return f"Cancels {title} on {wording.when(shown, zone)}{everyone}."
    if change.aim.scope == "one":
        rest = "the rest of the series stays" if change.horizon else f"{counted(len(change.kept), 'other date')} kept"
        return f"Cancels {title} on {wording.when(shown, zone)}{everyone}; {rest}."
    dates = (
        f"{counted(len(lost), 'date')}, from {wording.day(lost[0].start, zone)} to {wording.day(lost[-1].start, zone)}"
    )
    dates += ", and all later ones" if change.horizon else ""
    if change.new is None:
        return f"Cancels the whole series {title}{everyone}: {dates}."
    return f"Cancels {title}{everyone} on {dates}; {counted(len(change.kept), 'other date')} kept."


def _ending(change: Change, write: Write) -> str:
    dates = change.dates_of(write.after)
    last = wording.day(dates[-1].start, change.person.timezone)
    return f"Ends the earlier part of {wording.title(write.event.main)} on {last}; {counted(len(dates), 'date')} kept."
