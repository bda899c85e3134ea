"""Submitting a message over SMTP, and putting our own copy into a folder: in Sent, or as a draft."""

import time
from collections.abc import Sequence

from foreshow.adapters.kit import Blocked, Rehearsed, Server, Stage, Unreachable, Wire
from foreshow.adapters.kit.imap import Imap
from foreshow.adapters.kit.smtp import Smtp
from foreshow.adapters.mail.backend import Kind, Written
from foreshow.adapters.mail.compose import with_bcc
from foreshow.adapters.mail.headers import Headers, split
from foreshow.adapters.mail.imap.mailbox import ImapMailbox, stored
from foreshow.adapters.mail.stored import FIELDS, Stored
from foreshow.adapters.mail.submission import (
    acknowledged,
    copy_effect,
    describe,
    message_effect,
    planned_title,
    require_within,
)
from foreshow.contracts.effects import Effect
from foreshow.contracts.model import Json
from foreshow.contracts.plan import PlannedStep, Request
from foreshow.contracts.receipt import Act, Reply

# These file a Sent copy themselves, a moment after they take the message.
_FILE_THEIR_OWN = ("smtp.gmail.com", "smtp.googlemail.com", "smtp.office365.com", "smtp-mail.outlook.com")


def plan(mailbox: ImapMailbox, written: Written, smtp: Server, imap: Server | None, stage: Stage) -> Rehearsed[None]:
    requests: list[Request] = []
    effects: list[Effect] = []
    if written.kind == "sent":
        message = message_effect(written.letter, written.title, written.bcc, len(written.raw), 0)
        sender, addresses = mailbox.person.address.address, [each.address for each in message.recipients]
        beyond_ascii = [each for each in (sender, *addresses) if not each.isascii()]
        if beyond_ascii and not mailbox.takes_utf8:
            problem = f"The mail server cannot carry {beyond_ascii[0]}: it lacks SMTPUTF8. Use an ASCII address."
            raise Blocked("bad_address", problem, "to")
        require_within(written.raw, mailbox.size_limit)
        requests = [
            Smtp.submission(smtp, sender, addresses, stage.keep(written.raw, written.readers), bool(beyond_ascii))
        ]
        effects = [message]
    if imap is None or not (written.kind == "drafts" or mailbox.folders.used_as("sent")):
        return Rehearsed(requests, effects)
    number, raw, folder = len(requests), with_bcc(written.raw, written.bcc), mailbox.folders.needed_as(written.kind)
    flags = ("\\Seen",) if written.kind == "sent" else ("\\Seen", "\\Draft")
    copy = Stored(stage.minted(number, "0"), folder, flags, stage.now, len(raw), Headers(split(raw)[0]), raw)
    copy = copy._replace(screened=written.title)
    mailbox.put(None, copy)
    params: dict[str, Json] = {"folder": folder, "flags": [*flags], "message_id": copy.headers.get("message-id")}
    requests.append(
        Request(endpoint=imap.url, operation="APPEND", params=params, body=stage.keep(raw, written.readers))
    )
    facts = describe(written.letter, len(written.raw)) if written.kind == "drafts" else {}
    effects.append(copy_effect(copy, written.kind, number, done=False, facts=facts))
    return Rehearsed(requests, effects, yields={"id": copy.id, "message": copy.id})


def append(request: Request, smtp: Server, imap: Imap) -> Reply:
    if "\\Draft" not in str(request.params["flags"]):
        for pause in (0, 1, 2, 3, 4) if smtp.host in _FILE_THEIR_OWN else (0,):
            time.sleep(pause)
            if filed := _copies(imap, request):
                return Reply(minted={"0": filed[0].id})
    return imap.send(request)


def read_back(step: PlannedStep, acts: Sequence[Act], kind: Kind, imap: Server | None, wire: Wire) -> list[Effect]:
    answers = {act.operation: act.answer for act in acts}
    if answers.get("SEND") == "refused":
        return []
    last = len(step.requests) - 1
    copies: list[Effect] = []
    if imap and step.requests[last].operation == "APPEND":
        try:
            copies = [
                copy_effect(each.titled_as(planned_title(step)), kind, last, done=True)
                for each in _copies(wire.imap(imap), step.requests[last])
            ]
        except Unreachable:
            # That the mail went matters more than its copy, and must reach the receipt.
            if answers.get("SEND") != "accepted":
                raise
    # We file only after an answer. So a copy with no answer is the server's own, and shows that it sent.
    if answers.get("SEND") == "accepted" or (answers.get("SEND") == "none" and copies):
        return [acknowledged(step.effects[0], answered=answers["SEND"] == "accepted"), *copies]
    return copies


def _copies(imap: Imap, request: Request) -> Sequence[Stored]:
    """The messages in the request's folder that have its Message-ID."""
    folder, message_id = str(request.params["folder"]), str(request.params["message_id"])
    validity, next_uid, _ = imap.examine(folder)
    # The newest are read rather than searched, since a server's index can lag.
    uids = {*imap.search([("HEADER Message-ID", message_id)]), *imap.uids_from(max(1, next_uid - 20))}
    messages = (stored(folder, validity, each) for each in imap.headers(uids, FIELDS))
    return [each for each in messages if message_id in each.headers.message_ids("message-id")]
