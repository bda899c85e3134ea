"""A message's header fields. Quick, because a clean-up reads tens of thousands."""

import re
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache

from foreshow.adapters.mail.message.addresses import Address, received
from foreshow.adapters.mail.message.encodings import decode_line, decode_words

_END = re.compile(rb"\r?\n\r?\n")
_USUAL_DATE = re.compile(r"(?:\w{3}, )? ?(\d\d?)[ -](\w{3})[ -](\d{4}) (\d\d:\d\d:\d\d) ([+-]\d{4})", re.ASCII)
_MONTHS = {
    name: f"{number:02}" for number, name in enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)
}
_MESSAGE_ID = re.compile(r"<([^<>]{1,500})>")
_CHARSET = re.compile(rb'(?im)^content-type:(?:[^\n]|\n[ \t]){0,500}?charset="?([\w:.-]+)')
_MOST_FIELDS = 5_000


class Headers:
    __slots__ = ("_fields",)

    def __init__(self, block: bytes) -> None:
        text = block.decode() if block.isascii() and b"\x1b" not in block else _decoded(block)
        fields: dict[str, str] = {}
        name = ""
        for line in text.replace("\r", "").replace("\n ", " ").replace("\n\t", "\t").split("\n")[:_MOST_FIELDS]:
            given, colon, value = line.partition(":")
            field = _field_name(given) if colon and len(given) < 100 else None
            if field is None:  # the field above goes on, though it is not indented
                if name:
                    fields[name] += line
            elif field not in fields:
                fields[name := field] = value
            elif field in ("to", "cc", "bcc", "delivered-to"):
                fields[name := field] += "," + value
            else:
                name = ""
        self._fields = fields

    def get(self, name: str) -> str:
        return self._fields.get(name, "").strip()

    def addresses(self, name: str) -> tuple[Address, ...]:
        return received(self.get(name))

    def message_ids(self, name: str) -> list[str]:
        bare = (re.sub(r"\([^()]*\)|\s", "", each) for each in _MESSAGE_ID.findall(self.get(name)))
        return [f"<{each}>" for each in bare if each.isascii() and each.isprintable()]

    @property
    def sender(self) -> Address:
        authors = received(self.get("from"))
        return authors[0] if authors else Address("")

    @property
    def subject(self) -> str:
        subject = decode_words(self.get("subject"))
        if subject.isprintable():
            return subject
        return " ".join(filter(None, (piece.strip(" ") for piece in re.split(r"[\t\r\n]", subject))))

    @property
    def thread(self) -> list[str]:
        """The Message-IDs from the first of the conversation down to this one."""
        earlier = self.message_ids("references") or self.message_ids("in-reply-to")[:1]
        return earlier + self.message_ids("message-id")[:1]

    @property
    def is_bulk(self) -> bool:
        return (
            "list-unsubscribe" in self._fields
            or "list-id" in self._fields
            or self.get("precedence").lower() in ("bulk", "list", "junk")
            or self.get("auto-submitted").lower() not in ("", "no")
        )


def _decoded(block: bytes) -> str:
    charset = found[1].decode() if (found := _CHARSET.search(block)) else ""
    return "\n".join(decode_line(line, charset) for line in block.split(b"\n", _MOST_FIELDS)[:_MOST_FIELDS])


@lru_cache(maxsize=1024)
def _field_name(given: str) -> str | None:
    return given.rstrip().lower() if re.fullmatch(r"[!-9;-~]+[ \t]*", given) else None


def split(raw: bytes) -> tuple[bytes, bytes]:
    """Split a whole message into its header block and its body."""
    if raw.startswith((b"\r\n", b"\n")):
        return b"", raw.partition(b"\n")[2]
    end = _END.search(raw)
    return (raw[: end.start()], raw[end.end() :]) if end else (raw, b"")


def moment(text: str) -> datetime | None:
    """Parse a Date field, or an IMAP arrival time."""
    try:
        if (usual := _USUAL_DATE.match(text)) and usual[2] in _MONTHS:  # four times as fast
            day, month, year, time, zone = usual.groups()
            return datetime.fromisoformat(f"{year}-{_MONTHS[month]}-{day.zfill(2)}T{time}{zone}").astimezone(UTC)
        parts = parsedate_tz(re.sub(r" ?: ?", ":", " ".join(re.sub(r"\([^()]*\)", "", text).split())))
        return datetime.fromtimestamp(mktime_tz(parts), UTC) if parts else None
    except (ValueError, OverflowError, OSError, IndexError):
        return None
