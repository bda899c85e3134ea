"""Putting a message of our own into a folder: a Sent copy, or a draft."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from foreshow.adapters.kit import Stage
from foreshow.adapters.kit.imap import Imap
from foreshow.adapters.mail.headers import Headers, split
from foreshow.adapters.mail.leaks import masked
from foreshow.adapters.mail.mailbox import Mailbox
from foreshow.adapters.mail.stored import FIELDS, Stored
from foreshow.contracts.effects import Resource
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Request
from foreshow.contracts.text import brief, listing

Kind = Literal["sent", "drafts"]


@dataclass(frozen=True)
class Copy:
    request: Request
    effect: Resource


def plan_copy(raw: bytes, kind: Kind, mailbox: Mailbox, endpoint: str, number: int, stage: Stage) -> Copy:
    folder = mailbox.folders.needed_as(kind)
    flags = ("\\Seen",) if kind == "sent" else ("\\Seen", "\\Draft")
    message = Stored(stage.minted(number, "0"), folder, flags, stage.now, len(raw), Headers(split(raw)[0]), raw)
    mailbox.add(message)
    params: dict[str, Json] = {"folder": folder, "flags": [*flags], "message_id": message.headers.get("message-id")}
    request = Request(endpoint=endpoint, operation="APPEND", params=params, body=stage.keep(raw))
    return Copy(request, copy_effect(message, kind, number, done=False))


def find_copies(imap: Imap, request: Request) -> Sequence[Stored]:
    """The messages in the request's folder that have its Message-ID."""
    folder, message_id = str(request.params["folder"]), str(request.params["message_id"])
    validity, next_uid, _ = imap.examine(folder)
    # The newest are read rather than searched, since a server's index can lag.
    uids = {*imap.search([("HEADER Message-ID", message_id)]), *imap.uids_from(max(1, next_uid - 20))}
    arrivals = imap.headers(uids, FIELDS)
    messages = (Stored.fetched(folder, validity, each) for each in arrivals)
    return [each for each in messages if message_id in each.headers.message_ids("message-id")]


def copy_effect(message: Stored, kind: Kind, number: int, done: bool) -> Resource:
    subject, folder = masked(message.headers.subject), message.folder
    # A server that files its own Sent copy may leave Bcc out of it.
    fields = ("to", "cc") if kind == "sent" else ("to", "cc", "bcc")
    people = {name: [each.address for each in message.headers.addresses(name)] for name in fields}
    if kind == "sent":
        verb = "Filed" if done else "Files"
        summary, group = f"{verb} a copy of “{brief(subject)}” in {folder}.", f"{verb} {{count}} copies in {folder}."
    else:
        verb, everyone = "Saved" if done else "Saves", [address for each in people.values() for address in each]
        summary = f"{verb} the draft “{brief(subject)}” for {listing(everyone, 3) or 'nobody yet'}, unsent."
        group = f"{verb} {{count}} drafts, unsent."
    return Resource(
        summary=summary,
        group=group,
        reversibility="reversible",
        basis="observed" if done else "request",
        request=number,
        change="create",
        type="mail.message" if kind == "sent" else "mail.draft",
        id=message.id,
        name=subject,
        after={"folder": folder, **{name: [*each] for name, each in people.items()}},
        facts={"folder": folder},
    )
