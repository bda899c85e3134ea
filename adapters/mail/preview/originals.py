"""The received messages that a step answers, forwards or takes files from: what it relies on, and shows of them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from foreshow.adapters.kit import (
    Blocked,
    Content,
    Effect,
    File,
    Json,
    Notice,
    Stage,
    brief,
    in_quotes,
    is_placeholder,
    listing,
)
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.mailbox.trail import Trail, fingerprint
from foreshow.adapters.mail.message.hidden import as_text
from foreshow.adapters.mail.message.letter import Attachment, Letter, read_letter
from foreshow.adapters.mail.preview.contents import keep_text
from foreshow.adapters.mail.redaction.attached import file_digests, may_hide_code, place_of, planned_name, sign_ins_in
from foreshow.adapters.mail.redaction.leaks import masked
from foreshow.adapters.mail.redaction.screen import Screen, unopened_name

Opened = Mapping[str, tuple[Stored, Letter]]  # by the path of the parameter that names each

_DIRECTIONS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_LONGEST_SHOWN = 20_000  # characters


class Taken(NamedTuple):
    """A received file that is sent on."""

    file: Attachment  # under the name that it came with
    message: Stored
    letter: Letter
    sent_as: str

    @property
    def origin(self) -> str:
        sender = brief(self.message.headers.sender.address) or "nobody"
        return f"{_name(self.file)} in the mail {_title(self.message)} from {sender}"


def open_original(
    mailbox: Mailbox, given: str, field: str, message_id: str, follow: Callable[[], Stored | None]
) -> tuple[Stored, Letter]:
    """Open a received message.

    A recheck knows its `message_id`, and follows it by that if someone has filed it elsewhere. A new preview of
    the same step has only the old id, and asks `follow`.
    """
    try:
        (message,) = mailbox.look_up([given], field)
    except Blocked:
        if not mailbox.name_now(given):  # an earlier step deletes it
            raise
        if (moved := mailbox.with_message_id(message_id) if message_id else follow()) is None:
            raise
        if message_id:
            message = moved._replace(id=given)
        else:
            mailbox.also_known_as(given, moved.id)
            (message,) = mailbox.look_up([given], field)
    # A program without MOVE files a message by copying it, and marking the first as deleted.
    copy = mailbox.with_message_id(message_id) if message_id and message.has("\\Deleted") else None
    if copy and not mailbox.is_discarded(copy):
        message = copy._replace(id=message.id)
    letter = read_letter(mailbox.raw(message, field))
    return message._replace(screened=Screen(letter).title), letter


def pinned(opened: Opened) -> dict[str, Json]:
    """Return the parameters by which a recheck finds the same originals."""
    ids: dict[str, Json] = {field: message.id for field, (message, _) in opened.items()}
    named = ((each.id, each.headers.message_ids("message-id")) for each, _ in opened.values())
    return ids | {"known_as": {name: found[0] for name, found in named if found}} if ids else {}


def relied_on(opened: Opened, stage: Stage) -> dict[str, Json]:
    """Return the facts that a step relies on for its originals.

    A plan that deletes one, or marks it as spam, then races with this one. `discarded` tells if that happened.
    """
    relied: dict[str, Json] = {}
    for each, letter in (pair for pair in opened.values() if not is_placeholder(pair[0].id)):
        relied[f"message {each.id}.content"] = fingerprint(letter, stage.salt)
        relied |= {f"message {each.id}.sender": each.headers.sender.address, f"message {each.id}.spam": False}
    return relied


def remember(opened: Opened, trail: Trail, stage: Stage) -> None:
    """Note the originals for a later preview. At a recheck, one that only poses as the approved message is left out."""
    for each, letter in opened.values():
        approved = stage.approved.relies.get(f"message {each.id}.content") if stage.approved else None
        if not is_placeholder(each.id) and approved in (None, fingerprint(letter, stage.salt)):
            trail.note(each.id, letter)


def discarded(opened: Opened, mailbox: Mailbox) -> dict[str, str]:
    """Return a hazard for each original that is deleted, trashed or spam, since the owner is done with it."""

    def fate(message: Stored) -> str:
        return f"in {message.folder}" if mailbox.folders.is_bin(message.folder) else "marked as deleted"

    return {
        f"discarded {field}": f"The mail {_title(each)} is now {fate(each)}."
        for field, (each, _) in opened.items()
        if mailbox.is_discarded(each)
    }


def shown(title: str, letter: Letter, masks: bool, stage: Stage) -> Content:
    """Return a received message as its reader saw it, for the review page."""
    headers = letter.headers
    fields = {"From": str(headers.sender), "Date": headers.get("date"), "Subject": headers.subject}
    head = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    text = brief(as_text(letter.html) if letter.html else letter.text or "", _LONGEST_SHOWN)
    return Content(title=title, body=keep_text(masked(f"{head}\n{text}"), stage, Screen(letter, masks).withholds))


def sources(sent: Sequence[Attachment], taken: Sequence[Taken]) -> list[Taken | None]:
    """Find where each attachment of the final message came from.

    Line endings are ignored, since writing a message out can change them.
    """

    def content(file: Attachment) -> bytes:
        return file.data.replace(b"\r\n", b"\n").rstrip()

    left: dict[bytes, list[Taken]] = {}
    for each in taken:
        left.setdefault(content(each.file), []).append(each)
    found: list[Taken | None] = []
    for file in sent:
        alike = left.get(content(file), [])
        found.append(next((each for each in alike if each.sent_as == file.name), alike[0] if alike else None))
    return found


def files(sent: Letter, origins: Sequence[Taken | None], stage: Stage) -> list[File]:
    """Keep the attachments for approvers alone. No read gives an agent a received file, so a plan must not either."""
    return [
        File(
            name=planned_name(file),
            media_type=file.media_type,
            bytes=len(file.data),
            body=stage.keep(file.data, "approvers", salted=digest is None),
            origin=taken.origin if taken else "",
        )
        for file, taken, digest in zip(sent.attachments, origins, file_digests(sent), strict=True)
    ]


def about_names(sent: Sequence[Attachment], origins: Sequence[Taken | None]) -> Iterator[Notice]:
    for file, taken in zip(sent, origins, strict=True):
        if taken and taken.sent_as != taken.file.name:
            message = f"The attachment {_name(file)} is really {taken.origin}."
            yield Notice(code="attachment_renamed", message=message, about=(taken.message.id,))
        if _DIRECTIONS.search(file.name):
            message = f"The name {_name(file)} holds direction characters, which can make it read as another."
            yield Notice(code="misleading_name", message=message)


def as_answered(letter: Letter) -> Letter:
    """Reduce a letter to what a reply repeats, which is its subject.

    The body stays only if it shows that the subject holds a secret.
    """
    subject = letter.headers.subject
    return letter if Screen(letter).shown(subject) != subject else Letter(letter.headers, None, None, [])


def about_sign_ins(repeated: Screen | None, taken: Sequence[Taken]) -> Iterator[Notice]:
    """Warn of the codes and links that a message passes on, judging each file with the mail that it came in."""
    found = [("the mail that it repeats", set(repeated.sign_ins.values()))] if repeated else []
    screens, unread = {each.message.id: Screen(each.letter) for each in taken}, []
    for each in taken:
        source = screens[each.message.id]
        found.append((place_of(each.file), kinds := sign_ins_in(each.file, source)))
        is_told = repeated and repeated.sign_ins and repeated.headers is source.headers
        received = next((one for one in each.letter.attachments if one.part == each.file.part), each.file)
        if not (kinds or is_told) and may_hide_code(received, source):
            unread.append(place_of(each.file))
    claims = [f"seems to be {listing(sorted(kinds), 2, ' and ')} in {place}" for place, kinds in found if kinds]
    claims += [f"may be a secret in {listing(unread, 3)}, going by the mail that it came in"] if unread else []
    for claim in claims:
        yield Notice(code="secret_in_body", message=f"There {claim}. Whoever gets it may be able to sign in as you.")


def origin_facts(origins: Sequence[Taken | None]) -> list[Json]:
    return [{"origin": each.origin, "real_name": planned_name(each.file)} if each else {} for each in origins]


def described(original: Stored) -> dict[str, Json]:
    """Say which message a step answers or passes on, in the terms of a filing's facts."""
    sender = original.headers.sender
    who: dict[str, Json] = {"sender": sender.address, "sender_name": unopened_name(sender.name)}
    return {**who, "subject": original.title, "date": original.date.isoformat(), "folder": original.folder}


def with_origins(effects: Sequence[Effect], origins: Json) -> list[Effect]:
    """Add `origin_facts` to each effect that lists those attachments."""

    def told(effect: Effect) -> Effect:
        listed = effect.facts.get("attachments")
        if not (isinstance(listed, list) and isinstance(origins, list) and len(listed) == len(origins) > 0):
            return effect
        pairs = zip(listed, origins, strict=True)
        merged: Json = [one | more for one, more in pairs if isinstance(one, dict) and isinstance(more, dict)]
        return effect.model_copy(update={"facts": effect.facts | {"attachments": merged}})

    return [*map(told, effects)]


def _title(message: Stored) -> str:
    return in_quotes(brief(message.title))


def _name(file: Attachment) -> str:
    return in_quotes(_DIRECTIONS.sub(lambda found: f"<U+{ord(found[0]):04X}>", brief(planned_name(file), 255)))
