"""Reading an event back, and comparing it with what the step was to leave."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.diary import Diary, Other
from foreshow.adapters.calendar.edit.state import options_in, secrets_mark, state
from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.model import NEW_CALL, Event
from foreshow.adapters.calendar.ical.times import Span
from foreshow.adapters.calendar.preview import invitations
from foreshow.adapters.calendar.preview.clashes import REACH
from foreshow.adapters.calendar.screen import masked
from foreshow.adapters.kit import (
    Act,
    Effect,
    Json,
    PlannedStep,
    Resource,
    fill_placeholders,
    in_quotes,
    is_placeholder,
    listing,
)

_DOUBLED = (
    ' The earlier series was not ended, so these dates are doubled: cancel it from here with the scope "following".'
)


def observed(step: PlannedStep, acts: Sequence[Act], calendar: Calendar, salt: str) -> Iterator[Effect]:
    writes: Any = step.memo["writes"]
    for write in writes:
        numbers = range(*write["requests"])
        own = [act for act in acts if act.number in numbers and act.answer != "refused"]
        whole = _written(write, calendar) if own else None
        event, delivery = whole and whole.only(write.get("date")), calendar.delivery(whole) if whole else {}
        options = options_in(write["after"] or write["before"])
        found = state(event, calendar.person, options)
        other = {side for side, mark in write.get("secrets", {}).items() if mark != secrets_mark(event, side, salt)}
        if not own or (found == write["before"] and "before" not in other):
            continue
        is_gone = found is None or any(
            each == write.get("date") for each in map(times.key, event.skipped if event else ())
        )
        as_rehearsed = (found == write["after"] and "after" not in other) or (write.get("may_vanish") and is_gone)
        is_ours = as_rehearsed or _main(write["before"]) != _main(found) == _main(write["after"])
        if own[0].answer == "none" and not is_ours:
            continue  # it may be somebody else's change
        doubled = (
            write is not writes[-1]
            and state(calendar.find(writes[-1]["id"]), calendar.person, options) == writes[-1]["before"]
        )
        for effect in (each for each in step.effects if each.request in numbers):
            if whole and is_placeholder(write["id"]):
                effect = type(effect)(**fill_placeholders(effect.model_dump(), {write["id"]: whole.id}))
            if effect.kind == "unknown" and not effect.may_hide:
                continue  # such as whether a guest is free, which is no result of the write
            if effect.kind == "resource":
                seen = (
                    _done(effect)
                    if as_rehearsed
                    else _otherwise(effect, write["after"], found, calendar.person.timezone)
                )
                if as_rehearsed and event and (effect.after or {}).get("video"):
                    seen = _with_link(seen, event)
                facts = seen.facts | _not_told(effect, step, delivery)
                yield seen.model_copy(
                    update={"summary": seen.summary + _DOUBLED if doubled else seen.summary, "facts": facts}
                )
            elif effect.kind == "message" and (effect.request or 0) <= own[-1].number:
                recorded = delivery if effect.recipients[0].via != "removal" else {}
                yield from filter(None, [invitations.as_delivered(effect, recorded)])
            elif effect.kind != "message":
                yield effect


def with_clashes(effects: Sequence[Effect], calendar: Calendar, read: Callable[[Span], Diary]) -> list[Effect]:
    """Add to the effects the clashes that exist now, since a slot can be taken between the recheck and the write."""
    zone, own = calendar.person.timezone, {each.id for each in effects if each.kind == "resource"}

    def start_of(other: Other) -> str | None:
        if other.sheet.is_withheld:
            return None
        other.sheet.cite()
        return wording.iso(other.entry.start, zone)

    def looked_at(effect: Effect) -> Effect:
        taken: Any = effect.facts.get("times") if effect.facts.get("busy") else None
        if not taken:
            return effect
        spans = [(_moment(start, zone), _moment(end, zone)) for start, end in taken]
        spans = [each for each in spans if each[0] - min(spans)[0] <= REACH]
        diary = read((min(spans)[0], max(end for _, end in spans)))
        if diary.denied:
            raise diary.denied
        others = list(diary.others())
        itself = {each.uid for each in others if each.event in own}
        clashes = [
            {"id": each.event, "start": start_of(each)}
            for each in others
            if each.entry.busy
            and each.uid not in itself
            and each.mark not in str(effect.facts.get("clears_later", "")).split()
            if any(times.overlap(span, each.entry.span(zone)) for span in spans)
        ]
        return effect.model_copy(update={"facts": {**effect.facts, "clashes": clashes[:100]}})

    return [*map(looked_at, effects)]


def with_mail(effects: Sequence[Effect], sent: Sequence[Effect], step: PlannedStep) -> list[Effect]:
    """Add the step's own mail to what was read back, and the people whose mail did not go to the fact `not_told`."""
    went = {each.request for each in sent}
    unsent = [each for each in step.effects if each.kind == "message" and "through" in each.facts]
    unsent = [each for each in unsent if each.request not in went and each.recipients[0].via != "to"]

    def completed(effect: Effect) -> Effect:
        own = (each for each in unsent if effect.kind == "resource" and each.facts["event"] == effect.id)
        people, known = [one.address for each in own for one in each.recipients], effect.facts.get("not_told")
        facts = {"not_told": [*(known if isinstance(known, list) else ()), *people]}
        return effect.model_copy(update={"facts": effect.facts | facts}) if people else effect

    return [*map(completed, effects), *sent]


def _written(write: Mapping[str, Any], calendar: Calendar) -> Event | None:
    """Find the event of a write. If the reply that had its id was lost, it is sought by its UID at its start."""
    if not is_placeholder(write["id"]):
        return calendar.find(write["id"])
    start = _moment(write["after"]["start"], calendar.person.timezone)
    near = calendar.between((start, start + timedelta(days=1))).occurrences
    return next((calendar.find(each.event) for each in near if each.uid == write["uid"]), None)


def _moment(text: str, zone: tzinfo) -> datetime:
    return times.instant(datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text), zone)


def _not_told(effect: Resource, step: PlannedStep, delivery: Mapping[str, bool]) -> dict[str, Json]:
    """Return the fact `not_told`, including the guests whom the server says that it could not reach."""
    foreseen: Any = effect.facts.get("not_told", [])
    written_to = (one.address for each in step.effects if each.kind == "message" for one in each.recipients)
    people = [*dict.fromkeys([*foreseen, *(each for each in written_to if not delivery.get(each.lower(), True))])]
    return {"not_told": people} if people else {}


def _main(found: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return a state without its exceptions, which is what the first request of a write leaves."""
    return found and found | {"exceptions": None}


def _done(effect: Resource) -> Resource:
    said = {"summary": wording.past(effect.summary), "group": effect.group and wording.past(effect.group)}
    return effect.model_copy(update=said | {"basis": "observed"})


def _with_link(effect: Resource, event: Event) -> Resource:
    """Add the video link that the provider made. The fact `join_url` is null while it is still at work on it."""
    link = None if event.main.call.startswith(NEW_CALL) else masked(event.main.call)
    said = f"The link is {link}" if link else "The link has not been made yet."
    return effect.model_copy(update={"summary": f"{effect.summary} {said}", "facts": effect.facts | {"join_url": link}})


def _otherwise(
    effect: Resource, expected: dict[str, Any] | None, found: dict[str, Any] | None, zone: tzinfo
) -> Resource:
    differing = {name: value for name, value in (found or {}).items() if (expected or {}).get(name) != value}
    how = f"differs from the preview in: {', '.join(differing) or 'a secret'}" if expected else "is still there"
    after = (effect.after or {}) | differing | {"differs_in": [*differing]} if found else None
    summary = f"The event {in_quotes(effect.name)} {how if found else 'is gone'}."
    if expected and found and (back := [e for e in expected["skipped_dates"] if e not in found["skipped_dates"]]):
        summary += f" Not cancelled: {listing([wording.day(_moment(each, zone), zone) for each in back], 10, '; ')}."
    return effect.model_copy(update={"summary": summary, "group": None, "basis": "observed", "after": after})
