"""A correction does what was meant, to its own plan, and says beforehand what that is."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from hashlib import sha256

from foreshow.demo.shop import ShopServer
from foreshow.demo.stripe import StripeServer
from tests.support.calendars import TOP, GoogleSide, calendar
from tests.support.daemon import send, statements, step
from tests.support.mail import letter, newsletter
from tests.support.payments import billing, buy, charge, shop_account, stripe_account

KIM, RAJ = "kim@acme.example", "raj@acme.example"
NOT_RAJ = {"kind": "never_recipients", "people": [RAJ]}


def test_people_named_on_a_clean_up_keep_their_mail(daemon, mailbox):
    for name in ("Tomas", "Rosa", "Jo"):
        mailbox.add(letter(f"{name} Berg <{name[0]}@else.example>", f"From {name}"))
    mailbox.add(newsletter(1))
    before, plan = mailbox.everything(), daemon.propose(step("mail.trash", query={}))
    said = daemon.understand(plan, "don't include Tomas and Rosa")
    assert ["From Rosa" in said["no_longer"][0], "From Tomas" in said["no_longer"][1]] == [True, True]
    assert (said["still"][0][:8], said["scope"], mailbox.everything()) == ("Moves 2 ", "plan", before)
    daemon.approve(daemon.tighten(plan, *said["clauses"]))
    assert sorted(mailbox.subjects()) == ["From Rosa", "From Tomas"]


def test_a_fact_that_the_preview_lacks_is_read_for_the_forecast(daemon, mailbox):
    mailbox.add(letter(subject="Plain"))
    said = daemon.understand(daemon.propose(step("mail.trash", query={})), "keep anything with attachments")
    assert (said["clauses"], len(said["idle"])) == ([], 1)
    mailbox.add(letter(subject="Contract", files=[("a.pdf", b"%PDF")]))
    said = daemon.understand(daemon.propose(step("mail.trash", query={})), "keep anything with attachments")
    assert (["Contract" in each for each in said["no_longer"]], "Plain" in said["still"][0]) == ([True], True)


def test_a_reading_that_changes_nothing_is_asked_about(daemon):
    plan = daemon.propose(send([KIM, RAJ]))
    for text in ("not raj@acne.example", "nothing public", "keep the backups"):
        said = daemon.understand(plan, text)
        assert (said["clauses"], len(said["idle"]), "would change nothing" in said["not_understood"][0]) == (
            [],
            1,
            True,
        )
    said = daemon.understand(plan, "not Raj or kim@acne.example, and nothing public")
    assert (said["clauses"], said["idle"][0]["people"]) == ([NOT_RAJ, {"kind": "nothing_public"}], ["kim@acne.example"])
    refused = daemon.cli("correct", plan["id"], "nothing public", "--yes")
    assert (refused.returncode, "would change nothing" in refused.stdout, daemon.rules()) == (1, True, [])
    assert daemon.cli("correct", plan["id"], "from now on, nothing public").returncode == 0
    assert [(each["says"], each["scope"]) for each in daemon.rules()] == [("Open nothing to the public.", "always")]


def test_taking_out_every_to_recipient_is_said(daemon):
    plan = daemon.propose(send(RAJ, "Party", cc=KIM))
    words = f"Nobody is left in To: “Party” goes only to {KIM} (Cc)."
    said = daemon.understand(plan, "leave Raj out")
    assert (said["cautions"], said["no_longer"]) == ([words], [f"Sends “Party” to {RAJ}."])
    assert words in daemon.tighten(plan, NOT_RAJ)["rehearsal"]["repair"]["dropped"][0]["summary"]
    said = daemon.understand(daemon.propose(send(RAJ, "Alone")), "leave Raj out")
    assert (said["cautions"][0][:17], said["still"]) == ("Nothing could run", [])


def test_only_a_wider_scope_blocks_other_plans_and_it_names_them_first(daemon, smtp):
    payroll, party = daemon.propose(send(RAJ, "Payroll")), daemon.propose(send([KIM, RAJ], "Party"))
    daemon.propose(send(KIM, "Lunch"))
    named = [{"id": payroll["id"], "headline": f"Sends “Payroll” to {RAJ}."}]
    assert daemon.understand(party, "leave Raj out")["would_block"] == {
        "plan": [],
        "day": named,
        "always": named,
    }
    wide = daemon.cli("correct", party["id"], "leave Raj out from now on")
    assert (wide.returncode, "Payroll" in wide.stdout, daemon.rules()) == (1, True, [])
    assert daemon.cli("correct", party["id"], "leave Raj out").returncode == 0
    daemon.approve(payroll)
    assert [each.recipients for each in smtp.deliveries] == [[RAJ]]


def test_the_same_correction_twice_makes_one_rule(daemon):
    plan = daemon.tighten(daemon.propose(send([KIM, RAJ])), NOT_RAJ)
    assert daemon.understand(plan, "not Raj")["clauses"] == []
    plan = daemon.tighten(daemon.tighten(plan, NOT_RAJ), NOT_RAJ, scope="always")
    daemon.tighten(daemon.propose(send([KIM, RAJ], "Other")), NOT_RAJ, scope="day")
    assert [each["scope"] for each in daemon.rules()] == ["always"]
    assert [each["predicate"]["rule"]["scope"] for each in statements(daemon)] == ["plan", "always"]


def test_an_undo_is_held_to_a_clause_that_an_earlier_rule_has_too(daemon, mailbox):
    ended = daemon.run(step("mail.trash", messages=[mailbox.add(letter()), mailbox.add(newsletter(1))]))
    kims = {"kind": "protect_messages", "sender": KIM}
    daemon.tighten(daemon.propose(send()), kims, scope="always")
    daemon.approve(daemon.tighten(daemon.undo(ended), kims))
    assert mailbox.subjects() == ["Issue 1"]


def test_a_meeting_is_booked_without_its_invitations(configure, account, smtp, google, google_account):
    side, daemon = GoogleSide(google, google_account), configure(TOP, mail=account, calendar=google_account).start()
    meeting = calendar("create", title="Plans", start="2031-03-17T11:00", end="2031-03-17T12:00", guests=[KIM])
    daemon.approve(daemon.correct(daemon.propose(meeting, send(KIM)), "don't send the invitations"))
    assert ([each["guests"] for each in side.occurrences()], side.deliveries, len(smtp.deliveries)) == ([{}], [], 1)
    event = side.add("Review", "2031-03-18T09:00", guests={KIM: "accepted"})
    for change in (calendar("update", event=event, start="2031-03-18T14:00"), calendar("cancel", event=event)):
        said = daemon.understand(daemon.propose(change, send(KIM)), "don't send the invitations")
        assert (said["clauses"], "the calendar tells its guests" in said["not_understood"][0]) == ([], True)


def test_money(configure, monkeypatch):
    with StripeServer() as stripe, ShopServer() as shop:
        monkeypatch.setenv("STRIPE_KEY", stripe.live.key)
        monkeypatch.setenv("CARD_TOKEN", shop.token)
        daemon = configure(billing=stripe_account(stripe.url), shop=shop_account(shop)).start()
        kim, sam = stripe.live.add_customer("Kim Lee", KIM), stripe.live.add_customer("Sam Roy", None)
        eggs, income = daemon.propose(buy()), daemon.propose(charge(kim, "500"), charge(sam, "300"))
        logged, said = statements(daemon), daemon.understand(eggs, "from now on, $2 a day at most")
        assert (said["would_block"]["always"], statements(daemon)) == ([], logged)  # and the shop was not asked again
        daemon.tighten(eggs, {"kind": "max_spend", "amount": "20 USD", "per": "day"}, scope="always")
        daemon.approve(income)

        payments = [each["id"] for each in stripe.live.all("payment_intent")]
        refunds = daemon.propose(*(billing("payment.refund", payment=each, amount="1") for each in payments))
        daemon.approve(daemon.correct(refunds, "don't include Sam"))
        (refund,) = stripe.live.all("refund")
        assert stripe.live.get("payment_intent", refund["payment_intent"])["customer"] == kim


def test_a_plan_that_was_already_there_is_no_retry(daemon, smtp):
    def reached(plan):
        return [one["address"] for each in plan["rehearsal"]["would"] for one in each.get("recipients", ())]

    party, payroll = daemon.propose(send([RAJ, KIM], "Update")), daemon.propose(send(RAJ, "Update", "Payroll"))
    assert daemon.understand(party, "only Kim")["would_block"]["plan"] == []
    daemon.correct(party, "only Kim")
    assert reached(daemon.propose(send("sam@acme.example", "Update"))) == ["sam@acme.example"]
    assert reached(daemon.propose(send([KIM, "sam@acme.example"], "Re: update!", "Reworded."))) == [KIM]
    daemon.approve(daemon.correct(payroll, "nothing public from now on"))  # nor is its successor
    assert [each.recipients for each in smtp.deliveries] == [[RAJ]]


def test_a_retry_is_known_when_the_clock_has_gone_back(daemon):
    daemon.tighten(daemon.propose(send([RAJ, KIM], "Update")), NOT_RAJ)
    daemon.skew = timedelta(seconds=-30)
    daemon.propose(send(RAJ, "Update"), expect="blocked")


def test_a_rule_with_the_marks_of_the_first_release_still_finds_its_retries(daemon):
    daemon.tighten(daemon.propose(send([RAJ, KIM], "Update")), NOT_RAJ)
    with closing(sqlite3.connect(daemon.home / "foreshow.db")) as database, database:
        database.execute("UPDATE standing SET document = 'as after an upgrade' WHERE kind = 'revision'")
        database.execute("UPDATE rules SET marks = ?", [json.dumps([sha256(b"message party").hexdigest()[:32]])])
    daemon.propose(send(RAJ, "Re: Party"), expect="blocked")


def test_a_cap_on_one_purchase_follows_its_goods_and_not_its_shop(configure, monkeypatch):
    with ShopServer() as shop:
        monkeypatch.setenv("CARD_TOKEN", shop.token)
        daemon, milk = configure(shop=shop_account(shop)).start(), {"id": "milk", "quantity": 9}
        daemon.tighten(daemon.propose(buy()), {"kind": "max_spend", "amount": "10 USD"}, expect="blocked")
        daemon.propose(buy([milk]))
        daemon.propose(buy([milk, {"id": "eggs", "quantity": 1}]), expect="blocked")


def test_what_is_left_out_is_counted_by_name_and_mixed_scopes_are_said(daemon, mailbox):
    for each in (newsletter(1), newsletter(2), letter(), letter("Bank <no-reply@bank.example>", "Your statement")):
        mailbox.add(each)
    plan = daemon.propose(step("mail.trash", query={}))
    said = daemon.understand(plan, "only the newsletters this time, and from now on nothing public")
    assert said["read_back"][0].startswith("Leave out 2 mail messages: “")
    assert (said["scope"], "get the shortest" in said["cautions"][-1]) == ("plan", True)
    daemon.approve(daemon.tighten(plan, *said["clauses"]))
    assert (len(mailbox.subjects()), "Your statement" in mailbox.subjects()) == (2, True)


def test_mail_is_kept_by_its_subject_and_as_the_warning_names_it(daemon, mailbox):
    ids = [mailbox.add(each) for each in (newsletter(1), newsletter(2), letter(), letter(subject="Lease renewal"))]
    plan = daemon.propose(step("mail.trash", messages=ids))
    assert "the warning names 2 messages" in daemon.understand(plan, "keep those three")["not_understood"][0]
    assert daemon.understand(plan, "keep those two")["clauses"][0]["ids"] == ids[2:]
    assert "Only subjects were searched" in daemon.understand(plan, "keep anything about the lease")["cautions"][0]
    daemon.approve(daemon.correct(plan, "keep 'Lease renewal' and 'Issue 2'"))
    assert sorted(mailbox.subjects()) == ["Issue 2", "Lease renewal"]
