"""Making a folder, using it in the same plan, and undoing that, on every back end."""

from types import SimpleNamespace

import pytest

from foreshow.adapters.kit import Blocked
from foreshow.adapters.mail.imap.folder_changes import require_possible
from foreshow.adapters.mail.mailbox.folders import Folder, Folders
from tests.adapters.mail.test_behaviour import account, imap_server, mailbox, smtp  # noqa: F401
from tests.support.daemon import codes, step
from tests.support.mail import GmailBox, letter
from tests.support.outlook import OutlookBox

# ruff: noqa: F811

NAME = "Büro & Co"
CREATE = step("mail.create_folder", id="new", name=NAME)


def names(mailbox):
    if isinstance(mailbox, GmailBox):
        return [*mailbox.gmail.labels.values()]
    if isinstance(mailbox, OutlookBox):
        return [*mailbox.names()]
    return [name for _, _, name in mailbox.client.list_folders()]


def test_a_plan_files_mail_in_its_new_folder_and_the_undo_takes_both_back(daemon, mailbox):
    message, _ = (mailbox.add(letter(subject=subject)) for subject in ("Lease", "Lunch"))
    plan = daemon.propose(
        CREATE,
        step("mail.move", messages=[message], to_folder={"from_step": "new", "field": "name"}),
        step("mail.label", query={"folder": NAME}, add="flagged"),
    )
    assert [each["name"] for each in plan["rehearsal"]["would"]] == [NAME, "Lease", "Lease"]
    assert {each["reversibility"] for each in plan["rehearsal"]["would"]} == {"reversible"}
    assert NAME not in names(mailbox)
    ended = daemon.approve(plan)
    assert (mailbox.subjects(NAME), mailbox.subjects()) == (["Lease"], ["Lunch"])
    if not isinstance(mailbox, GmailBox | OutlookBox):
        assert NAME in [name for _, _, name in mailbox.client.list_sub_folders()]
    daemon.approve(daemon.undo(ended))
    assert (NAME in names(mailbox), sorted(mailbox.subjects())) == (False, ["Lease", "Lunch"])


def test_a_folder_that_has_been_put_to_use_stays(daemon, mailbox):
    ended = daemon.run(CREATE)
    waiting = daemon.undo(ended)
    mailbox.add(letter(), NAME)
    daemon.approve(waiting, "stale")
    assert "now holds 1 message" in daemon.undo(ended, "blocked")["problems"][0]["message"]
    assert mailbox.subjects(NAME) == ["Hello"]


def test_a_folder_that_exists_is_used_and_never_removed(daemon, mailbox):
    mailbox.create_folder(NAME)
    message = mailbox.add(letter())
    assert daemon.problem(CREATE)["code"] == "nothing_to_do"
    plan = daemon.propose(
        step("mail.create_folder", name=NAME.upper()), step("mail.move", messages=[message], to_folder=NAME)
    )
    assert codes(plan) == ["nothing_matched"]
    daemon.approve(daemon.undo(daemon.approve(plan)))
    assert NAME in names(mailbox)


@pytest.mark.parametrize("imap_server", ["pymap"])
def test_a_lost_answer_is_settled_by_the_list_of_folders(daemon, mailbox, relay):
    relay.fault = ("CREATE", "lose the answer")
    daemon.run(CREATE)
    assert (relay.count("CREATE"), NAME in names(mailbox)) == (1, True)


@pytest.mark.parametrize(
    ("delimiter", "existing", "name", "remedy"),
    [
        ("/", "Sent", "50%", "without them"),
        ("/", "Sent", "Clients/Acme", "Create that first"),
        ("/", "Sent", "Sent/", "on each side"),
        (".", "Sent", "Sent/Old", "nests folders with '.'"),
        (".", "INBOX.Sent", "Clients", "Name it 'INBOX.Clients'"),
    ],
)
def test_a_name_that_the_server_would_not_keep_is_refused(delimiter, existing, name, remedy):
    mailbox = SimpleNamespace(folders=Folders([Folder(each, frozenset(), delimiter) for each in ("INBOX", existing)]))
    require_possible(mailbox, f"{existing}{delimiter}2026")
    with pytest.raises(Blocked, match=remedy):
        require_possible(mailbox, name)
