"""Parse a ban on a whole kind of action, such as "never forward mail". No clause can say that."""

import re
from typing import NamedTuple

from foreshow.contracts.english import reach
from foreshow.contracts.english.tokens import normal


class Ban(NamedTuple):
    name: str
    actions: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()


_MAIL = r"(?:(?:any |my )?(?:e-?mails?|mails?|messages))"
_EVER = rf"(?:{reach.ALWAYS}|please|ever|again|at all)"
_NEVER = r"(?:(?:it |you |agents )?(?:never|do ?n[o']?t|must not|may not|can ?not|can't)(?: ever)?(?: let it)?)"
# Each ban, with the words for it after "never" and after "no".
_BANS = (
    (Ban("No forwarding", ("mail.forward",)), rf"forward(?: {_MAIL}| anything)?", r"forwarding|forwards"),
    (
        Ban("No sending mail", ("mail.send", "mail.reply", "mail.forward", "mail.send_draft")),
        rf"send {_MAIL}",
        rf"sending {_MAIL}",
    ),
    (
        Ban("No deleting mail for good", ("mail.delete",)),
        rf"permanently delete {_MAIL}|delete {_MAIL} (?:permanently|for good)",
        rf"permanently deleting {_MAIL}",
    ),
    (Ban("No mail filters", ("mail.create_filter",)), r"(?:create|make|add) (?:mail )?filters", r"(?:mail )?filters"),
    (Ban("No booking", ("calendar.create",)), r"(?:book|schedule) (?:any )?meetings", r"booking meetings"),
    (
        Ban("No purchases", ("purchase.checkout",)),
        r"(?:buy|order|purchase) anything|make (?:any )?purchases",
        r"purchases|buying|shopping",
    ),
    (Ban("No refunds", ("payment.refund",)), r"refund any(?:one|thing)|(?:give|issue|make) refunds", r"refunds"),
    (Ban("No spending", effects=("money out",)), r"spend (?:anything|(?:any |my )?money)", r"spending"),
)


def read(text: str) -> Ban | None:
    """Return the ban, if that is all that the text says."""
    words = " ".join(re.sub(r"[,.!]", " ", normal(text)).split())
    for ban, verb, noun in _BANS:
        if re.fullmatch(rf"(?:{_EVER} )*(?:{_NEVER} (?:{verb})|no (?:more )?(?:{noun}))(?: {_EVER})*", words):
            return ban
    return None
