"""What a mail account does for the owner's calendars: it sends their mail, and shows them mailed invitations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from foreshow.adapters.kit import Blocked, Reply, Request, Shared, Topic, Wire
from foreshow.adapters.mail.backend import Backend
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.encodings import decode
from foreshow.adapters.mail.message.headers import Headers, split
from foreshow.adapters.mail.message.letter import read_letter

# Given a message, and a function that stores a body with the plan, it returns the request that sends the message.
Submit = Callable[[bytes, Callable[[str], str]], Request]
# Given a message, and the plan's name for its body, it returns the request that files a copy in its `folder`.
File = Callable[[bytes, str], Request]


class CalendarFile(NamedTuple):
    text: str
    sender: str  # of its message, in lower case
    known_as: str  # the Message-ID of its message, unless that is in the trash or spam


# Given a message's id, and at a recheck its `known_as`, it returns the iCalendar files in the message.
Invitations = Callable[[str, str], Sequence[CalendarFile]]


class Courier(ABC):
    """Sends a message in one request of another account's step, on that step's wire."""

    @abstractmethod
    def senders(self, wire: Wire) -> Mapping[str, Address]:
        """Return what mail can be from, by lower-case address."""

    @abstractmethod
    def connect(self, wire: Wire) -> Submit: ...

    @abstractmethod
    def send(self, request: Request, wire: Wire) -> Reply: ...

    def filing(self, wire: Wire) -> File | None:
        """Return what plans a copy in Sent, unless the provider files its own or the account has no such folder."""
        return None

    def is_filed(self, request: Request, wire: Wire) -> bool:
        """Read a copy back."""
        return False

    def shared(self) -> "Shared[tuple[Courier, Mapping[str, Address]]]":
        return Shared(COURIERS, lambda wire: (self, self.senders(wire)))


COURIERS = Topic[tuple[Courier, Mapping[str, Address]]]()
INVITATIONS = Topic[Invitations]()


def envelope(raw: bytes) -> tuple[str, list[str]]:
    headers = Headers(split(raw)[0])
    return headers.sender.address, [each.address for each in headers.addresses("to")]


def shared_invitations(backend: Backend[Any]) -> Shared[Invitations]:
    def opened(wire: Wire) -> Invitations | None:
        mailbox = backend.open_for_others(wire)

        def files(given: str, known_as: str) -> Sequence[CalendarFile]:
            assert mailbox
            try:
                name = backend.message_id(given)
            except ValueError:  # it is another account's
                return []
            try:
                message: Stored | None = mailbox.look_up([name], "message")[0]
            except Blocked:  # it has been moved, or is in another account
                trail = backend.trail
                message = (
                    mailbox.with_message_id(known_as) if known_as else trail.follow(name, mailbox, wire, "message")
                )
            is_discarded = message and mailbox.folders.role_of(message.folder) in ("trash", "junk")
            if message is None or (known_as and is_discarded):  # since the preview
                return []
            letter = read_letter(mailbox.raw(message, "message"))
            if not known_as:
                backend.trail.note(name, letter)
            own_id = "" if is_discarded else next(iter(letter.headers.message_ids("message-id")), "")
            found = (
                e for e in letter.attachments if e.media_type == "text/calendar" or e.name.lower().endswith(".ics")
            )
            texts = (decode(each.data, each.parameters.get("charset", "utf-8")) for each in found)
            return [CalendarFile(each, letter.headers.sender.key, own_id) for each in texts]

        return files if mailbox else None

    return Shared(INVITATIONS, opened)
