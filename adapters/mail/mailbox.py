"""The snapshot: what has been read of a mailbox, with the plan's earlier steps laid over it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from foreshow.adapters.kit import Blocked
from foreshow.adapters.kit.imap import Examined, Imap
from foreshow.adapters.kit.imap_syntax import Place
from foreshow.adapters.mail.folders import Folders
from foreshow.adapters.mail.matching import Matcher
from foreshow.adapters.mail.params import MOST_MESSAGES
from foreshow.adapters.mail.stored import FIELDS, Stored
from foreshow.contracts.references import is_placeholder

LARGEST_MESSAGE = 64 * 1024 * 1024


class Mailbox:
    """Methods that take the IMAP channel read; the others only predict."""

    def __init__(self, imap: Imap) -> None:
        self.folders = Folders(imap.folders())
        self.examined: dict[str, Examined] = {}
        self._changed: dict[str, Stored] = {}  # by id, as earlier steps leave them
        self._left: dict[str, str | None] = {}  # an id that is gone, and what the message is called now
        self._growth: Counter[str] = Counter()

    def examine(self, imap: Imap, folder: str) -> Examined:
        self.examined[folder] = imap.examine(folder)
        return self.examined[folder]

    def look_up(self, imap: Imap, ids: Sequence[str], field: str) -> list[Stored]:
        """The messages in the order given. An id follows its message through an earlier step's move."""
        current = list(dict.fromkeys(self._follow(each, field) for each in ids))
        places: dict[tuple[str, int], list[int]] = defaultdict(list)
        for each in current:
            if each not in self._changed and not is_placeholder(each):
                place = Place.parse(each)
                places[place.folder, place.validity].append(place.uid)
        found = dict(self._changed)
        for (folder, validity), uids in places.items():
            if folder in self.folders.names and self.examine(imap, folder).validity == validity:
                messages = (Stored.fetched(folder, validity, each) for each in imap.headers(uids, FIELDS))
                found.update((message.id, message) for message in messages)
        missing = [each for each in current if each not in found]
        if missing:
            more = f" and {len(missing) - 1:,} more are" if missing[1:] else " is"
            problem = f"The message {missing[0]}{more} not in the mailbox: moved or deleted, or never there."
            raise Blocked("no_such_message", f"{problem} A search gives the current ids.", field)
        return [found[each] for each in current]

    def newest_first(self, imap: Imap, folder: str, matcher: Matcher, below: int = 2**32) -> Iterator[Stored]:
        """The matches that the server holds today, read a batch at a time."""
        validity = self.examine(imap, folder).validity
        uids = [uid for uid in imap.search(matcher.terms) if uid < below]
        end, batch = len(uids), 128
        while end > 0:
            for fetched in sorted(imap.headers(uids[max(0, end - batch) : end], FIELDS), reverse=True):
                message = Stored.fetched(folder, validity, fetched)
                message = self._changed.get(message.id, message)
                if message.id not in self._left and matcher.accepts(message):
                    yield message
            end, batch = end - batch, 1000

    def matching(self, imap: Imap, folder: str, matcher: Matcher) -> list[Stored]:
        found = list(islice(self.newest_first(imap, folder, matcher), MOST_MESSAGES + 1))
        if len(found) > MOST_MESSAGES:
            problem = f"The query matches over {MOST_MESSAGES:,} messages. Narrow it, with `before` for one."
            raise Blocked("too_large", problem, "query")
        arrivals = [
            message
            for message in self._changed.values()
            if message.folder == folder and is_placeholder(message.id) and matcher.accepts(message)
        ]
        return self._with_text(imap, arrivals, matcher) + found

    def raw(self, imap: Imap, message: Stored, field: str) -> bytes:
        if isinstance(message.source, bytes):
            return message.source
        if message.size > LARGEST_MESSAGE:
            raise Blocked("too_large", f"The message is over {LARGEST_MESSAGE >> 20} MB. Use a mail program.", field)
        same_folder = self.examine(imap, message.source.folder).validity == message.source.validity
        fetched = imap.whole(message.source.uid) if same_folder else None
        if fetched is None:
            raise Blocked("no_such_message", f"The message {message.id} has just left the mailbox.", field)
        return fetched.data

    def count(self, folder: str) -> int | None:
        return self.examined[folder].messages + self._growth[folder] if folder in self.examined else None

    def add(self, message: Stored) -> None:
        self._changed[message.id] = message
        self._growth[message.folder] += 1

    def remove(self, message: Stored, successor: str | None = None) -> None:
        self._changed.pop(message.id, None)
        self._left[message.id] = successor
        self._growth[message.folder] -= 1

    def move(self, message: Stored, folder: str, new_id: str) -> None:
        self.remove(message, new_id)
        self.add(Stored(new_id, folder, message.flags, message.date, message.size, message.headers, message.source))

    def set_flags(self, message: Stored, flags: tuple[str, ...]) -> None:
        self._changed[message.id] = message._replace(flags=flags)

    def _follow(self, message_id: str, field: str) -> str:
        given = message_id
        while message_id in self._left:
            successor = self._left[message_id]
            if successor is None:
                raise Blocked("no_such_message", f"An earlier step deletes {given}. Change the order.", field)
            message_id = successor
        return message_id

    def _with_text(self, imap: Imap, arrivals: list[Stored], matcher: Matcher) -> list[Stored]:
        if not matcher.text_terms:
            return arrivals
        hits: set[Place] = set()
        for folder in {each.source.folder for each in arrivals if isinstance(each.source, Place)}:
            validity = self.examine(imap, folder).validity
            hits.update(Place(folder, validity, uid) for uid in imap.search(matcher.text_terms))
        return [
            each
            for each in arrivals
            if (matcher.finds_text_in(each.source) if isinstance(each.source, bytes) else each.source in hits)
        ]
