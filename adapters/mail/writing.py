"""mail.send, mail.reply, mail.forward and mail.draft."""

import mimetypes
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from foreshow.adapters.kit import Action, Blocked, Rehearsed, Stage, Unreachable, Wire
from foreshow.adapters.mail import answering
from foreshow.adapters.mail.account import Account
from foreshow.adapters.mail.addresses import distinct
from foreshow.adapters.mail.cautions import about_recipients
from foreshow.adapters.mail.compose import Outgoing, compose, with_bcc
from foreshow.adapters.mail.contents import inspect
from foreshow.adapters.mail.copies import Kind, copy_effect, find_copies, plan_copy
from foreshow.adapters.mail.leaks import find_leaks
from foreshow.adapters.mail.letter import Attachment, read_letter
from foreshow.adapters.mail.params import Attach, Composed, DraftParams, ForwardParams, ReplyParams, SendParams
from foreshow.adapters.mail.snapshot import Snapshot
from foreshow.adapters.mail.submission import acknowledged, describe, plan_submission
from foreshow.contracts.effects import Effect
from foreshow.contracts.errors import choices
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Notice, PlannedStep, Request
from foreshow.contracts.receipt import Act, Reply

P = TypeVar("P", bound=Composed)

# These file a Sent copy themselves, a moment after they take the message.
_FILE_THEIR_OWN = ("smtp.gmail.com", "smtp.googlemail.com", "smtp.office365.com", "smtp-mail.outlook.com")


class _Write(Action[P, Snapshot]):
    id_params = ("message", "reply_to", "attachments.*.message")
    kind: Kind = "sent"

    def __init__(self, account: Account) -> None:
        self._account = account

    @abstractmethod
    def finish(self, mail: Outgoing, params: P, snapshot: Snapshot) -> tuple[Outgoing, list[Notice]]:
        """Add this action's part to what all of them take."""

    def observe(self, params: P, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        account = self._account
        snapshot = earlier or Snapshot.start(account, wire)
        snapshot.opened = {}
        if not account.only_sends:
            imap, mailbox = wire.imap(account.imap), snapshot.mailbox
            for field, message_id in _originals(params).items():
                (message,) = mailbox.look_up(imap, [message_id], field)
                snapshot.opened[field] = message, read_letter(mailbox.raw(imap, message, field))
        elif _originals(params):
            raise Blocked("no_such_message", "This account has no IMAP, so it cannot attach received mail.")
        if self.kind == "sent":
            smtp = wire.smtp(account.smtp)
            snapshot.size_limit, snapshot.takes_utf8 = smtp.size_limit, smtp.takes_utf8
        return snapshot

    def advise(self, params: P, snapshot: Snapshot, wire: Wire) -> Snapshot:
        account = self._account
        if snapshot.correspondents is None and not account.only_sends:
            snapshot.correspondents = account.address_book.everyone(wire.imap(account.imap), snapshot.mailbox.folders)
        return snapshot

    def rehearse(self, params: P, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        account = self._account
        files = [_attachment(each, f"attachments.{index}", snapshot) for index, each in enumerate(params.attachments)]
        given = Outgoing(params.to, params.cc, params.bcc, "", params.text, None, files)
        mail, warnings = self.finish(given, params, snapshot)
        to = distinct(mail.to)
        cc = distinct(mail.cc, to)
        mail = replace(mail, to=to, cc=cc, bcc=distinct(mail.bcc, [*to, *cc]))
        raw = compose(mail, account.address, stage.now.astimezone(account.timezone), stage.seed)

        # From here on, all comes from the bytes.
        letter = read_letter(raw)
        contents, about_text = inspect(letter, stage)
        everyone = [*letter.headers.addresses("to"), *letter.headers.addresses("cc"), *mail.bcc]
        warnings += [*about_recipients(everyone, account, snapshot.correspondents), *about_text]
        requests: list[Request] = []
        effects: list[Effect] = []
        yields: dict[str, Json] = {
            "message_id": letter.headers.get("message-id"),
            "thread": letter.headers.thread[0],
            "recipients": [each.address for each in everyone],
        }
        if not find_leaks(letter.headers.subject):  # a plan holds no secret
            yields["subject"] = letter.headers.subject
        if self.kind == "sent":
            request, message = plan_submission(raw, letter, mail.bcc, account, snapshot, stage)
            requests, effects = [request], [message]
        if self.kind == "drafts" or (not account.only_sends and snapshot.mailbox.folders.used_as("sent")):
            own = with_bcc(raw, mail.bcc)
            copy = plan_copy(own, self.kind, snapshot.mailbox, account.imap.url, len(requests), stage)
            facts = describe(letter, len(raw)) if self.kind == "drafts" else {}
            requests.append(copy.request)
            effects.append(copy.effect.model_copy(update={"facts": copy.effect.facts | facts}))
            yields |= {"id": copy.effect.id, "message": copy.effect.id}
        pinned: dict[str, Json] = {field: message.id for field, (message, _) in snapshot.opened.items()}
        return Rehearsed(requests, effects, snapshot, warnings, contents, pinned=pinned, yields=yields)

    def execute(self, request: Request, wire: Wire) -> Reply:
        if request.operation == "SEND":
            return wire.smtp(self._account.smtp).send(request)
        imap = wire.imap(self._account.imap)
        if self.kind == "sent":
            for pause in (0, 1, 2, 3, 4) if self._account.smtp.host in _FILE_THEIR_OWN else (0,):
                time.sleep(pause)
                if filed := find_copies(imap, request):
                    return Reply(minted={"0": filed[0].id})
        return imap.send(request)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        answers = {act.operation: act.answer for act in acts}
        if answers.get("SEND") == "refused":
            return []
        last = len(step.requests) - 1
        copies: list[Effect] = []
        if step.requests[last].operation == "APPEND":
            try:
                found = find_copies(wire.imap(self._account.imap), step.requests[last])
                copies = [copy_effect(each, self.kind, last, done=True) for each in found]
            except Unreachable:
                # That the mail went matters more than its copy, and must reach the receipt.
                if answers.get("SEND") != "accepted":
                    raise
        # We file only after an answer. So a copy with no answer is the server's own, and shows that it sent.
        if answers.get("SEND") == "accepted" or (answers.get("SEND") == "none" and copies):
            return [acknowledged(step.effects[0], answered=answers["SEND"] == "accepted"), *copies]
        return copies


class Send(_Write[SendParams]):
    name = "mail.send"
    params = SendParams

    def finish(self, mail: Outgoing, params: SendParams, snapshot: Snapshot) -> tuple[Outgoing, list[Notice]]:
        return replace(mail, subject=params.subject, html=params.html), []


class ReplyTo(_Write[ReplyParams]):
    name = "mail.reply"
    params = ReplyParams

    def finish(self, mail: Outgoing, params: ReplyParams, snapshot: Snapshot) -> tuple[Outgoing, list[Notice]]:
        original = snapshot.opened["message"][1].headers
        mail = answering.threaded(replace(mail, html=params.html), original)
        return answering.addressed(mail, original, params.all, self._account)


class Forward(_Write[ForwardParams]):
    name = "mail.forward"
    params = ForwardParams

    def finish(self, mail: Outgoing, params: ForwardParams, snapshot: Snapshot) -> tuple[Outgoing, list[Notice]]:
        return answering.forwarded(mail, snapshot.opened["message"][1]), []


class Draft(_Write[DraftParams]):
    name = "mail.draft"
    params = DraftParams
    kind = "drafts"

    def finish(self, mail: Outgoing, params: DraftParams, snapshot: Snapshot) -> tuple[Outgoing, list[Notice]]:
        warnings: list[Notice] = []
        if params.reply_to:
            original = snapshot.opened["reply_to"][1].headers
            mail = answering.threaded(mail, original)
            if not mail.to:
                mail, warnings = answering.addressed(mail, original, False, self._account)
        return replace(mail, subject=params.subject or mail.subject, html=params.html), warnings


def _originals(params: Composed) -> dict[str, str]:
    """The received messages that the parameters name, by the parameter's path."""
    named = {field: getattr(params, field, None) for field in ("message", "reply_to")}
    named |= {f"attachments.{index}.message": each.message for index, each in enumerate(params.attachments)}
    return {field: message_id for field, message_id in named.items() if message_id}


def _attachment(given: Attach, field: str, snapshot: Snapshot) -> Attachment:
    if given.name and given.base64 is not None:
        media_type, compression = mimetypes.guess_type("file:" + given.name)
        known = media_type if media_type and not compression else "application/octet-stream"
        is_utf8_text = known.startswith("text/") and given.base64.decode(errors="ignore").encode() == given.base64
        return Attachment(given.name, known, given.base64, {"charset": "utf-8"} if is_utf8_text else {})
    held = snapshot.opened[f"{field}.message"][1].attachments
    found = [each for each in held if each.part == given.part] or [each for each in held if each.name == given.part]
    if len(found) != 1:
        remedy = choices(given.part or "", (f"{each.part} ({each.name})" for each in held))
        raise Blocked("no_such_part", f"The message has no one attachment {given.part!r}. {remedy}", f"{field}.part")
    return replace(found[0], name=given.name or found[0].name, content_id=None)
