"""One message, as Exchange keeps it and Graph shows it [message]."""

import email
import email.policy
import html
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import getaddresses
from typing import Any

from foreshow.demo.microsoft.odata import addresses, new_id, recipient
from foreshow.demo.web import Json

_PEOPLE = {"To": "toRecipients", "Cc": "ccRecipients", "Bcc": "bccRecipients", "Reply-To": "replyTo"}


@dataclass
class Item:
    raw: bytes
    folder: str
    received: datetime
    is_own: bool  # it was written here, so it has passed no transport and has no internetMessageHeaders
    id: str = field(default_factory=lambda: new_id("AAkALg"))
    state: Json = field(default_factory=dict)  # the fields that can change

    def __post_init__(self) -> None:
        usual = {"isRead": self.is_own, "isDraft": False, "flag": {"flagStatus": "notFlagged"}, "categories": []}
        self.state = usual | {"internetMessageId": f"<{self.id[6:-1]}@exchange.example>"} | self.state
        self.parse()

    def parse(self) -> None:
        parsed = email.message_from_bytes(self.raw)
        self.headers = [(name, _text(value)) for name, value in parsed.raw_items()]
        parts = [each for each in parsed.walk() if not each.is_multipart()]
        texts = [each for each in parts if each.get_content_maintype() == "text" and not each.get_filename()]
        self.files, self.text = len(parts) - len(texts), " ".join(map(_words, texts))
        self.state |= {name: self._people(header) for header, name in _PEOPLE.items()}
        self.state |= {"from": next(iter(self._people("From")), None), "subject": _decoded(self.header("Subject"))}
        self.state |= {"internetMessageId": self.header("Message-ID")} if self.header("Message-ID") else {}
        self.state["bodyPreview"] = _words(texts[0])[:255] if texts else ""
        self.state["isReadReceiptRequested"] = bool(self.header("Disposition-Notification-To"))

    def header(self, name: str) -> str:
        return next((value for each, value in self.headers if each.lower() == name.lower()), "")

    @property
    def message_class(self) -> str:
        if self.header("Content-Type").startswith("multipart/report"):
            return "REPORT.IPM.Note.IPNRN"
        return "IPM.Note.Rules.OofTemplate.Microsoft" if self.header("Auto-Submitted") == "auto-replied" else "IPM.Note"

    @property
    def recipients(self) -> list[str]:
        return addresses(e for name in ("toRecipients", "ccRecipients", "bccRecipients") for e in self.state[name])

    def shown(self, expand: str = "", select: str = "") -> Json:
        place = {"id": self.id, "parentFolderId": self.folder}
        shown = self.state | place | {"receivedDateTime": f"{self.received.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        if "internetMessageHeaders" in select and not self.is_own:  # they come only when selected
            shown["internetMessageHeaders"] = [{"name": name, "value": value} for name, value in self.headers]
        if expand:  # Graph respells each id [singlevaluelegacyextendedproperty-get]
            held = {"Integer 0xe08": str(len(self.raw) + 40 * len(self.state["categories"]))}
            held |= {"String 0x1042": self.header("In-Reply-To"), "String 0x1039": self.header("References")}
            held |= {"Integer 0x1081": "102" if self.state.get("@answered") else ""}
            wanted = {f"{kind} {int(tag, 16):#x}" for kind, tag in re.findall(r"id eq '(\w+) (\w+)'", expand)}
            shown["singleValueExtendedProperties"] = [
                {"id": k, "value": v} for k, v in held.items() if v and k in wanted
            ]
        return shown

    def attach(self, described: Json, data: bytes) -> None:
        parsed: Any = email.message_from_bytes(self.raw, policy=email.policy.SMTP)
        main, _, sub = described["contentType"].partition(";")[0].partition("/")
        more = {"cid": f"<{described['contentId']}>"} if "contentId" in described else {}
        parsed.add_attachment(data, maintype=main, subtype=sub, filename=described["name"], **more)
        self.raw = parsed.as_bytes()
        self.parse()

    def _people(self, header: str) -> list[Json]:
        return [recipient(address, _decoded(name)) for name, address in getaddresses([self.header(header)]) if address]


def _text(value: str) -> str:
    return " ".join(value.encode(errors="surrogateescape").decode(errors="replace").split())


def _decoded(text: str) -> str:
    with suppress(LookupError, ValueError, HeaderParseError):
        return str(make_header(decode_header(text))) if "=?" in text else text
    return text


def _words(part: Message) -> str:
    data: Any = part.get_payload(decode=True)
    try:
        text = data.decode(part.get_content_charset() or "utf-8", "replace")
    except LookupError:
        text = data.decode(errors="replace")
    if part.get_content_subtype() == "html":
        text = html.unescape(re.sub(r"(?s)<(style|head)\b.*?</\1>|<[^>]*>", " ", text))
    return " ".join(text.split())
