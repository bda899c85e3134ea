"""A waiting reply or forward follows its original to another folder, and to no other message."""

from datetime import timedelta

import pytest

from tests.adapters.mail.test_behaviour import account, imap_server, mailbox, smtp  # noqa: F401
from tests.adapters.mail.test_received_mail import PRIYA, deal, move  # noqa: F401
from tests.support.daemon import step
from tests.support.mail import GmailBox, letter, parsed
from tests.support.outlook import OutlookBox

# ruff: noqa: F811


def again(daemon, plan, expect="awaiting_approval"):
    fresh = daemon.tell(plan, "rehearse").json
    assert fresh["status"] == expect, fresh["problems"]
    return fresh


def archive(daemon, message):
    daemon.run(step("mail.move", messages=[message], to_folder="Archive"))


@pytest.mark.parametrize("by", ["a plan", "the owner"])
def test_a_reply_goes_and_marks_its_original_where_that_is_now(daemon, mailbox, smtp, deal, imap_server, by):
    plan = daemon.propose(step("mail.reply", message=deal, text="Yes.", quote=True))
    archive(daemon, deal) if by == "a plan" else move(mailbox, deal, "Archive")
    observed = daemon.approve(plan)["receipt"]["did"]
    assert parsed(smtp.deliveries[0].data)["In-Reply-To"] == "<deal@client.example>"
    assert any(each.get("type") == "mail.mark" for each in observed) == (imap_server not in ("gmail", "outlook"))
    assert imap_server.startswith(("gmail", "outlook")) or mailbox.held("Archive")[0][1] == {"\\Answered"}


@pytest.mark.parametrize("action", ["reply", "forward"])
def test_a_plan_that_the_thread_stopped_is_rehearsed_again_after_a_restart(daemon, mailbox, smtp, deal, action):
    plan = daemon.propose(step(f"mail.{action}", message=deal, text="Yes.", to="kim@acme.example"))
    daemon.stop()
    move(mailbox, deal, "Archive")
    mailbox.add(letter(PRIYA, "Re: The deal", "Any news?", In_Reply_To="<deal@client.example>"))
    assert "Any news?" in daemon.start().approve(plan, "stale")["problems"][0]["message"]
    daemon.approve(again(daemon, plan))
    assert [parsed(each.data)["Subject"].partition(": ")[2] for each in smtp.deliveries] == ["The deal"]


def test_an_expired_reply_finds_what_a_plan_has_moved_after_a_restart(daemon, mailbox, smtp, deal):
    plan = daemon.propose(step("mail.reply", message=deal, text="Yes."))
    archive(daemon, deal)
    daemon.stop()
    daemon.skew = timedelta(days=30)
    fresh = again(daemon.start(), plan)
    assert "Shall we sign?" in daemon.contents(fresh)["In reply to"]
    daemon.approve(fresh)
    assert smtp.deliveries[0].recipients == [PRIYA]


@pytest.mark.parametrize("imap_server", ["pymap", "dovecot"])
@pytest.mark.parametrize("way", ["expiry", "correction", "revision"])
def test_a_successor_finds_what_the_owner_has_moved_after_a_restart(daemon, mailbox, smtp, deal, way):
    copied = ["kim@acme.example", "sam@acme.example"]
    reply = step("mail.reply", message=deal, text="Yes.", cc=copied)
    plan = daemon.propose(step("mail.draft", to=PRIYA, text="First"), reply)
    move(mailbox, deal, "Archive")
    # The second successor's own predecessor knows the message only by its new id.
    for person in copied:
        daemon.stop()
        daemon.skew += timedelta(days=30 if way == "expiry" else 0)
        daemon.start()
        if way == "expiry":
            plan = again(daemon, plan)
        elif way == "revision":
            plan = daemon.propose(reply, replaces=plan["id"])
        else:
            plan = daemon.tighten(plan, {"kind": "never_recipients", "people": [person]})
    daemon.approve(plan)
    (sent,) = smtp.deliveries
    assert parsed(sent.data)["In-Reply-To"] == "<deal@client.example>"
    assert sent.recipients == [PRIYA, *([] if way == "correction" else copied)]


@pytest.mark.parametrize("imap_server", ["pymap"])
def test_a_successor_takes_no_look_alike_after_a_restart(daemon, mailbox, deal):
    plan = daemon.propose(step("mail.reply", message=deal, text="Yes."))
    daemon.stop()
    mailbox.remove(deal)
    mailbox.add(letter(PRIYA, "The deal", "Shall we cancel?", Message_ID="<deal@client.example>"), "Archive")
    daemon.skew = timedelta(days=30)
    assert again(daemon.start(), plan, "blocked")["problems"][0]["code"] == "no_such_message"


@pytest.mark.parametrize("fate", ["deleted", "replaced", "trashed"])
def test_a_reply_follows_neither_a_look_alike_nor_discarded_mail(daemon, mailbox, smtp, deal, fate):
    plan = daemon.propose(step("mail.reply", message=deal, text="Yes."))
    if fate == "trashed":
        move(mailbox, deal, "Trash")
    else:
        mailbox.gmail.messages.pop(deal) if isinstance(mailbox, GmailBox) else mailbox.remove(deal)
    if fate == "replaced":
        mailbox.add(letter(PRIYA, "The deal", "Shall we cancel?", Message_ID="<deal@client.example>"), "Archive")
    daemon.approve(plan, "stale")
    assert smtp.deliveries == []
    if not (fate == "trashed" and isinstance(mailbox, GmailBox | OutlookBox)):  # where its id still names it
        assert again(daemon, plan, "blocked")["problems"][0]["code"] == "no_such_message"


@pytest.mark.parametrize("imap_server", ["pymap", "dovecot"])
@pytest.mark.parametrize(
    ("copy", "is_expunged", "said"),
    [
        (None, False, "is now marked as deleted"),
        ("Trash", False, "is now marked as deleted"),
        ("Trash{}Old", True, "is now in Trash"),
        ("Archive", False, None),
    ],
)
def test_a_reply_stops_however_a_mail_program_deletes_its_original(
    daemon, mailbox, smtp, deal, copy, is_expunged, said
):
    plan = daemon.propose(step("mail.reply", message=deal, text="Yes."))
    client, uid = mailbox.client, [int(deal.rpartition("/")[2])]
    delimiter = client.list_folders()[0][1].decode()
    mailbox.create_folder(f"Trash{delimiter}Old")
    client.select_folder("INBOX")
    if copy:
        client.copy(uid, copy.format(delimiter))
    client.delete_messages(uid)
    if is_expunged:
        client.uid_expunge(uid)
    if said:
        assert said in daemon.approve(plan, "stale")["problems"][0]["message"]
    else:
        daemon.approve(plan)
    assert len(smtp.deliveries) == (not said)
