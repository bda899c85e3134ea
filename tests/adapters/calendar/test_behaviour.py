"""What every calendar back end does alike, judged by what the server holds and whom it mails."""

import pytest

from tests.support.calendars import KIM, LEE, OWNER, SAM, ZoneInfo, calendar, resources, told
from tests.support.daemon import codes, outcomes
from tests.support.mcp import connected
from tests.support.outlook import OutlookSide, but_outlook

GUESTS = {KIM: "accepted", SAM: "declined"}
# Four Mondays. The clocks go forward on the Sunday between the second and the third.
MONDAYS = ["2031-03-17", "2031-03-24", "2031-03-31", "2031-04-07"]
LUNCH = {"title": "Lunch", "start": "2031-03-17T11:00", "end": "2031-03-17T12:00"}


def weekly(side, rule="FREQ=WEEKLY;BYDAY=MO;COUNT=4", **more):
    return side.add("Review", "2031-03-17T09:00", rule=rule, **{"guests": GUESTS} | more)


def starts(side):
    return [each["start"] for each in side.occurrences()]


def at(time, days=MONDAYS):
    return [f"{day} {time}" for day in days]


def warned(plan, code):
    return [each["message"] for each in plan["rehearsal"]["warnings"] if each["code"] == code]


def test_an_event_lands_at_the_owners_time_and_its_guests_are_invited(run, side):
    plan = run(calendar("create", **LUNCH, guests=[f"Kim <{KIM}>", KIM.upper(), OWNER], location="Café; 2, left"))
    assert "Mon 17 Mar 2031, 11:00–12:00 CET" in resources(plan)[0]["summary"]
    assert [(each["start"], each["end"], each["guests"]) for each in side.occurrences()] == [
        ("2031-03-17 11:00", "2031-03-17 12:00", {KIM: "pending"})
    ]
    assert (told(plan), bool(warned(plan, "nobody_told"))) == (
        ([(KIM, "invitation")], False) if side.mails else ([], True)
    )
    assert plan["receipt"]["did"][0]["basis"] == "observed"


def test_plans_for_one_slot_race_and_so_does_anyone_who_books_it(daemon):
    lunch = daemon.propose(calendar("create", **LUNCH))
    (noise,) = lunch["rehearsal"]["races"]
    assert (noise["harmless"], "would clash" in noise["message"]) == (True, True)
    after = daemon.propose(calendar("create", title="Walk", start="2031-03-17T12:00", end="2031-03-17T13:00"))
    during = daemon.propose(calendar("create", title="Call", start="2031-03-17T11:15", end="2031-03-17T11:45"))
    assert ["races_with_plan" in codes(daemon.get(each)) for each in (lunch, after, during)] == [True, False, True]


def test_another_zone_is_shown_in_the_owners(run, side):
    plan = run(calendar("create", **LUNCH, timezone="america/new york"))
    assert ("16:00–17:00 CET" in resources(plan)[0]["summary"], starts(side)) == (True, ["2031-03-17 16:00"])


def test_whole_days_never_shift(run, daemon, side):
    run(calendar("create", title="Away", start="2031-03-29", end="2031-04-01", timezone="Pacific/Kiritimati"))
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-31", end="2031-04-01")
    assert (item["start"], item["end"], item["all_day"]) == ("2031-03-29", "2031-04-01", True)
    assert daemon.read("calendar.list", account="calendar", start="2031-04-01") == []
    plan = run(calendar("update", event=item["id"], start="2031-04-05"))
    assert "to Sat 5 Apr 2031 through Mon 7 Apr 2031, all day" in resources(plan)[0]["summary"]
    assert [(each["start"], each["end"]) for each in side.occurrences()] == [("2031-04-05", "2031-04-08")]
    run(calendar("update", event=item["id"], start="2031-04-05T10:00", end="2031-04-05T11:00"))
    assert starts(side) == ["2031-04-05 10:00"]


@pytest.mark.parametrize("rule", ["rrule:freq=weekly; count=4", ["RRULE:FREQ=WEEKLY;UNTIL=2031-04-07"]])
def test_a_series_keeps_its_wall_clock_time(run, side, rule):
    plan = run(calendar("create", **LUNCH | {"start": "2031-03-17T11:00+01:00"}, recurrence=rule))
    assert (starts(side), resources(plan)[0]["count"]) == (at("11:00"), 4)


def test_adding_a_guest_keeps_the_others_and_their_replies(run, side):
    plan = run(calendar("update", event=side.add("Plan", "2031-03-17T09:00", guests=GUESTS), add_guests=LEE))
    assert [(each["guests"], each["extras"]) for each in side.occurrences()] == [(GUESTS | {LEE: "pending"}, True)]
    everyone = [(KIM, "update"), (LEE, "invitation"), (SAM, "update")] * side.mails
    assert told(plan) == ([(LEE, "invitation")] if isinstance(side, OutlookSide) else everyone)


def test_a_replacing_list_says_who_is_removed(run, side):
    plan = run(calendar("update", event=side.add("Plan", "2031-03-17T09:00", guests=GUESTS), guests=[LEE]))
    assert f"{KIM}, {SAM} removed" in resources(plan)[0]["summary"]
    assert told(plan, surely=True) == [(KIM, "removal"), (LEE, "invitation"), (SAM, "removal")] * side.mails
    assert side.occurrences()[0]["guests"] == {LEE: "pending"}


@but_outlook
def test_silence_is_promised_only_by_a_server_that_never_mails(run, side):
    plan = run(calendar("create", **LUNCH, guests=[KIM], notify=False))
    assert (told(plan), told(plan, surely=True)) == ([(KIM, "invitation")] * side.mails, [])
    assert codes(plan) == ["silence_not_promised" if side.mails else "nobody_told"]


def test_cancelling_one_of_four_leaves_three(run, side):
    plan = run(calendar("cancel", event=weekly(side), scope="one", occurrence=MONDAYS[2]))
    (effect,) = resources(plan)
    assert (effect["count"], effect["facts"]["dates_lost"]) == (1, ["2031-03-31T09:00:00+02:00"])
    assert (len(effect["facts"]["dates_kept"]), starts(side)) == (3, at("09:00", [*MONDAYS[:2], MONDAYS[3]]))
    assert told(plan) == [(KIM, "cancellation"), (SAM, "cancellation")] * side.mails


def test_cancelling_a_series_counts_its_dates(run, side):
    plan = run(calendar("cancel", event=weekly(side), scope="ALL"))
    assert (resources(plan)[0]["count"], "4 dates" in resources(plan)[0]["summary"], starts(side)) == (4, True, [])


@pytest.mark.parametrize("rule", ["FREQ=WEEKLY;COUNT=4", "FREQ=WEEKLY;UNTIL=20310408T000000Z", "FREQ=WEEKLY"])
def test_cancelling_this_and_following(run, side, rule):
    event = weekly(side, rule, moved={"2031-03-24T09:00": "2031-03-25T15:00", "2031-04-07T09:00": "2031-04-08T15:00"})
    run(calendar("cancel", event=event, scope="following", occurrence=MONDAYS[2]))
    assert starts(side) == ["2031-03-17 09:00", "2031-03-25 15:00"]


def test_cancelling_what_is_left_of_a_series_removes_it(run, daemon, side):
    event = weekly(side, "FREQ=WEEKLY;COUNT=2", skipped=["2031-03-17T09:00"])
    run(calendar("cancel", event=event, scope="one", occurrence=MONDAYS[1]))
    assert daemon.problem(calendar("cancel", event=event, scope="all"))["code"] == "no_such_event"


def test_one_occurrence_moves_twice_and_is_found_by_either_date(run, side):
    event = weekly(side)
    run(calendar("update", event=event, scope="one", occurrence=MONDAYS[1], start="2031-03-25T14:00"))
    run(
        calendar(
            "update",
            event=event,
            scope="one",
            occurrence="2031-03-25T14:00",
            title="Long review",
            end="2031-03-25T17:00",
        )
    )
    run(calendar("update", event=event, scope="one", occurrence=MONDAYS[1], start="2031-03-26T14:00"))
    found = side.occurrences()
    assert [each["title"] for each in found] == ["Review", "Long review", "Review", "Review"]
    assert (found[1]["start"], found[1]["end"]) == ("2031-03-26 14:00", "2031-03-26 17:00")
    assert all(each["extras"] and each["guests"] == GUESTS for each in found)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"title": "Retro"}, ["2031-03-17 09:00", "2031-04-02 15:00", "2031-04-07 09:00"]),
        ({"start": "2031-03-17T16:00"}, ["2031-03-17 16:00", "2031-04-02 15:00", "2031-04-07 16:00"]),
        ({"start": "2031-03-18T10:00"}, ["2031-03-18 10:00", "2031-04-02 15:00", "2031-04-08 10:00"]),
        (
            {"occurrence": MONDAYS[3], "start": "2031-04-07T08:00"},
            ["2031-03-17 08:00", "2031-04-02 15:00", "2031-04-07 08:00"],
        ),
        (
            {"recurrence": "FREQ=WEEKLY;COUNT=5"},
            ["2031-03-17 09:00", "2031-04-02 15:00", *at("09:00", ["2031-04-07", "2031-04-14"])],
        ),
    ],
)
def test_exceptions_survive_an_edit_of_the_whole_series(run, side, change, expected):
    rule = "FREQ=WEEKLY;BYDAY=MO;UNTIL=20310407T070000Z"
    event = weekly(side, rule, skipped=["2031-03-24T09:00"], moved={"2031-03-31T09:00": "2031-04-02T15:00"})
    run(calendar("update", event=event, scope="all", **change))
    assert starts(side) == expected
    assert all(
        (each["title"], each["guests"], each["extras"]) == (change.get("title", "Review"), GUESTS, True)
        for each in side.occurrences()
    )


def test_this_and_following_is_two_journalled_writes(run, side):
    plan = run(
        calendar("update", event=weekly(side), scope="following", occurrence=MONDAYS[2], start="2031-03-31T13:00")
    )
    assert [each["change"] for each in resources(plan)] == ["create", "update"]
    assert (len(plan["receipt"]["steps"][0]["acts"]), len(side.writes)) == (2, 2)
    assert starts(side) == [*at("09:00", MONDAYS[:2]), *at("13:00", MONDAYS[2:])]
    later = dict.fromkeys(GUESTS, "pending") if isinstance(side, OutlookSide) else GUESTS  # which asks them again
    assert [(each["extras"], each["guests"]) for each in side.occurrences()] == [(True, GUESTS)] * 2 + [
        (True, later)
    ] * 2


def test_a_split_takes_its_exceptions_along(run, side):
    moved = {"2031-03-17T09:00": "2031-03-18T09:00", "2031-04-07T09:00": "2031-04-09T15:00"}
    event = weekly(side, "FREQ=WEEKLY;COUNT=5", skipped=["2031-03-31T09:00"], moved=moved)
    run(
        calendar(
            "update", event=event, scope="following", occurrence=MONDAYS[1], start="2031-03-24T13:00", remove_guests=SAM
        )
    )
    assert starts(side) == ["2031-03-18 09:00", "2031-03-24 13:00", "2031-04-09 15:00", "2031-04-14 13:00"]
    assert [SAM in each["guests"] for each in side.occurrences()] == [True, False, False, False]


def test_a_split_that_fails_half_way_loses_no_date(run, side):
    event, answers = weekly(side), iter([None, 403])
    side.on_write(lambda: next(answers))
    plan = run(
        calendar("update", event=event, scope="following", occurrence=MONDAYS[2], title="New"), expect="diverged"
    )
    assert [each["change"] for each in plan["receipt"]["did"] if each["kind"] == "resource"] == ["create"]
    assert len(starts(side)) == 6


def test_a_series_in_another_zone_stays_in_it(run, side):
    event = side.add("Sync", "2031-03-03T09:00", rule="FREQ=WEEKLY;COUNT=3", zone=ZoneInfo("America/New_York"))
    run(calendar("update", event=event, scope="all", start="2031-03-03T16:00"))
    assert starts(side) == ["2031-03-03 16:00", "2031-03-10 15:00", "2031-03-17 15:00"]


def test_an_event_starts_and_stops_repeating(run, side):
    event = side.add("Review", "2031-03-17T09:00")
    run(calendar("update", event=event, recurrence=["FREQ=WEEKLY;COUNT=4", "EXDATE:20310324T090000"]))
    assert len(starts(side)) == 3
    run(calendar("update", event=event, scope="all", recurrence=[]))
    assert starts(side) == ["2031-03-17 09:00"]


def test_a_plan_edits_one_event_several_times(run, side):
    event = {"from_step": "book", "field": "id"}
    run(
        calendar("create", id="book", **LUNCH, guests=[KIM], recurrence="FREQ=WEEKLY;COUNT=4"),
        calendar("cancel", event=event, scope="one", occurrence=MONDAYS[1]),
        calendar("update", event=event, scope="one", occurrence=MONDAYS[2], start="2031-03-31T13:00"),
        calendar("cancel", event=event, scope="one", occurrence=MONDAYS[3]),
        calendar("update", event=event, scope="all", add_guests=SAM),
    )
    assert starts(side) == ["2031-03-17 11:00", "2031-03-31 13:00"]
    assert all(each["guests"].keys() == {KIM, SAM} for each in side.occurrences())


def test_clashes_are_found_among_series_and_earlier_steps(daemon, side):
    gym = side.add("Gym", "2030-01-07T11:30", rule="FREQ=WEEKLY", skipped=["2031-03-17T11:30"])
    side.add("Before", "2031-03-17T10:00")
    side.add("Optional", "2031-03-17T11:00", free=True)
    side.add("Refused", "2031-03-17T11:00", guests={OWNER: "declined"}, organizer=KIM)
    assert codes(daemon.propose(calendar("create", **LUNCH))) == []
    plan = daemon.propose(calendar("create", **LUNCH | {"title": "Lunches"}, recurrence="FREQ=WEEKLY;COUNT=3"))
    assert warned(plan, "schedule_conflict") == [
        "Clashes with “Gym” on Mon 24 Mar 2031, 11:30–12:30 CET, and on 1 later date."
    ]
    assert {each["id"] for each in resources(plan)[0]["facts"]["clashes"]} == {gym}
    plan = daemon.propose(
        calendar("create", **LUNCH | {"title": "One"}), calendar("create", **LUNCH | {"title": "Two"})
    )
    assert [each["step"] for each in plan["rehearsal"]["warnings"] if each["code"] == "schedule_conflict"] == ["step2"]


def test_an_occurrence_that_was_moved_far_is_still_a_clash(daemon, side):
    weekly(side, moved={"2031-03-24T09:00": "2031-08-01T09:00"})
    plan = daemon.propose(calendar("create", title="Late", start="2031-08-01T09:30", end="2031-08-01T10:30"))
    assert codes(plan) == ["schedule_conflict"]


@but_outlook
def test_a_meeting_clashes_with_its_own_series_but_not_with_itself(daemon, side):
    move = {"event": weekly(side, guests={}), "scope": "one", "occurrence": MONDAYS[0]}
    nudge = daemon.propose(calendar("update", **move, start="2031-03-17T09:30"))
    assert codes(nudge) == []
    daemon.tell(nudge, "reject")
    plan = daemon.propose(calendar("update", **move, start="2031-03-24T09:30"))
    days = plan["rehearsal"]["planned"][0]["agenda"]["days"]
    assert codes(plan) == ["schedule_conflict"]
    assert [(len(day["before"]), [each["clashes"] for each in day["after"]]) for day in days] == [
        (1, []),
        (1, [True, True]),
    ]


def test_a_guest_whose_time_cannot_be_read_is_unknown_not_free(daemon):
    plan = daemon.propose(calendar("create", **LUNCH, guests=[KIM]))
    assert [each["about"] for each in plan["rehearsal"]["would"] if each["kind"] == "unknown"] == [
        f"whether {KIM} is free"
    ]
    (item,) = daemon.read("calendar.freebusy", account="calendar", people=[KIM], start="2031-03-17")
    assert (item["busy"], bool(item["unknown"])) == (None, True)


def test_a_guest_declines_and_cannot_cancel_or_edit_for_everyone(run, daemon, side):
    event = side.add("Party", "2031-03-17T09:00", guests={OWNER: "needs-action", SAM: "accepted"}, organizer=KIM)
    for refused in (calendar("cancel", event=event), calendar("update", event=event, title="Mine")):
        assert daemon.problem(refused)["code"] == "not_organizer"
    plan = run(calendar("respond", event=event, response="Decline"))
    assert (told(plan), side.occurrences()[0]["guests"]) == (
        [(KIM, "reply")] * side.mails,
        {OWNER: "declined", SAM: "accepted"},
    )
    assert daemon.problem(calendar("respond", event=event, response="declined"))["code"] == "nothing_to_do"
    plan = run(calendar("cancel", event=event))
    assert ("your own copy" in resources(plan)[0]["summary"], starts(side)) == (True, [])


def test_the_organizer_has_nothing_to_decline(daemon, side):
    problem = daemon.problem(calendar("respond", event=weekly(side), scope="all", response="declined"))
    assert "calendar.cancel would cancel it for everyone" in problem["message"]


def test_a_guest_answers_a_whole_series(run, side):
    event = weekly(side, guests={OWNER: "needs-action"}, organizer=KIM)
    run(calendar("respond", event=event, scope="all", response="accepted"))
    assert [each["guests"] for each in side.occurrences()] == [{OWNER: "accepted"}] * 4


@pytest.mark.parametrize("side", ["radicale", "google_side", "outlook_side"], indirect=True)
def test_a_guest_answers_one_occurrence_and_then_all(run, side):
    event = weekly(side, guests={OWNER: "needs-action"}, organizer=KIM, moved={"2031-03-24T09:00": "2031-03-25T09:00"})
    run(calendar("respond", event=event, scope="one", occurrence=MONDAYS[2], response="declined"))
    assert [each["guests"][OWNER] for each in side.occurrences()] == ["pending", "pending", "declined", "pending"]
    run(calendar("respond", event=event, scope="all", response="maybe"))
    assert [each["guests"][OWNER] for each in side.occurrences()] == ["tentative"] * 4


def test_a_change_after_the_preview_makes_the_plan_stale_and_an_unrelated_one_does_not(daemon, side):
    event = side.add("Plan", "2031-03-17T09:00")
    plan = daemon.propose(calendar("update", event=event, start="2031-03-17T15:00"))
    side.retitle(event, "Renamed")
    assert (daemon.approve(plan, "stale")["problems"][0]["about"], side.writes) == (["relies.event.title"], [])
    plan = daemon.propose(calendar("update", event=event, start="2031-03-17T15:00"))
    side.add("Other", "2031-03-18T09:00")
    daemon.approve(plan)


def test_a_change_just_before_the_write_is_not_overwritten(daemon, side):
    event = side.add("Plan", "2031-03-17T09:00")
    plan = daemon.propose(calendar("cancel", event=event))
    side.on_write(lambda: side.retitle(event, "Renamed"))
    assert daemon.approve(plan, "failed")["receipt"]["did"] == []
    assert [each["title"] for each in side.occurrences()] == ["Renamed"]


@pytest.mark.parametrize("action", ["create", "update", "cancel"])
@pytest.mark.parametrize(("fault", "outcome"), [("lose", "done"), ("drop", "unknown"), (503, "unknown")])
def test_a_lost_reply_is_settled_by_reading_and_never_sent_again(run, side, action, fault, outcome):
    event = {"event": side.add("Plan", "2031-03-17T09:00", guests=GUESTS)}
    params = {"create": LUNCH | {"guests": [KIM]}, "update": event | {"start": "2031-03-17T15:00"}, "cancel": event}
    side.on_write(lambda: fault)
    plan = run(calendar(action, **params[action]), expect="completed" if outcome == "done" else "unknown")
    assert (outcomes(plan), len(side.writes)) == ([outcome], 1)


def test_a_success_that_changed_nothing_is_found_out(run, side):
    event = side.add("Plan", "2031-03-17T09:00", guests=GUESTS)
    side.on_write(lambda: 200)
    assert run(calendar("cancel", event=event), expect="diverged")["receipt"]["did"] == []


def test_what_cannot_be_meant_is_blocked_with_the_cause(daemon, side):
    event = weekly(side, "FREQ=WEEKLY;BYDAY=MO,WE;COUNT=8", moved={"2031-03-19T09:00": "2031-03-17T15:00"})
    for params, cause in (
        ({"event": "nothing"}, "no event nothing"),
        ({"event": "../../x?y#z<&"}, "no event"),
        ({}, "is a series. Give `scope`"),
        ({"scope": "one"}, "needs `occurrence`"),
        ({"scope": "one", "occurrence": "2031-03-25"}, "The nearest are 2031-03-24T09:00:00+01:00, 2031-03-26"),
        ({"scope": "one", "occurrence": MONDAYS[0]}, "takes place 2 times then"),
        ({"scope": "all", "end": "2031-03-17T08:00"}, "is not after the start"),
        ({"scope": "all", "start": "2031-03-18T09:00"}, "does not fit the recurrence"),
        ({"scope": "all", "remove_guests": "kym@acme.example"}, f"Did you mean '{KIM}'"),
    ):
        assert cause in daemon.problem(calendar("update", **{"event": event, "title": "New"} | params))["message"]


def test_an_endless_series_is_expanded_within_a_stated_window(daemon, side):
    plan = daemon.propose(calendar("cancel", event=weekly(side, "FREQ=DAILY"), scope="all"))
    (effect,) = resources(plan)
    assert (effect["facts"]["expanded_until"][:10], effect["count"]) == ("2032-03-17", 366)
    assert "and all later ones" in effect["summary"]


def test_the_list_is_paged_and_busy_times_are_merged(daemon, side):
    event = weekly(side)
    side.add("Next", "2031-03-17T09:30")
    window = {"account": "calendar", "start": "2031-03-01", "end": "2031-05-01"}
    first = daemon.ask("calendar.list", **window, limit=3).json
    rest = daemon.ask("calendar.list", **window, cursor=first["next"]).json
    assert [each["id"] == event for each in first["items"] + rest["items"]] == [True, False, True, True, True]
    assert (rest["next"], rest["items"][0]["start"]) == (None, "2031-03-31T09:00:00+02:00")
    (own,) = daemon.read("calendar.freebusy", **window)
    assert own["busy"][0] == {"start": "2031-03-17T09:00:00+01:00", "end": "2031-03-17T10:30:00+01:00"}


def test_text_stays_text_and_a_secret_stays_out_of_the_plan(run, daemon, side):
    secret = "ghp_" + "a1B2" * 9
    text = f"Line\nEND:VEVENT\nATTENDEE:mailto:{LEE}\n\\n, ; {'é' * 90} {secret}"
    plan = run(
        calendar("create", **LUNCH | {"title": "A;B,C:<b>"}, description=text, guests=[f'"Lee; K: \\"x\\"" <{KIM}>'])
    )
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-17")
    assert (item["title"], item["description"], [each["address"] for each in item["guests"]]) == (
        "A;B,C:<b>",
        text.replace(secret, "[a GitHub token, masked]"),
        [KIM],
    )
    assert "secret_in_body" in codes(plan)
    assert secret.encode() not in daemon.call("GET", f"/v1/plans/{plan['id']}/document", daemon.approver).body


def test_done_says_when_guests_were_not_told_and_an_undo_leads_with_what_is_back(daemon, run, side):
    booked = run(calendar("create", **LUNCH, guests=[KIM]))
    with connected(daemon.url, daemon.agent) as agent:
        opening = agent.call("wait_for_plan", plan_id=booked["id"])["message"].splitlines()[0]
        assert (opening.startswith("Done."), f"Nobody tells {KIM}" in opening) == (True, not side.mails)
    cancelled = run(
        calendar(
            "cancel",
            event=daemon.read("calendar.list", account="calendar", start="2031-03-17", end="2031-03-18")[0]["id"],
        )
    )
    undone = run(undoing=cancelled)
    lead = next(line for line in daemon.cli("show", undone["id"]).stdout.splitlines() if line.startswith("  * "))
    assert next(each["summary"] for each in undone["receipt"]["did"] if each["kind"] == "resource") in lead


def test_someone_who_cannot_approve_a_booking_is_told_who_can(daemon):
    daemon.set_policy('[[require]]\nname = "Kim decides"\napprovers = ["kim"]')
    plan = daemon.propose(calendar("create", **LUNCH))
    page = daemon.call("GET", f"/plans/{plan['id']}", daemon.approver).body.decode()
    assert "Kim decides" in page.partition('class="decide bar"')[2]
