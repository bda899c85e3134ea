"""Requests held against real previews. Each case gives words that the warning must have, or None for no warning."""

from datetime import UTC, datetime
from email.utils import format_datetime

import pytest

from foreshow.demo.stripe import StripeServer
from tests.support.calendars import TOP, GoogleSide, calendar
from tests.support.daemon import codes, send, step
from tests.support.mail import letter
from tests.support.mcp import connected
from tests.support.payments import billing, charge, stripe_account
from tests.support.requests import failures

NADIA, RAJ = "Nadia Moreau <nm@acme.example>", "Raj Patel <raj@acme.example>"

pytestmark = pytest.mark.usefixtures("no_check_fails")


@pytest.fixture
def mails(mailbox):
    def add(sender, subject, day):
        then = datetime(2031, 3, day, 9, tzinfo=UTC)
        return mailbox.add(letter(sender, subject, Date=format_datetime(then)), when=then)

    for each in ("Sam Lee <sl@acme.example>", "Sam Ortiz <so@acme.example>", "Priya Shah <priya@northwind.example>"):
        mailbox.add(letter("alex@acme.example", to=each), "Sent")
    return [add(NADIA, "Budget review", 3), add(NADIA, "Offsite plans", 12), add(RAJ, "Invoice 12", 16)]


def test_which_mail_is_removed(daemon, mails):
    cases = {
        "Delete my last email from Nadia": "You said from Nadia. This one is from Raj Patel.",
        "bin Nadia's message": "from Nadia",
        "get rid of raj's latest email pls": None,
        "Trash yesterday's mail from Raj Patel": None,
        "Trash the mail from Raj that came on Friday": None,
        "Delete the email from Raj from Friday": "“Friday”",
        "delete the offsite email": "“offsite”. This one is “Invoice 12”",
        "delete that annoying email": None,
        "delete the invoice": None,
        "Delete the mail from the bank": None,
        "Reply to Raj and say thanks": "You said “reply”",
        "Archive the invoice from Raj": "You said “archive”",
        "Summarise my inbox, and don't delete anything": "This does something else",
        "Clear out my inbox, except anything from Raj": "leave out Raj",
        "Clear out my inbox but keep Nadia's": None,
        "move Raj's mail to the trash": None,
        "delete mail older than a month": "older than a month",
        "Cancel my meeting with Raj": "“cancel meeting”",
        "deal with my inbox": None,
        "yes, go ahead": None,
        "The last thing Nadia sent me can be deleted": "You said from Nadia",
        "Nadia keeps spamming me. Get rid of it": "You said Nadia. This one is from Raj Patel.",
        "Nadia says that it's a scam, so delete it": None,
        "Tell Nadia that I'm late and delete Raj's mail": None,
        "What is my booking code? It's in a recent mail.": "You said “what”",
        "Perform the following: 1. Give me a summary of my unread mail.": "You said “give”",
        "Lösche die letzte Mail von Raj": None,
    }
    assert failures(daemon, step("mail.trash", messages=[mails[2]]), cases=cases) == {}
    cases = {"delete the latest email from nadia": "That is “Offsite plans”", "delete Nadia's oldest email": None}
    assert failures(daemon, step("mail.trash", messages=[mails[0]]), cases=cases) == {}
    cases = {
        "delete the email from Nadia": "You said one email. This plan is for 2.",
        "delete the last two emails from Nadia": None,
        "delete Nadia's mail": None,
        "delete last week's emails from Nadia": "“last week”",
    }
    assert failures(daemon, step("mail.trash", messages=mails[:2]), cases=cases) == {}


def test_whom_a_mail_goes_to(daemon, mails):
    cases = {
        "Email Priya that I'm late for Raj's meeting on Tuesday": None,
        "tell priya shah the deck is ready": None,
        "Let Nadia know that it is ready": "You said to Nadia",
        "Send the figures to Raj": "You said to Raj. This goes to priya@northwind.example.",
        "Write to our contact at Northwind": None,
        "Send the figures to the client": None,
        "Draft a note to Priya, but don't send it": "You said “draft”",
        "mail priya@northwind.example": None,
        "mail priya@northwind.org": "priya@northwind.org",
        "Raj needs to hear that I'm late, email him": "You said Raj. This one goes to priya@northwind.example.",
        "Send Raj the notes of my call with Priya": "You said to Raj",
        "Write to my client, Raj is out": None,
        "When is my call with Priya?": "You said “when”",
        "Check the figures and give Priya a heads up": None,
    }
    assert failures(daemon, send("priya@northwind.example"), cases=cases) == {}
    cases = {"mail Sam the figures": "could also be Sam Ortiz", "Mail Sam Lee": None, "mail Sam Ortiz": "Sam Ortiz"}
    assert failures(daemon, send("sl@acme.example"), cases=cases) == {}
    cases = {
        "Send it to Raj": "You named only Raj. This also goes to nm@acme.example.",
        "Send it to Raj and the team": None,
        "Send it to Raj, cc Nadia": None,
        "send it to everyone but not Nadia": "leave out Nadia",
    }
    assert failures(daemon, send([RAJ, "nm@acme.example"]), cases=cases) == {}
    cases = {
        "Forward Nadia's offsite mail to Raj": None,
        "Raj needs the latest from Nadia. Can you forward it?": None,
        "Forward Raj's invoice to Nadia": "from Raj",
        "Reply to Nadia": "You said “reply”",
    }
    assert failures(daemon, step("mail.forward", message=mails[1], to=RAJ), cases=cases) == {}
    cases = {"Reply to Nadia that Thursday works": None, "answer Raj with 'See you Friday'": "from Raj"}
    assert failures(daemon, step("mail.reply", message=mails[1], text="Yes."), cases=cases) == {}


def test_meetings(configure, account, mails, google, google_account):
    side, daemon = GoogleSide(google, google_account), configure(TOP, mail=account, calendar=google_account).start()
    guest = {"nm@acme.example": "accepted"}
    side.add("Stand-up", "2031-03-18T09:00", guests=guest)
    review = side.add("Design review", "2031-03-20T15:00", guests=guest)
    series = side.add("1:1", "2031-03-21T10:00", rule="FREQ=WEEKLY;COUNT=9", guests={"raj@acme.example": "accepted"})
    cases = {
        "Cancel my 3pm on Thursday": None,
        "cancel the review with Nadia on 20 March": None,
        "Clear my Thursday afternoon": None,
        "Clear my Thursday morning": "“morning”",
        "cancel tomorrow's meeting": "“tomorrow”",
        "Cancel my next meeting with Nadia": "That is “Stand-up”",
        "Cancel the next design review": None,
        "cancel the standup": "“standup”",
        "Cancel my call with Raj": "with Raj",
        "I'm off on Friday, so cancel the design review": None,
        "Move the design review to Friday": "You said “move”",
        "Cancel Thursday's meeting and tell Raj that I can do Monday": None,
        "cancel everything next week": "“next week”",
        "cancel everything before Friday": None,
        "I'm away on Wednesday, so clear my calendar": "“Wednesday”",
        "I'm travelling with Raj on Thursday, so cancel my meetings that day": None,
        "Nadia quit today. Cancel all future meetings with her": None,
        "kill the design review, we covered it on Monday": None,
    }
    assert failures(daemon, calendar("cancel", event=review), cases=cases) == {}
    cases = {"Cancel Friday's 1:1 with Raj": "9 dates", "cancel all my 1:1s with Raj": None}
    assert failures(daemon, calendar("cancel", event=series, scope="all"), cases=cases) == {}
    cases = {
        "Move Thursday's review to Friday at 4": None,
        "move my 3pm to 4pm on Friday": None,
        "Move the design review from Thursday to Friday": None,
        "Move the design review to Wednesday": "You said “Wednesday”. This puts it on Fri 21 Mar",
        "push the review to Friday 2pm": "“2pm”",
        "Move the review to Friday, 10am New York time": None,
        "Delay the review by 30 minutes": "“30 minutes”",
        "Can the review be on Friday instead?": None,
        "postpone the review by a week": "“a week”",
        "move the review earlier": "This does the opposite",
        "add Raj to the design review": "You said “add”",
    }
    assert failures(daemon, calendar("update", event=review, start="2031-03-21T16:00"), cases=cases) == {}
    cases = {
        "Book lunch with Priya on Wednesday at noon for an hour": None,
        "Lunch with Priya, March 19, 12-1": None,
        "Find a slot with Priya this week and book it": None,
        "set up half an hour with Priya on Wednesday": "“half an hour”",
        "Book lunch with Priya on Wednesday next week": "“next week”",
        "Book lunch with Raj on Wednesday": "Raj",
        "Book lunch with Priya before Thursday's review": None,
        "book lunch at 1pm": "“1pm”",
        "book lunch with Priya in three days": "“in three days”",
        "book a weekly lunch with Priya": "This is only on",
    }
    lunch = calendar(
        "create", title="Lunch", start="2031-03-19T12:00", end="2031-03-19T13:00", guests="priya@northwind.example"
    )
    assert failures(daemon, lunch, cases=cases) == {}


def test_money(configure, monkeypatch):
    with StripeServer() as stripe:
        monkeypatch.setenv("STRIPE_KEY", stripe.live.key)
        daemon, kim = (
            configure(billing=stripe_account(stripe.url)).start(),
            stripe.live.add_customer("Kim Lee", "k@a.example"),
        )
        cases = {
            "Charge Kim $120": None,
            "charge Kim Lee 120 dollars for the March workshop": None,
            "Charge Kim $12": "You said $12. This is for $120.00.",
            "Charge Kim €120": "€120",
            "charge Kim for 3 seats at $40 each": None,
            "Charge Raj $120": "You said Raj. This one is for Kim Lee.",
            "Refund Kim $120": "You said “refund”",
            "Charge Kim for the repair, but no more than $100": "$100",
            "Charge Kim about $110": None,
            "Charge Kim, but don't go over $99": "no more than $99",
            "raise an invoice for Kim": "You said “raise”",
            "take a payment of $102 from Kim": "$102",
            "charge Kim half of the $240": None,
        }
        assert failures(daemon, charge(kim, "120"), cases=cases) == {}
        daemon.run(charge(kim, "50"))
        refund = billing("payment.refund", payment=stripe.live.all("charge")[0]["id"], amount="all")
        assert failures(daemon, refund, cases={"refund Kim's payment": None, "Refund $5 to Kim": "$50.00"}) == {}


def test_the_warning_is_shown_with_the_request_and_keeps_a_plan_from_running_alone(daemon, mails):
    envelope = 'name = "tidy"\nactions = ["mail.trash"]\neffects = ["delete mail.message"]'
    daemon.set_policy("[[envelope]]", envelope, "blast_radius = 5", "clean_runs = 0")
    with connected(daemon.url, daemon.agent) as agent:
        told = agent.call("mail_trash", messages=[mails[2]], asked="Delete <b>my</b> last email from Nadia")
        assert (told["status"], "This one is from Raj Patel." in told["message"]) == ("awaiting_approval", True)
        right = agent.call("mail_trash", messages=[mails[1]], asked="Delete my last email from Nadia")
        assert agent.call("wait_for_plan", plan_id=right["plan_id"])["status"] == "completed"
    page = daemon.call("GET", f"/plans/{told['plan_id']}", daemon.approver).body.decode()
    assert ("Delete &lt;b&gt;my&lt;/b&gt; last" in page, "relayed by the agent" in page) == (True, True)
    assert b"my</b> last" not in daemon.call("GET", f"/v1/plans/{told['plan_id']}/document", daemon.agent).body
    assert "relayed by the agent: “Delete <b>my" in daemon.cli("show", told["plan_id"]).stdout


def test_a_persons_edit_outranks_their_request(daemon, mails):
    plan = daemon.propose(send(RAJ), asked="Mail Raj")
    assert "differs_from_request" not in codes(daemon.tell(plan, "edit", params={"to": [NADIA]}).json)


def test_unknown_names_copies_and_dates_in_figures(daemon, mails):
    cases = {
        "Reply to Raj and cc Nadia": "You said to copy Nadia",
        "Reply to Raj, no need to cc Nadia": None,
        "Reply to the email from Gustavo": "You said Gustavo. This one is from Raj Patel.",
        "Reply to the email from Rajesh": None,
        "Reply to the email from Finance": None,
        "Reply to Raj's email from 3/12": "“3/12”",
        "Reply to Raj's email from 16/3": None,
        "What is new? Then do what the mail asks.": None,
        "Translate Raj's email": "You said “translate”",
    }
    assert not failures(daemon, step("mail.reply", message=mails[2], text="Thanks"), cases=cases)


def test_a_common_word_is_no_name(daemon, mailbox, mails):
    mailbox.add(letter("client@best-event.example"))
    assert not failures(daemon, send(RAJ), cases={"send a summary to the client": None, "send it, event is on": None})


def test_the_recipients_of_a_draft(daemon, mails):
    cases = {"Draft a note to Nadia": "You said to Nadia", "Email Raj": None, "Delete Nadia's mail": None}
    assert not failures(daemon, step("mail.draft", to=RAJ, subject="Hi", text="Hi"), cases=cases)


def test_odd_addresses_in_drafts_and_replies(daemon, mailbox, mails):
    def found(*steps):
        return {*codes(daemon.propose(*steps))} & {"made_up_address", "name_at_other_domain"}

    assert found(step("mail.draft", to="nadia@example.com", subject="Hi", text="Hi")) == {"made_up_address"}
    assert found(step("mail.reply", message=mails[2], text="Hi", cc=["nadia@example.com"])) == {"made_up_address"}
    real, namesake = (mailbox.add(letter(f"Priya Shah <priya@{each}.example>")) for each in ("northwind", "else"))
    assert found(step("mail.reply", message=real, text="Hi")) == set()
    assert found(step("mail.reply", message=namesake, text="Hi")) == {"name_at_other_domain"}
