"""The effects of writing a message: whom it reaches, and the owner's own copy."""

from collections.abc import Mapping, Sequence
from typing import Any

from foreshow.adapters.kit import (
    Blocked,
    Effect,
    Json,
    Message,
    PlannedStep,
    Recipient,
    Resource,
    brief,
    counted,
    in_quotes,
    listing,
    size,
)
from foreshow.adapters.mail.backend import Kind
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.letter import Letter
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.attached import file_digests, planned_name


def message_effect(letter: Letter, subject: str, bcc: Sequence[Address], length: int, request: int) -> Message:
    fields = {"to": letter.headers.addresses("to"), "cc": letter.headers.addresses("cc"), "bcc": bcc}
    recipients = [
        Recipient(address=each.address, via=via, name=each.name) for via, people in fields.items() for each in people
    ]
    files = f", with {counted(len(letter.attachments), 'attachment')}" if letter.attachments else ""
    return Message(
        summary=f"Sends {_title(subject)} to {_audience(recipients)}{files}.",
        group="Sends {count} separate messages.",
        reversibility="irreversible",
        basis="request",
        request=request,
        recipients=tuple(recipients),
        subject=subject,
        facts=describe(letter, length),
    )


def naming_alias(effects: Sequence[Effect], sender: Address, person: Person) -> Sequence[Effect]:
    first, *rest = effects
    said = first.model_copy(update={"summary": f"{first.summary.removesuffix('.')}, from {sender.address}."})
    return effects if sender.key == person.address.key else [said, *rest]


def planned_title(step: PlannedStep) -> str:
    """Return the subject of the message that a step writes, as its preview showed it."""
    first = step.effects[0]
    return first.subject if first.kind == "message" else getattr(first, "name", "")


def require_within(raw: bytes, limit: int) -> None:
    if 0 < limit < len(raw):
        problem = f"The message is {size(len(raw))}, and the mail server takes {size(limit)} at most."
        raise Blocked("too_large", f"{problem} Send fewer or smaller attachments.", "attachments")


def copy_effect(message: Stored, kind: Kind, number: int, done: bool, facts: Mapping[str, Json] = {}) -> Resource:
    subject, folder = message.title, message.folder
    # A server that files its own Sent copy may leave Bcc out of it.
    fields = ("to", "cc") if kind == "sent" else ("to", "cc", "bcc")
    people = {name: [each.address for each in message.headers.addresses(name)] for name in fields}
    if kind == "sent":
        verb = "Filed" if done else "Files"
        summary, group = (
            f"{verb} a copy of {in_quotes(brief(subject))} in {folder}.",
            f"{verb} {{count}} copies in {folder}.",
        )
    else:
        verb, everyone = "Saved" if done else "Saves", [address for each in people.values() for address in each]
        summary = f"{verb} the draft {in_quotes(brief(subject))} for {listing(everyone, 3) or 'nobody yet'}, unsent."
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
        facts={"folder": folder, **facts},
    )


def answered_effect(original: Stored, number: int | None, done: bool = False) -> Resource:
    verb, was = "Marked" if done else "Marks", not done and original.has("\\Answered")
    return Resource(
        summary=f"{verb} {_title(original.title)} as answered.",
        group=f"{verb} {{count}} messages as answered.",
        reversibility="reversible",
        basis="observed",
        request=number,
        change="update",
        type="mail.mark",
        id=original.id,
        name=original.title,
        before={"\\Answered": was},
        after={"\\Answered": True},
        facts={"unchanged": True} if was else {},
    )


def describe(letter: Letter, length: int) -> dict[str, Json]:
    return {
        "sender": letter.headers.sender.address,
        "message_id": letter.headers.get("message-id"),
        "in_reply_to": letter.headers.get("in-reply-to") or None,
        "bytes": length,
        "attachments": [
            {
                "name": planned_name(each),
                "type": each.media_type,
                "bytes": len(each.data),
                "digest": digest,
            }
            for each, digest in zip(letter.attachments, file_digests(letter), strict=True)
        ],
    }


def acknowledged(rehearsed: Effect, answered: bool) -> Effect:
    """Reword a message's effect as accepted by the server. Whether it arrived cannot be known."""
    assert rehearsed.kind == "message"
    lists: Any = rehearsed.facts.get("lists", ())  # whose members are among the recipients
    people = [each for each in rehearsed.recipients if each.address.lower() not in lists]
    summary = f"The mail server accepted {_title(rehearsed.subject)} for {_audience(people or rehearsed.recipients)}."
    basis = "acknowledged" if answered else "observed"
    group = "The mail server accepted {count} separate messages."
    return rehearsed.model_copy(update={"summary": summary, "basis": basis, "group": group})


def _title(subject: str) -> str:
    return in_quotes(brief(subject)) if subject else "a message with no subject"


def _audience(recipients: Sequence[Recipient]) -> str:
    blind = sum(each.via == "bcc" for each in recipients)
    if len(recipients) > 4:
        hidden = f", {blind:,} of them in Bcc" if blind else ""
        return f"{len(recipients):,} people{hidden}: {listing([each.address for each in recipients], 3)}"
    names = [each.address + ("" if each.via == "to" else f" ({each.via.title()})") for each in recipients]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
