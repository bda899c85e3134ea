"""Rehearsing one change to an event: its requests, its effects, and what a person is shown of it."""

from dataclasses import dataclass, field, replace
from functools import partial

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.actions import revisions
from foreshow.adapters.calendar.actions.mailed_invitations import Mailed
from foreshow.adapters.calendar.actions.mailing import Mail, Mailer
from foreshow.adapters.calendar.actions.way_back import way_back
from foreshow.adapters.calendar.backend import Asked, Calendar, Planned
from foreshow.adapters.calendar.diary import Diary
from foreshow.adapters.calendar.edit import privacy
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.edit.state import is_personal, replies, secrets_mark, state
from foreshow.adapters.calendar.ical.model import Event, Write
from foreshow.adapters.calendar.preview import descriptions, invitations, options
from foreshow.adapters.calendar.preview.agenda import agenda
from foreshow.adapters.calendar.preview.cautions import cautions
from foreshow.adapters.calendar.preview.clashes import Clashes
from foreshow.adapters.calendar.preview.disclosure import Disclosure
from foreshow.adapters.calendar.preview.guests import Guests
from foreshow.adapters.calendar.screen import has_secret, masked
from foreshow.adapters.kit import Content, Effect, Json, Rehearsed, Request, Stage, WayBack, listing
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK
from foreshow.adapters.mail.people.groups import members_unknown, with_members

_FIRST = "first_event.version"


@dataclass
class Snapshot:
    calendar: Calendar
    changed: dict[str, Event | None]  # by id, as earlier steps leave them
    revived: dict[str, str] = field(default_factory=dict)  # the new id of each event that an undo has brought back
    # As they were read, the series of which a step has changed one date without relying on the others.
    first_read: dict[str, Event] = field(default_factory=dict)
    event: Event | None = None  # that the step in hand names
    diary: Diary = field(default_factory=lambda: Diary(()))
    guests: Guests | None = None  # which a recheck does not read
    mailed: Mailed | None = None  # the invitation, if the step answers a mail
    mailer: Mailer | None = None
    minds_clashes: bool = False  # a clause is about them


def rehearsal(asked: Change, notify: bool, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
    person, old, date = asked.person, asked.old, asked.lone_date
    requests: list[Request] = []
    plans: list[tuple[Planned, list[str], range]] = []
    is_withheld = person.masks and _may_hide_something(asked)
    is_quiet = all(is_personal(write, person) for write in asked.writes)
    # A plan that was approved without mail stays so.
    mailer = snapshot.mailer if stage.approved is None or stage.approved.memo.get("mails") else None
    is_imip = bool(mailer and mailer.is_imip)
    for write in asked.writes:
        people = invitations.concerned(asked, write)
        how = Asked(notify, people, len(requests), stage, is_withheld, is_quiet, date, is_imip)
        planned = snapshot.calendar.plan(write, how)
        if asked.is_private and (planned.told or planned.perhaps):
            raise privacy.refusal_to_tell()
        numbers = range(len(requests) + planned.reads_first, len(requests) + len(planned.requests))
        plans.append((planned, [] if is_quiet else people, numbers))
        requests += planned.requests

    # From here on, all comes from the requests.
    change = replace(
        asked, writes=[Write(each.before, p.stored) for each, (p, *_) in zip(asked.writes, plans, strict=True)]
    )
    shown = privacy.veiled_change(change)
    # Mail goes last, once the calendar has taken every write.
    mails: list[list[Mail]] = []
    for write in shown.writes:
        mails.append(mailer.mails(shown, write, len(requests), stage, how.keep) if mailer else [])
        requests += (each.request for each in mails[-1])
    # The copies follow every mail, so that a full mailbox keeps no guest from being told.
    requests += (each.copy for own in mails for each in own if each.copy)
    tells = is_imip or any(planned.told or planned.perhaps or planned.rewritten for planned, *_ in plans)
    back = way_back(change, snapshot.calendar, stage, notify, tells, is_imip)
    if any(planned.may_vanish for planned, *_ in plans):
        back = WayBack(steps=(), note="A meeting that is declined may leave the calendar, and then cannot be answered.")
    effects: list[Effect] = []
    disclosure = Disclosure(shown, any(p.sends_whole_series and (p.told or p.perhaps) for p, *_ in plans))
    warnings = [*disclosure.notices()]
    memo: list[Json] = []
    lone: dict[str, Json] = {"date": date} if date else {}
    for write, real, (planned, people, numbers), own in zip(shown.writes, change.writes, plans, mails, strict=True):
        messages = [*invitations.messages(shown, write, planned, numbers[0])]
        messages += (with_members(each.effect, planned.groups, person) for each in own)
        if is_imip:
            mailed = [one.address for each in own for one in each.effect.recipients]
            planned = replace(planned, told=mailed, sends_whole_series=False, why="They have no mail address.")
        main = descriptions.resource(shown, write, numbers[-1], bool(messages), bool(back.steps))
        main = main.model_copy(update={"facts": main.facts | lone})
        if not shown.is_private and (quiet := invitations.not_told(planned, people, notify)):
            main = main.model_copy(update={"facts": main.facts | {"not_told": [*quiet]}})
        further = invitations.further(shown, write, planned, numbers[0 if planned.mails_dates_at_once else -1])
        effects += [main, *messages, *further]
        effects += options.declined(shown, write, numbers[0])
        groups = {guest.key for each in write.event.entries for guest in each.guests if guest.is_group}
        unknowns = members_unknown([*planned.told, *planned.perhaps], groups, planned.groups)
        effects += [each.model_copy(update={"request": numbers[0]}) for each in unknowns]
        warnings += [*invitations.notices(shown, planned, people, notify), *planned.warnings]
        sides = [(side, each and each.only(date)) for side, each in zip(("before", "after"), real, strict=True)]
        states = {side: state(event, person, change.options) for side, event in sides}
        secrets: Json = {side: secrets_mark(event, side, stage.salt) for side, event in sides}
        found_by: dict[str, Json] = {"id": write.event.id, "uid": snapshot.calendar.uid(real.event), **lone}
        found_by |= {"may_vanish": True} if planned.may_vanish else {}
        memo.append({**found_by, "requests": [numbers.start, numbers.stop], "secrets": secrets, **states})

    # A server rewrites what it stores. So where an earlier step of this plan wrote the event, a recheck
    # compares what the event means, and the requests stand as they were approved.
    follows = bool(stage.approved.memo.get("follows")) if stage.approved else bool(old and old.id in snapshot.changed)
    relies = _relied_on(change, follows, snapshot, stage)
    revised: dict[str, Json] = {}
    if old and date and is_imip and change.kind != "respond":
        now = revisions.revision(old, date, snapshot.calendar)
        revised["revision"] = stage.approved.memo.get("revision", now) if stage.approved else now
        relies |= revisions.relied_on(revised["revision"], now)
    if old and date and not follows:
        snapshot.first_read[old.id] = old
    snapshot.changed |= {write.event.id: write.after for write in change.writes}

    rehearsed = Rehearsed(
        stage.approved.requests if stage.approved and (follows or plans[0][0].merges) else requests,
        effects,
        snapshot,
        warnings,
        [*_contents(shown, stage), *disclosure.contents(stage), *(each.content for own in mails for each in own)],
        relies=relies,
        yields=yields_of(shown),
        memo={"writes": memo, "follows": follows, "calendar": snapshot.calendar.place, "mails": any(mails), **revised},
        way_back=back,
        private=_for_approver(change),
        examined=[NOTHING_CAN_BREAK],
    )
    uids = frozenset(snapshot.calendar.uid(event) for write in change.writes for event in write if event)
    passing = frozenset(
        str(stage.approved.effects[0].facts.get("clears_later", "")).split()
        if stage.approved and stage.approved.effects
        else ()
    )
    found = Clashes(shown, snapshot.diary, uids, stage, passing)
    at_the_end = partial(_at_the_end, rehearsed, found, replace(snapshot)) if found.pairs else None
    return replace(_with_clashes(rehearsed, found, snapshot), at_the_end=at_the_end)


def _relied_on(change: Change, follows: bool, snapshot: Snapshot, stage: Stage) -> dict[str, Json]:
    """Return what must still be so at a recheck. `follows` says that an earlier step of the plan writes the event."""
    old, date = change.old, change.lone_date
    if old is None:
        return {}

    def version(event: Event) -> str | None:
        return snapshot.calendar.version_of_date(event, date, stage.salt) if date else event.version

    found = state(old.only(date), change.person, change.options) or {}
    relies = {f"event.{name}": value for name, value in found.items()}
    if not follows:
        return relies | {"event.replies": replies(old), "event.version": version(old)}
    relies |= {"event.version": old.version} if old.version else {}
    # The earlier step's version does not cover what this one overwrites. Once it has run, only the approval knows it.
    approved = stage.approved.relies.get(_FIRST) if stage.approved else None
    first = version(snapshot.first_read[old.id]) if old.id in snapshot.first_read else approved
    return relies | ({_FIRST: first} if first else {})


def _may_hide_something(change: Change) -> bool:
    """Whether a step's bodies may hold more than a read would give an agent.

    That is so for any that is built from a stored or mailed event, since its every property is carried over.
    """
    new = change.new
    if change.kind != "create" or change.is_undo or new is None:
        return True
    return any(map(has_secret, (new.main.title, new.main.location, new.main.description)))


def _at_the_end(
    plain: Rehearsed[Snapshot], found: Clashes, snapshot: Snapshot, made: Rehearsed[Snapshot]
) -> Rehearsed[Snapshot] | None:
    """Revise a step to drop the clashes that later steps remove, as in a swap.

    `plain` is `made` before any clash was added.
    """
    if not (passing := found.resolved(snapshot.calendar.identity)):
        return None
    plain = replace(plain, effects=[made.effects[0], *plain.effects[1:]], pinned=made.pinned)
    return _with_clashes(plain, replace(found, passing=passing), snapshot)


def _with_clashes(rehearsed: Rehearsed[Snapshot], found: Clashes, snapshot: Snapshot) -> Rehearsed[Snapshot]:
    """Add the clashes to a rehearsal. In a preview, also add the warnings and the drawing of the day."""
    (main, *rest), change, guests, approved = rehearsed.effects, found.change, snapshot.guests, found.stage.approved
    if (
        snapshot.diary.denied
        and approved
        and not any(each.facts.get("clashes_of") == "own" for each in approved.effects)
    ):
        raise snapshot.diary.denied  # the preview was sure of this calendar, and a refused read is not news of it
    for _, other in found.pairs if guests or approved else ():  # otherwise an undo is being tried, and is not shown
        other.sheet.cite()
    unknowns = [*found.unknowns()] if guests or snapshot.minds_clashes else []
    for sheet in (each for each in snapshot.diary.sheets if unknowns and each.trouble and not each.is_withheld):
        sheet.cite()
    facts: dict[str, Json] = {"clashes": found.facts()}
    facts |= {"clears_later": " ".join(sorted(found.passing))} if found.passing else {}
    rehearsed = replace(
        rehearsed,
        effects=[main.model_copy(update={"facts": main.facts | facts}), *rest, *unknowns],
        examined=[*rehearsed.examined, found.examined()],
        hazards=found.hazards(),
        memo={**rehearsed.memo, "overlaps": {**found.overlaps()}},
    )
    if guests is None:
        return rehearsed
    warnings = [*found.notices(), *guests.conflicts(change), *rehearsed.warnings, *cautions(change)]
    warnings += guests.cautions(change, snapshot.diary)
    return replace(
        rehearsed,
        effects=[*rehearsed.effects, *guests.unknowns(change)],
        warnings=list({each.message: each for each in warnings}.values()),
        agenda=agenda(found),
        private={**rehearsed.private, **found.for_approver(), **guests.for_approver(change, snapshot.diary)},
    )


def _for_approver(change: Change) -> dict[str, str]:
    entry = change.focus[1] or change.focus[0]
    if not (entry and change.is_private):
        return {}
    guests = [each.address for each in entry.guests if not change.person.is_exactly(each.address)]
    said = [masked(entry.title), masked(entry.location), listing(guests, 20)]
    return {"Private event": "; ".join(filter(None, said))}


def _contents(change: Change, stage: Stage) -> list[Content]:
    before, after = (masked(each.description) if each else "" for each in change.focus)
    texts = {"Description": after, "Earlier description": before if change.focus[1] and before != after else ""}
    return [Content(title=title, body=stage.keep(text.encode())) for title, text in texts.items() if text]


def yields_of(change: Change) -> dict[str, Json]:
    person, entry, event = change.person, change.focus[1] or change.focus[0], change.writes[0].event
    assert entry
    text = {} if entry.private else {"title": entry.title, "location": entry.location}
    return {
        "id": event.id,
        "event": event.id,
        "start": wording.iso(entry.start, person.timezone),
        "end": wording.iso(entry.end, person.timezone),
        "when": wording.when(entry, person.timezone),
        "guests": [guest.address for guest in entry.guests if not person.is_exactly(guest.address)],
        **{name: value for name, value in text.items() if not has_secret(value)},  # a plan holds no secret
    }
