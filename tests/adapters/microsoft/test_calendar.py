"""What is particular to Outlook's calendar."""

import os
from datetime import date, datetime
from itertools import islice
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from foreshow.adapters.calendar.ical import rrules
from foreshow.adapters.kit import Blocked
from foreshow.adapters.microsoft import zones
from foreshow.adapters.microsoft.calendar import events
from foreshow.adapters.microsoft.calendar.recurrence import recurrence_of, rule_of
from foreshow.demo.microsoft.events import Event
from foreshow.demo.microsoft.odata import recipient
from tests.support import csdl
from tests.support.calendars import BERLIN, KIM, LEE, OWNER, SAM, TOP, calendar, ics, resources, told, vevent, when
from tests.support.daemon import codes
from tests.support.mail import letter

LUNCH = {"title": "Lunch", "start": "2031-03-17T11:00", "end": "2031-03-17T12:00"}
GUESTS = {KIM: "accepted", SAM: "accepted"}


def days_of(recurrence):
    return [*islice(Event("", "", {"recurrence": recurrence}).days(date(2045, 1, 1)), 12)]


@pytest.mark.parametrize(
    ("rule", "start"),
    [
        ("FREQ=DAILY;INTERVAL=3;COUNT=5", "2031-03-17"),
        ("FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR", "2031-03-17"),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,MO", "2031-03-17"),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,MO;WKST=SU", "2031-03-17"),
        ("FREQ=WEEKLY;UNTIL=20310331T065959Z", "2031-03-17"),
        ("FREQ=MONTHLY;INTERVAL=2", "2031-03-17"),
        ("FREQ=MONTHLY;BYMONTHDAY=-1", "2031-04-30"),
        ("FREQ=MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1", "2031-04-30"),
        ("FREQ=MONTHLY;BYDAY=3MO", "2031-03-17"),
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "2031-03-31"),
        ("FREQ=YEARLY", "2031-03-31"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=-1", "2031-02-28"),
        ("FREQ=YEARLY;BYMONTH=3;BYDAY=-1MO", "2031-03-31"),
    ],
)
def test_a_rule_keeps_its_dates_both_ways(rule, start):
    first = when(f"{start}T09:00")
    recurrence = recurrence_of(rule, first, "W. Europe Standard Time")
    expected = [each.date() for each in islice(rrulestr(rule, dtstart=first), 12)]
    assert days_of(recurrence) == expected
    assert [each.date() for each in islice(rrules.starts(rule_of(recurrence, first), first), 12)] == expected


@pytest.mark.parametrize(
    ("rule", "start"),
    [
        ("FREQ=MONTHLY", "2031-03-31"),
        ("FREQ=YEARLY", "2032-02-29"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,15", "2031-03-01"),
        ("FREQ=MONTHLY;BYMONTHDAY=-2", "2031-03-30"),
        ("FREQ=MONTHLY;BYDAY=1MO,3MO", "2031-03-17"),
        ("FREQ=MONTHLY;BYDAY=5MO", "2031-03-31"),
        ("FREQ=MONTHLY;BYDAY=MO", "2031-03-17"),
        ("FREQ=MONTHLY;BYDAY=TH,FR;BYSETPOS=2", "2031-03-07"),
        ("FREQ=DAILY;INTERVAL=2;BYDAY=MO,TU", "2031-03-17"),
        ("FREQ=DAILY;BYMONTH=1,2,3,4,5,6,7,8,9,10,11", "2031-01-01"),
        ("FREQ=YEARLY;BYDAY=11MO", "2031-03-17"),
        ("FREQ=YEARLY;BYWEEKNO=12;BYDAY=MO", "2031-03-17"),
    ],
)
def test_a_rule_that_no_pattern_gives_is_refused(rule, start):
    with pytest.raises(Blocked, match="no pattern with exactly the dates"):
        recurrence_of(rule, when(f"{start}T09:00"), "UTC")


def test_windows_zones_map_both_ways():
    zurich, name = ZoneInfo("Europe/Zurich"), "W. Europe Standard Time"
    assert zones.written(datetime(2031, 3, 17, 9, tzinfo=zurich), BERLIN)["timeZone"] == name
    assert [str(zones.zone_named(name, each)) for each in (zurich, ZoneInfo("Asia/Tokyo"))] == [
        str(zurich),
        str(BERLIN),
    ]
    assert zones.zone_named("tzone://Microsoft/Custom", BERLIN) is None
    twice = datetime(2031, 10, 26, 2, 30, tzinfo=BERLIN, fold=1)
    assert zones.written(twice, BERLIN) == {"dateTime": "2031-10-26T01:30:00", "timeZone": "UTC"}


def test_what_outlook_cannot_do_is_refused_with_nothing_written(daemon, side):
    series = {"event": side.add("Review", "2031-03-17T09:00", rule="FREQ=WEEKLY;COUNT=4", guests=GUESTS)}
    one = series | {"scope": "one", "occurrence": "2031-03-24"}
    for action, params, field in (
        ("create", LUNCH | {"guests": [KIM], "notify": "none"}, "notify"),
        ("update", one | {"title": "New", "notify": "none"}, "notify"),
        ("cancel", one | {"notify": "none"}, "notify"),
        ("update", one | {"start": "2031-03-31T08:00"}, "start"),
        ("update", one | {"start": "2031-03-17T18:00"}, "start"),
        ("create", LUNCH | {"recurrence": ["FREQ=WEEKLY", "RDATE:20310318T110000"]}, "recurrence"),
        ("create", LUNCH | {"reminders": [5, 10]}, "reminders"),
        ("create", LUNCH | {"color": "red"}, "color"),
        ("create", LUNCH | {"attachments": "https://docs.example/a"}, "attachments"),
        ("create", LUNCH | {"kind": "focus_time"}, "kind"),
    ):
        problem = daemon.problem(calendar(action, **params))
        assert (problem["code"], problem["about"]) == ("unsupported", [field])
    assert resources(daemon.propose(calendar("cancel", **one)))[0]["reversibility"] == "irreversible"
    assert side.writes == []


def test_silence_is_kept_where_outlook_can_keep_it(daemon, side):
    own = side.add("Review", "2031-03-18T09:00", guests=GUESTS)
    theirs = side.add("Party", "2031-03-19T09:00", guests={OWNER: "needs-action"}, organizer=KIM)
    ended = daemon.run(
        calendar("create", **LUNCH, notify="none"),
        calendar("update", event=own, reminders=30, notify="none"),
        calendar("respond", event=theirs, response="accepted", notify="none"),
    )
    assert (told(ended), side.deliveries, len(side.writes)) == ([], [], 3)


def test_removing_a_guest_may_mail_all_only_beside_a_list(daemon, graph, side):
    graph.directory.lists["london@acme.example"] = [SAM, LEE]
    plain = side.add("Plan", "2031-03-17T09:00", guests=GUESTS)
    listed = side.add("Plan", "2031-03-18T09:00", guests=GUESTS | {"london@acme.example": "accepted"})
    for event, mailed in ((plain, {SAM}), (listed, {KIM, SAM, LEE, "london@acme.example"})):
        ended = daemon.run(calendar("update", event=event, remove_guests=SAM))
        assert {address for address, _ in told(ended)} == {*side.deliveries[-1].recipients} == mailed


def test_the_guest_of_one_date_is_told_when_the_series_is_cancelled(daemon, graph, side):
    event = side.add("Review", "2031-03-17T09:00", rule="FREQ=WEEKLY;COUNT=4")
    graph.calendar.events[event].exceptions[date(2031, 3, 31)] = {"attendees": [recipient(LEE) | {"type": "required"}]}
    for scope in ({"scope": "all"}, *({"scope": "following", "occurrence": e} for e in ("2031-03-24", "2031-04-07"))):
        assert daemon.problem(calendar("cancel", event=event, notify="none", **scope))["about"] == ["notify"]
    ended = daemon.run(calendar("cancel", event=event, scope="all"))
    assert (told(ended, surely=True), side.deliveries[0].recipients) == ([(LEE, "cancellation")], [LEE])


def test_an_organizer_who_wants_no_replies_gets_none(daemon, graph, side):
    event = side.add("Town hall", "2031-03-19T09:00", guests={OWNER: "needs-action"}, organizer=KIM)
    graph.calendar.edit(event, responseRequested=False)
    ended = daemon.run(calendar("respond", event=event, response="accepted"))
    assert (told(ended), side.deliveries, codes(ended)) == ([], [], ["nobody_told"])


def test_a_calendar_with_no_grant_for_mail(configure, microsoft_account, graph, side, monkeypatch):
    monkeypatch.setenv("NARROW", graph.login.grant(["User.Read", "Calendars.ReadWrite"]))
    narrow = microsoft_account | {"refresh_token": '{ env = "NARROW" }'}
    daemon = configure(TOP, calendar=narrow, mail=microsoft_account).start()
    event = side.add("Review", "2031-03-18T09:00", guests={KIM: "accepted"})
    ended = daemon.run(calendar("cancel", event=event, note="Sorry."))
    assert [b"Sorry." in each.data for each in side.deliveries] == [False, True]
    assert any(f"{KIM} may be a group" in each["summary"] for each in ended["rehearsal"]["would"])


def test_links_and_places_survive_an_addition_and_come_back_with_an_undo(daemon, graph, side):
    event = side.add("Review", "2031-03-18T09:00")
    html = '<html><body><b>Read</b> <a href="https://docs.example/a">this</a><img src="cid:1"></body></html>'
    fields = {"body": {"contentType": "html", "content": html}, "location": {"displayName": "Oak; Elm"}}
    fields["locations"] = [{"displayName": "Oak", "address": {"city": "Bonn"}}, {"displayName": "Elm"}]
    graph.calendar.edit(event, **fields)
    held = graph.calendar.events[event]
    replaced = daemon.run(calendar("update", event=event, description="New", location="Ash"))
    daemon.approve(daemon.undo(replaced))
    assert (codes(replaced), {name: held.fields[name] for name in fields}) == (["links_lost"], fields)
    added = daemon.run(calendar("update", event=event, description="First.\nRead this\n\nAnd more."))
    assert (codes(added), "docs.example/a" in held.fields["body"]["content"]) == ([], True)


def test_an_edit_keeps_the_teams_link_and_so_does_its_undo(daemon, graph):
    booked = daemon.run(calendar("create", **LUNCH, guests=[KIM], video=True, description="Agenda"))
    (event,) = graph.calendar.events.values()
    link = event.fields["onlineMeeting"]["joinUrl"]
    assert (booked["receipt"]["did"][0]["id"], booked["receipt"]["did"][0]["facts"]["join_url"]) == (event.id, link)
    edited = daemon.run(calendar("update", event=event.id, description="New <agenda>"))
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-17")
    assert (item["description"], item["join_url"]) == ("New <agenda>", link)
    daemon.approve(daemon.undo(edited))
    assert ("Agenda" in event.fields["body"]["content"], event.fields["body"]["content"].count(link)) == (True, 1)


def test_a_lost_reply_to_a_creation_is_settled_by_its_transaction_id_and_can_be_undone(daemon, graph, side):
    side.add("Lunch", "2031-03-17T11:00", rule="FREQ=WEEKLY;COUNT=3")
    faults = iter(["lose"])
    side.on_write(lambda: next(faults, None))
    moved = {"event": {"from_step": "step1", "field": "id"}, "scope": "one", "occurrence": "2031-03-24"}
    ended = daemon.run(
        calendar("create", **LUNCH, recurrence="FREQ=WEEKLY;COUNT=3"), calendar("update", **moved, title="Brunch")
    )
    twin, made = graph.calendar.events
    assert (ended["receipt"]["did"][0]["id"], len(side.writes)) == (made, 2)
    daemon.approve(daemon.undo(ended))
    assert [*graph.calendar.events] == [twin]


def test_what_is_declined_leaves_the_calendar_as_the_preview_warns(daemon, side):
    event = side.add("Party", "2031-03-17T09:00", rule="FREQ=WEEKLY;COUNT=3", guests={OWNER: "accepted"}, organizer=KIM)
    for scope, left in (({"scope": "one", "occurrence": "2031-03-24"}, 2), ({"scope": "all"}, 0)):
        ended = daemon.run(calendar("respond", event=event, response="declined", **scope))
        assert (codes(ended), len(side.occurrences())) == (["leaves_calendar"], left)
        assert daemon.tell(ended, "undo").status == 409


def test_a_mailed_invitation_is_answered_in_the_calendar_with_a_note_by_mail(daemon, graph, side):
    event = graph.calendar.events[
        side.add("Party", "2031-03-17T09:00", guests={"all@acme.example": "none"}, organizer=KIM)
    ]
    event.uid, event.fields["responseStatus"] = events.global_id("party@else.example"), {"response": "notResponded"}
    lines = ["DTSTART:20310317T080000Z", "DTEND:20310317T090000Z", "SEQUENCE:2", f"ORGANIZER:mailto:{KIM}"]
    text = ics("METHOD:REQUEST", vevent("party@else.example", *lines, f"ATTENDEE:mailto:{OWNER}"))
    message = graph.mail.add(letter(files=[("invite.ics", text.encode())]))
    daemon.run(calendar("respond", event="party@else.example", message=message, response="accepted", note="Gladly."))
    assert [(each.recipients, b"Gladly." in each.data) for each in side.deliveries] == [([KIM], False), ([KIM], True)]
    assert event.fields["responseStatus"] == {"response": "accepted"}


def test_colleagues_and_the_owners_other_calendars_are_searched_for_clashes(daemon, graph, side):
    graph.calendar.busy[KIM] = [(when("2031-03-17T11:30"), when("2031-03-17T13:00"))]
    for name, owner in (("Family", OWNER), ("Sam's", SAM)):
        place = graph.calendar.add_calendar(name, owner={"address": owner})
        graph.calendar.events[side.add(name, "2031-03-17T11:00")].calendar = place
    plan = daemon.propose(calendar("create", **LUNCH, guests=[KIM]))
    assert len(resources(plan)[0]["facts"]["clashes"]) == 1
    assert any(f"{KIM} is busy" in each["message"] for each in plan["rehearsal"]["warnings"])


@pytest.mark.skipif(not (csdl.IS_HERE or "CI" in os.environ), reason="Microsoft's description of Graph is not here")
def test_the_description_catches_what_graph_does_not_have():
    call = SimpleNamespace(path="/me/calendars/1/events", query={"$select": "title"}, body={"showAs": "away"})
    assert len([*csdl.faults(call, 201, {"start": {"date": "2031-03-17"}, "isAllDay": "yes"})]) == 4
