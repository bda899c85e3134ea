"""An agent knows of a private event only when it is."""

import json
import re

import pytest

from tests.adapters.mail.test_received_mail import all_that_the_agent_sees
from tests.support.calendars import KIM, TOP, Dav, calendar, resources
from tests.support.outlook import OutlookSide

DAY = {"account": "calendar", "start": "2031-03-04", "end": "2031-03-05"}


def private(side, **more):
    event = side.add("Therapy", "2031-03-04T15:00", **more)
    if isinstance(side, Dav):
        text = side.ask("GET", f"{side.path}{event}.ics")
        side.put(
            event, text.replace("SUMMARY:", "CLASS:CONFIDENTIAL\r\nLOCATION:Clinic\r\nDESCRIPTION:Notes\r\nSUMMARY:")
        )
    elif isinstance(side, OutlookSide):
        notes = {"contentType": "text", "content": "Notes"}
        side.graph.calendar.edit(event, sensitivity="private", location={"displayName": "Clinic"}, body=notes)
    else:
        side.google.calendar.edit(event, visibility="private", location="Clinic", description="Notes")
    return event


def leaked(*seen):
    return re.findall(f"Therapy|Clinic|Notes|{KIM}", json.dumps(seen))


def test_reads_and_clashes_show_it_as_busy(daemon, side):
    private(side, guests={KIM: "accepted"})
    (item,) = daemon.read("calendar.list", **DAY)
    plan = daemon.propose(calendar("create", title="Sync", start="2031-03-04T15:00", end="2031-03-04T16:00"))
    assert (item["title"], item["private"], item["busy"]) == ("Busy", True, True)
    assert plan["rehearsal"]["warnings"][0]["message"].startswith("Clashes with a private event on Tue 4 Mar")
    assert leaked(item, all_that_the_agent_sees(daemon, plan)) == []


def test_it_can_be_moved_cancelled_and_put_back_unseen_and_whole(daemon, side, run):
    event = private(side, rule="FREQ=WEEKLY;COUNT=3")
    unscoped = daemon.problem(calendar("cancel", event=event))
    as_read = {"title": "Busy", "location": "", "description": "", "guests": []}
    move = calendar("update", event=event, scope="one", occurrence="2031-03-04", start="2031-03-04T17:00", **as_read)
    moved = run(move)
    assert [(e["title"], e["start"][11:]) for e in side.occurrences()[:2]] == [
        ("Therapy", "17:00"),
        ("Therapy", "15:00"),
    ]
    body = f"/v1/plans/{moved['id']}/bodies/{moved['rehearsal']['planned'][0]['private']}"
    assert b"Therapy; Clinic" in daemon.call("GET", body, daemon.approver).body
    plans = [moved, run(undoing=moved), cancelled := run(calendar("cancel", event=event, scope="all"))]
    plans.append(run(undoing=cancelled))
    assert [(each["title"], each["start"][11:]) for each in side.occurrences()] == [("Therapy", "15:00")] * 3
    assert daemon.read("calendar.list", **DAY)[0]["private"]
    assert leaked(unscoped, *(all_that_the_agent_sees(daemon, each) for each in plans)) == []


def test_a_guess_at_its_words_is_refused_alike_whether_right_or_wrong(daemon, side):
    event = private(side, guests={KIM: "accepted"})
    right, wrong = (daemon.problem(calendar("update", event=event, title=each)) for each in ("Therapy", "Gym"))
    assert (right, right["code"]) == (wrong, "private_event")
    assert daemon.problem(calendar("update", event=event, remove_guests=KIM))["code"] == "private_event"
    plan = daemon.propose(calendar("cancel", event=event), expect="blocked" if side.mails else "awaiting_approval")
    assert leaked(all_that_the_agent_sees(daemon, plan)) == []


@pytest.mark.parametrize("side", ["radicale", "google_side", "outlook_side"], indirect=True)
def test_the_owner_can_lift_the_mask(configure, side):
    event, daemon = private(side), configure(TOP, calendar=side.account | {"unmasked": True}).start()
    assert daemon.read("calendar.list", **DAY)[0]["title"] == "Therapy"
    (effect,) = resources(daemon.run(calendar("update", event=event, description="Bring the form")))
    assert (effect["before"]["description"], effect["after"]["description"]) == ("Notes", "Bring the form")
