"""calendar.create, calendar.update, calendar.cancel and calendar.respond; and calendar.restore, for an undo."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from foreshow.adapters.calendar.actions import mailed_invitations, mailed_replies, mailing, read_back
from foreshow.adapters.calendar.actions.mailing import Mailer
from foreshow.adapters.calendar.actions.outbox import Outbox
from foreshow.adapters.calendar.actions.rehearsal import Snapshot, rehearsal, yields_of
from foreshow.adapters.calendar.actions.way_back import as_far_as_it_got, restore
from foreshow.adapters.calendar.backend import Backend, Calendar
from foreshow.adapters.calendar.diary import Diary, shared
from foreshow.adapters.calendar.edit import edits, privacy
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.edit.state import options_in, secret_texts, state
from foreshow.adapters.calendar.edit.target import Aim, aim
from foreshow.adapters.calendar.ical.model import Event, Unreadable, Write
from foreshow.adapters.calendar.params import (
    CancelParams,
    CreateParams,
    RespondParams,
    RestoreParams,
    Target,
    UpdateParams,
)
from foreshow.adapters.calendar.preview import clashes
from foreshow.adapters.calendar.preview.guests import Guests
from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
    Examined,
    Json,
    Noise,
    Notice,
    NotYet,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Stage,
    Unreachable,
    WayBack,
    Wire,
    Without,
    brief,
)
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK

Params = CreateParams | Target | RestoreParams
ACTIONS: dict[str, type[Params]] = {
    "create": CreateParams,
    "update": UpdateParams,
    "cancel": CancelParams,
    "respond": RespondParams,
    "restore": RestoreParams,
}
_INVITING = ("guests", "add_guests", "optional_guests", "rooms")
_DESCRIPTIONS = {
    "create": "Book an event and invite guests. Times are ISO 8601; dates make it all-day. `recurrence` is an RRULE.",
    "update": "Move or change an event, and tell its guests. Give only what changes.",
    "cancel": "Cancel an event for everyone. To decline one, respond instead.",
    "respond": "Answer an invitation, or record a guest's reply from its `message`.",
}


class Edit(Action[Params, Snapshot]):
    id_params = ("event",)

    def __init__(self, kind: str, backend: Backend) -> None:
        self.name, self.params, self.context = f"calendar.{kind}", ACTIONS[kind], backend.timezone
        self._backend, self.only_to_undo = backend, kind == "restore"
        self.description = _DESCRIPTIONS.get(kind, "")

    def observe(self, params: Params, earlier: object, wire: Wire) -> Snapshot:
        """Read the event and the calendars.

        `earlier` is not used: it may be a mail step's, since one Google account has both.
        """
        changed = wire.recall(Edit, dict[str, dict[str, Event | None]])

        def opened() -> Snapshot:
            calendar = self._backend.open(wire)
            return Snapshot(calendar, changed.setdefault(calendar.identity, {}))

        snapshot = wire.recall(self._backend, opened)
        snapshot.event = snapshot.guests = snapshot.mailed = None
        snapshot.minds_clashes = "clashes" in wire.wanted
        with _readable():
            if isinstance(params, RespondParams) and params.message:
                snapshot.mailed = mailed_invitations.find(params, self._backend.timezone, wire)
                snapshot.event = _current(params.event, snapshot)
            elif isinstance(params, Target):
                snapshot.event = _found(params.event, snapshot)
            elif isinstance(params, RestoreParams):
                snapshot.event = _current(snapshot.revived.get(params.event, params.event), snapshot)
            change = self._change(params, snapshot, wire.runs_at, "0" * 64)
            if "guests_can" in change.options and not snapshot.calendar.limits_guests:
                problem = "This calendar cannot limit what guests do: each gets the guest list, and can forward it."
                raise Blocked("unsupported", f"{problem} Leave `guests_can` out.", "guests_can")
            for write in change.writes:
                snapshot.calendar.prepare(write)
            snapshot.mailer = Mailer.needed_by(change, snapshot.calendar, wire) if params.notify == "all" else None
            # A clash binds, so it is sought here. Otherwise the calendars are read only to draw the day.
            snapshot.diary = self._diary(change, snapshot, wire) if clashes.takes_new_time(change) else Diary(())
        return snapshot

    def advise(self, params: Params, snapshot: Snapshot, wire: Wire) -> Snapshot:
        with _readable():
            change = privacy.veiled_change(self._change(params, snapshot, wire.runs_at, "0" * 64))
            snapshot.diary = snapshot.diary if snapshot.diary.sheets else self._diary(change, snapshot, wire)
            snapshot.guests = Guests.read(change, snapshot.calendar, wire)
        return snapshot

    def rehearse(self, params: Params, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        with _readable():
            asked = self._change(params, snapshot, stage.runs_at, stage.seed)
            if all(_is_idle(each, asked) for each in asked.writes):
                warning = Notice(code="nothing_matched", message="This step changes nothing: it is so already.")
                return Rehearsed(
                    [],
                    [],
                    snapshot,
                    [warning],
                    yields=yields_of(privacy.veiled_change(asked)),
                    examined=[NOTHING_CAN_BREAK, Examined(about="clashes")],
                )
            rehearsed = rehearsal(asked, params.notify == "all", snapshot, stage)
        if isinstance(params, UpdateParams) and snapshot.event:
            replaced = privacy.about_replaced_secrets(params, snapshot.event)
            rehearsed = replace(rehearsed, warnings=[*rehearsed.warnings, *replaced])
        if isinstance(params, RespondParams) and params.message and snapshot.mailed and snapshot.mailed.known_as:
            rehearsed = replace(rehearsed, pinned={"known_as": {params.message: snapshot.mailed.known_as}})
        if not isinstance(params, RestoreParams):
            return _with_new_guests(rehearsed, privacy.veiled_change(asked))
        snapshot.revived[params.event], (main, *rest) = str(rehearsed.yields["id"]), rehearsed.effects
        effects = [main.model_copy(update={"facts": main.facts | {"old_id": params.event}}), *rest]
        return replace(rehearsed, effects=effects, pinned={"event": snapshot.event.id} if snapshot.event else {})

    def execute(self, request: Request, wire: Wire) -> Reply:
        if self._backend.is_own(request):
            return self._backend.execute(request, wire)
        outbox = wire.recall(Outbox, lambda: Outbox.find(self._backend.open(wire).person, wire))
        if outbox is None:
            raise Unreachable("The mail account that was to send this cannot be used now, so the mail did not go.")
        return outbox.send(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        calendar = self._backend.open(wire)
        wire.require_as_approved(mailing.without_mail(step))
        if calendar.place != step.memo["calendar"]:
            raise Blocked("wrong_account", "The account now leads to another calendar.")
        found = list(read_back.observed(step, acts, calendar, wire.salt))
        found = read_back.with_mail(found, [*mailing.sent(step, acts, calendar.person, wire)], step)
        if "clashes" in wire.wanted:
            own = shared(self._backend)
            found = read_back.with_clashes(
                found, calendar, lambda span: Diary.read(calendar, own, wire, [span], {}, discreet=True)
            )
        if any(each.facts.get("join_url", "") is None for each in found):
            raise NotYet("The video link is still being made.", found)
        return found

    def narrow(self, params: Params, step: PlannedStep, without: Without) -> Mapping[str, Json] | None:
        """Drop people whom the step would invite.

        An existing guest is never removed, since the agent did not ask for that.
        """
        if without.only_invitations and step.memo.get("mails") and isinstance(params, CreateParams):
            return {"notify": "none"}  # Foreshow sends them itself, so it can keep them back
        writes: Any = step.memo["writes"]
        present = (writes[-1]["before"] or {}).get("guests", ())
        if without.items or not without.addresses.isdisjoint(present):
            return None
        given = {name: people for name in _INVITING if (people := getattr(params, name, None))}
        return {name: [str(each) for each in given[name] if each.key not in without.addresses] for name in given}

    def noise(self, step: PlannedStep) -> Sequence[Noise]:
        booked = (each for each in step.effects if each.facts.get("times") and each.facts.get("busy"))
        return [
            Noise(event="someone books the slot first", effect=each.model_copy(update={"id": ""})) for each in booked
        ]

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        return step.way_back if is_done else as_far_as_it_got(step.way_back, observed)

    def _diary(self, change: Change, snapshot: Snapshot, wire: Wire) -> Diary:
        changed = wire.recall(Edit, dict[str, dict[str, Event | None]])
        # A recheck draws no day, and so shows only clashes and troubles.
        own, windows = shared(self._backend), clashes.windows(change)
        return Diary.read(snapshot.calendar, own, wire, windows, changed, discreet=wire.is_approved)

    def _change(self, params: Params, snapshot: Snapshot, now: datetime, seed: str) -> Change:
        person, new_id = snapshot.calendar.person, snapshot.calendar.new_id(seed)
        event, aimed = snapshot.event, Aim("all", None)
        if isinstance(params, RestoreParams):
            kind, aimed, write = restore(params, event, snapshot.calendar, new_id)
            options = options_in(params.left)
            return Change(kind, aimed, [write], person, now, options, is_undo=True, restores_all=not params.only)
        if isinstance(params, CreateParams):
            writes, options = edits.create(params, person, new_id), edits.options_set(params, None)
            return Change("create", aimed, writes, person, now, options, params.zone_given)
        if isinstance(params, RespondParams) and snapshot.mailed:
            if snapshot.mailed.is_reply:
                return mailed_replies.recording(snapshot.mailed, event, params, snapshot.calendar, now)
            if event is None:
                return _adding(snapshot.mailed.event, params, snapshot.calendar, now)
            aimed = mailed_invitations.aim_of(params, snapshot.mailed.event, event, snapshot.calendar)
        else:
            assert event
            aimed = aim(event, params, getattr(params, "timezone", None) or person.timezone)
        if isinstance(params, UpdateParams):
            params = privacy.without_masks(params, event, person)
            writes, options = edits.update(event, aimed, params, person, new_id), edits.options_set(params, event)
            return Change("update", aimed, writes, person, now, options, params.zone_given)
        if isinstance(params, RespondParams):
            kept = params.note if snapshot.calendar.keeps_notes else None
            writes, options = (
                edits.respond(event, aimed, params.response, person, kept),
                () if kept is None else ("note",),
            )
            return Change("respond", aimed, writes, person, now, options, note=params.note or "")
        assert isinstance(params, CancelParams)
        return Change("cancel", aimed, edits.cancel(event, aimed, person), person, now, note=params.note or "")


def _adding(invitation: Event, params: RespondParams, calendar: Calendar, now: datetime) -> Change:
    """Work out the change that adds a mailed invitation to the calendar, with the owner's answer."""
    if params.scope not in (None, "all") and invitation.repeats:
        problem = "The calendar does not have this series yet, so it can only be answered as a whole."
        raise Blocked("unsupported", f'{problem} Use the scope "all" first.', "scope")
    copy = calendar.copy_of(invitation)
    answered = edits.respond(copy, Aim("all", None), params.response, calendar.person)[0].after
    aimed = Aim("one", copy.exceptions[0]) if copy.partial and not copy.repeats else Aim("all", None)
    known = ("private",) if copy.main.private else ()  # the agent can read the mail
    writes, note = [Write(None, answered)], params.note or ""
    return Change("respond", aimed, writes, calendar.person, now, known, note=note, invitation=invitation)


def _with_new_guests(rehearsed: Rehearsed[Snapshot], change: Change) -> Rehearsed[Snapshot]:
    """Add the fact `new_guests`. Clauses about people apply to them, whether or not the server writes to them."""
    was, now = change.guests(change.old, 0), change.guests(change.new, 1)
    new: dict[str, Json] = {key: guest.name for key, guest in now.items() if key not in was}
    if not new or change.kind not in ("create", "update"):
        return rehearsed
    main, *rest = rehearsed.effects
    return replace(rehearsed, effects=[main.model_copy(update={"facts": main.facts | {"new_guests": new}}), *rest])


def _current(event_id: str, snapshot: Snapshot) -> Event | None:
    if event_id in snapshot.changed:
        return snapshot.changed[event_id]
    event = snapshot.calendar.find(event_id)  # whose id differs if it was found by its UID
    return event and snapshot.changed.get(event.id, event)


def _found(event_id: str, snapshot: Snapshot) -> Event:
    event = _current(event_id, snapshot)
    if event is None:
        ways = "calendar.list gives the current ids. To answer a mailed invitation, give its `message` too."
        why = "An earlier step cancels it." if event_id in snapshot.changed else ways
        raise Blocked("no_such_event", f"The calendar has no event {brief(event_id, 300)} now. {why}", "event")
    return event


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise Blocked("unsupported", f"The event cannot be read: {error}. Use a calendar program.", "event") from None


def _is_idle(write: Write, change: Change) -> bool:
    before, after = (
        (state(each, change.person, change.options), secret_texts(each)) for each in (write.before, write.after)
    )
    return before == after
