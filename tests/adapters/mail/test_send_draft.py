"""Sending a saved draft, on every back end."""

import pytest

from tests.adapters.mail.test_behaviour import account, attached, imap_server, mailbox, smtp  # noqa: F401
from tests.adapters.mail.test_received_mail import CODE, PRIYA, all_that_the_agent_sees, deal, move  # noqa: F401
from tests.support.daemon import codes, step
from tests.support.mail import OWNER, GmailBox, letter, parsed

# ruff: noqa: F811

KIM = "kim@acme.example"
on_plain_imap = pytest.mark.parametrize("imap_server", ["pymap"])


def saved(mailbox, text="The figures.", **fields):
    raw = letter(**{"sender": OWNER, "to": KIM, "subject": "Q3", "text": text} | fields)
    return mailbox.add(raw, "Drafts", ["\\Draft", "\\Seen"])


def sending(draft):
    return step("mail.send_draft", message=draft)


def test_a_draft_goes_as_it_is_and_is_then_removed(configure, account, mailbox, smtp):
    daemon = configure(mail=account | {"signature": "Alex"}).start()
    fields = {"Bcc": "sam@acme.example", "Reply_To": "desk@acme.example", "Resent_To": "eve@else.example"}
    draft = saved(mailbox, "Grüße\n.\nEnde", files=[("q3.bin", bytes(range(256)))], **fields)
    saved(mailbox, subject="Another")
    before = mailbox.held("Drafts")[0][0]
    plan = daemon.propose(sending(draft))
    assert daemon.contents(plan)["Text"] == "Grüße\n.\nEnde\n"
    assert plan["rehearsal"]["would"][-1]["summary"].startswith("Removes the draft “Q3” from ")
    assert plan["rehearsal"]["planned"][0]["where"] == {"Answers go to": "desk@acme.example"}
    assert daemon.approve(plan)["receipt"]["did"][-1]["summary"].startswith("Removed the draft “Q3”")
    (delivery,) = smtp.deliveries
    assert sorted(delivery.recipients) == [KIM, "sam@acme.example"]
    assert delivery.data.partition(b"\r\n\r\n")[2] == before.partition(b"\r\n\r\n")[2]
    assert attached(delivery.data) == {"q3.bin": bytes(range(256))}
    assert [parsed(delivery.data)[name] for name in ("Bcc", "Resent-To", "Reply-To")] == [
        None,
        None,
        "desk@acme.example",
    ]
    assert [mailbox.subjects(each) for each in ("Drafts", "Sent", "Trash")] == [["Another"], ["Q3"], []]


def test_an_edited_draft_is_neither_sent_nor_lost(daemon, mailbox, smtp):
    draft = saved(mailbox, "90k", Message_ID="<offer@acme.example>")
    plan = daemon.propose(sending(draft))
    if isinstance(mailbox, GmailBox):  # as some emulators do it, under the same id
        mailbox.gmail.messages[draft].raw = mailbox.gmail.messages[draft].raw.replace(b"\n90k", b"\n95k")
    else:
        mailbox.remove(draft)
        saved(mailbox, "95k", Message_ID="<offer@acme.example>")
        assert "has been edited" in daemon.problem(sending(draft))["message"]
    daemon.approve(plan, "stale")
    assert smtp.deliveries == []
    assert [parsed(raw).get_content().strip() for raw, _ in mailbox.held("Drafts")] == ["95k"]


def test_a_drafted_reply_is_previewed_and_sent_as_a_reply(daemon, mailbox, smtp, deal, imap_server):
    daemon.run(step("mail.draft", reply_to=deal, text="Dear [NAME], see attached.", quote=True))
    (draft,) = daemon.read("mail.search", folder="drafts")
    stopped = daemon.propose(sending(draft["id"]))
    assert codes(stopped) == ["external_recipient", "missing_attachment", "placeholder"]
    assert "Shall we sign?" in daemon.contents(stopped)["In reply to"]
    mailbox.add(letter(PRIYA, "Re: The deal", "Any news?", In_Reply_To="<deal@client.example>"))
    daemon.approve(stopped, "stale")
    plan = daemon.propose(sending(draft["id"]))
    move(mailbox, deal, "Archive")
    daemon.approve(plan)
    assert [parsed(each.data)["In-Reply-To"] for each in smtp.deliveries] == ["<deal@client.example>"]
    assert mailbox.held("Drafts") == []
    assert imap_server.startswith(("gmail", "outlook")) or mailbox.held("Archive")[0][1] == {"\\Answered"}


def test_one_plan_can_save_a_draft_and_send_it(daemon, mailbox, smtp):
    daemon.run(step("mail.draft", id="d", to=KIM, subject="Q3", text="Hi"), sending({"from_step": "d", "field": "id"}))
    assert ([each.recipients for each in smtp.deliveries], mailbox.held("Drafts")) == ([[KIM]], [])


def test_a_secret_in_a_draft_is_sent_and_kept_from_the_agent(daemon, mailbox, smtp):
    draft = saved(mailbox, f"Your verification code is {CODE}.")
    plan, twin = (daemon.propose(sending(draft)) for _ in range(2))
    assert "secret_in_body" in codes(plan)
    assert CODE not in all_that_the_agent_sees(daemon, plan)
    digests = [each["rehearsal"]["would"][1]["after"].get("content", each["id"]) for each in (plan, twin)]
    assert digests[0] != digests[1]
    daemon.approve(plan)
    assert CODE.encode() in smtp.deliveries[0].data


@on_plain_imap
def test_a_draft_stays_if_the_server_refuses_the_mail(daemon, mailbox, smtp):
    smtp.refuse.add(KIM)
    daemon.run(sending(saved(mailbox)), expect="failed")
    assert mailbox.subjects("Drafts") == ["Q3"]


@on_plain_imap
def test_a_draft_that_could_not_be_removed_is_reported_as_sent(daemon, mailbox, smtp, relay):
    relay.fault = ("UID STORE", "NO Not now")
    ended = daemon.run(sending(saved(mailbox)), expect="diverged")
    assert [each.get("change", each["kind"]) for each in ended["receipt"]["did"]] == ["message", "create"]
    assert (len(smtp.deliveries), mailbox.subjects("Drafts")) == (1, ["Q3"])


@on_plain_imap
def test_what_cannot_be_sent_is_refused(daemon, mailbox, deal):
    assert "use mail.forward" in daemon.problem(sending(deal))["message"]
    assert "cannot send from" in daemon.problem(sending(saved(mailbox, sender=PRIYA)))["message"]
    assert "Correct the draft" in daemon.problem(sending(saved(mailbox, to="priya")))["message"]
    assert "0 recipients" in daemon.problem(sending(saved(mailbox, to="")))["message"]


def test_a_draft_can_answer_everyone(daemon, mailbox, smtp):
    message = mailbox.add(letter(Cc="sam@acme.example"))
    drafting = step("mail.draft", id="d", reply_to=message, all=True, text="Yes.")
    daemon.run(drafting, sending({"from_step": "d", "field": "id"}))
    assert [(parsed(each.data)["Cc"], parsed(each.data)["Subject"]) for each in smtp.deliveries] == [
        ("sam@acme.example", "Re: Hello")
    ]


LONG = "Grüße " * 250 + "Ende"
HEAD = f"From: {OWNER}\r\nTo: {KIM}\r\nSubject: Q3\r\n"
TEXT = f"Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n{LONG}"


def multipart(subtype, *parts):
    inner = "".join(f"--{subtype}\r\n{each}\r\n" for each in parts)
    return f"Content-Type: multipart/{subtype}; boundary={subtype}\r\n\r\n{inner}--{subtype}--\r\n"


def test_a_draft_with_long_lines_arrives_with_the_same_words_and_files(daemon, mailbox, smtp):
    html = f"Content-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>{'a=3Db ' * 300}</p>"
    file = f"Content-Type: application/pdf; name=a.pdf\r\nContent-Transfer-Encoding: base64\r\n\r\n{'QUJD' * 400}"
    desks = ", ".join(f"desk{number}@acme.example" for number in range(60))
    nested = f"Reply-To: {desks}\r\n" + multipart("mixed", multipart("alternative", TEXT, html), file)
    for body in (TEXT, nested):
        daemon.run(sending(mailbox.add((HEAD + body).encode(), "Drafts", ["\\Draft"])))
        data = smtp.deliveries[-1].data
        assert max(map(len, data.splitlines())) <= 998
        assert parsed(data).get_body(["plain"]).get_content().strip() == LONG
    assert parsed(data).get_body(["html"]).get_content() == f"<p>{'a=b ' * 300}</p>"
    assert (attached(data), len(parsed(data)["Reply-To"].addresses)) == ({"a.pdf": b"ABC" * 400}, 60)


@on_plain_imap
def test_a_long_line_that_cannot_be_encoded_blocks_the_preview(daemon, mailbox):
    enclosed = f"Content-Type: message/rfc822\r\n\r\n{HEAD}{TEXT}"
    for body in (multipart("signed", TEXT), multipart("mixed", enclosed), f"Reply-To: {'a' * 999}@x.example\r\n\r\nHi"):
        draft = mailbox.add((HEAD + body).encode(), "Drafts", ["\\Draft"])
        assert "over 998 bytes" in daemon.problem(sending(draft))["message"]
