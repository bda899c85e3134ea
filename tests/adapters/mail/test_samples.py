"""Other people's messages list, open, forward and can be replied to. Expectations are read off the files."""

import re

import pytest

from tests.support import samples
from tests.support.daemon import step
from tests.support.mail import parsed

SUBJECTS = {
    "example13": "Saying Hello",
    "example14": "Re: TEST テストテスト",
    "utf8_headers": "Säying Hello",
    "raw_email_with_partially_quoted_subject": 'Re: Test: "漢字" mid "漢字" tail',
}
FILES = {
    "attachment_only_email": ["blah.gz"],
    "attachment_nonascii_filename": ["ciële.txt"],
    "attachment_with_unquoted_name": ["This is a test.txt"],
    "attachment_with_base64_encoded_name": ["This is a test.pdf"],
    "attachment_with_quoted_filename": ["Eelanalüüsi päring.jpg"],
    "attachment_content_location": ["Photo25.jpg"],
    "attachment_content_disposition": ["api.rb"],
    "japanese_attachment": ["てすと.txt"],
    "japanese_attachment_long_name": ["かきくけこ" * 5 + ".txt"],
}
TEXTS = {"japanese_shift_jis": "このメールはテスト用のメールです。", "ks_c_5601-1987": "스티해"}
REPLY_ALL = {
    "example03": "john.q.public@example.com mary@x.test jdoe@example.org one@y.test "
    "boss@nil.test sysservices@example.net",
    "example04": "pete@silly.example c@a.test joe@where.test jdoe@one.test",
    "example06": "smith@home.example jdoe@machine.example",
    "example08": "jdoe@machine.example mary@example.net",
    "example10": "pete@silly.test c@public.example joe@example.org jdoe@one.test",
    "example11": "john.q.public@example.com mary@example.net jdoe@test.example",
    "example13": "jdoe@machine.example mary@example.net",
    "mix_caps_content_type": "bb@bug.com rubymail@ruby-lang.org",
    "utf8_headers": "jdöe@xn--mchine-bua.example märy@xn--exmple-cua.net",
    "raw_email_with_at_display_name": "test@lindsaar.net jack@lindsar.com smith@gmail.com "
    "raasdnil@gmail.com tom@gmail.com",
}


def files_of(part):
    """Each attachment and inline image, by the standard library."""
    if part.get_content_maintype() == "multipart":
        return [data for inner in part.get_payload() for data in files_of(inner)]
    if part.get_content_type() in ("text/plain", "text/html") and not part.get_filename():
        return []
    return [part]


@pytest.mark.parametrize("path", samples("eml/*.eml"))
def test_sample(daemon, smtp, mailbox, imap_server, path):
    raw = re.sub(rb"\r?\n", b"\r\n", path.read_bytes())
    mailbox.add(raw)
    original = parsed(raw)
    subject = SUBJECTS.get(path.stem) or str(original["Subject"] or "").strip()

    (listed,) = daemon.read("mail.search")
    (opened,) = daemon.read("mail.get", message=listed["id"])
    assert opened["subject"] == subject
    # Asked for header fields, pymap stops at a folded line that holds only a space.
    assert listed["subject"] == ("Re: TEST" if (imap_server, path.stem) == ("pymap", "example14") else subject)
    assert listed["from"] == opened["from"]
    assert TEXTS.get(path.stem, "") in opened["text"]
    names = [each["name"] for each in opened["attachments"]]
    assert names == FILES.get(path.stem, names)

    daemon.run(
        step("mail.forward", message=listed["id"], to="kim@acme.example"),
        step("mail.reply", message=listed["id"], all=True, text="Thanks"),
    )
    forward, reply = (parsed(each.data) for each in smtp.deliveries)
    assert forward["Subject"].endswith(subject) and reply["Subject"].endswith(subject)
    assert [part.get_filename() for part in files_of(forward)] == names
    for sent, held in zip(files_of(forward), files_of(original), strict=True):
        assert held.is_multipart() or sent.get_payload(decode=True) == held.get_payload(decode=True)
    assert opened["text"].strip() in forward.get_body(["plain"]).get_content().replace("\r\n", "\n")
    if path.stem in REPLY_ALL:
        assert smtp.deliveries[1].recipients == REPLY_ALL[path.stem].split()
    else:
        assert smtp.deliveries[1].recipients[0] == (original["Reply-To"] or original["From"]).addresses[0].addr_spec
