"""What a step carries over from a stored event stays from the agent, and is shown before it goes to a guest."""

import pytest

from tests.adapters.mail.test_received_mail import all_that_the_agent_sees
from tests.support.calendars import KIM, TOP, calendar, ics, vevent
from tests.support.daemon import codes
from tests.support.mail import OWNER

PAT, CODE = "pat@else.example", "Your verification code is 481516"
LINK = "https://acme.example/reset-password?token=abcdef0123456789abcdef0123481516"
FIRST = ("SUMMARY:Ops", "DTSTART:20310304T140000Z", "DURATION:PT1H")
PEOPLE = (f"ORGANIZER:mailto:{OWNER}", f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{KIM}")
UNREAD = (
    f"URL:{LINK}",
    f"COMMENT:{CODE}",
    f"X-ALT-DESC;FMTTYPE=text/html:<p>{CODE}</p>",
    f"CONFERENCE;VALUE=URI:{LINK}",
)


@pytest.fixture
def side(request):
    return request.getfixturevalue(getattr(request, "param", "radicale"))


@pytest.fixture
def daemon(configure, side, account):
    return configure(TOP, mail=account, calendar=side.account).start()


def seen(daemon, plan):
    return all_that_the_agent_sees(daemon, plan).replace("\r\n ", "")


def put_series(side, *second, first=()):
    second = ("RECURRENCE-ID:20310311T140000Z", "DTSTART:20310311T140000Z", "DURATION:PT1H", *second)
    main = vevent("s", *FIRST, "RRULE:FREQ=WEEKLY;COUNT=3", *PEOPLE, *first)
    side.put("s", ics(main, vevent("s", *second, *PEOPLE)))


def secrets(plan):
    return [each["message"] for each in plan["rehearsal"]["warnings"] if each["code"] == "secret_in_body"]


def test_a_secret_in_any_property_stays_from_the_agent(daemon, side):
    side.put("s", ics(vevent("s", *FIRST, *PEOPLE, *UNREAD)))
    moved = daemon.run(calendar("update", event="s", start="2031-03-05T10:00"))
    body = moved["rehearsal"]["planned"][0]["requests"][0]["body"]
    assert CODE.encode() in daemon.call("GET", f"/v1/plans/{moved['id']}/bodies/{body}", daemon.approver).body
    cancelled = daemon.run(calendar("cancel", event="s"))
    assert ["481516" in seen(daemon, each) for each in (moved, cancelled, daemon.undo(cancelled))] == [False] * 3


def test_an_undo_does_not_show_what_was_added_to_a_private_event(daemon, side):
    event = side.add("Plain", "2031-03-04T15:00")
    hidden = daemon.run(calendar("update", event=event, private=True))
    added = "COMMENT:Clinic\r\nURL:https://f.example/Clinic.pdf\r\nCONFERENCE;VALUE=URI:https://Clinic.example\r\n"
    side.put(event, side.texts()[0].replace("SUMMARY:", f"{added}SUMMARY:"))
    assert "Clinic" not in seen(daemon, daemon.undo(hidden))


def test_the_other_dates_that_a_new_guest_gets_are_shown_and_checked(daemon, side, smtp):
    put_series(side, "SUMMARY:Layoffs", f"DESCRIPTION:{CODE}")
    assert "secret_in_body" not in codes(daemon.propose(calendar("update", event="s", scope="all", location="Hall")))
    one = daemon.propose(calendar("update", event="s", scope="one", occurrence="2031-03-18", add_guests=PAT))
    assert (secrets(one), "Layoffs" in seen(daemon, one)) == ([], False)
    plan = daemon.run(calendar("update", event="s", scope="all", add_guests=PAT))
    (warning,) = secrets(plan)
    assert warning.endswith("in the description of the meeting on Tue 11 Mar 2031.")
    assert "Title: Layoffs\nDescription: Your" in daemon.contents(plan)["Other dates that guests are sent"]
    assert "481516" not in seen(daemon, plan)
    assert [b"Layoffs" in each.data for each in smtp.deliveries if PAT in each.recipients] == [True]


@pytest.mark.parametrize("side", ["xandikos"], indirect=True)
def test_all_that_a_server_may_send_to_a_guest_of_one_date_is_checked(daemon, side):
    put_series(side, "SUMMARY:Layoffs", f"COMMENT:{CODE}")
    plan = daemon.propose(calendar("update", event="s", scope="one", occurrence="2031-03-18", add_guests=PAT))
    assert secrets(plan)[0].endswith("in the comment of the meeting on Tue 11 Mar 2031.")
    assert "Title: Layoffs" in daemon.contents(plan)["Other dates that guests are sent"]
