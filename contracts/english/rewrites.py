"""Read words that ask for a change, such as "cc Raj", into new values for a plan's parameters.

The result only fills in a form that a person then reads, so a likely reading is enough. A clause needs a certain one.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from foreshow.contracts.base.shapes import Shape
from foreshow.contracts.base.text import in_quotes, listing
from foreshow.contracts.corrections import remedies
from foreshow.contracts.english import swaps
from foreshow.contracts.english.scene import spelt
from foreshow.contracts.english.tokens import normal
from foreshow.contracts.plan.edits import Change, OpenStep

Lookup = Callable[[str], Sequence[str]]  # gives the addresses that a name can mean
_Params = dict[str, Any]

_POLITE = r"(?:(?:please|also|and|but|then|just|actually|no,|(?:can|could) you|let's) )*"
_VERB = (
    r"(?:b?cc|copy|add|invite|include|loop|send|change|replace|swap|move|fix|set|make|call|rename|without|remove|drop)"
)
_NEXT_REQUEST = re.compile(rf"\s*(?:[;\n]|[.,] | and | but )\s*(?={_POLITE}{_VERB}\b)")
_SYNONYMS = {
    "subject": "title,subject line,heading",
    "title": "subject,name",
    "text": "body,message,wording",
    "description": "notes,agenda,text",
    "location": "place,room,venue",
    "amount": "price,total,sum,refund,charge",
    "quantity": "qty,number,count,seats",
    "to": "recipient,address",
}
_ANY_FILE = ("attachment", "attachments", "file", "files", "attached file", "document")
_TYPES = {"spreadsheet": "xlsx xls csv", "image": "png jpg jpeg gif", "photo": "png jpg jpeg", "slides": "pptx"}


@dataclass
class Rewrite:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be filled in, and why


def read(text: str, steps: Sequence[OpenStep], lookup: Lookup, now: datetime) -> Rewrite:
    """Give the changes that the words ask for. With neither changes nor notes, they ask for none.

    `now` is in the owner's zone, which is the zone that the words' times are in.
    """
    editor = _Editor([each for each in steps if each.params is not None], lookup, now)
    places = [0, *(each for found in _NEXT_REQUEST.finditer(normal(text)) for each in found.span()), len(text)]
    requests = (text[start:end].strip() for start, end in zip(places[::2], places[1::2], strict=True))
    unread = [each for each in requests if not editor.apply(each)]
    changes = [*editor.changes()]
    notes = [f"Not filled in: {in_quotes(each)}" for each in unread] if changes or editor.notes else []
    return Rewrite(changes, [*editor.notes, *notes])


class _Editor:
    def __init__(self, steps: Sequence[OpenStep], lookup: Lookup, now: datetime) -> None:
        self._steps, self._lookup, self._now = steps, lookup, now
        self._params = {each.id: dict(each.params or {}) for each in steps}
        self._names = {each.id: {*Shape.of(each.takes).fields} for each in steps}
        self.notes: list[str] = []

    def changes(self) -> Iterator[Change]:
        for step in self._steps:
            if new := {k: v for k, v in self._params[step.id].items() if v != (step.params or {}).get(k)}:
                yield Change(step=step.id, params=new)

    def apply(self, request: str) -> bool:
        """Try each form of words in turn. Gives whether one of them did something."""
        for pattern, act in self._forms():
            if found := re.fullmatch(rf"{_POLITE}(?:{pattern})(?:,? (?:please|too|as well))?[.!?]*", normal(request)):
                words = {name: _unquoted(request[slice(*found.span(name))]) for name in found.groupdict()}
                before = repr((self._params, self.notes))
                act(**words)
                if repr((self._params, self.notes)) != before:
                    return True
        return False

    def _forms(self) -> list[tuple[str, Callable[..., None]]]:
        named = r"(?:the |its )?(?P<name>[a-z_]+(?: [a-z]+)?)"
        return [
            (r"(?P<name>subject|title|text|body|message): (?P<value>.+)", self._set),
            (r"(?:add|put|include) (?P<who>.+?) (?:to|on|in|as) (?:the |a )?(?P<how>b?cc|copy)", self._add),
            (r"(?P<how>b?cc|copy|loop)(?::| in| to)? (?P<who>.+?)(?: in)?(?: on (?:it|this))?", self._add),
            (r"send (?:it |this )?to (?P<who>.+?) instead", self._redirect),
            (
                r"(?P<how>add|invite|include|send (?:it |this )?to) (?P<who>.+?)"
                r"(?: (?:to|on|in|as) (?:it|this|(?:the|a) \w+(?: list)?))?",
                self._add,
            ),
            (
                r"(?:send (?:it )?)?(?:without|no|remove|drop|delete|lose|leave (?:out|off)|take (?:out|off)"
                r"|(?:don't|do not) (?:attach|include)) (?:the |that |any )?(?P<what>.+?)",
                self._detach,
            ),
            (rf"(?:change|set|update) {named} to:? (?P<value>.+?)", self._set),
            (r"make (?:the |its )(?P<name>[a-z_]+(?: line)?) (?P<value>.+?)", self._set),
            (rf"{named}(?::| should (?:be|say|read):?) (?P<value>.+?)", self._set),
            (r"(?:call it|rename it(?: to)?) (?P<value>.+?)", lambda value: self._set("title", value)),
            (r"(?:make it|(?:change|move|push) (?:it|this|the \w+) to) (?P<new>.+?)", self._shift),
            (
                r"(?:change|replace|swap|move|fix|correct) (?:it )?(?:from )?(?P<old>.+?) (?:to|with|for|into) "
                r"(?P<new>.+?)",
                self._swap,
            ),
            (
                r"(?:make it |it's |it should be |say |use |send it to )?(?P<new>.+?),? "
                r"(?:instead of|rather than|not) (?P<old>.+?)",
                self._swap,
            ),
            (r"(?P<old>.+?) ?(?:->|→| should (?:be|say|read) ) ?(?P<new>.+?)", self._swap),
            (r"(?P<new>.+?) instead", self._shift),
        ]

    def _add(self, how: str, who: str) -> None:
        wanted = {"cc": "cc", "copy": "cc", "loop": "cc", "bcc": "bcc"}.get(how.lower())
        guests, mail = ("add_guests", "guests"), ("to",)
        names = (wanted,) if wanted else mail if how.lower().startswith("send") else (*guests, *mail)
        for name in names:
            if taking := [each for each, known in self._names.items() if name in known]:
                for address in self._people(who):
                    for params in map(self._params.__getitem__, taking):
                        listed = "guests" if name == "add_guests" and "guests" in params else name
                        params[listed] = [*_as_list(params.get(listed)), address]
                return

    def _redirect(self, who: str) -> None:
        taking = [each for each in self._params.values() if "to" in each]
        if taking and (people := self._people(who)):
            for params in taking:
                params["to"] = people

    def _people(self, who: str) -> list[str]:
        found: list[str] = []
        for name in re.split(r"\s*(?:,|&|\band\b)\s*", who)[:10]:
            if len(name.split()) > 3 or not re.fullmatch(r"[^\W\d][\w .@+'-]*", name):
                return []
            meant = [name] if "@" in name else self._lookup(name)
            if len(meant) == 1:
                found += meant
            elif meant:
                self.notes.append(f"{name} could be {listing(meant, 5, ' or ')}. Type the one that you mean.")
            elif name[0].isupper():
                self.notes.append(f"No address was found for {name}. Type it in.")
        return found

    def _detach(self, what: str) -> None:
        word = re.sub(r" (?:attachment|file)$", "", what.lower())
        endings = tuple(f".{each}" for each in _TYPES.get(word, word.removesuffix("s").lstrip(".")).split())
        for step in self._steps:
            given = _as_list((step.params or {}).get("attachments"))
            known = step.files if len(step.files) == len(given) else [each.get("name", "") for each in given]
            unwanted = [
                each
                for each, name in zip(given, map(str.lower, known), strict=True)
                if word in _ANY_FILE
                or name.endswith(endings)
                or f" {spelt(word)} " in f" {spelt(name.replace('_', ' '))} "
            ]
            if unwanted:
                params = self._params[step.id]
                params["attachments"] = [each for each in _as_list(params["attachments"]) if each not in unwanted]

    def _set(self, name: str, value: str) -> None:
        name = name.lower()
        if name in ("time", "day", "date", "start"):
            return self._shift(value)
        alike = [each for each, words in _SYNONYMS.items() if name in words.split(",")]
        for own in (name.replace(" ", "_"), *alike):
            if taking := [each for each, known in self._names.items() if own in known]:
                people = self._people(value) if own in ("to", "cc", "bcc", "guests") else None
                for params in map(self._params.__getitem__, taking if people != [] else ()):
                    figure = swaps.figure(value, params) if own in swaps.FIGURES else None
                    params[own] = people or figure or value
                return None
        return None

    def _shift(self, new: str) -> None:
        for params in self._params.values():
            params.update(swaps.shifted(params, new, self._now))

    def _swap(self, old: str, new: str) -> None:
        meant = {each for params in self._params.values() for each in _listed_as(old, params)}
        if meant and new.lower() in ("to", "cc", "bcc"):  # "move Kim to bcc" is not about the word "Kim"
            return
        people = self._people(new) if len(meant) == 1 else []
        for params in self._params.values():
            params.update(remedies.with_address(params, min(meant), ", ".join(people)) if people else {})
            params.update(swaps.swapped(params, old, new, self._now))


def _listed_as(name: str, params: _Params) -> Iterator[str]:
    """Yield the addresses among the parameters that a name could mean."""
    for value in params.values():
        for shown, address in (each for item in _as_list(value) for each in remedies.addresses_in(item)):
            words = spelt(f"{shown} {address.partition('@')[0]}").split()
            if name.lower() == address.lower() or {*spelt(name).split()} <= {*words} != set():
                yield address


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _unquoted(text: str) -> str:
    return found[1] if (found := re.fullmatch(r"""["'“‘](.*)["'”’]""", text, re.DOTALL)) else text
