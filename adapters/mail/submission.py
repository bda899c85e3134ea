"""A message's envelope, and the `message` effect that follows from it."""

from collections.abc import Sequence

from foreshow.adapters.kit import Blocked, Stage
from foreshow.adapters.kit.smtp import Smtp
from foreshow.adapters.mail.account import Account
from foreshow.adapters.mail.addresses import Address
from foreshow.adapters.mail.leaks import masked
from foreshow.adapters.mail.letter import Letter
from foreshow.adapters.mail.params import MOST_RECIPIENTS
from foreshow.adapters.mail.snapshot import Snapshot
from foreshow.contracts.canonical import digest
from foreshow.contracts.effects import Effect, Message, Recipient
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Request
from foreshow.contracts.text import brief, counted, listing, size


def plan_submission(
    raw: bytes, letter: Letter, bcc: Sequence[Address], account: Account, snapshot: Snapshot, stage: Stage
) -> tuple[Request, Message]:
    fields = {"to": letter.headers.addresses("to"), "cc": letter.headers.addresses("cc"), "bcc": bcc}
    recipients = [
        Recipient(address=each.address, via=via, name=each.name) for via, people in fields.items() for each in people
    ]
    addresses = [each.address for each in recipients]
    if not 0 < len(addresses) <= MOST_RECIPIENTS:
        problem = f"The message would have {len(addresses):,} recipients. It needs from 1 to {MOST_RECIPIENTS:,}."
        raise Blocked("bad_address", problem, "to")
    beyond_ascii = [each for each in (account.address.address, *addresses) if not each.isascii()]
    if beyond_ascii and not snapshot.takes_utf8:
        problem = f"The mail server cannot carry {beyond_ascii[0]}: it lacks SMTPUTF8. Use an ASCII address."
        raise Blocked("bad_address", problem, "to")
    if 0 < snapshot.size_limit < len(raw):
        problem = f"The message is {size(len(raw))}, and the mail server takes {size(snapshot.size_limit)} at most."
        raise Blocked("too_large", f"{problem} Send fewer or smaller attachments.", "attachments")
    subject = masked(letter.headers.subject)
    files = f", with {counted(len(letter.attachments), 'attachment')}" if letter.attachments else ""
    effect = Message(
        summary=f"Sends {_title(subject)} to {_audience(recipients)}{files}.",
        group="Sends {count} separate messages.",
        reversibility="irreversible",
        basis="request",
        request=0,
        recipients=tuple(recipients),
        subject=subject,
        facts=describe(letter, len(raw)),
    )
    request = Smtp.submission(account.smtp, account.address.address, addresses, stage.keep(raw), bool(beyond_ascii))
    return request, effect


def describe(letter: Letter, length: int) -> dict[str, Json]:
    return {
        "sender": letter.headers.sender.address,
        "message_id": letter.headers.get("message-id"),
        "in_reply_to": letter.headers.get("in-reply-to") or None,
        "bytes": length,
        "attachments": [
            {"name": each.name, "type": each.media_type, "bytes": len(each.data), "digest": digest(each.data)}
            for each in letter.attachments
        ],
    }


def acknowledged(rehearsed: Effect, answered: bool) -> Effect:
    """SMTP offers nothing to read back. All that is known is that the server took the message on."""
    assert rehearsed.kind == "message"
    summary = f"The mail server accepted {_title(rehearsed.subject)} for {_audience(rehearsed.recipients)}."
    basis = "acknowledged" if answered else "observed"
    group = "The mail server accepted {count} separate messages."
    return rehearsed.model_copy(update={"summary": summary, "basis": basis, "group": group})


def _title(subject: str) -> str:
    return f"“{brief(subject)}”" if subject else "a message with no subject"


def _audience(recipients: Sequence[Recipient]) -> str:
    blind = sum(each.via == "bcc" for each in recipients)
    if len(recipients) > 4:
        hidden = f", {blind:,} of them in Bcc" if blind else ""
        return f"{len(recipients):,} people{hidden}: {listing([each.address for each in recipients], 3)}"
    names = [each.address + ("" if each.via == "to" else f" ({each.via.title()})") for each in recipients]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
