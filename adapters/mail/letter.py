"""A whole message, read: its text, its HTML and its attachments."""

import binascii
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from foreshow.adapters.mail.encodings import decode, decode_words
from foreshow.adapters.mail.headers import Headers, split

_PARAMETER = re.compile(r';\s*([^\s=;*"]+)(?:\*(\d{1,3}))?(\*)?\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^;]*))')
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_DEEPEST = 30


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes
    charset: str | None = None
    content_id: str | None = None
    part: str = ""  # its IMAP section number


@dataclass
class Letter:
    headers: Headers
    text: str | None = None
    html: str | None = None
    attachments: list[Attachment] = field(default_factory=list)


def read_letter(raw: bytes) -> Letter:
    """Works on the bytes, so that an attached file or message is passed on exactly as it came.

    The standard library's parser would rewrite attached messages, cut unquoted file names at the first
    space, and give up on a header block at its first odd line.
    """
    block, body = split(raw)
    letter = Letter(Headers(block))
    for section, headers, media_type, content in _leaves(letter.headers, body, ()):
        data = _unpacked(content, headers.get("content-transfer-encoding").lower())
        parameters = _parameters(headers.get("content-type"))
        disposition = headers.get("content-disposition")
        name = _parameters(disposition).get("filename") or parameters.get("name")
        if media_type in ("text/plain", "text/html") and not name and disposition[:10].lower() != "attachment":
            text = decode(data, parameters.get("charset")).replace("\r\n", "\n")
            if media_type == "text/html":
                letter.html = (letter.html or "") + text
            else:
                letter.text = text if letter.text is None else f"{letter.text}\n{text}"
            continue
        part = ".".join(map(str, section)) or "1"
        name = name or headers.get("content-location").rpartition("/")[2]
        name = name or f"part-{part}{mimetypes.guess_extension(media_type) or ''}"
        content_id = next(iter(headers.message_ids("content-id")), None)
        letter.attachments.append(Attachment(name, media_type, data, parameters.get("charset"), content_id, part))
    return letter


def _leaves(
    headers: Headers, body: bytes, section: tuple[int, ...], default: str = "text/plain"
) -> Iterator[tuple[tuple[int, ...], Headers, str, bytes]]:
    stated = _MEDIA_TYPE.match(headers.get("content-type"))
    media_type = stated[0].lower() if stated else default
    if not media_type.startswith("multipart/"):
        yield section, headers, media_type, body
        return
    parts = _parts(body, _parameters(headers.get("content-type")).get("boundary", ""))
    if not parts or len(section) >= _DEEPEST:
        yield section, headers, "text/plain", body
        return
    inner = "message/rfc822" if media_type == "multipart/digest" else "text/plain"
    for number, part in enumerate(parts, 1):
        block, content = split(part) if re.match(rb"\r?\n|[!-9;-~]+[ \t]*:", part) else (b"", part)
        yield from _leaves(Headers(block), content, (*section, number), inner)


def _parts(body: bytes, boundary: str) -> list[bytes]:
    if not boundary:
        return []
    marker = re.compile(rb"\n--" + re.escape(boundary.encode()) + rb"(--)?[ \t]*(?=\r?\n|\r?\Z)")
    pieces = marker.split(b"\n" + body)
    parts = []
    for closing, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        if closing:
            break
        parts.append(piece.removesuffix(b"\r").partition(b"\n")[2])
    return parts


def _unpacked(content: bytes, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(content)
    if encoding == "base64":
        try:
            return binascii.a2b_base64(content + b"==")
        except binascii.Error:  # cut short, with one character too few for a last byte
            return binascii.a2b_base64(re.sub(rb"[^A-Za-z0-9+/]", b"", content)[:-1] + b"==")
    return content


def _parameters(value: str) -> dict[str, str]:
    """The parameters of a Content-Type or Content-Disposition, with RFC 2231 and RFC 2047 undone."""
    plain: dict[str, str] = {}
    continued: dict[str, dict[int, tuple[bool, str]]] = {}
    for name, number, extended, quoted, bare in _PARAMETER.findall(value):
        text = re.sub(r'\\([\\"])', r"\1", quoted) or bare.strip()
        if number or extended:
            continued.setdefault(name.lower(), {})[int(number or 0)] = (bool(extended), text)
        else:
            plain.setdefault(name.lower(), text if name.lower() == "boundary" else decode_words(text))
    for name, pieces in continued.items():
        charset, data = None, b""
        for number, (extended, text) in sorted(pieces.items()):
            if extended and number == 0 and text.count("'") >= 2:
                charset, _language, text = text.split("'", 2)
            data += unquote_to_bytes(text) if extended else text.encode()
        plain[name] = decode(data, charset) if charset else decode_words(decode(data))
    return plain
