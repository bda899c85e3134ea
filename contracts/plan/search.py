"""What a list of plans is narrowed to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import Status

_MOST_TERMS = 20
_QUOTED = re.compile(r"""["“„”]([^"“”]*)["“”]|(?<!\w)['‘]([^'’]*)['’](?!\w)""")
_PUNCTUATION = ".,;:!?()<>\"“”'‘’"
_FILLER = frozenset(
    "a about all an and any anything are at by did do does done everything find for from happened has have i in is it "
    "me my of on plan plans show that the to was we were what when which who with you assistant agent".split()
)
_MAIL, _MEETING = ("mail", "sends", "replies", "forwards"), ("calendar", "event", "invit")
# Other words for what a preview says.
_ALIKE = {
    **dict.fromkeys(("mail", "email", "e-mail", "message", "mailed", "emailed", "sent", "wrote"), _MAIL),
    **dict.fromkeys(("meeting", "appointment", "event", "booked", "scheduled"), _MEETING),
    **dict.fromkeys(("reply", "replied", "answered"), ("repl",)),
    **dict.fromkeys(("buy", "bought", "purchase", "order"), ("purchase", "buy", "order")),
    **dict.fromkeys(("pay", "paid", "spend", "spent"), ("pay", "refund", "purchase")),
    **dict.fromkeys(("delete", "deleted", "removed"), ("delet", "trash", "remov")),
    "cancelled": ("cancel",),
}


@dataclass(frozen=True)
class Wanted:
    statuses: Sequence[Status] = ()
    agent: str | None = None
    account: str | None = None
    mode: Mode | None = None
    text: str = ""
    since: datetime | None = None  # of its last change of status, as is `until`
    until: datetime | None = None
    money: Literal["any", "in", "out"] | None = None  # what its receipt observed
    at_least: Decimal | None = None  # in whichever currency that was
    within: Sequence[str] | None = None  # every account of the plan is one of these
    is_by_change: bool = False  # the latest to change comes first, instead of the latest to be proposed


def terms(text: str) -> list[tuple[str, ...]]:
    """Read a search. A plan matches if, for each term, it has one of the term's spellings."""
    text = " ".join(text.casefold().split())
    phrases = [each.strip() for found in _QUOTED.findall(text) for each in found if each.strip()]
    words = [re.sub("['’]s$", "", each.strip(_PUNCTUATION)) or each for each in _QUOTED.sub(" ", text).split()]
    telling = [each for each in words if each not in _FILLER]
    is_question = phrases or telling or words[1:]
    found = [*((each,) for each in phrases), *map(_spellings, telling if is_question else words)]
    return [(*dict.fromkeys((*each, *map(unaccented, each))),) for each in found[:_MOST_TERMS]]


def unaccented(text: str) -> str:
    text = unicodedata.normalize("NFKD", text)
    accents = {ord(each): None for each in set(text) if unicodedata.combining(each)}
    return text.translate(accents) if accents else text


def _spellings(word: str) -> tuple[str, ...]:
    stem = re.sub("(?<=[a-z]{3})(?:ing|ed|e?s)$", "", word) if word.isalpha() else word
    return (word, stem, *_ALIKE.get(word, _ALIKE.get(word.removesuffix("s"), ())))
