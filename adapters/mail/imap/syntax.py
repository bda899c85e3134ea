"""Writing IMAP arguments and reading IMAP responses (RFC 9051)."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from imapclient import imap_utf7
from imapclient.response_parser import parse_response

from foreshow.adapters.mail.mailbox.folders import Folder

_FLAGS = re.compile(rb"FLAGS \(([^)]*)\)")
_UID = re.compile(rb"UID (\d+)")
_UID_FIRST = re.compile(rb"\* (\d+) UIDFETCH ")  # RFC 9586
_SIZE = re.compile(rb"RFC822\.SIZE (\d+)")
_ARRIVED = re.compile(rb'INTERNALDATE "([^"]+)"')
_LITERAL = re.compile(rb"\{(\d{1,9})\}\r\n")
# Most servers answer in the order in which they were asked, and one pattern reads that in half the time of five.
_USUAL = re.compile(
    rb'\* \d+ FETCH \(UID (\d+) FLAGS \(([^)]*)\) INTERNALDATE "([^"]+)" RFC822\.SIZE (\d+) BODY\[[^]]*\](?:<0>)? '
    rb"\{(\d{1,9})\}\r\n"
)
_GMAIL_ID = re.compile(r"[0-9a-f]{16}")
_ATOM = re.compile(r"\\?[!#$&'+-\[^-z|}~]+")


class Fetched(NamedTuple):
    uid: int
    flags: tuple[str, ...]
    arrived: str
    size: int
    data: bytes


def is_flag(text: str) -> bool:
    return _ATOM.fullmatch(text) is not None


def is_gmail_id(text: str) -> bool:
    """Whether the text is an X-GM-MSGID in hex, as Gmail's API and website show it."""
    return _GMAIL_ID.fullmatch(text) is not None


def label_list(labels: Iterable[str]) -> str:
    spelt = (each if each.startswith("\\") and is_flag(each) else folder_name(each) for each in labels)
    return f"({' '.join(spelt)})"


def read_name(raw: bytes | int | None) -> str:
    """Decode a folder's or a label's name. The parser takes a name of digits for a number, and NIL for nothing."""
    return imap_utf7.decode(raw) if isinstance(raw, bytes) else str("NIL" if raw is None else raw)


def flag_list(flags: Iterable[str]) -> str:
    flags = list(flags)
    if not all(map(is_flag, flags)):
        raise ValueError("not an IMAP flag")
    return f"({' '.join(flags)})"


def quoted(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("only printable ASCII can be quoted")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def folder_name(name: str) -> str:
    return quoted(imap_utf7.encode(name).decode())


def uid_set(uids: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for uid in sorted(set(uids)):
        if runs and runs[-1][1] == uid - 1:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    return ",".join(str(first) if first == last else f"{first}:{last}" for first, last in runs)


def read_uid_set(text: str) -> list[int]:
    uids: list[int] = []
    for run in text.split(","):
        ends = sorted(map(int, run.split(":")))
        uids.extend(range(ends[0], min(ends[-1], ends[0] + 100_000) + 1))
    return uids


def read_folders(response: Sequence[Any]) -> Iterator[Folder]:
    parsed = parse_response([line for line in response if line])
    for flags, delimiter, raw in zip(parsed[::3], parsed[1::3], parsed[2::3], strict=False):
        name = read_name(raw)
        yield Folder(
            "INBOX" if name.upper() == "INBOX" else name,
            frozenset(flag.decode().lower() for flag in flags),
            delimiter.decode() if delimiter else "",
        )


def read_fetched(
    read_line: Callable[[], bytes], read: Callable[[int], bytes], tag: bytes, take: Callable[[Fetched], None]
) -> bytes:
    """Read the answer to a fetch of one section. Pass each message to `take` as it comes, and return the status.

    imaplib's reader and a full parser would take several times as long as the server does.
    """
    while not (text := read_line()).startswith(tag):
        if usual := _USUAL.fullmatch(text):
            data, line = read(int(usual[5])), read_line()
            if line == b")\r\n":
                names = tuple(usual[2].decode(errors="replace").split())
                take(Fetched(int(usual[1]), names, usual[3].decode(), int(usual[4]), data))
                continue
            text += line
        else:
            data, line = b"", text
        while line.endswith(b"}\r\n") and (literal := _LITERAL.search(line)):
            data = read(int(literal[1]))
            text += (line := read_line())
        if not line.endswith(b"\n"):
            raise EOFError("the connection was closed")
        flags = _FLAGS.search(text)
        if flags is None:
            continue
        text = text[: flags.start()] + text[flags.end() :]
        uid, size, arrived = _UID.search(text) or _UID_FIRST.match(text), _SIZE.search(text), _ARRIVED.search(text)
        if uid and size and arrived:  # else it is news of another client's change
            names = tuple(flags[1].decode(errors="replace").split())
            take(Fetched(int(uid[1]), names, arrived[1].decode(), int(size[1]), data))
    return text.removeprefix(tag).strip()
