"""An answer to a mailed invitation is for what the mail invites to."""

import pytest

from tests.adapters.calendar.test_mailing import PAT, UID, received
from tests.adapters.mail.test_received_mail import move
from tests.support.calendars import TOP, calendar, ics, vevent
from tests.support.mail import OWNER, letter

WEEKLY = "RRULE:FREQ=WEEKLY;COUNT=3"
on_both = pytest.mark.parametrize("side", ["radicale", "google_side"], indirect=True)


@pytest.fixture
def side(request):
    return request.getfixturevalue(getattr(request, "param", "radicale"))


@pytest.fixture
def daemon(configure, side, account):
    return configure(TOP, mail=account, calendar=side.account).start()


@pytest.fixture
def answer(mailbox):
    """Put an invitation into the mailbox, and return the step that answers it."""

    def step(*more, uid=UID, day=None, sequence=3, organizer=PAT, response="accepted", **params):
        start = f"203103{day or '04'}T140000Z"
        lines = [f"SEQUENCE:{sequence}", f"DTSTART:{start}", *([f"RECURRENCE-ID:{start}"] if day else []), *more]
        people = f"ORGANIZER:mailto:{organizer}", f"ATTENDEE;RSVP=TRUE:mailto:{OWNER}"
        text = ics("METHOD:REQUEST", vevent(uid, "SUMMARY:Kick-off", "DURATION:PT1H", *lines, *people))
        message = mailbox.add(letter(PAT, "Invitation", files=[("invite.ics", text.encode())]))
        return calendar("respond", event=uid, response=response, message=message, **params)

    return step


def replies(side):
    return [each["guests"][OWNER] for each in side.occurrences()]


def test_only_the_mailbox_that_holds_the_invitation_is_needed_to_see_its_answer(configure, side, account, answer):
    down = account | {"address": "other@acme.example", "password": '{ file = "wrong" }'}
    (configure.daemon.home / "wrong").write_text("wrong")
    daemon = configure(TOP, mail=account, down=down, calendar=side.account).start()
    make, plan = daemon.inner.access.create_token, daemon.propose(answer(notify="none"))
    lee, sam = make("Lee", "approver", ["calendar", "mail"]), make("Sam", "approver", ["calendar", "down"])
    daemon.approve(plan, token=lee)
    assert [daemon.call("GET", f"/v1/plans/{plan['id']}", each).status for each in (lee, sam)] == [200, 404]


def test_a_mail_about_a_date_that_the_calendar_lacks_answers_no_other(daemon, side, answer):
    daemon.run(answer(day="04"))
    assert "not the date that the message" in daemon.problem(answer(day="11", response="declined"))["message"]
    assert "other dates" in daemon.problem(answer(WEEKLY, scope="all", response="declined"))["message"]
    daemon.run(answer(day="04", response="declined"))
    assert replies(side) == ["declined"]


@on_both
def test_a_mail_about_one_date_answers_only_that_date(daemon, side, answer):
    daemon.run(answer(WEEKLY))
    for wider in ({"scope": "all"}, {"scope": "one", "occurrence": "2031-03-18"}):
        assert "only to Tue 11 Mar" in daemon.problem(answer(day="11", response="declined", **wider))["message"]
    daemon.run(answer(day="11", response="declined"))
    assert replies(side) == ["accepted", "declined", "accepted"]


@on_both
def test_another_version_than_the_calendars_is_not_answered(daemon, side, answer):
    daemon.run(answer(WEEKLY, response="tentative"))
    others = {
        "other dates": answer("RRULE:FREQ=DAILY;COUNT=4", scope="all"),
        "leaves out": answer(WEEKLY, "EXDATE:20310311T140000Z", scope="all"),
        "newer version": answer(WEEKLY, sequence=5, scope="all"),
        "another location": answer(WEEKLY, "LOCATION:Paris", scope="all"),
        "or organizer": answer(WEEKLY, organizer="mallory@else.example", scope="all"),
    }
    assert [said for said, step in others.items() if said not in daemon.problem(step)["message"]] == []
    daemon.run(answer(WEEKLY, scope="all"))
    assert replies(side) == ["accepted"] * 3


@pytest.mark.parametrize("side", ["radicale", "xandikos"], indirect=True)
def test_any_uid_can_be_answered_and_found_again(daemon, side, answer, smtp):
    uids = ["Zm9v/YmFy+cQ==@else.example", "a b?#%41é", "x" * 290, "..", ".hidden"]
    for uid in uids:
        daemon.run(answer(uid=uid))
    assert [sent["UID"] for _, _, (sent,) in received(smtp.deliveries)] == uids
    daemon.run(calendar("respond", event=uids[0], response="declined"))
    assert sorted(replies(side)) == [*["accepted"] * 4, "declined"]


@pytest.mark.parametrize(("folder", "outcome"), [("Archive", "completed"), ("Trash", "stale")])
def test_a_waiting_answer_follows_its_mail_but_not_to_the_trash(daemon, answer, mailbox, smtp, folder, outcome):
    plan = daemon.propose(step := answer())
    move(mailbox, step["params"]["message"], folder)
    assert (daemon.offer(step).json["status"] == "blocked") == (outcome == "stale")
    daemon.stop()
    daemon.start()
    daemon.approve(plan, outcome)
    assert [each.recipients for each in smtp.deliveries] == [[PAT]] * (outcome == "completed")
