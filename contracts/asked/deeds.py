"""Sum up a plan's effects as deeds: an act, on one thing, for some people. This serves every adapter alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from email.utils import parseaddr
from functools import cached_property
from itertools import starmap
from typing import Any

from foreshow.contracts.asked.vocabulary import Act, Kind
from foreshow.contracts.asked.world import Person
from foreshow.contracts.english.swaps import moment
from foreshow.contracts.plan.effects import Effect, Message, Money, Resource, is_incidental, principal
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.preview.guests import new_guests
from foreshow.contracts.preview.tally import moves

_ACTS: dict[str, Act] = {"create": "make", "update": "change", "delete": "remove"}
_BY_ACTION: dict[str, Act] = {"cancel": "remove", "change": "change"}
_ANSWERS: dict[str, Act] = {"accepted": "accept", "tentative": "accept", "declined": "decline"}


@dataclass(slots=True)
class Thing:
    """A message, a meeting or another thing, as it is before or after a deed."""

    title: str = ""
    people: Sequence[Person] = ()  # whom it is from, with or for
    start: datetime | None = None
    end: datetime | None = None
    folder: str = ""
    is_all_day: bool = False


@dataclass(eq=False)
class Deed:
    act: Act
    kind: Kind
    step: PlannedStep
    effect: Effect
    old: Thing | None = None  # what it acts on
    new: Thing | None = None  # what it makes, with the people whom that newly reaches

    @property
    def type(self) -> str:
        return getattr(self.effect, "type", self.kind)

    @property
    def is_purchase(self) -> bool:
        return self.step.action.startswith("purchase.")

    @cached_property
    def text(self) -> str:
        """All the names that its resource goes by, with its tags and what is sent, in lower case."""
        names = (getattr(self.effect, each, "") for each in ("name", "id", "target", "grantee"))
        about = (self.effect.facts.get(each) for each in ("tags", "within", "arn"))
        sent = (each.params for each in self.step.requests[:3])
        return " ".join(map(str, (*names, *filter(None, about), *sent))).lower()[:20_000]


def of(steps: Sequence[PlannedStep], zone: tzinfo) -> Iterator[Deed]:
    for step in steps:
        effects = principal(step.effects)
        if sums := [each for each in effects if each.kind == "money" and moves(each)]:
            yield _paying(step, sums[0])
            continue
        for effect in effects:
            if effect.kind == "message":
                yield _writing(step, effect, zone)
            elif effect.kind == "resource" and effect.type == "calendar.event":
                yield _meeting(step, effect, zone)
            elif effect.kind == "resource" and effect.type.startswith("mail."):
                yield _filing(step, effect, zone)
            else:  # anything else that a step does goes with its first effect
                act = _ACTS[effect.change] if effect.kind == "resource" else "change"
                party = next((each.facts for each in step.effects if "party" in each.facts), None)
                thing = Thing(getattr(effect, "name", ""), [_party(party)] if party else ())
                yield Deed(act, "money" if party else "resource", step, effect, thing)
                break


def reached(step: PlannedStep, params: object) -> Iterator[Person]:
    """Yield the people to whom a step chooses to write, or whom it adds to a meeting.

    A reply chooses only those whom its parameters name.
    """
    for effect in step.effects:
        is_mail = effect.kind == "message" and not is_incidental(effect)
        people = [Person(e.address, e.name) for e in getattr(effect, "recipients", ())] if is_mail else drafted(effect)
        if people and effect.facts.get("in_reply_to"):
            given = str(params).lower()
            people = [each for each in people if each.address.lower() in given]
        yield from people
        yield from starmap(Person, new_guests(effect).items())


def drafted(effect: Effect) -> list[Person]:
    """Give the recipients of the draft that an effect saves."""
    if effect.kind != "resource" or effect.type != "mail.draft" or effect.change == "delete":
        return []
    after: Any = effect.after or {}
    return [Person(address) for field in ("to", "cc", "bcc") for address in after.get(field) or ()]


def event(view: Mapping[str, Any], zone: tzinfo, organizer: str = "") -> Thing:
    """Read a meeting from an effect's `before` or `after`, or from an item of a read."""
    given = filter(None, [*view.get("guests", ()), organizer or (view.get("response") and view.get("organizer"))])
    people = [Person(each) if isinstance(each, str) else Person(each["address"], each["name"]) for each in given]
    start, end = _local(view.get("start"), zone), _local(view.get("end"), zone)
    return Thing(str(view.get("title", "")), people, start, end, is_all_day=len(str(view.get("start"))) == 10)


def message(item: Mapping[str, Any], zone: tzinfo) -> Thing:
    """Read a message from an item of a search."""
    sender = Person(*parseaddr(item.get("from", ""))[::-1])
    return Thing(item.get("subject", ""), [sender], _local(item.get("date"), zone), folder=item.get("folder", ""))


def _stored(title: str, facts: Mapping[str, Any], zone: tzinfo) -> Thing:
    sender = Person(facts.get("sender", ""), facts.get("sender_name", ""))
    return Thing(title, (sender,), _local(facts.get("date"), zone), folder=facts.get("folder", ""))


def _writing(step: PlannedStep, effect: Message, zone: tzinfo) -> Deed:
    original: Any = step.yields.get("original")
    old = _stored(original["subject"], original, zone) if original else None
    act: Act = "reply" if effect.facts.get("in_reply_to") else "forward" if old else "send"
    new = Thing(effect.subject, [Person(each.address, each.name) for each in effect.recipients])
    return Deed(act, "mail", step, effect, old, new)


def _filing(step: PlannedStep, effect: Resource, zone: tzinfo) -> Deed:
    act: Act = "draft" if effect.type == "mail.draft" else "remove" if effect.change == "delete" else "file"
    old = _stored(effect.name, effect.facts, zone) if "sender" in effect.facts else None
    return Deed(act, "mail", step, effect, old, Thing(effect.name, drafted(effect)) if act == "draft" else None)


def _meeting(step: PlannedStep, effect: Resource, zone: tzinfo) -> Deed:
    organizer = "" if effect.facts.get("organizer") == effect.facts.get("owner") else effect.facts.get("organizer")
    old = event(effect.before, zone, str(organizer or "")) if effect.before else None
    new = event(effect.after, zone) if effect.after and effect.change != "delete" else None
    if new:
        new = replace(new, people=[Person(*each) for each in new_guests(effect).items()])
    answer = _ANSWERS.get(str((effect.after or {}).get("response")))
    # Changing a series from one date on ends it, and makes a new one.
    is_split = sum(each.kind == "resource" and each.type == effect.type for each in step.effects) > 1
    if is_split:
        return Deed("change", "event", step, effect)
    return Deed(answer or _ACTS[effect.change], "event", step, effect, old, new)


def _paying(step: PlannedStep, effect: Money) -> Deed:
    """A step that ends or alters a subscription is that, whatever money it moves."""
    act: Act = "pay" if effect.direction == "out" else "collect"
    act = _BY_ACTION.get(step.action.rpartition(".")[2], act)
    return Deed(act, "money", step, effect, Thing(people=[_party(effect.facts)] if "party" in effect.facts else ()))


def _party(facts: Mapping[str, Any]) -> Person:
    both = re.fullmatch(r"(?:(.*) \()?([^\s()]+@[^\s()]+)\)?", party := str(facts["party"]))
    return Person(both[2], both[1] or "") if both else Person("", party)


def _local(text: object, zone: tzinfo) -> datetime | None:
    found = moment(text)
    if found is None or not 1 < found.year < 9999:
        return None
    return found.astimezone(zone) if found.tzinfo else found.replace(tzinfo=zone)
