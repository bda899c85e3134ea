"""Phrases that pick out some of the mail in a clean-up: by its subject, or as the mail that a warning names."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from foreshow.contracts.base.text import brief, counted
from foreshow.contracts.english import lexicon, quantities
from foreshow.contracts.english.scene import Scene, stems

Match = tuple[int, list[tuple[str, Any]]]  # where it ends, and its classes with their values

_END = r"(?![\w@]|[-.]\w)"
_NOT = r"(?:not|isn'?t|aren'?t|wasn'?t|weren'?t|(?:did|does|do) ?n[o']?t come)"
_A_LIST = r"(?:an? |the |any )?(?:mailing[ -])?lists?"
_PHRASES = {
    "PERSONAL": r"(?:people|anyone|anybody|someone|somebody|folks|senders|those) (?:that |who |whom )?(?:i|we) "
    r"(?:actually |really |personally )?(?:know|correspond with|write to)(?: personally)?|my contacts|known senders"
    r"|(?:(?:written|sent) by|from) (?:an? )?(?:real |actual )?(?:human(?: being)?s?|person)",
    "WARNED": r"(?:you|it|foreshow)(?:'ve| have)? (?:warn(?:ed|s)?(?: me)? (?:about|of)|flagged|pointed out"
    r"|highlighted)|(?:(?:named|listed|mentioned) )?(?:in|from) (?:the|that|your) warning"
    r"|the warning (?:names|lists|mentions)",
    "UNLISTED": rf"{_NOT} (?:from|on) {_A_LIST}|{_NOT} (?:(?:mailing[ -])?list|bulk) (?:e-?)?mail|non-(?:list|bulk)",
    "UNLISTED NEWS": r"(?:isn'?t|aren'?t|(?<=that's )not|(?<=is )not|(?<=are )not) (?:a )?newsletters?"
    r"|non-newsletters?",
    "BULK": rf"(?<=from ){_A_LIST}",
    "THING": r"(?<=the )one(?= (?:about|from|with|on|re|titled|called|regarding|mentioning)\b)",
}
_COUNTED = (
    r"(?:all (?:of )?)?(?:those|these|the|all) (?P<count>[0-9]{1,4}|two|three|four|five|six|seven|eight|nine|ten)"
    r"(?: of (?:them|those))?|both(?: of (?:them|those)|(?=\W*$))"
)
_QUOTED = r"""(?<!\w)(?:"(?P<double>[^"]+)"|'(?P<single>.+?)'(?!\w))"""
_BREAK = (
    r"(?:and|or|nor|but|though|because|since|as|so|from|by|in|except|unless|if|alone|out|untouched|intact|where|please"
    r"|pls|thanks|too|either|is|are|should|must|stays?|not|no|without|that|which|older|newer|with|today|this)\b"
)
_WORDS = rf"(?P<words>(?!{_BREAK})\w[\w'&-]*(?: (?!{_BREAK})\w[\w'&-]*){{0,7}})"
_ABOUT = (
    r"(?:about|regarding|concerning|re:?|to do with|relat(?:ed|ing) to|mentioning|(?:that |which )?mentions?|titled"
    r"|(?:with )?(?:the )?subject(?: line)?(?: is| contains| has| says)?:?)"
)
_TOPICS = (rf"{_ABOUT} {_WORDS}", rf"with {_WORDS} in (?:the|its|their) (?:subject|title)(?: lines?)?")
_SMALL = {"a", "an", "the", "my", "our", "your", "his", "her", "their", "of", "for", "to", "on", "s", "it", "word"}
# After "the", these describe the mail itself, even if they also occur in a subject.
_QUALITIES = stems(
    "new newer newest old older oldest recent latest early earlier late big bigger large small long short good bad "
    "best important urgent useful interesting relevant real read rest other same top bottom next previous remaining "
    "few most more main work business private family friend spam junk promo marketing ad offer sale week month year "
    "day today yesterday morning original duplicate half list link file photo picture pdf reply sender subject one"
)


def matches(low: str, at: int, scene: Scene, earlier: Sequence[str]) -> Iterator[Match]:
    """Yield the phrases that begin here. `earlier` are the classes of the words before it."""
    for classes, pattern in _PHRASES.items():
        if found := re.compile(rf"(?:{pattern}){_END}").match(low, at):
            kind, _, value = classes.partition(" ")
            yield found.end(), [(kind, value)]
    if earlier[-1:] == ["TOPIC"] and (found := re.compile(rf"one{_END}").match(low, at)):
        yield found.end(), [("THING", "one")]
    # After "Kim and Jo", "those two" are Kim and Jo.
    is_pointing = scene.personal and not scene.recipients and {"WHO", "TOPIC", "BULK", "FOLDER"}.isdisjoint(earlier)
    if is_pointing and (found := re.compile(rf"(?:{_COUNTED}){_END}").match(low, at)):
        fits = quantities.number(found["count"] or "two") == len(scene.personal)
        hint = f"the warning names {counted(len(scene.personal), 'message')}"
        yield found.end(), [("WARNED", "") if fits else ("?", hint)]
    if found := re.compile(rf"(?:{_ABOUT} )?{_QUOTED}(?: in the subject(?: line)?)?").match(low, at):
        words = found["double"] or found["single"]
        if " ".join(re.findall(r"\w+", words)) not in scene.names and not scene.resources:
            yield found.end(), [_topic(words, scene, is_quoted=True)]
    for found in filter(None, (re.compile(each).match(low, at) for each in _TOPICS)):
        if {*stems(found["words"])} - _SMALL:
            yield found.end(), [_topic(found["words"], scene)]


def bare(low: str, at: int, scene: Scene, earlier: Sequence[str]) -> Iterator[Match]:
    """Yield an otherwise unknown word as part of a subject, as in "keep the renewal" but not "mail from the bank"."""
    found, before = re.compile(rf"\w{{3,}}{_END}(?!')").match(low, at), low[:at]
    if not found or stems(found[0])[0] in _QUALITIES or found[0].isdecimal():
        return
    is_a_thing = re.search(r"\b(?:the|my|our|any|all) $", before) or (earlier[-1:] == ["KEEP"] and found[0][-1] == "s")
    is_a_party = re.search(r"\b(?:from|by|to|in|for|at|with) (?:\w+ )?$", before)
    if ((is_a_thing and not is_a_party) or earlier[-1:] == ["TOPIC"]) and not _is_known(found[0]):
        yield from [(found.end(), [topic])] if (topic := _topic(found[0], scene))[0] == "TOPIC" else ()


def with_subject(words: str, scene: Scene, is_quoted: bool = False) -> tuple[str, ...]:
    """Give the mail whose subject has all these words, in the singular or the plural. If quoted, they are in a row."""
    own = stems(words)
    wanted = [f" {' '.join(own)} "] if is_quoted else [f" {each} " for each in own if each not in _SMALL]
    return tuple(name for name, subject in scene.subjects.items() if own and all(each in subject for each in wanted))


def _topic(words: str, scene: Scene, is_quoted: bool = False) -> tuple[str, Any]:
    if ids := with_subject(words, scene, is_quoted):
        return "TOPIC", ids
    return "?", f"no subject in this plan has “{brief(words)}”, and the mail’s text is not searched"


def _is_known(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern, _ in lexicon.entries())
