"""Reading several messages in one call, and filing mail from every folder in one step."""

import pytest

from tests.adapters.mail.test_behaviour import account, imap_server, mailbox, smtp  # noqa: F401
from tests.support.daemon import step
from tests.support.mail import GmailBox, letter

# ruff: noqa: F811


def test_several_messages_are_read_in_order_masked_and_left_unread(daemon, mailbox):
    code = mailbox.add(letter(subject="Sign in", text="Your verification code is 483920."))
    long = mailbox.add(letter(subject="Essay", text="word " * 100), "Archive")
    gone = mailbox.add(letter())
    mailbox.gmail.messages.pop(gone) if isinstance(mailbox, GmailBox) else mailbox.remove(gone)
    page = daemon.ask("mail.get", message=[long, gone, code, long], limit=100).json
    assert [(each["subject"], each["masked"]) for each in page["items"]] == [("Essay", False), ("Sign in", True)]
    assert (len(page["items"][0]["text"]), page["next"], "483920" in str(page)) == (100, None, False)
    missing, cut = page["note"].split("Cut short")
    assert (gone in missing, long in cut, code in page["note"]) == (True, True, False)
    assert [flags for folder in ("INBOX", "Archive") for _, flags in mailbox.held(folder)] == [set(), set()]


@pytest.mark.parametrize("imap_server", ["pymap"])
def test_a_list_of_messages_that_cannot_be_read_is_refused(daemon, mailbox):
    ids = [f"INBOX/1/{number}" for number in range(1, 22)]
    for params, said in [
        ({"message": ids}, "from 1 to 20"),
        ({"message": "nonsense"}, "params.message: is not a message's id"),
        ({"message": [ids[0], "nonsense"]}, "params.message.1: is not a message's id"),
        ({"message": []}, "from 1 to 20"),
        ({"messages": ids[:2], "cursor": 100}, "one message at a time"),
        ({"message": ids[:2]}, "not in the mailbox"),
    ]:
        answer = daemon.ask("mail.get", **params)
        assert answer.status >= 400
        assert said in answer.body.decode()


def test_a_query_for_all_takes_what_a_search_of_all_finds(daemon, mailbox):
    mailbox.create_folder("Work")
    for folder in ("INBOX", "Archive", "Work", "Trash"):
        mailbox.add(letter(subject=f"Lease in {folder}"), folder)
    mailbox.add(letter(subject="Lunch"))
    query = {"folder": "all", "subject": "Lease"}
    found = {each["id"] for each in daemon.read("mail.search", **query)}
    plan = daemon.propose(step("mail.trash", query=query))
    assert (len(found), {each["id"] for each in plan["rehearsal"]["would"]}) == (3, found)
    ended = daemon.approve(plan)
    assert (mailbox.subjects(), len(mailbox.held("Trash"))) == (["Lunch"], 4)
    daemon.approve(daemon.undo(ended))
    assert (mailbox.subjects("Work"), mailbox.subjects("Trash")) == (["Lease in Work"], ["Lease in Trash"])


def test_a_move_from_all_folders_can_be_corrected(daemon, mailbox):
    mailbox.create_folder("Work")
    for sender, folder in (
        ("kim@acme.example", "INBOX"),
        ("sam@acme.example", "INBOX"),
        ("sam@acme.example", "Archive"),
    ):
        mailbox.add(letter(sender, sender[:3]), folder)
    plan = daemon.propose(step("mail.move", query={"folder": "all"}, to_folder="Work"))
    daemon.approve(daemon.correct(plan, "don't touch mail from kim@acme.example"))
    assert (mailbox.subjects(), mailbox.subjects("Work")) == (["kim"], ["sam", "sam"])


@pytest.mark.parametrize("imap_server", ["pymap"])
def test_a_step_names_the_folder_that_it_could_not_search(daemon, mailbox, relay):
    mailbox.add(letter())
    relay.closed = "Archive"
    plan = daemon.propose(step("mail.label", query={"folder": "all"}, add="flagged"))
    assert "could not be opened: Archive" in str(plan["rehearsal"])
