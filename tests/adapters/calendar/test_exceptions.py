"""What becomes of a series' skipped, moved and edited meetings, on every back end."""

import re

import pytest

from tests.support.calendars import KIM, LEE, OWNER, ZoneInfo, calendar, ics, resources, told, vevent
from tests.support.daemon import codes
from tests.support.outlook import but_outlook

WEEKLY = {"start": "2031-03-03T10:00", "rule": "FREQ=WEEKLY;COUNT=4"}
MONTHLY = {"start": "2031-01-14T10:00", "rule": "FREQ=MONTHLY;BYDAY=2TU;COUNT=3"}


def starts(side):
    return [each["start"].removeprefix("2031-") for each in side.occurrences()]


@pytest.mark.parametrize("scope", ["following", "all"])
def test_the_meeting_that_is_named_gets_the_new_time_though_it_had_its_own(run, side, scope):
    event = side.add("Review", **WEEKLY, moved={"2031-03-17T10:00": "2031-03-17T14:00"})
    run(calendar("update", event=event, scope=scope, occurrence="2031-03-17", start="2031-03-17T16:00"))
    assert starts(side)[2:] == ["03-17 16:00", "03-24 16:00"]


def test_a_new_end_for_a_moved_meeting_gives_the_series_its_length(run, side):
    event = side.add("Review", **WEEKLY, moved={"2031-03-17T10:00": "2031-03-18T14:00"})
    run(calendar("update", event=event, scope="following", occurrence="2031-03-18", end="2031-03-18T16:00"))
    assert [each["end"] for each in side.occurrences()][2:] == ["2031-03-18 16:00", "2031-03-24 12:00"]


@pytest.mark.parametrize(
    ("series", "start", "expected"),
    [
        (MONTHLY | {"skipped": ["2031-02-11T10:00"]}, "2031-01-09T10:00", ["01-09 10:00", "03-13 10:00"]),
        (
            MONTHLY | {"rule": "FREQ=MONTHLY;BYDAY=2TU;UNTIL=20310331T000000Z"},
            "2031-01-10T10:00",
            ["01-10 10:00", "02-14 10:00", "03-14 10:00"],
        ),
        (
            {
                "start": "2031-03-03T22:00",
                "rule": "FREQ=DAILY;COUNT=3",
                "skipped": ["2031-03-04T22:00"],
                "zone": ZoneInfo("Asia/Tokyo"),
            },
            "2031-03-03T17:00",
            ["03-03 17:00", "03-05 17:00"],
        ),
        (
            WEEKLY | {"skipped": ["2031-03-10T10:00", "2031-03-24T10:00"]},
            "2031-03-10T10:00",
            ["03-10 10:00", "03-17 10:00", "03-31 10:00"],
        ),
    ],
)
def test_a_series_that_moves_neither_regains_nor_loses_a_meeting(run, side, series, start, expected):
    run(calendar("update", event=side.add("Review", **series), scope="all", start=start))
    assert starts(side) == expected


def test_a_move_that_the_rule_cannot_follow_is_blocked(daemon, side):
    move = {"scope": "all", "occurrence": "2031-03-11", "start": "2031-03-14T10:00"}
    assert (
        "does not bring it"
        in daemon.problem(calendar("update", event=side.add("Review", **MONTHLY), **move))["message"]
    )


@pytest.mark.parametrize("side", ["radicale", "xandikos"], indirect=True)
def test_going_to_whole_days_renames_the_exceptions(run, side):
    event = side.add("Review", **WEEKLY, skipped=["2031-03-10T10:00"], moved={"2031-03-17T10:00": "2031-03-17T14:00"})
    run(calendar("update", event=event, scope="all", start="2031-03-03", end="2031-03-04"))
    named = re.findall(r"(?m)^(?:EXDATE|RECURRENCE-ID)(.*)\r", side.texts()[0])
    assert sorted(named) == [";VALUE=DATE:20310310", ";VALUE=DATE:20310317"]


@pytest.mark.parametrize("to", ["2031-03-13", "2031-02-25"])
def test_a_meeting_that_was_moved_off_its_rule_is_a_clash(daemon, side, to):
    side.add("Review", **WEEKLY, moved={"2031-03-10T10:00": f"{to}T10:00"})
    for _ in range(8):  # Xandikos builds an index after a few queries
        assert len(daemon.read("calendar.list", account="calendar", start=to, end=to)) == 1
    assert codes(daemon.propose(calendar("create", title="Lunch", start=f"{to}T10:00", end=f"{to}T11:00"))) == [
        "schedule_conflict"
    ]


@but_outlook
def test_a_meeting_that_is_moved_exactly_onto_the_next_clashes(daemon, side):
    move = {"scope": "one", "occurrence": "2031-03-10", "start": "2031-03-17T10:00"}
    assert codes(daemon.propose(calendar("update", event=side.add("Review", **WEEKLY), **move))) == [
        "schedule_conflict"
    ]


@pytest.mark.parametrize("dates", ["EXDATE:20310303T100000", "EXDATE:20310303T110000"])
def test_a_skip_that_leaves_nothing_or_skips_nothing_is_blocked(daemon, dates):
    lunch = {"title": "Lunch", "start": "2031-03-03T10:00", "end": "2031-03-03T11:00"}
    assert (
        daemon.problem(calendar("create", **lunch, recurrence=["FREQ=WEEKLY;COUNT=1", dates]))["code"] == "bad_params"
    )


def test_half_a_split_says_that_dates_are_doubled(run, side):
    event, answers = side.add("Review", **WEEKLY), iter([None, 403])
    side.on_write(lambda: next(answers))
    ended = run(
        calendar("update", event=event, scope="following", occurrence="2031-03-17", title="New"), expect="diverged"
    )
    assert "doubled" in ended["receipt"]["did"][0]["summary"]


@pytest.mark.parametrize("side", ["google_side"], indirect=True)
class TestGoogleWritesExceptionsAgain:
    @pytest.fixture
    def move(self, side):
        moved = {"2031-03-17T10:00": "2031-03-18T14:00"}
        event = side.add("Review", **WEEKLY, guests={KIM: "accepted"}, moved=moved)
        side.google.calendar.edit(f"{event}_20310317T090000Z", attendees=[{"email": LEE}])
        return calendar("update", event=event, scope="all", start="2031-03-03T11:00")

    def test_the_mail_about_them_is_previewed(self, run, move):
        assert {(KIM, "cancellation"), (LEE, "invitation")} <= set(told(run(move)))

    @pytest.mark.parametrize("answers", [[None, 403], ["lose"]])
    def test_one_that_was_lost_is_not_a_success(self, run, side, move, answers):
        side.on_write(lambda: answers.pop(0))
        assert "exceptions" in run(move, expect="diverged")["receipt"]["did"][0]["summary"]


@pytest.mark.parametrize("side", ["google_side"], indirect=True)
def test_guests_whom_google_hides_are_neither_dropped_nor_forgotten(daemon, side):
    event = side.add("Review", **WEEKLY, guests={KIM: "accepted"})
    side.google.calendar.edit(event, attendeesOmitted=True)
    split = calendar("update", event=event, scope="following", occurrence="2031-03-17", title="New")
    assert "only some of its guests" in daemon.problem(split)["message"]
    would = daemon.propose(calendar("cancel", event=event, scope="all"))["rehearsal"]["would"]
    assert [each["may_hide"] for each in would if each["kind"] == "unknown"] == [["message"]]


@pytest.mark.parametrize("side", ["xandikos"], indirect=True)
def test_mail_is_not_promised_where_the_server_may_not_know_the_organizer(run, side):
    people = [f"ORGANIZER:MAILTO:{OWNER.title()}", f"ATTENDEE:mailto:{KIM}"]
    side.put("odd", ics(vevent("odd", "DTSTART:20310303T100000Z", *people)))
    plan = run(calendar("cancel", event="odd"))
    assert (told(plan), told(plan, surely=True)) == ([(KIM, "cancellation")], [])


@pytest.mark.parametrize("side", ["xandikos"], indirect=True)
def test_a_guest_of_one_date_may_be_sent_the_series(daemon, side):
    invite = calendar(
        "update", event=side.add("Review", **WEEKLY), scope="one", occurrence="2031-03-10", add_guests=LEE
    )
    assert "series_disclosed" in codes(daemon.propose(invite))


@pytest.mark.parametrize("side", ["radicale"], indirect=True)
def test_a_series_with_no_zone_ends_with_none_and_an_old_map_pin_goes(run, side):
    side.put(
        "odd",
        ics(vevent("odd", "DTSTART:20310303T100000", "DURATION:PT1H", "RRULE:FREQ=WEEKLY", "LOCATION:A", "GEO:1;2")),
    )
    plan = run(calendar("update", event="odd", scope="following", occurrence="2031-03-17", location="B"))
    earlier, later = sorted(side.texts(), key=lambda text: "LOCATION:B" in text)
    assert "UNTIL=20310310T100000\r" in earlier and "GEO" in earlier and "GEO" not in later
    assert resources(plan)[0]["summary"].startswith("Changes")


@pytest.mark.parametrize("side", ["radicale"], indirect=True)
def test_a_description_is_checked_as_html(daemon):
    html = '<a href="https://evil.example">https://acme.example</a><span style="display:none">hid</span>'
    plan = daemon.propose(calendar("create", title="Lunch", start="2031-03-03", description=html))
    assert codes(plan) == ["hidden_text", "misleading_link"]
