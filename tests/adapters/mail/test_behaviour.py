"""What every mail back end does alike, judged by what its servers hold."""

import base64
import email.policy
import re
from types import SimpleNamespace

import pytest

from tests.support.daemon import codes, send, step
from tests.support.mail import OWNER, GmailBox, letter, newsletter, parsed
from tests.support.outlook import OutlookBox


@pytest.fixture(params=["pymap", "dovecot", "gmail", "gmail-imap", "outlook"])
def imap_server(request):
    return request.param


@pytest.fixture
def mailbox(request, imap_server):
    if imap_server == "outlook":
        return OutlookBox(request.getfixturevalue("graph"))
    return GmailBox(request.getfixturevalue("google")) if "gmail" in imap_server else request.getfixturevalue("mailbox")


@pytest.fixture
def smtp(request, imap_server):
    if server := {"gmail": "google", "outlook": "graph"}.get(imap_server):
        return SimpleNamespace(deliveries=request.getfixturevalue(server).deliveries, senders=[])
    return request.getfixturevalue("smtp")


@pytest.fixture
def account(request, imap_server):
    own = {"gmail": "google_account", "gmail-imap": "gmail_over_imap", "outlook": "microsoft_account"}
    return request.getfixturevalue(own.get(imap_server, "account"))


def attached(raw):
    return {part.get_filename(): part.get_payload(decode=True) for part in parsed(raw).iter_attachments()}


def recipients(plan):
    return [(each["via"], each["address"]) for each in plan["rehearsal"]["would"][0]["recipients"]]


def test_a_mail_arrives_whole_and_is_filed_once(daemon, smtp, mailbox):
    data = bytes(range(256)) * 40
    plan = daemon.propose(
        send(
            to=['"Lee, Kim" <kim@acme.example>', " Jörg <jorg@Bücher.example> "],
            cc="KIM@acme.example, sam@acme.example",
            bcc="eve@else.example",
            subject="Größe: 5 €",
            text="Grüße",
            html="<p>Grüße</p>",
            attachments=[{"name": "Übersicht 1.pdf", "base64": base64.encodebytes(data).decode()}],
        )
    )
    (file,) = plan["rehearsal"]["would"][0]["facts"]["attachments"]
    assert (file["name"], file["bytes"], file["type"]) == ("Übersicht 1.pdf", len(data), "application/pdf")
    daemon.approve(plan)
    (delivery,) = smtp.deliveries
    everyone = ["kim@acme.example", "jorg@xn--bcher-kva.example", "sam@acme.example", "eve@else.example"]
    assert (delivery.sender, sorted(delivery.recipients)) == (OWNER, sorted(everyone))
    message = parsed(delivery.data)
    assert [each.display_name for each in message["To"].addresses] == ["Lee, Kim", "Jörg"]
    assert (message["Subject"], message.get_body(["plain"]).get_content().strip()) == ("Größe: 5 €", "Grüße")
    assert attached(delivery.data) == {"Übersicht 1.pdf": data}
    assert b"eve@" not in delivery.data
    ((copy, flags),) = mailbox.held("Sent")
    assert (parsed(copy)["Bcc"], flags) == ("eve@else.example", {"\\Seen"})
    assert copy.replace(b"Bcc: eve@else.example\r\n", b"") == delivery.data


def test_an_address_beyond_ascii_goes_out_where_the_server_can(daemon, smtp):
    daemon.run(send(to="jörg@acme.example"))
    assert smtp.deliveries[0].recipients == ["jörg@acme.example"]


def test_reply_all_follows_reply_to_and_leaves_the_owner_out(configure, account, smtp, mailbox, imap_server):
    daemon = configure(mail=account | {"aliases": ["sales@acme.example"]}).start()
    long_id = f"<{'x' * 120}@else.example>"
    original = letter(
        "Bo <bo@else.example>",
        "Order 7",
        to="ALEX@acme.example, kim@acme.example, alex+shop@acme.example",
        Cc="sales@acme.example, sam@acme.example, kim@acme.example",
        Reply_To="desk@else.example",
        References="<root@else.example>",
    )
    message = mailbox.add(b"Message-ID: %b\r\n" % long_id.encode() + original.replace(b"Message-ID", b"X-Old"))
    plan = daemon.propose(step("mail.reply", message=message, all=True, text="Yes", cc="new@acme.example"))
    expected = [("to", "desk@else.example"), ("to", "kim@acme.example")]
    expected += [("cc", "sam@acme.example"), ("cc", "new@acme.example")]
    assert recipients(plan) == expected
    assert "reply_to_differs" in codes(plan)
    assert recipients(daemon.propose(step("mail.reply", message=message, text="Yes"))) == expected[:1]
    daemon.approve(plan)
    (delivery,) = smtp.deliveries
    assert delivery.recipients == [address for _, address in expected]
    assert parsed(delivery.data)["Subject"] == "Re: Order 7"
    assert b"In-Reply-To: %b\r\n" % long_id.encode() in delivery.data
    assert parsed(delivery.data)["References"].split() == ["<root@else.example>", long_id]
    assert mailbox.held()[0][1] == ({"\\Answered"} if imap_server in ("pymap", "dovecot") else set())


def test_naming_someone_in_bcc_moves_them_there(daemon, mailbox):
    message = mailbox.add(letter(Cc="sam@acme.example"))
    plan = daemon.propose(step("mail.reply", message=message, all=True, bcc="kim@acme.example"))
    assert recipients(plan) == [("cc", "sam@acme.example"), ("bcc", "kim@acme.example")]


def test_a_reply_to_ones_own_mail_goes_to_its_recipients(daemon, mailbox):
    message = mailbox.add(letter(OWNER, "RE: Plan", to="bo@else.example"), "Sent")
    plan = daemon.propose(step("mail.reply", message=message, text="Any news?"))
    assert (recipients(plan), plan["rehearsal"]["would"][0]["subject"]) == ([("to", "bo@else.example")], "RE: Plan")


def test_reply_all_never_drops_a_recipient_in_silence(daemon, mailbox):
    message = mailbox.add(b"From: kim@acme.example\r\nTo: alex@acme.example, root\r\n\r\nHi\r\n")
    assert "'root'" in daemon.problem(step("mail.reply", message=message, all=True, text="Yes"))["message"]


def test_a_received_subject_cannot_add_a_header(daemon, smtp, mailbox):
    subject = base64.b64encode(b"Hi\r\nBcc: eve@else.example").decode()
    message = mailbox.add(
        f"From: =?utf-8?b?{subject}?= <kim@acme.example>\r\nSubject: =?utf-8?b?{subject}?=\r\n\r\nHi".encode()
    )
    daemon.run(step("mail.reply", message=message, text="Yes"))
    assert (smtp.deliveries[0].recipients, parsed(smtp.deliveries[0].data)["Bcc"]) == (["kim@acme.example"], None)


def test_a_forward_shows_and_carries_the_originals_files(daemon, smtp, mailbox):
    message = mailbox.add(letter(subject="Payroll", text="See file.", files=[("pay.xls", b"\0\1")], Bcc="x@y.example"))
    plan = daemon.propose(step("mail.forward", message=message, to="sam@acme.example", text="FYI"))
    assert "with 1 attachment" in plan["rehearsal"]["would"][0]["summary"]
    daemon.approve(plan)
    sent = smtp.deliveries[0].data
    text = parsed(sent).get_body().get_content()
    assert (parsed(sent)["Subject"], attached(sent)) == ("Fwd: Payroll", {"pay.xls": b"\0\1"})
    assert text.replace("\r\n", "\n") == daemon.contents(plan)["Text"]
    assert text.startswith("FYI") and "Kim Lee <kim@acme.example>" in text and "See file." in text
    assert b"x@y.example" not in sent


def test_a_draft_reply_with_a_file_sends_nothing(daemon, smtp, mailbox):
    message = mailbox.add(letter(subject="Contract", files=[("a.bin", b"A"), ("b.bin", b"B")]))
    part = daemon.read("mail.get", message=message)[0]["attachments"][1]["part"]
    ended = daemon.run(
        step("mail.draft", reply_to=message, text="Signed", attachments={"message": message, "part": part})
    )
    assert [each["kind"] for each in ended["rehearsal"]["would"]] == ["resource"]
    ((raw, flags),) = mailbox.held("Drafts")
    assert (parsed(raw)["To"], parsed(raw)["Subject"]) == ("Kim Lee <kim@acme.example>", "Re: Contract")
    assert (attached(raw), "\\Draft" in flags, smtp.senders + smtp.deliveries) == ({"b.bin": b"B"}, True, [])
    problem = daemon.problem(send(attachments=[{"message": message, "part": 9}]))
    assert "2 (a.bin), 3 (b.bin)" in problem["message"]


def test_a_later_step_works_on_a_message_that_does_not_exist_yet(daemon, smtp, mailbox):
    sent = {"from_step": "send", "field": "id"}
    ended = daemon.run(
        send(id="send", attachments=[{"name": "a.txt", "base64": "QQ"}]),
        step("mail.forward", message=sent, to="sam@acme.example", text={"from_step": "send", "field": "subject"}),
        step("mail.delete", query={"folder": "sent", "text": "figures", "to": "kim@acme.example"}),
    )
    changes = [each.get("change", "message") for each in ended["rehearsal"]["would"]]
    assert changes == ["message", "create", "message", "create", "delete"]
    assert (attached(smtp.deliveries[1].data), mailbox.subjects("Sent")) == ({"a.txt": b"A"}, ["Fwd: Q3"])


def test_a_clean_up_lists_each_message_and_points_out_the_letters(daemon, mailbox, imap_server):
    for number in range(520):
        mailbox.add(newsletter(number))
    personal = mailbox.add(letter("Rosa <rosa@family.example>", "Issue with the boiler"))
    mailbox.add(letter(subject="Keep me"))
    plan = daemon.propose(step("mail.trash", query={"subject": "issue"}))
    requests = {"gmail": 1, "outlook": 521}.get(imap_server, 2)
    assert (len(plan["rehearsal"]["would"]), len(plan["rehearsal"]["planned"][0]["requests"])) == (521, requests)
    assert {(each["change"], each["reversibility"]) for each in plan["rehearsal"]["would"]} == {
        ("delete", "reversible")
    }
    assert [(each["code"], each["about"]) for each in plan["rehearsal"]["warnings"]] == [("personal_mail", [personal])]
    assert len(daemon.approve(plan)["receipt"]["did"]) == 521
    assert (mailbox.subjects(), len(mailbox.held("Trash"))) == (["Keep me"], 521)


def test_a_clean_up_of_newsletters_alone_raises_nothing(daemon, mailbox):
    messages = [mailbox.add(newsletter(number)) for number in range(3)]
    assert codes(daemon.propose(step("mail.delete", messages=messages))) == []


def test_a_move_keeps_flags_and_takes_any_folder_name(daemon, mailbox):
    mailbox.create_folder('Größe & "mehr"')
    messages = [mailbox.add(letter(), flags=["\\Flagged"]), mailbox.add(letter(), "Archive")]
    daemon.run(step("mail.move", messages=messages, to_folder=' größe & "mehr" '))
    assert [flags for _, flags in mailbox.held('Größe & "mehr"')] == [{"\\Flagged"}, set()]
    assert len(daemon.read("mail.search", folder='Größe & "mehr"')) == 2


def test_a_move_to_the_trash_is_shown_as_a_deletion(daemon, mailbox):
    plan = daemon.propose(step("mail.move", messages=mailbox.add(letter()), to_folder="trash"))
    assert plan["rehearsal"]["would"][0]["change"] == "delete"


def test_labels(daemon, mailbox, imap_server):
    keyword = ["Receipts"] if imap_server != "pymap" else []  # pymap keeps no keywords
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


def test_search_pages_hold_steady_as_mail_arrives(daemon, mailbox):
    messages = [mailbox.add(newsletter(number)) for number in range(5)]
    page = daemon.ask("mail.search", limit=3).json
    mailbox.add(newsletter(9))
    rest = daemon.ask("mail.search", limit=3, cursor=page["next"]).json
    assert ([each["id"] for each in page["items"] + rest["items"]], rest["next"]) == (messages[::-1], None)


def test_trashed_mail_is_said_to_be_in_the_trash_and_comes_back(daemon, mailbox):
    messages = [mailbox.add(letter(subject="New"), flags=["\\Flagged"]), mailbox.add(letter(subject="Old"), "Archive")]
    before = mailbox.held(), mailbox.held("Archive")
    ended = daemon.run(step("mail.trash", messages=messages))
    assert all(
        re.search(r"to ((\[Gmail]/)?Trash|Deleted Items)\.$", each["summary"]) for each in ended["receipt"]["did"]
    )
    assert sorted(mailbox.subjects("Trash")) == ["New", "Old"]
    daemon.approve(daemon.undo(ended))
    assert (mailbox.held(), mailbox.held("Archive"), mailbox.held("Trash")) == (*before, [])


def test_mail_that_was_rescued_after_the_preview_is_not_deleted(daemon, mailbox):
    message = mailbox.add(letter(), "Trash")
    plan = daemon.propose(step("mail.delete", query={"folder": "trash"}))
    daemon.run(step("mail.move", messages=message, to_folder="inbox"))
    daemon.approve(plan, "stale")
    assert mailbox.subjects() == ["Hello"]


@pytest.mark.parametrize("imap_server", ["gmail", "gmail-imap"])
@pytest.mark.parametrize("action", ["mail.delete", "mail.trash"])
def test_mail_whose_label_was_taken_off_after_the_preview_is_not_deleted(daemon, mailbox, action):
    label = mailbox.gmail.add_label("Purge")
    message = mailbox.gmail.add(letter(), ["INBOX", label])
    plan = daemon.propose(step(action, query={"folder": "Purge"}))
    assert "in Purge (also in INBOX)" in plan["rehearsal"]["would"][0]["summary"]
    mailbox.gmail.messages[message].labels.remove(label)
    daemon.approve(plan, "stale")
    assert mailbox.subjects() == ["Hello"]


def test_a_reply_that_cannot_join_its_thread_says_so(daemon, mailbox):
    nameless = mailbox.add(b"From: kim@acme.example\r\nSubject: Hi\r\n\r\nHi")
    message = mailbox.add(letter())
    assert "new_thread" in codes(daemon.propose(step("mail.reply", message=nameless, text="Yes")))
    assert "new_thread" in codes(daemon.propose(step("mail.draft", reply_to=message, subject="Other")))
    assert "new_thread" not in codes(daemon.propose(step("mail.reply", message=message, text="Yes")))


def test_strangers_and_look_alikes_are_pointed_out(daemon, mailbox):
    mailbox.add(letter(OWNER, to="Priya <priya@northwind.example>"), "Sent")
    assert codes(daemon.propose(send(to="priya@northwind.example"))) == ["external_recipient"]
    assert {"lookalike_domain", "new_recipient"} <= set(codes(daemon.propose(send(to="priya@northwnid.example"))))


def test_reading_leaves_mail_unread(daemon, mailbox):
    message = mailbox.add(letter(subject="Größe", text="Hello there", files=[("a.bin", b"A")]))
    mailbox.add(letter("Joakim <joakim@acme.example>"))
    (found,) = daemon.read("mail.search", **{"from": "kim@acme.example", "subject": "größe", "unread": True})
    (whole,) = daemon.read("mail.get", message=found["id"])
    assert (found["id"], whole["text"].strip(), whole["attachments"][0]["name"]) == (message, "Hello there", "a.bin")
    assert [each["id"] for each in daemon.read("mail.search", thread=found["thread"])] == [message]
    assert {each["name"]: each["messages"] for each in daemon.read("mail.folders")}["INBOX"] == 2
    assert [flags for _, flags in mailbox.held()] == [set(), set()]


class TestRepair:
    def test_recipients_are_dropped_from_the_envelope_and_the_headers(self, daemon, smtp):
        mail = send(to=["Eve <eve@else.example>", "kim@acme.example"], cc="x@else.example", bcc="sam@eu.acme.example")
        daemon.approve(daemon.correct(daemon.propose(mail), "Nobody outside ACME.example"))
        (delivery,) = smtp.deliveries
        assert (sorted(delivery.recipients), b"else.example" in delivery.data) == (
            ["kim@acme.example", "sam@eu.acme.example"],
            False,
        )

    def test_a_reply_to_all_loses_people_whom_the_agent_never_named(self, daemon, smtp, mailbox):
        original = mailbox.add(letter(Cc="Dana <dana@contractors.example>, sam@acme.example"))
        plan = daemon.propose(step("mail.reply", message=original, all=True, text="Yes."))
        daemon.approve(daemon.correct(plan, "not the contractors"))
        assert [each.recipients for each in smtp.deliveries] == [["kim@acme.example", "sam@acme.example"]]

    @pytest.mark.parametrize(
        ("text", "kept"),
        [
            ("keep anything with attachments", "Filed"),
            ("don't delete mail from Jo", "Personal"),
            ("keep starred mail", "Starred"),
            ("leave mail older than a year alone", "Old"),
        ],
    )
    def test_protected_mail_stays(self, daemon, mailbox, text, kept):
        mailbox.add(letter(subject="Filed", files=[("a.pdf", b"%PDF")]))
        mailbox.add(letter("Jo <jo@family.example>", "Personal"))
        mailbox.add(letter(subject="Starred"), flags=["\\Flagged"])
        mailbox.add(letter(subject="Old", Date="Mon, 6 Jan 2020 09:00:00 +0000"))
        both = parsed(letter(subject="Plain and HTML"))
        both.add_alternative("<p>Hi.</p>", subtype="html")
        mailbox.add(both.as_bytes(policy=email.policy.SMTP))
        ended = daemon.approve(daemon.correct(daemon.propose(step("mail.trash", query={})), text))
        assert (mailbox.subjects(), ended["receipt"]["observed_proofs"][0]["passed"]) == ([kept], True)

    def test_a_correction_adds_no_mail_that_has_arrived_since(self, daemon, mailbox):
        first, _ = mailbox.add(newsletter(1)), mailbox.add(newsletter(2))
        plan = daemon.propose(step("mail.delete", query={}))
        mailbox.add(letter(subject="New"))
        daemon.approve(daemon.tighten(plan, {"kind": "drop_items", "ids": [first]}))
        assert sorted(mailbox.subjects()) == ["Issue 1", "New"]

    def test_dropping_a_step_never_makes_a_later_one_delete_more(self, daemon, mailbox):
        kept, _ = mailbox.add(letter(subject="Keep")), mailbox.add(newsletter(1))
        plan = daemon.propose(step("mail.move", messages=kept, to_folder="Archive"), step("mail.delete", query={}))
        daemon.approve(daemon.correct(plan, "skip step 1"))
        assert mailbox.subjects() == ["Keep"]

    def test_mail_is_not_deleted_without_its_dropped_forward_nor_after_being_unstarred(self, daemon, mailbox):
        theirs = mailbox.add(letter(), flags=["\\Flagged"])
        forward, delete = (
            step("mail.forward", message=theirs, to="x@else.example"),
            step("mail.delete", messages=theirs),
        )
        daemon.correct(daemon.propose(forward, delete), "internal only", expect="blocked", scope="plan")
        plan = daemon.propose(step("mail.label", messages=theirs, remove="flagged"), delete)
        daemon.approve(daemon.correct(plan, "don't delete starred mail"))
        assert mailbox.subjects() == ["Hello"]

    def test_the_letters_that_a_clean_up_warns_of_can_be_kept(self, daemon, mailbox):
        for each in (letter(), newsletter(1), newsletter(2)):
            mailbox.add(each)
        plan = daemon.correct(daemon.propose(step("mail.trash", query={})), "keep the personal ones")
        assert "“Hello” from kim@acme.example" in daemon.approve(plan)["receipt"]["observed_proofs"][0]["says"]
        assert mailbox.subjects() == ["Hello"]

    def test_two_steps_on_the_same_mail_are_narrowed_alike(self, daemon, mailbox):
        for sender in ("jo@family.example", "a@news.example", "kim@acme.example", "b@news.example"):
            mailbox.add(letter(sender, sender))
        moved = {"from_step": "step1", "field": "messages"}
        plan = daemon.propose(step("mail.move", query={}, to_folder="Archive"), step("mail.delete", messages=moved))
        daemon.approve(daemon.correct(plan, "keep Jo's mail, and don't delete anything from Kim"))
        assert (mailbox.subjects(), mailbox.subjects("Archive")) == (["jo@family.example"], ["kim@acme.example"])


class TestUndo:
    def held(self, mailbox):
        return {name: sorted(mailbox.held(name)) for name in ("INBOX", "Archive", "Trash", "Work", "Drafts")}

    def test_mail_that_was_marked_moved_and_trashed_returns_with_its_flags(self, daemon, mailbox):
        mailbox.create_folder("Work")
        ids = [mailbox.add(newsletter(1), flags=["\\Flagged"]), mailbox.add(newsletter(2), flags=["\\Seen"])]
        before = self.held(mailbox)
        ended = daemon.run(
            step("mail.label", messages=ids, add="read", remove="flagged"),
            step("mail.move", messages=ids, to_folder="Work"),
            step("mail.trash", messages=ids[:1]),
            step("mail.draft", to="kim@acme.example", subject="Later"),
        )
        undo = daemon.undo(ended, token=daemon.agent)
        assert self.held(mailbox) != before
        account = daemon.approve(undo)["rehearsal"]["undo"]
        assert (self.held(mailbox), len(account["restored"]), account["left"]) == (before, 4, [])
        assert daemon.tell(ended, "undo").json["code"] == "nothing_to_undo"

    def test_it_says_what_is_gone_and_passes_over_what_has_changed_since(self, daemon, mailbox, smtp):
        ids = [mailbox.add(newsletter(number)) for number in range(3)]
        ended = daemon.run(send(), step("mail.delete", messages=ids[:1]), step("mail.trash", messages=ids[1:]))
        rescued = daemon.read("mail.search", folder="Trash", subject="Issue 1")[0]["id"]
        daemon.run(step("mail.move", messages=rescued, to_folder="Archive"))
        account = daemon.approve(daemon.undo(ended))["rehearsal"]["undo"]
        assert (mailbox.subjects(), mailbox.subjects("Archive"), len(smtp.deliveries)) == (["Issue 2"], ["Issue 1"], 1)
        said = {name: " ".join(account[name]) for name in ("restored", "gone", "left")}
        assert "Issue 2" in said["restored"] and "Q3" in said["gone"] and "Issue 0" in said["gone"]
        assert "Issue 1" in said["left"] and "moved or deleted since" in said["left"]

    def test_two_plans_are_undone_newest_first_and_what_was_left_out_later(self, daemon, mailbox):
        ids = [mailbox.add(newsletter(number)) for number in range(2)]
        marked, trashed = (
            daemon.run(step("mail.label", messages=ids, add="read")),
            daemon.run(step("mail.trash", messages=ids)),
        )
        undo = daemon.undo(trashed)
        daemon.approve(daemon.tighten(undo, {"kind": "drop_items", "ids": [undo["rehearsal"]["would"][0]["id"]]}))
        daemon.approve(daemon.undo(trashed))
        daemon.approve(daemon.undo(marked))
        assert [flags for _, flags in mailbox.held()] == [set(), set()]

    def test_a_sent_mail_has_no_undo(self, daemon):
        answer = daemon.tell(daemon.run(send()), "undo")
        assert (answer.status, "Gone for good" in answer.json["detail"]) == (409, True)
