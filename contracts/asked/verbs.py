"""Find the verbs with which a request asks for something, and the words that belong to each."""

import re
from collections.abc import Iterator, Sequence

from foreshow.contracts.asked.passage import Passage
from foreshow.contracts.asked.vocabulary import NOUNS, PLAIN, VERB

KNOWN = re.compile(rf" *(?P<verb>{VERB})\b")

_LOOK_BACK = 400  # characters, in which to look for what "it" means
_LEAD = (
    r"(?:^|[.!?;:\n,+&]|\b(?:and|then|also|please|pls|just|only|now|so|but|you|u|kindly|let's|ahead)\b"
    r"|\b(?:can|could|shall) we\b|\b(?:needs?|wants?|like|have|got|you|me|us|forget|time|able|possible) to\b)"
)
_NOT_A_NOUN = r"(?:(?<=what|when|here)|(?<=who|how)|(?! (?:is|was|has|says|needs|wants|from)\b))"  # "the mail is"
_IMPERATIVE = re.compile(rf"{_LEAD} *(?P<verb>{VERB})(?![\w@'-]){_NOT_A_NOUN}")
_UNKNOWN = re.compile(rf"{_LEAD} *(?P<verb>[a-z]+) (?!the following\b)(?P<object>[a-z]+)")
_OBJECTS = ("the", "a", "an", "my", "our", "it", "them", "him", "her", "me", "that", "this", "up", "out")
# As in "can be deleted", "do you mind moving it" and "I'd like the server stopped".
_INFLECTED = re.compile(
    r"\b(?:(?:can|could|should|must|to)(?: all| now| just)? be|needs?|mind|(?:how|what) about) (?P<it>\w+(?:ed|ing))\b"
    r"|\b(?:like|wants?|needs?|have|get) [^.!?;,]{1,60}? (?P<last>\w+ed)(?= *(?:[.!?;,]|$|please\b))"
)
_STOP = re.compile(r"[.!?;](?=\s|$)|\n")
_ASIDE = re.compile(r"(?:,| -) (?:i|we|he|she|they|it's|there|\w+ (?:is|was|has|will|can|already|needs))\b")
_REFERRING = re.compile(
    r"\b(?:it|them|those|these|they|ones?|him|her|that (?:day|week)|that(?= *(?:[.?!]|$|to\b|for\b)))\b"
)
_VAGUE = re.compile("|".join([*NOUNS.values(), "day|diary|schedule"]))


def clauses(passage: Passage) -> list[tuple[re.Match[str], Passage]]:
    """Give each verb that is known, with its clause."""
    verbs = [*_IMPERATIVE.finditer(passage.open)]
    return [*_imperatives(passage, verbs)] or [*_indirect(passage)]


def has_unknown(passage: Passage) -> bool:
    """Whether a word that is not known stands where a verb would, before an object or a name."""
    for found in _UNKNOWN.finditer(passage.open):
        is_name = passage.typed[found.start("object")].isupper() and passage.typed[found.start("verb")].islower()
        is_known = found["verb"] in PLAIN or KNOWN.match(passage.open, found.start("verb"))
        if not is_known and (found["object"] in _OBJECTS or is_name):
            return True
    return False


def is_open_ended(passage: Passage) -> bool:
    """Whether it leaves the act to another text, as "do what the mail says" does."""
    return bool(re.search(rf"{_LEAD} *do (?:the|what|whatever|as)\b", passage.open))


def _imperatives(passage: Passage, verbs: Sequence[re.Match[str]]) -> Iterator[tuple[re.Match[str], Passage]]:
    """A clause runs to the end of its sentence or to an aside. One that names no object gets the words around it."""
    starts, earlier = [each.start("verb") for each in verbs], 0
    for found, start, limit in zip(verbs, starts, [*starts[1:], len(passage.open)], strict=False):
        end = stop.start() if (stop := _STOP.search(passage.open, start, limit)) else limit
        cut = aside.start() if (aside := _ASIDE.search(passage.open, start, end)) else end
        words = passage.open[found.end("verb") : cut]
        if _REFERRING.search(words) or _is_vague(words):
            earlier = max(earlier, start - _LOOK_BACK)
            own = passage.part(earlier, end if _is_vague(passage.open[earlier:start] + words) else cut)
            for other in (each for each in verbs if earlier <= each.start("verb") < start):
                own.blank(other.start("verb") - earlier, other.end("verb") - earlier)
        else:
            earlier, own = start, passage.part(start, cut)
        yield found, own


def _is_vague(words: str) -> bool:
    return all(each in PLAIN or _VAGUE.fullmatch(each) for each in re.findall(r"[\w'~:-]+", words))


def _indirect(passage: Passage) -> Iterator[tuple[re.Match[str], Passage]]:
    """Yield a verb that is not in the imperative, with all of the request."""
    for found in _INFLECTED.finditer(passage.open):
        start, end = found.span("it" if found["it"] else "last")
        stem = re.sub("(?:ed|ing)$", "", passage.open[start:end])
        for base in (stem, f"{stem}e", stem[:-1]):
            own = passage.part(0, len(passage.open))
            own.open = passage.open[:start] + base.ljust(end - start) + passage.open[end:]
            if verb := KNOWN.match(own.open, start):
                yield verb, own
                return
