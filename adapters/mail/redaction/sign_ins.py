"""Finding one-time codes and sign-in links in received text, by their shape and by the words around them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

from foreshow.adapters.mail.redaction import sign_in_words as words
from foreshow.adapters.mail.redaction.leaks import Leak
from foreshow.adapters.mail.redaction.sign_in_links import URL, is_sign_in_link, links_in

CODE, LINK = "a one-time code", "a sign-in link"

_GAP = r"[ \xa0\u2009\u202f-]"
_CANDIDATE = re.compile(
    r"(?<![A-Za-z0-9@/_+#])(?![A-Z]?[a-z]++(?:\s|$))(?<!\d[.,:-])(?:"  # an ordinary word is passed over at once
    rf"\d(?:(?:\s{{1,4}}|-)\d){{3,7}}|\d{{3,4}}(?:{_GAP}\d{{3,4}}){{1,2}}|\d\d(?: \d\d){{2,3}}"
    r"|[A-Za-z0-9]{1,14}(?:-[A-Za-z0-9]{3,14}){1,7}|[A-Z0-9]{3,4} (?=[A-Z]{0,3}\d)[A-Z0-9]{3,4}"
    r"|(?=[A-Za-z]{0,39}\d)[A-Za-z0-9]{4,40}|\d{4,10}|[A-Z]{5,10}|[A-Z]{4} [A-Z]{4}"
    r")(?![A-Za-z0-9@/_]|[.,:-]\d|\.[a-z])"
)
_NOT_A_CODE = re.compile(r"(\d{3}\D)?\d{3}\D\d{4}|(19|20)\d\d-(19|20)\d\d|(?i:\d+(st|nd|rd|th|am|pm|min|px|-[a-z]+))")
# Between a code's name and the code: "for Acme is:", "lautet", "：".
_LEADS_TO = re.compile(
    r"(?i)(?:[^\n.!?]{0,60}?(?:[:：=]|\b(?:is|ist|lautet|est|es|é|è|är|er|to)\b|[是为は는은]))?[\s:*\"'“«「【\[(>–—-]{0,12}"
)
_IS_YOURS = re.compile(
    r"(?i)[\s*\"'”»」】\])–—:-]{0,6}(?:(?:is|as|ist|est|es|é|è|är|er|to)\b|[是为はがを])[^\n.!?]{0,50}"
)
# After a code's name, one that is made of letters alone: " is: xkqzvb".
_STATED = re.compile(
    rf"""(?: (?:for|to) [\w -]{{1,40}}?)?(?: is:?| ?[:：]|[ \r]*\n)[\s*"'“`]{{1,12}}{words.STATED_WORD}"""
)
_YOUR_CODE = re.compile(r"(?i)\b(?:your|confirmation) code\W*(?:is\W*)?$")
_DATE = re.compile(r"(?:19|20)\d\d(?:(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))?")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u034f\u200b\u200c\u200d\u2060\ufeff"))
_ZEROS = str.maketrans("123456789", "0" * 9)
_BEFORE, _AFTER = 400, 200  # how far from a code its name can be, in characters


def find_sign_ins(text: str, subject: str = "", known: Collection[str] = (), of_event: bool = False) -> list[Leak]:
    """Find the one-time codes and sign-in links in a text.

    `known` holds the `essence` of those that were found elsewhere in the same mail. In the text of an event, a passcode
    or a PIN is taken for that of its call.
    """
    if not (known or subject or "/" in text or "." in text or words.has_a_stem(text)):
        return []  # it has no link, and nothing speaks of a code
    links = [*links_in(text)]
    found = [
        Leak(*each.span, LINK, f"[{LINK}, masked]")
        for each in links
        if each.url in known or is_sign_in_link(each, subject)
    ]
    reading = _Reading(URL.sub(lambda link: "/" * len(link[0]), text) if links else text, subject, of_event)
    if known or reading.may_hold_codes:
        codes = {e.span() for e in _CANDIDATE.finditer(reading.text) if essence(e[0]) in known or reading.is_code(e)}
        codes.update(reading.stated_words())
        if known:
            codes.update(each.span() for each in re.finditer(r"[A-Za-z]{4,}", reading.text) if each[0] in known)
        found += (Leak(*each, CODE, f"[{CODE}, masked]") for each in sorted(codes))
    return found


def topic_of(subject: str) -> str:
    """Say whether a subject announces a "code", speaks only of "signing in", or does neither."""
    reading = _Reading("", subject, False)
    return "code" if reading.subject_has_code else reading.subject_says


def shaped_like_codes(text: str) -> list[re.Match[str]]:
    """Find whatever has the shape of a code, regardless of the words around it."""
    found = _CANDIDATE.finditer(text)
    return [e for e in found if not (_NOT_A_CODE.fullmatch(e[0]) or words.UNIT.match(text[e.end() : e.end() + 12]))]


def is_date(code: str) -> bool:
    """Whether a number looks like a date, such as 2027 or 20270315."""
    return _DATE.fullmatch(code) is not None


def essence(secret: str) -> str:
    """Normalise a secret for comparison: a code loses its spacing, and a link stays as it is."""
    if secret.isalnum():
        return secret
    return secret.split()[0] if URL.match(secret) else re.sub(r"^[A-Z]{1,2}-|[\s-]", "", secret)


def without_invisibles(text: str) -> str:
    """Remove invisible characters.

    Some senders put them between a code's digits, so that no mail program takes it for a phone number.
    """
    return text if text.isascii() else text.translate(_INVISIBLE)


def is_labelled(before: str) -> bool:
    """Whether those words present the number after them as something else, such as an order's."""
    return _ends_with(words.OTHER_NUMBER, before[-30:].lower())


def _ends_with(pattern: re.Pattern[str], text: str) -> bool:
    """Search for a pattern that ends in `$` and treats all digits alike.

    Such a pattern is slow, and in a long list of codes the text before each differs only in its digits.
    """
    return _is_found(pattern, text.translate(_ZEROS))


@lru_cache(maxsize=4096)
def _is_found(pattern: re.Pattern[str], text: str) -> bool:
    return pattern.search(text) is not None


class _Reading:
    """A text, with the places where it speaks of codes and of signing in."""

    def __init__(self, text: str, subject: str, of_event: bool) -> None:
        self.text, self._of_event = text, of_event
        self._names = [each.end() for each in words.ONE_TIME_CODE.find(text) if _is_own_kind(each)]
        self._codes = [each.end() for each in words.CODE.find(text) if _is_own_kind(each)]
        self._subject, self._spans = subject, dict[str, list[tuple[int, int]]]()

    @property
    def may_hold_codes(self) -> bool:
        return bool(self._names or self._codes or self._purposes or self._secrecy or self.subject_says)

    def stated_words(self) -> Iterator[tuple[int, int]]:
        """Yield the spans where a plain word is given as the code."""
        own = (each for each in self._codes if re.search(r"(?i)\byour \w+$", self.text[max(each - 14, 0) : each]))
        named = set(self._names)
        for name in named.union(own):
            said = _STATED.match(self.text, name)
            if said is None or self._is_for_call(start := said.start("value")):
                continue
            is_heading = said["value"].istitle() and not re.search(r"\bis\b", said[0])  # or a greeting below one
            is_praise = not re.search(r"(?i)[:：\n]|[b-df-hj-np-tv-xz]{4}", said[0])  # "your code is elegant"
            if not is_heading and (name in named or not (is_praise or self._is_other(start, said.end()))):
                yield said.span("value")

    def is_code(self, found: re.Match[str]) -> bool:
        code, (start, end) = found[0], found.span()
        cues = (self._names, self._codes, self._purposes, self._secrecy)
        if not (self.subject_says or any(_near(each, start) for each in cues)) or self._is_for_call(start):
            return False
        before, after = self.text[max(start - 100, 0) : start], self.text[end : end + 100]
        bare = essence(code)
        is_number, is_word = bare.isdecimal(), bare.isalpha()
        lead = self._lead(self._names, start) or self._lead(self._codes, start)
        is_for_account = re.search(r"(?i)\b(?:account|card|id)(?: is:?|:)\s*$", lead)  # "the code for your account is"
        is_presented = re.search(r"(?:[:：]|\bis)\s*$", lead) is not None
        is_secret = _near(self._secrecy, start)
        if _NOT_A_CODE.fullmatch(code) or words.UNIT.match(after):
            return False
        if is_secret and is_presented and is_number:
            return True
        if is_labelled(before) and not is_for_account:
            return False
        is_named = _near(self._names, start) or self.subject_says == "code"
        is_for_signing_in = _near(self._purposes, start) or bool(self.subject_says)
        is_alone = not re.search(r"\w", before.rpartition("\n")[2] + after.partition("\n")[0])
        is_other = self._is_other(start, end)
        # "Your code is K7Q2XP", but not "Use code SAVE20" or a booking's.
        is_own = is_presented and not is_other and _ends_with(_YOUR_CODE, before)
        if is_word:  # such as QXZ-ABC, but not a heading or a word with a hyphen
            is_shaped = code.isupper() or code.count("-") > 1
            is_set_off = is_presented or (is_alone and "-" in code) or self._is_yours(end)
            return bool(is_shaped and (is_own or ((is_named or is_for_signing_in) and is_set_off)))
        if is_own or self._lead(self._names, start) or self._is_yours(end):
            return True
        if lead:
            return (is_number or is_for_signing_in) and (not is_other or self.subject_says == "code" or is_named)
        is_to_enter = _ends_with(words.ENTER, before) and not re.match(r" (?:as|for) \w+ ref", after)
        if is_date(code) and not (is_alone or (is_to_enter and code[4:])):
            return False
        is_usual = is_number and 6 <= len(bare) <= 8 and not re.search(r"\b[A-Z]{2},? $", before)  # not a postcode
        is_mixed = not is_number and code.isupper() and 6 <= len(bare) <= 10
        if is_named or (is_for_signing_in and (_near(self._codes, start) or self.subject_has_code)):
            return is_alone or is_usual or is_mixed or _ends_with(words.USE, before)
        is_to_sign_in = words.SIGNING_IN.search(re.split(r"[.!?\n]", after[:30])[0])
        if is_to_enter and (is_number or is_mixed) and not is_other and (is_secret or is_to_sign_in):
            return True
        if is_secret and is_usual and is_alone:
            return True
        # "Log in to see it. Revenue was 482139" speaks of signing in, but not in the number's own sentence.
        is_in_sentence = self.subject_says or words.SIGNING_IN.search(re.split(r"[.!?]\s", before)[-1])
        is_given = is_in_sentence and (_ends_with(words.USE, before) or not after.strip())
        return is_for_signing_in and is_usual and bool(is_alone or is_to_enter or is_to_sign_in or is_given)

    def _is_other(self, start: int, end: int) -> bool:
        """Whether the text is about a booking or an offer, which have codes of their own."""
        is_booking = self._says(words.APPOINTMENT, start - _BEFORE, end)
        return is_booking or self._says(words.OFFER, start - 100, end + 100)

    def _says(self, pattern: re.Pattern[str], start: int, end: int) -> bool:
        """Whether a pattern is found in that part of the text. The text is searched once, however often it is asked."""
        if (spans := self._spans.get(pattern.pattern)) is None:
            spans = self._spans[pattern.pattern] = [each.span() for each in pattern.finditer(self.text)]
        index = bisect_left(spans, (start, 0))
        return index < len(spans) and spans[index][1] <= end

    def _is_for_call(self, start: int) -> bool:
        is_named = _ends_with(words.MEETING_CODE, self.text[max(start - 60, 0) : start])
        return is_named and (self._of_event or self._says(words.MEETING, start - _BEFORE, start))

    def _lead(self, names: list[int], start: int) -> str:
        """Return the words from the last of those names up to a code, if they introduce it."""
        index = bisect_left(names, start + 1)
        between = self.text[names[index - 1] : start] if index and start - names[index - 1] < 80 else None
        return between or " " if between is not None and _LEADS_TO.fullmatch(between) else ""

    def _is_yours(self, end: int) -> bool:
        """Whether the words after a code say that it is one, as in "123456 is your Acme code"."""
        said = _IS_YOURS.match(self.text, end)
        every = (self._names, self._codes)
        return bool(said and any(bisect_left(each, end) < bisect_left(each, said.end() + 1) for each in every))

    @cached_property
    def _purposes(self) -> list[int]:
        return [each.end() for each in words.SIGNING_IN.find(self.text)]

    @cached_property
    def _secrecy(self) -> list[int]:
        return [each.end() for each in words.SECRECY.find(self.text)]

    @cached_property
    def subject_says(self) -> str:
        if any(map(_is_own_kind, words.ONE_TIME_CODE.find(self._subject))):
            return "code"
        return "signing in" if words.SIGNING_IN.search(self._subject) or self.subject_has_code else ""

    @cached_property
    def subject_has_code(self) -> bool:
        return re.search(r"(?i)\b(?:your|ihr|dein|votre|tu|su|seu|tuo|je|uw)\b", self._subject) is not None and any(
            map(_is_own_kind, words.CODE.find(self._subject))
        )


def _near(places: list[int], start: int) -> bool:
    return bisect_left(places, start - _BEFORE) < bisect_left(places, start + _AFTER)


def _is_own_kind(name: re.Match[str]) -> bool:
    text, (start, end) = name.string, name.span()
    return not (
        _ends_with(words.OTHER_KIND_BEFORE, text[max(start - 20, 0) : start])
        or words.OTHER_KIND_AFTER.match(text[end : end + 20])
    )
