"""All-day events as Outlook and Exchange write them: each date as the moment of the author's midnight."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from foreshow.adapters.caldav.writing import Writer
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.edit.target import aim
from foreshow.adapters.calendar.ical import series
from foreshow.adapters.calendar.ical.parsing import Stored, parse
from foreshow.adapters.calendar.params import Target, UpdateParams
from foreshow.adapters.kit import Owner
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.person import Person
from tests.support.calendars import ALL_TIME, BERLIN, OWNER, calendar, ics, vevent
from tests.support.outlook import but_outlook

PERSON = Person(Address(OWNER), (), Owner(BERLIN, ()))
MARK = "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
FIRST = ("DTSTART;VALUE=DATE:20270601", "DTEND;VALUE=DATE:20270602")
WEEKLY = "FREQ=WEEKLY;UNTIL=20270614T220000Z;INTERVAL=1;BYDAY=TU;WKST=MO"
ZONES = "Europe/Berlin Europe/London Asia/Kathmandu Asia/Tokyo Pacific/Auckland UTC America/St_Johns".split()
ZONES += ["America/Los_Angeles", "Pacific/Honolulu"]
DATE_LINE = ["Pacific/Kiritimati", "Pacific/Pago_Pago", "Pacific/Tongatapu"]


def midnight(day, zone):
    return f"{datetime.combine(date(2027, 6, day), time(), ZoneInfo(zone)).astimezone(UTC):%Y%m%dT%H%M%SZ}"


def read(text, owner="Europe/Berlin"):
    return parse(Stored("", text), "1", ZoneInfo(owner))


def days(event):
    found = series.occurrences(event, ALL_TIME, UTC)
    assert all(each.all_day and (each.end - each.start).days == 1 for each in found)
    return [each.start.day for each in found]


def changed(text, **given):
    """The texts that an update writes, or a cancellation if nothing but a target is given."""
    event = read(text)
    if given.keys() <= {"scope", "occurrence"}:
        writes = edits.cancel(event, aim(event, Target(event="e", **given), BERLIN), PERSON)
    else:
        params = UpdateParams(event="e", **given)
        writes = edits.update(event, aim(event, params, BERLIN), params, PERSON, "tail")
    writer = Writer(BERLIN, datetime(2027, 1, 1, tzinfo=UTC), None, True, False)
    return [writer.text(*each) for each in writes]


def dated(text):
    names = ("DTSTART", "DTEND", "RRULE", "EXDATE", "RDATE", "RECURRENCE-ID", "X-MICROSOFT")
    return [line for line in text[text.index("BEGIN:VEVENT") :].splitlines() if line.startswith(names)]


@pytest.mark.parametrize(
    ("author", "owner"),
    [*((a, o) for a in ZONES for o in (a, "Asia/Tokyo", "America/Denver")), *zip(*[DATE_LINE] * 2, strict=True)],
)
def test_every_date_is_the_authors(author, owner):
    def span(day):
        return f"DTSTART:{midnight(day, author)}", f"DTEND:{midnight(day + 1, author)}", MARK

    dates = f"RRULE:FREQ=DAILY;UNTIL={midnight(5, author)}", f"EXDATE:{midnight(2, author)}"
    dates += (f"RDATE:{midnight(10, author)}", f"RDATE;VALUE=PERIOD:{midnight(12, author)}/P1D")
    moved = vevent("e", f"RECURRENCE-ID:{midnight(4, author)}", *span(20))
    for first in (FIRST, span(1), (FIRST[0], span(1)[1])):
        assert days(read(ics(vevent("e", *first, *dates), moved), owner)) == [1, 3, 5, 10, 12, 20]


@pytest.mark.parametrize("author", DATE_LINE)
def test_across_the_date_line_the_rule_tells_which_day_is_meant(author):
    dates = f"RRULE:FREQ=WEEKLY;UNTIL={midnight(22, author)}", f"EXDATE:{midnight(8, author)}"
    assert days(read(ics(vevent("e", *FIRST, *dates)))) == [1, 15, 22]


@pytest.mark.parametrize(
    "until", ["0603", "0603T000000", "0603T235959", "0603T235959Z", "0603T215959Z", "0604T065959Z", "0603T145900Z"]
)
def test_an_end_as_other_programs_write_it_gains_no_day(until):
    assert days(read(ics(vevent("e", *FIRST, f"RRULE:FREQ=DAILY;UNTIL=2027{until}")))) == [1, 2, 3]


def test_a_guests_copy_of_one_day_is_of_that_day():
    event = read(ics(vevent("e", "RECURRENCE-ID:20270531T220000Z", *FIRST)))
    assert (event.main.start, event.exceptions[0].replaces) == (date(2027, 6, 1),) * 2


def test_dates_that_do_not_change_are_not_written_again():
    moved = vevent("e", "RECURRENCE-ID:20270607T220000Z", "DTSTART;VALUE=DATE:20270610")
    text = ics(vevent("e", *FIRST, f"RRULE:{WEEKLY}", "EXDATE:20270531T220000Z"), moved)
    assert dated(changed(text, scope="all", title="New")[0]) == dated(text)


def test_a_series_that_starts_at_a_time_names_its_dates_by_times_until_it_moves():
    zone = "TZID=W. Europe Standard Time"
    first = f"DTSTART;{zone}:20270601T000000", f"DTEND;{zone}:20270602T000000"
    text = ics(vevent("e", *first, MARK, f"RRULE:{WEEKLY}"))
    (skipping,) = changed(text, scope="one", occurrence="2027-06-08")
    assert dated(skipping) == [*dated(text), f"EXDATE;{zone}:20270608T000000"]
    (edited,) = changed(text, scope="one", occurrence="2027-06-08", title="New")
    assert f"RECURRENCE-ID;{zone}:20270608T000000" in dated(edited)
    tail, head = changed(text, scope="following", occurrence="2027-06-15", title="New")
    assert ("UNTIL=20270607T220000Z" in head, days(read(head)), days(read(tail))) == (True, [1, 8], [15])
    assert dated(changed(skipping, scope="all", start="2027-06-02")[0]) == [
        "DTSTART;VALUE=DATE:20270602",
        "DTEND;VALUE=DATE:20270603",
        MARK,
        "RRULE:FREQ=WEEKLY;INTERVAL=1;BYDAY=WE;WKST=MO;UNTIL=20270616",
        "EXDATE;VALUE=DATE:20270609",
    ]
    assert "RECURRENCE-ID;VALUE=DATE:20270609" in changed(edited, scope="all", start="2027-06-02")[0]


def test_the_mark_goes_when_an_event_gets_a_time_and_is_ignored_if_it_stayed():
    assert MARK not in changed(ics(vevent("e", *FIRST, MARK)), start="2027-06-01T09:00", end="2027-06-01T10:00")[0]
    assert not read(ics(vevent("e", "DTSTART:20270601T090000Z", "DURATION:PT1H", MARK))).main.all_day


@pytest.mark.parametrize("side", ["radicale", "xandikos"], indirect=True)
def test_the_last_day_is_listed_and_moves_with_the_rest(run, daemon, side):
    side.put("e", ics(vevent("e", "SUMMARY:Bins", *FIRST, f"RRULE:{WEEKLY}", MARK)))
    listed = daemon.read("calendar.list", account="calendar", start="2027-06-15", end="2027-06-16")
    assert [each["start"] for each in listed] == ["2027-06-15"]
    run(calendar("update", event="e", scope="all", start="2027-06-02"))
    assert [each["start"] for each in side.occurrences()] == ["2027-06-02", "2027-06-09", "2027-06-16"]


@but_outlook
def test_a_rule_that_is_copied_from_outlook_books_the_days_meant(run, side):
    recurrence = [f"RRULE:{WEEKLY}", "EXDATE:20270607T220000Z", "RDATE:20270619T220000Z"]
    run(calendar("create", title="Bins", start="2027-06-01", recurrence=recurrence))
    assert [each["start"] for each in side.occurrences()] == ["2027-06-01", "2027-06-15", "2027-06-20"]


@pytest.mark.parametrize("side", ["google_side"], indirect=True)
def test_google_has_no_last_day_in_such_a_series_so_a_move_adds_none(run, side):
    event = side.add("Bins", "2027-06-01", rule=WEEKLY)
    assert [each["start"] for each in side.occurrences()] == ["2027-06-01", "2027-06-08"]
    run(calendar("update", event=event, scope="all", start="2027-06-02"))
    assert [each["start"] for each in side.occurrences()] == ["2027-06-02", "2027-06-09"]
