"""Plans, receipts and the log, as a caller may see them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from foreshow.contracts import api
from foreshow.contracts.base import bodies
from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.grant import UNLIMITED, Grant
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import UNFINISHED, Readers
from foreshow.contracts.plan.search import Wanted
from foreshow.contracts.plan.verdict import Verdict
from foreshow.contracts.policy import judgement, quorum
from foreshow.daemon.consent import rivals
from foreshow.daemon.consent.judge import Judges
from foreshow.daemon.identity import revocation
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle import commands
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.lifecycle.lifecycle import Lifecycle
from foreshow.daemon.oversight import withheld
from foreshow.daemon.oversight.rehearsal_view import rehearsal_view
from foreshow.daemon.store import answers, grants, history, journal, log, plans, queue, repeats, secrets, standing
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import Standing
from foreshow.receipts.verify import LogEntry, ReceiptFile

T = TypeVar("T")

_AS_STORED: tuple[str, ...] = ("id", "status", "title", "agent", "created_at", "problems", "reason")
_AS_STORED += ("supersedes", "superseded_by", "replaces", "corrects", "edits", "undoes", "asked_by")


class Views:
    def __init__(
        self, ledger: Ledger, live: Live, judges: Judges, lifecycle: Lifecycle, changes: Changes, url: str
    ) -> None:
        self._ledger, self._database, self._clock = ledger, ledger.database, ledger.clock
        self._live, self._judges, self._authority = live, judges, judges.authority
        self._lifecycle, self._changes, self._url = lifecycle, changes, url
        # Each caller's listings take turns. Several at once would be no quicker, and would slow everyone else.
        self._listing: dict[str, threading.Lock] = {}

    def record(self, caller: Caller, plan_id: str) -> Record:
        record = self._database.peek(commands.visible, caller, plan_id)
        if record.status == "awaiting_approval" and record.expires_at and record.expires_at <= self._clock():
            self._lifecycle.expire()
            return self._database.read(commands.visible, caller, plan_id)
        return record

    def progress(self, plan_id: str) -> str | None:
        own = self._changes.progress.get(plan_id)
        return own or (self._database.peek(plans.progress, plan_id) if self._database.is_shared else None)

    def agents(self, grant: Grant = UNLIMITED) -> list[str]:
        """Give the agents that may use an account of this grant."""
        every, now = self._database.peek(history.agents), self._database.peek(standing.read)
        return [each for each in every if not grant.accounts or any(map(now.grant(each).opens, grant.accounts))]

    def plan(self, caller: Caller, plan_id: str) -> api.PlanView:
        return self.view(caller, self.record(caller, plan_id))

    def view(self, caller: Caller, record: Record) -> api.PlanView:
        if record.status != "awaiting_approval":  # nothing is judged, so the reads need not see one moment
            return self._database.peek(self._view, caller, record)
        self._authority.policy_file.load()
        return self._database.read(self._view, caller, record)

    def _view(self, connection: Connection, caller: Caller, record: Record) -> api.PlanView:
        live = self._live.plan(record.id, connection) if record.verdict and not record.pruned else None
        receipt = self._live.receipt(record.receipt_id) if record.receipt_id else None
        approvals = receipt.approvals if receipt else plans.approvals(connection, record.id)
        rivalry = rivals.rivalry(connection, record)
        if live and record.status == "awaiting_approval":  # it is judged as it would be if it were approved now
            judge = self._judges.of(connection, record, live)
            verdict: Verdict | None = judge.waiting()
            now, given, notices = (
                judge.standing,
                judge.given(approvals),
                (*judge.reasons_to_wait(), *judge.notices(rivalry.races)),
            )
        else:
            verdict, now, given, notices = (
                record.verdict,
                standing.read(connection),
                [e.approver for e in approvals],
                (),
            )
        caller.require_current(now)
        undos = plans.undos_of(connection, record.id) if receipt else []
        may_have_started = bool(receipt) or record.status in ("executing", "held")
        relayed, lodged = self._live.request(live, record.lineage, connection) if live else ("", ())
        consent = _consent(verdict, given, self._authority.needs_passkey(now))
        if verdict and record.status == "awaiting_approval" and any(each.among for each in verdict.needs):
            consent = _without_the_unable(consent, verdict, revocation.unable(connection, record))
        whole = api.PlanView(
            **self._basics(record),
            started=may_have_started and not journal.is_empty(connection, record.id),
            progress=self.progress(record.id) if record.status in ("rehearsing", "executing") else None,
            undone_by=next(
                (each.id for each in undos[-1:] if each.status in (*UNFINISHED, "completed", "unknown")), None
            ),
            consent=consent,
            rehearsal=rehearsal_view(record, live, verdict, notices, rivalry) if live and verdict else None,
            asked=relayed or None,
            lodged=lodged if _may_read_prompts(now, caller, record) else (),
            pruned=record.pruned,
            receipt=api.ReceiptView.of(receipt) if receipt else None,
        )
        if _is_closed(now, caller, record):
            return withheld.closed_plan(whole)
        return withheld.plan(whole) if _is_withheld(now, caller, record) else whole

    def plans(self, caller: Caller, wanted: Wanted, cursor: str | None, limit: int) -> api.Page[api.PlanSummary]:
        def read(connection: Connection) -> list[api.PlanSummary]:
            own = caller.narrowed(wanted)
            return [*self.summaries(connection, caller, history.newest(connection, own, cursor, limit + 1))]

        self._lifecycle.expire()
        with self._listing.setdefault(caller.name, threading.Lock()):
            return _page(self._database.read(read), limit, lambda plan: plan.id)

    def summaries(self, connection: Connection, caller: Caller, records: Sequence[Record]) -> Iterator[api.PlanSummary]:
        now = standing.read(connection)
        repeated = repeats.with_twins(connection, records, self._clock())
        for record in records:
            codes = set(record.warning_codes)
            if record.id in repeated:
                codes.add("duplicate_effect")
            if rivals.rivalry(connection, record).races:
                codes.add("races_with_plan")
            whole = api.PlanSummary(
                **self._basics(record),
                headline=record.headline,
                warning_codes=tuple(sorted(codes)),
                changed_at=record.changed_at,
                envelope=record.verdict.envelope if record.verdict else None,
                is_undone=bool(record.receipt_id) and plans.is_undone(connection, record.id),
                expires_at=record.expires_at,
                receipt=log.summary(connection, record.receipt_id) if record.receipt_id else None,
            )
            if _is_closed(now, caller, record):
                yield withheld.closed_summary(whole)
            else:
                yield withheld.summary(whole) if _is_withheld(now, caller, record) else whole

    def pulse(self, caller: Caller, plan_id: str | None) -> str:
        """Give a digest that changes when this plan's page would, or with no plan, the list of those that wait."""

        def state(connection: Connection) -> object:
            if plan_id is None:
                return queue.state(connection, (*UNFINISHED, "unknown"), caller.grant.accounts)
            record, notices = commands.visible(connection, caller, plan_id), []
            if record.status == "awaiting_approval":
                judge = self._judges.of(connection, record, self._live.plan(plan_id, connection))
                notices = [*judge.notices(rivals.rivalry(connection, record).races)]
            given = [each.approver for each in plans.approvals(connection, plan_id)]
            return record.status, record.receipt_id, record.superseded_by, given, notices

        self._lifecycle.expire()
        now = self._authority.standing()
        return digest(repr((now.halt, len(now.incidents), now.policy_digest, self._database.read(state))).encode())[
            -16:
        ]

    def body(self, caller: Caller, plan_id: str, digest: str) -> bytes:
        _require_open(self._authority.standing(), caller, record := self.record(caller, plan_id))
        data = self._database.read(plans.body, record.id, digest)
        if data and caller.role == "agent":
            for account in {step.account for step in self._live.plan(record.id).plan.steps}:
                self._authority.require_reading(caller.name, account)
        readers = self._readers(record, digest) if data else "everyone"
        if readers == "nobody":
            raise Refusal("forbidden", "That body holds a secret, which is sent and shown to nobody.")
        is_sealed = data and digest in secrets.unmarked_in(self._live.plan(record.id).plan)
        if (readers == "approvers" and caller.role == "agent") or (is_sealed and caller.role != "approver"):
            raise Refusal("forbidden", "Only an approver can read that body.")
        if data is None:
            raise Refusal("not_found", plans.PRUNED if record.pruned else "The plan has no body with that digest.")
        if caller.grant.accounts and any(step.private == digest for step in self._live.plan(record.id).plan.steps):
            return withheld.private_facts(bodies.opened(data), caller.grant)
        return bodies.opened(data)

    def answers(self, caller: Caller, plan_id: str) -> api.Page[api.StepAnswer]:
        """Give what providers answered to an agent's own plan. Whatever bars it from reading bars this too."""
        record = self.record(caller, plan_id)
        for account in grants.accounts_of(record):
            self._authority.require_reading(caller.name, account)
        return api.Page(items=tuple(self._database.read(answers.of_plan, record.id)))

    def _readers(self, record: Record, digest: str) -> Readers:
        steps = self._live.plan(record.id).plan.steps
        ended = self._live.receipt(record.receipt_id).steps if record.receipt_id else ()
        said = {step.withheld.get(digest) for step in steps}
        ways = (each for step in steps if step.way_back for each in step.way_back.steps)
        kept = {*(step.private for step in steps), *(step.private for step in ended)}
        is_private = "approvers" in said or digest in kept or any(digest in each.snapshots for each in ways)
        return "nobody" if "nobody" in said else "approvers" if is_private else "everyone"

    def document(self, caller: Caller, plan_id: str) -> bytes:
        _require_open(now := self._authority.standing(), caller, record := self.record(caller, plan_id))
        if _is_withheld(now, caller, record):
            raise Refusal("halted", withheld.WHY)
        if record.digest is None:
            raise Refusal("not_found", "The plan has not been rehearsed, so it has no document.")
        return self._database.read(plans.rehearsal, plan_id)

    def receipt_file(self, caller: Caller, receipt_id: str) -> ReceiptFile:
        def find(connection: Connection) -> ReceiptFile:
            summary = log.summary(connection, receipt_id)
            record = plans.get(connection, summary.plan) if summary else None
            if record is None or not caller.may_see(record):
                raise Refusal("not_found", "There is no such receipt. A plan that has run names its own.")
            _require_open(standing.read(connection), caller, record)
            return log.receipt_file(connection, receipt_id)

        return self._database.read(find)

    def receipts(
        self, caller: Caller, mode: Mode | None, cursor: str | None, limit: int
    ) -> api.Page[api.ReceiptSummary]:
        found = self._database.read(log.summaries, mode, cursor, limit + 1, caller.grant.accounts)
        return _page(found, limit, lambda receipt: receipt.id)

    def log_head(self, since: int) -> api.LogHead:
        self._ledger.catch_up()
        return self._database.read(log.head, self._ledger.key, since)

    def log_entries(self, first: int, limit: int) -> api.Page[LogEntry]:
        self._ledger.catch_up()
        found = self._database.read(log.entries, first, limit + 1)
        return api.Page(
            items=tuple(entry for _, entry in found[:limit]), next=str(found[-1][0]) if found[limit:] else None
        )

    def _basics(self, record: Record) -> dict[str, Any]:
        return {
            **{name: getattr(record, name) for name in _AS_STORED},
            "final": record.status not in UNFINISHED,
            "review_url": f"{self._url}/plans/{record.id}",
        }


def _is_closed(now: Standing, caller: Caller, record: Record) -> bool:
    return not all(map(now.grant(caller.name).opens, grants.accounts_of(record)))


def _may_read_prompts(now: Standing, caller: Caller, record: Record) -> bool:
    """What was said to an agent can be about any account that it reaches."""
    return caller.role != "agent" and now.grant(record.agent).is_within(caller.grant)


def _require_open(now: Standing, caller: Caller, record: Record) -> None:
    if _is_closed(now, caller, record):
        raise Refusal("forbidden", withheld.CLOSED)


def _is_withheld(now: Standing, caller: Caller, record: Record) -> bool:
    return (
        caller.role == "agent" and not record.receipt_id and now.halt is not None and record.created_at >= now.halt.at
    )


def _consent(verdict: Verdict | None, given: Sequence[str], needs_passkey: bool) -> api.Consent:
    needs = verdict.needs if verdict and (verdict.needs or verdict.envelope) else (quorum.ANYONE,)
    return api.Consent(
        required=quorum.required(needs, given),
        given=tuple(given),
        needs=tuple(quorum.unmet(needs, given)),
        because=verdict.because if verdict else (),
        envelope=verdict.envelope if verdict else None,
        forbidden=bool(verdict and verdict.forbidden),
        passkey=needs_passkey,
    )


def _without_the_unable(consent: api.Consent, verdict: Verdict, unable: set[str]) -> api.Consent:
    because = consent.because
    for need in (each for each in verdict.needs if unable.intersection(each.among)):
        because = tuple(each.replace(judgement.requirement(need), f"“{need.rule}” requires this.") for each in because)
    named = sorted(unable.intersection(each for need in consent.needs for each in need.among))
    return consent.model_copy(update={"because": because, "unable": tuple(named)})


def _page(found: list[T], limit: int, cursor: Callable[[T], str]) -> api.Page[T]:
    return api.Page(items=tuple(found[:limit]), next=cursor(found[limit - 1]) if found[limit:] else None)
