"""Secrets and card numbers in text. Patterns only: guessing by entropy flags ordinary prose."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CARD, PASSWORD = "a card number", "a password or key"

PATTERNS = {
    "a private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[A-Za-z0-9+/=\s]*+",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_|github_pat_)\w{30,}",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a Slack token": r"\bxox[abeprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}",
    "a Stripe key": r"\b(?:[sr]k_(?:live|test)|whsec)_\w{10,}",
    "a Google API key": r"\bAIza[\w-]{35}",
    "an API key": r"\bsk-(?=[\w-]{0,60}\d)[\w-]{24,}|\b(?:npm|hf)_[A-Za-z0-9]{30,}|\bSG\.[\w-]{20,}+\.[\w-]{20,}",
    "a Foreshow token": r"\bfs_[\w-]{40,}",
    "a signed web token": r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "a password in a URL": r"://[^\s:/@]{1,100}:(?P<value>[^\s/@]{3,200})@",
    # The value must have a digit or a symbol inside it, so that "the password is wrong." passes.
    PASSWORD: (
        r"(?i:pass(?:word|wd|phrase|wort)|secret(?:[ _]access)?(?:[ _]key)?|api[ _-]?key|(?:access|auth)[ _]token)"
        r"""(?: (?:for|to|of) [\w -]{1,40}?)?["'*_]{0,2}"""
        r"""(?:[ ]{0,3}[:=]|[ ]is:?)[*_]{0,2}\s{0,3}["'`]?(?!https?:|[<{$*\[])"""
        r"""(?P<value>(?=[^\s"']{0,100}(?:\d|[!#$%&*+/@^_~][^\s"']))[^\s"']{6,})"""
    ),
}
_CARD = re.compile(
    r"(?<![\w.+/-])(?:\d{14,19}|\d{4}([ .\xa0-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w/]|[.-]\d)", re.ASCII
)
_ISSUERS = re.compile(r"4(?:\d{15}|\d{18})|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")


class Leak(NamedTuple):
    start: int
    end: int
    kind: str
    mask: str


def find(text: str) -> list[Leak]:
    """Return the keys, tokens, labelled passwords and card numbers in a text."""
    matches = ((kind, found) for kind, pattern in PATTERNS.items() for found in re.finditer(pattern, text))
    spans = ((kind, found.span("value" if "value" in found.re.groupindex else 0)) for kind, found in matches)
    return [*(Leak(*span, kind, f"[{kind}, masked]") for kind, span in spans), *cards(text)]


def cards(text: str) -> Iterator[Leak]:
    for found in _CARD.finditer(text):
        digits = re.sub(r"\D", "", found[0])
        if _ISSUERS.fullmatch(digits) and _passes_luhn(digits):
            yield Leak(*found.span(), CARD, f"[a card number ending {digits[-4:]}, masked]")


def with_masks(text: str, leaks: Iterable[Leak]) -> str:
    pieces, end = [], 0
    for leak in sorted(leaks, key=lambda each: (each.start, -each.end)):
        if leak.start >= end:
            pieces += [text[end : leak.start], leak.mask]
        end = max(end, leak.end)
    return "".join(pieces) + text[end:]


def _passes_luhn(digits: str) -> bool:
    values = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value - 9 if value > 9 else value for value in values) % 10 == 0
