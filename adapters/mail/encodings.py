"""Turning a message's bytes into text, whatever its author's program did."""

import binascii
import re
from itertools import groupby

_WORD = re.compile(r"=\?([^?\s*]+)(?:\*[^?\s]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE)

# Labels that mail programs put on a superset of the named charset, or that Python lacks.
_MEANT = {
    "iso-8859-1": "cp1252",
    "ks_c_5601-1987": "cp949",
    "euc-kr": "cp949",
    "shift_jis": "cp932",
    "windows-31j": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso-8859-8-i": "iso-8859-8",
    "windows-874": "cp874",
}


def decode(data: bytes, charset: str | None = None) -> str:
    charset = (charset or "utf-8").strip().lower()
    for attempt, errors in ((_MEANT.get(charset, charset), "strict"), ("utf-8", "strict"), (charset, "replace")):
        if errors == "replace" and charset in ("utf-8", "us-ascii") and not _is_mostly_utf8(data):
            break
        try:
            # Some codecs can yield half a surrogate pair, which JSON cannot carry.
            return data.decode(attempt, errors).encode(errors="replace").decode()
        except (LookupError, ValueError):
            continue
    return data.decode("cp1252", "replace")


def decode_words(text: str) -> str:
    """Undo RFC 2047. Neighbouring words are joined first, since a character may be split across two."""
    if "=?" not in text:
        return text
    pieces: list[tuple[str, bytes]] = []
    end = 0
    for word in _WORD.finditer(text):
        between = text[end : word.start()]
        if between and (between.strip() or not end):
            pieces.append(("", between.encode()))
        try:
            raw = word[3].encode()
            data = binascii.a2b_base64(raw + b"==") if word[2] in "bB" else binascii.a2b_qp(raw, header=True)
            pieces.append((word[1].lower(), data))
        except binascii.Error:
            pieces.append(("", word[0].encode()))
        end = word.end()
    pieces.append(("", text[end:].encode()))
    runs = groupby(pieces, key=lambda piece: piece[0])
    return "".join(decode(b"".join(data for _, data in run), charset) for charset, run in runs)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return sum(char > "\x7f" for char in text) > 2 * text.count("\ufffd")
