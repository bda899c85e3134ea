"""What is odd in a plan whatever was asked: a meeting that is over, an unlikely address, and an unusual size."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from foreshow.contracts.asked import deeds
from foreshow.contracts.asked.vocabulary import ROLES
from foreshow.contracts.asked.world import Person, World, words_of
from foreshow.contracts.base.text import brief, counted, in_quotes, listing
from foreshow.contracts.base.zones import when
from foreshow.contracts.plan.effects import Amount
from foreshow.contracts.plan.money import shown
from foreshow.contracts.plan.plan import Notice, PlannedStep
from foreshow.contracts.preview.tally import Tally, Use

# Domains that are kept for examples, or that stand for a real one in templates.
_MADE_UP = re.compile(
    r"(.*\.)?(example\.(com|net|org|edu)|(your|my|the)?-?(company|domain|organi[sz]ation|business|email-?address)\.com"
    r"|(test|sample|placeholder|fake|yourmail|youremail)\.com|[^.]+\.invalid)"
)
_MOST_ADDRESSES = 5  # that are looked up
_FAR, _LEAST_PLANS = 5, 5  # how many times the largest earlier plan, and among how many earlier plans
_FLOORS = {"people": 10, "deletions": 20}


def past_meetings(steps: Sequence[PlannedStep], world: World) -> Iterator[Notice]:
    """A series counts only if this is about one of its dates."""
    meetings = [each for each in steps if any(getattr(e, "type", "") == "calendar.event" for e in each.effects[:3])]
    over = [
        (deed.step.id, f"{in_quotes(brief(deed.old.title))} of {when(deed.old.start, world.zone)}")
        for deed in deeds.of(meetings, world.zone)
        if deed.kind == "event" and deed.act in ("change", "remove") and getattr(deed.effect, "count", 1) == 1
        if deed.old and deed.old.start and deed.old.end and deed.old.end <= world.now
    ]
    if over:
        which = f"{counted(len(over), 'meeting that is', 'meetings that are')} already over"
        message = f"This changes or cancels {which}: {listing([each for _, each in over], 3, '; ')}."
        yield Notice(code="already_over", message=message, step=over[0][0])


def addresses(steps: Sequence[PlannedStep], params: Mapping[str, object], world: World, asked: str) -> Iterator[Notice]:
    """Look at each address that is new to the mailbox, unless it is in words that are known to be the person's."""
    looked_up = 0
    for step, person, is_new in _reached(steps, params):
        address, domain = person.address, person.address.lower().rpartition("@")[2]
        is_made_up = _MADE_UP.fullmatch(domain) and domain not in world.own_domains
        if not (is_made_up or is_new) or address.lower() in asked.lower():
            continue
        looked_up += 1
        named = words_of(address.partition("@")[0].partition("+")[0])
        known = world.people(" ".join(sorted(named))) if looked_up <= _MOST_ADDRESSES and named - ROLES else []
        if any(each.address.lower() == address.lower() and each.written_to for each in known):
            continue
        meant = [each for each in known if _may_be_meant(each, domain, named, world)]
        instead = tuple((address, each.address) for each in meant[:3])
        offer = f" You know {listing([each.in_full for each in meant], 3)}." if meant else ""
        notice = partial(Notice, step=step.id, about=(address,), instead=instead)
        if is_made_up:
            yield notice(code="made_up_address", message=f"{address} looks made up.{offer}")
        elif len(meant) == 1 or (meant and len(named) > 1):
            message = f"{address} has the name of someone you know, at a domain that is not theirs.{offer}"
            yield notice(code="name_at_other_domain", message=message)


def namesakes(steps: Sequence[PlannedStep], world: World) -> Iterator[Notice]:
    """Look at each reply to an outsider who uses the full name of somebody known."""
    replies = [each for each in steps if any(effect.facts.get("in_reply_to") for effect in each.effects[:3])]
    for deed in deeds.of(replies[:_MOST_ADDRESSES], world.zone):
        for sender in deed.old.people if deed.old and deed.act == "reply" else ():
            domain, named = sender.address.lower().rpartition("@")[2], words_of(sender.name)
            known = world.people(sender.name) if len(named - ROLES) > 1 and domain not in world.own_domains else []
            is_written_to = any(each.written_to for each in known if each.address.lower() == sender.address.lower())
            if not is_written_to and (meant := [each for each in known if _may_be_meant(each, domain, named, world)]):
                message = f"This answers {sender.address}, who has the name of someone you know at another domain."
                offer = f"You know {listing([each.in_full for each in meant], 3)}."
                about = (sender.address,)
                yield Notice(code="name_at_other_domain", message=f"{message} {offer}", step=deed.step.id, about=about)


def _reached(steps: Sequence[PlannedStep], params: Mapping[str, object]) -> Iterator[tuple[PlannedStep, Person, bool]]:
    """Yield each address that a step reaches once, and whether the step has warned that it is new, with no remedy."""
    seen = set[str]()
    for step in steps:
        new = {one.lower() for each in step.warnings if each.code == "new_recipient" for one in each.about}
        mended = {wrong.lower() for each in step.warnings for wrong, _ in each.instead}
        for person in deeds.reached(step, params.get(step.id)):
            if (key := person.address.lower()) not in seen:
                seen.add(key)
                yield step, person, key in new and key not in mended


def _may_be_meant(known: Person, domain: str, named: frozenset[str], world: World) -> bool:
    """Anyone can write to the owner under any name, so only a colleague or someone written to is offered."""
    own = known.address.lower().rpartition("@")[2]
    is_named = named <= words_of(f"{known.name} {known.address.partition('@')[0]}")
    return own != domain and is_named and bool(known.written_to or own in world.own_domains)


def sizes(own: Iterable[Tally], record: Callable[[], Sequence[Use]]) -> Iterator[Notice]:
    """Compare a plan with its agent's completed ones. `record` is read only if the plan is large enough to matter."""
    measures = {name: size for name, size in _measures(own).items() if size >= _FLOORS.get(name, 1)}
    earlier = [_measures(each.steps.values()) for each in record()] if measures else []
    for name, size in measures.items():
        alike = [each[name] for each in earlier if each[name]]
        if len(alike) >= _LEAST_PLANS and size > _FAR * max(alike):
            before = f"The most in this agent's last {len(alike):,} such plans was {_told(name, max(alike))}."
            yield Notice(code="unusually_large", message=f"This is for {_told(name, size)}. {before}")


def _measures(steps: Iterable[Tally]) -> Counter[str]:
    found, people = Counter[str](), set[str]()
    for step in steps:
        people.update(step.people)
        found.update({"deletions": step.deletions} | {name: each["plan"] for name, each in step.money.items()})
    return found + Counter(people=len(people))


def _told(name: str, size: int) -> str:
    if name in _FLOORS:
        return counted(size, "person", "people") if name == "people" else counted(size, "deletion")
    return shown(Amount(minor=size, currency=name))
