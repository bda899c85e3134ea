"""Putting a read's parameters into one short line, without anything that looks like a secret."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from foreshow.contracts.base.text import brief

LONGEST = 300  # characters
HIDDEN = "[hidden]"

_VALUES, _LONGEST_VALUE, _DEEPEST = 20, 500, 6
_SECRET_NAME = re.compile(r"pass(word|phrase|wd)|secret(?!_?id)|token|credential|authoriz|plaintext|cursor", re.I)
# These say which thing was read, and the provider chose them.
_ID_NAME = re.compile(r"(^|[._])(ids?|message|event|part|folder|region|service|operation)$|[a-z](Ids?|Identifier|Arn)$")
_PLAIN = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?|[\w.+-]+@[\w-]+(\.[\w-]+)+")
_CODE_IN_PARTS = re.compile(r"(?<![\w:.-])\d{1,4}( \d{1,4})+(?![\w:-])")


def asked(params: object, scrub: Callable[[str], str]) -> str:
    """Give `name=value` for each parameter. `scrub` removes the secrets that are known."""
    pairs = (f"{_masked(scrub(name))}={_shown(name, value, scrub)}" for name, value in islice(_leaves(params), _VALUES))
    return brief(", ".join(pairs), LONGEST)


def _leaves(value: object, name: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list | tuple) and depth >= _DEEPEST:
        yield name, "…"
    elif isinstance(value, dict):
        for key, each in islice(value.items(), _VALUES):
            shown = key if len(key) <= 60 else "…"
            yield from _leaves(each, f"{name}.{shown}" if name else shown, depth + 1)
    elif isinstance(value, list | tuple):
        for each in value[:_VALUES]:
            yield from _leaves(each, name, depth + 1)
    elif value not in (None, ""):
        yield name, value


def _shown(name: str, value: object, scrub: Callable[[str], str]) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if _SECRET_NAME.search(name):
        return HIDDEN
    if len(text) > _LONGEST_VALUE:
        return f"[{len(text):,} characters]"
    text = re.sub(r"fs_[\w-]{20,}|\S*://\S*", HIDDEN, scrub(text))
    return " ".join(text.split()) if _ID_NAME.search(name) else _masked(text)


def _masked(text: str) -> str:
    """Hide each word that could be a code or a key: one that is long, or has a digit and four characters."""

    def word(found: re.Match[str]) -> str:
        bare = found[0].strip("\"'()<>,.;:!?")
        could_be = len(bare) > 32 or (len(bare) >= 4 and any(map(str.isdigit, bare)))
        return HIDDEN if could_be and not _PLAIN.fullmatch(bare) else found[0]

    return re.sub(r"\S+", word, _CODE_IN_PARTS.sub(HIDDEN, " ".join(text.split())))
