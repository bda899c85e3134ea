"""What the receipt says when the back end, the disk or a replica fails around an apply."""

import fcntl
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from foreshow.adapters.terraform.apply import Applying
from foreshow.daemon.rehearsal.rehearser import Rehearser
from foreshow.daemon.store.sql import Connection
from tests.adapters.terraform.test_apply import data
from tests.faults.cloud import Cloud
from tests.support import eventually, program
from tests.support.daemon import step


def told(plan):
    return " ".join([plan["receipt"]["steps"][0]["detail"], *(each["summary"] for each in plan["receipt"]["did"])])


class Failing(Cloud):
    fails = None

    def respond(self, verb, target, headers, data):
        is_due = (verb, target.partition("?")[0]) == self.fails
        return (503, {}, b"") if is_due else super().respond(verb, target, headers, data)


@pytest.fixture
def back_end(unstarted):
    with Failing() as server:
        unstarted.write('terraform {\n backend "http" {}\n}\n', "backend.tf")
        pinned = ", ".join(f"{name} = {json.dumps(value)}" for name, value in server.backend.items())
        unstarted.configure(backend=f"{{ {pinned} }}").start()
        yield server


def test_a_lock_that_is_left_behind_is_in_the_receipt(unstarted, back_end):
    back_end.fails = "DELETE", "/lock"
    said = told(unstarted.daemon.approve(unstarted.propose(data("a")), "diverged"))
    assert back_end.lock and "Created terraform_data.a." in said and "force-unlock" in said


def test_what_a_state_that_was_not_saved_lacks_is_in_the_receipt(unstarted, back_end):
    back_end.fails = "POST", "/state"
    said = told(unstarted.daemon.approve(unstarted.propose(data("a")), "diverged"))
    assert "Created terraform_data.a." in said and "do not repeat it" in said and "errored.tfstate" in said


def test_an_error_after_the_last_change_is_in_the_receipt(infra):
    check = 'lifecycle {\n postcondition {\n condition = self.id == ""\n error_message = "It is unhealthy."\n}\n}'
    said = told(infra.daemon.approve(infra.propose(data("a", check)), "diverged"))
    assert "Created terraform_data.a." in said and "It is unhealthy." in said


def applying_by(infra, script, *allowed):
    """Plan with OpenTofu, and run this script for the apply."""
    (wrapper := infra.folder.with_name("tofu")).write_text(
        f'#!/bin/sh\ntofu() {{ {program("tofu")} "$@"; }}\nif [ $1 = apply ]; then\n{script}\nelse tofu "$@"; fi\n'
    )
    wrapper.chmod(0o700)
    return infra.configure(program=str(wrapper), allow=[program("tofu"), *allowed]).start()


def test_a_creation_that_ends_in_an_error_may_have_taken_place(unstarted):
    """A provider whose reply is lost gives these events, and puts nothing in the state."""
    hook = {"resource": {"addr": "terraform_data.a"}, "action": "create"}
    events = [{"type": each, "hook": hook} for each in ("apply_start", "apply_errored")]
    events.append({"type": "diagnostic", "diagnostic": {"severity": "error", "summary": "Timed out"}})
    daemon = applying_by(unstarted, "".join(f"echo '{json.dumps(each)}'\n" for each in events) + "exit 1")
    said = told(daemon.approve(unstarted.propose(data("a")), "failed"))
    assert "whether terraform_data.a came to exist" in said and "before you try it again" in said


@pytest.mark.parametrize(("status", "ending"), [(0, "completed"), (1, "unknown")])
def test_events_that_a_full_disk_has_lost_do_not_mean_that_nothing_was_done(unstarted, status, ending):
    daemon = applying_by(unstarted, f'tofu "$@" | sed -n 1p; printf \'{{"@level":"in\'; exit {status}')
    daemon.approve(unstarted.propose(data("a")), ending)
    assert [*unstarted.state] == ["a"]


@pytest.mark.parametrize(
    ("body", "ending"), [("", "diverged"), ('provisioner "local-exec" {\n command = "true"\n}', "unknown")]
)
def test_a_kill_after_the_last_change_leaves_the_state_in_doubt(unstarted, body, ending):
    daemon = applying_by(unstarted, 'tofu "$@"; exit 137', "terraform_data.a")
    said = told(daemon.approve(unstarted.propose(data("a", body)), ending))
    assert "do not repeat it" in said and "state may lack" in said and "later request" not in said


def test_the_folder_of_an_apply_that_still_runs_outlasts_its_plan(infra, caplog):
    plan = infra.propose(data("a"))
    with (infra.runs[0] / "events").open("w") as events:
        fcntl.flock(events, fcntl.LOCK_EX)  # as the program does
        infra.daemon.tell(plan, "reject")
        eventually(lambda: "was not released" in caplog.text or not infra.runs)
        assert infra.runs
    eventually(lambda: not infra.runs)


@pytest.mark.parametrize("store", ["postgres"])
@pytest.mark.parametrize("before", [(Rehearser, "rehearse"), (Applying, "prepare")], ids=["cleaning up", "planning"])
def test_a_replica_that_wakes_late_leaves_the_saved_plan_of_the_next_alone(unstarted, monkeypatch, caplog, before):
    asleep, woken, real = threading.Event(), threading.Event(), getattr(*before)

    def sleep_once(*arguments):
        if not asleep.is_set():
            asleep.set()
            woken.wait(60)
        return real(*arguments)

    monkeypatch.setattr(*before, sleep_once)
    unstarted.write(data("a"))
    first = unstarted.configure().start()
    second = first.replica()
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        stack.callback(second.stop)
        pool.submit(first.offer, step("terraform.apply", "infra"))
        assert asleep.wait(30)
        first.ledger.database.write(Connection.run, "DELETE FROM replicas")  # its lease lapses
        plan = second.start().becomes(first.plans()[0], "awaiting_approval")
        (saved,) = unstarted.runs
        woken.set()
        eventually(lambda: "lease lapsed" in caplog.text)
        assert unstarted.runs == [saved]
        second.approve(plan)
        eventually(lambda: not unstarted.runs)


@pytest.mark.parametrize("store", ["postgres"])
def test_the_apply_of_a_paused_replica_is_waited_for_and_not_repeated(unstarted):
    runs, go = unstarted.folder / "runs", unstarted.folder / "go"
    command = f"echo run >>{runs}; for _ in $(seq 600); do test -e {go} && break; sleep 0.1; done"
    first = unstarted.configure({"top": 'lease = "2s"'}, allow=["terraform_data.a"]).fork()
    first.begin(plan := unstarted.propose(data("a", f'provisioner "local-exec" {{\n command = "{command}"\n}}')))
    eventually(runs.exists)
    first.signal(signal.SIGSTOP)
    with ExitStack() as stack:
        stack.callback((second := first.replica()).stop)
        second.start()
        eventually(lambda: "still running" in (second.get(plan)["progress"] or ""))
        assert not second.get(plan)["receipt"]
        go.touch()
        assert "Created terraform_data.a." in told(second.becomes(plan, "completed"))
        first.process.send_signal(signal.SIGCONT)
        eventually(lambda: "lease lapsed" in (first.home / "stderr").read_text())
        assert (runs.read_text(), second.get(plan)["status"]) == ("run\n", "completed")
