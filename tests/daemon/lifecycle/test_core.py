"""What one trip through the gate costs, and what stays outside the write lock."""

import threading
from collections import Counter
from types import SimpleNamespace

import pytest

from foreshow.adapters.kit.wire.fence import lifted
from foreshow.contracts.policy import judgement
from foreshow.contracts.preview import races
from foreshow.daemon.lifecycle import scheduler
from foreshow.daemon.lifecycle.leases import Leases
from foreshow.daemon.store import standing
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection
from tests.support.daemon import codes, send, step
from tests.support.mail import letter
from tests.support.notes import Note, Params


@pytest.fixture
def while_writing(monkeypatch):
    """Gives a function that records, for each call of another, whether it ran inside the write lock."""
    inside, commit = threading.local(), Database._commit

    def committing(*given):
        inside.now = True
        try:
            commit(*given)
        finally:
            inside.now = False

    def watch(module, name):
        calls, real = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: (calls.append(getattr(inside, "now", False)), real(*given))[1])
        return calls

    monkeypatch.setattr(Database, "_commit", committing)
    return watch


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_trip_makes_six_commits_and_is_judged_once(with_adapter, monkeypatch, while_writing):
    daemon = with_adapter(Note())
    monkeypatch.setattr(daemon.inner, "_chores", lambda: None)
    statements, run, verdicts = [], Connection.run, while_writing(judgement, "judge")
    monkeypatch.setattr(Connection, "run", lambda *given: (statements.append(given[1]), run(*given))[1])
    daemon.run(step("note.send", "notes"))
    counts = Counter(statements)
    assert (counts["COMMIT"], len(verdicts), sum("FROM rehearsals" in each for each in statements)) == (6, 1, 2)
    assert counts["BEGIN"] <= 6 and len(statements) <= 100 + 2 * 8  # signing the proposal and the approval


def test_rivals_are_replayed_outside_the_write_lock(daemon, mailbox, while_writing):
    replays, message = while_writing(races, "with_plan"), mailbox.add(letter())
    plans = [daemon.propose(step("mail.trash", messages=message)) for _ in range(3)]
    assert replays == [False] * 6
    assert all("races_with_plan" in codes(daemon.get(each)) for each in plans)


def test_a_large_plan_is_judged_outside_the_write_lock(daemon, while_writing):
    verdicts = while_writing(judgement, "judge")
    daemon.run(*(send(subject=f"Number {each}") for each in range(40)))
    assert verdicts and not any(verdicts)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_standing_from_a_write_that_failed_is_never_seen(daemon):
    database = daemon.ledger.database
    before = database.peek(standing.read)

    def write(connection):
        standing.put(connection, "policy", "version = 1\nrequire_passkey = true")
        assert not standing.read(connection).policy.require_passkey

    with pytest.raises(AssertionError):
        database.write(write)
    assert database.peek(standing.read) == before
    daemon.halt()
    assert (database.peek(standing.read).policy.require_passkey, bool(database.peek(standing.read).halt)) == (
        False,
        True,
    )


def test_a_job_that_keeps_failing_is_tried_ever_more_rarely(monkeypatch):
    clock, tries = SimpleNamespace(now=0), []
    monkeypatch.setattr(scheduler, "time", SimpleNamespace(monotonic=lambda: clock.now))
    at_once = SimpleNamespace(put=lambda _work, _accounts, job, _agent: job())
    jobs, record = scheduler.Scheduler(at_once, Leases()), SimpleNamespace(id="plan_1", accounts="", agent="")

    def job(_plan_id):
        tries.append(clock.now)
        assert clock.now > 1000

    for clock.now in range(1115):
        jobs.start("execute", record, job)
    assert tries == [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 812, 1112, 1113, 1114]


def test_a_restart_changes_no_order_of_keys_that_an_adapter_sees(with_adapter):
    class Free(Params):
        fields: dict[str, int]

    class Ordered(Note):
        params = Free

        def rehearse(self, params, snapshot, stage):
            self.version = " ".join(params.fields)
            return super().rehearse(params, snapshot, stage)

    daemon = with_adapter(Ordered())
    plan = daemon.propose(step("note.send", "notes", fields={"z": 1, "a": 2}))
    daemon.stop()
    daemon.start().approve(plan)


class Editing(Note):
    """Its next rehearsal or recheck calls `edit`, as if the owner had edited the policy just then."""

    edit = None

    def observe(self, params, earlier, wire):
        with lifted():
            self.edit and self.edit()
        return super().observe(params, earlier, wire)


def test_a_plan_is_admitted_by_the_policy_as_it_is_after_its_rehearsal(with_adapter, monkeypatch):
    daemon = with_adapter(action := Editing())
    monkeypatch.setattr(daemon.inner, "_chores", lambda: None)
    daemon.set_policy('[[forbid]]\nname = "No mail"\neffects = ["message"]')
    action.edit = lambda: (daemon.home / "policy.toml").write_text("version = 1")
    daemon.propose(step("note.send", "notes"))


def test_an_approval_that_stops_counting_does_not_leave_the_plan_to_an_envelope(with_adapter, smtp):
    daemon = with_adapter(action := Editing())
    plan, path = daemon.propose(step("note.send", "notes")), daemon.home / "policy.toml"
    envelope = '[[envelope]]\nname = "Notes"\neffects = ["message"]\nblast_radius = 1\n'
    exception = '[[exception]]\nname = "Mail"\nowner = "Alex"\nuntil = 2999-01-01\n'
    exception += 'irreversible = ["message"]\ntargets = ["acme.example"]\nplans_per_day = 9'
    action.edit = lambda: path.write_text(f"version = 1\nrequire_passkey = true\n{envelope}{exception}")
    daemon.begin(plan)
    waiting = daemon.becomes(plan, "awaiting_approval")
    assert ("It fits the envelope" in waiting["consent"]["because"][0], smtp.deliveries) == (True, [])
