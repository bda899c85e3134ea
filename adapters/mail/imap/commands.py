"""A change to stored messages, as IMAP commands."""

from collections.abc import Sequence

from foreshow.adapters.kit import Blocked, Effect, Json, Notice, Rehearsed, Request, Resource, Stage, counted, listing
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.syntax import is_flag
from foreshow.adapters.mail.mailbox.changes import Change, Erased, Labelled, Moved
from foreshow.adapters.mail.mailbox.snapshot import renamed_too_soon
from foreshow.adapters.mail.mailbox.stored import Stored, in_batches
from foreshow.adapters.mail.message.headers import Headers

_BATCH = 500  # messages in one request, which keeps its line within what servers accept


def prepare(mailbox: ImapMailbox, change: Change, messages: Sequence[Stored]) -> None:
    imap = mailbox.imap
    expunges = isinstance(change, Erased) or (isinstance(change, Moved) and not imap.can("MOVE"))
    if expunges and not imap.can("UIDPLUS"):
        problem = "The IMAP server lacks UIDPLUS, so removing these could take other messages along."
        raise Blocked("unsupported", f"{problem} Use a mail program.")
    provider, sources = mailbox.provider, {each.folder for each in messages}
    if vacated := sources.difference(mailbox.folders.names):
        raise renamed_too_soon(min(vacated))
    if (
        isinstance(change, Erased)
        and provider.erases_in
        and {_role(mailbox, e) for e in sources} - {*provider.erases_in}
    ):
        problem = f"Outside its Trash, {provider.name} only takes a label off a deleted message."
        raise Blocked("unsupported", f"{problem} Use mail.trash first.")
    if isinstance(change, Labelled) and (bad := [each for each in change.wanted if not is_flag(each)]):
        remedy = 'Use ASCII with no spaces and none of ( ) { % * " ]'
        raise Blocked("unsupported", f"{bad[0]!r} is not a label that IMAP can hold. {remedy}", "add")
    if isinstance(change, Labelled) and not provider.has_keywords and any(e[0] != "\\" for e in change.wanted):
        problem = f"{provider.name}'s labels cannot be set on this account: only read, flagged and answered can."
        raise Blocked("unsupported", f"{problem} Use its own website.", "add")
    if isinstance(change, Erased) and (trash := mailbox.folders.used_as("trash")):
        mailbox.total(trash)
    if isinstance(change, Moved):
        for source in sorted(sources - {change.target}):
            _require_real_move(mailbox, source, change.target)
        if change.removes and provider.trash_unlabels and not mailbox.labelled:
            _read_labels(mailbox)
        mailbox.examine(change.target)


def _role(mailbox: ImapMailbox, folder: str) -> str | None:
    return "inbox" if folder == "INBOX" else mailbox.folders.role_of(folder)


def _require_real_move(mailbox: ImapMailbox, source: str, target: str) -> None:
    name = mailbox.provider.name
    if source in mailbox.views:
        problem = f"In {name}, {source} only shows mail that lies in another folder."
        raise Blocked("unsupported", f"{problem} Find the message in that folder, and move it from there.", "messages")
    if target in mailbox.views:
        problem = f"In {name}, {target} only shows mail that lies in another folder, so nothing can move there."
        raise Blocked("unsupported", f"{problem} Choose a folder.", "to_folder")
    if {_role(mailbox, source), _role(mailbox, target)} == {*mailbox.provider.never_moves}:
        raise Blocked("unsupported", f"{name} moves no mail from {source} to {target}. Choose another.", "to_folder")


def _read_labels(mailbox: ImapMailbox) -> None:
    for view in (each for each in mailbox.views if "/" in each):
        mailbox.imap.examine(view)
        for each in mailbox.imap.headers(mailbox.imap.search([]), "MESSAGE-ID"):
            mailbox.labelled.setdefault(Headers(each.data).get("message-id"), []).append(view.partition("/")[2])


def with_lost_labels(effect: Resource, labels: Json) -> Resource:
    if not (labels and isinstance(labels, list)):
        return effect
    summary = f"{effect.summary} That takes off its labels for good: {listing([*map(str, labels)], 5)}."
    facts = effect.facts | {"labels_lost": labels}
    return effect.model_copy(update={"summary": summary, "reversibility": "compensable", "facts": facts})


def plan(
    mailbox: ImapMailbox, change: Change, messages: Sequence[Stored], endpoint: str, stage: Stage
) -> Rehearsed[None]:
    totals = {folder: mailbox.count(folder) for folder in {each.folder for each in messages}}
    requests: list[Request] = []
    effects: list[Effect] = []
    is_trashed = isinstance(change, Moved) and change.removes
    labelled = mailbox.labelled if is_trashed else {}
    for number, batch in enumerate(in_batches(messages, min(_BATCH, mailbox.imap.most))):
        requests.append(_request(change, endpoint, [each.id for each in batch]))
        for index, message in enumerate(batch):
            effect = change.effect(message, number, stage, totals[message.folder])
            lost = labelled and labelled.get(message.headers.get("message-id"))
            effects.append(with_lost_labels(effect, [*lost]) if lost else effect)
            mailbox.put(message, _after(change, message, stage.minted(number, str(index))))
    memo: dict[str, Json] = {}
    if isinstance(change, Moved):
        target = mailbox.examined[change.target]
        memo = {"validity": target.validity, "first_uid": target.next_uid, "to_trash": change.removes}
    elif isinstance(change, Erased) and (trash := mailbox.folders.used_as("trash")) in mailbox.examined:
        # A server can be set to move what is expunged there.
        state = mailbox.examined[str(trash)]
        memo = {"validity": state.validity, "first_uid": state.next_uid, "to_trash": True, "to": trash}
    warnings = []
    if about := tuple(each.id for each in effects if each.kind == "resource" and "labels_lost" in each.facts):
        said = f"{mailbox.provider.name} takes the labels off {counted(len(about), 'message')} here."
        warnings = [Notice(code="labels_lost", message=f"{said} An undo does not put them back.", about=about)]
    elif is_trashed and messages and mailbox.provider.trash_unlabels and not mailbox.views:
        said = f"{mailbox.provider.name} may take labels off. With All Mail hidden, an undo cannot put them back."
        warnings = [Notice(code="labels_lost", message=said)]
    return Rehearsed(requests, effects, warnings=warnings, memo=memo)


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
        return message.known_as(new_id, change.target)
    if isinstance(change, Labelled):
        touched = {flag.lower() for flag in change.wanted}
        kept = [flag for flag in message.flags if flag.lower() not in touched]
        return message._replace(flags=(*kept, *(flag for flag, on in change.wanted.items() if on)))
    return None
