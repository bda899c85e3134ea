"""Waiting edits to different dates of one series leave each other alone."""

import icalendar
import pytest

from foreshow.adapters.caldav.account import Account
from foreshow.adapters.kit.wire.fence import lifted
from tests.support.calendars import KIM, SAM, calendar, told
from tests.support.daemon import codes
from tests.support.outlook import but_outlook

DATES = [f"2031-03-{day} 09:00" for day in ("04", "11", "18", "25")]
on_radicale = pytest.mark.parametrize("side", ["radicale"], indirect=True)


@pytest.fixture
def event(side):
    return side.add("Standup", "2031-03-04T09:00", rule="FREQ=WEEKLY;COUNT=4", guests={KIM: "needs-action"})


def one(action, event, day, **more):
    return calendar(action, event=event, scope="one", occurrence=f"2031-03-{day}", **more)


def starts(side):
    return [each["start"] for each in side.occurrences()]


@but_outlook
def test_edits_to_different_dates_all_run_and_each_is_undone_alone(daemon, side, event):
    skip, move, rename, skip_too = (
        daemon.propose(each)
        for each in (
            one("cancel", event, "04"),
            one("update", event, "11", start="2031-03-12T04:00", timezone="America/New_York"),
            one("update", event, "18", title="Retro"),
            one("cancel", event, "25"),
        )
    )
    assert "races_with_plan" not in codes(skip_too)
    for plan in (move, skip, rename, skip_too):
        daemon.approve(plan)
    found = [(each["start"], each["title"], each["extras"]) for each in side.occurrences()]
    assert found == [("2031-03-12 09:00", "Standup", True), (DATES[2], "Retro", True)]
    for plan in (move, skip):
        assert "exceptions_lost" not in codes(daemon.approve(daemon.undo(plan)))
    assert (starts(side), side.occurrences()[2]["title"]) == (DATES[:3], "Retro")


def test_edits_to_the_same_date_or_the_whole_series_void_each_other(daemon, side, event):
    first, same = daemon.propose(one("update", event, "11", title="A")), daemon.propose(one("cancel", event, "11"))
    whole = daemon.propose(calendar("update", event=event, scope="all", location="Room 4"))
    other = daemon.propose(one("update", event, "18", title="B"))
    assert "races_with_plan" in codes(same)
    daemon.approve(first)
    daemon.approve(same, "stale")
    daemon.approve(whole, "stale")
    daemon.run(calendar("update", event=event, scope="all", reminders=[1]))
    daemon.approve(other, "stale")
    assert [each["title"] for each in side.occurrences()] == ["Standup", "A", "Standup", "Standup"]


def test_a_plan_of_several_steps_overwrites_nothing_that_came_in_between(daemon, side, event):
    two_dates = daemon.propose(one("cancel", event, "04"), one("update", event, "11", title="A"))
    then_all = [one("update", event, "25", title="C"), calendar("update", event=event, scope="all", location="Hall")]
    daemon.run(one("update", event, "18", title="B"))
    daemon.approve(two_dates)
    assert [each["title"] for each in side.occurrences()] == ["A", "B", "Standup"]
    waiting = daemon.propose(*then_all)
    daemon.run(one("update", event, "18", reminders=[1]))
    daemon.approve(waiting, "stale")
    daemon.run(*then_all)
    assert [each["title"] for each in side.occurrences()] == ["A", "B", "C"]


@pytest.mark.parametrize("side", ["xandikos"], indirect=True)
def test_nobody_is_mailed_whom_the_preview_did_not_name(daemon, side, event):
    waiting = daemon.propose(one("cancel", event, "04"))
    daemon.run(one("update", event, "11", add_guests=SAM))
    assert told(waiting) == [(KIM, "cancellation")]
    daemon.approve(waiting, "stale")


@on_radicale
def test_a_change_just_before_the_write_is_not_overwritten(daemon, side, event, monkeypatch):
    def execute(self, request, wire, usual=Account.execute):
        with lifted():
            side.retitle(event, "Theirs")
        return usual(self, request, wire)

    plan = daemon.propose(one("update", event, "11", title="Ours"))
    monkeypatch.setattr(Account, "execute", execute)
    daemon.approve(plan, "stale")
    assert ({each["title"] for each in side.occurrences()}, side.writes) == ({"Theirs"}, [])


@on_radicale
def test_a_change_during_the_write_is_not_overwritten(daemon, side, event):
    plan = daemon.propose(one("cancel", event, "11"))
    side.on_write(lambda: side.retitle(event, "Theirs"))
    daemon.approve(plan, "failed")
    assert (starts(side), {each["title"] for each in side.occurrences()}) == (DATES, {"Theirs"})


@but_outlook
def test_waiting_undos_outlast_changes_to_other_dates(daemon, side, event):
    done = [one("cancel", event, "04"), one("cancel", event, "11"), one("update", event, "18", title="Retro")]
    undos = [daemon.undo(each) for each in [*map(daemon.run, done)]]
    daemon.run(one("cancel", event, "25"))
    undone = [*map(daemon.approve, undos)]
    assert [(each["start"], each["title"]) for each in side.occurrences()] == [(each, "Standup") for each in DATES[:3]]
    daemon.approve(daemon.undo(undone[1]))
    assert starts(side) == [DATES[0], DATES[2]]


@on_radicale
def test_an_undo_takes_its_date_from_a_line_that_holds_several(daemon, side, event):
    undo = daemon.undo(daemon.run(one("cancel", event, "11")))
    side.put(event, side.texts()[0].replace(":20310311T090000", ":20310318T090000,20310311T090000"))
    daemon.approve(undo)
    assert starts(side) == [DATES[0], DATES[1], DATES[3]]


@pytest.mark.parametrize("side", ["xandikos"], indirect=True)
def test_a_waiting_edit_outranks_the_series_that_the_server_has_sent_since(daemon, side, event):
    waiting = daemon.propose(one("update", event, "25", start="2031-03-25T11:00"))
    for day in ("11", "18"):
        daemon.run(one("cancel", event, day))
    daemon.approve(waiting)
    parts = icalendar.Calendar.from_ical(side.texts()[0]).walk("VEVENT")
    assert {"RECURRENCE-ID" in each: each["SEQUENCE"] for each in parts} == {False: 2, True: 3}
