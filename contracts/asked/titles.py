"""Check which message or meeting a request means: by its title, and by "next", "first" and "last"."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime, time, timedelta

from foreshow.contracts.asked import deeds, people, times
from foreshow.contracts.asked.asks import Ask
from foreshow.contracts.asked.deeds import Deed, Thing
from foreshow.contracts.asked.vocabulary import NOUNS, PLAIN
from foreshow.contracts.asked.world import World, words_of
from foreshow.contracts.base.text import brief, in_quotes
from foreshow.contracts.base.zones import when
from foreshow.contracts.english.scene import singular

_GENERIC = re.compile(f"{NOUNS['mail']}|meetings?|events?|appointments?|fwd?")


def of_target(ask: Ask, deed: Deed, world: World) -> Iterator[str]:
    """Words without quotes may only describe a thing, so they count only if another thing has them as its title."""
    thing, topic = deed.old, ask.topic
    if not (thing and topic and thing.start) or not (wanted := telling(topic.words)) or _has(thing, wanted):
        return
    if topic.value or (not _is_a_person(thing, wanted) and any(_has(e, wanted) for e in _titled(deed, wanted, world))):
        yield f"You said {in_quotes(topic.words)}. This one is {in_quotes(brief(thing.title))}."


def of_result(ask: Ask, deed: Deed, _world: World) -> Iterator[str]:
    if ask.new_title and deed.new and deed.act in ("make", "change", "send"):
        wanted, given = telling(ask.new_title), telling(deed.new.title)
        if wanted and not (wanted <= given or (given and given <= wanted)):
            yield f"You said {in_quotes(brief(ask.new_title))}. This is titled {in_quotes(brief(deed.new.title))}."


def of_order(ask: Ask, deed: Deed, world: World, taken: Collection[tuple[str, datetime | None]]) -> Iterator[str]:
    """Look for one that fits the request as well, and comes before this one. `taken` are the plan's own targets."""
    thing, order = deed.old, ask.order
    if not (order and thing and thing.start) or (ask.topic and not _has(thing, telling(ask.topic.words))):
        return
    rivals = [
        each
        for each in (_messages if deed.kind == "mail" else _events)(ask, deed, thing, thing.start, world)
        if each.start
        and (each.start > thing.start if order.value == "last" else each.start < thing.start)
        and (each.title, each.start) not in taken
        and not (ask.topic and not _has(each, telling(ask.topic.words)))
        and not times.unmet(ask, each, deed.kind == "mail", world)
    ]
    if rivals:
        best = (max if order.value == "last" else min)(rivals, key=lambda each: each.start or world.now)
        assert best.start
        yield (
            f"You said the {order.words}. That is {in_quotes(brief(best.title))}, of {when(best.start, world.zone)}. "
            f"This one is {in_quotes(brief(thing.title))}, of {when(thing.start, world.zone)}."
        )


def telling(title: str) -> frozenset[str]:
    """Give the words that tell one title from another."""
    return frozenset(singular(each) for each in words_of(title) if each not in PLAIN and not _GENERIC.fullmatch(each))


def _has(thing: Thing, wanted: frozenset[str]) -> bool:
    own = telling(thing.title)
    joined = "".join(re.findall(r"\w+", thing.title.casefold()))  # "standup" is "Stand-up"
    return all(word in own or (word[3:] and word[:6] in joined) for word in wanted)


def _is_a_person(thing: Thing, wanted: frozenset[str]) -> bool:
    """Whether the words name the sender or a guest, as in "the Amazon email"."""
    return any(each.is_called(word) for word in wanted for each in thing.people)


def _titled(deed: Deed, wanted: frozenset[str], world: World) -> Iterator[Thing]:
    word, account = max(sorted(wanted), key=len), deed.step.account
    if deed.kind == "event":
        found = world.items(account, "calendar.search", title=word[:5], **world.around_now())
        return (deeds.event(each, world.zone) for each in found)
    is_in_text = any(
        each.get("id") == getattr(deed.effect, "id", None) or each.get("subject") == (deed.old and deed.old.title)
        for each in world.items(account, "mail.search", text=word, limit=200, snippet=0)
    )
    found = () if is_in_text and len(wanted) == 1 else world.items(account, "mail.search", subject=word, snippet=0)
    return (deeds.message(each, world.zone) for each in found)


def _messages(ask: Ask, deed: Deed, thing: Thing, start: datetime, world: World) -> Iterator[Thing]:
    assert ask.order
    if ask.order.value == "next" or re.search(r"\b(?:unread|flagged|starred|attach\w+|thread|newsletter)\b", ask.text):
        return iter(())
    query = {"after" if ask.order.value == "last" else "before": start.isoformat()}
    query |= {"from": thing.people[0].address} if ask.people else {}
    if ask.people and not any(people.has(thing, each) for each in ask.people):
        return iter(())
    found = world.items(deed.step.account, "mail.search", folder=thing.folder, limit=20, snippet=0, **query)
    return (deeds.message(each, world.zone) for each in found)


def _events(ask: Ask, deed: Deed, thing: Thing, start: datetime, world: World) -> Iterator[Thing]:
    assert ask.order
    midnight, has_day = datetime.combine(start.date(), time(), world.zone), bool(ask.said("DATE"))
    if ask.order.value == "last":
        first, last = start, midnight + timedelta(days=1) if has_day else world.now
    else:
        first, last = midnight if has_day and ask.order.value == "first" else world.now, start
    named = [each for each in people.whose(ask, deed) if people.fits(thing, each, deed, world)]
    if first >= last or last - first > timedelta(days=366) or (people.whose(ask, deed) and not named):
        return
    window = {"start": first.isoformat(timespec="seconds"), "end": last.isoformat(timespec="seconds")}
    for item in world.items(deed.step.account, "calendar.list", **window):
        each = deeds.event(item, world.zone)
        is_alike = bool(each.people) == bool(thing.people) and each.is_all_day == thing.is_all_day
        is_open = each.start and each.start >= first and item.get("response") != "declined"
        if is_open and (is_alike or ask.topic) and all(people.fits(each, name, deed, world) for name in named):
            yield each
