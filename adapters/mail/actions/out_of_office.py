"""mail.set_out_of_office, mail.end_out_of_office and their undo."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
    Given,
    Notice,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Stage,
    Undoing,
    WayBack,
    Wire,
    canonical,
    digest,
)
from foreshow.adapters.mail.actions.responder import Answering, Away, Settings
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK, Backend, Snapshot
from foreshow.adapters.mail.params import Moment, NoParams, Subject, Unmasked
from foreshow.adapters.mail.preview.contents import inspect
from foreshow.adapters.mail.preview.slips import Words, about_words
from foreshow.adapters.mail.redaction.leaks import masked

P = TypeVar("P", bound=Given)


class SetParams(Given):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5000), Unmasked]
    subject: Subject = ""
    start: Moment | None = None
    end: Moment | None = Field(None, description="A time, or the last day away.")
    audience: Literal["anyone", "contacts", "domain"] = "anyone"


class RestoreParams(Given):
    settings: str  # the provider's own, as JSON


class _Responding(Action[P, Snapshot]):
    def __init__(self, backend: Backend[Any], answering: Answering) -> None:
        self._backend = self.context = backend
        self._answering = answering

    @abstractmethod
    def wanted(self, params: P, snapshot: Snapshot, stage: Stage) -> Settings:
        """Return the settings that the step leaves. They replace all of the present ones."""

    def observe(self, params: P, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        if snapshot.out_of_office is None:
            snapshot.out_of_office = self._answering.read(snapshot.mailbox)
        return snapshot

    def rehearse(self, params: P, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        held, wanted = snapshot.out_of_office or {}, self.wanted(params, snapshot, stage)
        was, now = (self._answering.responder(each, snapshot.mailbox) for each in (held, wanted))
        if was.state == now.state:
            message = (
                f"This step changes nothing. The out-of-office reply is {'set so' if now.is_on else 'off'} already."
            )
            return Rehearsed([], [], snapshot, [Notice(code="nothing_matched", message=message)])
        snapshot.out_of_office = wanted
        contents, warnings = inspect(now.letter, masked(now.subject), stage, None) if now.is_on else ([], [])
        warnings += about_words(Words(now.subject, now.text, None), now.letter, may_be_empty=True) if now.is_on else ()
        earlier = stage.keep(canonical(held), "approvers")
        undoing = Undoing(
            account=stage.account, action=RestoreOutOfOffice.name, params={"settings": {"from_body": earlier}}
        )
        return Rehearsed(
            [self._answering.request(wanted, snapshot.mailbox, partial(stage.keep, shown_to="approvers"))],
            [now.effect(was.state, done=False), *now.answers(stage.runs_at)],
            snapshot,
            warnings,
            contents,
            relies={"out_of_office": digest(canonical(was.state))},
            way_back=WayBack(steps=(undoing,), note="Automatic replies that have gone by then cannot be taken back."),
            examined=[NOTHING_CAN_BREAK],
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        mailbox, (shown, *answers) = self._backend.open(wire), step.effects
        wire.require_as_approved(step)
        assert shown.kind == "resource"
        found = self._answering.responder(self._answering.read(mailbox), mailbox)
        if acts[0].answer == "refused" or found.state == shown.before:
            return []
        return [found.effect(shown.before or {}, done=True), *answers]


class SetOutOfOffice(_Responding[SetParams]):
    name = "mail.set_out_of_office"
    description = "Answer incoming mail automatically."
    params = SetParams

    def wanted(self, params: SetParams, snapshot: Snapshot, stage: Stage) -> Settings:
        zone = snapshot.mailbox.person.timezone
        start, end = _instant(params.start, zone, days=0), _instant(params.end, zone, days=1)
        if end and end <= max(start or stage.runs_at, stage.runs_at):
            raise Blocked("bad_params", "`end` is in the past, or not after `start`. Give a later one.", "end")
        away = Away(params.text, params.subject, start, end, params.audience)
        return self._answering.turned_on(away, snapshot.mailbox, stage.runs_at)


class EndOutOfOffice(_Responding[NoParams]):
    name = "mail.end_out_of_office"
    description = "Stop the automatic answers."
    params = NoParams

    def wanted(self, params: NoParams, snapshot: Snapshot, stage: Stage) -> Settings:
        return self._answering.turned_off(snapshot.out_of_office or {})


class RestoreOutOfOffice(_Responding[RestoreParams]):
    name = "mail.restore_out_of_office"
    params = RestoreParams
    only_to_undo = True

    def wanted(self, params: RestoreParams, snapshot: Snapshot, stage: Stage) -> Settings:
        return {**self._answering.turned_off({}), **json.loads(params.settings)}


def out_of_office_offers(backend: Backend[Any], answering: Answering) -> list[Action[Any, Any]]:
    return [each(backend, answering) for each in (SetOutOfOffice, EndOutOfOffice, RestoreOutOfOffice)]


def _instant(given: date | datetime | None, zone: ZoneInfo, days: int) -> datetime | None:
    """Return a time in the owner's zone unless it has one, and for a date the midnight so many `days` later."""
    if isinstance(given, datetime):
        return given if given.tzinfo else given.replace(tzinfo=zone)
    return datetime.combine(given + timedelta(days), time(), zone) if given else None
