"""mail.search, mail.thread, mail.get and mail.folders. They always show the real mailbox."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from foreshow.adapters.kit import Effect, Model, OutOfTime, Page, Read, Source, Wire, brief
from foreshow.adapters.mail.actions import pending
from foreshow.adapters.mail.actions.pending import MailPage
from foreshow.adapters.mail.actions.sources import of_messages
from foreshow.adapters.mail.backend import Backend
from foreshow.adapters.mail.mailbox.conversations import conversation
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import LARGEST_MESSAGE, Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.mailbox.threads import mark
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.excerpts import excerpt, readable
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.message.letter import Letter, read_letter
from foreshow.adapters.mail.params import LONGEST_SNIPPET, GetParams, NoParams, OfMessage, SearchParams
from foreshow.adapters.mail.redaction.attached import shown_name
from foreshow.adapters.mail.redaction.screen import Screen, has_doubtful_names, marked, safe_line, unopened_name

P = TypeVar("P", bound=Model)

_AT_ONCE = 25  # messages that a search examines between two looks at the clock
_THREAD_PAGE = 50
_OPENED_FOR_A_NAME = 256 * 1024  # bytes


class _MailRead(Read[P]):
    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    def sources(self, params: P, page: Page[Any]) -> Iterable[Source]:
        assert isinstance(page, MailPage)
        return page.sources

    def changed_by(self, params: P, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        assert isinstance(page, MailPage)
        return page.changed_by(effects)

    def _items(self, messages: Sequence[Stored], mailbox: Mailbox, length: int) -> list[dict[str, Any]]:
        """Return the messages as a list shows them, with snippets of so many characters, if any."""
        subjects, snippets = _subjects(messages, mailbox), mailbox.snippets(messages) if length else {}
        people = _people(messages, mailbox)
        return [
            self._item(each, each.headers, subjects[each.id], people.get(each.id, str))
            | ({"snippet": brief(snippets.get(each.id, ""), length)} if length else {})
            for each in messages
        ]

    def _item(
        self, message: Stored, headers: Headers, subject: str, person: Callable[[Address], str]
    ) -> dict[str, Any]:
        return {
            "id": message.id,
            "folder": message.folder,
            "from": person(headers.sender),
            **{name: [*map(person, headers.addresses(name))] for name in ("to", "cc", "bcc")},
            "subject": subject,
            "date": message.date.astimezone(self._backend.timezone).isoformat(),
            "unread": not message.has("\\Seen"),
            "labels": [
                flag.lstrip("\\").lower() if flag[0] == "\\" else flag for flag in message.flags if flag != "\\Seen"
            ],
            "bulk": headers.is_bulk,
            "bytes": message.size,
            "thread": message.thread or next(iter(headers.thread), None),
        }


class Search(_MailRead[SearchParams]):
    name = "mail.search"
    description = (
        'Find mail in one folder or "all", newest first. `before` and `after` are ISO dates or times. '
        "`unanswered` in sent finds who has not replied."
    )
    params = SearchParams
    tool_defaults = {"limit": 20, "snippet": 60}

    def read(self, params: SearchParams, wire: Wire) -> Page[Any]:
        mailbox, items = self._backend.open(wire), list[dict[str, Any]]()
        is_all = mailbox.folders.means_all(params.folder)
        folders = mailbox.everywhere() if is_all else [mailbox.folders.named(params.folder, "folder")]
        matcher, shown, cursor, cut_short = Matcher(params, mailbox.person, wire), list[Stored](), None, ""
        length = params.snippet if _has_snippets(wire) else 0
        try:
            for found, place in _progress(mailbox, folders, matcher, params, wire.deadline):
                items += self._items(found, mailbox, length)
                shown += found
                cursor = place
        except OutOfTime as error:
            if cursor is None:
                raise
            cut_short = f"The search was cut short, so there may be more: pass `next` as `cursor` to go on. {error}"
        changing = partial(pending.to_search, mailbox, folders, matcher, shown)
        page = MailPage.of(items, changing, cursor, f"{cut_short} {mailbox.not_searched}")
        return page.with_sources(of_messages(mailbox, shown, items))


class Conversation(_MailRead[OfMessage]):
    name = "mail.thread"
    reveals = ("mail.search",)
    description = "List a message's whole conversation across folders, oldest first, with the owner's replies."
    params = OfMessage

    def read(self, params: OfMessage, wire: Wire) -> Page[Any]:
        mailbox = self._backend.open(wire)
        (message,) = mailbox.look_up([params.message], "message")
        members = _once_each(
            conversation(message, mailbox.near_conversation(message), mailbox.person), message, mailbox
        )
        end = (start := int(params.cursor or 0)) + _THREAD_PAGE
        items = self._items(members[start:end], mailbox, LONGEST_SNIPPET if _has_snippets(wire) else 0)
        cursor = str(end) if end < len(members) else None
        more = f"The thread has {len(members):,} messages. Pass `next` as `cursor` for later ones." if cursor else ""
        return MailPage.of(
            items, partial(pending.to_thread, members, mailbox.person), cursor, f"{more} {mailbox.not_searched}"
        ).with_sources(of_messages(mailbox, members, items))


class Get(_MailRead[GetParams]):
    name = "mail.get"
    description = "Get the text and attachments of up to 20 messages by id. They stay unread. Secrets are masked."
    params = GetParams
    tool_defaults = {"html": False, "limit": 10_000}

    def read(self, params: GetParams, wire: Wire) -> Page[Any]:
        mailbox = self._backend.open(wire)
        start = int(params.cursor or 0)
        if len(ids := [*dict.fromkeys(params.message)]) > 1:
            return self._several(ids, mailbox, params, wire.deadline)
        (message,) = mailbox.look_up(ids, "message")
        item, longest = self._opened(message, read_letter(mailbox.raw(message, "message")), mailbox, params)
        end, changing = start + (params.limit or longest), partial(pending.to_messages, [message])
        more = f"This is {end - start:,} of {longest:,} characters. Pass `next` as `cursor` for the rest."
        page = MailPage.of([item], changing, str(end), more) if end < longest else MailPage.of([item], changing)
        return page.with_sources(of_messages(mailbox, [message], [item]))

    def _several(self, ids: Sequence[str], mailbox: Mailbox, params: GetParams, deadline: float | None) -> Page[Any]:
        """Return the messages that can be read, in the order given. The note names every other, and any that is cut."""
        found = mailbox.present(ids, "message")
        messages = [*{each.id: each for each in found.values()}.values()] or mailbox.look_up(ids, "message")
        fitting, room = [], LARGEST_MESSAGE
        for each in messages:
            if each.size <= room:
                fitting.append(each)
                room -= each.size
        items, cut = dict[str, dict[str, Any]](), []
        for message, letter in zip(fitting, mailbox.letters(fitting), strict=True):
            if letter:
                items[message.id], longest = self._opened(message, letter, mailbox, params)
                cut += [message.id] if longest > (params.limit or longest) else []
            if deadline is not None and time.monotonic() > deadline:
                break
        notes = {
            "Not in the mailbox (a search gives the current ids)": [each for each in ids if each not in found],
            "Not read, for lack of time or room (get each alone)": [e.id for e in messages if e.id not in items],
            f"Cut short (get each alone, with `cursor` {params.limit}, for the rest)": cut,
        }
        note = " ".join(f"{what}: {', '.join(which)}." for what, which in notes.items() if which)
        page = MailPage.of(items.values(), partial(pending.to_messages, messages), note=note)
        return page.with_sources(of_messages(mailbox, messages, page.items))

    def _opened(
        self, message: Stored, letter: Letter, mailbox: Mailbox, params: GetParams
    ) -> tuple[dict[str, Any], int]:
        """Return a message's item, and the full length of its longest version."""
        screen = Screen(letter, mailbox.person.masks)
        versions = {
            "text": screen.text if params.html else readable(screen.text, screen.html),
            "html": screen.html if params.html else None,
            "hidden_text": screen.hidden or None,
        }
        start, longest = int(params.cursor or 0), max(len(each or "") for each in versions.values())
        end = start + (params.limit or longest)
        item = {
            **self._item(message, letter.headers, screen.subject, screen.person),
            "reply_to": [*map(screen.person, letter.headers.addresses("reply-to"))],
            **{name: text and excerpt(text, start, end) for name, text in versions.items()},
            "masked": screen.withholds,
            "attachments": [
                {
                    "part": each.part,
                    "name": shown_name(each, screen),
                    "type": each.media_type,
                    "bytes": len(each.data),
                }
                for each in letter.attachments
            ],
        }
        return item, longest


class Folders(_MailRead[NoParams]):
    name = "mail.folders"
    description = "List the mail folders."
    params = NoParams

    def read(self, params: NoParams, wire: Wire) -> Page[Any]:
        mailbox = self._backend.open(wire)
        folders = mailbox.folders
        items = (
            {
                "id": name,
                "name": name,
                "role": "inbox" if name == "INBOX" else folders.role_of(name),
                "messages": mailbox.total(name),
            }
            for name in sorted(folders.names, key=lambda name: (name != "INBOX", name))
        )
        return MailPage.of(items, pending.to_folders)


def _has_snippets(wire: Wire) -> bool:
    """An assertion reads no bodies, and nor does an agent that may not open messages."""
    return wire.deadline is not None and Get.name not in wire.barred


def _once_each(members: Sequence[Stored], asked: Stored, mailbox: Mailbox) -> list[Stored]:
    """Keep one copy of each message: the one that was asked about, or else one outside the trash and junk."""

    def rank(each: Stored) -> tuple[bool, bool]:
        return each.id == asked.id, not mailbox.is_discarded(each)

    kept = {
        mark(each.headers) if each.headers.get("message-id") else each.id: each.id for each in sorted(members, key=rank)
    }
    ids = set(kept.values())
    return [each for each in members if each.id in ids]


def _subjects(messages: Sequence[Stored], mailbox: Mailbox) -> dict[str, str]:
    """Return each message's subject as an agent may see it, by id."""
    if not mailbox.person.masks:
        return {each.id: marked(each.headers.subject) for each in messages}
    screened = mailbox.screened(messages, len(messages))
    return {each.id: safe_line(marked(each.title)) for each in screened}


def _people(messages: Sequence[Stored], mailbox: Mailbox) -> dict[str, Callable[[Address], str]]:
    """Return how to write out the people of each message in whose names there may be a secret, by id."""

    def unopened(address: Address) -> str:
        return str(Address(address.address, unopened_name(address.name)))

    doubtful = [each for each in messages if mailbox.person.masks and has_doubtful_names(each.headers)]
    small = [each for each in doubtful if each.size <= _OPENED_FOR_A_NAME]
    opened = {each.id: Screen(e).person for each, e in zip(small, mailbox.letters(small), strict=True) if e}
    return {each.id: opened.get(each.id, unopened) for each in doubtful}


def _progress(
    mailbox: Mailbox, folders: Sequence[str], matcher: Matcher, params: SearchParams, deadline: float | None
) -> Iterator[tuple[list[Stored], str | None]]:
    """Yield a page's matches a few at a time, each time with the cursor from which the search would go on.

    It looks for one match more than the page holds, to tell whether there is a next page.
    """
    candidates, room, examined, last = mailbox.search_across(folders, matcher, params.cursor), params.limit, 0, None
    while True:
        misses = examined - (params.limit - room)
        mailbox.at_once = min(max(room + 1, misses), _AT_ONCE)
        batch = list(islice(candidates, mailbox.at_once))
        found = list(mailbox.among(batch, folders, matcher))
        kept, has_more, examined = found[:room], len(found) > room, examined + len(batch)
        last, room = kept[-1] if kept else last, room - len(kept)
        if has_more or len(batch) < mailbox.at_once:
            yield kept, mailbox.cursor(last) if last and has_more else None
            return
        # The server may have found a message by a secret that a read masks. So a search for a guess at one, which has
        # few candidates, is never cut short by the clock, and gives no cursor that names a message which it left out.
        is_broad = examined >= _AT_ONCE
        if place := batch[-1] if is_broad else last:
            yield kept, mailbox.cursor(place)
        if is_broad and deadline is not None and time.monotonic() > deadline:
            raise OutOfTime("It ran out of time.")
