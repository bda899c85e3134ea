"""A change to stored messages, as changes of labels. Never by thread, which would take its other messages along."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from foreshow.adapters.google.gmail.mailbox import GmailMailbox
from foreshow.adapters.kit import Act, Blocked, Effect, Json, PlannedStep, Rehearsed, Request, Stage
from foreshow.adapters.mail.mailbox.changes import Change, Erased, Labelled, Moved, label_effect
from foreshow.adapters.mail.mailbox.stored import Stored, in_batches

MODIFY, DELETE = "gmail.users.messages.batchModify", "gmail.users.messages.batchDelete"
NEW_LABEL, DROP_LABEL = "gmail.users.labels.create", "gmail.users.labels.delete"
RENAME_LABEL = "gmail.users.labels.patch"
DISCARD = "gmail.users.drafts.delete"  # which the usual grant allows, so that a draft can be undone
_BATCH = 1000


def prepare(mailbox: GmailMailbox, change: Change, messages: Sequence[Stored]) -> None:
    if isinstance(change, Erased) and any("DRAFT" in e.labels and e.id not in mailbox.draft_ids for e in messages):
        drafts = mailbox.google.listed("gmail.users.drafts.list", "drafts", userId="me", maxResults=500)
        mailbox.draft_ids |= {each["message"]["id"]: each["id"] for each in drafts}
    discards = _discards(mailbox, change, messages)
    mailbox.google.require(DISCARD if discards else DELETE if isinstance(change, Erased) else MODIFY)
    if isinstance(change, Labelled) and "\\Answered" in change.wanted:
        raise Blocked("unsupported", "Gmail keeps no mark for answered mail. Leave it out.", "add")
    mailbox.labels.require_possible(change, messages)
    for folder in {each.folder for each in messages}:
        mailbox.total(folder)


def plan(mailbox: GmailMailbox, change: Change, messages: Sequence[Stored], stage: Stage) -> Rehearsed[None]:
    wanted = change.wanted if isinstance(change, Labelled) and messages else {}
    requests, effects = new_labels(mailbox, (name for name, on in wanted.items() if on), stage)
    totals = {folder: mailbox.count(folder) for folder in {each.folder for each in messages}}
    discards = _discards(mailbox, change, messages)
    for batch in in_batches(messages, 1 if discards else _BATCH):
        body: dict[str, Json] = {"ids": [each.id for each in batch]}
        add, remove = _labels(mailbox, change, batch[0].folder)
        body |= {name: [*ids] for name, ids in (("addLabelIds", add), ("removeLabelIds", remove)) if ids}
        for message in batch:
            effects.append(change.effect(message, len(requests), stage, totals[message.folder]))
            after = (
                None
                if isinstance(change, Erased)
                else mailbox.labels.put_on(message, (message.labels | {*add}) - {*remove})
            )
            mailbox.put(message, after)
        operation = DISCARD if discards else DELETE if isinstance(change, Erased) else MODIFY
        params: dict[str, Json] = {"id": mailbox.draft_ids[batch[0].id]} if discards else {"body": body}
        requests.append(mailbox.google.request(operation, {"userId": "me", **params}))
    # An id stays the same wherever its message goes, so one that was rescued since the preview must be noticed.
    relies = {f"message {each.id}.folder": each.folder for each in messages}
    return Rehearsed(requests, effects, relies=relies)


def new_labels(mailbox: GmailMailbox, names: Iterable[str], stage: Stage) -> tuple[list[Request], list[Effect]]:
    """Return the requests and effects that create the missing labels. They come first in a step."""
    requests: list[Request] = []
    effects: list[Effect] = []
    for name in (name for name in names if mailbox.labels.id_of(name) is None):
        label = stage.minted(len(requests), "id")
        effects.append(label_effect(label, name, len(requests), done=False))
        requests.append(mailbox.google.request(NEW_LABEL, {"userId": "me", "body": {"name": name}}))
        mailbox.labels.add(label, name)
        mailbox.folders = mailbox.labels.folders()
    return requests, effects


def labels_made(step: PlannedStep, acts: Sequence[Act], mailbox: GmailMailbox) -> Iterator[Effect]:
    for act in (act for act in acts if act.operation == NEW_LABEL and act.answer != "refused"):
        params: Any = step.requests[act.number].params
        if label := mailbox.labels.id_of(params["body"]["name"]):
            yield label_effect(label, params["body"]["name"], act.number, done=True)


def read_back(step: PlannedStep, acts: Sequence[Act], mailbox: GmailMailbox) -> Iterator[Effect]:
    """Yield the changes that each message shows.

    Gmail's answer to a batch says nothing of any one message, so each is read.
    """
    yield from labels_made(step, acts, mailbox)
    rehearsed = {effect.id: effect for effect in step.effects if effect.kind == "resource"}
    for act in (act for act in acts if act.operation != NEW_LABEL and act.answer != "refused"):
        params: Any = step.requests[act.number].params
        body = params.get("body") or {"ids": [name for name, each in rehearsed.items() if each.request == act.number]}
        wanted = [{"userId": "me", "id": each, "format": "minimal"} for each in body["ids"]]
        for each, item in zip(body["ids"], mailbox.google.many("gmail.users.messages.get", wanted), strict=True):
            effect, labels = rehearsed[each], set((item or {}).get("labelIds", ()))
            if act.operation in (DELETE, DISCARD):
                yield from [] if item else [Erased().as_done(effect)]
            elif (
                item
                and labels.issuperset(body.get("addLabelIds", ()))
                and labels.isdisjoint(body.get("removeLabelIds", ()))
            ):
                after: Any = effect.after
                moved = isinstance(after.get("folder"), str)
                yield (Moved(after["folder"], effect.change == "delete") if moved else Labelled(after)).as_done(effect)


def _discards(mailbox: GmailMailbox, change: Change, messages: Sequence[Stored]) -> bool:
    return isinstance(change, Erased) and bool(messages) and all(each.id in mailbox.draft_ids for each in messages)


def _labels(mailbox: GmailMailbox, change: Change, folder: str) -> tuple[list[str], list[str]]:
    if isinstance(change, Moved):
        return mailbox.labels.for_move(folder, change)
    if not isinstance(change, Labelled):
        return [], []
    return mailbox.labels.for_flags(change.wanted)
