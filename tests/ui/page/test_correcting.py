"""Unsafe preview, correction, comparison, approval, receipt and undo, in Chromium and in a terminal."""

import json
import os
import time

import pytest
from playwright.sync_api import expect

from foreshow.demo.aws_server import aws_server
from foreshow.demo.stripe import StripeServer
from tests.support.aws import Live, call, policy
from tests.support.browser import serious_findings
from tests.support.calendars import KIM, TOP, GoogleSide, calendar
from tests.support.daemon import send, step
from tests.support.mail import letter, newsletter
from tests.support.payments import charge, stripe_account
from tests.support.workspace import CLEAN_UP, apply, repository

EVE = "eve@else.example"


class Review:
    def __init__(self, page, daemon, plan):
        self.page = page
        page.goto(daemon.call("POST", "/v1/sign-in-links", daemon.approver).json["url"])
        page.goto(plan["review_url"])

    def press(self, name, then):
        began = time.monotonic()
        self.page.get_by_role("button", name=name).click()
        expect(self.page.get_by_role("heading", level=1).first).to_have_text(then, timeout=60_000)
        if then.startswith("Preview") and time.monotonic() - began > 3:
            # The daemon stopped waiting for the rehearsal. If that ended while the page was read, the page is outdated.
            self.page.reload()
        assert self.page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        return self.page.inner_text("main")

    def correct(self, text):
        """Gives what was read back, the first future and the corrected one."""
        self.page.get_by_label("Not quite right?").fill(text)
        read_back = self.press("Correct it", "Is this what you mean?")
        self.press("Yes, show the corrected plan", "Preview")
        return read_back, self.page.inner_text(".first"), self.page.inner_text(".corrected")

    def approve(self):
        return self.press("Approve", "Receipt · Completed")

    def undo(self):
        self.press("Preview an undo", "Preview of an undo")
        return self.page.inner_text(".fates")


def test_mail(phone, daemon, mailbox):
    mailbox.add(letter(subject="Contract", files=[("a.pdf", b"%PDF")]))
    mailbox.add(newsletter(1), flags=["\\Flagged", "Work"])
    before = mailbox.everything()
    review = Review(phone, daemon, daemon.propose(step("mail.trash", query={})))
    read_back, first, corrected = review.correct("Keep anything with attachments, and <b>hurry</b>")
    assert "mail with attachments" in read_back and "not applied" in read_back and "<b>hurry</b" in read_back
    assert ("Moves 2 " in first, "Issue 1" in corrected, mailbox.everything()) == (True, True, before)
    assert "Passed" in review.approve()
    assert (mailbox.subjects(), mailbox.subjects("Trash")) == (["Contract"], ["Issue 1"])
    assert ("Put back as it was" in review.undo(), mailbox.subjects("Trash")) == (True, ["Issue 1"])
    review.approve()
    assert mailbox.everything() == before


def test_one_correction_acts_on_a_mail_and_an_invitation(phone, configure, account, smtp, google, google_account):
    side, daemon = GoogleSide(google, google_account), configure(TOP, mail=account, calendar=google_account).start()
    meeting = calendar("create", title="Plans", start="2031-03-17T11:00", end="2031-03-17T12:00", guests=[KIM, EVE])
    review = Review(phone, daemon, daemon.propose(send([KIM, EVE]), meeting))
    _, first, corrected = review.correct("nobody outside acme.example")
    assert ([EVE in line for line in first.splitlines() if line.startswith("Sends")], EVE in corrected) == (
        [True] * 2,
        False,
    )
    assert (smtp.deliveries, side.writes, phone.locator(".first del", has_text="Sends").count()) == ([], [], 0)
    review.approve()
    assert [each.recipients for each in (*smtp.deliveries, *side.deliveries)] == [[KIM], [KIM]]
    fates = review.undo()
    assert f"Contacted again\n\n{KIM}" in fates and "Gone for good\n\nThe mail server accepted" in fates
    assert [each["guests"] for each in side.occurrences()] == [{KIM: "pending"}]
    review.approve()
    assert (side.occurrences(), len(smtp.deliveries), side.deliveries[-1].recipients) == ([], 1, [KIM])


def test_aws(phone, configure, monkeypatch):
    settings = {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull, "ACCESS_KEY_ID": "test"}
    for name, value in (settings | {"SECRET_ACCESS_KEY": "not-a-real-key"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with aws_server() as port:
        live = Live(port)
        live.s3.create_bucket(Bucket="reports")
        queue = live.sqs.create_queue(QueueName="jobs")["QueueUrl"]

        def state():
            delay = live.sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["All"])["Attributes"]["DelaySeconds"]
            with pytest.raises(Exception, match="NoSuchBucketPolicy"):
                live.s3.get_bucket_policy(Bucket="reports")
            return delay

        daemon = configure(prod={"adapter": "aws", "region": "us-east-1", "endpoint_url": f"http://127.0.0.1:{port}"})
        plan = daemon.start().propose(
            call(
                "s3:PutBucketPolicy", Bucket="reports", Policy=policy(resource="arn:aws:s3:::reports/*", principal="*")
            ),
            call("sqs:SetQueueAttributes", QueueUrl=queue, Attributes={"DelaySeconds": "30"}),
        )
        review = Review(phone, daemon, plan)
        _, first, corrected = review.correct("nothing public")
        assert ("reports" in first, "reports" in corrected, state()) == (True, False, "0")
        review.approve()
        assert ("Put back as it was" in review.undo(), state()) == (True, "30")
        review.approve()
        assert state() == "0"


def test_a_payment(phone, configure, monkeypatch):
    with StripeServer() as stripe:
        monkeypatch.setenv("STRIPE_KEY", stripe.live.key)
        daemon, kim = configure(billing=stripe_account(stripe.url)).start(), stripe.live.add_customer("Kim", KIM)

        def state():
            return [[each["amount"] for each in stripe.live.all(kind)] for kind in ("charge", "refund")]

        review = Review(phone, daemon, daemon.propose(charge(kim, "120"), charge(kim, "1200")))
        _, first, corrected = review.correct("keep it under $200")
        assert ("1,200" in first or "1,320" in first, "$120.00" in corrected, state()) == (True, True, [[], []])
        review.approve()
        assert ("Only made up for" in review.undo(), state()) == (True, [[12_000], []])
        review.approve()
        assert state() == [[12_000], [12_000]]


def test_approving_with_something_unticked_or_typed_corrects_instead(phone, daemon, mailbox, smtp):
    ids = [mailbox.add(newsletter(number)) for number in range(3)]
    plan = daemon.propose(send([KIM, EVE]), step("mail.trash", messages=ids), send(KIM, "Extra"))
    review = Review(phone, daemon, plan)
    phone.get_by_label("Not quite right?").fill("hmm what")
    review.press("Approve", "That was not understood")
    phone.goto(plan["review_url"])
    phone.get_by_text("Or untick what to leave out").click()
    for name in (f"{EVE}", "Issue 1", "Extra"):
        phone.get_by_role("checkbox", name=name).last.uncheck()
    review.press("Approve", "Preview")
    assert (smtp.deliveries, [each["scope"] for each in daemon.rules()]) == ([], ["plan"] * 3)
    review.approve()
    assert ([each.recipients for each in smtp.deliveries], mailbox.subjects()) == ([[KIM]], ["Issue 1"])


def test_a_wider_scope_names_what_it_blocks_and_an_idle_reading_is_asked_about(phone, daemon):
    daemon.propose(send(EVE, "Payroll"))
    plan = daemon.propose(send([KIM, EVE], "Party"))
    review = Review(phone, daemon, plan)
    phone.get_by_text("Or untick what to leave out").click()
    phone.get_by_role("checkbox", name=EVE).uncheck()
    phone.get_by_label("Hold to it for").select_option("day")
    assert "Sends “Payroll”" in review.press("Leave out what is unticked", "Is this what you mean?")
    expect(phone.get_by_role("radio", name="for a day")).to_be_checked()
    assert serious_findings(phone) == []
    phone.goto(plan["review_url"])
    phone.get_by_role("textbox").fill("not eve@elsa.example")
    assert "Yes, show" not in review.press("Correct it", "That would change nothing here")
    assert (serious_findings(phone), daemon.rules()) == ([], [])
    review.press("Make the rule", "Preview")
    assert [(each["says"], each["scope"]) for each in daemon.rules()] == [
        ("Do not contact eve@elsa.example.", "always")
    ]


def test_a_plan_that_an_earlier_rule_narrowed_says_so_first_and_can_lift_it(phone, daemon):
    daemon.correct(daemon.propose(send([KIM, EVE])), "not Eve, nothing public", scope="always")
    review = Review(phone, daemon, daemon.propose(send([KIM, EVE], "Other")))
    assert phone.inner_text("article > :nth-child(2)").startswith("An earlier rule from alex narrowed this")
    assert "Approve\nSend to 2 people" in review.press("Lift this rule", "Preview")
    phone.get_by_role("link", name="Rules").click()
    assert "There are none" in review.press("Lift this rule", "Rules")


def test_in_a_terminal(daemon, mailbox, smtp):
    plan = daemon.propose(send([KIM, EVE]), step("mail.trash", messages=mailbox.add(letter())))
    partly = daemon.cli("correct", plan["id"], "not Eve, and make it \x1b[2Jnicer")
    assert (partly.returncode, "\x1b" in partly.stdout, daemon.rules()) == (1, False, [])
    shown = daemon.cli("correct", plan["review_url"], "not", "Eve", "--scope", "Always", COLUMNS="160").stdout
    first, corrected = zip(*(line.split(" | ") for line in shown.splitlines() if " | " in line[40:]), strict=True)
    assert ("AS PROPOSED" in first[0], EVE in " ".join(first), EVE in " ".join(corrected)) == (True, True, False)
    successor = daemon.get(plan)["superseded_by"]
    assert "Passed  Do not contact" in daemon.cli("approve", successor).stdout
    undo = json.loads(daemon.cli("undo", successor, "--json", token=daemon.agent).stdout)
    assert "Gone for good: The mail server accepted" in daemon.cli("show", undo["id"]).stdout
    assert (daemon.cli("approve", undo["id"]).returncode, mailbox.subjects()) == (0, ["Hello"])
    assert daemon.cli("lift", daemon.cli("rules").stdout.split()[0]).stdout.startswith("Lifted: Do not contact")
    assert (daemon.cli("rules").stdout, [each.recipients for each in smtp.deliveries]) == ("No rules.\n", [[KIM]])


def test_a_workspace(phone, configure, outside_dev):
    with repository(configure) as (root, start, files):
        daemon, before = start(), files()
        review = Review(phone, daemon, daemon.propose(apply(**CLEAN_UP)))
        assert "Breaks the tests" in phone.inner_text("main")
        _, first, corrected = review.correct("keep the fixtures")
        assert ("Deletes 4 files" in first, "Deletes 2 files" in corrected, "break" in corrected.lower()) == (
            True,
            True,
            False,
        )
        assert ("They pass with this change" in phone.inner_text("main"), files()) == (True, before)
        review.approve()
        assert {*before} - {*files()} == {"build/bundle.bin", "old/report-2019.txt"}
        assert not (root / "build").exists()
        review.undo()
        review.approve()
        assert files() == before
