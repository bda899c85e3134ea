"""Finding a message by an id that it no longer has. Over IMAP, every move gives it a new one."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice

from foreshow.adapters.kit import Effect, Wire, canonical, digest
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.letter import Letter, read_letter

_REMEMBERED, _RECENT_EFFECTS = 2_000, 10_000


def fingerprint(letter: Letter, salt: str = "") -> str:
    """Return a digest of what a message says. Anyone can send another message with the same Message-ID.

    It needs a `salt` before an agent may see it, or guesses at a code could be tried against it.
    """
    headers = [letter.headers.get(name) for name in ("from", "date", "subject")]
    texts = [digest(" ".join((each or "").split()).encode(errors="replace")) for each in (letter.text, letter.html)]
    return digest(canonical([salt, *headers, *texts, *(digest(each.data) for each in letter.attachments)]))


class Trail:
    """The messages that an account's steps have lately opened, by the ids that they had then."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, str]] = {}  # the Message-ID and the fingerprint
        self._lock = threading.Lock()

    def note(self, name: str, letter: Letter) -> None:
        for message_id in letter.headers.message_ids("message-id")[:1]:
            with self._lock:
                self._seen[name] = message_id, fingerprint(letter)
                if len(self._seen) > _REMEMBERED:
                    del self._seen[next(iter(self._seen))]

    def follow(self, name: str, mailbox: Mailbox, wire: Wire, field: str) -> Stored | None:
        """Find the message that had this id, unless it is in the trash or spam."""
        found = self._as_opened(name, mailbox, wire, field) or _as_moved(name, mailbox, wire.done, field)
        return None if found is None or mailbox.is_discarded(found) else found

    def _as_opened(self, name: str, mailbox: Mailbox, wire: Wire, field: str) -> Stored | None:
        """Find it by what an earlier preview saw of it. After a restart, only the earlier plans know that."""
        noted = self._seen.get(name)
        message_id, expected, salt = (*noted, "") if noted else next(_as_pinned(name, wire), ("", "", ""))
        found = mailbox.with_message_id(message_id) if message_id else None
        return found if found and fingerprint(read_letter(mailbox.raw(found, field)), salt) == expected else None


def _as_pinned(name: str, wire: Wire) -> Iterator[tuple[str, str, str]]:
    """Yield the Message-ID and the fingerprint that each earlier plan has for this id, with the fingerprint's salt."""
    for step, salt in wire.predecessors:
        known = step.pinned.get("known_as")
        if isinstance(known, dict) and name in known:
            yield str(known[name]), str(step.relies.get(f"message {name}.content")), salt


def _as_moved(name: str, mailbox: Mailbox, done: Iterable[Effect], field: str) -> Stored | None:
    recent = (each for each in islice(done, _RECENT_EFFECTS) if each.kind == "resource")
    moves = {each.id: str(each.facts["new_id"]) for each in recent if "new_id" in each.facts}
    now = name
    while now in moves:
        now = moves.pop(now)
    return mailbox.present([now], field).get(now) if now != name else None
