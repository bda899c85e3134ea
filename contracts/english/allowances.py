"""Parse a request to let mail run alone, such as "let mail to colleagues run alone, up to 20 a day".

This is the only form that lets more happen, so every word of the text must be accounted for.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from foreshow.contracts.corrections.protection import among
from foreshow.contracts.english import quantities, reach
from foreshow.contracts.english.reading import Puzzle
from foreshow.contracts.english.scene import Scene, spelt
from foreshow.contracts.english.tokens import normal
from foreshow.contracts.plan.clauses import party

_PER_DAY, _FILES = 10, 3  # unless the words give a number
_MAIL = r"(?:e-?mails?|mails?|messages?|repl(?:y|ies))"
_ALONE = (
    r"(?:(?:run|go(?: out)?|be sent) alone|unattended|automatically|on (?:its|their) own|by (?:itself|themselves)"
    r"|straight (?:out|through)"
    r"|without (?:asking|checking with|bothering)(?: me)?(?: first)?|without (?:my |any |an )?(?:approval|review|ok|me)"
    r"|auto-?(?:approve|send)|(?:(?:does|do) ?n[o']?t needs?|needs? no) (?:my |any )?(?:approval|approving|review|ok)"
    r"|(?:no need to|(?:you )?do ?n[o']?t(?: (?:need|have) to)?) ask(?: me)?(?: (?:about|before|for|to approve))?"
    r"|stop asking(?: me)?(?: (?:about|before|for|to approve))?|no approval(?: is)?(?: needed| required)?(?: for)?)"
)
_LIMIT = (
    r"(?:(?:but |with )?(?:up to|at most|max(?:imum)?(?: of)?|no more than|(?:a )?limit(?: of|ed to)?|only) )?"
    rf"(?P<count>[0-9]{{1,4}}|[a-z]+)(?: {_MAIL}| times)? ?(?:a |per |each |/ ?)day(?: at most| max| tops)?"
)
_NO_FILES = r"(?:but |and )?(?:without|(?:with )?no|not with) (?:any )?attachments?"
_WITH_FILES = r"(?:even )?(?:with|including) (?:up to (?P<count>[0-9]{1,2}|[a-z]+) )?attachments?"
_FILLER = (
    rf"(?:{reach.ALWAYS}|please|just|always|let|allow|approve|it|them|you|(?:the |my |any |all |every )?agents?|can|may"
    r"|should|to|all|any|my|the|routine|send|sending|be sent|write|run|go|out|through|is fine|are fine)"
)
_OWN = (
    r"(?:(?:anyone|anybody|everyone|people|someone) (?:in|at|inside|within) )?(?:my |our |the |a )?(?:own )?"
    r"(?:colleagues?|co-?workers?|staff|employees|company|organi[sz]ation|internal (?:people|addresses|recipients))"
)
_FORMS = (
    rf"(?:{_FILLER} )*internal (?P<mail>{_MAIL})(?: {_FILLER})*",
    rf"(?:{_FILLER} )*(?P<mail>{_MAIL}) internally(?: {_FILLER})*",
    rf"(?:{_FILLER} )*(?P<mail>{_MAIL}) (?:sent )?(?:to|within|inside) (?P<people>.+?)(?: {_FILLER})*",
    rf"(?:{_FILLER} )*(?P<mail>e-?mail(?:ing)?|mail(?:ing)?|write to) (?P<people>.+?)(?: {_FILLER})*",
)
_EXAMPLE = "only mail to colleagues can be let run alone here, as in “let mail to colleagues run alone, 20 a day”"

_WAITS_ALREADY = (
    "a plan waits for you unless an envelope lets it run alone, so end that envelope. To refuse such plans outright, "
    "say only what is not allowed"
)


class Allowance(NamedTuple):
    people: tuple[str, ...]
    only_replies: bool
    per_day: int
    attachments: int


def read(text: str, scene: Scene) -> Allowance | Puzzle | None:
    """Return None if the text does not speak of anything running alone."""
    words = " ".join(normal(text).split()).strip(" .!")
    words, is_asked = re.subn(rf"(?<![\w@.-]){_ALONE}(?![\w@-]|\.\w)", " ", words)
    if not is_asked:
        return None
    if re.search(r"(?<![\w@.-])(?:never|do ?n[o']?t|stop|no longer)(?![\w@-]|\.\w)|^no (?!attachment)", words):
        return Puzzle(text, _WAITS_ALREADY)
    words, per_day = _taken(_LIMIT, words, _PER_DAY, _PER_DAY)
    words, files = _taken(_WITH_FILES, re.sub(rf"\b{_NO_FILES}\b", " ", words), 0, _FILES)
    words = " ".join(re.sub(r"[,;:()]|\.(?!\w)", " ", words).split())
    found = next(filter(None, (re.fullmatch(form, words) for form in _FORMS)), None)
    # "Don't ask me about mail without asking" says it twice, and may mean the opposite.
    if not (found and per_day and files is not None and is_asked == 1):
        return Puzzle(text, _EXAMPLE)
    people = _people(found.groupdict().get("people") or "colleagues", scene)
    if isinstance(people, str):
        return Puzzle(text, people)
    return Allowance(people, found["mail"].startswith("repl"), per_day, files)


def _taken(pattern: str, words: str, absent: int, usual: int) -> tuple[str, int | None]:
    """Take a phrase out of the words, and give its number, or None if that is no whole number."""
    if not (found := re.search(rf"(?<![\w@.-]){pattern}\b", words)):
        return words, absent
    rest = f"{words[: found.start()]} {words[found.end() :]}"
    with suppress(ValueError):
        return rest, (int(quantities.number(found["count"])) or None) if found["count"] else usual
    return rest, None


def _people(words: str, scene: Scene) -> tuple[str, ...] | str:
    """Give the addresses and domains that the words name, or else a hint."""
    if re.fullmatch(_OWN, words):
        return scene.own_domains or "set `own_domains` to say who your colleagues are, or give their addresses"
    if own := re.match(rf"{_OWN} (.+)", words):
        return f"“{own[1]}” is not understood here. Leave it out, or name each person"
    people: list[str] = []
    for part in re.split(r" (?:and|or|&) ", re.sub(r"^(?:anyone|anybody|everyone|people) (?:at|in) ", "", words)):
        for name in [part] if spelt(part) in scene.names or re.match("(my|our|the) ", part) else part.split():
            kind, known = scene.names.get(spelt(name), ("", ()))
            try:
                people += [party(name)] if "." in name or kind != "WHO" else known
            except ValueError:
                return f"“{name}” is not known here. Say “colleagues”, or give addresses"
            if "." not in name and known[1:]:
                return f"“{name}” could be {' or '.join(known[:5])}"
    is_inside = among(scene.own_domains, loosely=False)
    if others := [each for each in people if not (is_inside(each) if scene.own_domains else "@" in each)]:
        return f"{others[0]} is not one of your colleagues, and mail to outsiders always waits for you"
    return tuple(dict.fromkeys(people))
