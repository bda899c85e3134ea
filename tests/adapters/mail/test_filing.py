"""Moving, trashing, deleting, labelling and reading, judged by what the IMAP server holds."""

from datetime import UTC, datetime

import pytest

from tests.support.daemon import codes, send, step
from tests.support.mail import OWNER, letter, newsletter


def test_a_clean_up_lists_each_message_and_points_out_the_letters(daemon, mailbox):
    for number in range(520):
        mailbox.add(newsletter(number))
    personal = mailbox.add(letter("Rosa <rosa@family.example>", "Issue with the boiler"))
    mailbox.add(letter(subject="Keep me"))
    plan = daemon.propose(step("mail.trash", query={"subject": "issue"}))
    assert (len(plan["rehearsal"]["would"]), len(plan["rehearsal"]["planned"][0]["requests"])) == (521, 2)
    assert {(each["change"], each["reversibility"]) for each in plan["rehearsal"]["would"]} == {
        ("delete", "reversible")
    }
    assert [(each["code"], each["about"]) for each in plan["rehearsal"]["warnings"]] == [("personal_mail", [personal])]
    assert len(daemon.approve(plan)["receipt"]["did"]) == 521
    assert (mailbox.subjects(), len(mailbox.held("Trash"))) == (["Keep me"], 521)


def test_a_clean_up_of_newsletters_alone_raises_nothing(daemon, mailbox):
    messages = [mailbox.add(newsletter(number)) for number in range(3)]
    assert codes(daemon.propose(step("mail.delete", messages=messages))) == []


def test_delete_takes_only_the_approved_messages(daemon, mailbox):
    doomed = mailbox.add(letter(subject="Doomed"))
    mailbox.add(letter(subject="Marked by another client"), flags=["\\Deleted"])
    ended = daemon.run(step("mail.delete", messages=[doomed, doomed]))
    assert [each["reversibility"] for each in ended["rehearsal"]["would"]] == ["irreversible"]
    assert (mailbox.subjects(), mailbox.held("Trash")) == (["Marked by another client"], [])


def test_a_move_keeps_flags_and_takes_any_folder_name(daemon, mailbox):
    mailbox.client.create_folder('Größe & "mehr"')
    messages = [mailbox.add(letter(), flags=["\\Flagged"]), mailbox.add(letter(), "Archive")]
    daemon.run(step("mail.move", messages=messages, to_folder=' größe & "mehr" '))
    assert [flags for _, flags in mailbox.held('Größe & "mehr"')] == [{"\\Flagged"}, set()]
    assert len(daemon.read("mail.search", folder='Größe & "mehr"')) == 2


def test_a_move_to_the_trash_is_shown_as_a_deletion(daemon, mailbox):
    plan = daemon.propose(step("mail.move", messages=mailbox.add(letter()), to_folder="trash"))
    assert plan["rehearsal"]["would"][0]["change"] == "delete"


def test_labels(daemon, mailbox, imap_server):
    keyword = ["Receipts"] if imap_server == "dovecot" else []  # pymap keeps no keywords
    message = mailbox.add(letter(), flags=["\\Flagged"])
    daemon.run(step("mail.label", messages=[message], add=["Read", *keyword], remove="starred"))
    assert mailbox.held()[0][1] == {"\\Seen", *keyword}
    daemon.run(step("mail.label", query={}, add="UNREAD", remove=keyword))
    assert mailbox.held()[0][1] == set()


def test_later_steps_see_what_earlier_ones_leave(daemon, mailbox):
    first = mailbox.add(letter(subject="First", text="apples"))
    mailbox.add(letter(subject="Second", text="pears"))
    mailbox.add(letter(subject="Third", text="apples"))
    plan = daemon.propose(
        step("mail.move", id="move", query={"text": "apples"}, to_folder="Archive"),
        step("mail.label", messages=[first], add="read"),
        step("mail.delete", query={"folder": "Archive", "unread": True, "text": "apples"}),
        step("mail.trash", query={}),
        step("mail.reply", message={"from_step": "move", "field": "messages[1]"}, text="Filed"),
    )
    assert [each.get("name") for each in plan["rehearsal"]["would"][:5]] == [
        "Third",
        "First",
        "First",
        "Third",
        "Second",
    ]
    daemon.approve(plan)
    after = [mailbox.subjects(folder) for folder in ("INBOX", "Archive", "Trash", "Sent")]
    assert after == [[], ["First"], ["Second"], ["Re: First"]]


def test_a_step_on_mail_that_an_earlier_one_deletes_is_blocked(daemon, mailbox):
    message = mailbox.add(letter())
    problem = daemon.problem(step("mail.delete", messages=[message]), step("mail.reply", id="late", message=message))
    assert (problem["step"], "An earlier step deletes" in problem["message"]) == ("late", True)


def test_an_empty_step_does_nothing_even_if_mail_comes_to_match(daemon, mailbox):
    empty = step("mail.delete", query={"subject": "Hello"})
    assert daemon.problem(empty)["code"] == "nothing_to_do"
    plan = daemon.propose(empty, send())
    mailbox.add(letter())
    daemon.approve(plan)
    assert (codes(plan), mailbox.subjects()) == (["nothing_matched"], ["Hello"])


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


def test_search_pages_hold_steady_as_mail_arrives(daemon, mailbox):
    messages = [mailbox.add(newsletter(number)) for number in range(5)]
    page = daemon.ask("mail.search", limit=3).json
    mailbox.add(newsletter(9))
    rest = daemon.ask("mail.search", limit=3, cursor=page["next"]).json
    assert ([each["id"] for each in page["items"] + rest["items"]], rest["next"]) == (messages[::-1], None)
