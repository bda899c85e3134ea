"""Judging a plan by the policy of the moment, and letting it run once it has the consent that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.clauses import Cap
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, Plan
from foreshow.contracts.plan.receipt import Approval
from foreshow.contracts.plan.verdict import Race, TrackRecord, Verdict
from foreshow.contracts.policy import envelopes, judgement, mail, offers, quorum
from foreshow.contracts.policy.judgement import Judgement
from foreshow.contracts.policy.model import Envelope, Exemption
from foreshow.contracts.preview import cautions, surprises, waits
from foreshow.contracts.preview.repeats import repeated
from foreshow.contracts.preview.tally import WINDOWS, Shape, Use, tallies
from foreshow.daemon.consent import bound_clauses, breaker, rivals, schedule
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.host.accounts import Accounts
from foreshow.daemon.identity import revocation
from foreshow.daemon.settings.clock import Clock
from foreshow.daemon.store import decisions, grants, incidents, plans, repeats, standing, transitions, uses
from foreshow.daemon.store.live import SMALL, LivePlan
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

FREED = Notice(code="freed", message="A person has ended a rule that stood in its way, so it was rehearsed again.")


@dataclass(frozen=True)
class Judges:
    """Makes a `Judge` for each transaction."""

    authority: Authority
    accounts: Accounts
    clock: Clock

    def of(self, connection: Connection, record: Record, live: LivePlan) -> "Judge":
        return Judge(self, connection, record, live)

    def prepare(self, record: Record, live: LivePlan) -> None:
        """Judge a large plan ahead of a write, so that the write finds the answers in memory and holds up nobody."""
        if live.size > SMALL:
            self.authority.database.read(self.of, record, live)
            live.derived(tallies)
            live.derived(_shape)


class Judge:
    """One plan within one transaction, so that budgets are judged and drawn on together."""

    def __init__(self, judges: Judges, connection: Connection, record: Record, live: LivePlan) -> None:
        self._judges, self._connection, self.record, self._live = judges, connection, record, live
        self._now, self._zone = judges.clock(), judges.accounts.owner.timezone
        self.standing = standing.read(connection)
        self.judgement = self._judgement()

    def can_be_approved(self, rehearsed: Record) -> bool:
        is_barred = self.judgement.verdict.forbidden or any(schedule.obstacles(self._connection, self._live.plan))
        return rehearsed.status == "awaiting_approval" and not is_barred

    def admit(self, rehearsed: Record, intent: Intent, is_crowded: bool) -> Record:
        """Decide whether a plan that has just been rehearsed is blocked, waits, or runs alone."""
        self.record = rehearsed
        crowded = ["Too many other plans touch the same things."] if is_crowded else []
        self.keep(verdict := self.judgement.despite(chain(self._doubts(), crowded)))
        if self.record.status == "awaiting_approval":
            schedule.link(self._connection, self._live.plan)
            if not (verdict.needs and self.can_be_approved(self.record)):
                self._decide(intent, verdict)
        return self.record

    def release(self, intent: Intent) -> Record:
        """Let a held plan run now that it is due, unless it breaks a rule or a cap of today."""
        assert self.record.verdict
        self._decide(intent, self.record.verdict)
        return self.record

    def reasons_to_wait(self) -> list[Notice]:
        return [*schedule.reasons_to_wait(self._connection, self._live.plan, self._now, self._zone)]

    def approve(self, intent: Intent, approval: Approval, pause: timedelta) -> Record:
        """Count an approval. If that was the last one that the plan needed, let it run once the pause is over."""
        verdict, given = self.waiting(), self.given(plans.approvals(self._connection, self.record.id))
        left = quorum.unmet(verdict.needs, given)
        if not verdict.forbidden and approval.approver not in given:
            if left and not quorum.counts(left, approval.approver):
                unable = revocation.unable(self._connection, self.record)
                who = "; and ".join(judgement.wanted(each, unable) for each in left)
                raise Refusal("forbidden", f"This plan needs {who}.")
            plans.add_approval(self._connection, self.record.id, approval)
            decisions.on_plan(self._connection, self.record, "approved", approval.approver, approval.at)
            left = quorum.unmet(left, [approval.approver])
        self.keep(verdict)
        if verdict.forbidden or not left:
            self._decide(intent, verdict, pause)
        return self.record

    def require_ordinary(self) -> None:
        """Refuse a plan that has a warning at this moment, and so cannot be approved together with others."""
        notices = self.notices(rivals.rivalry(self._connection, self.record).races)
        if found := next(filter(cautions.needs_own_decision, chain(cautions.warnings(self._live.plan), notices)), None):
            raise Refusal("has_warning", f"It has a warning, so read it and decide on it alone. {found.message}")

    def given(self, approvals: Sequence[Approval]) -> list[str]:
        """Give the people whose approvals count. Once passkeys are required, an earlier approval by token does not."""
        is_strict = self._judges.authority.needs_passkey(self.standing)
        return [each.approver for each in approvals if each.passkey or not is_strict]

    def waiting(self) -> Verdict:
        """Give the verdict on a waiting plan. Once a plan has asked for a person, it goes on needing one."""
        doubts = [*self._doubts()] if self.judgement.fits else []
        return self.judgement.despite(doubts or ["It was already waiting."])

    def keep(self, verdict: Verdict) -> None:
        if verdict is not self.record.verdict and verdict != self.record.verdict:
            self.record = plans.change(self._connection, self.record, verdict=verdict)

    def reserve(self, bound_by: Sequence[str], verdict: Verdict) -> None:
        """Take the plan's share of the caps and budgets."""
        if bound_clauses.is_exempt(self._connection, self.record):
            return
        used = Use(
            at=self._now,
            agent=self.record.agent,
            rules=(*bound_by, *envelopes.keys(verdict)),
            steps=self._live.derived(tallies),
            shape=self._live.derived(_shape) if verdict.needs == (quorum.ANYONE,) and not self.record.edits else None,
        )
        uses.put(self._connection, self.record.id, used)

    def notices(self, races: Sequence[Race]) -> Iterator[Notice]:
        """Give the warnings that depend on what becomes of other plans, and so lie outside the digest."""
        if self.record.status != "awaiting_approval":
            return
        if self.record.restored:
            yield breaker.RESTORED
        yield from schedule.warnings(self._live.plan, self.standing, self._now, self._zone)
        for cap in bound_clauses.spent_caps(
            self._connection, self.standing, self.record, self._live.plan, self._now, self._zone
        ):
            message = (
                f"Other plans have used up a cap, so approving this now would block it: “{cap.says}” {cap.because}"
            )
            yield Notice(code="cap_used_up", message=message, about=(cap.rule,) if cap.rule else ())
        yield from repeated(self._live.plan, repeats.twins(self._connection, self.record, self._now))
        for race in races:
            about = (race.plan,) if race.plan else ()
            yield Notice(code="races_with_plan", message=race.message, step=race.step, about=about)
        yield from breaker.incidents_near(self.standing, self.record, self._live)
        yield from filter(None, map(_missed_last_time, self.judgement.verdict.record))

    def _judgement(self) -> Judgement:
        policy, digest, plan = self.standing.policy, self.standing.policy_digest, self._live.plan
        windows = [WINDOWS[each.per] for each in policy.clauses if isinstance(each, Cap)]
        limited: tuple[Envelope | Exemption, ...] = (*policy.envelope, *policy.exception)
        reach = max([*windows, *(timedelta(days=1) for each in limited if each.plans_per_day)], default=None)
        used = uses.since(self._connection, self._now - reach, plan.id) if reach else ()
        tracks = incidents.tracks(self._connection, self._live.derived(surprises.sorts_of))
        case = envelopes.Case(plan, self._now, self._zone, self.standing.guards, used, tracks, self._involved())

        bar = grants.bar(self.standing.grant(self.record.agent), self.record)
        outside = [Notice(code="not_granted", message=bar)] if bar else []
        unable = [*self._preview_only()]

        def judged() -> Judgement:
            found = judgement.judge(policy, digest, case)
            if not (barred := [*outside, *unable]):
                return found
            forbidden = (*barred, *found.verdict.forbidden)
            return Judgement(found.verdict.model_copy(update={"forbidden": forbidden, "envelope": None, "because": ()}))

        return self._live.remember("judgement", (judgement.grounds(policy, digest, case), bar, unable), judged)

    def _involved(self) -> dict[str, tuple[str, ...]]:
        owner, editors = self.standing.grant(self.record.agent).owner, [each.by for each in self.record.edits]
        # A revision takes the edited plan's place, and may well keep what the editor wrote.
        earlier = self.record
        while earlier.replaces and (replaced := plans.get(self._connection, earlier.replaces)):
            earlier = replaced
            editors += [each.by for each in earlier.edits]
        return {"owner": (owner.casefold(),) if owner else (), "editor": (*dict.fromkeys(map(str.casefold, editors)),)}

    def _preview_only(self) -> Iterator[Notice]:
        for name in self._live.derived(accounts_used):
            if (account := self._judges.accounts.by_name.get(name)) and account.preview_only:
                remedy = "To let it act, its owner takes `preview_only` out of foreshow.toml."
                yield Notice(code="preview_only", message=f"The account {name!r} is for previews only. {remedy}")

    def _doubts(self) -> Iterator[str]:
        yield from ["An edited plan always needs a person."] if self.record.edits else ()
        if self.record.supersedes and (earlier := plans.get(self._connection, self.record.supersedes)):
            # Opening an expired plan rehearses it again, and looking at a plan must never run it.
            is_renewed = earlier.status == "expired" and earlier.lineage == self.record.lineage
            yield from ["A fresh preview of an expired plan always needs a person."] if is_renewed else ()
            yield from ["A plan that was freed from a rule always needs a person."] if FREED in earlier.problems else ()
        yield from cautions.doubts(self._live.plan)
        yield from (each.message for each in self.notices(rivals.rivalry(self._connection, self.record).races))

    def _decide(self, intent: Intent, verdict: Verdict, pause: timedelta = timedelta()) -> None:
        connection, record, now = self._connection, self.record, self._now
        bound = bound_clauses.Binding.read(connection, self.standing, record, intent, now, self._zone)
        proofs = bound.reproved(plan := self._live.plan)
        if problems := (*schedule.obstacles(connection, plan), *bound_clauses.problems(proofs), *verdict.forbidden):
            self.record = transitions.move(connection, record, "blocked", now, problems=problems) or record
            return
        reasons, soonest = self.reasons_to_wait(), schedule.end_of_pause(plan, now, pause)
        if soonest > now and not reasons:
            reasons = [waits.TAKE_BACK]
        # Only a person's approval clears the doubt over a plan from a backup.
        changes = {"problems": (*reasons,), "restored": record.restored and record.status == "held"}
        due_at = max(soonest, plan.runs_at) if reasons else None
        if moved := transitions.move(
            connection, record, "held" if reasons else "executing", now, due_at=due_at, **changes
        ):
            self.record = moved
            self.reserve([each.rule for each in proofs if each.rule], verdict)


def accounts_used(plan: Plan) -> list[str]:
    lenders = (str(each.facts["through"]) for step in plan.steps for each in step.effects if "through" in each.facts)
    return [*dict.fromkeys(chain((step.account for step in plan.steps), lenders))]


def _shape(plan: Plan) -> Shape | None:
    if plan.repair:
        return None
    return mail.shape_of(plan) if plan.way_back else offers.shape_of(plan.steps)


def _missed_last_time(track: TrackRecord) -> Notice | None:
    if not track.last or track.clean:
        return None
    found = [f"It also did this: {each}" for each in track.last.missed]
    found += [f"This did not happen: {each}" for each in track.last.absent]
    message = f"The last {track.of} differed from its preview. {' '.join(found[:3])}".strip()
    return Notice(code="missed_last_time", message=message, about=(track.last.receipt,))
