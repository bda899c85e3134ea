"""A request's text, from which the parts that have been read are blanked out. Places stay valid throughout."""

import re
from dataclasses import dataclass

from foreshow.contracts.asked.vocabulary import PLAIN
from foreshow.contracts.asked.vocabulary import VERB as ANY_VERB
from foreshow.contracts.english.tokens import normal

VERB = "^"  # stands in the place of an ask's verb

_QUOTED = re.compile(r"""(?<!\w)(?P<mark>['"])(?P<it>\S.*?)(?P=mark)(?!\w)""", re.DOTALL)
_TITLING = r"\b(?:(?:title|call|name) it|(?:with )?(?:the |a )?(?:subject(?: line)?|title)|(?:en)?titled|called|named)"
_DICTATING = re.compile(
    r"\b(?:saying|say(?! yes| no)|that says|which says|to the effect|telling|asking|letting|explaining|thanking"
    r"|confirming|mentioning|know|with the (?:text|body|message|note)|because|since(?= (?:i|we|he|she|they|it)\b)"
    r"|that(?= (?:i|we|he|she|they|it|the|you|\w+ (?:is|was|has|will|can|\w{3,}ed))\b)"
    r"|if(?! so\b| not\b)|whether|unless)\b:?"
)
_NEXT_ORDER = re.compile(
    rf"[.!?](?=\s|$)|(?:,| and| then)(?= (?:(?:and|then|also|please|can you) )*(?:{ANY_VERB}) (?!of\b|is\b)\w)"
)
_WORD = r"(?:[^\W\d][\w'-]*|&)"
_LAST_WORD, _NEXT_WORD = re.compile(rf"(?<![\w'-])({_WORD}) $"), re.compile(rf" ?({_WORD})")


@dataclass
class Passage:
    typed: str
    low: str  # in lower case
    open: str  # in lower case, and with what has been read blanked out

    @classmethod
    def of(cls, text: str) -> "Passage":
        """What is dictated or quoted is blanked out at once, since its words ask for nothing."""
        typed = re.sub(r"[^\S\n]+", " ", re.sub("->|→|(?<=[a-z])=(?=[0-9])", " to ", text.replace("`", '"'))).strip()
        passage = cls(typed, normal(typed), normal(typed))
        quoted = {place for each in _QUOTED.finditer(passage.low) for place in range(*each.span())}
        for found in _DICTATING.finditer(passage.low):
            if passage.open[found.start()] != " " and found.start() not in quoted:
                passage.blank(found.start(), passage._end_of_dictation(found))
        for found in _QUOTED.finditer(passage.open):
            passage.blank(*found.span("it"), "~")
        return passage

    def part(self, start: int, end: int) -> "Passage":
        return Passage(self.typed[start:end], self.low[start:end], self.open[start:end])

    def blank(self, start: int, end: int, filler: str = " ") -> None:
        self.open = self.open[:start] + filler * (end - start) + self.open[end:]

    def mark_verb(self, start: int, end: int) -> None:
        self.blank(start, end, VERB)

    def word_before(self, place: int) -> str:
        found = re.search(r"(\w+|[,&]|\^) *$", self.open[max(place - 30, 0) : place])
        return found[1] if found else ""

    def phrase_before(self, place: int) -> int:
        """Give the start of the run of uncommon words that ends here."""
        while found := _LAST_WORD.search(self.open, max(place - 60, 0), place):
            is_particle = found[1] == "up" and self._is_uncommon_before(found.start())  # as in "catch up"
            if (found[1] in PLAIN and not is_particle) or found[1].endswith("'s"):
                break
            place = found.start()
        return place

    def phrase_after(self, place: int) -> int:
        """Give the end of the run of uncommon words that starts here. A possessive ends it."""
        while (found := _NEXT_WORD.match(self.open, place)) and found[1] not in PLAIN:
            place = found.end()
            if found[1].endswith("'s"):
                break
        return place

    def name_after(self, place: int) -> int:
        """As `phrase_after`, but a capital ends a run of words in lower case, as in "loop Kim in"."""
        end = self.phrase_after(place)
        capital = re.compile(r" (?=[A-Z])").search(self.typed, place, end)
        return capital.start() if capital and self.typed[place].islower() else end

    def take_new_title(self, verb: str) -> str:
        """Take the title that a thing is to get."""
        is_renaming = verb in ("rename", "retitle") or re.search(r"\bthe (?:name|title) of\b", self.open)
        quoted = r"""['"](?P<it>~+)['"]"""
        if is_renaming:
            found = re.search(rf"\b(?:to|as) {quoted}", self.open)
            found = found or re.search(r"\b(?:to|as) (?P<it>[^?!\n]+?)(?:,? please)?[.?! ]*$", self.open)
        else:
            is_making = re.fullmatch("book|schedule|create|add|set up|send|e-?mail|write|draft|put|arrange", verb)
            found = re.search(rf"{_TITLING}:? {quoted}", self.open) if is_making else None
        if not found:
            return ""
        self.blank(*found.span())
        self.open = re.sub(r"\bthe (?:name|title) of\b", lambda each: " " * len(each[0]), self.open)
        return self.typed[slice(*found.span("it"))]

    def take_topic(self) -> tuple[str, bool] | None:
        """Take the title or subject that says which thing is meant. Also gives whether it was quoted."""
        lead = rf"(?<!')\b(?:about|regarding|concerning|re)\b(?!-):?|{_TITLING}:?"
        if found := re.search(rf"""(?:(?:{lead}|\b(?:the|my|next|last|future)) ['"](?P<it>~+)['"])""", self.open):
            self.blank(found.start("it") - 1, found.end("it") + 1)
            return self.typed[slice(*found.span("it"))], True
        if found := re.search(
            rf"(?:{lead}) (?P<it>[^.?!,;\n]+?)(?= (?:to|from|with|and|please)\b|[.?!,;\n]|$)", self.open
        ):
            self.blank(*found.span())
            return self.typed[slice(*found.span("it"))], False
        return None

    def _is_uncommon_before(self, place: int) -> bool:
        return bool((word := self.word_before(place)).isalpha()) and word not in PLAIN

    def _end_of_dictation(self, lead: re.Match[str]) -> int:
        """Dictation in quotes can hold other quotes, so it runs to the last mark, or to the one before its title."""
        if opening := re.compile(r"""\s*(['"])""").match(self.low, lead.end()):
            titled = re.compile(rf"{opening[1]},?(?= (?:and )?{_TITLING})").search(self.low, opening.end())
            closing = titled.start() if titled else self.low.rfind(opening[1], opening.end())
            return closing + 1 if closing > 0 else len(self.low)
        is_a_reason = lead[0] in ("if", "unless", "because", "since")
        stop = (re.compile(r"[.!?](?=\s|$)|,") if is_a_reason else _NEXT_ORDER).search(self.low, lead.end())
        return stop.start() if stop else len(self.low)
