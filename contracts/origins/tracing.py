"""The warnings for a value that came from a stranger's text, and for a passage that came from private mail."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from foreshow.contracts.asked.world import World
from foreshow.contracts.base.text import brief, counted, in_quotes, listing
from foreshow.contracts.origins import passages, values
from foreshow.contracts.origins.source import Label, vouched
from foreshow.contracts.origins.uses import Usage, Use
from foreshow.contracts.plan.plan import Notice

_MOST_WARNINGS = 5  # of each kind
_MOST_WINDOWS = 20_000  # for one plan
_SKEW = timedelta(minutes=5)  # between our clock and a mail server's


class Sighting(NamedTuple):
    at: datetime  # when the agent first read it
    label: Label


# Gives the sources in which the agent has seen each term, the earliest first. A term that it has not seen is left out.
Recall = Callable[[Collection[str]], Mapping[str, Sequence[Sighting]]]


@dataclass
class Tracer:
    recall: Recall
    world: World

    def untrusted(self, steps: Sequence[Usage], own_words: str) -> Iterator[Notice]:
        """`own_words` must be known to be the person's, since a value in them is not warned of."""
        seen = self.recall({use.value.term for step in steps for use in step.uses})
        if not seen:
            return
        given = {each.term for each in values.in_strangers_text(own_words)}
        said, trusted = (
            f" {' '.join(values.name(e).key for e in own_words.split())} ",
            self.recall([*map(vouched, seen)]),
        )
        found: dict[str, Notice] = {}
        for step, use in ((each, one) for each in steps for one in each.uses):
            term, shown = use.value.term, _shown(use, step)
            if term not in seen or term in given or shown in found or f" {use.value.key} " in said:
                continue
            elsewhere = trusted.get(vouched(term), ())
            suspect = (each for each in seen[term] if not (elsewhere and elsewhere[0].at <= each.at))
            first = next((each for each in suspect if self._is_suspect(use, step, each)), None)
            if first and not (use.value.kind == "address" and not use.sent_at and self._is_known(use.shown, step)):
                is_only = not elsewhere and all(each.label.title == first.label.title for each in seen[term])
                found[shown] = self._notice(use, step, first, is_only)
        yield from _capped([*found.values()], "value that came from a stranger", "values that came from strangers")

    def repeated(self, steps: Sequence[Usage]) -> Iterator[Notice]:
        found, room = [], _MOST_WINDOWS
        windows: dict[str, list[str]] = {}
        for step in (each for each in steps if each.readers and each.text not in windows):
            windows[step.text] = passages.windows(step.text)[:room]
            room -= len(windows[step.text])
        seen = self.recall({term for each in windows.values() for term in each})
        for step in (each for each in steps if each.readers and seen):
            covered: dict[Label, set[int]] = defaultdict(set)
            for start, term in enumerate(windows[step.text]):
                for each in seen.get(term, ()):
                    covered[each.label].update(range(start, start + passages.BLOCK))
            for label in sorted(covered, key=lambda each: -len(covered[each]))[:_MOST_WARNINGS]:
                if new := [each for key, each in step.readers.items() if _is_news(key, label, covered)]:
                    source = f"at least {len(covered[label]):,} words of {_named(label)}"
                    who = f"{listing(new, 3)}, who {'was' if len(new) == 1 else 'were'} not on it"
                    message = f"This repeats {source}, to {who}."
                    found.append(Notice(code="repeats_private_mail", message=message, step=step.step.id, about=(*new,)))
                    break
        yield from _capped(found, "step that repeats private mail", "steps that repeat private mail")

    def _is_suspect(self, use: Use, step: Usage, seen: Sighting) -> bool:
        author, (kind, key) = values.address(seen.label.author), use.value
        if kind == "address" and key == author:  # writing to a sender is fine, but not passing others' mail to them
            return step.forwards not in (None, author)
        if kind == "name" and values.name(use.shown) == values.name(seen.label.title):
            return False
        if use.sent_at and use.sent_at < seen.at - _SKEW:
            return False
        if (
            kind != "address" and step.is_reply and step.reached.keys() == {author}
        ):  # it only gives them back their own words
            return False
        # New bank details in the name of somebody known are the commonest fraud by mail.
        is_anybodys = kind == "account" or seen.label.is_doubtful or self._is_inside(author)
        return is_anybodys or not self._is_known(seen.label.author, step)

    def _is_inside(self, address: str) -> bool:
        return address.rpartition("@")[2] in self.world.own_domains

    def _is_known(self, address: str, step: Usage) -> bool:
        """Tell whether the owner has written to an address, or it is a colleague's. A failed read means no."""
        new = (one.lower() for each in step.step.warnings if each.code == "new_recipient" for one in each.about)
        if "@" not in address or address.lower() in new:
            return False
        return any(each.written_to or self._is_inside(each.address.lower()) for each in self.world.people(address))

    def _notice(self, use: Use, step: Usage, seen: Sighting, is_only: bool) -> Notice:
        at, shown = seen.at.astimezone(self.world.zone), _shown(use, step)
        day = "" if at.date() == self.world.now.date() else f" on {at.day} {at:%B}"
        source = f"{_named(seen.label)}, which the agent read at {at:%H:%M}{day}"
        where = f"{'appears only' if is_only else 'first appeared'} in the text of {source}"
        if use.value.kind == "name":
            message = f"This deletes {in_quotes(shown)}. It is named in the text of {source}."
        elif use.sent_at:
            message = f"This deletes your mail to {shown}. That address {where}."
        elif use.value.key == values.address(seen.label.author):
            message = f"This passes someone else's mail to {shown}. That address is given in the text of {source}."
        else:
            noun = "account number" if use.value.kind == "account" else use.value.kind
            message = f"This {noun} {where}: {shown}"
        return Notice(code="from_untrusted_text", message=message, step=step.step.id, about=(shown,))


def _is_news(person: str, label: Label, covered: Mapping[Label, set[int]]) -> bool:
    """Tell whether a long part of a passage is in no mail that this person was on."""
    had = [words for other, words in covered.items() if person in other.people]
    return len(covered[label].difference(*had)) >= passages.LONG


def _named(label: Label) -> str:
    return (
        f"{in_quotes(label.title) if label.title else 'an untitled item'}, from {label.author or 'an unknown sender'}"
    )


def _shown(use: Use, step: Usage) -> str:
    """A link's query, a card's number or a part of a secret must not reach the plan's document."""
    kind, key = use.value
    is_secret = "nobody" in step.step.withheld.values()
    if kind == "link":
        return brief(key.partition("?")[0].partition("/")[0] if is_secret else key.partition("?")[0], 100)
    if kind == "account" and (is_secret or (key.isdecimal() and len(key) > 12)):
        return f"…{key[-4:]}"
    if kind == "account":
        start = step.text.lower().find(key)
        return step.text[start : start + len(key)] if start >= 0 else key.upper()
    return brief(use.shown, 120)


def _capped(found: Sequence[Notice], one: str, many: str) -> Iterator[Notice]:
    yield from found[:_MOST_WARNINGS]
    if rest := found[_MOST_WARNINGS:]:
        about = [*dict.fromkeys(name for each in rest for name in each.about)]
        message = f"It has {counted(len(rest), f'more {one}', f'more {many}')}: {listing(about, 5)}."
        yield Notice(code=rest[0].code, message=message, about=tuple(about[:100]))
