"""Reading a Gmail mailbox."""

import base64
import html
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import dropwhile, islice

from foreshow.adapters.google.channel import Fields, Google
from foreshow.adapters.google.gmail.labels import ARCHIVE, labels_of
from foreshow.adapters.google.gmail.message_cache import HEADERS, MessageCache
from foreshow.adapters.kit import Blocked, is_placeholder
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored, dated
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.message.letter import Letter
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.snippets import partial_snippet


class GmailMailbox(Mailbox):
    def __init__(
        self, google: Google, person: Person, senders: Sequence[str], cache: MessageCache, for_agent: bool
    ) -> None:
        """Cached labels are used only if `for_agent`, which means an agent's own read."""
        self.google, self.senders, self._cache = google, senders, cache
        self._outlines = cache.current if for_agent else cache.fresh
        self.labels = labels_of(google.listed("gmail.users.labels.list", "labels", userId="me"))
        self.filters: dict[str, Fields] | None = None  # by id, once a step has needed them
        self.drafts: list[str] = []  # the newest, so that none is taken for one whose reply was lost
        self.draft_ids: dict[str, str] = {}  # by the id of each one's message, once a step has needed them
        super().__init__(person, self.labels.folders())

    def fetch(self, ids: Sequence[str]) -> Iterator[Stored]:
        return map(self._outlined, self._outlines(self.google, ids))

    def once_seen(self, ids: Sequence[str]) -> Iterator[Stored]:
        """Return messages for their headers, from the cache if possible. Their labels may be out of date."""
        return map(self._outlined, self._cache.once_seen(self.google, ids))

    def near_thread(self, message: Stored, since: datetime) -> Iterator[Stored]:
        """Yield the messages of a thread, and perhaps more.

        Gmail starts another thread when the subject changes, so the latest arrivals are read too.
        """
        if isinstance(message.source, str):
            held = [*self.near_answers([message])]
            yield from held
            by_author = [
                f"from:{phrase(message.headers.sender.address)}",
                f"after:{max(int(message.date.timestamp()) - 1, 0)}",
            ]
            lately = (
                *islice(self.listing([f"after:{int(since.timestamp()) - 60}"], hidden=True, page=100), 100),
                *islice(self.listing(by_author, hidden=True, page=10), 10),
            )
            yield from self.fetch([*{each["id"] for each in lately} - {each.id for each in held}])

    def near_answers(self, messages: Sequence[Stored]) -> Iterator[Stored]:
        threads = dict.fromkeys(each.thread for each in messages if isinstance(each.source, str))
        wanted = [{"userId": "me", "id": each, "format": "metadata", "metadataHeaders": HEADERS} for each in threads]
        found = filter(None, self.google.many("gmail.users.threads.get", wanted))
        return (self._outlined(item) for thread in found for item in thread.get("messages", ()))

    def near_conversation(self, message: Stored) -> Iterator[Stored]:
        self.unsearched = "Gmail starts another thread when the subject changes, and after 100 messages."
        return self.near_answers([message])

    def snippets(self, messages: Sequence[Stored]) -> dict[str, str]:
        """Return Gmail's own snippets, which come with the headers. Opening a message costs three times as much."""
        starts = {each.id: Letter(each.headers, each.opening, None, []) for each in messages}
        return {name: partial_snippet(start, self.person.masks) for name, start in starts.items()}

    def on_topic(self, topic: str, people: Sequence[str], since: datetime) -> Iterator[Stored]:
        found = self.listing([f"subject:{phrase(topic)}", f"after:{int(since.timestamp())}"], hidden=True, page=100)
        return self.fetch([each["id"] for each in islice(found, 100)])

    def _outlined(self, item: Fields) -> Stored:
        fields = item.get("payload", {}).get("headers", ())
        block = "\n".join(f"{each['name']}: {' '.join(each['value'].splitlines())}" for each in fields)
        return self.stored(item, Headers(block.encode(errors="replace")))

    def stored(self, item: Fields, headers: Headers) -> Stored:
        date = dated(headers, datetime.fromtimestamp(int(item.get("internalDate", 0)) / 1000, UTC))
        message = Stored(item["id"], "", (), date, item.get("sizeEstimate", 0), headers, item["id"], item["threadId"])
        message = message._replace(opening=html.unescape(item.get("snippet", "")))
        return self.labels.put_on(message, {*item.get("labelIds", ())})

    def search(self, folder: str, matcher: Matcher, after: str | None) -> Iterator[Stored]:
        label, terms = self.labels.id_of(folder), _terms(matcher)
        terms += ["-in:inbox", "-in:sent", "-in:drafts"] if folder == ARCHIVE else []
        self.unsearched = "Gmail finds only whole words." if matcher.has_fragments else ""
        states = {"UNREAD": matcher.query.unread, "STARRED": matcher.query.flagged}
        labels = [*filter(None, [label]), *filter(states.get, states)]
        if is_placeholder(label or ""):  # an earlier step makes it
            return
        last = next(iter(self._outlines(self.google, [after])), None) if after else None
        if after and not last:
            raise Blocked("bad_cursor", "The cursor's message is gone. Start again.", "cursor")
        terms += [f"before:{int(last['internalDate']) // 1000 + 1}"] if last else []
        items = self.listing(terms, labels, hidden=label in ("TRASH", "SPAM"))
        if (
            last
            and set(labels) <= set(last.get("labelIds", ()))
            and self.labels.holds(folder, {*last.get("labelIds", ())})
        ):
            items = islice(dropwhile(lambda item: item["id"] != after, items), 1, None)
        thread = matcher.query.thread if matcher.query.thread and "@" not in matcher.query.thread else None
        ids = (item["id"] for item in items if thread in (None, item["threadId"]))
        while batch := list(islice(ids, self.at_once)):
            yield from self.fetch(batch)

    def listing(
        self, terms: Sequence[str], labels: Sequence[str] = (), hidden: bool = False, page: int = 500
    ) -> Iterator[Fields]:
        """Yield the ids and thread ids that match, the newest first. `hidden` includes the trash and spam."""
        asked: Fields = {"q": " ".join(terms) or None, "labelIds": [*labels] or None, "includeSpamTrash": hidden}
        for items in self.google.pages("gmail.users.messages.list", "messages", userId="me", maxResults=page, **asked):
            yield from items

    def containing(self, messages: Sequence[Stored], matcher: Matcher) -> list[Stored]:
        hits = (
            {item["id"] for item in self.listing([phrase(matcher.query.text or "")], hidden=True)}
            if messages
            else set()
        )
        return [each for each in messages if each.id in hits]

    def whole(self, message: Stored) -> bytes | None:
        return self.wholes([message])[0]

    def wholes(self, messages: Sequence[Stored]) -> list[bytes | None]:
        bodies = self._cache.bodies(self.google, [each.id for each in messages])
        return [None if each is None else raw_of({"raw": each}) for each in bodies]

    def without_attachments(self, messages: Sequence[Stored]) -> set[object]:
        wanted = [{"userId": "me", "id": each.source, "format": "full"} for each in messages]
        items = filter(None, self.google.many("gmail.users.messages.get", wanted))
        return {each["id"] for each in items if _is_only_text(each.get("payload", {}))}

    def total(self, folder: str) -> int | None:
        label = self.labels.id_of(folder)
        found = label and not is_placeholder(label) and self.google.get("gmail.users.labels.get", userId="me", id=label)
        if found and "messagesTotal" in found:
            self.totals[folder] = found["messagesTotal"]
        return self.totals.get(folder)

    def is_label(self, folder: str) -> bool:
        return self.labels.is_own(folder)

    def rename(self, names: Mapping[str, str]) -> None:
        super().rename(names)
        self.labels.names |= {
            each: names[name] for each in self.labels.own if (name := self.labels.names[each]) in names
        }
        self.folders = self.labels.folders()
        self.revise(lambda each: self.labels.put_on(each, each.labels))

    def is_in(self, message: Stored, folder: str) -> bool:
        return self.labels.holds(folder, message.labels)

    def is_as_moved(self, message: Stored, target: str) -> bool:
        return self.labels.is_archived(message) if target == self.labels.archive else self.is_in(message, target)

    def seen_from(self, message: Stored, folder: str, target: str) -> Stored:
        return self.labels.seen_from(message, folder, target)


def _is_only_text(part: Fields) -> bool:
    kind = part.get("mimeType", "").lower()
    if kind.startswith("multipart/"):
        return "parts" in part and all(map(_is_only_text, part["parts"]))
    return kind in ("text/plain", "text/html") and not part.get("filename")


def raw_of(item: Fields) -> bytes:
    return base64.urlsafe_b64decode(item["raw"] + "==")


def phrase(text: str) -> str:
    """Quote a text for a search. Gmail's search has no way to escape a quote, and ignores punctuation anyway."""
    return '"' + " ".join(text.translate(dict.fromkeys(map(ord, '"\\“”„'), " ")).split()) + '"'


def _terms(matcher: Matcher) -> list[str]:
    hints = {"": matcher.query.text, "from:": matcher.sender.hint, "to:": matcher.to.hint, "subject:": matcher.subject}
    terms = [f"{operator}{phrase(text)}" for operator, text in hints.items() if text and any(map(str.isalnum, text))]
    if matcher.query.text and not any(map(str.isalnum, matcher.query.text)):
        raise Blocked("unsupported", "Gmail searches for words, and this text has none. Give a word.", "text")
    terms += ["-is:unread"] if matcher.query.unread is False else []
    terms += ["has:attachment"] if matcher.query.has_attachments else []
    # In seconds, since Gmail takes a date for midnight in California.
    terms += [f"after:{int(matcher.after.timestamp()) - 1}"] if matcher.after and matcher.after.year > 1970 else []
    # A message is dated by the earlier of its Date field and its arrival.
    return terms + ([f"before:{max(int(matcher.before.timestamp()), 0) + 86_400}"] if matcher.before else [])
