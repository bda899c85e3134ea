"""What is particular to Outlook's calendar."""

import os
import re
from datetime import date, datetime, timedelta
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
WEEKLY = {"start": "2031-03-17T09:00", "rule": "FREQ=WEEKLY;COUNT=6", "guests": {KIM: "accepted"}}
UID = "party@else.example"


def edited_series(graph, side):
    """Add a series whose second date has moved and has a guest of its own, and whose third is cancelled."""
    event = side.add("Review", **WEEKLY, moved={"2031-03-24T09:00": "2031-03-25T14:00"}, skipped=["2031-03-31T09:00"])
    own = graph.calendar.events[event].exceptions[date(2031, 3, 24)]
    own |= {"subject": "Retro", "attendees": [recipient(each) | {"type": "required"} for each in (KIM, SAM)]}
    own["attendees"][0]["status"] = {"response": "accepted"}
    return event, own


def invitation(graph, *lines):
    people = f"ORGANIZER:mailto:{KIM}", f"ATTENDEE:mailto:{OWNER}"
    text = ics("METHOD:REQUEST", vevent(UID, "DTSTART:20310106T080000Z", "DURATION:PT1H", *people, *lines))
    message = graph.mail.add(letter(files=[("invite.ics", text.encode())]))
    return calendar("respond", event=UID, message=message, response="accepted", scope="all")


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
        ("update", one | {"reminders": 5, "notify": "none"}, "notify"),
        ("create", LUNCH | {"recurrence": "FREQ=DAILY;COUNT=1000"}, "recurrence"),
        ("create", LUNCH | {"recurrence": "FREQ=WEEKLY;BYDAY=MO,TU", "end": "2031-03-18T12:00"}, "recurrence"),
        ("create", LUNCH | {"guests_can": ["invite"]}, "guests_can"),
        ("update", series | {"scope": "all", "color": "red"}, "color"),
        ("update", one | {"attachments": "https://docs.example/a"}, "attachments"),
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
    own = side.add("Review", "2031-03-18T09:00")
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


def test_an_event_of_another_calendar_is_not_reached_by_its_id(daemon, graph, side):
    own, other = (side.add(title, "2031-03-17T09:00", guests=GUESTS) for title in ("Review", "Dismissal"))
    graph.calendar.events[other].calendar = graph.calendar.add_calendar("Staff")
    for step in (calendar("update", event=other, title="New"), calendar("cancel", event=other)):
        assert daemon.problem(step)["code"] == "no_such_event"
    daemon.run(calendar("update", event=own, title="New"))
    assert len(side.writes) == 1


@pytest.mark.parametrize("drops", [False, True])
@pytest.mark.parametrize(
    ("action", "change"),
    [
        ("cancel", {"scope": "following", "occurrence": "2031-04-14"}),
        ("update", {"scope": "following", "occurrence": "2031-04-14", "title": "New"}),
        ("update", {"scope": "all", "recurrence": "FREQ=WEEKLY;COUNT=8", "location": "Oak"}),
    ],
)
def test_a_new_end_keeps_the_earlier_dates_whether_or_not_exchange_does(daemon, graph, side, drops, action, change):
    graph.calendar.new_end_drops_exceptions, graph.calendar.keeps_answers = drops, True
    event, _ = edited_series(graph, side)
    before = side.occurrences()
    ended = daemon.run(calendar(action, event=event, **change))
    assert side.occurrences()[:3] == before[:3]
    assert any(each.verb == "DELETE" for each in side.writes) == drops
    assert any(each.body.get("subject") == "Retro" for each in side.writes) == drops
    daemon.approve(daemon.undo(ended))
    assert side.occurrences() == before


@pytest.mark.parametrize(
    "change", [{"title": "New"}, {"start": "2031-03-17T10:00"}, {"add_guests": LEE}, {"reminders": 5}]
)
def test_no_more_mail_goes_about_a_series_than_the_preview_counts(daemon, graph, side, change):
    graph.calendar.mails_any_change = True
    ended = daemon.run(calendar("update", event=edited_series(graph, side)[0], scope="all", **change))
    counts = (
        int(more[1]) if (more := re.search(r"(\d+) more message", each["summary"])) else len(each["recipients"])
        for each in ended["rehearsal"]["would"]
        if each["kind"] == "message"
    )
    mailed = [address for each in side.deliveries for address in each.recipients]
    assert ({*mailed} <= {address for address, _ in told(ended)}, len(mailed) <= sum(counts)) == (True, True)


def test_a_move_that_stops_halfway_names_the_mail_that_went_and_the_date_that_is_back(daemon, graph, side):
    plan = daemon.propose(
        calendar("update", event=edited_series(graph, side)[0], scope="all", start="2031-03-17T10:00")
    )
    about = {
        e["recipients"][0]["via"]: e["subject"] for e in plan["rehearsal"]["would"] if "single dates" in e["summary"]
    }
    assert about["invitation"] == "Tue 25 Mar 2031, 14:00"
    graph.intercept = lambda seen: (400, {"error": {"code": "No"}}) if seen.verb == "DELETE" else None
    event, *mails = (each["summary"] for each in daemon.approve(plan, "diverged")["receipt"]["did"])
    assert (event.endswith("Not cancelled: Mon 31 Mar 2031."), side.deliveries[-1].data) == (True, b"cancellation")
    assert any(each.startswith("May have sent a cancellation") for each in mails)


def test_a_new_guest_of_a_series_with_a_cancelled_date_may_be_news_to_the_others(daemon, side):
    event = side.add("Review", **WEEKLY, skipped=["2031-03-31T09:00"])
    ended = daemon.run(calendar("update", event=event, scope="all", add_guests=SAM))
    assert KIM in side.deliveries[-1].recipients
    assert ((KIM, "cancellation") in told(ended), "nobody_told" in codes(ended)) == (True, False)


def test_the_preview_warns_when_guests_have_to_answer_again(daemon, side):
    event = side.add("Review", "2031-03-17T09:00", guests={KIM: "accepted", SAM: "needs-action"})
    for change, answer in (({"title": "New"}, "accepted"), ({"start": "2031-03-17T10:00"}, "pending")):
        ended = daemon.run(calendar("update", event=event, **change))
        warned = [each["about"] for each in ended["rehearsal"]["warnings"] if each["code"] == "answers_reset"]
        assert (warned, side.occurrences()[0]["guests"][KIM]) == ([[KIM]] * (answer == "pending"), answer)


@pytest.mark.parametrize(
    "own", [{"hasAttachments": True}, {"isOnlineMeeting": True, "onlineMeeting": {"joinUrl": "https://call.example"}}]
)
def test_the_files_and_the_link_of_one_date_are_not_dropped_in_silence(daemon, graph, side, own):
    event, exception = edited_series(graph, side)
    exception |= own
    graph.calendar.edit(event, hasAttachments="hasAttachments" in own)
    problem = daemon.problem(calendar("update", event=event, scope="all", start="2031-03-17T10:00"))
    assert "the files or the Teams link of the edited meeting on Tue 25 Mar" in problem["message"]
    assert "exceptions_lost" in codes(
        daemon.propose(calendar("cancel", event=event, scope="following", occurrence="2031-04-14"))
    )


def test_a_cancelled_series_comes_back_as_a_copy_and_one_date_does_not(daemon, graph, side):
    event, _ = edited_series(graph, side)
    graph.calendar.edit(event, sensitivity="personal", showAs="tentative")
    graph.calendar.events[event].exceptions[date(2031, 4, 7)] = {"showAs": "busy"}
    one = daemon.run(calendar("cancel", event=event, scope="one", occurrence="2031-04-21"))
    assert "cannot bring back one cancelled date" in daemon.undo(one, "blocked")["problems"][0]["message"]
    before = [(each["title"], each["start"], [*each["guests"]]) for each in side.occurrences()]
    undone = daemon.approve(daemon.undo(daemon.run(calendar("cancel", event=event, scope="all"))))
    assert [(each["title"], each["start"], [*each["guests"]]) for each in side.occurrences()] == before
    (copy,) = graph.calendar.events.values()
    assert (copy.fields["sensitivity"], copy.at(date(2031, 4, 7))["showAs"]) == ("personal", "busy")
    assert "answers_reset" in codes(undone)


def test_a_meeting_with_unsent_changes_is_not_cancelled(daemon, graph, side):
    graph.calendar.edit(event := side.add("Review", "2031-03-17T09:00", guests=GUESTS), isDraft=True)
    assert "has not sent" in daemon.problem(calendar("cancel", event=event))["message"]


def test_waiting_edits_to_two_dates_both_run_although_they_share_a_version(daemon, side):
    one = {"event": side.add("Review", **WEEKLY), "scope": "one"}
    skip = daemon.propose(calendar("cancel", **one, occurrence="2031-03-17"))
    rename = daemon.propose(calendar("update", **one, occurrence="2031-03-24", title="Retro"))
    daemon.approve(skip)
    renamed = daemon.approve(rename)
    assert (len(side.occurrences()), side.occurrences()[0]["title"]) == (5, "Retro")
    daemon.approve(daemon.undo(renamed))
    assert side.occurrences()[0]["title"] == "Review"


def test_a_series_that_starts_off_its_pattern_has_the_dates_that_outlook_gives_it(daemon, graph, side):
    event = side.add("Board", "2031-08-28T14:00", rule="FREQ=MONTHLY;INTERVAL=2;BYDAY=1TH;COUNT=3")
    assert [each["start"][:10] for each in side.occurrences()] == ["2031-09-04", "2031-11-06", "2032-01-01"]
    ended = daemon.run(calendar("cancel", event=event, scope="following", occurrence="2032-01-01"))
    assert [each[:10] for each in resources(ended)[0]["facts"]["dates_kept"]] == ["2031-09-04", "2031-11-06"]
    assert len(side.occurrences()) == 2


def test_a_note_does_not_show_hidden_guests_to_each_other(daemon, graph, side):
    graph.calendar.edit(event := side.add("Review", "2031-03-17T09:00", guests=GUESTS), hideAttendees=True)
    daemon.run(calendar("cancel", event=event, note="Sorry."))
    notes = [(e.recipients, KIM.encode() in e.data, SAM.encode() in e.data) for e in side.deliveries[1:]]
    assert notes == [([KIM], True, False), ([SAM], False, True)]


def test_long_series_that_end_on_different_dates_are_not_taken_for_the_same(daemon, graph, side):
    guest = {"guests": {OWNER: "needs-action"}, "organizer": KIM, "zone": ZoneInfo("Etc/UTC")}
    event = side.add("Party", "2031-01-06T08:00", rule="FREQ=DAILY;UNTIL=20380101T080000Z", **guest)
    graph.calendar.events[event].uid = events.global_id(UID)
    assert "other dates" in daemon.problem(invitation(graph, "RRULE:FREQ=DAILY;UNTIL=20390101T080000Z"))["message"]


def test_a_mailed_series_is_recognised_in_exchanges_own_words(daemon, graph, side):
    guest = {"guests": {OWNER: "needs-action"}, "organizer": KIM, "zone": ZoneInfo("Etc/UTC")}
    event = side.add("Party", "2031-01-06T08:00", rule="FREQ=MONTHLY;BYDAY=1MO;COUNT=3", **guest)
    rule, place = "RRULE:FREQ=MONTHLY;BYDAY=MO;BYSETPOS=1;COUNT=3", "Microsoft Teams Meeting"
    assert "Answer it in Outlook" in daemon.problem(invitation(graph, rule))["message"]
    graph.calendar.events[event].uid = events.global_id(UID)
    graph.calendar.edit(event, isOnlineMeeting=True, location={"displayName": place})
    assert "other dates" in daemon.problem(invitation(graph, "RRULE:FREQ=MONTHLY;COUNT=3"))["message"]
    assert "another location" in daemon.problem(invitation(graph, rule, "LOCATION:Paris"))["message"]
    daemon.run(invitation(graph, rule, f"LOCATION:{place}"))
    assert [each.recipients for each in side.deliveries] == [[KIM]]


def test_other_calendars_claim_neither_the_owners_role_nor_guests_answers(configure, microsoft_account, graph, side):
    sams, second = graph.calendar.add_calendar("Sam", owner={"address": SAM}), graph.calendar.add_calendar("Club")
    for place, organizer in ((sams, SAM), (second, OWNER)):
        event = graph.calendar.events[side.add("Plan", "2031-03-17T09:00", guests={KIM: "none"}, organizer=organizer)]
        event.calendar, event.fields["isOrganizer"] = place, True
    accounts = {name.lower(): microsoft_account | {"calendar": name} for name in ("Sam", "Club")}
    daemon = configure(TOP, **accounts).start()
    (shared,), (own,) = (daemon.read("calendar.list", account=name, start="2031-03-17") for name in accounts)
    assert (shared["organizer"], own["guests"][0]["response"]) == (SAM, "unknown")


def busy_times(daemon, people, end="2031-03-18"):
    items = daemon.read("calendar.freebusy", account="calendar", people=people, start="2031-03-17", end=end)
    return [each["unknown"] or len(each["busy"]) for each in items]


def test_busy_times_are_asked_for_within_graphs_limits(daemon, graph):
    people, nine = [f"p{each}@acme.example" for each in range(21)], when("2031-03-17T09:00")
    graph.calendar.busy = {each: [(nine + timedelta(days=100), nine + timedelta(days=101))] for each in people}
    graph.calendar.busy[people[0]] = [(nine, nine + timedelta(hours=1))] * 1001
    crowded, *rest = busy_times(daemon, people, "2031-09-01")
    assert ("more events" in crowded, rest) == (True, [1] * 20)
    graph.directory.lists[people[0]] = [f"m{each}@acme.example" for each in range(200)]
    refused, *_, last = busy_times(daemon, people, "2031-09-01")
    assert ("large list" in refused, last) == (True, 1)


def test_a_schedule_that_says_nothing_is_not_free_time(daemon, graph):
    span = {"start": {"dateTime": "2031-03-17T09:00:00"}, "end": {"dateTime": "2031-03-17T10:00:00"}}
    said = [{"scheduleId": KIM}, {"scheduleId": SAM, "scheduleItems": [span | {"status": "Free"}]}]
    graph.intercept = lambda seen: (200, {"value": said}) if "getSchedule" in seen.path else None
    assert busy_times(daemon, [KIM, SAM]) == ["Microsoft does not show you their calendar.", 0]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_personal_account_books_without_its_guests_times(daemon, graph, status):
    graph.intercept = lambda seen: (status, {"error": {"code": "No"}}) if "getSchedule" in seen.path else None
    ended = daemon.run(calendar("create", **LUNCH, guests=[KIM]))
    assert any("personal account" in each["summary"] for each in ended["rehearsal"]["would"])


@pytest.mark.skipif(not (csdl.IS_HERE or "CI" in os.environ), reason="Microsoft's description of Graph is not here")
def test_the_description_catches_what_graph_does_not_have():
    call = SimpleNamespace(path="/me/calendars/1/events", query={"$select": "title"}, body={"showAs": "away"})
    assert len([*csdl.faults(call, 201, {"start": {"date": "2031-03-17"}, "isAllDay": "yes"})]) == 4


@pytest.mark.parametrize("graph", [{"shared": "boss@acme.example"}], indirect=True)
def test_a_delegate_is_told_why_a_private_event_hides_the_others(configure, microsoft_account, graph, monkeypatch):
    monkeypatch.setenv("GRAPH_TOKEN", graph.login.grant(["User.Read", "Calendars.ReadWrite.Shared"]))
    daemon = configure(TOP, calendar=microsoft_account | {"mailbox": "boss@acme.example"}).start()
    made = daemon.run(calendar("create", title="Call", start="2031-03-17T11:00", end="2031-03-17T12:00"))
    graph.calendar.add(next(iter(graph.calendar.events.values())).fields | {"sensitivity": "private"})
    graph.calendar.add_calendar("Holidays")
    graph.calendar.shows_private = False
    problem = daemon.problem(calendar("update", event=made["receipt"]["did"][0]["id"], title="Talk"))
    assert "a delegate who can see private items" in problem["message"]


def test_back_to_back_weeks_do_not_overlap_when_the_clocks_go_forward(daemon):
    rota = {"title": "On call", "start": "2031-03-10T09:00", "recurrence": "FREQ=WEEKLY;COUNT=6"}
    assert "before the next one" in daemon.problem(calendar("create", **rota, end="2031-03-17T09:30"))["message"]
    daemon.run(calendar("create", **rota, end="2031-03-17T09:00"))
