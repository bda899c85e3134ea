"""Split a correction into tokens, each with a word class."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from foreshow.contracts.base.text import listing
from foreshow.contracts.english import lexicon, mail_words, quantities
from foreshow.contracts.english.scene import Scene, spelt
from foreshow.contracts.plan.clauses import party

_ALIKE = str.maketrans("’‘´`“”„–—−\xa0\u202f\t", "''''\"\"\"---   ")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_PLACE = rf"(?:{'|'.join(_ORDINALS)}|[0-9]{{1,4}}(?:st|nd|rd|th)|last|final)"
_COUNT = r"#?(?:[0-9]{1,4}|one|two|three|four|five|six|seven|eight|nine|ten)\b"
_AND = r"(?:,? (?:and|or|&|\+) |, ?)"
_BARE = r"""['"]?(?P<it>[\w*][\w*./:-]*(?<![.:]))['"]?"""
_TAG = r"""['"]?(?P<it>[\w:-]+ ?[=:] ?[\w*.-]+(?<!\.)|[\w-]+)['"]?"""
_BREAKS = {
    "STOP": r"[.;!?]+(?=\s|$)|:(?= +[a-z])|[;!?\n()•]|-+(?=\s)|/(?=\s)|so\b|[1-9]\)",
    "COMMA": r",|/",
    "BUT": r"but\b|though\b|however\b",
    "AND": r"and\b|&|\+|plus\b|as well as\b",
    "OR": r"n?or\b",
    "BECAUSE": r"(?:because|since|cos|coz|so(?= (?:that|we don|i don|i can|we can))"
    r"|as(?= (?:i|we|he|she|they|it|that|those)\b))\b",
}


class Token(NamedTuple):
    kind: str
    value: Any
    start: int
    end: int
    words: str = ""


def normal(text: str) -> str:
    """Lower the case, and unify quotes, dashes and spaces. The length is unchanged, so positions stay valid."""
    return "".join(char.lower() if len(char.lower()) == 1 else char for char in text).translate(_ALIKE)


def tokens(text: str, scene: Scene) -> list[Token]:
    """Tokenise the text, leaving out filler. An unknown word has the class `?`, and may have a hint as its value."""
    low, found, at = normal(text), list[Token](), 0
    while at < len(low):
        matches = [*_matches(text, low, at, scene)] if low[at] != " " else []
        if scene.mail and low[at] != " ":
            earlier = [each.kind for each in found]
            matches = [
                *mail_words.matches(low, at, scene, earlier),
                *matches,
                *mail_words.bare(low, at, scene, earlier),
            ]
        if not matches:
            word = re.compile(r"\w[\w'-]*|[$€£¥<>=%]").match(low, at)
            found += [Token("?", None, at, word.end())] if word else []
            at = word.end() if word else at + 1
            continue
        end, classed = max(matches, key=lambda match: match[0])  # of equals, the first
        words = low[at:end]
        if low.startswith("'s", end):
            end += 2
        found += [Token(kind, value, at, end, words) for kind, value in classed]
        at = end
    return found


_Match = tuple[int, list[tuple[str, Any]]]


def _matches(text: str, low: str, at: int, scene: Scene) -> Iterator[_Match]:
    """Yield every match at this position. Among matches of equal length, the earlier one wins."""
    names = [*_names(low, at, scene)]
    # A capital in mid-sentence tells Mark from mark.
    is_proper = text[at].isupper() and not text.isupper() and re.search(r"[\w,] +$", text[:at])
    yield from (
        each
        for each in names
        if each[1][0][0] == "FOLDER" or _is_a_name(each) or (is_proper and each[1][0][0] in ("WHO", "?"))
    )
    yield from ((found.end(), [(kind, found[0])]) for kind, each in _breaks() if (found := each.match(low, at)))
    for pattern, classes in lexicon.entries():
        if found := pattern.match(low, at):
            yield found.end(), _classed(classes, found[0], scene)
    yield from _steps(low, at, scene)
    for kind, pattern, read in _quantities():
        if found := pattern.match(low, at):
            with suppress(ValueError):
                yield found.end(), [(kind, read(found))]
    yield from names
    yield from _literals(text, low, at, scene)
    if found := re.compile(r"-?[$€£¥]?[0-9](?:[0-9.,]*[0-9])?").match(low, at):  # rather than a part of it
        yield found.end(), [("?", None)]


def _is_a_name(match: _Match) -> bool:
    """Whether a resource's name should win over the same word in the lexicon. `orders` does, but `keep` does not."""
    ((kind, name),) = match[1]
    classes = (each for pattern, each in lexicon.entries() if kind == "NAME" and pattern.fullmatch(name.lower()))
    return next(classes, "").startswith(("DEED", "MAIL", "MEETING", "PARTY", "DEPENDENT", "PEOPLE", "TYPE", "PART"))


@cache
def _breaks() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _BREAKS.items()]


@cache
def _quantities() -> list[tuple[str, re.Pattern[str], quantities.Reader]]:
    return [(kind, re.compile(rf"(?:{each})(?![\w@]|[-.,]\d|-\w)"), read) for kind, each, read in quantities.PATTERNS]


def _classed(classes: str, words: str, scene: Scene) -> list[tuple[str, Any]]:
    first, _, value = classes.partition(" ")
    if first in ("PER", "DEED", "TYPE", "PART", "FOLDER"):
        return [(first, value)]
    if first == "NEWER":
        return [(first, int(value))]
    own = ("OWN", scene.own_domains) if scene.own_domains else ("?", "set `own_domains` to say who is inside")
    return [own if kind == "OWN" else (kind, words) for kind in classes.split()]


def _names(low: str, at: int, scene: Scene) -> Iterator[_Match]:
    for word in (
        [*re.compile(r"\w+(?![\w@*]|[-./]\w|-\*)").finditer(low, at, at + 200)][:8] if low[at].isalnum() else ()
    ):
        name = spelt(low[at : word.end()])
        # "the contractors" are also those at contractor.example, and "kims" is "Kim's". But "new" is not news@.
        for each in (name, name.removesuffix("s"), f"{name}s" if name != "new" else name):
            kind, value = scene.names.get(each, ("", ()))
            is_many = kind == "WHO" and value[1:] and "@" in value[0] and each == name
            if kind and (each == name or kind == "WHO" or (kind, each) == ("FOLDER", "drafts")):
                either = listing([one.rstrip("@") for one in value], 5, " or ") if is_many else ""
                yield word.end(), [("?", f"that could be {either}") if is_many else (kind, value)]
                break


def _steps(low: str, at: int, scene: Scene) -> Iterator[_Match]:
    ids = [*scene.steps]

    def numbered(word: str) -> str | None:
        digits = re.sub(r"\D", "", word)
        place = len(ids) if word in ("last", "final") else _ORDINALS.index(word) + 1 if word in _ORDINALS else 0
        place = place or int(digits or quantities.number(word))
        return f"step{place}" if f"step{place}" in ids and digits else ids[place - 1] if 0 < place <= len(ids) else None

    forms = (
        rf"steps? ?{_COUNT}(?:{_AND}{_COUNT}(?! ?\w*[a-z]{{3}}| ?[$€£k]))*",
        rf"{_PLACE}(?:{_AND}{_PLACE})* (?:steps?|one|part)\b",
    )
    for found in filter(None, (re.compile(form).match(low, at) for form in forms)):
        steps = [*map(numbered, re.findall(rf"{_PLACE}|{_COUNT}", re.sub("(?<!step)(?<!steps) one$", "", found[0])))]
        yield found.end(), [("STEP", (each,)) if each else ("?", "the plan has no such step") for each in steps]
    for form in (rf"step {_BARE}", rf"{_BARE} (?:step|part|bit)\b"):
        if (said := re.compile(form).match(low, at)) and (named := [s for s in ids if s.lower() == said["it"]]):
            yield said.end(), [("STEP", (*named,))]


def _literals(text: str, low: str, at: int, scene: Scene) -> Iterator[_Match]:
    def match(pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(low, at)

    def typed(found: re.Match[str]) -> str:
        return text[found.start("it") : found.end("it")]

    if (
        scene.resources
        and (found := match(r"""['"](?P<it>[^'"]+)['"]"""))
        and scene.names.get(spelt(found["it"]), "-")[0] == "NAME"
    ):
        yield found.end(), [scene.names[spelt(found["it"])]]
    if found := match(r"(?:\w[\w.%+'-]*|\*)?@?(?:[^\W_][\w-]*\.)+[^\W\d_]{2,}(?![\w@*-])"):
        with suppress(ValueError):
            yield found.end(), [("WHO", (party(found[0]),))]
    tagged = r"(?:tagged(?: as| with)?|tag(?! (?:is|must|should|alone)))"
    for form in (rf"{tagged} {_TAG}", rf"{_TAG} tag(?:ged)?\b", r"(?P<it>[\w:-]+ ?= ?[\w*.-]+(?<!\.))"):
        if (found := match(form)) and found["it"] not in ("the", "a", "anything", "everything") and not _is_word(found):
            yield found.end(), [("TAG", re.sub(r" ?[=:] ?(?=[^=:]*$)", "=", typed(found)))]
    for shape, lead in (
        ("{}*", "(?:start|begin)(?:s|n?ing)? with|prefixed(?: with)?"),
        ("*{}", "end(?:s|ing)? (?:with|in)"),
    ):
        if found := match(rf"(?:names? )?(?:{lead}) {_BARE}"):
            yield found.end(), [("NAME", shape.format(typed(found).strip("*")))]
    if found := match(rf"{_BARE} in (?:the|its|their) names?"):
        yield found.end(), [("NAME", f"*{typed(found)}*")]
    for form in (
        r"""['"]?(?P<it>[\w/.-]+)['"]?(?: folders?| label|(?=,? (?:and|or) \w+ folders))\b""",
        r"""(?:folder|label) ['"]?(?P<it>[\w/-]+)""",
    ):
        if (found := match(form)) and not _is_word(found, but=("archive", "sent", "drafts", "trash", "work", "travel")):
            yield found.end(), [("FOLDER", typed(found))]
    found = match(r"in (?P<it>\w+)\b(?! folder)")
    if (
        found
        and scene.mail
        and typed(found).istitle()
        and found["it"] not in scene.names
        and not _is_word(found, ("archive",))
    ):
        yield found.end(), [("FOLDER", typed(found))]
    if found := match(r"""(?P<it>[\w*]+(?:[-_][\w*/]+)+|\*[\w-]+\*?|[\w-]+\*)""") or match(
        r"""['"](?P<it>[\w*./:-]+)['"]"""
    ):
        is_known = spelt(found["it"]) in scene.names and "*" not in found["it"]
        # As in "in us-east-1" and "non-empty buckets".
        is_no_name = re.search(r"\b(?:in|from) $", low[:at]) or match(r"non-|[a-z]+-[a-z]+ [a-z]{4,}(?<!stay)s\b")
        if not (is_known or is_no_name) and (scene.resources or not scene.mail):
            yield found.end(), [("NAME", typed(found))]


def _is_word(found: re.Match[str], but: tuple[str, ...] = ()) -> bool:
    known = any(pattern.fullmatch(found["it"]) for pattern, classes in lexicon.entries() if "PART" not in classes)
    return found["it"] not in but and (known or found["it"] in ("and", "or"))
