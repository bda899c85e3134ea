"""mail.search, mail.get and mail.folders. They always show the real mailbox."""

from itertools import islice
from typing import Any, TypeVar

from foreshow.adapters.kit import Blocked, Denied, Read, Wire
from foreshow.adapters.kit.imap import Imap
from foreshow.adapters.kit.imap_syntax import Place
from foreshow.adapters.mail.account import Account
from foreshow.adapters.mail.headers import Headers
from foreshow.adapters.mail.hidden import as_text
from foreshow.adapters.mail.letter import read_letter
from foreshow.adapters.mail.mailbox import Mailbox
from foreshow.adapters.mail.matching import Matcher
from foreshow.adapters.mail.params import GetParams, NoParams, SearchParams
from foreshow.adapters.mail.stored import Stored
from foreshow.contracts.model import Model
from foreshow.contracts.views import Page

P = TypeVar("P", bound=Model)


class _MailRead(Read[P]):
    def __init__(self, account: Account) -> None:
        self._account = account

    def _item(self, message: Stored, headers: Headers) -> dict[str, Any]:
        return {
            "id": message.id,
            "folder": message.folder,
            "from": str(headers.sender),
            **{name: [str(each) for each in headers.addresses(name)] for name in ("to", "cc", "bcc")},
            "subject": headers.subject,
            "date": message.date.astimezone(self._account.timezone).isoformat(),
            "unread": not message.has("\\Seen"),
            "labels": [
                flag.lstrip("\\").lower() if flag[0] == "\\" else flag for flag in message.flags if flag != "\\Seen"
            ],
            "bulk": headers.is_bulk,
            "bytes": message.size,
            "thread": next(iter(headers.thread), None),
        }


class Search(_MailRead[SearchParams]):
    name = "mail.search"
    params = SearchParams

    def read(self, params: SearchParams, wire: Wire) -> Page[Any]:
        imap = wire.imap(self._account.imap)
        mailbox = Mailbox(imap)
        folder = mailbox.folders.named(params.folder, "folder")
        below = 2**32
        if params.cursor:
            last = Place.parse(params.cursor)
            if (last.folder, last.validity) != (folder, imap.examine(folder).validity):
                raise Blocked("bad_cursor", f"The cursor is not from {folder} as it is now. Start again.", "cursor")
            below = last.uid
        matches = mailbox.newest_first(imap, folder, Matcher(params, self._account.timezone), below)
        found = list(islice(matches, params.limit + 1))
        return Page(
            items=tuple(self._item(message, message.headers) for message in found[: params.limit]),
            next=found[-2].id if len(found) > params.limit else None,
        )


class Get(_MailRead[GetParams]):
    name = "mail.get"
    params = GetParams

    def read(self, params: GetParams, wire: Wire) -> Page[Any]:
        imap = wire.imap(self._account.imap)
        mailbox = Mailbox(imap)
        (message,) = mailbox.look_up(imap, [params.message], "message")
        letter = read_letter(mailbox.raw(imap, message, "message"))
        item = {
            **self._item(message, letter.headers),
            "reply_to": [str(each) for each in letter.headers.addresses("reply-to")],
            "text": as_text(letter.html) if letter.text is None and letter.html else letter.text or "",
            "html": letter.html,
            "attachments": [
                {"part": each.part, "name": each.name, "type": each.media_type, "bytes": len(each.data)}
                for each in letter.attachments
            ],
        }
        return Page(items=(item,))


class Folders(_MailRead[NoParams]):
    name = "mail.folders"
    params = NoParams

    def read(self, params: NoParams, wire: Wire) -> Page[Any]:
        imap = wire.imap(self._account.imap)
        folders = Mailbox(imap).folders
        items = (
            {
                "id": name,
                "name": name,
                "role": "inbox" if name == "INBOX" else folders.role_of(name),
                "messages": _count(imap, name),
            }
            for name in sorted(folders.names, key=lambda name: (name != "INBOX", name))
        )
        return Page(items=tuple(items))


def _count(imap: Imap, folder: str) -> int | None:
    try:
        return imap.examine(folder).messages
    except Denied:
        return None
