"""calendar.create, calendar.update, calendar.cancel and calendar.respond; and calendar.restore, for an undo."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from foreshow.adapters.calendar import describing, edits, read_back, telling, wording
from foreshow.adapters.calendar.agenda import agenda
from foreshow.adapters.calendar.backend import Asked, Backend, Calendar, Planned
from foreshow.adapters.calendar.cautions import cautions
from foreshow.adapters.calendar.change import Change
from foreshow.adapters.calendar.clashes import Around, Clashes
from foreshow.adapters.calendar.model import Event, Unreadable, Write
from foreshow.adapters.calendar.params import CreateParams, RespondParams, RestoreParams, Target, UpdateParams
from foreshow.adapters.calendar.state import replies, state
from foreshow.adapters.calendar.target import Aim, aim
from foreshow.adapters.calendar.way_back import as_far_as_it_got, restore, way_back
from foreshow.adapters.kit import Action, Blocked, Rehearsed, Stage, Wire, Without
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK
from foreshow.adapters.mail.groups import members_unknown
from foreshow.adapters.mail.leaks import find_leaks, masked
from foreshow.contracts.effects import Effect
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Content, Examined, Noise, Notice, PlannedStep, Request, WayBack
from foreshow.contracts.receipt import Act, Reply
from foreshow.contracts.text import brief

Params = CreateParams | Target | RestoreParams
ACTIONS: dict[str, type[Params]] = {
    "create": CreateParams,
    "update": UpdateParams,
    "cancel": Target,
    "respond": RespondParams,
    "restore": RestoreParams,
}
_DESCRIPTIONS = {
    "create": "Book an event and invite guests. Times are ISO 8601; dates make it all-day. `recurrence` is an RRULE.",
    "update": "Move or change an event, and tell its guests. Give only what changes.",
    "cancel": "Cancel an event for everyone. To decline someone else's, respond to it instead.",
    "respond": "Answer an invitation.",
}


@dataclass
class Snapshot:
    calendar: Calendar
    changed: dict[str, Event | None] = field(default_factory=dict)  # by id, as earlier steps leave them
    revived: dict[str, str] = field(default_factory=dict)  # the new id of each event that an undo has brought back
    event: Event | None = None  # that the step in hand names
    around: Around | None = None


class Edit(Action[Params, Snapshot]):
    def __init__(self, kind: str, backend: Backend) -> None:
        self.name, self.params, self.context = f"calendar.{kind}", ACTIONS[kind], backend.timezone
        self._backend, self.only_to_undo = backend, kind == "restore"
        self.description = _DESCRIPTIONS.get(kind, "")

    def observe(self, params: Params, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = earlier or Snapshot(self._backend.open(wire))
        snapshot.event = snapshot.around = None
        with _readable():
            if isinstance(params, Target):
                snapshot.event = _found(params.event, snapshot)
            elif isinstance(params, RestoreParams):
                snapshot.event = _current(snapshot.revived.get(params.event, params.event), snapshot)
            for write in self._change(params, snapshot, datetime.now(UTC), "0" * 64).writes:
                snapshot.calendar.prepare(write)
        return self.advise(params, snapshot, wire) if "clashes" in wire.wanted else snapshot

    def advise(self, params: Params, snapshot: Snapshot, wire: Wire) -> Snapshot:
        with _readable():
            change = self._change(params, snapshot, datetime.now(UTC), "0" * 64)
            snapshot.around = snapshot.around or Around.read(change, snapshot.calendar, snapshot.changed)
        return snapshot

    def rehearse(self, params: Params, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        with _readable():
            asked = self._change(params, snapshot, stage.now, stage.seed)
            if all(state(each.before, asked.person) == state(each.after, asked.person) for each in asked.writes):
                warning = Notice(code="nothing_matched", message="This step changes nothing: it is so already.")
                return Rehearsed(
                    [],
                    [],
                    snapshot,
                    [warning],
                    yields=_yields(asked),
                    examined=[NOTHING_CAN_BREAK, Examined(about="clashes")],
                )
            rehearsed = _rehearsed(asked, params.notify == "all", snapshot, stage)
        if not isinstance(params, RestoreParams):
            return rehearsed
        snapshot.revived[params.event], (main, *rest) = asked.writes[0].event.id, rehearsed.effects
        effects = [main.model_copy(update={"facts": main.facts | {"old_id": params.event}}), *rest]
        return replace(rehearsed, effects=effects, pinned={"event": snapshot.event.id} if snapshot.event else {})

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        calendar = self._backend.open(wire)
        wire.require_as_approved(step)
        if calendar.place != step.memo["calendar"]:
            raise Blocked("wrong_account", "The account now leads to another calendar.")
        found = list(read_back.observed(step, acts, calendar))
        return read_back.with_clashes(found, calendar) if "clashes" in wire.wanted else found

    def narrow(self, params: Params, step: PlannedStep, without: Without) -> Mapping[str, Json] | None:
        """Only people who would be invited can be left out. To remove a guest would be a deed of our own."""
        writes: Any = step.memo["writes"]
        present = (writes[-1]["before"] or {}).get("guests", ())
        if without.items or not without.addresses.isdisjoint(present):
            return None
        given = {name: people for name in ("guests", "add_guests") if (people := getattr(params, name, None))}
        return {name: [str(each) for each in given[name] if each.key not in without.addresses] for name in given}

    def noise(self, step: PlannedStep) -> Sequence[Noise]:
        booked = (each for each in step.effects if each.facts.get("times") and each.facts.get("busy"))
        return [
            Noise(event="someone books the slot first", effect=each.model_copy(update={"id": ""})) for each in booked
        ]

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        return step.way_back if is_done else as_far_as_it_got(step.way_back, observed)

    def _change(self, params: Params, snapshot: Snapshot, now: datetime, seed: str) -> Change:
        person, new_id = snapshot.calendar.person, snapshot.calendar.new_id(seed)
        event, aimed = snapshot.event, Aim("all", None)
        if isinstance(params, RestoreParams):
            kind, aimed, write = restore(params, event, snapshot.calendar, new_id)
            return Change(kind, aimed, [write], person, now)
        if isinstance(params, CreateParams):
            return Change("create", aimed, edits.create(params, person, new_id), person, now)
        assert event
        aimed = aim(event, params, getattr(params, "timezone", None) or person.timezone)
        if isinstance(params, UpdateParams):
            return Change("update", aimed, edits.update(event, aimed, params, person, new_id), person, now)
        if isinstance(params, RespondParams):
            return Change("respond", aimed, edits.respond(event, aimed, params.response, person), person, now)
        return Change("cancel", aimed, edits.cancel(event, aimed, person), person, now)


def _current(event_id: str, snapshot: Snapshot) -> Event | None:
    return snapshot.changed[event_id] if event_id in snapshot.changed else snapshot.calendar.find(event_id)


def _found(event_id: str, snapshot: Snapshot) -> Event:
    event = _current(event_id, snapshot)
    if event is None:
        why = "An earlier step cancels it." if event_id in snapshot.changed else "calendar.list gives the current ids."
        raise Blocked("no_such_event", f"The calendar has no event {brief(event_id, 300)} now. {why}", "event")
    return event


def _rehearsed(asked: Change, notify: bool, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
    person, old = asked.person, asked.old
    requests: list[Request] = []
    plans: list[tuple[Planned, list[str], range]] = []
    for write in asked.writes:
        people = telling.concerned(asked, write)
        planned = snapshot.calendar.plan(write, Asked(notify, people, len(requests), stage))
        plans.append((planned, people, range(len(requests), len(requests) + len(planned.requests))))
        requests += planned.requests

    # From here on, all comes from the requests.
    change = replace(
        asked, writes=[Write(each.before, p.stored) for each, (p, *_) in zip(asked.writes, plans, strict=True)]
    )
    effects: list[Effect] = []
    warnings: list[Notice] = []
    memo: list[Json] = []
    for write, (planned, people, numbers) in zip(change.writes, plans, strict=True):
        messages = list(telling.messages(change, write, planned, numbers[0]))
        effects += [describing.resource(change, write, numbers[-1], bool(messages)), *messages]
        effects += telling.further(change, write, planned, numbers[-1])
        groups = {guest.key for each in write.event.entries for guest in each.guests if guest.is_group}
        unknowns = members_unknown([*planned.told, *planned.perhaps], groups)
        effects += [each.model_copy(update={"request": numbers[0]}) for each in unknowns]
        warnings += telling.notices(change, planned, people, notify)
        states = {"before": state(write.before, person), "after": state(write.after, person)}
        memo.append({"id": write.event.id, "requests": [numbers.start, numbers.stop], **states})

    # A server rewrites what it stores. So where an earlier step of this plan wrote the event, a recheck
    # compares what the event means, and the requests stand as they were approved.
    follows = bool(stage.approved.memo.get("follows")) if stage.approved else bool(old and old.id in snapshot.changed)
    relies = {f"event.{name}": value for name, value in (state(old, person) or {}).items()}
    if old and not follows:
        relies |= {"event.replies": replies(old)}
    if old and old.version:
        relies |= {"event.version": old.version}
    snapshot.changed |= {write.event.id: write.after for write in change.writes}

    tells = any(effect.kind == "message" for effect in effects)
    rehearsed = Rehearsed(
        stage.approved.requests if stage.approved and follows else requests,
        effects,
        snapshot,
        warnings,
        _contents(change, stage),
        relies=relies,
        yields=_yields(change),
        memo={"writes": memo, "follows": follows, "calendar": snapshot.calendar.place},
        way_back=way_back(change, snapshot.calendar, stage, notify, tells),
        examined=[NOTHING_CAN_BREAK],
    )
    return _advised(rehearsed, Clashes(change, snapshot.around), stage) if snapshot.around else rehearsed


def _advised(rehearsed: Rehearsed[Snapshot], found: Clashes, stage: Stage) -> Rehearsed[Snapshot]:
    zone = found.change.person.timezone
    clashing: list[Json] = [
        {"id": each.event, "start": wording.iso(each.entry.start, zone)} for _, each in found.pairs[:100]
    ]
    main, *rest = rehearsed.effects
    warnings = [*found.notices(), *rehearsed.warnings, *cautions(found.change, found.around)]
    return replace(
        rehearsed,
        effects=[main.model_copy(update={"facts": main.facts | {"clashes": clashing}}), *rest, *found.unknowns()],
        warnings=list({each.message: each for each in warnings}.values()),
        agenda=agenda(found),
        examined=[*rehearsed.examined, found.examined(stage.account)],
    )


def _contents(change: Change, stage: Stage) -> list[Content]:
    before, after = (masked(each.description) if each else "" for each in change.focus)
    texts = {"Description": after, "Earlier description": before if change.focus[1] and before != after else ""}
    return [Content(title=title, body=stage.keep(text.encode())) for title, text in texts.items() if text]


def _yields(change: Change) -> dict[str, Json]:
    person, entry, event = change.person, change.focus[1] or change.focus[0], change.writes[0].event
    assert entry
    text = {"title": entry.title, "location": entry.location}
    return {
        "id": event.id,
        "event": event.id,
        "start": wording.iso(entry.start, person.timezone),
        "end": wording.iso(entry.end, person.timezone),
        "when": wording.when(entry, person.timezone),
        "guests": [guest.address for guest in entry.guests if not person.is_exactly(guest.address)],
        **{name: value for name, value in text.items() if not find_leaks(value)},  # a plan holds no secret
    }


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise Blocked("unsupported", f"The event cannot be read: {error}. Use a calendar program.", "event") from None
