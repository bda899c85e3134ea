"""Sending, replying, forwarding and drafting, judged by what the servers hold."""

import base64

import pytest

from tests.support.daemon import codes, outcomes, send, step
from tests.support.mail import OWNER, Smtp, letter, parsed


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
    assert (delivery.sender, delivery.recipients) == (OWNER, everyone)
    message = parsed(delivery.data)
    assert [each.display_name for each in message["To"].addresses] == ["Lee, Kim", "Jörg"]
    assert (message["Subject"], message.get_body(["plain"]).get_content().strip()) == ("Größe: 5 €", "Grüße")
    assert attached(delivery.data) == {"Übersicht 1.pdf": data}
    assert b"eve@" not in delivery.data
    assert mailbox.held("Sent") == [(b"Bcc: eve@else.example\r\n" + delivery.data, {"\\Seen"})]


def test_one_refused_recipient_means_nobody_gets_it(daemon, smtp, mailbox):
    smtp.refuse = {"gone@acme.example"}
    ended = daemon.run(send(cc="gone@acme.example"), send(subject="Next"), expect="failed")
    assert (outcomes(ended), ended["receipt"]["did"]) == (["failed", "not_run"], [])
    assert "gone@acme.example (550" in ended["receipt"]["steps"][0]["detail"]
    assert (smtp.deliveries, mailbox.held("Sent")) == ([], [])
    assert "duplicate_effect" not in codes(daemon.propose(send(cc="gone@acme.example")))


@pytest.mark.parametrize("reply", ["554 Looks like spam", "451 Try later"])
def test_a_refused_message_has_failed_and_is_not_tried_again(daemon, smtp, mailbox, reply):
    smtp.after_data = reply
    assert reply in daemon.run(send(), expect="failed")["receipt"]["steps"][0]["detail"]
    assert (len(smtp.senders), mailbox.held("Sent")) == (1, [])


def test_a_copy_that_the_server_filed_is_not_filed_again(daemon, smtp, mailbox):
    smtp.on_data = lambda delivery: mailbox.add(delivery.data, "Sent")
    daemon.run(
        send(id="send", bcc="eve@else.example"),
        step("mail.label", messages={"from_step": "send", "field": "id"}, add="flagged"),
    )
    assert [flags for _, flags in mailbox.held("Sent")] == [{"\\Flagged"}]


@pytest.mark.parametrize(
    ("fault", "status", "copies"),
    [("NO [OVERQUOTA] Full", "diverged", 0), ("lose the command", "unknown", 0), ("lose the answer", "completed", 1)],
)
def test_trouble_with_the_copy_never_hides_that_the_mail_went(daemon, smtp, relay, mailbox, fault, status, copies):
    relay.fault = ("APPEND", fault)
    ended = daemon.run(send(), expect=status)
    assert ended["receipt"]["did"][0]["kind"] == "message"
    assert (len(smtp.deliveries), len(mailbox.held("Sent")), relay.count("APPEND")) == (1, copies, 1)


def test_a_mailbox_with_no_sent_folder_still_sends(daemon, smtp, mailbox):
    mailbox.client.delete_folder("Sent")
    assert [each["kind"] for each in daemon.run(send())["receipt"]["did"]] == ["message"]


def test_what_the_server_cannot_carry_is_blocked(configure, account, servers):
    port = servers.smtp(Smtp(), enable_SMTPUTF8=False, data_size_limit=2000)
    daemon = configure(mail=account | {"smtp": f"smtp://127.0.0.1:{port}"}).start()
    assert "SMTPUTF8" in daemon.problem(send(to="jörg@acme.example"))["message"]
    assert "2.0 kB at most" in daemon.problem(send(text="word " * 1000))["message"]
    daemon.run(send(to="jorg@bücher.example"))


def test_an_address_beyond_ascii_goes_out_where_the_server_can(daemon, smtp):
    daemon.run(send(to="jörg@acme.example"))
    assert smtp.deliveries[0].recipients == ["jörg@acme.example"]


def test_reply_all_follows_reply_to_and_leaves_the_owner_out(configure, account, smtp, mailbox):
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
    assert mailbox.held()[0][1] == set()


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
    assert (attached(raw), "\\Draft" in flags, smtp.senders) == ({"b.bin": b"B"}, True, [])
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
