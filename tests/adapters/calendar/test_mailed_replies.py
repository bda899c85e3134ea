"""Guests' answers that come by mail."""

import icalendar
import pytest

from tests.support.calendars import KIM, SAM, TOP, calendar, ics, resources, vevent
from tests.support.mail import OWNER, letter

START = "DTSTART:20310304T140000Z"
UNANSWERED = {KIM: "needs-action", SAM: "needs-action"}


@pytest.fixture
def side(request):
    return request.getfixturevalue(getattr(request, "param", "radicale"))


@pytest.fixture
def daemon(configure, side, account):
    return configure(TOP, mail=account, calendar=side.account).start()


@pytest.fixture
def event(side):
    return side.add("Review", "2031-03-04T15:00", rule="FREQ=WEEKLY;COUNT=2", guests=UNANSWERED)


@pytest.fixture
def record(event, mailbox):
    def step(answer, *lines, sender=KIM, guest=KIM, claimed=None):
        people = f"ORGANIZER:mailto:{OWNER}", f"ATTENDEE;PARTSTAT={answer.upper()}:mailto:{guest}"
        file = ics("METHOD:REPLY", vevent(event, *people, *lines)).encode()
        message = mailbox.add(letter(sender, "Re: Review", files=[("reply.ics", file)]))
        return calendar("respond", event=event, message=message, response=claimed or answer)

    return step


def listed(daemon):
    page = daemon.ask("calendar.list", account="calendar", start="2031-03-04").json
    return [[one["response"] for one in each["guests"]] for each in page["items"]], page.get("note", "")


def test_answers_are_unknown_until_they_are_recorded(daemon, side, record, smtp):
    answers, note = listed(daemon)
    assert (answers, "may have answered by mail" in note) == ([["unknown", "unknown"]] * 2, True)
    whole = daemon.run(record("accepted"))
    assert resources(whole)[0]["summary"].endswith(f"records the answer of {KIM} as accepted.")
    one = daemon.run(record("declined", "RECURRENCE-ID:20310311T140000Z"))
    assert [each["guests"][KIM] for each in side.occurrences()] == ["accepted", "declined"]
    assert listed(daemon)[0] == [["accepted", "unknown"], ["declined", "unknown"]]
    assert [each.get("SEQUENCE", 0) for each in icalendar.Calendar.from_ical(side.texts()[0]).walk("VEVENT")] == [0, 0]
    for each in (one, whole):
        daemon.approve(daemon.undo(each))
    assert ([each["guests"][KIM] for each in side.occurrences()], smtp.deliveries) == (["pending"] * 2, [])


def test_only_a_guests_own_present_answer_is_recorded(daemon, event, record):
    def code(*given, **more):
        return daemon.problem(record(*given, **more))["code"]

    assert (
        code("accepted", sender=SAM)
        == code("accepted", sender="x@else.example", guest="x@else.example")
        == "not_a_guest"
    )
    assert code("declined", claimed="accepted") == "bad_params"
    narrowed = record("accepted")
    narrowed["params"] |= {"scope": "one", "occurrence": "2031-03-11"}
    assert daemon.problem(narrowed)["code"] == "bad_params"
    daemon.run(calendar("update", event=event, scope="all", start="2031-03-04T17:00"))
    assert code("accepted", START) == code("accepted", "SEQUENCE:0") == "changed_since"


@pytest.mark.parametrize(("side", "answer"), [("xandikos", "unknown"), ("google_side", "pending")], indirect=["side"])
def test_a_provider_that_invites_keeps_the_answers_itself(daemon, side, record, answer):
    assert listed(daemon)[0] == [[answer, answer]] * 2
    assert daemon.problem(record("accepted", START))["code"] == "unsupported"


def test_an_answer_does_not_count_for_a_new_time(daemon, side):
    event = side.add("Review", "2031-03-04T15:00", rule="FREQ=WEEKLY;COUNT=3", guests={KIM: "accepted"})

    def answers(**given):
        daemon.run(calendar("update", event=event, **given))
        return [each["guests"][KIM] for each in side.occurrences()]

    assert answers(scope="one", occurrence="2031-03-11", location="Hall") == ["accepted"] * 3
    assert answers(scope="one", occurrence="2031-03-18", start="2031-03-18T09:00") == [
        "accepted",
        "accepted",
        "pending",
    ]
    assert answers(scope="all", start="2031-03-04T17:00") == ["pending"] * 3
