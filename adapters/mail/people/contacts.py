"""Finding people by name among those whom a mailbox has exchanged mail with."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from foreshow.adapters.mail.message.addresses import Address, readable_domain
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.people.correspondents import is_written_by_owner, recipients
from foreshow.adapters.mail.people.person import Person

FIELDS = "FROM TO CC BCC DATE AUTO-SUBMITTED RETURN-PATH LIST-ID LIST-UNSUBSCRIBE PRECEDENCE"

# Letters that Unicode does not compose from a plain one and an accent.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)


class Tie(IntEnum):
    """How a message shows a person. The closest is highest."""

    IN_BULK = 0
    COPIED = 1
    HEARD_FROM = 2
    WRITTEN_TO = 3


class Sighting(NamedTuple):
    address: Address
    tie: Tie
    last: datetime
    messages: int = 1


class Contact(NamedTuple):
    address: Address
    written_to: int  # messages
    last: datetime


class Sought:
    """A name or an address, or part of one. Every word must occur, whatever its case and accents."""

    def __init__(self, given: str) -> None:
        self.given, self._words = given, _words(given)

    def matches(self, address: Address) -> bool:
        spelt = _spelt(address)
        return bool(self._words) and all(word in spelt for word in self._words)

    def begins(self, address: Address) -> bool:
        """Whether each word begins a word, as "ann" does in Ann Lee and not in Joanne."""
        return all(re.search(rf"(?<![^\W_]){re.escape(word)}", _spelt(address)) for word in self._words)


def people_in(headers: Headers, is_sent: bool, person: Person) -> Iterator[tuple[Address, Tie]]:
    """Yield everyone on a message but the owner. `is_sent` says that it lies in Sent."""
    if is_sent and is_written_by_owner(headers, person):
        found = dict.fromkeys(recipients(headers), Tie.WRITTEN_TO)
    else:
        copied, author = (Tie.IN_BULK, Tie.IN_BULK) if headers.is_bulk else (Tie.COPIED, Tie.HEARD_FROM)
        found = dict.fromkeys(recipients(headers), copied) | dict.fromkeys(headers.addresses("from"), author)
    return ((each, tie) for each, tie in found.items() if "@" in each.address and not person.is_owner(each))


def likeness(headers: Headers, is_sent: bool) -> object:
    """Return a value that two messages of one folder share only if `people_in` gives the same for both."""
    get = headers.get
    origin = is_sent and (get("auto-submitted"), get("return-path"))
    return get("from"), get("to"), get("cc"), get("bcc"), headers.is_bulk, origin


def likeliest_first(sought: Sought, sightings: Iterable[Sighting]) -> list[Contact]:
    """Merge the sightings of each address that matches under any of its names.

    Those written to come first. Then a match at the start of a word counts, then the closer tie, then the later mail.
    """
    by_address = defaultdict(list)
    for each in sightings:
        by_address[each.address.key].append(each)
    ranked = []
    for seen in by_address.values():
        if matching := [each.address for each in seen if sought.matches(each.address)]:
            # Anyone can forge a sender, so the name that the owner used outranks one that was received.
            named = max(seen, key=lambda each: (bool(each.address.name), each.tie, each.last)).address
            written = sum(each.messages for each in seen if each.tie is Tie.WRITTEN_TO)
            last = max(seen, key=lambda each: (each.tie >= Tie.HEARD_FROM, each.last)).last
            rank = (bool(written), any(map(sought.begins, matching)), max(each.tie for each in seen), last, named.key)
            ranked.append((rank, Contact(named, written, last)))
    return [contact for _, contact in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _words(text: str) -> list[str]:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).casefold()
        text = "".join(each for each in letters if not unicodedata.combining(each)).translate(_PLAIN)
    return re.findall(r'[^\s,;<>"()]+', text.lower())


@lru_cache(maxsize=8192)
def _spelt(address: Address) -> str:
    return " ".join(_words(f"{address.name} {address.address} {readable_domain(address.domain)}"))
