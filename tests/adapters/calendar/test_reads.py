"""Searching every calendar, join links, free slots, and the waiting plans that bear on a read."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from foreshow.adapters.calendar.actions.availability import gaps
from foreshow.adapters.calendar.ical.join_links import join_link
from foreshow.adapters.calendar.ical.model import Entry
from foreshow.adapters.calendar.params import SlotsParams
from foreshow.adapters.calendar.screen import masked
from tests.support.calendars import BERLIN, KIM, SAM, TOP, Dav, calendar, ics, vevent, when
from tests.support.daemon import step
from tests.support.mail import OWNER
from tests.support.outlook import OutlookSide

DAY = {"start": "2031-03-04", "end": "2031-03-05"}
TIMES = ("DTSTART:20310304T070000Z", "DTEND:20310304T073000Z")
MEET = "https://meet.google.com/abc-defg-hij"


@pytest.fixture(params=["radicale", "google_side", "outlook_side"])
def side(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def home(radicale_server):
    with closing(Dav(radicale_server)) as side:
        yield side


@pytest.fixture
def daemon(configure, side, home):
    return configure(TOP, calendar=side.account, home=home.account).start()


def page(daemon, name, **params):
    answer = daemon.ask(f"calendar.{name}", account="calendar", **params)
    assert answer.status == 200, answer.body
    return answer.json


def slots(found):
    return [f"{each['start'][11:16]}-{each['end'][11:16]}" for each in found["items"]]


def test_a_search_covers_every_calendar_and_says_what_it_left_out(daemon, side, home):
    own = side.add("Budget review", "2031-03-04T15:00", guests={KIM: "accepted"})
    side.add("Lunch", "2031-03-04T12:00", guests={SAM: "accepted"})
    theirs = home.add("Révision du budget", "2031-03-04T09:00")
    home.put("secret", ics(vevent("secret", "SUMMARY:Budget cuts", "CLASS:PRIVATE", *TIMES)))
    home.ask("MKCALENDAR", path := f"/{home.user}/club/")
    home.ask(
        "PUT", f"{path}e.ics", ics(vevent("e", "SUMMARY:Club budget", *TIMES)).encode(), Content_Type="text/calendar"
    )

    def search(**params):
        return [(each["id"], each.get("account")) for each in page(daemon, "search", **DAY, **params)["items"]]

    assert search(title="BUDGET") == [(None, "home"), (theirs, "home"), (own, None)]
    assert (search(title="budget revision"), search(guest="kim@")) == ([(theirs, "home")], [(own, None)])
    assert search(title="budget", guest="sam") == search(title="cuts") == search(title="Busy") == []
    first = page(daemon, "search", **DAY, title="budget", limit=2)
    assert first["note"] == "Searched from Tue 4 Mar 2031 to Tue 4 Mar 2031. Not searched: 1 private event."
    assert search(title="budget", cursor=first["next"]) == [(own, None)]
    daemon.set_policy('[[forbid]]\nname = "Private"\nagents = ["assistant"]\naccounts = ["home"]')
    assert (search(title="budget"), "policy closes" in page(daemon, "search")["note"]) == ([(own, None)], True)
    daemon.set_policy()
    home.close()
    assert "Could not search the calendar home" in page(daemon, "search", title="budget")["note"]


def test_a_page_of_a_search_is_small(daemon, side):
    guests = {f"colleague{number}@acme.example": "accepted" for number in range(30)}
    side.add("Weekly planning meeting", "2031-03-04T09:00", rule="FREQ=WEEKLY", guests=guests)
    answer = daemon.ask("calendar.search", account="calendar", start="2031-03-01", guest="colleague29")
    assert (len(answer.json["items"]), answer.json["items"][0]["more_guests"]) == (20, 27)
    assert len(answer.body) < 8000


def test_an_item_has_its_join_link_unless_it_is_private(daemon, side):
    for name, is_private in (("open", False), ("shut", True)):
        if isinstance(side, Dav):
            lines = [f"CONFERENCE;VALUE=URI:{MEET}", *["CLASS:PRIVATE"] * is_private]
            side.put(name, ics(vevent(name, f"SUMMARY:{name}", *TIMES, *lines)))
        elif isinstance(side, OutlookSide):
            call = {"isOnlineMeeting": True, "onlineMeeting": {"joinUrl": MEET}}
            event = side.add(name, "2031-03-04T08:00")
            side.graph.calendar.edit(event, **call, sensitivity="private" if is_private else "normal")
        else:
            call = {"entryPoints": [{"entryPointType": "video", "uri": MEET}]}
            event = side.add(name, "2031-03-04T08:00")
            side.google.calendar.edit(event, conferenceData=call, visibility="private" if is_private else None)
    found = {each["title"]: each.get("join_url") for each in page(daemon, "list", **DAY)["items"]}
    assert found == {"open": MEET, "Busy": None}


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("Notes: https://acme.example/a. Join (https://acme.zoom.us/j/1?pwd=Ab1).", "https://acme.zoom.us/j/1?pwd=Ab1"),
        (f'<a href="{MEET}?a=1&amp;b=2">Join</a>', f"{MEET}?a=1&b=2"),
        ("https://zoom.us.else.example/j/1 https://notzoom.us/j/1", None),
    ],
)
def test_a_join_link_is_found_in_the_description(text, link):
    assert join_link(Entry("", when("2031-03-04"), when("2031-03-05"), description=text), masked) == link


def test_a_sign_in_link_is_no_join_link():
    call = "https://app.example/reset-password?token=9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    assert join_link(Entry("", when("2031-03-04"), when("2031-03-05"), call=call), masked) is None


def test_free_slots_avoid_everyones_meetings_and_waiting_bookings(daemon, side, home):
    side.add("Review", "2031-03-04T10:00")
    home.add("Dentist", "2031-03-04T11:15")
    home.add("Bins", "2031-03-04T09:00", free=True)
    plan = daemon.propose(calendar("create", title="Sync", start="2031-03-04T13:00", end="2031-03-04T14:00"))
    found = page(daemon, "free_slots", **DAY)
    assert slots(found) == ["09:00-10:00", "12:15-13:00", "14:00-17:00"]
    assert [each["plan"] for each in found["pending"]] == [plan["id"]]
    daemon.tell(plan, "reject")
    is_shared = not isinstance(side, Dav)
    if is_shared:
        server = side.graph if isinstance(side, OutlookSide) else side.google
        server.calendar.busy[KIM] = [(when("2031-03-04T16:00"), when("2031-03-04T18:00"))]
    found = page(daemon, "free_slots", **DAY, people=[KIM, SAM], minutes=90)
    assert slots(found) == ["12:15-16:00" if is_shared else "12:15-17:00"]
    free, unknown = ([OWNER, KIM], [SAM]) if is_shared else ([OWNER], [KIM, SAM])
    assert (found["items"][0]["free"], found["items"][0]["unknown"]) == (free, unknown)
    assert f"Not known whether {SAM} is free." in found["note"]
    assert page(daemon, "free_slots", start="2021-03-04")["items"] == []
    home.close()
    found = page(daemon, "free_slots", **DAY)
    assert (found["items"], "Could not search the calendar home" in found["note"]) == ([], True)
    assert b"such as 09:00-17:00" in daemon.ask("calendar.free_slots", account="calendar", hours="9-5").body


def test_working_hours_follow_the_clocks_and_skip_weekends():
    window = datetime(2031, 3, 28, tzinfo=UTC), datetime(2031, 4, 1, tzinfo=UTC)

    def starts(**params):
        return [f"{start:%d %H:%M}" for start, _ in gaps(SlotsParams(**params), window, [], BERLIN)]

    assert starts() == ["28 08:00", "31 07:00"]
    assert starts(weekends=True, hours="8:30-12") == ["28 07:30", "29 07:30", "30 06:30", "31 06:30"]


def test_pending_lists_the_plans_that_would_change_each_read(daemon, side):
    weekly = side.add("Standup", "2031-03-04T09:00", rule="FREQ=WEEKLY;COUNT=4")
    lunch = side.add("Lunch", "2031-03-04T12:00")
    steps = {
        "rename": calendar("update", event=lunch, title="Budget lunch"),
        "leave": calendar("update", event=lunch, start="2031-04-04T12:00"),
        "evening": calendar("create", title="Film", start="2031-03-04T20:00", end="2031-03-04T22:00"),
        "other date": calendar("cancel", event=weekly, scope="one", occurrence="2031-03-11"),
        "later dates": calendar("update", event=weekly, scope="following", occurrence="2031-03-18", title="Sync"),
        "series": calendar("cancel", event=weekly, scope="all"),
    }
    names = {daemon.propose(step)["id"]: name for name, step in steps.items()}

    def pending(name, **params):
        return [names[each["plan"]] for each in page(daemon, name, **DAY | params)["pending"]]

    assert pending("list") == ["rename", "leave", "evening", "series"]
    assert pending("list", limit=1) == ["series"]
    assert pending("list", start="2031-03-25", end="2031-03-26") == ["later dates", "series"]
    assert (pending("search", title="budget"), pending("search", title="lunch")) == (["rename"], ["rename", "leave"])
    assert (pending("freebusy"), pending("freebusy", people=KIM)) == (["leave", "evening", "series"], [])
    assert pending("free_slots") == ["leave", "series"]


def test_free_slots_avoid_a_booking_that_waits_on_another_account(configure, radicale, home):
    daemon = configure(TOP, calendar=radicale.account, home=home.account).start()
    weekly = {"title": "Board", "start": "2031-03-04T09:00", "end": "2031-03-04T12:00", "recurrence": "FREQ=WEEKLY"}
    plan = daemon.propose(step("calendar.create", "home", **weekly))
    soon = page(daemon, "free_slots", start="2031-03-04", end="2031-03-05")
    assert (soon["items"][0]["start"][11:16], soon["pending"][0]["plan"], "note" in soon) == (
        "12:00",
        plan["id"],
        False,
    )
    summer = page(daemon, "free_slots", start="2033-07-05", end="2033-07-07")
    assert ([each["start"][5:16] for each in summer["items"]], "note" in summer) == (
        ["07-05T12:00", "07-06T09:00"],
        False,
    )


def test_free_slots_follow_a_long_waiting_series_to_its_end(configure, radicale):
    daemon = configure(TOP, calendar=radicale.account).start()
    rule = ["FREQ=DAILY;UNTIL=20330106T235959Z", "EXDATE;TZID=Europe/Berlin:20330105T090000"]
    daemon.propose(
        calendar("create", title="Rounds", start="2031-03-04T09:00", end="2031-03-04T10:00", recurrence=rule)
    )
    found = page(daemon, "free_slots", start="2033-01-04", end="2033-01-08")["items"]
    assert [each["start"][8:13] for each in found] == ["04T10", "05T09", "06T10", "07T09"]
