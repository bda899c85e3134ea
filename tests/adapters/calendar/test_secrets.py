"""Secrets in an event's texts stay from agents, and survive an update that sends their masks back."""

import html
import json

import pytest

from foreshow.contracts.base.canonical import digest
from tests.adapters.mail.test_received_mail import all_that_the_agent_sees
from tests.support.calendars import TOP, Dav, calendar
from tests.support.daemon import codes
from tests.support.outlook import OutlookSide

CALL = "Join https://zoom.example/j/81234567890?pwd=abcDEF123\nPasscode: 771204\nPIN: 550 123 987"
REAL = f"Password: Tr0ub4dor&3 card 4111 1111 1111 1111. Your verification code is 482139\n{CALL}"


@pytest.fixture(params=["radicale", "google_side", "outlook_side"])
def side(request):
    return request.getfixturevalue(request.param)


def test_secrets_are_masked_and_a_mask_that_comes_back_stands_for_its_secret(configure, side):
    daemon = configure(TOP, calendar=side.account).start()
    daemon.run(calendar("create", title="Bank", start="2031-03-04T15:00", end="2031-03-04T16:00", description=REAL))
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-04", end="2031-03-05")
    read, seen = item["description"], json.dumps(item)
    assert (read.count(", masked]"), read.endswith(CALL)) == (3, True)
    for title, text in (("Bank call", read), ("Bank call", f"Bring ID.\n{read}")):
        plan = daemon.run(calendar("update", event=item["id"], title=title, description=text))
        seen += all_that_the_agent_sees(daemon, plan)
    assert not [each for each in ("Tr0ub4dor", "4111 1111", "482139") if each in seen]
    if isinstance(side, Dav):
        held = "".join(side.texts()).replace("\r\n ", "")
    else:
        held = html.unescape(str((side.graph if isinstance(side, OutlookSide) else side.google).calendar.events))
    assert [each in held for each in ("Bring ID", "Tr0ub4dor&3", "482139", "masked")] == [True, True, True, False]
    laundered = calendar("update", event=item["id"], description=read.replace("Password:", "Lunch with"))
    assert daemon.problem(laundered)["code"] == "masked_value"


def test_nothing_in_a_plan_confirms_a_guess_at_a_code(configure, side):
    def door(code, lead=""):
        return calendar("update", event=item["id"], description=f"{lead}Your verification code is {code}")

    daemon = configure(TOP, calendar=side.account).start()
    slot = {"start": "2031-03-04T15:00", "end": "2031-03-04T16:00"}
    booked = daemon.run(calendar("create", title="Bank", description="Your verification code is 482139", **slot))
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-04", end="2031-03-05")
    assert daemon.problem(door(482139)) == daemon.problem(door(111222))
    right, wrong = (daemon.propose(door(each, "New. ")) for each in (482139, 111222))
    assert right["rehearsal"]["would"] == wrong["rehearsal"]["would"]
    assert "secret_replaced" in codes(right) and "secret_replaced" in codes(wrong)
    assert daemon.undo(booked)["rehearsal"]["would"][0]["change"] == "delete"
    assert daemon.problem(calendar("update", event=item["id"], title="Bank"))["code"] == "nothing_to_do"
    body = right["rehearsal"]["planned"][0]["requests"][0]["body"]
    sent = daemon.call("GET", f"/v1/plans/{right['id']}/bodies/{body}", daemon.approver).body
    assert (b"482139" in sent, digest(sent) == body) == (True, False)
    ended = daemon.approve(wrong)
    daemon.run(door(333444))
    daemon.run(door(333444, "New. "))
    assert "code or other secret" in daemon.undo(ended, expect="blocked")["problems"][0]["message"]


def test_a_booking_whose_code_has_been_changed_is_not_undone(configure, side):
    daemon = configure(TOP, calendar=side.account | {"unmasked": True}).start()
    slot = {"start": "2031-03-04T15:00", "end": "2031-03-04T16:00"}
    booked = daemon.run(calendar("create", title="Bank", description="Your verification code is 482139", **slot))
    event = booked["receipt"]["did"][0]["id"]
    changed = daemon.run(calendar("update", event=event, description="Your verification code is 111222"))
    assert changed["receipt"]["did"][0]["summary"].endswith("new description.")
    assert daemon.undo(booked, expect="blocked")["problems"][0]["code"] == "changed_since"
