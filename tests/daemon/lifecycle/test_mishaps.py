"""The daemon under a wrong clock, a misbehaving adapter, a signal, a cut undo and a lost database."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from foreshow.adapters.kit import Reply
from foreshow.conformance.rig import APPROVER
from foreshow.contracts.base.errors import Refusal
from foreshow.receipts.keys import new_private_pem
from tests.support import eventually
from tests.support.command import cli
from tests.support.daemon import outcomes, send, step
from tests.support.mail import letter, newsletter
from tests.support.notes import Note
from tests.support.shelf import Shelf, put

NOTE = step("note.send", "notes")


@pytest.mark.parametrize("ahead", [timedelta(seconds=30), timedelta(days=2)])
def test_a_clock_that_is_set_back_frees_no_cap_and_holds_none_for_longer(daemon, mailbox, ahead):
    cap = '{ kind = "max_deletions", count = 1, per = "day" }'
    daemon.set_policy(f'[[envelope]]\nname = "One"\neffects = ["delete mail.*"]\nblast_radius = 1\nwithin = [{cap}]')
    first, second = (step("mail.trash", messages=mailbox.add(newsletter(number))) for number in range(2))
    daemon.skew = ahead
    daemon.alone(first)
    for hours in (0, 23):
        daemon.skew = timedelta(hours=hours)
        waiting = daemon.propose(second)
        assert "that makes 2" in str(waiting["consent"]["because"])
        daemon.tell(waiting, "reject")
    daemon.skew = timedelta(hours=25)
    daemon.alone(second)


def test_a_clock_that_jumps_ahead_and_back_locks_nobody_out(daemon):
    daemon.skew = timedelta(days=2)
    daemon.propose(send())
    daemon.skew = timedelta()
    daemon.propose(send(subject="Again"))


@pytest.mark.parametrize("fault", ["half a pair", "a float", "no effect at all"])
def test_every_send_ends_in_a_receipt(with_adapter, smtp, fault):
    class Garbled(Note):
        def execute(self, request, wire):
            super().execute(request, wire)
            return Reply(text="Queued \ud83d", request_id="\udc00")

        def read_back(self, step, acts, wire):
            odd = {"half a pair": {"summary": "Sent \ud83d"}, "a float": {"facts": {"size": 1.5}}}.get(fault)
            return [step.effects[0].model_copy(update=odd) if odd else "sent"]

    daemon = with_adapter(Garbled())
    ended = daemon.run(NOTE, expect="completed" if fault == "half a pair" else "unknown")
    key = cli("key", "--home", daemon.home).stdout
    checked = cli("verify", "-", "--key", key, stdin=daemon.receipt_file(ended).decode())
    assert (checked.returncode, len(smtp.deliveries)) == (0, 1)


@pytest.mark.parametrize("duty", ["observe", "read_back"])
@pytest.mark.parametrize("kind", [KeyboardInterrupt, GeneratorExit, BaseException])
def test_nothing_that_an_adapter_raises_costs_a_worker(with_adapter, duty, kind):
    def raising(*_):
        raise kind

    daemon = with_adapter(note := Note())
    setattr(note, duty, raising)
    for _ in range(4):
        daemon.problem(NOTE) if duty == "observe" else daemon.run(NOTE, expect="unknown")
    delattr(note, duty)
    daemon.run(NOTE)


def test_nothing_new_starts_once_the_daemon_is_stopping(with_adapter, smtp):
    daemon = with_adapter(shelf := Shelf())
    shelf.read_back = lambda step, *_: step.effects
    plans = [daemon.propose(put(value=str(number))) for number in range(6)]
    smtp.after_data = "hang"
    for each in plans:
        daemon.begin(each)
    eventually(lambda: smtp.deliveries)
    daemon.inner.stop(0)
    smtp.release.set()
    daemon.stop()
    assert len(smtp.deliveries) == 1
    daemon.start()
    assert ([daemon.get(each, 30)["status"] for each in plans], len(smtp.deliveries)) == (["completed"] * 6, 6)


def test_an_undo_that_was_cut_after_its_first_step_can_be_finished(daemon, mailbox, monkeypatch):
    message = mailbox.add(letter())
    ended = daemon.run(
        step("mail.label", messages=[message], add="flagged"),
        step("mail.move", messages=[message], to_folder="Archive"),
    )
    undo, moving = daemon.undo(ended), daemon.inner.accounts.by_name["mail"].actions["mail.move_back"]
    read_back = moving.read_back
    monkeypatch.setattr(
        moving, "read_back", lambda *given: (daemon.inner.oversight.halt(APPROVER, ""), read_back(*given))[1]
    )
    daemon.begin(undo)
    daemon.tell(daemon.becomes(undo, "held"), "reject")
    assert outcomes(daemon.get(undo, 30)) == ["done", "not_run"]
    daemon.resume()
    assert "Flagged" in str(mailbox.held())
    daemon.approve(daemon.undo(ended))
    assert (mailbox.subjects(), "Flagged" in str(mailbox.held())) == (["Hello"], False)


def refusals(daemon):
    with pytest.raises(Refusal) as refused:
        daemon.start()
    doctor = cli("doctor", "--home", daemon.home)
    assert (doctor.returncode, str(refused.value) in doctor.stdout) == (1, True)
    return str(refused.value)


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_a_key_never_starts_a_second_log(daemon, tmp_path_factory, how):
    plan, backup = daemon.run(send()), tmp_path_factory.mktemp("kept") / "backup"
    cli("backup", backup, "--home", daemon.home)
    daemon.stop()
    database = daemon.home / "foreshow.db"
    database.unlink() if how == "deleted" else database.write_bytes(b"")
    assert "foreshow restore" in refusals(daemon)
    assert cli("restore", backup, "--home", daemon.home).returncode == 0
    assert daemon.start().contents(plan)["Text"].strip() == "The figures."


@pytest.mark.parametrize("store", ["postgres"])
def test_nor_on_an_empty_postgres_though_replicas_may_be_given_a_new_key(configure, postgres):
    daemon = configure()
    (daemon.home / "signing-key.pem").write_bytes(new_private_pem())
    daemon.start().stop()
    (daemon.home / "foreshow.toml").write_text(f'database = "{postgres.new_database()}"')
    assert "has signed a log" in refusals(daemon)


@pytest.mark.parametrize("damage", ["a page", "DELETE FROM log WHERE position = 1", "UPDATE log SET envelope = x'00'"])
def test_a_damaged_database_is_refused(daemon, damage):
    daemon.run(send())
    daemon.halt()
    daemon.resume()
    daemon.stop()
    with closing(sqlite3.connect(path := daemon.home / "foreshow.db")) as database, database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'receipts'").fetchone()
        if damage != "a page":
            database.execute(damage)
    if damage == "a page":
        with path.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    assert "is damaged" in refusals(daemon)
