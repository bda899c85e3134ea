"""Which effects of an agent's waiting plans would change what a mail read shows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import PrivateAttr

from foreshow.adapters.kit import Effect, Message, Page, Resource, Source
from foreshow.adapters.mail.mailbox.conversations import conversation, links
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.people.person import Person

Changing = Callable[[Sequence[Effect]], Iterable[Effect]]
_OF_MAIL = ("mail.message", "mail.draft", "mail.mark")


class MailPage(Page[Any]):
    """A page that remembers what would change it and whose text it shows, which its items alone do not tell."""

    _changing: Changing = PrivateAttr()
    _sources: Iterable[Source] = PrivateAttr(())

    @property
    def sources(self) -> Iterable[Source]:
        return self._sources

    def with_sources(self, sources: Iterable[Source]) -> "MailPage":
        self._sources = sources
        return self

    def changed_by(self, effects: Sequence[Effect]) -> Iterable[Effect]:
        return self._changing(effects)

    @classmethod
    def of(cls, items: Iterable[Any], changing: Changing, next: str | None = None, note: str = "") -> "MailPage":
        page = cls(items=tuple(items), next=next, note=note.strip() or None)
        page._changing = changing
        return page


def on_mail(effects: Iterable[Effect]) -> Iterator[Resource]:
    """Yield the effects that make, change or remove a message."""
    return (e for e in effects if e.kind == "resource" and e.type in _OF_MAIL and not e.facts.get("unchanged"))


def to_messages(shown: Sequence[Stored], effects: Sequence[Effect]) -> Iterator[Effect]:
    ids = {each.id for each in shown}
    return (each for each in on_mail(effects) if each.id in ids)


def answering(shown: Sequence[Stored], person: Person, effects: Sequence[Effect]) -> Iterator[Effect]:
    """Yield the effects that send a reply in the thread of one of these messages."""
    ids = {name for each in shown for name in links(each.headers)}
    for each in (each for each in effects if each.kind == "message"):
        if each.facts.get("in_reply_to"):
            is_reply = str(each.facts["in_reply_to"]) in ids
        else:  # its subject alone may make it one
            mail = Stored("", "", (), datetime.now(UTC), 0, _headers(each.subject, each.facts, {}, each), "")
            is_reply = len(conversation(mail, shown, person)) > 1
        if is_reply:
            yield each


def to_thread(members: Sequence[Stored], person: Person, effects: Sequence[Effect]) -> Iterator[Effect]:
    yield from answering(members, person, effects)
    yield from to_messages(members, effects)


def to_attachment(message: Stored, effects: Sequence[Effect]) -> Iterator[Effect]:
    return (each for each in on_mail(effects) if each.id == message.id and each.change == "delete")


def to_folders(effects: Sequence[Effect]) -> Iterator[Effect]:
    """Yield the effects that make, rename or delete a folder, or change how many messages one holds."""
    for each in effects:
        if each.kind == "resource" and each.type in ("mail.folder", "mail.label", "mail.message", "mail.draft"):
            is_label = "folders" in each.facts and any(key[0] != "\\" for key in each.after or ())
            if each.change != "update" or "folder" in (each.after or ()) or is_label or each.type == "mail.folder":
                yield each


def to_search(
    mailbox: Mailbox, folders: Sequence[str], matcher: Matcher, shown: Sequence[Stored], effects: Sequence[Effect]
) -> Iterator[Effect]:
    """Yield the effects that change a message on the page, or would bring another among the matches.

    A condition that an effect says nothing about, such as `text`, is taken to hold.
    """
    if matcher.query.unanswered:
        received = [each for each in shown if not mailbox.person.is_owner(each.headers.sender)]
        yield from answering(received, mailbox.person, effects)
    ids, sent = {each.id for each in shown}, {each.step: each for each in effects if each.kind == "message"}
    for_new, for_held = (
        Matcher(matcher.query.model_copy(update=dict.fromkeys(unknown)), mailbox.person)
        for unknown in (["thread"], ["thread", "to", "bulk"])
    )
    everything = mailbox.folders.used_as("all")
    searched = {*folders, *(mailbox.folders.outside_bins() if everything in folders else ())}
    # A waiting mail may be sent at any time from now on, so it gets the first such time that the query could accept.
    soonest = max(filter(None, [datetime.now(UTC), matcher.after]))

    def matches(effect: Resource, state: dict[str, Any] | None) -> bool:
        message = _sketch(effect, state or {}, sent.get(effect.step), soonest)
        is_there = message.folder in searched or any(map(message.has, folders))  # in Gmail, a label is a folder
        return state is not None and is_there and (for_new if effect.change == "create" else for_held).accepts(message)

    for each in (each for each in on_mail(effects) if each.id in ids or each.type != "mail.mark"):
        if each.id in ids or (matches(each, each.after) and not matches(each, each.before)):
            yield sent.get(each.step, each) if each.change == "create" else each


def _sketch(effect: Resource, state: dict[str, Any], sent: Message | None, undated: datetime) -> Stored:
    """Return a message as far as an effect describes it, in the effect's `before` or `after` state."""
    facts: dict[str, Any] = {**(sent.facts if sent else {}), **effect.facts}
    flags = dict.fromkeys(facts.get("flags", ["\\Seen"]), True) | state
    date = datetime.fromisoformat(facts["date"]) if "date" in facts else undated
    held = tuple(flag for flag, on in flags.items() if on is True)
    folder = state.get("folder", facts.get("folder", ""))
    return Stored(effect.id, folder, held, date, 0, _headers(effect.name, facts, state, sent), "")


def _headers(subject: str, facts: Mapping[str, Any], state: dict[str, Any], sent: Message | None) -> Headers:
    fields = {name: ", ".join(state.get(name, ())) for name in ("to", "cc", "bcc")}
    fields |= {"to": ", ".join(str(Address(each.address, each.name)) for each in sent.recipients)} if sent else {}
    fields |= {"from": f"{facts.get('sender_name', '')} <{facts.get('sender', '')}>", "subject": subject}
    return Headers("\n".join(f"{name}: {value}" for name, value in fields.items()).encode(errors="replace"))
