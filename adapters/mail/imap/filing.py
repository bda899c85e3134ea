"""A change to stored messages, as IMAP commands."""

from collections.abc import Sequence

from foreshow.adapters.kit import Blocked, Rehearsed, Stage
from foreshow.adapters.mail.changes import Change, Erased, Labelled, Moved
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.stored import Stored, in_batches
from foreshow.contracts.effects import Effect
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Request

_BATCH = 500  # messages in one request, which keeps its line within what servers accept


def prepare(mailbox: ImapMailbox, change: Change, messages: Sequence[Stored]) -> None:
    imap = mailbox.imap
    expunges = isinstance(change, Erased) or (isinstance(change, Moved) and not imap.can("MOVE"))
    if expunges and not imap.can("UIDPLUS"):
        problem = "The IMAP server lacks UIDPLUS, so removing these could take other messages along."
        raise Blocked("unsupported", f"{problem} Use a mail program.")
    if isinstance(change, Erased) and imap.can("X-GM-EXT-1"):
        roles = {mailbox.folders.role_of(folder) for folder in {each.folder for each in messages}}
        if roles - {"trash", "junk", "drafts"}:
            problem = "Outside its Trash, Gmail only takes a label off a deleted message."
            raise Blocked("unsupported", f"{problem} Use mail.trash first.")
    if isinstance(change, Moved):
        mailbox.examine(change.target)


def plan(
    mailbox: ImapMailbox, change: Change, messages: Sequence[Stored], endpoint: str, stage: Stage
) -> Rehearsed[None]:
    totals = {folder: mailbox.count(folder) for folder in {each.folder for each in messages}}
    requests: list[Request] = []
    effects: list[Effect] = []
    for number, batch in enumerate(in_batches(messages, _BATCH)):
        requests.append(_request(change, endpoint, [each.id for each in batch]))
        for index, message in enumerate(batch):
            effects.append(change.effect(message, number, stage, totals[message.folder]))
            mailbox.put(message, _after(change, message, stage.minted(number, str(index))))
    memo: dict[str, Json] = {}
    if isinstance(change, Moved):
        target = mailbox.examined[change.target]
        memo = {"validity": target.validity, "first_uid": target.next_uid, "to_trash": change.removes}
    return Rehearsed(requests, effects, memo=memo)


def _request(change: Change, endpoint: str, ids: list[Json]) -> Request:
    if isinstance(change, Moved):
        return Request(endpoint=endpoint, operation="MOVE", params={"messages": ids, "to": change.target})
    if isinstance(change, Labelled):
        add: list[Json] = [flag for flag, on in change.wanted.items() if on]
        remove: list[Json] = [flag for flag, on in change.wanted.items() if not on]
        return Request(endpoint=endpoint, operation="STORE", params={"messages": ids, "add": add, "remove": remove})
    return Request(endpoint=endpoint, operation="EXPUNGE", params={"messages": ids})


def _after(change: Change, message: Stored, new_id: str) -> Stored | None:
    if isinstance(change, Moved):
        return message._replace(id=new_id, folder=change.target)
    if isinstance(change, Labelled):
        touched = {flag.lower() for flag in change.wanted}
        kept = [flag for flag in message.flags if flag.lower() not in touched]
        return message._replace(flags=(*kept, *(flag for flag, on in change.wanted.items() if on)))
    return None
