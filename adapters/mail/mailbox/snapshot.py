"""What has been read of a mailbox, with the plan's earlier steps laid over it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice

from foreshow.adapters.kit import Blocked, in_quotes, is_placeholder, listing
from foreshow.adapters.mail.mailbox.conversations import is_answered
from foreshow.adapters.mail.mailbox.folders import Folders
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.letter import Letter, read_letter
from foreshow.adapters.mail.params import MOST_MESSAGES
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.screen import Screen, is_doubtful

LARGEST_MESSAGE = 64 * 1024 * 1024
_BATCH, _SMALL = 25, 1024 * 1024  # so many messages, of up to so many bytes, are fetched whole at once
_MOST_SCREENED, _MOST_SCREENED_BYTES = 100, 32 * 1024 * 1024  # opened only for the sake of their subjects


class Mailbox(ABC):
    """A mailbox as a plan sees it. The abstract methods read the server, and those that change it only predict."""

    def __init__(self, person: Person, folders: Folders) -> None:
        self.person, self.folders = person, folders
        self.totals: dict[str, int] = {}  # of the folders that have been looked at
        self.closed: set[str] = set()  # folders that a search of all had to leave out
        self.unsearched = ""  # what the latest search may have missed
        self.at_once = 50  # how many messages `search` should fetch next, where each one has a price
        self.passed_over: list[str] = []  # by the step of an undo that is in hand
        self.renamed: dict[str, str] = {}  # what the server still calls each folder that an earlier step renames
        self._changed: dict[str, Stored] = {}  # by id, as earlier steps leave them
        self._left: dict[str, str | None] = {}  # an id that is gone, and what the message is called now
        self._growth: Counter[str] = Counter()

    @abstractmethod
    def fetch(self, ids: Sequence[str]) -> Iterable[Stored]:
        """Fetch those of these messages that exist."""

    @abstractmethod
    def search(self, folder: str, matcher: Matcher, after: str | None) -> Iterator[Stored]:
        """Yield every match and perhaps more, the newest first, from below the message `after`.

        Read a batch at a time.
        """

    @abstractmethod
    def containing(self, messages: Sequence[Stored], matcher: Matcher) -> Iterable[Stored]:
        """Return the messages in which the server finds the query's text."""

    @abstractmethod
    def whole(self, message: Stored) -> bytes | None: ...

    @abstractmethod
    def near_thread(self, message: Stored, since: datetime) -> Iterable[Stored]:
        """Return the messages of a thread in every folder, and perhaps more.

        All that came `since` must be among them.
        """

    @abstractmethod
    def on_topic(self, topic: str, people: Sequence[str], since: datetime) -> Iterable[Stored]:
        """Return what those people wrote with the topic in its subject, in every folder, and perhaps more."""

    @abstractmethod
    def near_answers(self, messages: Sequence[Stored]) -> Iterable[Stored]:
        """Return the later messages of these messages' threads, in every folder but Drafts, and perhaps more."""

    @abstractmethod
    def near_conversation(self, message: Stored) -> Iterable[Stored]:
        """Return all of a message's conversation, earlier and later, in every folder but Drafts, and perhaps more."""

    @abstractmethod
    def snippets(self, messages: Sequence[Stored]) -> dict[str, str]:
        """Return the first words of each message as an agent may see them, by id."""

    @abstractmethod
    def without_attachments(self, messages: Sequence[Stored]) -> set[object]:
        """Return the `source` of each message that is known to hold only text."""

    @abstractmethod
    def total(self, folder: str) -> int | None: ...

    def with_message_id(self, message_id: str) -> Stored | None:
        """Find a message by its Message-ID. Override it where a move gives a message a new id."""
        return None

    def everywhere(self) -> list[str]:
        """Return the folders that between them hold each message once, but for the trash and junk."""
        return [self.folders.needed_as("all")]

    def opened(self, folders: Iterable[str]) -> Iterator[str]:
        """Yield those of the folders that can be read. Override it where one can be listed but closed."""
        return iter(folders)

    def search_across(self, folders: Sequence[str], matcher: Matcher, after: str | None) -> Iterator[Stored]:
        """Search as `search` does. Override it where `everywhere` can give several folders."""
        (folder,) = folders
        return self.search(folder, matcher, after)

    @property
    def not_searched(self) -> str:
        """Say what the searches so far may have missed."""
        closed = f"These folders could not be opened: {listing(sorted(self.closed), 10)}." if self.closed else ""
        return f"{self.unsearched} {closed}".strip()

    def cursor(self, message: Stored) -> str:
        """Return what `search` takes as `after`."""
        return message.id

    def wholes(self, messages: Sequence[Stored]) -> Iterable[bytes | None]:
        return map(self.whole, messages)

    def letters(self, messages: Sequence[Stored]) -> Iterator[Letter | None]:
        """Open each message. It yields None for one that has gone, or is too large to open."""
        for start in range(0, len(messages), _BATCH):
            batch = messages[start : start + _BATCH]
            small = [each for each in batch if each.size <= _SMALL and not isinstance(each.source, bytes)]
            fetched = dict(zip((each.id for each in small), self.wholes(small), strict=True))
            for each in batch:
                raw = each.source if isinstance(each.source, bytes) else fetched.get(each.id)
                raw = self.whole(each) if raw is None and _SMALL < each.size <= LARGEST_MESSAGE else raw
                yield None if raw is None else read_letter(raw)

    def screened(self, messages: Sequence[Stored], most: int = _MOST_SCREENED) -> list[Stored]:
        """Return the messages, with each subject that may hold a secret checked against its body.

        Only the newest are opened, since a code soon expires, and the newest from people, whose subjects matter most.
        """
        newest = sorted((each for each in messages if each.screened is None), key=lambda e: e.date, reverse=True)
        chosen: dict[str, Stored] = {}
        room = _MOST_SCREENED_BYTES
        for group in (newest, (each for each in newest if not each.headers.is_bulk)):
            for each in islice((each for each in group if is_doubtful(each.headers.subject)), most):
                if each.id not in chosen and each.size <= room:
                    chosen[each.id], room = each, room - each.size
        opened = zip(chosen, self.letters([*chosen.values()]), strict=True)
        titles = {name: Screen(letter).title for name, letter in opened if letter}
        return [each._replace(screened=titles[each.id]) if each.id in titles else each for each in messages]

    def is_in(self, message: Stored, folder: str) -> bool:
        return message.folder == folder

    def is_label(self, folder: str) -> bool:
        """Whether it is a label of the owner's, which can go without its mail."""
        return False

    def is_discarded(self, message: Stored) -> bool:
        """Whether it is in the trash or junk, or is marked as deleted, which is how some mail programs delete."""
        return message.has("\\Deleted") or self.folders.is_bin(message.folder)

    def is_as_moved(self, message: Stored, target: str) -> bool:
        return self.is_in(message, target)

    def seen_from(self, message: Stored, folder: str, target: str) -> Stored:
        """Return the message as being in the query's folder. Override it where a message can be in several folders."""
        return message

    def look_up(self, ids: Sequence[str], field: str) -> list[Stored]:
        """Return the messages in the order given, or block the step if one is missing.

        An id follows its message through an earlier step's move.
        """
        found = self.present(ids, field)
        missing = [each for each in dict.fromkeys(ids) if each not in found]
        if missing:
            more = f" and {len(missing) - 1:,} more are" if missing[1:] else " is"
            problem = f"The message {missing[0]}{more} not in the mailbox: moved or deleted, or never there."
            raise Blocked("no_such_message", f"{problem} A search gives the current ids.", field)
        return list({each.id: each for each in found.values()}.values())

    def present(self, ids: Sequence[str], field: str) -> dict[str, Stored]:
        """Return the messages that exist, by the id given."""
        current = {each: self._follow(each, field) for each in ids}
        unread = [
            each for each in dict.fromkeys(current.values()) if not (each in self._changed or is_placeholder(each))
        ]
        read = {message.id: message for message in self.fetch(unread)}
        return {given: found for given, each in current.items() if (found := read.get(each) or self._changed.get(each))}

    def with_attachments(self, messages: Sequence[Stored]) -> set[str]:
        made = {each.id for each in messages if isinstance(each.source, bytes) and read_letter(each.source).attachments}
        held = [each for each in messages if not isinstance(each.source, bytes)]
        plain = self.without_attachments(held)
        return made | {each.id for each in held if each.source not in plain}

    def also_known_as(self, earlier_id: str, message_id: str) -> None:
        self._left[earlier_id] = message_id

    def newest_first(self, folder: str, matcher: Matcher) -> Iterator[Stored]:
        """Yield the matches that the server holds now, the newest first."""
        return self.among(self.search(folder, matcher, None), [folder], matcher)

    def among(self, candidates: Iterable[Stored], folders: Sequence[str], matcher: Matcher) -> Iterator[Stored]:
        """Yield the true matches among what `search` returned."""
        found = (self._changed.get(each.id, each) for each in candidates)
        there = (each for each in found if each.id not in self._left and any(self.is_in(each, f) for f in folders))
        return self._as_shown(self._narrowed(filter(matcher.accepts, there), matcher), matcher)

    def matching(self, folder: str, matcher: Matcher) -> list[Stored]:
        if folder in self.renamed:
            raise renamed_too_soon(folder)
        found = _within_limit(self.newest_first(folder, matcher))
        listed = {message.id for message in found} if self._changed else set()
        arrivals = [
            message
            for message in self._changed.values()
            if message.id not in listed and self.is_in(message, folder) and matcher.accepts(message)
        ]
        return [*self._as_shown(self._narrowed(iter(self._with_text(arrivals, matcher)), matcher), matcher), *found]

    def matching_everywhere(self, matcher: Matcher) -> list[Stored]:
        """Return the matches in the folders that a search of "all" covers, the newest first."""
        found, notes = list[Stored](), []
        for folder in self.opened(self.everywhere()):
            found = _within_limit([*found, *self.matching(folder, matcher)])
            notes.append(self.unsearched)
        self.unsearched = " ".join(filter(None, dict.fromkeys(notes)))
        return sorted(found, key=lambda each: each.date, reverse=True)

    def raw(self, message: Stored, field: str) -> bytes:
        if isinstance(message.source, bytes):
            return message.source
        if message.size > LARGEST_MESSAGE:
            raise Blocked("too_large", f"The message is over {LARGEST_MESSAGE >> 20} MB. Use a mail program.", field)
        data = self.whole(message)
        if data is None:
            raise Blocked("no_such_message", f"The message {message.id} has just left the mailbox.", field)
        return data

    def count(self, folder: str) -> int | None:
        return self.totals[folder] + self._growth[folder] if folder in self.totals else None

    def name_now(self, message_id: str) -> str | None:
        return self._left.get(message_id, message_id)

    def put(self, before: Stored | None, after: Stored | None) -> None:
        if before:
            self._growth[before.folder] -= 1
            if after is None or after.id != before.id:
                self._changed.pop(before.id, None)
                self._left[before.id] = after and after.id
        if after:
            self._changed[after.id] = after
            self._growth[after.folder] += 1

    def rename(self, names: Mapping[str, str]) -> None:
        """Note the new name of each of these folders. Override it to change `folders`, and call this."""
        for old, new in names.items():
            if (on_server := self.renamed.pop(old, old)) != new:
                self.renamed[new] = on_server
            self._growth[new] = self._growth.pop(old, 0)

    def revise(self, revised: Callable[[Stored], Stored]) -> None:
        """Change each of the messages that earlier steps have changed."""
        self._changed = {name: revised(each) for name, each in self._changed.items()}

    def _narrowed(self, matches: Iterator[Stored], matcher: Matcher) -> Iterator[Stored]:
        """Apply the conditions for which the server must be asked again."""
        query = matcher.query
        if query.has_attachments is None and query.unanswered is None:
            yield from matches
        while batch := list(islice(matches, _BATCH)):
            if query.has_attachments is not None:
                attached = self.with_attachments(batch)
                batch = [each for each in batch if query.has_attachments == (each.id in attached)]
            if query.unanswered is not None and (batch := [each for each in batch if not each.has("\\Draft")]):
                others = [*self.near_answers(batch), *self._changed.values()]
                batch = [each for each in batch if query.unanswered != is_answered(each, others, self.person)]
            yield from batch

    def _as_shown(self, matches: Iterator[Stored], matcher: Matcher) -> Iterator[Stored]:
        """Drop the messages that match only in what a read masks. Otherwise queries could spell a secret out."""
        if not (matcher.has_fragments or matcher.query.subject):
            yield from matches
        while batch := list(islice(matches, _BATCH)):
            doubtful = [each for each in batch if matcher.may_rest_on_secret(each)]
            opened = zip(doubtful, self.letters(doubtful), strict=True)
            unfit = {each.id for each, letter in opened if not (letter and matcher.holds_as_shown(letter))}
            yield from (each for each in batch if each.id not in unfit)

    def _follow(self, message_id: str, field: str) -> str:
        given = message_id
        while message_id in self._left:
            successor = self._left[message_id]
            if successor is None:
                raise Blocked("no_such_message", f"An earlier step deletes {given}. Change the order.", field)
            message_id = successor
        return message_id

    def _with_text(self, arrivals: list[Stored], matcher: Matcher) -> list[Stored]:
        if not (matcher.query.text and arrivals):
            return arrivals
        held = [each for each in arrivals if not isinstance(each.source, bytes)]
        hits = {each.id for each in self.containing(held, matcher)}
        return [
            each
            for each in arrivals
            if (matcher.finds_text_in(each.source) if isinstance(each.source, bytes) else each.id in hits)
        ]


def renamed_too_soon(folder: str) -> Blocked:
    problem = f"An earlier step renames the folder {in_quotes(folder)}, so its mail cannot be previewed after that."
    return Blocked("unsupported", f"{problem} Put this step before the renaming.")


def _within_limit(matches: Iterable[Stored]) -> list[Stored]:
    if len(found := [*islice(matches, MOST_MESSAGES + 1)]) > MOST_MESSAGES:
        problem = f"The query matches over {MOST_MESSAGES:,} messages. Narrow it, with `before` for one."
        raise Blocked("too_large", problem, "query")
    return found
