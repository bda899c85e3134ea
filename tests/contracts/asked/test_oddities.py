"""Warnings that need no request."""

from datetime import UTC, datetime

import pytest

from foreshow.contracts.asked import oddities
from foreshow.contracts.preview.tally import Tally, Use
from tests.support.calendars import TOP, GoogleSide, calendar
from tests.support.daemon import codes, send, step
from tests.support.mail import letter, newsletter

PRIYA = "priya.shah@northwind.example"
ODD = {"already_over", "made_up_address", "name_at_other_domain", "unusually_large"}


def odd(plan):
    return {
        each["code"]: [new for _, new in each["instead"]]
        for each in plan["rehearsal"]["warnings"]
        if each["code"] in ODD
    }


def test_addresses(daemon, mailbox, smtp):
    for each in (
        f"Priya Shah <{PRIYA}>",
        "info@northwind.example",
        "sam@one.example",
        "sam@two.example",
        "old@example.com",
    ):
        mailbox.add(letter("alex@acme.example", to=each), "Sent")
    mailbox.add(letter("Zoe Young <zoe@stranger.example>"))
    expected = {
        "priya@example.com": {"made_up_address": [PRIYA]},
        "nobody@yourcompany.com": {"made_up_address": []},
        "zoe@example.org": {"made_up_address": []},
        "priya.shah@gmail.com": {"name_at_other_domain": [PRIYA]},
        "shah.priya@elsewhere.example": {"name_at_other_domain": [PRIYA]},
        **{
            each: {}
            for each in (PRIYA, "old@example.com", "priya.rao@gmail.com", "info@else.example", "sam@three.example")
        },
    }
    assert {to: odd(daemon.propose(send(to))) for to in expected} == expected
    words = "Mail Priya at PRIYA@gmail.com"
    assert "name_at_other_domain" in odd(daemon.propose(send("priya@gmail.com"), asked=words))  # the agent's word alone
    daemon.call("POST", "/v1/prompts", daemon.approver, {"text": words, "agent": "assistant"})
    assert odd(daemon.propose(send("priya@gmail.com", "Lodged"))) == {}
    plan = daemon.propose(send("priya@example.com", "Again"))
    remedy = daemon.call("GET", f"/v1/plans/{plan['id']}/edit", daemon.approver).json["remedies"][0]
    daemon.approve(daemon.tell(plan, "edit", **remedy["change"]).json)
    assert [each.recipients for each in smtp.deliveries] == [[PRIYA]]


def test_a_meeting_that_is_over_and_a_made_up_guest(configure, google, google_account):
    side, daemon = GoogleSide(google, google_account), configure(TOP, calendar=google_account).start()
    past, coming = side.add("Past", "2021-03-17T09:00"), side.add("Coming", "2031-03-17T09:00")
    series = side.add("Weekly", "2021-03-18T09:00", rule="FREQ=YEARLY;COUNT=20")
    steps = [
        calendar("cancel", event=past),
        calendar("update", event=past, title="New"),
        calendar("cancel", event=series, scope="one", occurrence="2022-03-18"),
        calendar("update", event=coming, add_guests="john.smith@example.com"),
        calendar("cancel", event=coming),
        calendar("update", event=series, scope="all", title="New"),
    ]
    assert [[*odd(daemon.propose(each))] for each in steps] == [*[["already_over"]] * 3, ["made_up_address"], [], []]


def tally(dollars=0, people=0, deletions=0):
    money = {"USD": {"plan": 100 * dollars}} if dollars else {}
    return Tally(
        account="a", action="b", operation="", money=money, people=(*map(str, range(people)),), deletions=deletions
    )


@pytest.mark.parametrize(
    ("earlier", "now", "says"),
    [
        (
            [tally(dollars=40)] * 5,
            tally(dollars=400),
            "This is for $400.00. The most in this agent's last 5 such plans was $40.00.",
        ),
        ([tally(dollars=40)] * 5, tally(dollars=200), ""),
        ([tally(dollars=40)] * 4 + [tally(people=1)], tally(dollars=400), ""),
        ([tally(people=1)] * 9, tally(people=9), ""),
        ([tally(people=2)] * 9, tally(people=40), "40 people"),
        ([tally(deletions=2)] * 9 + [tally(deletions=90)], tally(deletions=300), ""),
    ],
)
def test_sizes(earlier, now, says):
    record = [Use(at=datetime.now(UTC), agent="a", rules=(), steps={"s": each}) for each in earlier]
    said = " ".join(each.message for each in oddities.sizes([now], lambda: record))
    assert says in said if says else not said


def test_an_agents_record_is_its_own(daemon, mailbox):
    ids = [mailbox.add(newsletter(number)) for number in range(25)]
    for each in ids[:5]:
        daemon.run(step("mail.trash", messages=[each]))
    rest = step("mail.trash", messages=ids[5:])
    assert "unusually_large" in codes(daemon.propose(rest))
    assert "unusually_large" not in codes(daemon.propose(rest, token=daemon.token("other", "agent")))


def test_a_check_that_fails_says_so_and_blocks_nothing(daemon, monkeypatch):
    monkeypatch.setattr(oddities, "past_meetings", lambda *_: 1 / 0)
    assert {"check_failed", "made_up_address"} <= {*codes(daemon.propose(send("priya@example.com")))}
