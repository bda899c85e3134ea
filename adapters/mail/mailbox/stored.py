"""A message in the mailbox, as far as its headers tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from foreshow.adapters.mail.message.headers import Headers, moment
from foreshow.adapters.mail.redaction.screen import as_planned, unopened_subject

FIELDS = (
    "FROM TO CC BCC SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES LIST-ID LIST-UNSUBSCRIBE PRECEDENCE AUTO-SUBMITTED"
    " CONTENT-TYPE REPLY-TO MAIL-REPLY-TO MAIL-FOLLOWUP-TO"
)
_ID = re.compile(r"(.+)/([0-9]{1,10})/([1-9][0-9]{0,9})")
_LONG_AGO = datetime.fromtimestamp(0, UTC)


class Place(NamedTuple):
    """Where a message is. Its string is the message's id; moving a message gives it a new one."""

    folder: str
    validity: int
    uid: int

    def __str__(self) -> str:
        return f"{self.folder}/{self.validity}/{self.uid}"

    @classmethod
    def parse(cls, text: str) -> "Place":
        found = _ID.fullmatch(text)
        if not found or (uid := int(found[3])) >= 2**32:
            raise ValueError("is not a message's id. Use an `id` from mail.search")
        return cls(found[1], int(found[2]), uid)


def by_folder(ids: Iterable[str]) -> dict[tuple[str, int], list[int]]:
    """Group the UIDs in these ids by their folder and its UIDVALIDITY."""
    uids = defaultdict(list)
    for folder, validity, uid in map(Place.parse, ids):
        uids[folder, validity].append(uid)
    return uids


class Stored(NamedTuple):
    id: str
    folder: str
    flags: tuple[str, ...]
    date: datetime
    size: int
    headers: Headers
    # Where its bytes are today: on the server, or only in the plan that will make it.
    source: Place | str | bytes
    # Where the provider has them: its id of the conversation, and of each label.
    thread: str | None = None
    labels: frozenset[str] = frozenset()
    folders: tuple[str, ...] | None = None  # all that it is in, where those are labels
    screened: str | None = None  # its subject, once its body or an approved plan has shown what to mask there
    opening: str = ""  # its first words, unmasked, where the provider gives them with the headers

    @property
    def title(self) -> str:
        """Its subject, for a plan."""
        return unopened_subject(self.headers.subject) if self.screened is None else self.screened

    def titled_as(self, planned: str) -> "Stored":
        return self._replace(screened=as_planned(self.headers.subject, planned))

    def known_as(self, message_id: str, folder: str) -> "Stored":
        return Stored(message_id, folder, *self[2:])  # in a third of the time of `_replace`

    def has(self, flag: str) -> bool:
        return flag.lower() in map(str.lower, self.flags)


def dated(headers: Headers, arrived: datetime | None) -> datetime:
    """Return a message's date.

    The Date field can lie about the future, and an import resets the arrival time. The earlier is right.
    """
    written = moment(headers.get("date"))
    return min(written, arrived) if written and arrived else written or arrived or _LONG_AGO


def in_batches(messages: Iterable[Stored], most: int) -> Iterator[list[Stored]]:
    """Group messages into batches of at most `most`, each from one folder."""
    folders = defaultdict(list)
    for message in messages:
        folders[message.folder].append(message)
    for held in folders.values():
        for start in range(0, len(held), most):
            yield held[start : start + most]
