"""Runs of words, by which a passage is recognised whatever its case, punctuation and line breaks."""

import re
from collections.abc import Iterator
from itertools import islice

BLOCK = 8  # words
LONG = 3 * BLOCK

_MOST_WORDS = 20_000
# Chinese and Japanese have no spaces, so two characters count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_\u3040-\u9fff]+")


def blocks(text: str) -> Iterator[str]:
    """Cut a text that was read into runs that do not overlap."""
    words = _words(text)
    return (_term(words, start) for start in range(0, len(words) - BLOCK + 1, BLOCK) if len(words) >= LONG)


def windows(text: str) -> list[str]:
    """Give the run that starts at each word of an outgoing text, since a copy may begin anywhere."""
    words = _words(text)
    return [_term(words, start) for start in range(len(words) - BLOCK + 1) if len(words) >= LONG]


def _words(text: str) -> list[str]:
    return [each[0] for each in islice(_WORD.finditer(text.casefold()), _MOST_WORDS)]


def _term(words: list[str], start: int) -> str:
    return "passage " + " ".join(words[start : start + BLOCK])
