"""Halting: before the next send, across a restart, and until an approver resumes."""

from datetime import timedelta

from tests.support.daemon import outcomes, send, step
from tests.support.mail import letter


def held(daemon, plan):
    daemon.begin(plan)
    return daemon.becomes(plan, "held")


def test_a_halt_outlives_a_restart_and_only_an_approver_resumes(daemon, smtp):
    assert daemon.cli("halt", "--reason", "Something is off", token=daemon.agent).returncode == 0
    plan = held(daemon, daemon.propose(send()))
    assert (plan["final"], "Something is off" in str(plan)) == (False, False)
    assert "Something is off" not in daemon.cli("halt", token=daemon.agent).stdout
    assert "Something is off" in daemon.cli("status").stdout
    daemon.stop()
    assert (
        daemon.start().cli("resume", token=daemon.agent).returncode,
        "HALTED by assistant" in daemon.cli("status").stdout,
    ) == (1, True)
    assert (daemon.get(plan, 1.5)["status"], smtp.deliveries) == ("held", [])
    daemon.cli("resume")
    assert (daemon.becomes(plan, "completed")["problems"], len(smtp.deliveries)) == ([], 1)


def test_resuming_rechecks(daemon, mailbox, smtp):
    doomed = mailbox.add(letter())
    daemon.halt()
    old = held(daemon, daemon.propose(send()))
    rejected, withdrawn = (held(daemon, daemon.propose(send(subject=each))) for each in "AB")
    assert [
        daemon.tell(rejected, "reject").json["status"],
        daemon.tell(withdrawn, "withdraw", daemon.agent).json["status"],
    ] == ["rejected", "withdrawn"]
    daemon.skew = timedelta(hours=23)
    changed = held(daemon, daemon.propose(step("mail.delete", messages=doomed)))
    mailbox.remove(doomed)
    daemon.skew = timedelta(hours=25)
    daemon.resume()
    assert (daemon.get(changed, 60)["status"], daemon.get(old, 60)["status"], smtp.deliveries) == (
        "stale",
        "expired",
        [],
    )


def test_a_running_plan_pauses_between_steps_and_goes_on_after_a_restart(configure, account, smtp):
    daemon = configure(mail=account | {"imap": None}).start()
    plan, other = (daemon.propose(*(send(subject=f"{name}{number}") for number in range(3))) for name in "AB")
    smtp.on_data = lambda _: daemon.halt()
    held(daemon, plan)
    daemon.stop()
    smtp.on_data = lambda _: None
    assert len(smtp.deliveries) == 1
    daemon.start().resume()
    assert (outcomes(daemon.becomes(plan, "completed")), len(smtp.deliveries)) == (["done"] * 3, 3)

    smtp.on_data = lambda _: daemon.halt()
    assert daemon.tell(held(daemon, other), "withdraw", daemon.agent).status == 409
    daemon.tell(other, "reject")
    assert (outcomes(daemon.becomes(other, "stopped")), len(smtp.deliveries)) == (["done", "not_run", "not_run"], 4)


def test_within_a_step_it_ends_the_plan_and_is_no_incident(daemon, smtp, mailbox):
    smtp.on_data = lambda _: daemon.halt()
    ended = daemon.run(send(subject="A"), send(subject="B"), expect="diverged")
    assert "is halted" in ended["receipt"]["steps"][0]["detail"]
    assert (len(smtp.deliveries), mailbox.subjects("Sent"), daemon.status()["open_incidents"]) == (1, [], [])
