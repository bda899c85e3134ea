"""Submitting a message over SMTP, and putting our own copy into a folder: in Sent, or as a draft."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from foreshow.adapters.kit import (
    Act,
    Blocked,
    Effect,
    Json,
    Notice,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Resource,
    Server,
    Stage,
    Unreachable,
)
from foreshow.adapters.mail.backend import Kind, Written
from foreshow.adapters.mail.imap import providers
from foreshow.adapters.mail.imap.gmail_mailbox import GmailImapMailbox
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.smtp import Smtp
from foreshow.adapters.mail.mailbox import folders
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.compose import with_bcc
from foreshow.adapters.mail.message.headers import Headers, split
from foreshow.adapters.mail.preview.submission import (
    acknowledged,
    answered_effect,
    copy_effect,
    describe,
    message_effect,
    planned_title,
    require_within,
)

_PAUSES = (0.5, 0.5, 1, 1, 2, 5, 5, 5, 5, 5)  # seconds, while the server may yet file a copy of its own
_NEWEST = 20


@dataclass(frozen=True)
class Sending:
    smtp: Server
    imap: Server | None

    def prepare(self, mailbox: ImapMailbox) -> None:
        """Learn which senders the provider accepts, from the mail in Sent.

        IMAP cannot ask for them, but Sent shows each sender as the provider rewrote it.
        """
        if self._provider(mailbox).replaces_sender and self.imap and (sent := mailbox.folders.used_as("sent")):
            mailbox.examine(sent)
            for key in sorted(mailbox.person.senders.keys() - {self._login(mailbox), *mailbox.sends_as}):
                found = mailbox.at(sent, mailbox.imap.search([("FROM", key)])[-5:])
                mailbox.sends_as |= {each.headers.sender.key for each in found}

    def plan(self, mailbox: ImapMailbox, written: Written, stage: Stage) -> Rehearsed[None]:
        requests: list[Request] = []
        effects: list[Effect] = []
        yields: dict[str, Json] = {}
        if written.kind == "sent":
            requests, effects = self._submission(mailbox, written, stage)
        if self.imap and (written.kind == "drafts" or mailbox.folders.used_as("sent")):
            request, effect = _filing(mailbox, written, self.imap.url, len(requests), stage)
            requests, effects, yields = (
                [*requests, request],
                [*effects, effect],
                {"id": effect.id, "message": effect.id},
            )
        if self.imap and written.kind == "sent" and written.answers:
            effects.append(answered_effect(written.answers[0], len(requests)))
            requests.append(_marking(mailbox, written.answers[0], self.imap.url))
        return Rehearsed(requests, effects, warnings=[*self._cautions(mailbox, written)], yields=yields)

    def append(self, request: Request, mailbox: ImapMailbox) -> Reply:
        if "\\Draft" not in str(request.params["flags"]):
            ours, newest = _copies(mailbox, request)
            # Where the provider is not known, two copies of one message show that it files its own.
            ids = [name for each in newest if (name := each.headers.get("message-id"))]
            for pause in _PAUSES if self._provider(mailbox).files_own_copy or len({*ids}) < len(ids) else ():
                if not ours:
                    time.sleep(pause)
                    ours, _ = _copies(mailbox, request)
            if ours:
                return Reply(minted={"0": ours[0].id})
        reply = mailbox.imap.send(request)
        if not isinstance(mailbox, GmailImapMailbox):
            return reply
        with suppress(Unreachable, IndexError):  # the answer gives only its place, and not its id in Gmail
            return Reply(text=reply.text, minted={"0": _copies(mailbox, request)[0][0].id})
        return Reply(text=reply.text)

    def _login(self, mailbox: ImapMailbox) -> str:
        return self.smtp.username.lower() if "@" in self.smtp.username else mailbox.person.address.key

    def _provider(self, mailbox: ImapMailbox) -> providers.Provider:
        is_beside = self.imap and self.imap.host.replace("imap", "smtp") == self.smtp.host
        return providers.of_smtp(self.smtp.host, mailbox.provider if is_beside else providers.Provider())

    def _submission(self, mailbox: ImapMailbox, written: Written, stage: Stage) -> tuple[list[Request], list[Effect]]:
        message = message_effect(written.letter, written.title, written.bcc, len(written.raw), 0)
        sender, addresses = written.letter.headers.sender.address, [each.address for each in message.recipients]
        beyond_ascii = [each for each in (sender, *addresses) if not each.isascii()]
        if beyond_ascii and not mailbox.takes_utf8:
            problem = f"The mail server cannot carry {beyond_ascii[0]}: it lacks SMTPUTF8. Use an ASCII address."
            raise Blocked("bad_address", problem, "to")
        require_within(written.raw, mailbox.size_limit)
        body = stage.keep(written.raw, written.readers)
        return [Smtp.submission(self.smtp, sender, addresses, body, bool(beyond_ascii))], [message]

    def _cautions(self, mailbox: ImapMailbox, written: Written) -> Iterator[Notice]:
        provider, sender, login = self._provider(mailbox), written.letter.headers.sender, self._login(mailbox)
        if written.kind != "sent":
            return
        if self.imap and not (mailbox.folders.used_as("sent") or provider.files_own_copy):
            yield Notice(code="no_sent_copy", message=f"No copy of this mail is kept. {folders.lacks('sent')}")
        if provider.replaces_sender and sender.key not in {login, *mailbox.sends_as}:
            message = (
                f"{provider.name} sends this from {login}, unless {sender.address} is verified under "
                "“Send mail as”. Nothing in Sent shows that it is."
            )
            yield Notice(code="from_replaced", message=message, about=(sender.address,))


def read_back(step: PlannedStep, acts: Sequence[Act], kind: Kind, open: Callable[[], ImapMailbox]) -> list[Effect]:
    answers = {act.operation: act.answer for act in acts}
    if answers.get("SEND") == "refused":
        return []
    found: list[Stored] = []
    copies: list[Effect] = []
    for number, request in ((n, each) for n, each in enumerate(step.requests) if each.operation == "APPEND"):
        try:
            found = [each.titled_as(planned_title(step)) for each in _copies(open(), request)[0]]
        except Unreachable:
            # That the mail went matters more than its copy, and must reach the receipt.
            if answers.get("SEND") != "accepted":
                raise
        copies = [copy_effect(each, kind, number, done=True) for each in found]
    # We file only after an answer. So a copy with no answer is the server's own, and shows that it sent.
    if not (answers.get("SEND") == "accepted" or (answers.get("SEND") == "none" and copies)):
        return copies
    sent = acknowledged(step.effects[0], answered=answers["SEND"] == "accepted")
    marked = [*_marked(step, open)] if "STORE" in answers else []
    sender = found[0].headers.sender.address if found else str(sent.facts["sender"])
    if sender.lower() == str(sent.facts["sender"]).lower():
        return [sent, *copies, *marked]
    # The server's own copy shows that it replaced the sender, which must not pass as what was approved.
    said = {"summary": f"{sent.summary} It went from {sender}.", "facts": sent.facts | {"sender": sender}}
    replaced = (
        e.model_copy(update={"after": (e.after or {}) | {"from": sender}}) for e in copies if e.kind == "resource"
    )
    return [sent.model_copy(update=said), *replaced, *marked]


def _filing(mailbox: ImapMailbox, written: Written, url: str, number: int, stage: Stage) -> tuple[Request, Resource]:
    raw, folder = with_bcc(written.raw, written.bcc), mailbox.folders.needed_as(written.kind)
    flags = ("\\Seen",) if written.kind == "sent" else ("\\Seen", "\\Draft")
    copy = Stored(stage.minted(number, "0"), folder, flags, stage.now, len(raw), Headers(split(raw)[0]), raw)
    copy = mailbox.as_filed(copy._replace(screened=written.title))
    mailbox.put(None, copy)
    params: dict[str, Json] = {"folder": folder, "flags": [*flags], "message_id": copy.headers.get("message-id")}
    request = Request(endpoint=url, operation="APPEND", params=params, body=stage.keep(raw, written.readers))
    facts = describe(written.letter, len(written.raw)) if written.kind == "drafts" else {}
    return request, copy_effect(copy, written.kind, number, done=False, facts=facts)


def _marking(mailbox: ImapMailbox, original: Stored, url: str) -> Request:
    params: dict[str, Json] = {"messages": [original.id], "add": ["\\Answered"], "remove": []}
    if isinstance(mailbox, GmailImapMailbox):
        params["folder"] = mailbox.home_of(original)
    elif message_ids := original.headers.message_ids("message-id"):
        params["message_id"] = message_ids[0]  # by which it is found if it has been moved since
    return Request(endpoint=url, operation="STORE", params=params)


def answered_now(request: Request, mailbox: ImapMailbox) -> Stored | None:
    """Find the message that a reply's last request marks as answered, wherever it is now."""
    params: Any = request.params
    found = next(mailbox.fetch(params["messages"]), None)
    return mailbox.with_message_id(params["message_id"]) if found is None and "message_id" in params else found


def _marked(step: PlannedStep, open: Callable[[], ImapMailbox]) -> Iterator[Effect]:
    for effect in (each for each in step.effects if each.kind == "resource" and each.type == "mail.mark"):
        with suppress(Unreachable):
            found = answered_now(step.requests[effect.request or 0], open())
            if found and found.has("\\Answered"):
                yield answered_effect(found._replace(id=effect.id).titled_as(effect.name), effect.request, done=True)


def has_copy(mailbox: ImapMailbox, request: Request) -> bool:
    return bool(_copies(mailbox, request)[0])


def _copies(mailbox: ImapMailbox, request: Request) -> tuple[list[Stored], list[Stored]]:
    """Return the messages in the request's folder that have its Message-ID, and all that were read to find them."""
    folder, message_id, imap = str(request.params["folder"]), str(request.params["message_id"]), mailbox.imap
    next_uid = mailbox.examine(folder).next_uid
    # The newest are read rather than searched, since a server's index can lag.
    uids = {*imap.search([("HEADER Message-ID", message_id)]), *imap.uids_from(max(1, next_uid - _NEWEST))}
    read = [each._replace(folder=folder) for each in mailbox.at(folder, uids)]
    return [each for each in read if message_id in each.headers.message_ids("message-id")], read
