"""Renaming and deleting a folder, and undoing that, on every back end."""

import pytest

from foreshow.adapters.kit import Blocked
from foreshow.adapters.mail.actions.rename_folder import require_harmless
from foreshow.adapters.mail.mailbox.folders import Folder, Folders
from tests.adapters.mail.test_behaviour import account, imap_server, mailbox, smtp  # noqa: F401
from tests.adapters.mail.test_new_folders import names
from tests.support.daemon import step
from tests.support.mail import GmailBox, letter
from tests.support.outlook import OutlookBox

# ruff: noqa: F811

NEW = "Büro & Co"
RENAME, DELETE = step("mail.rename_folder", name="work", new_name=NEW), step("mail.delete_folder", name="Work")
OVER_IMAP = pytest.mark.parametrize("imap_server", ["pymap", "dovecot"])


@pytest.fixture
def inner(mailbox):
    """What follows a folder's name in the name of one inside it."""
    is_imap = not isinstance(mailbox, GmailBox | OutlookBox)
    return (mailbox.client.list_folders()[0][1].decode() if is_imap else "/") + "Old"


@pytest.fixture
def work(mailbox):
    mailbox.create_folder("Work")
    return mailbox.add(letter(subject="Lease"), "Work", ["\\Flagged"])


def reversibilities(plan):
    return {each["reversibility"] for each in plan["rehearsal"]["would"]}


def test_a_folder_is_renamed_with_those_inside_it_and_renamed_back(daemon, mailbox, work, inner):
    mailbox.create_folder("Work" + inner)
    mailbox.create_folder("Workshop")
    before = sorted(names(mailbox))
    plan = daemon.propose(RENAME)
    assert [each["after"]["name"] for each in plan["rehearsal"]["would"]] == [NEW, NEW + inner]
    assert (reversibilities(plan), sorted(names(mailbox))) == ({"reversible"}, before)
    assert daemon.ask("mail.folders").json["pending"]
    ended = daemon.approve(plan)
    assert {*names(mailbox)} ^ {*before} == {"Work", "Work" + inner, NEW, NEW + inner}
    assert mailbox.subjects(NEW) == ["Lease"]
    mailbox.held("INBOX")  # pymap hangs up on a client whose open folder is renamed
    daemon.approve(daemon.undo(ended))
    assert (sorted(names(mailbox)), mailbox.subjects("Work")) == (before, ["Lease"])


def test_mail_is_filed_in_a_folder_before_and_after_its_renaming(daemon, mailbox, work):
    first, second = (mailbox.add(letter(subject=each)) for each in ("First", "Second"))
    assert "before the renaming" in daemon.problem(RENAME, step("mail.trash", query={"folder": NEW}))["message"]
    plan = daemon.propose(
        step("mail.move", messages=[first], to_folder="Work"),
        RENAME,
        step("mail.move", messages=[second], to_folder=NEW),
    )
    assert reversibilities(plan) == {"reversible"}
    ended = daemon.approve(plan)
    assert mailbox.subjects(NEW) == ["Lease", "First", "Second"]
    daemon.approve(daemon.undo(ended))
    assert (mailbox.subjects("Work"), sorted(mailbox.subjects())) == (["Lease"], ["First", "Second"])


@OVER_IMAP
def test_a_renamed_folder_stays_subscribed(daemon, mailbox, work):
    mailbox.client.subscribe_folder("Work")
    daemon.run(RENAME)
    assert {name for _, _, name in mailbox.client.list_sub_folders()} - {"INBOX"} == {NEW}


def test_a_new_folder_inside_it_stops_a_renaming(daemon, mailbox, work, inner):
    plan = daemon.propose(RENAME)
    mailbox.create_folder("Work" + inner)
    daemon.approve(plan, "stale")
    assert NEW not in names(mailbox)
    assert "Work" + inner in daemon.problem(DELETE)["message"]


def test_special_folders_are_left_alone(daemon, mailbox):
    for name in ("inbox", "sent", "trash", "archive"):
        assert "special" in daemon.problem(step("mail.delete_folder", name=name))["message"]
    assert "special" in daemon.problem(step("mail.rename_folder", name="INBOX", new_name="Old"))["message"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Work", "home", "already"),
        ("Work", "Clients", "already"),
        ("Work", "Work/Old", "inside itself"),
        ("Work", "Trash/Work", "would be in the trash"),
        ("Work", "Spam", "would be in the trash or junk"),
        ("Trash/Old", "Old", "would leave the trash"),
        ("Work", "Sent Items", "special folders"),
    ],
)
def test_a_name_that_would_do_more_than_rename_is_refused(old, new, said):
    held = ("INBOX", "Work", "Home", "Clients/Acme", "Trash", "Trash/Old")
    folders = Folders([Folder(each, frozenset(), "/") for each in held])
    require_harmless(folders, old, old[:-1] + old[-1].upper())
    with pytest.raises(Blocked, match=said):
        require_harmless(folders, old, new)


@OVER_IMAP
def test_a_folder_is_deleted_only_once_its_mail_has_moved_and_the_undo_brings_both_back(daemon, mailbox, work):
    assert "holds 1 message" in daemon.problem(DELETE)["message"]
    plan = daemon.propose(step("mail.move", query={"folder": "Work"}, to_folder="Archive"), DELETE)
    assert reversibilities(plan) == {"reversible"}
    ended = daemon.approve(plan)
    assert ("Work" in names(mailbox), mailbox.subjects("Archive")) == (False, ["Lease"])
    daemon.approve(daemon.undo(ended))
    assert ([flags for _, flags in mailbox.held("Work")], mailbox.held("Archive")) == ([{"\\Flagged"}], [])


@pytest.mark.parametrize("imap_server", ["gmail", "gmail-imap"])
def test_a_label_is_deleted_without_its_mail_and_put_back(daemon, mailbox, work):
    plan = daemon.propose(DELETE, step("mail.label", messages=[work], add="read"))
    shown = [(each["change"], each["name"], each["reversibility"]) for each in plan["rehearsal"]["would"]]
    assert shown == [("delete", "Work", "compensable"), *[("update", "Lease", "reversible")] * 2]
    ended = daemon.approve(plan)
    assert ("Work" in names(mailbox), mailbox.subjects("Archive")) == (False, ["Lease"])
    daemon.approve(daemon.undo(ended))
    assert [flags for _, flags in mailbox.held("Work")] == [{"\\Flagged"}]


def test_mail_that_arrives_in_a_folder_stops_its_deletion(daemon, mailbox):
    mailbox.create_folder("Work")
    plan = daemon.propose(DELETE)
    mailbox.add(letter(), "Work")
    daemon.approve(plan, "stale")
    assert mailbox.subjects("Work") == ["Hello"]


@pytest.mark.parametrize("imap_server", ["pymap"])
def test_a_lost_answer_to_a_renaming_is_settled_by_the_list_of_folders(daemon, mailbox, work, relay):
    relay.fault = ("RENAME", "lose the answer")
    daemon.run(RENAME)
    assert (relay.count("RENAME"), mailbox.subjects(NEW)) == (1, ["Lease"])
