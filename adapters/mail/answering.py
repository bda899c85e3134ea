"""Replies and forwards: what they take from the original."""

import re
from collections.abc import Iterable
from dataclasses import replace

from foreshow.adapters.kit import Blocked
from foreshow.adapters.mail.addresses import Address, checked, distinct
from foreshow.adapters.mail.compose import Outgoing
from foreshow.adapters.mail.headers import Headers
from foreshow.adapters.mail.hidden import as_html, as_text
from foreshow.adapters.mail.letter import Letter
from foreshow.adapters.mail.person import Person
from foreshow.adapters.mail.screen import unopened_subject
from foreshow.adapters.mail.topics import topic
from foreshow.contracts.plan import Notice
from foreshow.contracts.text import brief, listing

FORWARDED = "---------- Forwarded message ----------"


def threaded(mail: Outgoing, original: Headers) -> Outgoing:
    thread = original.thread if original.message_ids("message-id") else []
    return replace(mail, subject=_prefixed("Re", "re|aw|sv", original.subject), thread=thread)


def breaks_thread(answer: Headers, original: Headers) -> str | None:
    """Why mail programs would not show the answer under the original."""
    if not answer.message_ids("in-reply-to"):
        return "the original has no Message-ID"
    # Masked, or the answer would confirm a guess at a code.
    topics = {unopened_subject(topic(each.subject)) for each in (answer, original)}
    return "its subject differs from the original's" if len(topics) > 1 else None


def addressed(mail: Outgoing, original: Headers, to_all: bool, person: Person) -> tuple[Outgoing, list[Notice]]:
    """Add the recipients of a reply (RFC 5322, section 3.6.3), less the owner's own addresses."""

    def others(addresses: Iterable[Address]) -> list[Address]:
        return [each for each in addresses if not person.is_owner(each)]

    authors, asked = original.addresses("from"), original.addresses("reply-to")
    # A reply to one's own message follows it up, to the people it went to.
    to = others(asked) or others(authors) or others(original.addresses("to"))
    cc = []
    if to_all:
        to, cc = to + others(original.addresses("to")), others(original.addresses("cc"))
    if not (to or cc or mail.to):
        to = list(authors[:1])  # a note to self
    warnings = []
    if elsewhere := [each.address for each in others(asked) if each.key not in {one.key for one in authors}]:
        message = (
            f"The reply goes to {listing(elsewhere, 5)}, as the original's Reply-To asks, "
            f"though that came from {original.sender.address}."
        )
        warnings.append(Notice(code="reply_to_differs", message=message, about=tuple(elsewhere)))
    # Naming someone in Bcc moves them there.
    to, cc = distinct(map(_usable, to), mail.bcc), distinct(map(_usable, cc), mail.bcc)
    return replace(mail, to=[*to, *mail.to], cc=[*cc, *mail.cc]), warnings


def forwarded(mail: Outgoing, original: Letter) -> Outgoing:
    headers = original.headers
    fields = {
        "From": ", ".join(map(str, headers.addresses("from"))),
        "Date": " ".join(headers.get("date").split()),
        "Subject": headers.subject,
        "To": ", ".join(map(str, headers.addresses("to"))),
        "Cc": ", ".join(map(str, headers.addresses("cc"))),
    }
    lead = f"{mail.text.rstrip()}\n\n" if mail.text else ""
    lead += f"{FORWARDED}\n"
    lead += "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n"
    text = original.text if original.text is not None else as_text(original.html or "")
    return replace(
        mail,
        subject=_prefixed("Fwd", "fwd?|wg", headers.subject),
        text=lead + text,
        html=None if original.html is None else as_html(lead) + original.html,
        attachments=[*original.attachments, *mail.attachments],
    )


def _prefixed(prefix: str, equivalents: str, subject: str) -> str:
    return subject if re.match(rf"(?i)\s*({equivalents})\s*:", subject) else f"{prefix}: {subject}".strip()


def _usable(address: Address) -> Address:
    try:
        return Address(checked(address.address, ""), address.name)
    except ValueError:
        problem = f"The original names {brief(address.address)!r}, which mail cannot be sent to."
        raise Blocked("bad_address", f"{problem} Use mail.send, and name the recipients.", "message") from None
