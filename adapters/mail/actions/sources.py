"""Whose text a mail read shows, so that a value which an agent takes from a stranger can be traced."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foreshow.adapters.kit import Source
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.correspondents import recipients
from foreshow.adapters.mail.people.person import Person

_TEXTS = ("subject", "name", "snippet", "text", "hidden_text", "html")
_ADDRESS = r"(?<![\w.+'-])([\w.+'-]{1,64}+@[\w.-]{0,250}\w)"
_ATTRIBUTION = re.compile(rf"\bfrom:[^@\n]{{0,100}}?{_ADDRESS}|{_ADDRESS}>?[\s>]{{1,4}}wrote:", re.IGNORECASE)


def of_messages(mailbox: Mailbox, messages: Sequence[Stored], items: Sequence[Mapping[str, Any]]) -> Iterator[Source]:
    by_id = {each.id: each for each in messages}
    for item in items:
        yield from of_message(mailbox, by_id[item["id"]], item["subject"], item)


def of_message(mailbox: Mailbox, message: Stored, title: str, item: Mapping[str, Any]) -> Iterator[Source]:
    """A draft is no source, since the agent may have written it."""
    headers, person, role = message.headers, mailbox.person, mailbox.folders.role_of(message.folder)
    if role == "drafts":
        return
    # A list passes on anybody's text under its own address, and spam often claims to be from its recipient.
    is_doubtful = headers.is_bulk or role == "junk" or (message.folder == "INBOX" and person.is_owner(headers.sender))
    is_trusted = person.is_inside(headers.sender) and not is_doubtful
    texts = [item.get(name) or "" for name in _TEXTS]
    texts += [each["name"] or "" for each in item.get("attachments", ())]
    texts += [str(item.get("event", {}).get("location") or "")]
    texts += [each.rpartition("<")[0] for each in (item.get("from", ""), *item.get("to", ()), *item.get("cc", ()))]
    yield Source(
        "\n".join(filter(None, texts)),
        title=title,
        author=headers.sender.address,
        is_trusted=is_trusted,
        is_doubtful=is_doubtful,
        people=[each.address for each in recipients(headers)],
        is_private=not headers.is_bulk and role != "junk",
    )
    for text in texts if is_trusted else ():
        yield from _passed_on(text, title, person)


def _passed_on(text: str, title: str, person: Person) -> Iterator[Source]:
    """Yield the part of a colleague's text from where it first quotes or forwards an outsider."""
    for found in _ATTRIBUTION.finditer(text):
        if not person.is_inside(Address(author := (found[1] or found[2]).lower())):
            yield Source(text[found.start() :], title=title, author=author)
            return
