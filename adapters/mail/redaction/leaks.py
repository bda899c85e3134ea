"""Secrets in mail: those that the kit knows, and the ways in which people write a password in prose or a table."""

import re

from foreshow.adapters.kit import leaks
from foreshow.adapters.mail.redaction.sign_in_words import MEETING, STATED_WORD
from foreshow.adapters.mail.redaction.tables import passwords_in_tables

CARD, _PASSWORD, with_masks = leaks.CARD, leaks.PASSWORD, leaks.with_masks
Leak = leaks.Leak
MASK = re.compile(r"\[an? [^\[\]\n]{1,300}, masked\]")

# A password of letters alone must end its sentence.
_PLAIN_PASSWORD = (
    r"(?i:pass(?:word|wd|phrase|wort)(?: (?:for|to) [\w -]{1,40}?)?)[*_]{0,2}"
    rf"""(?:[ ]{{0,3}}:[*_]{{0,2}}[ \t]{{0,8}}|[ ]is:\s{{0,4}}|[ ]is[ ])["'`“*]{{0,2}}{STATED_WORD}"""
)
_OTHER_PASSWORDS = (
    _PLAIN_PASSWORD,
    r"(?m)(?i:passphrase|(?:recovery|seed) phrase)(?: is)?:\s{1,4}(?P<value>[a-z]{2,15}(?: [a-z]{2,15}){2,23})\.?\r?$",
    r"(?im)^pass(?:word|wd|phrase|wort)\r?\n(?P<value>(?=\S{0,100}(?:\d|[!#$%&*+@^~]\S))(?!https?:|<)\S{6,200})\r?$",
    r"(?im)\b(?:user(?:name)?|login): ?\S{1,100}[\s/,|]{1,8}(?:pass|pwd?): ?(?P<value>\S{4,100})",
)
_PATTERNS = [
    *((kind, re.compile(pattern)) for kind, pattern in leaks.PATTERNS.items()),
    *((_PASSWORD, re.compile(pattern)) for pattern in _OTHER_PASSWORDS),
]
# Every pattern here implies this one, which spares most of ten thousand subjects the rest.
_WORTH_A_LOOK = re.compile(r"\S{13}|\d{4}.\d{4}|://|-----|(?i:pass|pw|phrase|secret|key|token)")


def find_leaks(text: str) -> list[Leak]:
    found_here = [Leak(*each, _PASSWORD, f"[{_PASSWORD}, masked]") for each in sorted(set(passwords_in_tables(text)))]
    if not _WORTH_A_LOOK.search(text):
        return found_here
    found_here += [
        Leak(*found.span("value" if "value" in pattern.groupindex else 0), kind, f"[{kind}, masked]")
        for kind, pattern in _PATTERNS
        for found in pattern.finditer(text)
        if not (kind == _PASSWORD and _is_for_call(found))
    ]
    return sorted([*found_here, *leaks.cards(text)], key=lambda leak: leak.start)


def masked(text: str) -> str:
    return with_masks(text, found) if (found := find_leaks(text)) else text


def _is_for_call(found: re.Match[str]) -> bool:
    """Whether a password is a meeting's. That is no secret, since it is in every invitation."""
    before = found.string[max(found.start() - 200, 0) : found.start()]
    if not found[0].lower().startswith("passw") or re.search(r"(?i)user|log ?in|account", before[-60:]):
        return False
    is_bare = found[0][8:9] == ":" and re.search(r"[\n\d,.|(] *$", before)
    return bool(re.search(r"(?i)(?:meeting|webinar|zoom) $", before) or (is_bare and MEETING.search(before)))
