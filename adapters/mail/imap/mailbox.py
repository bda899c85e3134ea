"""Reading a mailbox over IMAP."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import Any

from foreshow.adapters.kit import Blocked, Denied
from foreshow.adapters.mail.imap import providers
from foreshow.adapters.mail.imap.channel import Examined, Imap
from foreshow.adapters.mail.imap.syntax import Fetched, is_gmail_id
from foreshow.adapters.mail.mailbox.conversations import conversation, links
from foreshow.adapters.mail.mailbox.folders import Folders
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import FIELDS, Place, Stored, by_folder, dated
from foreshow.adapters.mail.message.headers import Headers, moment
from foreshow.adapters.mail.message.letter import read_letter
from foreshow.adapters.mail.message.topics import gist
from foreshow.adapters.mail.people.correspondents import Correspondents
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.snippets import partial_snippet, snippet

Terms = list[tuple[str, str | date | None]]
_MOST_IN_THREAD = 1_000  # in each folder
_READ_FOR_FRAGMENTS, _OPENED_FOR_TEXT = 1_000, 100
_LINKS, _ROUNDS, _TERMS_AT_ONCE = ("Message-ID", "References", "In-Reply-To"), 10, 50
_LISTED_FIRST = 2_000  # UIDs
_READ_FOR_SNIPPET = 128 * 1024  # bytes
_DATED_AT_ONCE, _SPANS = 500, (30, 365, None)  # of a folder with more candidates, so many days are read at a time


def stored(folder: str, validity: int, fetched: Fetched) -> Stored:
    place, headers = Place(folder, validity, fetched.uid), Headers(fetched.data)
    flags = tuple([flag for flag in fetched.flags if flag != "\\Recent"])
    return Stored(str(place), folder, flags, dated(headers, moment(fetched.arrived)), fetched.size, headers, place)


class ImapMailbox(Mailbox):
    def __init__(self, person: Person, imap: Imap | None, folders: Folders) -> None:
        super().__init__(person, folders)
        self._imap, self.provider = imap, providers.of_imap(imap)
        self.views = [each for each in folders.names if re.fullmatch(self.provider.views, each)]
        # The folders that between them hold every message once.
        self.homes = [each for each in folders.names if each not in self.views]
        self.labelled: dict[str, list[str]] = {}  # the views of each Message-ID, once a step has needed them
        self.sends_as: set[str] = set()  # the senders that Sent shows the provider to keep
        self.planned: set[str] = set()  # the folders that an earlier step makes, and the server lacks
        self.examined: dict[str, Examined] = {}
        self.correspondents: Correspondents | None = None
        self.size_limit, self.takes_utf8 = 0, False  # of the SMTP server

    @property
    def imap(self) -> Imap:
        if self._imap is None:
            raise Blocked("no_such_message", "This account has no IMAP, so it cannot attach received mail.")
        return self._imap

    def examine(self, folder: str) -> Examined:
        held_as = self.renamed.get(folder, folder)
        self.examined[folder] = self.imap.examine_none() if folder in self.planned else self.imap.examine(held_as)
        self.totals[folder] = self.examined[folder].messages
        return self.examined[folder]

    def rename(self, names: Mapping[str, str]) -> None:
        super().rename(names)
        self.folders = self.folders.renaming(names)
        self.planned = {names.get(each, each) for each in self.planned}
        self.views = [names.get(each, each) for each in self.views]
        self.examined = {name: state for name, state in self.examined.items() if name not in {*names, *names.values()}}

    def reopen(self, folder: str) -> int:
        """Go back to a folder if another has been opened since. Return its UIDVALIDITY."""
        earlier = self.examined.get(folder := self.on_server(folder))
        state = self.imap.state if earlier and self.imap.selected == folder else self.examine(folder)
        if earlier and earlier.validity != state.validity:
            raise Denied(f"{folder} was rebuilt while it was being read. Try again.")
        return state.validity

    def opened(self, folders: Iterable[str]) -> Iterator[str]:
        """Examine each folder in turn, and note those that are listed but closed, as a shared one can be."""
        for folder in folders:
            try:
                self.examine(folder)
            except Denied:
                if folder == "INBOX":
                    raise
                self.closed.add(folder)
            else:
                yield folder

    def at(self, folder: str, uids: Iterable[int]) -> Iterator[Stored]:
        """Fetch messages by UID from a folder that has been examined."""
        return self.imap.parsed_headers(uids, self.fields(FIELDS), partial(stored, folder, self.reopen(folder)))

    def as_filed(self, copy: Stored) -> Stored:
        """Return a message as the server will show it once it is appended."""
        return copy

    @staticmethod
    def place_of(message: Stored) -> Place:
        assert isinstance(message.source, Place)
        return message.source

    def cursor(self, message: Stored) -> str:
        return str(message.source)

    def fetch(self, ids: Sequence[str]) -> Iterator[Stored]:
        for (folder, validity), uids in by_folder(each for each in ids if not is_gmail_id(each)).items():
            if self.imap and folder in self.folders.names and self.examine(folder).validity == validity:
                yield from self.at(folder, uids)

    def search(self, folder: str, matcher: Matcher, after: str | None) -> Iterator[Stored]:
        validity, last = self.examine(folder).validity, None if not after or is_gmail_id(after) else Place.parse(after)
        if after and (not last or (last.folder, last.validity) != (self.on_server(folder), validity)):
            raise Blocked("bad_cursor", f"The cursor is not from {folder} as it is now. Start again.", "cursor")
        top = last.uid if last else self.imap.state.next_uid
        if min(top, self.imap.state.messages) > _LISTED_FIRST and not (_terms(matcher) or matcher.has_fragments):
            # The server would list the whole folder, though most reads want only its newest mail.
            self.unsearched, newest = "", self.imap.uids_between(top - _LISTED_FIRST, top - 1)
            yield from self._downward(folder, newest)
            top -= _LISTED_FIRST
            self.reopen(folder)
        hits, besides = self._candidates(matcher)
        for each in self._downward(folder, sorted(uid for uid in hits | besides if uid < top)):
            if self.place_of(each).uid in hits or matcher.finds_text_in_headers(each.headers):
                yield each

    def _downward(self, folder: str, uids: Sequence[int]) -> Iterator[Stored]:
        end, batch = len(uids), 128
        while end > 0:
            yield from sorted(self.at(folder, uids[max(0, end - batch) : end]), key=self.place_of, reverse=True)
            end, batch = end - batch, 1000

    def everywhere(self) -> list[str]:
        return [each for each in self.folders.outside_bins() if each not in self.views]

    def search_across(self, folders: Sequence[str], matcher: Matcher, after: str | None) -> Iterator[Stored]:
        """Search several folders, and yield their messages by date, since UIDs order only one folder's."""
        if len(folders) == 1:
            yield from self.search(folders[0], matcher, after)
            return
        last = next(self.fetch([after]), None) if after else None
        if after and not last:
            raise Blocked("bad_cursor", "The cursor's message is gone. Start again.", "cursor")
        hits, candidates, notes = {}, {}, []
        for folder in self.opened(folders):
            hits[folder], besides = self._candidates(matcher)
            candidates[folder] = hits[folder] | besides
            notes.append(self.unsearched)
        self.unsearched = " ".join(filter(None, dict.fromkeys(notes)))
        for places in self._by_date(candidates, last):
            found = {
                each.source: each
                for folder in dict.fromkeys(place.folder for place in places)
                for each in self.at(folder, [place.uid for place in places if place.folder == folder])
            }
            for place in filter(found.__contains__, places):
                if place.uid in hits[place.folder] or matcher.finds_text_in_headers(found[place].headers):
                    yield found[place]

    def _by_date(self, undated: dict[str, set[int]], last: Stored | None) -> Iterator[list[Place]]:
        """Yield batches of places, the newest first, from below `last`. Older dates are read only when needed."""
        top, known = (last.date, self.place_of(last)) if last else None, list[tuple[datetime, Place]]()
        for days in _SPANS:
            start = (last.date if last else datetime.now(UTC)) - timedelta(days) if days else None
            for folder, uids in (each for each in undated.items() if each[1]):
                validity, some = self.reopen(folder), set(uids)
                if start and len(uids) > _DATED_AT_ONCE:
                    some.intersection_update(self.imap.search([("SINCE", start.date() - timedelta(days=2))]))
                dates = self.imap.parsed_headers(some, self.fields("DATE"), partial(stored, folder, validity))
                known += [(each.date, self.place_of(each)) for each in dates]
                uids -= some
            known = sorted((each for each in known if not top or each < top), reverse=True)
            ready = [place for when, place in known if not (start and when < start and any(undated.values()))]
            known = known[len(ready) :]
            yield from (ready[first : first + 128] for first in range(0, len(ready), 128))

    def fields(self, names: str) -> str:
        """Return what to ask this server for, to get these header fields."""
        return "" if self.provider.omits_fields else names

    def on_server(self, folder: str) -> str:
        return folder

    def _search(self, matcher: Matcher, others: Terms) -> list[int]:
        """Search the folder for the query's text and the other terms.

        Yahoo and Exchange refuse text beyond ASCII. They are asked for a part of it, and we open what they find.
        """
        text = matcher.query.text or ""
        try:
            return self.imap.search([*_with_text(text), *others])
        except Denied:
            if text.isascii():
                raise
        found = self.imap.search([*_with_text(max(re.findall(r"[!-~]+", text), key=len, default="")), *others])
        if len(found) > _OPENED_FOR_TEXT:
            self.unsearched = f"The server searches only ASCII, so only the newest {_OPENED_FOR_TEXT} were read."
        opened = (self.imap.whole(uid) for uid in found[-_OPENED_FOR_TEXT:])
        return [each.uid for each in opened if each and matcher.finds_text_in(each.data)]

    def _candidates(self, matcher: Matcher) -> tuple[set[int], set[int]]:
        """Return the UIDs that the server finds.

        If it finds only whole words, also return the newest others, to match by their headers.
        """
        self.unsearched = ""
        hits = set(self._search(matcher, _terms(matcher)))
        if not (self.provider.whole_words and matcher.has_fragments):
            return hits, set()
        others = self.imap.search(_since(matcher))
        older = f"the headers of all but the newest {_READ_FOR_FRAGMENTS:,} messages"
        places = (["bodies"] if matcher.query.text else []) + ([older] if len(others) > _READ_FOR_FRAGMENTS else [])
        if places:
            self.unsearched = f"{self.provider.name} finds only whole words in {' and in '.join(places)}."
        newest = set(others[-_READ_FOR_FRAGMENTS:])
        with_text = self.imap.search([("TEXT", matcher.query.text)]) if matcher.query.text else ()
        return hits | newest.intersection(with_text), newest

    def containing(self, messages: Sequence[Stored], matcher: Matcher) -> list[Stored]:
        hits: set[Place] = set()
        for folder in {each.source.folder for each in messages if isinstance(each.source, Place)}:
            validity = self.examine(folder).validity
            hits.update(Place(folder, validity, uid) for uid in self._search(matcher, []))
        return [each for each in messages if each.source in hits]

    def whole(self, message: Stored) -> bytes | None:
        assert isinstance(message.source, Place)
        same_folder = self.reopen(message.source.folder) == message.source.validity
        fetched = self.imap.whole(message.source.uid) if same_folder else None
        return fetched.data if fetched else None

    def wholes(self, messages: Sequence[Stored]) -> list[bytes | None]:
        places, found = [each.source for each in messages if isinstance(each.source, Place)], dict[object, bytes]()
        for folder in {each.folder for each in places}:
            validity = self.reopen(folder)
            fetched = self.imap.wholes(each.uid for each in places if each.folder == folder)
            found |= {Place(folder, validity, each.uid): each.data for each in fetched}
        return [found.get(each.source) for each in messages]

    def snippets(self, messages: Sequence[Stored]) -> dict[str, str]:
        ids, found = {self.place_of(each): each.id for each in messages}, {}
        for folder in {each.folder for each in ids}:
            validity = self.reopen(folder)
            for each in self.imap.starts((each.uid for each in ids if each.folder == folder), _READ_FOR_SNIPPET):
                first_words = snippet if len(each.data) < _READ_FOR_SNIPPET else partial_snippet
                found[ids[Place(folder, validity, each.uid)]] = first_words(read_letter(each.data), self.person.masks)
        return found

    def near_answers(self, messages: Sequence[Stored]) -> Iterator[Stored]:
        threads = [each.headers.thread for each in messages if each.headers.thread]
        terms: Terms = [("HEADER References", each) for each in dict.fromkeys(thread[0] for thread in threads)]
        terms += [("HEADER In-Reply-To", thread[-1]) for thread in threads]
        return self._answering(messages, terms)

    def _answering(self, messages: Sequence[Stored], terms: Terms) -> Iterator[Stored]:
        """Search by these terms, and by the messages' subjects for the replies that name no message."""
        topics = (term for each in messages for term in _by_topic(gist(each.headers.subject), []))
        since = min(each.date for each in messages).date() - timedelta(days=2)
        return self._anywhere([*terms, *dict.fromkeys(topics)], since)

    def near_conversation(self, message: Stored) -> list[Stored]:
        """Search by the thread's first message and its subject.

        That finds it all if every reply names the first. If one does not, each link is followed in turn.
        """
        first, own = message.headers.thread[:1], message.headers.thread[-1:]
        terms: Terms = [(f"HEADER {name}", each) for each in first for name in ("Message-ID", "References")]
        terms += [("HEADER In-Reply-To", each) for each in own]
        terms += _by_topic(gist(message.headers.subject), [])
        found, sought = [*self._anywhere(terms)], set(terms)
        for _ in range(_ROUNDS):
            members = conversation(message, found, self.person)
            if not self.unsearched and all(each.headers.thread[:1] == first for each in members):
                return found
            terms = [(f"HEADER {name}", link) for each in members for link in links(each.headers) for name in _LINKS]
            terms += [term for each in members for term in _by_topic(gist(each.headers.subject), [])]
            if not (terms := [each for each in dict.fromkeys(terms) if each not in sought][:_TERMS_AT_ONCE]):
                return found
            sought.update(terms)
            found += self._anywhere(terms)
        self.unsearched = "The thread has too many loose links to follow, so it may have more messages."
        return found

    def near_thread(self, message: Stored, since: datetime) -> Iterator[Stored]:
        """Search for a thread by its first message and this one, and by its subject for programs that name neither."""
        thread = message.headers.thread
        ids = dict.fromkeys([*thread[:1], *thread[-1:]])
        terms: Terms = [(f"HEADER {name}", each) for each in ids for name in ("References", "In-Reply-To")]
        terms += _by_topic(gist(message.headers.subject), [message.headers.sender.key])
        return self._anywhere(terms, message.date.date() - timedelta(days=2))

    def on_topic(self, topic: str, people: Sequence[str], since: datetime) -> Iterator[Stored]:
        return self._anywhere(_by_topic(topic, people), since.date() - timedelta(days=2))

    def with_message_id(self, message_id: str) -> Stored | None:
        found = self._anywhere([("HEADER Message-ID", message_id)])
        copies = [each for each in found if message_id in each.headers.message_ids("message-id")]
        return min(copies, key=self.is_discarded, default=None)

    def _anywhere(self, terms: Terms, since: date | None = None) -> Iterator[Stored]:
        """Yield the newest messages of each folder that match any of the terms, without drafts."""
        either = [*((f"OR {key}", value) for key, value in terms[:-1]), *terms[-1:]]
        either += [("SINCE", since)] if since else []
        for folder in self.opened(name for name in self.homes if terms and self.folders.role_of(name) != "drafts"):
            if len(uids := self.imap.search(either)) > _MOST_IN_THREAD:
                self.unsearched = f"Only the newest {_MOST_IN_THREAD:,} related messages in {folder} were read."
            found = self.at(folder, uids[-_MOST_IN_THREAD:])
            yield from [each for each in found if self.folders.role_of(each.folder) != "drafts"]

    def without_attachments(self, messages: Sequence[Stored]) -> set[object]:
        places, plain = [each.source for each in messages if isinstance(each.source, Place)], set[object]()
        for folder in {each.folder for each in places}:
            validity = self.examine(folder).validity
            structures = self.imap.structures(each.uid for each in places if each.folder == folder)
            plain.update(Place(folder, validity, uid) for uid, parts in structures if _is_only_text(parts))
        return plain

    def total(self, folder: str) -> int | None:
        try:
            return self.examine(folder).messages
        except Denied:
            return None


def _with_text(text: str) -> Terms:
    return [("TEXT", text)] if text else []


def _terms(matcher: Matcher) -> Terms:
    """Return search terms that, with the query's text, find every match and perhaps more.

    Only the server can search bodies.
    """
    terms: Terms = []
    for key, hint in (("FROM", matcher.sender.hint), ("SUBJECT", max(matcher.subject.split(), key=len, default=""))):
        if hint and hint.isascii():
            terms.append((key, hint))
    if matcher.to.hint and matcher.to.hint.isascii():
        terms += [("OR TO", matcher.to.hint), ("OR CC", matcher.to.hint), ("BCC", matcher.to.hint)]
    terms += [("FLAGGED", None)] if matcher.query.flagged else []
    return terms + _since(matcher)


def _since(matcher: Matcher) -> Terms:
    """Return a SINCE term with two days to spare, since the server counts whole days in a zone of its own."""
    return [("SINCE", matcher.after.date() - timedelta(days=2))] if matcher.after else []


def _by_topic(topic: str, people: Sequence[str]) -> Terms:
    """Return search terms for a topic.

    Not every server can search beyond ASCII, so a topic with no ASCII is sought by its senders.
    """
    words = max(re.findall(r"[ -~]+", topic), key=len, default="").strip()[:100]
    senders: Terms = [("FROM", each) for each in people[:20] if topic and each and each.isascii()]
    return [("HEADER Subject", words)] if words else senders


def _is_only_text(part: Any) -> bool:
    """Whether a BODYSTRUCTURE (RFC 9051, section 7.5.2) holds no attachment, as `read_letter` would judge it."""
    if isinstance(part[0], list | tuple):
        inner = part[0] if isinstance(part[0], list) else takewhile(lambda each: isinstance(each, tuple), part)
        return all(map(_is_only_text, inner))
    is_named = re.search(r"'(attachment|(file)?name(\*\d*\*?)?)'", repr(part[2:]), re.IGNORECASE)
    return (part[0].lower(), part[1].lower()) in ((b"text", b"plain"), (b"text", b"html")) and not is_named
