"""Finding addresses, links and account numbers in text, each in one spelling.

A stranger chooses the text, so every pattern here takes linear time.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import unquote

_MOST_IBANS = 5_000
_HOST = r"(?:[\w-]{1,63}+\.){1,8}[\w-]{2,63}+"
_ADDRESS = re.compile(rf"(?<![\w.+'%-])[\w.+'%-]{{1,80}}+@{_HOST}")
_LINK = re.compile(
    rf"(?:(https?://)(?:[^\s/@]{{1,200}}+@)?|(?<![\w@./-]))({_HOST})(?![@\w])(?::\d{{1,5}})?([/?][^\s<>\"'`\])|]*+)?"
)
_TRACKING = re.compile(r"utm_|mc_|_hs|(?:fbclid|gclid|msclkid|ref|source)=")
_AT = re.compile(r" ?[\[({<] ?(?:at|@) ?[\])}>] ?| (?:at|@) ")
_DOT = re.compile(r" ?[\[({<] ?(?:dot|\.) ?[\])}>] ?| dot ")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
_IBAN = re.compile(r"\b(?=([a-z]{2} ?\d\d(?:[ .-]?[a-z0-9]){11,30}))")
_ID = re.compile(
    r"\b(?:(?:cus|acct|ba|pm)_[a-z0-9]{4,60}|0x[0-9a-f]{40}|(?:bc1|ltc1)[a-z0-9]{20,80}"
    r"|[13](?=\d{0,33}[a-z])[a-z1-9]{25,34})\b"
)
_DIGITS = r"(\d(?:[ -]?\d){7,19})(?!\w)"
_NUMBER = re.compile(rf"(?<!\w){_DIGITS}")
_LABELLED = re.compile(
    rf"(?:\b(?:account|acct|a/c|iban|routing|wallet|konto)[^\d]{{0,30}}+|\barn:[\w:-]{{0,60}}?:){_DIGITS}"
)
_QUOTED = re.compile(r"(?<!\w)[\"'“‘«`]([^\"“”«»`]{3,150}?)[\"'”’»`](?!\w)")
_TOKEN = re.compile(r"(?<![\w/-])(?=[\w/-]{0,80}?[\d_-])\w[\w/-]{4,80}\w(?![\w/-])")
_QUOTING = re.compile(r"^ ?>| > |\bwrote:|forwarded message|original message|^from: ", re.IGNORECASE | re.MULTILINE)

Kind = Literal["address", "link", "account", "name"]


class Value(NamedTuple):
    kind: Kind
    key: str

    @property
    def term(self) -> str:
        return f"{self.kind} {self.key}"


def address(text: str) -> str:
    """Give the spelling that an address shares with those that reach the same mailbox."""
    local, at, domain = text.casefold().rpartition("@")
    local = local.lstrip("'.").partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        local, domain = local.replace(".", ""), "gmail.com"
    return f"{local}{at}{_ascii(domain)}"


def name(text: str) -> Value:
    """Give a title or an id as a value."""
    return Value("name", " ".join(re.findall(r"\w+", text[:300].casefold())))


def in_prose(text: str) -> Iterator[Value]:
    """Yield the values that are plainly such. A number counts only if the text calls it an account."""
    plain = _plain(text)
    yield from _addresses(plain)
    yield from _accounts(plain, _LABELLED)
    yield from _links(plain, with_bare_hosts=False)


def in_field(text: str) -> Iterator[Value]:
    """Yield the values in a field that names somebody, such as a grantee. Any long number counts."""
    plain = _plain(text)
    yield from _addresses(plain)
    yield from _accounts(plain, _NUMBER)


def in_strangers_text(text: str) -> Iterator[Value]:
    """Yield all that an agent could take for a value, with the kinds that matter most first."""
    plain = _plain(text)
    yield from _addresses(plain)
    yield from _accounts(plain, _LABELLED)
    if (spelt_out := _DOT.sub(".", _AT.sub("@", plain))) != plain:
        yield from _addresses(spelt_out)
    yield from _links(_DOT.sub(".", plain).replace("hxxp", "http"), with_bare_hosts=True)
    yield from _numbers(plain, _NUMBER)
    yield from (name(each[1]) for each in _QUOTED.finditer(plain))
    yield from (name(each[0]) for each in _TOKEN.finditer(plain))


def is_one_value(text: str) -> bool:
    """Tell whether a parameter is an address or a number, and nothing else."""
    return len(text) < 320 and (text.isdecimal() or bool(_ADDRESS.fullmatch(text)))


def unquoted(text: str) -> str:
    """Give a message up to where it starts to quote another, which a stranger may have written."""
    return text[: found.start()] if (found := _QUOTING.search(text)) else text


def _plain(text: str) -> str:
    unescaped = re.sub(r"&#?\w{1,8};", lambda each: html.unescape(each[0]), text)
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", unescaped)).casefold().split())


def _addresses(plain: str) -> Iterator[Value]:
    return (
        Value("address", address(each[0].rstrip("_-"))) for each in _ADDRESS.finditer(plain if "@" in plain else "")
    )


def _links(plain: str, with_bare_hosts: bool) -> Iterator[Value]:
    """Yield each link with its query and without, since an agent may be told to fill the query in."""
    for found in _LINK.finditer(plain):
        scheme, host, rest = found.groups("")
        if scheme or (host.rpartition(".")[2].isalpha() and (with_bare_hosts or rest[1:] or host.startswith("www."))):
            path, _, query = rest[:2000].rstrip(".,;:!?*_”’»").partition("#")[0].partition("?")
            page = _ascii(host.removeprefix("www.")) + unquote(path).rstrip("/")
            if kept := sorted(each for each in query.split("&") if each and not _TRACKING.match(each)):
                yield Value("link", f"{page}?{unquote('&'.join(kept))}")
            yield Value("link", page)


def _accounts(plain: str, numbers: re.Pattern[str]) -> Iterator[Value]:
    for found in islice(_IBAN.finditer(plain), _MOST_IBANS):
        yield from (Value("account", each) for each in _ibans(found[1]))
    yield from (Value("account", each[0]) for each in _ID.finditer(plain))
    yield from _numbers(plain, numbers)


def _numbers(plain: str, pattern: re.Pattern[str]) -> Iterator[Value]:
    return (Value("account", re.sub(r"\D", "", each[1])) for each in pattern.finditer(plain))


def _ibans(text: str) -> list[str]:
    """The next word looks like one more group, so the check digits tell the end. If they are wrong, any end counts."""
    joined, found = "", []
    for group in re.split("[ .-]", text):
        joined += group
        if len(joined) >= 15 and sum(map(str.isdigit, joined)) >= 8 and not group.isalpha():
            found.append(joined)
    return [each for each in found if _has_right_check_digits(each)] or found


def _has_right_check_digits(iban: str) -> bool:
    return int("".join(str(int(each, 36)) for each in iban[4:] + iban[:4])) % 97 == 1


def _ascii(domain: str) -> str:
    with suppress(UnicodeError):
        return domain if domain.isascii() else domain.encode("idna").decode()
    return domain
