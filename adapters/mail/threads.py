"""The rest of the conversation that a reply or a forward belongs to. A message that joins it stops the plan."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from foreshow.adapters.kit import Stage
from foreshow.adapters.mail.headers import Headers
from foreshow.adapters.mail.letter import Letter
from foreshow.adapters.mail.mailbox import Mailbox
from foreshow.adapters.mail.screen import Screen, received_subject
from foreshow.adapters.mail.stored import Stored
from foreshow.contracts.canonical import digest
from foreshow.contracts.text import brief, in_quotes

_PREFIXES = re.compile(r"(?i)^(\s*(re|aw|sv|fwd?|wg)\s*:)+")


def topic(subject: str) -> str:
    return _PREFIXES.sub("", subject).strip()


def _members(original: Stored, candidates: Iterable[Stored]) -> list[Stored]:
    """Those of the candidates that are in its thread, the oldest first: without it, what it answers, and drafts."""
    own, found = original.headers, dict[str, Stored]()
    ids, earlier = set(_ids(own)), set(own.thread)
    people = {each.key for name in ("from", "reply-to", "to", "cc") for each in own.addresses(name)}

    def belongs(message: Stored) -> bool:
        headers = message.headers
        if not ids.isdisjoint(_ids(headers)) or (original.thread and message.thread == original.thread):
            return True
        # Some programs write no References.
        is_answer = re.match(r"(?i)\s*(re|aw|sv)\s*:", headers.subject) and headers.sender.key in people
        return bool(is_answer) and topic(headers.subject) == topic(own.subject) != "" and message.date >= original.date

    left = [each for each in candidates if not each.has("\\Draft") and mark(each.headers) != mark(own)]
    while joined := [each for each in left if mark(each.headers) not in found and belongs(each)]:
        found |= {mark(each.headers): each for each in joined}
        ids.update(name for each in joined for name in _ids(each.headers))
    later = (
        each for each in found.values() if each.headers.get("message-id") not in earlier or each.date > original.date
    )
    return sorted(later, key=lambda each: each.date)


def mark(headers: Headers) -> str:
    """The same for a message wherever it is moved, and for each copy of it."""
    fields = (headers.get("message-id") or received_subject(headers.subject), headers.sender.key, headers.get("date"))
    return digest("\n".join(fields).encode(errors="replace"))[-16:]


@dataclass(frozen=True)
class Thread:
    others: Sequence[Stored]
    latest: Sequence[tuple[Stored, Letter]]  # the last few of them that came after the original, opened
    own: Sequence[str]  # the Message-IDs of what the plan's earlier steps add to it

    @classmethod
    def read(cls, original: Stored, mailbox: Mailbox, written: Sequence[Headers], since: datetime) -> "Thread":
        """`written` is what the plan's earlier steps send, and `since` is the time of the rehearsal."""
        others = _members(original, mailbox.near_thread(original, since))
        later = [each for each in others if each.date >= original.date][-3:]
        opened = [(each, letter) for each, letter in zip(later, mailbox.letters(later), strict=True) if letter]
        subject, ids = topic(original.headers.subject), set(original.headers.thread)
        own = (each for each in written if topic(each.subject) == subject or not ids.isdisjoint(each.thread))
        return cls(others, opened, [each.get("message-id") for each in own])

    def hazards(self, stage: Stage) -> dict[str, str]:
        own = {*self.own, *(str(stage.approved.memo.get("own_in_thread", "")).split() if stage.approved else ())}
        lead = "A new message has arrived in the thread" if stage.approved else "The thread has another message"
        return {
            f"thread {mark(each.headers)}": f"{lead}, {self.said(each)}."
            for each in self.others
            if each.headers.get("message-id") not in own and not (stage.approved and stage.is_minted(each.id))
        }

    def said(self, message: Stored) -> str:
        """Who wrote it, and how it begins. An agent sees this."""
        screens = (Screen(letter) for each, letter in self.latest if each.id == message.id)
        text = " ".join(next((each.text for each in screens), "").split())
        subject = in_quotes(brief(received_subject(message.headers.subject)))
        begins = f": {in_quotes(brief(text, 160))}" if text else ""
        return f"{subject} from {brief(message.headers.sender.address) or 'nobody'}{begins}"


def _ids(headers: Headers) -> list[str]:
    return [*headers.thread, *headers.message_ids("in-reply-to")]
