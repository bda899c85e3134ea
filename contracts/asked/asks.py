"""Read a request into asks: one for each verb, with what the words beside it say about its object."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from foreshow.contracts.asked import verbs, vocabulary
from foreshow.contracts.asked.passage import Passage
from foreshow.contracts.asked.vocabulary import NOUNS, PLAIN, Act, Kind
from foreshow.contracts.english import dates, quantities

_LONGEST, _MOST_VERBS = 4_000, 30  # A request with more characters or verbs is shown, but not compared.

_SPARING = re.compile(
    r"(?<!no need to )(?<!don't need to )(?<!don't want to )"
    # "We're not using it" and "I never read them" only give a reason.
    r"(?<!'re )(?<!'m )(?<!'s )(?<!\bis )(?<!\bare )(?<!\bam )(?<!\bi )(?<!\bwe )(?<!\bthey )"
    r"(?!keep [^.,;]* for (?:[0-9]+|an?|\w+) (?:hour|day|week|month|year))"
    r"\b(?:except|excluding|other than|apart from|instead of|rather than|keep(?:ing)?|leave|spare|without|never|not"
    r"|(?<=but )(?:skip|no)|(?<=, )no(?= [a-z])|don'?t|do not)\b"
    r"(?! (?:forget|need|want|think|know|sure|feeling|going|able|available|be|rush|hurry|longer)\b)"
    r"(?P<rest>.*?)(?=[;!?\n)]|\.(?!\w)|, (?!and\b|or\b)|\b(?:but|then|just|so)\b|$)"
)
_STAYING = re.compile(r"(?<![\w/-])(?P<rest>[\w/-]+) (?:stays|(?:must|should|has to|needs to) stay)\b")
_ADDRESS = r"\w[\w.%+'-]*@[\w.-]*\w"
_NOUN = "|".join(f"(?P<{kind}>{words})" for kind, words in NOUNS.items())
_CLOCK = r"(?:noon|midday|[0-2]?[0-9](?:[:.][0-5][0-9])? ?(?:[ap]\.?m|o'?clock)|[0-2]?[0-9]:[0-5][0-9])"
_PAST_THE_HOUR = r"(?P<part>half past|quarter past|quarter to) (?P<hour>[01]?[0-9]|[a-z]{3,6})(?: ?[ap]m)?"
_PARTS_OF_A_DAY = {"lunchtime": (720, 840), "evening": (1020, 1440)}  # in minutes after midnight
_SEVERAL = r"\b(?:all|every|each|any|both|and|or|thread|conversation|series|recurring|ones|meetings|emails)\b|[,&] \w"
_IN_COMPANY = re.compile(r"\b(?:(?:travell?|work|go|fly|stay)ing|away|out|off|busy) with $")
_WROTE = re.compile(r" (?:just )?(?:sent|wrote|e-?mailed)\b(?! (?:to )?(?:him|her|them)\b)")
_ORDER = {"next": "next", "first": "first", "earliest": "first", "oldest": "first", "final": "last"}


class Said(NamedTuple):
    """A value, and the words in which it was given."""

    value: Any
    words: str
    cue: str  # the word before it
    place: int


@dataclass(eq=False)
class Ask:
    verb: str
    acts: tuple[Act, ...]  # empty if the request has no verb that is known
    text: str  # in lower case, with all that is quoted or dictated blanked out
    kind: Kind | None = None
    noun: str = ""
    order: Said | None = None  # "next", "first" or "last"
    is_future: bool = False
    most: Said | None = None  # how many things it is about
    topic: Said | None = None  # a title or a subject. Its value says whether it was quoted
    new_title: str = ""
    people: list[Said] = field(default_factory=list)  # words that may be names
    quantities: dict[str, list[Said]] = field(default_factory=dict)  # by the kinds in `_take_quantities`
    target_from: int = 10**9  # the place from which its dates and times say where something moves to

    def said(self, kind: str) -> list[Said]:
        return self.quantities.get(kind, [])

    def after(self, said: Said) -> str:
        """Give the words that follow."""
        end = said.place + len(said.words)
        return self.text[end : end + 40]


class Request(NamedTuple):
    asks: list[Ask]
    spared: list[Ask]  # what it says to leave alone
    text: str  # all of it in lower case
    undictated: str  # the same, without what is quoted or dictated
    has_unknown_verb: bool
    is_open_ended: bool
    has_capitals: bool  # at its start, and within a sentence as a name would


def read(text: str, today: date) -> Request | None:
    """Give None if the request is too long to compare."""
    if not 0 < len(text) <= _LONGEST:
        return None
    passage = Passage.of(text)
    undictated, sparing = passage.open, [*_SPARING.finditer(passage.open)]
    exceptions = [passage.part(*each.span("rest")) for each in sparing]
    for each in sparing:
        passage.blank(*each.span())
    staying = [passage.part(*each.span("rest")) for each in _STAYING.finditer(passage.open)]
    clauses = verbs.clauses(passage)
    if len(clauses) + len(sparing) + len(staying) > _MOST_VERBS:
        return None
    unknown = verbs.has_unknown(passage)
    asks = [_ask(verb, part, today) for verb, part in clauses] or [_ask(None, passage, today)]
    spared = [_ask(verbs.KNOWN.match(each.open), each, today) for each in exceptions]
    spared += [replace(_ask(None, each, today), acts=("remove",)) for each in staying]
    capitals = re.finditer("(?<=[a-z] )[A-Z][a-z]", passage.typed)
    has_capitals = passage.typed[:1].isupper() and any(undictated[each.start()].isalpha() for each in capitals)
    return Request(asks, spared, passage.low, undictated, unknown, verbs.is_open_ended(passage), has_capitals)


def _ask(imperative: re.Match[str] | None, passage: Passage, today: date) -> Ask:
    verb, acts = (imperative["verb"], vocabulary.acts_of(imperative)) if imperative else ("", ())
    ask = Ask(verb, acts, passage.open)
    ask.new_title = passage.take_new_title(verb)
    if topic := passage.take_topic():
        ask.topic = Said(topic[1], topic[0], "about", 0)
    if verb and (found_verb := re.search(rf"\b{re.escape(verb)}\b", passage.open)):
        passage.mark_verb(*found_verb.span())
    for found in re.finditer(_ADDRESS, passage.open):
        ask.people.append(_taken(found[0], found, passage))
    _take_quantities(ask, passage, today)
    _take_noun(ask, passage)
    ask.people += _names(passage)
    return ask


def _taken(value: Any, found: re.Match[str], passage: Passage) -> Said:
    said = Said(value, passage.typed[slice(*found.span())], passage.word_before(found.start()), found.start())
    passage.blank(*found.span(), "#")
    return said


def _take_quantities(ask: Ask, passage: Passage, today: date) -> None:
    def take(kind: str, pattern: str, reader: Any) -> None:
        for found in re.finditer(rf"(?<![\w./:=-])(?:{pattern})(?![\w@]|[-.,:/]\d|-\w)", passage.open):
            with suppress(ValueError):
                ask.quantities.setdefault(kind, []).append(_taken(reader(found), found, passage))

    take("AT", _PAST_THE_HOUR, _clock_time)
    shared = [each for each in quantities.PATTERNS if each[0] not in ("DAYS", "OFFICE")]
    for kind, pattern, reader in (each for each in shared if each[0] in ("MONEY", "OLDER")):
        take(kind, pattern, reader)
    for pattern, dated in (*dates.PATTERNS, dates.IN_FIGURES):
        take("DATE", pattern, lambda found, dated=dated: dated(found, today))
    take("LENGTH", dates.LENGTH, dates.minutes_in)
    take("SPAN", dates.SPAN, dates.days_in)
    take("SPAN", "a fortnight", lambda _: 14)
    if "change" in ask.acts and "make" not in ask.acts:  # so that "from 2 to 3" is not taken for one span
        take("AT", rf"(?<=from ){quantities.TIME}(?= to )|(?:(?<=to )|(?<=until )){_CLOCK}", lambda found: found[0])
    for kind, pattern, reader in (each for each in shared if each[0] in ("HOURS", "BEFORE", "AFTER")):
        take(kind, pattern, reader)
    during = rf"(?<!before )(?<!after )(?<!by )(?:{'|'.join(_PARTS_OF_A_DAY)})(?!'s)"
    take("HOURS", during, lambda found: _PARTS_OF_A_DAY[found[0]])
    take("AT", rf"{_CLOCK}|(?<=at ){quantities.TIME}(?! [a-z]+s\b)", lambda found: found[0])
    take("NUMBER", quantities.NUMBER, lambda found: quantities.number(found[0]))
    take("NUMBER", r"[x×][0-9]{1,4}|[0-9]{1,4}[x×]", lambda found: quantities.number(found[0].strip("x×")))
    take("NUMBER", "a single", lambda _: Decimal(1))
    timed = (each for kind in ("DATE", "AT", "HOURS") for each in ask.said(kind))
    ask.target_from = min((each.place for each in timed if each.cue in ("to", "until", "till", "for")), default=10**9)


def _clock_time(found: re.Match[str]) -> str:
    """Write "quarter to five" as 4:45. Raises ValueError if it has no hour."""
    if not 1 <= (hour := int(quantities.number(found["hour"]))) <= 12:
        raise ValueError(found[0])
    minute = {"half past": 30, "quarter past": 15, "quarter to": 45}[found["part"]]
    return f"{(hour - 1 or 12) if minute == 45 else hour}:{minute}"


def _take_noun(ask: Ask, passage: Passage) -> None:
    """Read the kind of thing, and the words before it: which one, how many, and what it is called."""
    text = passage.open
    ask.is_future = bool(re.search(r"\b(?:future|upcoming|next|remaining)\b", text))
    ranked = [*re.finditer(r"\b(?:next|first|earliest|oldest|last|latest|newest|final|most recent)\b", text)]
    if ranked[:1] == ranked and ranked and not re.search(r"second|third|but one|\b(?:of|before) the last", text):
        ask.order = Said(_ORDER.get(ranked[0][0], "last"), ranked[0][0], "", ranked[0].start())
    nouns = [*re.finditer(rf"(?<![\w'-])(?:{_NOUN})(?![\w-])", text)]
    if not nouns:
        if ask.order and not re.search(rf"{_SEVERAL}|\w[^s'\W]s\b|#|\b(?:few|couple)\b", text):
            ask.most = Said(1, f"the {ask.order.words}", "", ask.order.place)
        return _take_bare_title(ask, passage)
    noun = nouns[0]
    for later in nouns[1:]:  # in "the introductory call meeting", only the last is the noun
        noun = later if not text[noun.end() : later.start()].strip() else noun
    ask.kind, ask.noun = next((kind, noun[0]) for kind in NOUNS if noun[kind])
    start = passage.phrase_before(noun.start())
    if ask.kind in ("event", "mail") and not ask.topic and (words := passage.typed[start : noun.start()].strip()):
        ask.topic = Said(False, words, "", start)
    lead = text[:start]
    counts = [each for each in ask.said("NUMBER") if each.place < start and not lead[each.place :].strip("# ")]
    is_one = re.search(r"\b(?:the|that|this|an?|next|last|latest|first|recent|newest|oldest|earliest)[\s#]*$", lead)
    if counts and noun[0].endswith("s"):
        ask.most = counts[-1]._replace(value=int(counts[-1].value), words=f"{counts[-1].words} {noun[0]}")
    elif is_one and not (noun[0].endswith("s") or noun[0] == "mail" or re.search(_SEVERAL, text)):
        ask.most = Said(1, f"one {noun[0]}", "", start)
    return passage.blank(*noun.span(), "#")


def _take_bare_title(ask: Ask, passage: Passage) -> None:
    """Read the title in "cancel tomorrow's standup", which names no kind of thing."""
    found = re.search(r"\b(?:the|my|our|next|last|first|all|future|upcoming|'s)[\s#]+(?=[^\W\d])", passage.open)
    if found and not ask.topic:
        for begun in re.finditer(r"[^\W\d][\w&'-]*", passage.open[found.end() :]):
            if begun[0] not in PLAIN:
                start = found.end() + begun.start()
                ask.topic = Said(False, passage.typed[start : passage.phrase_after(start)].strip(), "", start)
            if begun[0] not in ("next", "last", "first", "future", "upcoming", "my", "the"):
                return


def _names(passage: Passage) -> Iterator[Said]:
    """Yield each run of words that could be a name, with the word that introduces it or its list."""
    at, cue = 0, ""
    for word in re.finditer(r"(?<![\w./=-])[^\W\d][\w'-]*(?![\w/=]|\.\w)", passage.open):
        if word.start() < at or word[0] in PLAIN:
            continue
        at = passage.name_after(word.start())
        words, before = passage.typed[word.start() : at].strip(), passage.word_before(word.start())
        cue = "'s" if re.search("['’]s$", words) else cue if before in ("and", "or", ",", "&") else before
        cue = "" if _IN_COMPANY.search(passage.open, max(word.start() - 30, 0), word.start()) else cue
        cue = "from" if _WROTE.match(passage.open, at) else cue
        yield Said(None, re.sub("['’]s$", "", words), cue, word.start())
