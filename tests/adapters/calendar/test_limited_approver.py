"""An approver learns nothing from a calendar that is not theirs."""

import json
import re
from contextlib import closing
from types import SimpleNamespace

import pytest

from foreshow.adapters.caldav.collection import Collection
from foreshow.adapters.calendar.actions.writes import Edit
from foreshow.adapters.kit import Unreachable
from foreshow.adapters.kit.wire.fence import lifted
from tests.support import eventually
from tests.support.calendars import TOP, Dav
from tests.support.daemon import outcomes, send, step
from tests.support.limited import all_that_lee_reads, staffed, status_for_lee

NO_CLASHES = [{"kind": "no_clashes"}]


@pytest.fixture
def calendars(configure, radicale, radicale_server):
    with closing(Dav(radicale_server)) as home:
        daemon = staffed(configure(TOP, work=radicale.account, home=home.account))
        yield SimpleNamespace(daemon=daemon, work=radicale, home=home)


def book(day=4):
    return step("calendar.create", "work", title="Sync", start=f"2031-03-0{day}T15:00", end=f"2031-03-0{day}T16:00")


@pytest.mark.parametrize(
    ("when", "status"), [("before", "stale"), ("between the steps", "stopped"), ("during the write", "completed")]
)
def test_a_late_clash_with_a_closed_calendar_gives_no_time_away(calendars, monkeypatch, when, status):
    daemon, execute = calendars.daemon, Edit.execute

    def add():
        calendars.home.add("Dentist", "2031-03-04T15:37")

    steps = [book(5), book()] if when == "between the steps" else [book()]
    plan = daemon.propose(*steps, clauses=NO_CLASHES if when == "during the write" else [])
    if when == "before":
        add()
    else:
        monkeypatch.setattr(Edit, "execute", lambda *given: (unfenced(add), execute(*given))[1])
    ended = daemon.approve(plan, status, daemon.lee)
    said = daemon.call("GET", f"/v1/plans/{plan['id']}", daemon.lee).json
    if when == "during the write":
        assert [each["passed"] for each in said["receipt"]["observed_proofs"]] == [False]
    else:
        assert "clash" in str(said["problems"] or said["receipt"]["steps"][-1]["detail"])
    assert when != "between the steps" or outcomes(ended) == ["done", "not_run"]
    assert not re.search(r"15:37(–|:00\+01)|Dentist", all_that_lee_reads(daemon))


def test_a_late_clash_is_told_in_full_if_nobody_is_limited(configure, radicale, radicale_server):
    with closing(Dav(radicale_server)) as home:
        daemon = configure(TOP, work=radicale.account, home=home.account).start()
        daemon.agent = daemon.inner.access.create_token("bot", "agent", ["work"])
        plan = daemon.propose(book())
        home.add("Dentist", "2031-03-04T15:37")
        assert "15:37" in daemon.approve(plan, "stale")["problems"][0]["message"]
    daemon.lee = daemon.inner.access.create_token("Lee", "approver", ["work"])
    assert status_for_lee(daemon, plan) == 404


def test_a_calendar_that_is_connected_after_the_preview_counts_only_if_it_clashes(configure, radicale, radicale_server):
    daemon, event = staffed(configure(TOP, work=radicale.account)), radicale.add("Review", "2031-03-07T15:00")
    daemon.agent, move = daemon.wide, step("calendar.update", "work", event=event, start="2031-03-07T09:00")
    free, changed, taken = daemon.propose(book(5), clauses=NO_CLASHES), daemon.propose(move), daemon.propose(book())
    with closing(Dav(radicale_server)) as home:
        home.add("Dentist", "2031-03-04T15:37")
        radicale.retitle(event, "Renamed")
        configure(TOP, work=radicale.account, home=home.account)
        eventually(lambda: "home" in daemon.inner.accounts.by_name)
        daemon.approve(free, token=daemon.lee)
        assert "Renamed" in daemon.approve(changed, "stale", daemon.lee)["problems"][0]["message"]
        assert "another account" in daemon.approve(taken, "stale", daemon.lee)["problems"][0]["message"]
    assert [status_for_lee(daemon, each) for each in (free, changed, taken)] == [200] * 3


def unfenced(deed):
    with lifted():
        deed()


def test_a_closed_calendar_with_no_clash_does_not_stop_a_corrections_forecast(calendars):
    daemon = calendars.daemon
    calendars.work.add("Review", "2031-03-05T15:00")
    plan = daemon.propose(book(), book(5))
    assert daemon.tell(plan, "corrections", daemon.lee, clauses=NO_CLASHES).json["still"]


def test_a_move_away_from_a_closed_calendars_event_is_not_hidden(calendars):
    daemon, event = calendars.daemon, calendars.work.add("Review", "2031-03-04T15:00")
    calendars.home.add("Dentist", "2031-03-04T15:37")
    plan = daemon.propose(step("calendar.update", "work", event=event, start="2031-03-04T09:00"))
    assert status_for_lee(daemon, daemon.approve(plan, token=daemon.lee)) == 200


def test_another_calendars_trouble_is_kept_from_those_who_lack_it(calendars, monkeypatch):
    def between(self, window, usual=Collection.between):
        if calendars.home.user in self.place:
            raise Unreachable("Hidden trouble")
        return usual(self, window)

    daemon = calendars.daemon
    monkeypatch.setattr(Collection, "between", between)
    assert "Hidden trouble" in daemon.offer(book(), token=daemon.wide).body.decode()
    assert status_for_lee(daemon, daemon.propose(book(5))) == 200
    daemon.set_policy('[[forbid]]\nname = "Private"\nagents = ["assistant"]\naccounts = ["home"]')
    daemon.offer(book(6), token=daemon.wide)
    assert "Hidden" not in all_that_lee_reads(daemon)


def test_an_assertion_that_reads_every_calendar_hides_its_plan(configure, radicale, radicale_server, account):
    with closing(Dav(radicale_server)) as home:
        home.add("Hidden", "2031-03-04T15:37")
        daemon = configure(TOP, mail=account, work=radicale.account, home=home.account).start()
        daemon.lee = daemon.inner.access.create_token("Lee", "approver", ["work", "mail"])
        read = step("calendar.search", "work", start="2031-03-04", end="2031-03-05")
        asserted = {name: read[name] for name in ("account", "action", "params")} | {"field": "title", "equals": "x"}
        plan = daemon.offer(send(), assertions=[asserted]).json
        assert "Hidden" in json.dumps(plan) and "Hidden" not in all_that_lee_reads(daemon)
