"""Keep an edit from changing only one of a mail's two versions, which would leave some readers with the old words."""

import html
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

_ADVICE = {
    "text": "still has the old words. Make the same change there, or empty it so that it follows the HTML.",
    "html": "still has the old words, and most readers see it instead of the text. Make the same change there, or "
    "empty it to send plain text.",
}
_INLINE = re.compile(r"</?(?:a|b|i|u|em|strong|span|font)\b[^<>]*>", re.IGNORECASE)


def left_behind(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[str, str] | None:
    """Name the version that an edit missed, with advice. An edit may change one alone to bring the two closer."""
    if not all(isinstance(each.get(name), str) and each[name].strip() for each in (old, new) for name in _ADVICE):
        return None
    for edited, other in (("text", "html"), ("html", "text")):
        was, now, kept = _words(old, edited), _words(new, edited), _words(new, other)
        if old[other] == new[other] and was != now and _apart(now, kept) >= _apart(was, kept) and now != kept:
            return other, _ADVICE[other]
    return None


def _words(params: Mapping[str, Any], name: str) -> list[str]:
    text: str = params[name]
    return (html.unescape(re.sub("<[^<>]*>", " ", _INLINE.sub("", text))) if name == "html" else text).split()


def _apart(one: list[str], other: list[str]) -> int:
    return (Counter(one) - Counter(other)).total() + (Counter(other) - Counter(one)).total()
