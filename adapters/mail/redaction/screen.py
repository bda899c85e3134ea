"""What an agent may see of received mail: no secret that lets it sign in, and no hidden text without a mark."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.message.hidden import Page, as_html, as_text, read_html, smuggled
from foreshow.adapters.mail.message.letter import Letter
from foreshow.adapters.mail.message.styles import TooIntricate
from foreshow.adapters.mail.redaction.leaks import MASK, Leak, find_leaks, masked, with_masks
from foreshow.adapters.mail.redaction.sign_in_links import Link, is_sign_in_link
from foreshow.adapters.mail.redaction.sign_in_words import CODE as ANY_CODE
from foreshow.adapters.mail.redaction.sign_in_words import ONE_TIME_CODE
from foreshow.adapters.mail.redaction.sign_ins import (
    CODE,
    LINK,
    essence,
    find_sign_ins,
    is_date,
    is_labelled,
    shaped_like_codes,
    topic_of,
    without_invisibles,
)

_MAY_HOLD_ONE = re.compile(r"\d\W?\d\W?\d\W?\d|[A-Z]{3}|\w-\w{3,14}-\w|/|www\.|[A-Za-z]\d|\d[A-Za-z]|(?i:code|pin)\b")
# A word that only a body could show to be a code: one that is set off, or that cannot be spoken.
_ODD_WORD = re.compile(r"(?:^|(?<=: ))[a-z]{4,}$|\b(?=[a-z]{0,12}[b-df-hj-np-tv-xz]{4})[a-z]{4,16}\b")
_POINTS_TO_SUBJECT = re.compile(r"(?i)\b(?:subject|betreff|objet|asunto|assunto|oggetto|onderwerp)\b(?!:)")
# A subject that is only a number, or has six digits set off at either end, as in "Acme: 483920".
_BARE_NUMBER = re.compile(
    r"(?i)^(?:\s*(?:re|fwd?|aw|wg|sv)\s*:)*[\s\[(]*(\d{5,8}$|\d{3}[ -]?\d{3}(?= ?[]:)|–—]| - |$))"
    r"|(?:[:|–—(\[]| -) ?(\d{3}[ -]?\d{3})[])]?$"
)
_NUMBER = re.compile(r"(?<!\w)[0-9]+(?!\w)")  # and not the 2 of "2FA"
_SHORTEST_CARD = 14  # digits
_DIGIT = re.compile(r"\d")
_FIVE_DIGITS = re.compile(r"\d{3}[ -]?\d\d")  # which every bare number has
_UNCHECKED = "[any of this may be hidden text: its HTML is too intricate to check]"
_SAYS_LITTLE = re.compile(r"(?i)\b(?:here|click|link|button|continue|confirm|go|open|image|hier|ici|aqu[ií]|qui)\b")
_A_FILE = re.compile(
    r"(?i)attach|enclos|\b(?:file|document|pdf|sheet)|anh[aä]ng|anbei|datei|\bjointe?\b|fichier|adjunt|anex|allegat"
    r"|bijlage|вложен|附件|添付|첨부"
)
_NEVER_ASKS = re.compile(r"(?i)\b(?:never|not) (?:\w+ ){0,2}(?:ask|request)")
_ITS_SECRET = re.compile(r"(?i)\bpass(?:word|phrase|wort)\b(?![ -](?:polic|manager|protect|reset))|kennwort")
# A file's whole text, if that is one word. The reader of a PDF or a workbook puts a heading above it.
_ONE_WORD = re.compile(r"\s*(?:\[(?:page|sheet) [^\n]*\]\s+)?(\S{4,100})\s*")
_A_PLACE = re.compile(r"(?i)\b(?:room|raum|salle|sala|studio|floor|unit|store)[ -]$")
_NEAR_THE_TOP = 10_000  # characters
_TAGS = re.compile("(?:\U0001f3f4)?[\U000e0020-\U000e007f]+")


@lru_cache(maxsize=1024)
def safe_line(text: str) -> str:
    """Mask the secrets in a subject or a file's name, judging it without its message."""
    if not _MAY_HOLD_ONE.search(without_invisibles(text)):
        return masked(text)
    return _masked(text, "", {*map(essence, _bare_numbers(text))})


def unopened_subject(subject: str) -> str:
    """Mask the subject of a message whose body was not read.

    Whatever looks like a code, and is not explained, is masked too.
    """
    # Bulk mail repeats a subject with other numbers. A number's value can excuse it, as a year's does, but only a card
    # number's can accuse it. So if nothing is masked with digits that excuse nothing, nothing is masked with these.
    sevens = _NUMBER.sub(lambda found: "7" * len(found[0]), subject)
    if subject.isascii() and sevens.count("7") < _SHORTEST_CARD and _as_unopened(sevens) == sevens:
        return subject
    return _as_unopened(subject)


@lru_cache(maxsize=1024)
def _as_unopened(subject: str) -> str:
    line = safe_line(subject)
    for each in reversed(_likely_codes(line)):
        line = f"{line[: each.start()]}[a possible code, masked]{line[each.end() :]}"
    return line


@lru_cache(maxsize=1024)
def unopened_name(name: str) -> str:
    """Mask the name of a person or a file, without the text that could show a part of it to be a code."""
    line = safe_line(name)
    codes = [
        Leak(*each.span(), CODE, "[a possible code, masked]")
        for each in _likely_codes(_spaced(line))
        if _DIGIT.search(each[0]) and not re.search("[a-z]", each[0]) and not _A_PLACE.search(line[: each.start()])
    ]
    return with_masks(line, codes)


def people_of(headers: Headers) -> list[Address]:
    return [each for field in ("from", "reply-to", "to", "cc", "bcc") for each in headers.addresses(field)]


def has_doubtful_names(headers: Headers) -> bool:
    return any(_is_doubtful_name(each.name) for each in people_of(headers))


def _is_doubtful_name(name: str) -> bool:
    """Whether its message could show a part of a person's name to be a secret."""
    return safe_line(name) != name or any(not each[0].isalpha() for each in _possible_codes(without_invisibles(name)))


def beyond_doubt(subject: str) -> str:
    """Return a subject with a line break in place of each part that its body could show to be a code."""
    line = _ODD_WORD.sub("\n", without_invisibles(subject))
    for each in reversed(_possible_codes(line)):
        line = f"{line[: each.start()]}\n{line[each.end() :]}"
    return line


def is_doubtful(subject: str) -> bool:
    return beyond_doubt(subject) != subject


def as_planned(subject: str, planned: str) -> str:
    """Return a subject that is read again as the plan shows it.

    If it does not match the plan's, it is masked as unopened.
    """
    if subject == planned:
        return planned
    first, *rest = MASK.split(planned)
    plain, place = without_invisibles(subject), len(first)
    for piece in rest[:-1]:
        place = found + len(piece) if (found := plain.find(piece, place)) >= 0 else len(plain)
    fits = rest and plain.startswith(first) and place < len(plain) and plain[place:].endswith(rest[-1])
    return planned if fits else unopened_subject(subject)


def marked(text: str) -> str:
    """Write out any text that is spelt in invisible characters, and mark it as hidden."""
    return (
        text if text.isascii() else _TAGS.sub(lambda run: _mark(said) if (said := smuggled(run[0])) else run[0], text)
    )


class Screen:
    """What an agent may see of one message.

    A secret that is recognised in one part of it is masked in all, and `masks=False` masks none.
    """

    def __init__(self, letter: Letter, masks: bool = True) -> None:
        self._letter, self.masks, self.headers = letter, masks, letter.headers
        self._subject = self._context = letter.headers.subject  # the context says what the text is about
        self._within: Screen | None = None

    def of_file(self, contents: Letter, name: str) -> "Screen":
        """Return the screen of an attached file, which also goes by its name and by what this message says."""
        screen = Screen(contents, self.masks)
        screen._within, screen._context = self, f"{contents.headers.subject}\n{self._context_of(name)}"
        return screen

    def explains(self, name: str) -> bool:
        """Whether this message, or a file's name, can cause anything to be masked in that file."""
        return bool(self.sign_ins or topic_of(self._context_of(name)))

    def is_about_codes(self, name: str, in_passing: bool) -> bool:
        """Whether it has a code or a link, or announces a code for that file. With `in_passing`, any mention counts."""
        if self.sign_ins or topic_of(self._context_of(name)) == "code":
            return True
        return in_passing and any(ONE_TIME_CODE.search(without_invisibles(each)) for each in self._texts)

    @property
    def own_kinds(self) -> set[str]:
        """The kinds of code and link in a file's own text, as opposed to those that only its message has."""
        known = self._within.sign_ins if self._within else {}
        texts = [without_invisibles(each) for each in self._texts if each != self._subject]
        return {
            *(kind for secret, kind in self.sign_ins.items() if secret not in known),
            *(each.kind for text in texts if known for each in find_sign_ins(text, self._context, known)),
            *(LINK for target, _ in self._page.links if target.strip() in known),
            *([CODE] if self._whole_secret else []),
        }

    @cached_property
    def sign_ins(self) -> dict[str, str]:
        """The kind of each code and link in its subject, body and people's names, by its essence."""
        found: dict[str, str] = dict(self._within.sign_ins) if self._within else {}
        for text in map(without_invisibles, self._texts):
            found |= {essence(text[e.start : e.end]): e.kind for e in find_sign_ins(text, self._context)}
        for name in map(without_invisibles, filter(_is_doubtful_name, (each.name for each in people_of(self.headers)))):
            found |= {essence(name[e.start : e.end]): e.kind for e in find_sign_ins(name, self._subject)}
        for target, label in self._page.links:
            if is_sign_in_link(Link(target.strip(), *self._around(label)), self._context if label else ""):
                found[target.strip()] = LINK
        return found | {essence(each): CODE for each in (*_bare_numbers(self._subject), *self._only_in_subject())}

    @cached_property
    def withholds(self) -> bool:
        return self.masks and bool(self.sign_ins or any(map(find_leaks, [*self._texts, self._letter.html or ""])))

    @cached_property
    def hidden(self) -> str:
        """What the HTML keeps out of sight, and what any part spells in invisible characters."""
        invisible = (smuggled(each) for each in (self._subject, self._letter.text or "", self._page.visible))
        return self.shown("\n".join([*self._page.hidden, *filter(None, invisible)]))

    @property
    def subject(self) -> str:
        return self.shown(marked(self._subject))

    @property
    def title(self) -> str:
        """The subject, for a plan."""
        return self.shown(self._subject) if is_doubtful(self._subject) else safe_line(self._subject)

    @property
    def text(self) -> str:
        return self._with_hidden(self._page.visible if self._letter.text is None else self._letter.text)

    @property
    def html(self) -> str | None:
        """The HTML body.

        It is written anew if anything is masked or marked, since markup can split a code or hide a mark.
        """
        if self._letter.html is None or not (
            self.withholds or self.hidden or self._page.visible.startswith(_UNCHECKED)
        ):
            return self._letter.html
        links = (f"{label}: {self.shown(target.strip())}" for target, label in self._page.links if label)
        return as_html("\n".join([self._with_hidden(self._page.visible), "", *dict.fromkeys(map(self.shown, links))]))

    def shown(self, text: str) -> str:
        """Mask the message's secrets in any text that was taken from it."""
        if not self.masks:
            return text
        if self.sign_ins.get(text) == LINK:
            return f"[{LINK}, masked]"
        text = _masked(text, self._context, self.sign_ins)
        return text.replace(self._whole_secret, f"[{CODE}, masked]") if self._whole_secret else text

    def shown_name(self, name: str) -> str:
        """Mask a file's name, in which a code may be joined to other words or to the ending."""
        plain = without_invisibles(name)
        found = find_sign_ins(_spaced(plain), "", self.sign_ins) if self.masks else []
        return self.shown(with_masks(plain, found) if found else name)

    def shown_beside(self, text: str) -> str:
        """Mask a field that stands apart from the body, such as an invitation's place, by what the body says."""
        return self.of_file(Letter(self.headers, text, None, []), "").shown(text)

    def person(self, address: Address) -> str:
        return str(self.shown_person(address))

    def shown_person(self, address: Address) -> Address:
        """Return one of the message's senders or recipients, with the name masked."""
        is_secret = self.masks and _is_doubtful_name(address.name)
        return Address(address.address, safe_line(self.shown(address.name))) if is_secret else address

    def _context_of(self, name: str) -> str:
        return f"{self._context}\n{self._said_of_files}\n{_spaced(name)}"

    @cached_property
    def _said_of_files(self) -> str:
        bodies = (without_invisibles(each or "") for each in (self._letter.text, self._page.visible))
        return "\n".join(dict.fromkeys(sentence for each in bodies for sentence in _about_files(each)))[:2000]

    @cached_property
    def _whole_secret(self) -> str:
        """The only word of a file that is said to hold a code or a password, whatever its shape."""
        word = self._within and _ONE_WORD.fullmatch(self._page.visible or self._letter.text or "")
        return word[1] if word and (topic_of(self._context) == "code" or _ITS_SECRET.search(self._context)) else ""

    def _only_in_subject(self) -> list[str]:
        """List the subject's codes that the body points to, or that a reply has taken over from a masked subject."""
        headers, line = self._letter.headers, without_invisibles(self._subject)
        likely = [each[0] for each in _likely_codes(line)]
        if headers.get("x-nonce") and headers.get("in-reply-to") and safe_line(line) == line:
            return [*(each[0] for each in _possible_codes(line)), *_ODD_WORD.findall(line)]
        points = likely and any(_POINTS_TO_SUBJECT.search(each) and ANY_CODE.search(each) for each in self._texts[1:])
        return likely if points else []

    def _around(self, label: str) -> tuple[str, str]:
        """Return the words up to a link's end, and after it.

        Bulk mail gives none: a newsletter's "Log in" is only a tracked link to a page.
        """
        if self._letter.headers.is_bulk:
            return "", ""
        visible = self._page.visible
        place = visible.find(label, 0, _NEAR_THE_TOP) if _SAYS_LITTLE.search(label) else -1
        end = place + len(label)
        after = visible[end : end + 40]  # with a capital, it is the next sentence or the next link
        if place < 0:
            return label, ""
        return visible[max(place - 150, 0) : end], after if after.lstrip()[:1].islower() else ""

    def _with_hidden(self, text: str) -> str:
        hidden = "\n".join(self._page.hidden)
        return self.shown(marked(text)) + (f"\n\n{_mark(self.shown(marked(hidden)))}" if hidden else "")

    @cached_property
    def _texts(self) -> list[str]:
        page = self._page
        texts = (self._subject, self._letter.text, page.visible, "\n".join([*page.hidden, *page.asides]))
        return [marked(each) for each in texts if each]

    @cached_property
    def _page(self) -> Page:
        try:
            return read_html(self._letter.html) if self._letter.html else Page()
        except TooIntricate:
            links = re.findall(r"""(?i)href=["']?([^\s"'>]+)""", self._letter.html or "")
            return Page(f"{_UNCHECKED}\n{as_text(self._letter.html or '')}", links=[(each, "link") for each in links])


def _about_files(body: str) -> Iterator[str]:
    """Yield the sentences that name a one-time code, or that speak of an attached file and of a code or signing in."""
    for sentence in re.split(r"[.!?]\s|\n\s*\n", body[:_NEAR_THE_TOP]):
        is_boilerplate = _NEVER_ASKS.search(sentence)
        if topic_of(sentence) and (_A_FILE.search(sentence) or (ONE_TIME_CODE.search(sentence) and not is_boilerplate)):
            yield " ".join(sentence.split())


def _spaced(name: str) -> str:
    """Return a file's name with spaces between its words, at the same length."""
    return re.sub(r"_|\.(?=[A-Za-z])|(?<=[a-z]{3})-", " ", name)


def _possible_codes(line: str) -> list[re.Match[str]]:
    """Find what could be a code in a line, except for words that merely have a hyphen."""
    found = shaped_like_codes(line) if _MAY_HOLD_ONE.search(line) else []
    return [each for each in found if each[0].isupper() or each[0].count("-") != 1 or _DIGIT.search(each[0])]


def _likely_codes(line: str) -> list[re.Match[str]]:
    """Find the possible codes that are not a date, a number with a label such as "order", a word in capitals, or a name
    such as "iPhone15".
    """

    def is_likely(found: re.Match[str]) -> bool:
        code, before = found[0], line[: found.start()]
        if not _DIGIT.search(code):
            return found.end() == len(line) and (not before or before.endswith(": "))
        return not (
            is_date(code)
            or is_labelled(before)
            or before.endswith("[a card number ending ")
            or re.search("[a-z]{4}", code)
        )

    return [*filter(is_likely, _possible_codes(line))]


def _bare_numbers(subject: str) -> list[str]:
    if not _FIVE_DIGITS.search(subject):
        return []
    found = (
        (each[1] or each[2], subject[: each.start(each.lastindex or 0)]) for each in _BARE_NUMBER.finditer(subject)
    )
    return [number for number, before in found if not is_labelled(before)]


def _masked(text: str, subject: str, known: Collection[str]) -> str:
    plain = without_invisibles(text)
    leaks = [*find_leaks(plain), *find_sign_ins(plain, subject, known)]
    return with_masks(plain, leaks) if leaks else text


def _mark(text: str) -> str:
    """Wrap hidden text in a mark. Brackets inside it are changed, so that the mark cannot seem to end early."""
    inner = re.sub(r"\[(?!an? [^\[\]\n]*, masked\])|(?<!, masked)\]", lambda e: "()"[e[0] == "]"], text)
    return f"[hidden text, which a person would not see: {inner}]"
