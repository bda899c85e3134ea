"""What every action that writes a message shares: its preview, its sending and its read-back."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
    Given,
    Json,
    Notice,
    PlannedStep,
    Readers,
    Rehearsed,
    Reply,
    Request,
    Stage,
    Undoing,
    WayBack,
    Wire,
    listing,
)
from foreshow.adapters.mail.actions import replies
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK, Backend, Kind, Snapshot, Written
from foreshow.adapters.mail.mailbox.threads import Thread
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.compose import Outgoing, compose
from foreshow.adapters.mail.message.letter import Letter, read_letter
from foreshow.adapters.mail.params import (
    MOST_RECIPIENTS,
)
from foreshow.adapters.mail.preview import originals, slips
from foreshow.adapters.mail.preview.cautions import about_recipients
from foreshow.adapters.mail.preview.contents import inspect
from foreshow.adapters.mail.preview.originals import Taken
from foreshow.adapters.mail.preview.submission import naming_alias
from foreshow.adapters.mail.redaction.attached import file_digests, is_withheld
from foreshow.adapters.mail.redaction.screen import Screen, safe_line

P = TypeVar("P", bound=Given)


@dataclass(frozen=True)
class Material:
    """A message that is ready to be written out, and what its preview needs to know of where it came from."""

    mail: Outgoing
    words: slips.Words | None  # the sender's own, unless the message is a formality
    warnings: Sequence[Notice] = ()
    taken: Sequence[Taken] = ()  # the received files that it passes on
    repeated: Letter | None = None  # what it repeats of a message in the mailbox, secrets included
    has_own_subject: bool = False  # the agent gave it
    is_forward: bool = False


class Writing(Action[P, Snapshot]):
    kind: Kind = "sent"
    answers = ""  # the parameter that names the message which this one answers

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    @abstractmethod
    def gather(self, params: P, snapshot: Snapshot, wire: Wire) -> None:
        """Read the messages that the step needs into `snapshot.opened`, and its thread if it has one."""

    @abstractmethod
    def material(self, params: P, snapshot: Snapshot) -> Material: ...

    def connect(self, params: P, snapshot: Snapshot, wire: Wire) -> None:
        """Open the endpoints that the step will write to."""
        self._backend.prepare_writing(snapshot.mailbox, self.kind, wire)
        if self.kind == "sent":
            self._backend.prepare_recipients(snapshot.mailbox, partial(self._recipients, params, snapshot))

    def _recipients(self, params: P, snapshot: Snapshot) -> list[Address]:
        mail = self.material(params, snapshot).mail
        return [*mail.to, *mail.cc, *mail.bcc]

    def open_original(self, path: str, given: str, known_as: Mapping[str, str], snapshot: Snapshot, wire: Wire) -> None:
        """Open the received message that the parameter at `path` names, wherever it is now."""
        follow = partial(self._backend.trail.follow, given, snapshot.mailbox, wire, path)
        snapshot.opened[path] = originals.open_original(snapshot.mailbox, given, path, known_as.get(given, ""), follow)

    def observe(self, params: P, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        snapshot.opened, snapshot.thread = {}, None
        self.gather(params, snapshot, wire)
        self.connect(params, snapshot, wire)
        return snapshot

    def advise(self, params: P, snapshot: Snapshot, wire: Wire) -> Snapshot:
        snapshot.correspondents = self._backend.correspondents(snapshot.mailbox, self._recipients(params, snapshot))
        return snapshot

    def rehearse(self, params: P, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        person, material = snapshot.mailbox.person, self.material(params, snapshot)
        mail, taken, repeated, warnings = material.mail, material.taken, material.repeated, [*material.warnings]
        answers = snapshot.opened.get(self.answers)
        original = Screen(repeated) if repeated else None
        screen = original if original and person.masks and original.withholds else None
        has_secret_file = any(is_withheld(each.file) for each in taken)
        # A saved draft's files are sent as they are, with or without a mark.
        is_guessable = screen or has_secret_file or (mail.body and repeated and None in file_digests(repeated))
        mail = replace(mail, salt=stage.salt[32:]) if is_guessable else mail
        raw = compose(mail, person.address, stage.runs_at.astimezone(person.timezone), stage.seed)

        # From here on, all comes from the bytes.
        letter = read_letter(raw)
        # Only a subject that was taken over is judged by the original, or a plan would confirm a guess at a code.
        subject = letter.headers.subject
        title = original.shown(subject) if original and not material.has_own_subject else safe_line(subject)
        contents, about_text = inspect(letter, title, stage, screen)
        everyone = [*letter.headers.addresses("to"), *letter.headers.addresses("cc"), *mail.bcc]
        if self.kind == "sent" and not 0 < len(everyone) <= MOST_RECIPIENTS:
            problem = f"The message would have {len(everyone):,} recipients. It needs from 1 to {MOST_RECIPIENTS:,}."
            raise Blocked("bad_address", problem, "to")
        readers: Readers = "approvers" if screen or taken else "everyone"
        written = Written(self.kind, raw, letter, title, mail.bcc, answers, readers)
        planned = self._backend.plan_writing(snapshot.mailbox, written, stage)
        snapshot.written.append(letter.headers)
        snapshot.answered |= {letter.headers.get("in-reply-to"): answers[0].id} if answers else {}
        if answers and (why := replies.breaks_thread(letter.headers, answers[1].headers)):
            warnings.append(Notice(code="new_thread", message=f"This starts a new thread for its readers: {why}."))
        origins = originals.sources(letter.attachments, taken)
        is_plain = answers and all(each.message.id == answers[0].id for each in taken)
        answered = answers[1].headers.addresses("from")[:1] if answers and is_plain else ()
        warnings += about_recipients(everyone, person, snapshot.correspondents, answered)
        warnings += [
            *originals.about_sign_ins(original, taken),
            *planned.warnings,
            *about_text,
            *originals.about_names(letter.attachments, origins),
        ]
        if answers:
            contents.append(originals.shown("In reply to", answers[1], person.masks, stage))
        thread = snapshot.thread or Thread((), (), ())
        if thread.latest:
            contents.append(originals.shown("Latest in the thread", thread.latest[-1][1], person.masks, stage))
            if answers and not person.is_owner((last := thread.latest[-1][0]).headers.sender):
                message = f"This does not answer the latest message of its thread, {thread.said(last)}."
                warnings.append(Notice(code="later_in_thread", message=message, about=(last.id,)))
        if self.kind == "sent" and material.words:
            warnings += slips.about_words(material.words, letter, may_be_empty=material.is_forward)
        if self.kind == "sent" and answers:
            warnings += slips.about_reply(answers[0], answers[1].headers, everyone, thread.others, person)
        yields: dict[str, Json] = {
            "message_id": letter.headers.get("message-id"),
            "thread": letter.headers.thread[0],
            "recipients": [each.address for each in everyone],
            **planned.yields,
        }
        if title == subject:  # a plan holds no secret
            yields["subject"] = subject
        if original_message := answers or snapshot.opened.get("message"):
            yields["original"] = originals.described(original_message[0])
        originals.remember(snapshot.opened, self._backend.trail, stage)
        facts = originals.origin_facts(origins)
        unsearched = {"Thread not searched in": listing(thread.closed, 5)} if thread.closed else {}
        return Rehearsed(
            planned.requests,
            originals.with_origins(naming_alias(planned.effects, letter.headers.sender, person), facts),
            snapshot,
            warnings,
            contents,
            relies=originals.relied_on(snapshot.opened, stage),
            pinned=originals.pinned(snapshot.opened),
            yields=yields,
            memo={**planned.memo, "origins": facts, "own_in_thread": " ".join(thread.own)},
            way_back=planned.way_back
            or (_discarding(planned.yields["id"], stage.account) if self.kind == "drafts" else None),
            examined=[NOTHING_CAN_BREAK],
            where={**planned.where, **unsearched},
            hazards=originals.discarded(snapshot.opened, snapshot.mailbox) | thread.hazards(stage),
            files=originals.files(letter, origins, stage),
            strangers=planned.strangers,
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        return originals.with_origins(
            self._backend.read_back_writing(step, acts, self.kind, wire), step.memo.get("origins")
        )


def _discarding(draft: Json, account: str) -> WayBack:
    step = Undoing(account=account, action="mail.delete", params={"messages": [draft]})
    return WayBack(steps=(step,), note="The draft can be deleted, unless it has been edited or sent.")
