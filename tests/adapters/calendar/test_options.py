"""Reminders, optional guests, rooms, private and free events, video links, and times in two zones."""

import json
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import icalendar
import pytest

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.ical.model import Entry
from tests.support.calendars import BERLIN, KIM, SAM, Dav, calendar, resources, told, when
from tests.support.daemon import codes
from tests.support.outlook import OutlookSide, but_outlook

SLOT = {"start": "2031-03-04T15:00", "end": "2031-03-04T16:00"}
ROOM = "room4@acme.example"
OPTIONS = {"optional_guests": [SAM], "rooms": [ROOM], "reminders": [1440, 10], "busy": False, "private": True}
on_google = pytest.mark.parametrize("side", ["google_side"], indirect=True)


def held(side):
    """The options of each event and exception, as the server holds them."""
    if isinstance(side, OutlookSide):
        return [
            {
                "optional_guests": [e["emailAddress"]["address"] for e in each["attendees"] if e["type"] == "optional"],
                "reminders": [each["reminderMinutesBeforeStart"]],
            }
            for each in (event.fields for event in side.graph.calendar.events.values())
        ]
    if isinstance(side, Dav):
        parts = (each for text in side.texts() for each in icalendar.Calendar.from_ical(text).walk("VEVENT"))
        return [
            {
                "optional_guests": [e.email for e in each.attendees if e.params.get("ROLE") == "OPT-PARTICIPANT"],
                "rooms": [e.email for e in each.attendees if e.params.get("CUTYPE") == "ROOM"],
                "reminders": sorted((-e.TRIGGER // timedelta(minutes=1) for e in each.walk("VALARM")), reverse=True),
                "busy": each.get("TRANSP") != "TRANSPARENT",
                "private": each.get("CLASS") == "PRIVATE",
            }
            for each in parts
        ]
    return [
        {
            "optional_guests": [e["email"] for e in each.get("attendees", ()) if e.get("optional")],
            "rooms": [e["email"] for e in each.get("attendees", ()) if e.get("resource")],
            "reminders": sorted((e["minutes"] for e in each["reminders"]["overrides"]), reverse=True),
            "busy": each.get("transparency") != "transparent",
            "private": each.get("visibility") == "private",
        }
        for each in side.google.calendar.events.values()
        if each["status"] != "cancelled"
    ]


def rows(plan):
    return {each["name"]: each["after"] for each in plan["rehearsal"]["planned"][0]["agenda"]["rows"]}


@but_outlook
def test_a_booking_has_its_options_and_is_undone(daemon, side, run):
    done = run(calendar("create", title="Review", guests=[KIM], **SLOT, **OPTIONS))
    assert held(side) == [OPTIONS]
    assert resources(done)[0]["summary"].endswith(
        f"; reminders: 10 minutes before, 1 day before; shown as free; private; {SAM} optional; {ROOM} as the room."
    )
    assert (rows(done)["Guests"], rows(done)["Private"]) == (f"{KIM}, {SAM} (optional), {ROOM} (room)", "Yes")
    assert [each["title"] for each in daemon.read("calendar.list", account="calendar", **SLOT)] == ["Busy"]
    assert daemon.problem(calendar("update", event=resources(done)[0]["id"], private=False))["code"] == "private_event"
    run(undoing=done)
    assert held(side) == []


@but_outlook
def test_options_change_on_a_whole_series_and_are_undone(side, run):
    people, moved = {KIM: "accepted", SAM: "accepted"}, {"2031-03-11T15:00": "2031-03-12T15:00"}
    event = side.add("Review", SLOT["start"], rule="FREQ=WEEKLY;COUNT=3", guests=people, moved=moved)
    before = held(side)
    done = run(calendar("update", event=event, scope="all", **OPTIONS))
    assert held(side) == [OPTIONS, OPTIONS]
    run(undoing=done)
    assert held(side) == before


@but_outlook
def test_one_date_and_the_following_ones_take_options_of_their_own(daemon, side, run):
    event = side.add("Review", SLOT["start"], rule="FREQ=WEEKLY;COUNT=4", free=True)
    one = {"event": event, "scope": "one", "occurrence": "2031-03-11"}
    assert daemon.problem(calendar("update", **one, private=True))["code"] == "unsupported"
    run(calendar("update", **one, clear="reminders"))
    run(calendar("update", event=event, scope="following", occurrence="2031-03-18", busy=True))
    assert sorted((each["busy"], each["reminders"]) for each in held(side)) == [(False, []), (False, [7]), (True, [7])]


def test_an_undo_reveals_nothing_of_a_private_event_that_has_changed(daemon, side, run):
    event = side.add("Review", SLOT["start"])
    done = run(calendar("update", event=event, private=True))
    side.retitle(event, "Dismissal")
    refused = daemon.undo(done, "blocked")
    assert (refused["problems"][0]["code"], "Dismissal" in json.dumps(refused)) == ("changed_since", False)


def test_a_guest_becomes_required_again_and_a_reminder_is_no_news_to_guests(daemon, side, run):
    done = run(calendar("create", title="Review", optional_guests=SAM, reminders=5, **SLOT))
    (item,) = daemon.read("calendar.list", account="calendar", **SLOT)
    event = item["id"]
    assert (item["guests"][0]["optional"], done["receipt"]["did"][0]["id"]) == (True, event)
    assert daemon.problem(calendar("update", event=event, rooms=SAM))["code"] == "bad_params"
    done = run(calendar("update", event=event, reminders=[30]))
    assert (codes(done), told(done, surely=True)) == ([], [])
    run(calendar("update", event=event, add_guests=SAM))
    assert (held(side)[0]["optional_guests"], held(side)[0]["reminders"]) == ([], [30])


def test_making_an_event_busy_finds_its_clashes(daemon, side):
    side.add("Dentist", SLOT["start"])
    event = side.add("Review", SLOT["start"], free=True)
    assert codes(daemon.propose(calendar("update", event=event, busy=True))) == ["schedule_conflict"]


def test_a_correction_drops_an_optional_guest(daemon, side):
    plan = daemon.propose(calendar("create", title="Review", optional_guests=[SAM, "pat@else.example"], **SLOT))
    daemon.approve(daemon.correct(plan, "nobody outside acme.example"))
    assert [*side.occurrences()[0]["guests"]] == [SAM]


@on_google
def test_an_option_that_the_server_drops_is_noticed(side, run, monkeypatch):
    monkeypatch.setattr("foreshow.demo.google.calendar.READ_ONLY", {"reminders"})
    done = run(calendar("create", title="Review", reminders=[10], **SLOT), expect="diverged")
    assert "differs from the preview in: reminders" in done["receipt"]["did"][0]["summary"]


@on_google
def test_a_video_link_is_read_back_and_undone(side, run):
    def link(event):
        return side.google.calendar.events[event]["conferenceData"]["entryPoints"][0]["uri"]

    event = side.add("Review", "2031-03-05T15:00")
    for step in (calendar("create", title="Call", video=True, **SLOT), calendar("update", event=event, video=True)):
        done = run(step)
        (seen,) = done["receipt"]["did"]
        assert (seen["facts"]["join_url"], codes(done)) == (link(seen["id"]), [])
        assert "with a new video link" in resources(done)[0]["summary"]
    run(undoing=done)
    assert "conferenceData" not in side.google.calendar.events[event]


@on_google
def test_a_video_link_that_comes_late_is_waited_for(side, run):
    events, made = side.google.calendar.events, []

    def delay(seen):
        if seen.operation == "calendar.events.get" and (event := events.get(seen.params["eventId"])):
            made.append(event["conferenceData"])
            pending = {"createRequest": {"requestId": "a", "status": {"statusCode": "pending"}}}
            event["conferenceData"] = made[0] if made[1:] else pending

    side.google.intercept = delay
    done = run(calendar("create", title="Call", video=True, **SLOT))
    assert done["receipt"]["did"][0]["facts"]["join_url"] == made[0]["entryPoints"][0]["uri"]


@pytest.mark.parametrize("side", ["radicale"], indirect=True)
def test_what_cannot_be_done_is_refused(daemon):
    assert "makes no video links" in daemon.problem(calendar("create", title="Call", video=True, **SLOT))["message"]
    for bad in ({"reminders": [-5]}, {"reminders": [*range(6)]}, {"rooms": SAM, "optional_guests": SAM}):
        assert daemon.offer(calendar("create", title="Call", **SLOT, **bad)).status == 422


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (ZoneInfo("America/New_York"), " (09:00–10:00 EST in America/New_York)"),
        (ZoneInfo("Pacific/Auckland"), " (Wed 5 Mar 2031, 03:00–04:00 NZDT in Pacific/Auckland)"),
        (timezone(timedelta(hours=-5)), " (09:00–10:00 UTC-05:00)"),
        (ZoneInfo("Europe/Paris"), ""),
    ],
)
def test_a_time_is_worded_in_both_zones(other, said):
    entry = Entry("", when(SLOT["start"]), when(SLOT["end"]))
    assert wording.when(entry, BERLIN, other) == f"Tue 4 Mar 2031, 15:00–16:00 CET{said}"


def test_a_preview_shows_the_zone_that_a_time_was_given_in(daemon, side):
    plan = daemon.propose(calendar("create", title="Call", timezone="America/New_York", **SLOT))
    both = "Tue 4 Mar 2031, 21:00–22:00 CET (15:00–16:00 EST in America/New_York)"
    assert (resources(plan)[0]["summary"], rows(plan)["When"]) == (f"Books “Call” for {both}.", both)
    move = calendar("update", event=side.add("Review", "2031-03-05T15:00"), start="2031-03-05T09:00Z")
    assert resources(daemon.propose(move))[0]["summary"].endswith("10:00–11:00 CET (09:00–10:00 UTC).")
