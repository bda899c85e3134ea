"""Check what a request names against what is bought or subscribed to: which goods, how many, and their delivery."""

import re
from collections.abc import Iterator, Sequence, Set
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple

from foreshow.contracts.asked import amounts
from foreshow.contracts.asked.asks import Ask, Said
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.titles import telling
from foreshow.contracts.asked.world import World
from foreshow.contracts.base.text import brief, in_quotes, listing

_LINE = re.compile(r"(?P<count>[0-9]{1,9}) × (?P<title>.+?)(?:, at \S+)?")
_NOT_OF_GOODS = ("from", "at", "with", "for", "'s")
_NOT_A_COUNT = re.compile(r" ?(?:%|percent|times\b|days?\b|weeks?\b|months?\b|years?\b|people\b|guests\b)")
_NOTHING_ELSE = re.compile(r"\bnothing (?:else|more)\b|\bonly (?:order|buy|get|need)\b|\b(?:order|buy|get) only\b")
_MEASURE = re.compile(
    r"(?:couple|few|bag|box|pack|packet|carton|bottle|can|tin|jar|roll|case|litre|liter|kilo)(?:e?s)?"
)
_NEXT_ITEM = re.compile(r"[,.;+&0-9]|\b(?:and|plus|with|for)\b")
_MOST = 20  # counts or phrases
_CHEAP = ("cheapest", "free", "regular", "normal")
_SPEED = r"express|standard|overnight|economy"


class _Line(NamedTuple):
    quantity: int
    title: str

    def __str__(self) -> str:
        return f"{self.quantity} × {self.title}"

    def is_called(self, words: str) -> bool:
        """Whether any of the words is in the title, or is a slip for one that is."""
        return any(get_close_matches(word, telling(self.title), 1, 0.85) for word in telling(words))

    def has_count(self, count: Decimal, earlier: Set[Decimal]) -> bool:
        """A count can be of packs, of what is in them, or of how many more or fewer there are than before."""
        sizes = amounts.numbers(self.title.replace("dozen", "12"))
        is_of_contents = any(count in (size, size * self.quantity) for size in sizes)
        return count == self.quantity or is_of_contents or any(count == abs(self.quantity - each) for each in earlier)


def of_order(ask: Ask, deed: Deed, world: World, whole: str) -> Iterator[str]:
    """Check a purchase or a subscription. `whole` is all of the request."""
    if deed.act == "remove" or not (lines := _lines(deed)):
        return
    told = f"This {'orders' if deed.is_purchase else 'is for'} {brief(', '.join(map(str, lines)), 200)}."
    extra = [each for each in lines if not each.is_called(whole)] if _NOTHING_ELSE.search(whole) else []
    if other := _other_goods(ask, deed, lines, world):
        yield f"You said {in_quotes(other)}. {told}"
    elif counts := _other_counts(ask, deed, lines):
        yield f"You said {listing([each.words for each in counts], 3, ' or ')}. {told}"
    elif 0 < len(extra) < len(lines):
        yield f"You said nothing else. This also orders {brief(str(extra[0]), 200)}."
    elif deed.is_purchase:
        yield from _of_delivery(ask, deed)


def among(spared: Ask, deed: Deed) -> list[str]:
    """Give the goods that a request leaves out, and that are bought all the same."""
    lines = _lines(deed) if deed.is_purchase else []
    return [each.words for each in spared.people if any(telling(e.title) >= telling(each.words) > set() for e in lines)]


def _lines(deed: Deed) -> list[_Line]:
    """Give the goods on the step's last bill, which for a subscription is that of each later period."""
    bills: list[Any] = [each.facts.get("lines") or () for each in deed.step.effects if each.kind == "money"]
    found = (_LINE.fullmatch(str(each.get("label"))) for bill in bills[-1:] for each in bill)
    return [_Line(int(each["count"]), each["title"]) for each in found if each]


def _other_goods(ask: Ask, deed: Deed, lines: Sequence[_Line], world: World) -> str:
    """Give the words for something that is on sale, if the request names none of the goods."""
    phrases = [each.words for each in ask.people if each.cue not in _NOT_OF_GOODS or not deed.is_purchase]
    phrases = [each for each in phrases if not _MEASURE.fullmatch(each.lower().split()[-1])]
    if any(line.is_called(each) for each in phrases[:_MOST] for line in lines):
        return ""
    for phrase in phrases[:3]:
        if deed.is_purchase:
            sold = world.items(deed.step.account, "purchase.search", query=phrase.split()[-1])
            wanted = telling(phrase.split()[-1])
            is_sold = bool(wanted) and any(wanted <= telling(str(each.get("title", ""))) for each in sold)
        else:
            sold = world.items(deed.step.account, "subscription.prices")
            is_sold = any(set() < telling(str(each.get("name", ""))) <= telling(phrase) for each in sold)
        if is_sold:
            return phrase
    return ""


def _other_counts(ask: Ask, deed: Deed, lines: Sequence[_Line]) -> list[Said]:
    """Give the counts that fit neither the goods named after them, nor any goods if they name none."""
    counts = [each for each in ask.said("NUMBER") if _is_a_count(ask, each)][:_MOST]
    earlier = amounts.numbers([getattr(each, "before", None) for each in deed.step.effects], r"[0-9]+(?= ×)")
    for count in counts:
        words = _NEXT_ITEM.split(ask.after(count))[0]
        words = count.cue if count.words[0] in "x×" and not words.strip() else words  # as in "milk x2"
        named = [each for each in lines if each.is_called(words)]
        is_of_packs = deed.is_purchase and count.words[-1] in "x×" and count.words[0].isdecimal()  # as in "2x milk"
        fits = (e.quantity == count.value if is_of_packs else e.has_count(count.value, earlier) for e in named)
        if named and not any(fits):
            return [count]
    return [] if any(line.has_count(each.value, earlier) for each in counts for line in lines) else counts


def _is_a_count(ask: Ask, number: Said) -> bool:
    after = ask.after(number)
    is_counting = (
        number.cue in ("to", "by", "qty", "quantity") or number.words[0] in "x×" or bool(re.match(" [a-z]", after))
    )
    return is_counting and not (_NOT_A_COUNT.match(after) or number.cue in amounts.NOT_OF_AMOUNTS)


def _of_delivery(ask: Ask, deed: Deed) -> Iterator[str]:
    said = re.search(rf"\b({_SPEED}|{'|'.join(_CHEAP)}) (?:delivery|shipping|post)", ask.text)
    chosen = re.search(rf"selected_option_id\W+({_SPEED})\W", deed.text)
    is_cheap = said and chosen and said[1] in _CHEAP and chosen[1] in ("standard", "economy")
    if said and chosen and said[1] != chosen[1] and not is_cheap:
        yield f"You said {said[0]}. This has {chosen[1]} delivery."
