"""Check the people whom a request names against those whom a deed concerns."""

import re
from collections.abc import Collection, Iterator, Sequence, Set
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

from foreshow.contracts.asked.asks import Ask, Request, Said
from foreshow.contracts.asked.deeds import Deed, Thing
from foreshow.contracts.asked.passage import VERB
from foreshow.contracts.asked.vocabulary import NOUNS, PLAIN, ROLES
from foreshow.contracts.asked.world import Person, World, words_of
from foreshow.contracts.base.text import listing

_OF_A_TARGET = ("from", "with", "by", "'s")
_OF_A_RECIPIENT = ("to", "cc", "bcc", "copy", "invite", VERB)
_REFERS_BACK = re.compile(r"\b(?:with|from|to) (?:them|him|her)\b|\b(?:they|he|she) sent\b")
_MOST = 12  # names that are looked up
_MOST_GUESSES = 3  # words that are looked up although nothing marks them as a name
_DETERMINERS = ("the", "a", "an", "my", "our", "each", "every", "this")
_MANY = 5  # people with one first name
_COPYING = re.compile(r"\b(?:b?cc(?:'?ing)?:?|copying(?: in)?|copy in) ([\w.+-]+@[\w.-]*\w|[^\W\d]+\b(?!'))")
_NOT_AN_ORDER = re.compile(r"(?:n't|'ll|'m)\b|\b(?:no|not|never|without|stop|drop|remove|will|am)\b|\bto $")
# Those that are not like the names that they stand for.
_SHORT_FORMS = words_of("bob bobby bill billy dick peggy jack ted teddy ned hank chuck sasha pepe paco liz betty jim")
_REPORTING = re.compile(r" (?:says|said|told|thinks|suggest\w+|referred|recommend\w+|(?:asked|wants) (?:me|us) to)\b")
_GROUP = (
    r"\b(?:team|everyone|everybody|all(?! (?:the|my|of)\b)|group|others|people|folks|guests|attendees|my \w+ too)\b"
)


def of_target(ask: Ask, deed: Deed, world: World) -> Iterator[str]:
    """Check whom a message is from, whom a meeting is with, or whose money it is."""
    if not (thing := deed.old) or not (named := whose(ask, deed)) or any(has(thing, each) for each in named):
        return
    if deed.kind == "money" and any(has(thing, each) for each in ask.people):
        return
    known = {each.words: found for each in named[:_MOST] if (found := _known(each, deed, world))}
    addresses = {each.address.lower() for found in known.values() for each in found}
    if known and addresses.isdisjoint(each.address.lower() for each in thing.people):
        word = {"mail": "from ", "event": "with "}.get(deed.kind, "")
        theirs = listing([*map(str, thing.people)], 3) or "nobody else"
        said = listing([*map(_shown, known)], 3, " or ")
        yield f"You said {word}{said}. This one is {word or 'for '}{theirs}."


def whose(ask: Ask, deed: Deed) -> list[Said]:
    """Give the names that say which thing is meant."""
    cues = _OF_A_TARGET + {"money": ("to", "for", VERB)}.get(deed.kind, ("to", VERB) if deed.act == "reply" else ())
    if deed.kind == "resource" or (deed.kind == "mail" and deed.old and re.search("(?i)sent|draft", deed.old.folder)):
        return []
    cued = [each for each in ask.people if each.cue in cues and not (deed.kind == "mail" and each.cue == "with")]
    refers_back = deed.kind == "money" or (deed.act != "forward" and _REFERS_BACK.search(ask.text))
    limit = ask.text.find(ask.verb) if deed.kind == "money" and ask.verb else len(ask.text)  # "Kim owes us, charge her"
    return cued or [each for each in ask.people if refers_back and not each.cue and each.place < limit]


def among(spared: Ask, deed: Deed, world: World) -> list[str]:
    """Give the people whom a request leaves out, and whom a deed concerns all the same."""
    thing = deed.new if deed.new and (deed.kind == "mail" or deed.act == "make") else deed.old
    return [e.words for e in spared.people[:_MOST] if thing and e.cue != "for" and fits(thing, e, deed, world)]


def has(thing: Thing, name: Said) -> bool:
    """Whether a name is among a thing's people, or in the title of a meeting."""
    in_title = thing.end is not None and not words_of(name.words).isdisjoint(words_of(thing.title))
    first, *rest = name.words.split()
    alike = [each for each in thing.people if each.is_called(first)]
    if rest and rest[0].istitle():  # a surname rules out those who are known by another
        alike = [e for e in alike if e.is_called(rest[0]) or len(words_of(e.name or e.address.partition("@")[0])) < 2]
    return in_title or bool(alike)


def fits(thing: Thing, name: Said, deed: Deed, world: World) -> bool:
    """As `has`, but it also knows whose an address is, as the mail does."""
    return has(thing, name) or not _addresses(thing.people).isdisjoint(_addresses(_known(name, deed, world)))


def of_recipients(ask: Ask, deed: Deed, world: World, reached: Set[str], request: Request) -> Iterator[str]:
    """Check whom a deed newly reaches. `reached` is everyone whom the plan reaches."""
    unquoted = [each for each in deed.new.people if each.address.lower() not in request.text] if deed.new else []
    if deed.act == "reply" or not unquoted:
        return
    cues = (*_OF_A_RECIPIENT, "with", "") if deed.kind == "event" else (*_OF_A_RECIPIENT, "")
    named = {each.words: each for each in ask.people if each.cue in cues}
    if all(any(person.is_called(each.split()[0]) for each in named) for person in unquoted):
        # The other words need not be looked up if each recipient is among the people whom these names can mean.
        calling = {w: e for w, e in named.items() if any(person.is_called(w.split()[0]) for person in unquoted)}
        possible = _addresses([person for each in calling.values() for person in _known(each, deed, world)])
        named = calling if _addresses(unquoted) <= possible else named
    meant = {w: found for w, e in named.items() if _may_be_a_name(e, request) and (found := _known(e, deed, world))}
    missing = [words for words, found in meant.items() if reached.isdisjoint(_addresses(found))]
    # "Send Kim the notes of my call with Raj" does not ask to write to Raj.
    passing = {word for each in ask.people if each.cue in ("with", "from") for word in words_of(each.words)}
    is_misdirected = deed.kind == "mail" and missing and len(missing) == len(meant)
    for person in unquoted:
        own = next((w for w, found in meant.items() if person.address.lower() in _addresses(found)), None)
        if own:
            yield from _among_several(own, person, meant[own])
        elif alike := next((each for each in missing if person.is_called(each.split()[0])), None):
            known = meant[alike][0].address
            yield f"You said {_shown(alike)}, whom you know as {known}. This goes to {person.address}."
        elif _is_mentioned(person, request.undictated if missing else request.text, passing if is_misdirected else ()):
            continue
        elif missing and any(named[each].cue or deed.act == "forward" for each in missing):
            lead = "to take off" if ask.acts[:1] == ("remove",) else "to"
            yield f"You said {lead} {listing([*map(_shown, missing)], 3)}. This goes to {person.in_full}."
        elif meant and len(meant) == len(named) and not re.search(_GROUP, ask.text) and not missing:
            yield f"You named only {listing([*map(_shown, meant)], 3)}. This also goes to {person.in_full}."


def of_anyone(ask: Ask, deed: Deed, world: World, reached: Set[str], request: Request) -> Iterator[str]:
    """Speak if a request names none of a deed's people, but does name someone else, in whatever part of speech."""
    old = deed.old.people if deed.old and not re.search("(?i)sent|draft", deed.old.folder) else ()
    new = deed.new.people if deed.new and deed.act != "reply" else ()
    if not (theirs := new or old) or deed.is_purchase or any(_is_mentioned(each, request.text) for each in theirs):
        return
    if any(each.address and each.address.lower() in request.text for each in theirs) or re.search(_GROUP, ask.text):
        return
    title = words_of(deed.old.title if deed.old else "")
    is_timed = any(map(ask.said, ("AT", "DATE", "HOURS")))
    if not new and deed.kind != "money" and (is_timed or not title.isdisjoint(words_of(ask.text) - PLAIN)):
        return  # the name may only be a part of the reason
    names = [each for each in ask.people if not _REPORTING.match(ask.after(each)) and each.cue != "for"]
    names = [each for each in names if not (each.words.islower() and _is_a_common_word(each, request))]
    for name in sorted(names, key=lambda each: each.words.islower())[:_MOST_GUESSES]:
        known = _known(name._replace(cue=""), deed, world)
        known = known or _known(name._replace(words=name.words.split()[-1], cue=""), deed, world)
        found = _addresses(known)
        if found and not found.isdisjoint({*reached, *_addresses(theirs)}):
            return
        if found and found.isdisjoint(_addresses(old)) and words_of(name.words).isdisjoint(title):
            how = "goes to" if new else {"mail": "is from", "event": "is with"}.get(deed.kind, "is for")
            said = " ".join(word for word in name.words.split() if known[0].is_called(word)) or name.words
            yield f"You said {_shown(said)}. This one {how} {listing([*map(str, theirs)], 3)}."
            return


def of_unknown(ask: Ask, deed: Deed, world: World, request: Request) -> Iterator[str]:
    """Speak of a name that the accounts do not know, if it is like that of none of a deed's people."""
    things = [each for each in (deed.old, deed.new) if each]
    titles = words_of(" ".join(each.title for each in things))
    sides = [(deed.old, whose(ask, deed), "is from" if deed.kind == "mail" else "is with")]
    if deed.act != "reply":
        cues = ("with", VERB) if deed.kind == "event" else ("to", VERB)
        sides.append((deed.new, [each for each in ask.people if each.cue in cues], "goes to"))
    for thing, said, how in sides if deed.kind in ("mail", "event") and not re.search(_GROUP, ask.text) else ():
        cued = [each for each in said if not (each.cue == "'s" and each.words.islower())]
        names = [each for each in cued if _is_personal(each.words) and titles.isdisjoint(words_of(each.words))]
        if not (thing and names and 0 < len(thing.people) <= _MOST_GUESSES) or len(names) < len(cued):
            continue
        if any(_is_mentioned(each, request.text) or each.address.lower() in request.text for each in thing.people):
            continue
        theirs = [each if each.name else next(iter(world.people(each.address)), each) for each in thing.people]
        is_unlike = all(each.name and not _resembles(name.words, each) for each in theirs for name in names)
        if is_unlike and not any(_known(each, deed, world) for each in names):
            yield f"You said {names[0].words}. This one {how} {listing([*map(str, theirs)], 3)}."


def of_copies(request: Request, deed: Deed, world: World, reached: Set[str]) -> Iterator[str]:
    """Speak of someone who was to be copied, since no later plan can add them to this mail."""
    for found in islice(_COPYING.finditer(request.undictated), _MOST_GUESSES):
        if _NOT_AN_ORDER.search(request.undictated, max(found.start() - 20, 0), found.start()) or found[1] in PLAIN:
            continue
        known = _known(Said(None, found[1], "", 0), deed, world)
        if deed.new and known and reached.isdisjoint(_addresses(known)):
            theirs = listing([each.in_full for each in deed.new.people], 3)
            yield f"You said to copy {_shown(found[1])}. This goes to {theirs}."


def _may_be_a_name(word: Said, request: Request) -> bool:
    """Someone who gives names a capital would have given this one, unless its place marks it as a name."""
    return bool(word.cue) or not (request.has_capitals and word.words.islower()) or "@" in word.words


def _is_a_common_word(word: Said, request: Request) -> bool:
    """Words such as "the client" or "event" can be a part of some address by chance."""
    is_a_noun = word.cue in _DETERMINERS or any(re.fullmatch(each, word.words) for each in NOUNS.values())
    return "@" not in word.words and (is_a_noun or not _may_be_a_name(word, request))


def _is_personal(name: str) -> bool:
    words = name.split()
    return len(words) <= 2 and all(e.isalpha() and e.istitle() and len(e) > 2 and e.lower() not in ROLES for e in words)


def _resembles(name: str, person: Person) -> bool:
    """Allow for a slip, and for a short form such as Kate or Beth."""
    own = words_of(f"{person.name} {person.address}")
    return any(
        word[:2] == other[:2] or word in other or SequenceMatcher(None, word, other).ratio() >= 0.6
        for word in words_of(name)
        for other in own
    ) or any(each in _SHORT_FORMS for each in words_of(name))


def _is_mentioned(person: Person, whole: str, besides: Collection[str] = ()) -> bool:
    """Whether a word anywhere in the request is a part of this person's own name."""
    own = words_of(f"{person.name} {person.address.partition('@')[0]}") - _firm(person)
    return any(len(word) > 2 and word not in besides for word in own & _words_outside_addresses(whole))


@lru_cache(maxsize=8)
def _words_outside_addresses(text: str) -> frozenset[str]:
    return words_of(" ".join(each for each in text.split() if "@" not in each))


def _among_several(name: str, chosen: Person, found: Sequence[Person]) -> Iterator[str]:
    """Speak if the name could as well mean someone else to whom the owner writes."""
    own = next(each for each in found if each.address.lower() == chosen.address.lower())
    others = [
        each
        for each in found
        if each is not own
        and (each.written_to or not own.written_to)
        and not (each.name and words_of(each.name) == words_of(own.name))
    ]
    if others and words_of(name).isdisjoint(_firm(own)):
        rivals = listing([each.in_full for each in others], 3, " or ")
        yield f"You said {_shown(name)}, which could also be {rivals}. This goes to {own.in_full}."


def _known(name: Said, deed: Deed, world: World) -> list[Person]:
    """Give the people whom the accounts know by this name, or by its first words."""
    if "@" in name.words:
        return [Person(name.words)]
    if deed.kind == "money":
        return [] if deed.is_purchase else _customers(name, deed, world)
    first = name.words.split()[0]
    if alike := world.people(first):
        for part in _parts(name.words):
            # A search gives only so many people, so a common first name is looked up again with the rest.
            found = world.people(part) if len(alike) >= _MANY else [each for each in alike if each.is_called(part)]
            if found:
                return found
    if deed.kind == "event" and name.cue == "with":
        events = world.items(deed.step.account, "calendar.search", guest=first, **world.around_now())
        guests = (Person(each) for item in events for each in item.get("guests", ()) if isinstance(each, str))
        return [*dict.fromkeys(each for each in guests if each.is_called(first))]
    return []


def _customers(name: Said, deed: Deed, world: World) -> list[Person]:
    """Give the customers with this name. A name with a capital, straight after the verb, is somebody in any case."""
    first = name.words.split()[0]
    found = world.items(deed.step.account, "payment.customers", query=first)
    known = (Person(each.get("email") or "?", each.get("name") or "") for each in found)
    is_somebody = first.istitle() and name.cue in (VERB, "'s")
    return [each for each in known if each.is_called(first)] or [Person("?", name.words)] * is_somebody


def _parts(name: str) -> list[str]:
    """Give a run of words, and then ever shorter beginnings of it."""
    words = name.split()[:3]
    return [" ".join(words[:count]) for count in range(len(words), 0, -1)]


def _addresses(people: Sequence[Person]) -> set[str]:
    return {each.address.lower() for each in people}


def _firm(person: Person) -> frozenset[str]:
    return words_of(person.address.rpartition("@")[2])


def _shown(name: str) -> str:
    return name if "@" in name or not name.islower() else name.title()
