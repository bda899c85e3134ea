"""The mail about a series leaves each guest with the dates that the calendar has for them."""

import pytest

from tests.adapters.calendar.test_mailing import parsed, received
from tests.support.calendars import KIM, SAM, TOP, calendar, told
from tests.support.daemon import codes


@pytest.fixture
def daemon(configure, radicale, account):
    return configure(TOP, mail=account, calendar=radicale.account).start()


@pytest.fixture
def change(daemon, radicale):
    event = radicale.add("Standup", "2031-03-04T15:00", rule="FREQ=WEEKLY;COUNT=4", guests={KIM: "accepted"})

    def run(action, scope, day=None, **more):
        named = {"occurrence": f"2031-03-{day}"} if day else {}
        return daemon.run(calendar(action, event=event, scope=scope, **named, **more))

    return run


@pytest.fixture
def mails(smtp):
    """Take the mails to one guest, each as its method and the SEQUENCE of each date."""

    def take(guest):
        return [
            (method, {e["RECURRENCE-ID"].dt.day if "RECURRENCE-ID" in e else "all": e["SEQUENCE"] for e in events})
            for to, method, events in received(smtp.deliveries)
            if guest in to
        ]

    return take


def test_a_guest_of_single_dates_hears_of_those_that_an_early_end_takes(daemon, change, mails, smtp):
    for day in (11, 25):
        change("update", "one", day, add_guests=SAM)
    smtp.deliveries.clear()
    ended = change("cancel", "following", 18)
    for accounts, status in ((["calendar"], 404), (["calendar", "mail"], 200)):  # it acts through the mail account
        limited = daemon.inner.access.create_token(accounts[-1], "approver", accounts)
        assert daemon.call("GET", f"/v1/plans/{ended['id']}", limited).status == status
    assert told(ended) == [(KIM, "cancellation"), (SAM, "cancellation")]
    assert parsed(smtp.deliveries[0])["Subject"] == "Cancelled from Tue 18 Mar 2031: Standup"
    assert b"ATTENDEE" in smtp.deliveries[1].data and mails(SAM) == [("CANCEL", {25: 2})]
    daemon.approve(daemon.undo(ended))
    assert mails(SAM) == [("REQUEST", {11: 1, 25: 4})]


@pytest.mark.parametrize("by", ["rule", "policy"])
def test_invitations_use_up_a_cap_on_the_account_that_mails_them(daemon, by):
    def invite(day, guest):
        return calendar(
            "create", title="Sync", start=f"2031-03-0{day}T15:00", end=f"2031-03-0{day}T16:00", guests=guest
        )

    cap = {"kind": "max_people", "count": 1, "per": "day"}
    plan = daemon.propose(invite(4, KIM))
    if by == "rule":
        plan = daemon.tighten(plan, cap, scope="always", account="mail")
    else:
        unless = 'unless = [{ kind = "max_people", count = 1 }]'
        daemon.set_policy(f'[[forbid]]\nname = "One a day"\naccounts = ["mail"]\n{unless}')
    daemon.approve(plan)
    assert "that makes 2" in daemon.problem(invite(5, SAM))["message"]


def test_a_split_removes_no_guest_of_an_earlier_date(change, mails, smtp):
    change("update", "one", 11, add_guests=SAM)
    smtp.deliveries.clear()
    split = change("update", "following", 18, start="2031-03-18T09:00")
    assert ((SAM, "update") in told(split), mails(SAM)) == (True, [("REQUEST", {11: 1})])
    assert "remov" not in str([each["summary"] for each in split["rehearsal"]["would"]])


def test_a_date_that_goes_to_the_new_series_is_cancelled_in_the_old_one(change, mails, smtp):
    for day in (11, 25):
        change("update", "one", day, add_guests=SAM)
    smtp.deliveries.clear()
    split = change("update", "following", 18, title="Sync")
    assert [via for to, via in told(split) if to == SAM] == ["cancellation", "invitation"]
    assert [(method, [*dates]) for method, dates in mails(SAM)] == [("REQUEST", [25]), ("CANCEL", [25])]


def test_a_guest_who_leaves_the_series_keeps_their_own_date(daemon, change, mails, smtp):
    change("update", "one", 11, add_guests=SAM)
    joined = change("update", "all", add_guests=SAM)
    smtp.deliveries.clear()
    undone = daemon.approve(daemon.undo(joined))
    assert [via for to, via in told(undone) if to == SAM] == ["cancellation", "update"]
    assert mails(SAM) == [("CANCEL", {"all": 2}), ("REQUEST", {11: 3})]


@pytest.mark.parametrize(("scope", "day", "back"), [("one", 11, {11: 4}), ("all", None, {"all": 4, 11: 4})])
def test_an_undo_outranks_the_cancellation(daemon, change, mails, smtp, scope, day, back):
    for hour in ("09", "10"):
        change("update", "one", 11, start=f"2031-03-11T{hour}:00")
    smtp.deliveries.clear()
    daemon.approve(daemon.undo(change("cancel", scope, day)))
    assert mails(KIM) == [("CANCEL", {day or "all": 3}), ("REQUEST", back)]


def test_waiting_undos_of_two_skips_each_mail_their_own_date(daemon, change, mails):
    skips = [change("cancel", "one", day) for day in (11, 18)]
    undos = [*map(daemon.undo, skips)]
    assert "races_with_plan" not in codes(undos[1])
    for each in undos:
        daemon.approve(each)
    assert mails(KIM) == [("CANCEL", {11: 1}), ("CANCEL", {18: 2}), ("REQUEST", {11: 3}), ("REQUEST", {18: 3})]


@pytest.mark.parametrize("meanwhile", [("update", "all", None), ("cancel", "one", 25)])
def test_a_waiting_mail_does_not_go_once_guests_hold_a_higher_sequence(daemon, radicale, change, mails, meanwhile):
    (event, *_) = daemon.read("calendar.list", account="calendar", start="2031-03-04")
    waiting = daemon.propose(calendar("update", event=event["id"], scope="one", occurrence="2031-03-25", title="Late"))
    daemon.approve(daemon.undo(change(*meanwhile, **({"location": "Hall"} if "all" in meanwhile else {}))))
    assert max(number for _, dates in mails(KIM) for number in dates.values()) == 2
    daemon.approve(waiting, "stale")
    assert mails(KIM) == []
