"""The history page, and names in the drawings."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from foreshow.contracts.plan.agenda import Day, Slot
from foreshow.demo.stripe import StripeServer
from foreshow.ui.page import day
from tests.support.browser import serious_findings, sign_in
from tests.support.daemon import send, step
from tests.support.mail import letter
from tests.support.payments import billing, charge, stripe_account


def history(daemon, **query):
    """Gives the text above the rows, and each row's."""
    answer = daemon.call("GET", f"/history?{urlencode(query)}", daemon.approver)
    assert answer.status == 200, answer.body
    above, *rows = answer.body.decode().partition("</form>\n<h2>")[2].split('<a class="card')
    above, *rows = (" ".join(re.sub("<[^>]*>", "", each).split()) for each in (above, *rows))
    return above, rows


def test_history(phone, configure, account):
    daemon = configure(mail=account, home=account).start()
    daemon.run(send(subject="Über 100% ready"))
    daemon.tell(daemon.propose(send("sam@acme.example", "Lunch", account="home")), "reject")
    daemon.propose(send(subject="Draft"), token=daemon.token("Helper", "agent"))
    sign_in(phone, daemon)
    phone.get_by_role("link", name="History").click()
    phone.get_by_label("Search").fill(" üBER  kim@")
    phone.keyboard.press("Enter")
    expect(phone.locator(".plans li")).to_have_count(1)
    assert serious_findings(phone) == []
    found = {
        "q=%25": "Über",
        "mode=live": "Über",
        "outcome=rejected": "Lunch",
        "account=home": "Lunch",
        "agent=Helper": "Draft",
    }
    for query, subject in found.items():
        phone.goto(f"{daemon.url}/history?{query}")
        assert [subject in each for each in phone.locator(".plans li").all_inner_texts()] == [True]
    phone.goto(f'{daemon.url}/history?q="><b>x&mode=test')
    assert (phone.locator(".plans li, main b").count(), phone.get_by_label("Search").input_value()) == (0, '"><b>x')


@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_search_takes_ordinary_words_quotes_and_days(daemon):
    daemon.run(send("José Núñez <jn@acme.example>", "The lease renewal"))
    daemon.skew = timedelta(days=1)
    daemon.propose(send("priya@acme.example", "Renewal of the lease, and invoices"))
    found = {
        "What did you send to Jose yesterday?": ["The lease"],
        "emails to Priya's": ["Renewal of"],
        "“lease renewal”": ["The lease"],
        '"the lease" invoice': ["Renewal of"],
        "renewals": ["Renewal of", "The lease"],
        "lease today": ["Renewal of"],
        '"lease today"': [],
        "meetings with Priya": [],
    }
    for words, subjects in found.items():
        assert [re.search("“(\\w+ \\w+)", row)[1] for row in history(daemon, q=words)[1]] == subjects, words
    today = datetime.now(UTC).astimezone(daemon.inner.accounts.owner.timezone).date()
    assert [len(history(daemon, **each)[1]) for each in ({"until": today}, {"since": today})] == [1, 2]


def test_rows_are_marked_and_come_in_the_order_in_which_things_happened(daemon, mailbox):
    late, _ = daemon.propose(send(subject="Late")), daemon.propose(send(subject="Waits"))
    envelope = 'name = "tidy"\nactions = ["mail.label"]\neffects = ["update mail.message"]'
    daemon.set_policy("[[envelope]]", envelope, "blast_radius = 5", "clean_runs = 0")
    undo = daemon.approve(
        daemon.undo(daemon.alone(step("mail.label", messages=[mailbox.add(letter())], add=["flagged"])))
    )
    daemon.approve(late)
    sent, _, alone, waits = history(daemon)[1]
    assert ("Late" in sent, "Ran alone" in sent, "Undone" in sent, "Waiting" in waits) == (True, False, False, True)
    assert ("Ran alone" in alone, "Undone" in alone) == (True, True)
    daemon.approve(daemon.undo(undo))
    assert "Undone" not in history(daemon)[1][3]


@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_money_is_totalled_for_each_currency_from_receipts_alone(configure, account, monkeypatch):
    with StripeServer() as stripe:
        monkeypatch.setenv("STRIPE_KEY", stripe.live.key)
        daemon = configure(billing=stripe_account(stripe.url), mail=account).start()
        kim = stripe.live.add_customer("Kim", "kim@acme.example")
        daemon.run(charge(kim, "120"), charge(kim, "30.50"))
        daemon.run(charge(kim, "900", "jpy"))
        daemon.run(billing("payment.refund", payment=stripe.live.all("charge")[0]["id"], amount="20"))
        daemon.run(send())
        daemon.propose(charge(kim, "5000"))
    above, rows = history(daemon)
    assert "5 plans ¥900 came in $150.50 came in $20.00 went out These" in above and len(rows) == 5
    counts = [len(history(daemon, **each)[1]) for each in ({"money": "any"}, {"money": "out"}, {"at_least": "150.50"})]
    assert (counts, history(daemon, at_least="1,000")[1]) == ([3, 1, 2], [])
    for words in ("What did it cost?", "how much did I spend today", "spending", "How much did we charge?"):
        assert "$150.50 came in" in history(daemon, q=words)[0], words
    assert [len(history(daemon, q=each)[1]) for each in ("how much did Kim pay?", "how much did Zoe pay?")] == [3, 0]
    assert "came in" not in history(daemon, money="out")[0]
    assert daemon.call("GET", "/history?at_least=lots", daemon.approver).status == 422


def test_a_title_that_does_not_fit_its_box_is_listed_in_full():
    titles = ("Quarterly planning with the whole platform team", "Tea", "Lunch with Priya and the new starters")
    slots = [
        Slot(title=title, time="", start=start, end=start + length, all_day=False, own=False, clashes=False)
        for title, start, length in zip(titles, (540, 600, 720), (15, 15, 90), strict=True)
    ]
    drawing = day.draw(Day(date="Monday", before=(), after=slots))
    assert [each.title for each in drawing.cut] == [titles[0]]
    assert [" ".join(box.lines).strip() for box in drawing.boxes[1:]] == [*titles[1:]]
