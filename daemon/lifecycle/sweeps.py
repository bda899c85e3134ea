"""The chores that are done at the start and every second, for whatever no request sets in motion."""

from collections.abc import Callable
from datetime import datetime, timedelta

from foreshow.contracts.corrections.undo_steps import snapshots_needed
from foreshow.daemon.host.calls import Duties, Host
from foreshow.daemon.lifecycle import undo_plans
from foreshow.daemon.lifecycle.lifecycle import Lifecycle
from foreshow.daemon.lifecycle.scheduler import Scheduler
from foreshow.daemon.rehearsal.cleanup import release
from foreshow.daemon.store import answers, handles, plans, prompts, retention, secrets
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record

_SOONEST, _RAREST = timedelta(seconds=5), timedelta(hours=6)


class Sweeps:
    def __init__(
        self, host: Host, live: Live, lifecycle: Lifecycle, scheduler: Scheduler, keep_bodies: timedelta | None
    ) -> None:
        self._host, self._ledger, self._database, self._clock = (
            host,
            host.ledger,
            host.ledger.database,
            host.ledger.clock,
        )
        self._live, self._lifecycle, self._scheduler, self._keep_bodies = live, lifecycle, scheduler, keep_bodies
        self._next_look: dict[str, datetime] = {}
        self._is_first = True

    def sweep(self) -> None:
        self._live.shrink()
        self._lifecycle.backdating.look(self._clock())
        self._lifecycle.expire()
        self._lifecycle.release_due()
        self._scheduler.forget_all_but(self._lifecycle.pick_up_all() | self._follow_up())
        self._is_first = False

    def erase(self) -> None:
        """Erase the secrets of ended plans once no undo needs them, and the bodies of old plans if the config asks."""
        if self._database.peek(prompts.any_expired, self._clock()):
            self._database.write(prompts.drop_expired, self._clock())
        if self._database.peek(answers.has_expired, self._clock()):
            self._database.write(answers.expire, self._clock())
        ended = self._database.peek(secrets.due, self._clock())
        for plan_id in ended:
            record = self._database.peek(plans.get, plan_id)
            needed = (
                snapshots_needed(*undo_plans.results(self._ledger, plan_id)) if record and record.receipt_id else ()
            )
            self._database.write(secrets.erase, plan_id, needed)
            self._live.forget_intent(plan_id)
        if self._keep_bodies and self._database.peek(retention.due, before := self._clock() - self._keep_bodies):
            self._database.write(retention.prune, before)
        elif not ended:
            return
        self._database.scrub()

    def _follow_up(self) -> set[str]:
        """Read back what is unsettled, and release what ended plans hold: soon at first, then ever more rarely."""
        now, watched = self._clock(), self._database.peek(plans.watched)
        jobs: list[tuple[Record, Callable[[str], None]]] = [(each, self._lifecycle.read_again) for each in watched]
        jobs += [(each, self._release) for each in self._database.peek(handles.to_release)]
        self._next_look = {each.id: self._next_look[each.id] for each, _ in jobs if each.id in self._next_look}
        for record, job in jobs:
            # What has only just been read back is not read again at once, unless the daemon has restarted since.
            first = record.changed_at + _SOONEST if record.watched and not self._is_first else now
            wait = self._next_look.get(record.id, first) - now
            if not timedelta() < wait <= _RAREST:  # a longer wait means that the clock was set back
                self._next_look[record.id] = now + min(max(now - record.changed_at, _SOONEST), _RAREST)
                self._scheduler.start("read", record, job)
        return {record.id for record, _ in jobs}

    def _release(self, plan_id: str) -> None:
        record = self._database.peek(plans.get, plan_id)
        assert record
        steps = self._ledger.receipt(record.receipt_id)[0].steps if record.receipt_id else ()
        last_try = self._clock() - record.changed_at > timedelta(days=1)
        release(Duties(self._host, plan_id, record.intent_digest), [step.outcome for step in steps], last_try)
