"""Finding one-time codes and sign-in links in received text, by their shape and by the words around them."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property

from foreshow.adapters.mail import sign_in_words as words
from foreshow.adapters.mail.leaks import Leak

CODE, LINK = "a one-time code", "a sign-in link"

URL = re.compile(r"""(?:\b[a-z][a-z0-9+.-]{1,20}://|\bwww\.)[^\s<>"]*[^\s<>"'.,;:!?)\]]""", re.IGNORECASE)
_GAP = r"[ \xa0\u2009\u202f-]"
_CANDIDATE = re.compile(
    r"(?<![A-Za-z0-9@/_+#])(?<!\d[.,:-])(?:"
    rf"\d(?:(?:\s{{1,4}}|-)\d){{3,7}}|\d{{3,4}}(?:{_GAP}\d{{3,4}}){{1,2}}|\d\d(?: \d\d){{2,3}}"
    r"|[A-Za-z0-9]{1,8}(?:-[A-Za-z0-9]{3,10}){1,4}|[A-Z0-9]{3,4} (?=[A-Z]{0,3}\d)[A-Z0-9]{3,4}"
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
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u034f\u200b\u200c\u200d\u2060\ufeff"))
_BEFORE, _AFTER = 400, 200  # how far from a code its name can be, in characters


def find_sign_ins(text: str, subject: str = "", known: Collection[str] = ()) -> list[Leak]:
    """`known` holds the `essence` of those that were found elsewhere in the same mail."""
    links = [*URL.finditer(text)]
    found = [
        Leak(*each.span(), LINK, f"[{LINK}, masked]")
        for each, before, after in _with_surroundings(text, links)
        if each[0] in known or is_sign_in_link(each[0], f"{before} {after}", subject)
    ]
    reading = _Reading(URL.sub(lambda link: "/" * len(link[0]), text) if links else text, subject)
    if known or reading.may_hold_codes:
        codes = (e for e in _CANDIDATE.finditer(reading.text) if essence(e[0]) in known or reading.is_code(e))
        found += (Leak(*each.span(), CODE, f"[{CODE}, masked]") for each in codes)
    return found


def essence(secret: str) -> str:
    """A code without its spacing, or a link as it is."""
    return secret if URL.match(secret) else re.sub(r"^[A-Z]{1,2}-|[\s-]", "", secret)


def without_invisibles(text: str) -> str:
    """Some senders put these between a code's digits, so that no mail program takes it for a phone number."""
    return text if text.isascii() else text.translate(_INVISIBLE)


def is_labelled(before: str) -> bool:
    """Whether those words present the number after them as something else, such as an order's."""
    return words.OTHER_NUMBER.search(before[-30:].lower()) is not None


def is_sign_in_link(url: str, around: str, subject: str) -> bool:
    """A link to a sign-in page is not one. It must carry something that only its recipient has."""
    place = re.sub(r"[?&]utm_\w+=[^&]*", "", url.partition("://")[2] or url)[:4000]
    rest = "".join(re.split(r"([/?#])", place, maxsplit=1)[1:])
    place = re.sub(r"(?<=/)(?:[a-z]+-){4,}", "", place)  # the title of an article
    named, has_token = words.SIGN_IN_PATH.search(place := place.lower()), words.TOKEN_PARAMETER.search(rest)
    if named and has_token:
        return True
    if words.ORDINARY_LINK.search(rest):
        return False
    is_opaque = any(map(_is_opaque, re.findall(r"[A-Za-z0-9]+", re.sub(r"%[0-9A-Fa-f]{2}", " ", rest))))
    if named and (is_opaque or re.search(r"/(?:\d{6}|[a-z]{12})[^/]*/?$", place[named.end() :])):
        return True
    if not any(each.search(said) for each in (words.SIGNING_IN, words.ONE_TIME_CODE) for said in (around, subject)):
        return False
    goes_on = named and words.SIGNING_IN.search(around) and re.search(r"[/=][^/=]{6}", place[named.end() :])
    return bool(is_opaque or has_token or goes_on)


def _is_opaque(piece: str) -> bool:
    if piece.isdigit():
        return len(piece) >= 12
    is_mixed = not piece.isalpha() or len(re.findall(r"[a-z][A-Z]", piece)) > 1
    return len(piece) >= (6 if is_mixed else 16)


def _with_surroundings(text: str, links: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each link with the words that lead up to it, and the rest of its line."""
    for index, link in enumerate(links):
        start = max(links[index - 1].end() if index else 0, link.start() - 200)
        end = min(links[index + 1].start() if links[index + 1 : index + 2] else len(text), link.end() + 60)
        yield link, text[start : link.start()], text[link.end() : end].partition("\n")[0]


class _Reading:
    """A text, with the places where it speaks of codes and of signing in."""

    def __init__(self, text: str, subject: str) -> None:
        self.text = text
        self._names = [each.end() for each in words.ONE_TIME_CODE.find(text) if _is_own_kind(each)]
        self._codes = [each.end() for each in words.CODE.find(text) if _is_own_kind(each)]
        self._subject = subject

    @property
    def may_hold_codes(self) -> bool:
        return bool(self._names or self._codes or self._purposes or self._subject_says)

    def is_code(self, found: re.Match[str]) -> bool:
        code, (start, end) = found[0], found.span()
        if not (self._subject_says or any(_near(each, start) for each in (self._names, self._codes, self._purposes))):
            return False
        before, after = self.text[max(start - 100, 0) : start], self.text[end : end + 100]
        bare = essence(code)
        is_number, is_word = bare.isdecimal(), bare.isalpha()
        lead = self._lead(self._names, start) or self._lead(self._codes, start)
        is_for_account = re.search(r"(?i)\b(?:account|card|id)(?: is:?|:)\s*$", lead)  # "the code for your account is"
        if _NOT_A_CODE.fullmatch(code) or words.UNIT.match(after) or (is_labelled(before) and not is_for_account):
            return False
        is_named = _near(self._names, start) or self._subject_says == "code"
        is_for_signing_in = _near(self._purposes, start) or bool(self._subject_says)
        is_alone = not re.search(r"\w", before.rpartition("\n")[2] + after.partition("\n")[0])
        is_presented = re.search(r"(?:[:：]|\bis)\s*$", lead) is not None
        earlier = self.text[max(start - _BEFORE, 0) : end]
        is_other = words.APPOINTMENT.search(earlier) or words.OFFER.search(before + after)
        # "Your code is K7Q2XP", but not "Use code SAVE20" or a booking's.
        is_own = is_presented and not is_other and re.search(r"(?i)\b(?:your|confirmation) code\W*(?:is\W*)?$", before)
        if is_word:  # such as QXZ-ABC, but not a heading or a word with a hyphen
            is_shaped = code.isupper() or code.count("-") > 1
            is_set_off = is_presented or (is_alone and "-" in code) or self._is_yours(end)
            return bool(is_shaped and (is_own or ((is_named or is_for_signing_in) and is_set_off)))
        if is_own or self._lead(self._names, start) or self._is_yours(end):
            return True
        if lead:
            return (is_number or is_for_signing_in) and (not is_other or self._subject_says == "code" or is_named)
        if re.fullmatch(r"(19|20)\d\d", code) and not is_alone:
            return False
        is_usual = is_number and 6 <= len(bare) <= 8 and not re.search(r"\b[A-Z]{2},? $", before)  # not a postcode
        if is_named or (is_for_signing_in and (_near(self._codes, start) or self._subject_has_code)):
            is_mixed = not is_number and code.isupper() and 6 <= len(bare) <= 10
            return is_alone or is_usual or is_mixed or bool(words.USE.search(before))
        is_to_use = is_alone or words.USE.search(before) or words.SIGNING_IN.search(after[:30]) or not after.strip()
        return is_for_signing_in and is_usual and bool(is_to_use)

    def _lead(self, names: list[int], start: int) -> str:
        """The words from the last of those names up to a code, if they present it."""
        index = bisect_left(names, start + 1)
        between = self.text[names[index - 1] : start] if index and start - names[index - 1] < 80 else None
        return between or " " if between is not None and _LEADS_TO.fullmatch(between) else ""

    def _is_yours(self, end: int) -> bool:
        """As in "123456 is your Acme code"."""
        said = _IS_YOURS.match(self.text, end)
        every = (self._names, self._codes)
        return bool(said and any(bisect_left(each, end) < bisect_left(each, said.end() + 1) for each in every))

    @cached_property
    def _purposes(self) -> list[int]:
        return [each.end() for each in words.SIGNING_IN.find(self.text)]

    @cached_property
    def _subject_says(self) -> str:
        if any(map(_is_own_kind, words.ONE_TIME_CODE.find(self._subject))):
            return "code"
        return "signing in" if words.SIGNING_IN.search(self._subject) or self._subject_has_code else ""

    @cached_property
    def _subject_has_code(self) -> bool:
        return re.search(r"(?i)\b(?:your|ihr|dein|votre|tu|su|seu|tuo|je|uw)\b", self._subject) is not None and any(
            map(_is_own_kind, words.CODE.find(self._subject))
        )


def _near(places: list[int], start: int) -> bool:
    return bisect_left(places, start - _BEFORE) < bisect_left(places, start + _AFTER)


def _is_own_kind(name: re.Match[str]) -> bool:
    text, (start, end) = name.string, name.span()
    return not (
        words.OTHER_KIND_BEFORE.search(text[max(start - 20, 0) : start])
        or words.OTHER_KIND_AFTER.match(text[end : end + 20])
    )
