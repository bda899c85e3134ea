"""Whom an Outlook mailbox has heard from and written to, from its latest mail and from searches."""

from collections.abc import Iterator, Sequence

from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.contacts import Sighting, Sought, Tie, people_in
from foreshow.adapters.mail.people.correspondents import Correspondents
from foreshow.adapters.microsoft.mail.items import AUTOMATIC, BRIEF, FULL
from foreshow.adapters.microsoft.mail.mailbox import OutlookMailbox, phrase

_LATEST, _BY_NAME = 100, 25  # messages read of the sent mail, and as many of the received
_MOST_SEARCHED = 25  # recipients of one message


def correspondents(mailbox: OutlookMailbox, recipients: Sequence[Address]) -> Correspondents:
    person, sent = mailbox.person, mailbox.folders.used_as("sent")
    seen = [*_seen(mailbox, [mailbox.newest(e, None, top=_LATEST, **BRIEF) for e in (sent, "INBOX")])]
    known = {each.address.key for each in seen if each.tie is Tie.WRITTEN_TO or person.is_inside(each.address)}
    strangers = [each.address for each in recipients if each.key not in known and not person.is_owner(each)]
    searches = [
        mailbox.url(folder, search=phrase(each, "participants:"), top=10, **BRIEF)
        for each in strangers[:_MOST_SEARCHED]
        for folder in (sent, None)
    ]
    seen += _seen(mailbox, searches)
    written_to, heard_from, copied = (
        frozenset(each.address.key for each in seen if each.tie is tie)
        for tie in (Tie.WRITTEN_TO, Tie.HEARD_FROM, Tie.COPIED)
    )
    return Correspondents(written_to, heard_from, copied, partial=len(strangers) > _MOST_SEARCHED)


def sightings(mailbox: OutlookMailbox, sought: Sought) -> list[Sighting]:
    sent = mailbox.folders.used_as("sent")
    targets = [mailbox.newest(each, None, top=_LATEST, **FULL) for each in (sent, None)]
    if words := [each for each in sought.given.split() if any(map(str.isalnum, each))]:
        named = phrase(max(words, key=len), "participants:")
        targets += [mailbox.url(each, search=named, top=_BY_NAME, **BRIEF) for each in (sent, None)]
    mailbox.unsearched = (
        f"Outlook finds only whole words, and the latest {_BY_NAME} sent and received messages that it found were "
        f"read. Parts of words and other accents were sought only in the latest {_LATEST} of each."
    )
    return [*_seen(mailbox, targets)]


def _seen(mailbox: OutlookMailbox, targets: Sequence[str]) -> Iterator[Sighting]:
    """Yield the people in the first page of each listing. Spam, the trash, drafts and automatic mail vouch for nobody.

    Sent mail has no headers that would show it to be automatic, so such mail is listed apart.
    """
    graph, person, sent = mailbox.graph, mailbox.person, mailbox.folders.used_as("sent")
    listings = [mailbox.url(sent, filter=each, select="internetMessageId", top=1000) for each in AUTOMATIC if sent]
    pages = graph.many([*listings, *targets])
    automatic = (item for page in pages[: len(listings)] for item in graph.items(page))
    read = {(each.get("internetMessageId") or each["id"], sent) for each in automatic}
    for page in pages[len(listings) :]:
        for each in mailbox.stored((page or {}).get("value", ())):
            mark = each.headers.get("message-id") or each.id, each.folder  # a search gives other ids
            if not (mark in read or each.has("\\Draft") or mailbox.is_discarded(each)):
                read.add(mark)
                is_sent = mailbox.folders.role_of(each.folder) == "sent" and person.is_owner(each.headers.sender)
                yield from (Sighting(who, tie, each.date) for who, tie in people_in(each.headers, is_sent, person))
