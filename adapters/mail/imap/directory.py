"""Everyone in an IMAP mailbox. A server's search minds accents, so the address fields are read and kept here."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from foreshow.adapters.kit import counted, in_turn
from foreshow.adapters.mail.imap.channel import Examined
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.mailbox.stored import dated
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.headers import Headers, moment
from foreshow.adapters.mail.people.contacts import FIELDS, Sighting, Tie, likeness, people_in

_AT_ONCE = 2_000  # messages of one folder that are read between two looks at the clock


@dataclass
class _Index:
    """What has been read of one folder."""

    state: Examined
    uids: set[int] = field(default_factory=set)
    unread: list[int] = field(default_factory=list)  # the newest last
    # The time of each message that shows a person, by UID.
    people: dict[tuple[Address, Tie], dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    def now_holds(self, uids: set[int], state: Examined) -> None:
        if gone := self.uids - uids:
            for key, times in [*self.people.items()]:
                self.people[key] = {uid: when for uid, when in times.items() if uid not in gone}
        self.state, self.uids, self.unread = state, uids, sorted(uids - self.uids | uids.intersection(self.unread))


class Directory:
    """Reads each message's addresses once for as long as the daemon runs, and forgets those of mail that has gone."""

    def __init__(self) -> None:
        self._indexes: dict[str, _Index] = {}
        self._lock = threading.Lock()

    def everyone(self, mailbox: ImapMailbox, deadline: float | None) -> list[Sighting]:
        """Read what is new, Sent and the newest first. What is left at the deadline waits for the next call."""
        folders, sent = mailbox.folders, mailbox.folders.used_as("sent")
        # Spam vouches for nobody. Neither does a draft, which an agent may have written.
        names = [
            each for each in dict.fromkeys([sent, *mailbox.everywhere()]) if each and folders.role_of(each) != "drafts"
        ]
        with in_turn(self._lock):
            self._indexes = {name: self._current(mailbox, name) for name in mailbox.opened(names)}
            while behind := [name for name, index in self._indexes.items() if index.unread]:
                if not all(self._read(mailbox, name, name == sent, deadline) for name in behind):
                    left = counted(sum(len(each.unread) for each in self._indexes.values()), "older message")
                    mailbox.unsearched = f"Time ran out with {left} still to read. Search again to go on."
                    break
            return [
                Sighting(address, tie, datetime.fromtimestamp(max(times.values()), UTC), len(times))
                for index in self._indexes.values()
                for (address, tie), times in index.people.items()
                if times
            ]

    def _current(self, mailbox: ImapMailbox, folder: str) -> _Index:
        state, index = mailbox.examined[folder], self._indexes.get(folder)
        if index is None or index.state.validity != state.validity:
            index = _Index(Examined(state.validity, 1, 0))
        if index.state != state:
            index.now_holds(set(mailbox.imap.search([])), state)
        return index

    def _read(self, mailbox: ImapMailbox, folder: str, is_sent: bool, deadline: float | None) -> bool:
        """Read a folder's next batch, and return whether there is time for more."""
        index, person = self._indexes[folder], mailbox.person
        holds_drafts = mailbox.folders.role_of(folder) == "all"  # as Gmail's does, which need not flag them
        mailbox.reopen(folder)
        alike: dict[object, list[dict[int, float]]] = {}  # the times of the people of messages with the same addresses
        for fetched in mailbox.imap.headers(index.unread[-_AT_ONCE:], mailbox.fields(FIELDS)):
            headers = Headers(fetched.data)
            if "\\Draft" not in fetched.flags and not (holds_drafts and person.is_owner(headers.sender)):
                when = max(dated(headers, moment(fetched.arrived)).timestamp(), 0)
                if (shown := alike.get(key := likeness(headers, is_sent))) is None:
                    shown = alike[key] = [index.people[each] for each in people_in(headers, is_sent, person)]
                for times in shown:
                    times[fetched.uid] = when
        del index.unread[-_AT_ONCE:]
        return deadline is None or time.monotonic() < deadline or not any(e.unread for e in self._indexes.values())
