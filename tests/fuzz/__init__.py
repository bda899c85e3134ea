"""The parsers that we wrote, each with a sample and the errors by which it may refuse its input."""

from contextlib import suppress
from datetime import UTC, datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreshow.adapters.calendar.ical import rrules
from foreshow.adapters.kit import settings
from foreshow.adapters.mail.message import addresses, encodings, hidden, letter, styles
from foreshow.adapters.mail.redaction import leaks
from foreshow.contracts import english
from foreshow.contracts.base import json_input
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan import money
from foreshow.contracts.policy import file as policy_file
from foreshow.receipts import checkpoint
from foreshow.receipts.errors import Unsound
from foreshow.ui.page import frames
from tests.contracts.english.corpus import SCENES

_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
_HTML = """<style>.a{color:#fff;font:0/0 x}@media print{p{display:none}}</style><ol><li class=a>One<img alt=x></ol>
<p style="opacity:.01;margin:-600px;background:rgb(1 2 3 / 0)">Two</p><!-- a b c d --><a href="http://a.b">www.c.d</a>"""
_LETTER = """From: "A" <a@b.example>\r\nTo: g: c@d.example;\r
Subject: =?utf-8?q?=C3=A4?=\r\nDate: 5 Jan 2026 09:00 +0000\r
Content-Type: multipart/mixed; boundary=x\r\n\r\n--x\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<b>Hi\r\n--x\r
Content-Disposition: attachment; filename*=utf-8''a%20b\r\nContent-Transfer-Encoding: base64\r\n\r\nQQ==\r\n--x--\r\n"""
_POLICY = """version = 1\n[[forbid]]\nname = "A"\neffects = ["delete *"]\nunless = [{ kind = "max_people", count = 3 }]
[[guard]]\nname = "B"\nstate = "freeze"\nduring = ["Fri 16:00 - Mon 08:00"]\nuntil = 2030-01-01"""


def _recurrence(text):
    rule = rrules.checked(text)
    return rrules.in_words(rule), rrules.until(rule, datetime(2030, 1, 1, tzinfo=UTC))


TARGETS = {
    "corrections": (
        lambda text: [english.read(text, each) for each in SCENES.values()],
        "Not Eve or a@b.example, keep it under $1,200.50 a month and no meetings after 5:30pm; skip step 2",
        (),
    ),
    "json": (lambda text: json_input.read_json(text.encode()), '{"a": [1, 2.5e3, "\\u00e4", null]}', Refusal),
    "policy": (lambda text: policy_file.parse(text, None), _POLICY, Refusal),
    "amounts": (lambda text: money.shown(money.exact(money.decimal(text), "USD")), "1200.50", ValueError),
    "urls": (settings.clean_url, "HTTPS://Bücher.example:8443/a", ValueError),
    "typed addresses": (addresses.typed, '"Kim, A" <kim@bücher.example>, b@c.example', ValueError),
    "received addresses": (addresses.received, 'g: "A" <a@b.example> (c), d@e.example;', ()),
    "encoded words": (encodings.decode_words, "=?utf-8?b?w6Q=?= =?iso-8859-1?q?=E4?=", ()),
    "letters": (lambda text: letter.read_letter(text.encode()), _LETTER, ()),
    "html": (hidden.read_html, _HTML, styles.TooIntricate),
    "frames": (frames.framed, _HTML, ()),
    "leaks": (leaks.masked, "password: hunter22, 4242 4242 4242 4242", ()),
    "recurrence": (_recurrence, "RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=-1FR;UNTIL=20310101T000000Z", ValueError),
    "proofs": (
        lambda text: checkpoint.check_proof(text, b"", _KEY.public_key()),
        checkpoint.write_proof(0, [bytes(32)], checkpoint.sign_checkpoint(_KEY, checkpoint.Checkpoint(2, bytes(32)))),
        Unsound,
    ),
}


def attempt(name, text):
    parse, _, refusals = TARGETS[name]
    with suppress(refusals):
        parse(text)
