"""mail.attachment: what an attached file says, masked as a message's body is."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from foreshow.adapters.kit import Blocked, Effect, Page, Read, Source, Wire, brief, listing
from foreshow.adapters.mail.actions import pending
from foreshow.adapters.mail.actions.pending import MailPage
from foreshow.adapters.mail.actions.sources import of_message
from foreshow.adapters.mail.backend import Backend
from foreshow.adapters.mail.files.kinds import image_type
from foreshow.adapters.mail.files.reader import read_file, read_image
from foreshow.adapters.mail.message.excerpts import excerpt
from foreshow.adapters.mail.message.letter import Attachment, Letter, read_letter
from foreshow.adapters.mail.params import AttachmentParams
from foreshow.adapters.mail.redaction.attached import is_withheld, may_hide_code, shown_name
from foreshow.adapters.mail.redaction.screen import Screen, marked


class ReadAttachment(Read[AttachmentParams]):
    name = "mail.attachment"
    reveals = ("mail.get",)
    description = "Read an attached text, PDF, Word or Excel file, image or invitation. `part` is from mail_get."
    params = AttachmentParams
    tool_defaults = {"limit": 10_000}

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    def read(self, params: AttachmentParams, wire: Wire) -> Page[Any]:
        mailbox = self._backend.open(wire)
        (message,) = mailbox.look_up([params.message], "message")
        letter, masks = read_letter(mailbox.raw(message, "message")), mailbox.person.masks
        file, outer = _part(letter, params.part), Screen(letter, masks)
        item: dict[str, Any] = {
            "name": shown_name(file, outer),
            "type": file.media_type,
            "bytes": len(file.data),
        }
        changing = partial(pending.to_attachment, message)
        if masks and is_withheld(file):
            problem = "The file was passed on from another message, and may hold a secret that cannot be masked here."
            raise Blocked("unsupported", f"{problem} Read it in that message, or ask the user to open it.", "part")
        if media_type := image_type(file.data):
            if masks and may_hide_code(file, outer):
                problem = "The message is about signing in, and an image cannot be masked. Ask the user to open it."
                raise Blocked("unsupported", problem, "part")
            return MailPage.of(
                [item | {"type": media_type, "text": "", "image": read_image(file, media_type)}], changing
            )
        contents = read_file(file, letter.headers, self._backend.timezone, wire)
        screen = outer.of_file(contents.letter, file.name)
        text = screen.text
        if (inner := contents.letter.headers) is not letter.headers:
            fields = (f"{name}: {', '.join(map(str, inner.addresses(name.lower())))}" for name in ("From", "To"))
            block = "\n".join([*fields, f"Date: {inner.get('date')}"])
            text = f"{screen.shown(marked(block))}\nSubject: {screen.subject}\n\n{text}"
        end = (start := int(params.cursor or 0)) + params.limit
        item["text"] = excerpt(text, start, end)
        if contents.event:
            place = contents.event.get("location")
            event = contents.event | ({"location": screen.shown_beside(place)} if place else {})
            item["event"] = _masked(event, lambda each: brief(screen.shown(marked(each)), 1_000))
        cursor = str(end) if end < len(text) else None
        more = f"This is {params.limit:,} of {len(text):,} characters. Pass `next` as `cursor` for the rest."
        page = MailPage.of([item], changing, cursor, f"{more if cursor else ''} {contents.note}")
        return page.with_sources(of_message(mailbox, message, item["name"] or outer.subject, item))

    def sources(self, params: AttachmentParams, page: Page[Any]) -> Iterable[Source]:
        assert isinstance(page, MailPage)
        return page.sources

    def changed_by(self, params: AttachmentParams, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        assert isinstance(page, MailPage)
        return page.changed_by(effects)


def _part(letter: Letter, part: str) -> Attachment:
    if found := next((each for each in letter.attachments if each.part == part), None):
        return found
    parts = listing([each.part for each in letter.attachments], 20)
    remedy = f"Its parts are {parts}, and mail.get gives their names." if parts else "It has no attachments."
    raise Blocked("no_such_message", f"The message has no part {brief(part)!r}. {remedy}", "part")


def _masked(value: Any, shown: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _masked(each, shown) for name, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, shown) for each in value]
    return shown(value) if isinstance(value, str) else value
