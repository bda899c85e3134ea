"""What only IMAP has, judged by what its server holds."""

from datetime import UTC, datetime

import pytest

from foreshow.adapters.mail.imap import commands
from tests.support.daemon import send, step
from tests.support.mail import OWNER, letter


def test_delete_takes_only_the_approved_messages(daemon, mailbox):
    doomed = mailbox.add(letter(subject="Doomed"))
    mailbox.add(letter(subject="Marked by another client"), flags=["\\Deleted"])
    ended = daemon.run(step("mail.delete", messages=[doomed, doomed]))
    assert [each["reversibility"] for each in ended["rehearsal"]["would"]] == ["irreversible"]
    assert (mailbox.subjects(), mailbox.held("Trash")) == (["Marked by another client"], [])


def test_a_move_in_many_requests_opens_each_folder_once_to_read_it_back(daemon, mailbox, relay, monkeypatch):
    monkeypatch.setattr(commands, "_BATCH", 2)
    folders = ["INBOX"] * 5 + ["Archive"] * 3
    ids = [mailbox.add(letter(subject=f"Note {name}"), each) for name, each in zip("abcdefgh", folders, strict=True)]
    ended = daemon.run(step("mail.trash", messages=ids))
    last_move = len(relay.commands) - relay.commands[::-1].index("UID MOVE")
    assert (relay.count("UID MOVE"), relay.commands[last_move:].count("EXAMINE")) == (5, 3)
    assert relay.count("SELECT") == 3  # the inbox once, and the archive for each of its requests
    arrived = {each["id"]: each["subject"] for each in daemon.read("mail.search", folder="Trash")}
    did = [(each["id"], arrived[each["facts"]["new_id"]]) for each in ended["receipt"]["did"]]
    assert did == [(each, f"Note {name}") for each, name in zip(ids, "abcdefgh", strict=True)]


def test_a_rebuilt_folder_makes_the_plan_stale(daemon, mailbox):
    plan = daemon.propose(step("mail.delete", messages=[mailbox.add(letter(), "Archive")]))
    mailbox.client.delete_folder("Archive")
    mailbox.client.create_folder("Archive")
    mailbox.add(letter(subject="Same UID"), "Archive")
    daemon.approve(plan, "stale")
    assert mailbox.subjects("Archive") == ["Same UID"]


@pytest.mark.parametrize(
    ("action", "command", "params"),
    [("mail.trash", "UID MOVE", {}), ("mail.delete", "UID EXPUNGE", {}), ("mail.label", "UID STORE", {"add": "read"})],
)
@pytest.mark.parametrize(("fault", "status"), [("lose the answer", "completed"), ("lose the command", "unknown")])
def test_a_lost_reply_is_settled_only_by_what_can_be_read(
    daemon, mailbox, relay, action, command, params, fault, status
):
    relay.fault = (command, fault)
    twin = letter()
    daemon.run(step(action, messages=[mailbox.add(twin), mailbox.add(twin)], **params), expect=status)
    assert relay.count(command) == 1


@pytest.mark.parametrize("answer", ["NO Over quota", "BAD What?"])
def test_a_refused_move_has_failed(daemon, mailbox, relay, answer):
    relay.fault = ("UID MOVE", answer)
    daemon.run(step("mail.trash", messages=[mailbox.add(letter())]), expect="failed")


def test_a_server_without_move_copies_and_one_without_uidplus_is_blocked(daemon, mailbox, relay):
    kept = mailbox.add(letter(subject="Marked"), flags=["\\Deleted"])
    relay.hide = ["MOVE"]
    daemon.run(step("mail.trash", messages=[mailbox.add(letter())]))
    assert (mailbox.subjects(), mailbox.subjects("Trash"), relay.count("UID COPY")) == (["Marked"], ["Hello"], 1)
    relay.hide = ["UIDPLUS"]
    assert daemon.problem(step("mail.delete", messages=[kept]))["code"] == "unsupported"


def test_a_missing_folder_or_message_is_named(daemon, mailbox):
    message = mailbox.add(letter())
    assert (
        "Did you mean 'Archive'" in daemon.problem(step("mail.move", messages=message, to_folder="Archve"))["message"]
    )
    assert message + "9" in daemon.problem(step("mail.delete", messages=[message, message + "9"]))["message"]
    mailbox.client.delete_folder("Trash")
    assert "no trash folder" in daemon.problem(step("mail.trash", messages=message))["message"]


def test_special_folders_are_found_by_flag_else_by_name(daemon, mailbox, imap_server):
    if imap_server == "dovecot":  # its config flags these two
        sent, trash = "Outbound", "Wastebasket"
    else:
        sent, trash = "Sent Items", "INBOX/Papierkorb"
        mailbox.client.delete_folder("Sent")
        mailbox.client.delete_folder("Trash")
    for folder in (sent, trash):
        mailbox.client.create_folder(folder)
    daemon.run(send(), step("mail.trash", messages=mailbox.add(letter())))
    assert (mailbox.subjects(sent), mailbox.subjects(trash)) == (["Q3"], ["Hello"])
    roles = {each["role"]: (each["name"], each["messages"]) for each in daemon.read("mail.folders")}
    assert (roles["inbox"], roles["sent"], roles["trash"]) == (("INBOX", 0), (sent, 1), (trash, 1))


def test_search(configure, account, mailbox):
    daemon = configure('timezone = "Asia/Tokyo"', mail=account).start()
    late = datetime(2026, 3, 1, 20, tzinfo=UTC)  # the next morning in Tokyo
    mailbox.add(letter("kim@acme.example", "Größe", text='say "hi"', Cc="bo@else.example"), when=late)
    mailbox.add(letter("Joakim <joakim@acme.example>", "Old", Date="Mon, 1 Jan 2024 09:00 +0000"), flags=["\\Seen"])
    mailbox.add(letter("x@acme.example.net", "Re: Größe", to=f"{OWNER}, sam@acme.example", References="<t@x>"))

    def found(**query):
        return [each["subject"] for each in daemon.read("mail.search", **query)]

    assert found() == ["Re: Größe", "Old", "Größe"]
    assert found(**{"from": "Kim@Acme.example"}) == ["Größe"]
    assert found(**{"from": "kim"}) == found(**{"from": "@acme.example"}) == ["Old", "Größe"]
    assert found(to="bo@else.example") == found(text='"hi"') == ["Größe"]
    assert found(subject="größe") == found(subject="gro\u0308ße") == found(unread=True) == ["Re: Größe", "Größe"]
    assert found(before="2026-03-02") == found(unread=False) == ["Old"]
    assert found(after="2026-03-02", before="2026-03-03") == ["Größe"]
    assert found(thread="<t@x>") == ["Re: Größe"]
    assert found(subject='" ALL "') == []


def test_a_reply_names_the_folder_that_its_thread_was_not_sought_in(daemon, mailbox, relay):
    reply = step("mail.reply", message=mailbox.add(letter()), text="Yes.")
    earlier = daemon.propose(reply)
    relay.closed = "Archive"
    assert "Archive cannot be searched" in daemon.approve(earlier, "stale")["problems"][0]["message"]
    assert daemon.propose(reply)["rehearsal"]["planned"][0]["where"]["Thread not searched in"] == "Archive"
