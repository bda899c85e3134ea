"""A message's header fields. Quick, because a clean-up reads tens of thousands."""

import re
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

from foreshow.adapters.mail.addresses import Address, received
from foreshow.adapters.mail.encodings import decode, decode_words

_END = re.compile(rb"\r?\n\r?\n")
# A line that names no field continues the one above, indented or not.
_FIELD = re.compile(r"^([!-9;-~]+)[ \t]*:", re.MULTILINE)
_MESSAGE_ID = re.compile(r"<([^<>]{1,500})>")
_LIST_FIELDS = ("list-id", "list-unsubscribe")


class Headers:
    __slots__ = ("_fields",)

    def __init__(self, block: bytes) -> None:
        text = block.decode() if block.isascii() else "\n".join(map(decode, block.split(b"\n")))
        parts = _FIELD.split(text)
        self._fields: dict[str, str] = {}
        for name, value in zip(parts[1::2], parts[2::2], strict=True):
            name, value = name.lower(), value.replace("\r", "").replace("\n", "").strip()
            if name not in self._fields:
                self._fields[name] = value
            elif name in ("to", "cc", "bcc"):
                self._fields[name] += ", " + value

    def get(self, name: str) -> str:
        return self._fields.get(name, "")

    def addresses(self, name: str) -> tuple[Address, ...]:
        return received(self.get(name))

    def message_ids(self, name: str) -> list[str]:
        bare = (re.sub(r"\([^()]*\)|\s", "", each) for each in _MESSAGE_ID.findall(self.get(name)))
        return [f"<{each}>" for each in bare if each.isascii() and each.isprintable()]

    @property
    def sender(self) -> Address:
        return next(iter(self.addresses("from")), Address(""))

    @property
    def subject(self) -> str:
        subject = decode_words(self.get("subject"))
        return subject if subject.isprintable() else re.sub(r"[ ]*[\t\r\n][ \t\r\n]*", " ", subject).strip()

    @property
    def thread(self) -> list[str]:
        """The Message-IDs from the first of the conversation down to this one."""
        earlier = self.message_ids("references") or self.message_ids("in-reply-to")[:1]
        return earlier + self.message_ids("message-id")[:1]

    @property
    def is_bulk(self) -> bool:
        return (
            any(name in self._fields for name in _LIST_FIELDS)
            or self.get("precedence").lower() in ("bulk", "list", "junk")
            or self.get("auto-submitted").lower() not in ("", "no")
        )


def split(raw: bytes) -> tuple[bytes, bytes]:
    """A whole message as its header block and its body."""
    if raw.startswith((b"\r\n", b"\n")):
        return b"", raw.partition(b"\n")[2]
    end = _END.search(raw)
    return (raw[: end.start()], raw[end.end() :]) if end else (raw, b"")


def moment(text: str) -> datetime | None:
    """Reads a Date field, or an IMAP arrival time."""
    if "(" in text:
        text = re.sub(r"\s*:\s*", ":", re.sub(r"\([^()]*\)", "", text))
    try:
        parts = parsedate_tz(text)
        return datetime.fromtimestamp(mktime_tz(parts), UTC) if parts else None
    except (ValueError, OverflowError, OSError, IndexError):
        return None
