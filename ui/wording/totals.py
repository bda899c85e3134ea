"""Summarise a plan as a few numbers, and as the label of its Approve button."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foreshow.contracts.api import RehearsalView
from foreshow.contracts.base.nouns import is_backup, named
from foreshow.contracts.base.text import counted, size
from foreshow.contracts.plan.effects import (
    Effect,
    Resource,
    binds_nothing,
    distinct,
    is_aside,
    is_estimate,
    is_incidental,
    principal,
)
from foreshow.contracts.preview.tally import headcount
from foreshow.ui.wording import money, review

_CANCELLED = {"calendar.event": "meeting", "stripe.subscription": "subscription"}
_SURE, _UNSURE = "will stop working", "may stop working"
_VERBS = {"create": ("create", "created"), "update": ("change", "changed")}


class Total(NamedTuple):
    figure: str
    words: str
    is_grave: bool = False


def totals(rehearsal: RehearsalView) -> list[Total]:
    """Total the people contacted, the money now and later, the things destroyed, and what cannot be undone."""
    effects = rehearsal.would
    others = [each for each in effects if each.kind != "resource"]
    due, guessed = ([each for each in others if is_estimate(each) is wanted] for wanted in (False, True))
    found = [*_people(others), *_money(due), *_removals(effects), *_harms(others), *_money(guessed)]
    found = found or [Total(names, _VERBS[change][1]) for change, names in _changes(effects).items()]
    firm = [each for each in effects if each.kind not in ("unknown", "breakage") and not binds_nothing(each)]
    if any(each.reversibility == "irreversible" for each in firm):
        is_all = all(each.reversibility == "irreversible" for each in principal(firm))
        return [*found, Total("No undo", "once it has run" if is_all else "for part of it")]
    if not firm or any(
        each.kind == "unknown" and each.may_hide and each.reversibility != "reversible" for each in effects
    ):
        return found
    is_checked = all(each.passed for each in rehearsal.checks if each.name == "way_back")
    if not (is_checked and all(each.holds for each in rehearsal.assurances if each.about == "way_back")):
        return [*found, Total("Undo", "not rehearsed")]
    if all(each.reversibility == "reversible" for each in firm):
        return [*found, Total("All", "can be put back")]
    return [*found, Total("No full undo", "but it can be made up for")]


def consequence(effects: Sequence[Effect]) -> str:
    """Say in a few words what approving the plan does."""
    letters = (effect for effect in effects if effect.kind == "message" and review.is_letter(effect))
    people = {address for effect in letters for address in headcount(effect)}
    removed = [effect for effect in effects if effect.kind == "resource" and effect.change == "delete"]
    cancelled = Counter(_CANCELLED[each.type] for each in removed if each.type in _CANCELLED for _ in range(each.count))
    removed = [effect for effect in removed if effect.type not in _CANCELLED]
    counted_in = [effect for effect in removed if not _is_contents(effect)]
    for_good = _named([effect for effect in counted_in if effect.reversibility == "irreversible"])
    others = _named([effect for effect in counted_in if effect.reversibility != "irreversible"])
    harmed = _breakages(effects)
    broken, at_risk = harmed.pop(_SURE, ""), harmed.pop(_UNSURE, "")
    meetings = Counter(
        e.change for e in effects if e.kind == "resource" and e.type == "calendar.event" and e.change != "delete"
    )
    mails = sum(each.kind == "message" and not is_incidental(each) for each in effects)
    several = f" {mails:,} messages" if mails > max(len(people), 1) else ""
    parts = [
        *money.deeds(effects),
        *(f"cancel {counted(count, noun)}" for noun, count in cancelled.items()),
        *(
            f"{'book' if change == 'create' else 'change'} {counted(count, 'meeting')}"
            for change, count in meetings.items()
        ),
        f"send{several} to {counted(len(people), 'person', 'people')}" if people else "",
        f"delete {for_good or 'data'} for good" if for_good or removed != counted_in else "",
        f"remove {others}" if others else "",
        "forward future mail" if any(each.kind == "access" and each.facts.get("forwards") for each in effects) else "",
        "open to the public" if any(effect.kind == "access" and effect.public for effect in effects) else "",
        f"break {broken}" if broken else "",
        f"risk breaking {at_risk}" if at_risk else "",
        *(f"disturb {names}" for names in harmed.values()),
    ]
    mild = (f"{_VERBS[change][0]} {names}" for change, names in _changes(effects).items())
    said = ", ".join(filter(None, parts)) or ", ".join(mild) or "go ahead"
    return said[:1].upper() + said[1:]


def _people(effects: Sequence[Effect]) -> Iterator[Total]:
    reaching = [each for each in effects if each.kind in ("message", "access")]
    sure = {address for each in reaching if each.facts.get("certain", True) for address in headcount(each)}
    unsure = {address for each in reaching for address in headcount(each)} - sure
    for people, words in ((sure, "contacted"), (unsure, "may be contacted")):
        if people:
            yield Total(counted(len(people), "person", "people"), words)


def _money(effects: Sequence[Effect]) -> Iterator[Total]:
    stops = money.stops(effects)
    regular = {(each.amount, each.way) for each in stops if each.effects[0].when == "recurring"}
    for stop in stops:
        if (first := stop.effects[0]).when == "next_invoice" and (stop.amount, stop.way) in regular:
            continue  # it is the first of those
        way = "saved" if first.direction == "in" and "prices" in first.facts else stop.way
        when = "later" if first.when == "next_invoice" else stop.when.lower()
        yield Total(stop.amount.replace("about ", "≈ "), f"{way} {when}")


def _removals(effects: Sequence[Effect]) -> Iterator[Total]:
    fates: dict[str, list[Resource]] = {"destroyed": [], "cancelled": [], "removed": [], "inside": []}
    for each in effects:
        if each.kind == "resource" and each.change == "delete":
            is_lost = each.reversibility == "irreversible"
            words = "cancelled" if each.type in _CANCELLED else "destroyed" if is_lost else "removed"
            fates["inside" if _is_contents(each) else words].append(each)
    inside = fates.pop("inside")
    yield from (Total(names, words, words == "destroyed") for words, held in fates.items() if (names := _named(held)))
    if held := sum(each.bytes or 0 for each in inside):
        yield Total(size(held), "deleted inside", True)
    elif names := _named(inside):
        yield Total(f"≈ {names}", "deleted inside", True)


def _harms(effects: Sequence[Effect]) -> Iterator[Total]:
    yield from (Total(names, words, True) for words, names in _breakages(effects).items())
    if opened := {each.target for each in effects if each.kind == "access" and each.public}:
        types = {each.id: each.type for each in effects if each.kind == "resource"}
        yield Total(named((types.get(each, ""), 1) for each in sorted(opened)), "made public", True)
    if unknown := sum(each.kind == "unknown" and not is_aside(each) for each in effects):
        yield Total(counted(unknown, "consequence"), "not known")


def _breakages(effects: Sequence[Effect]) -> dict[str, str]:
    """Count the harmed dependents by kind of harm. Each is counted once, under its worst harm."""
    every = (each for each in effects if each.kind == "breakage")
    said = [(str(e.facts.get("harm", _SURE)) if e.facts.get("certain", True) else _UNSURE, e.type, e.id) for e in every]
    worst: dict[tuple[str, str], str] = {}
    for words, kind, name in sorted(said, key=lambda each: (each[0] != _SURE, each[0] == _UNSURE)):
        worst.setdefault((kind, name), words)
    return {
        words: named((kind, 1) for (kind, _), own in worst.items() if own == words)
        for words in dict.fromkeys(worst.values())
    }


def _changes(effects: Sequence[Effect]) -> dict[str, str]:
    changed: dict[str, list[Resource]] = {}
    for each in effects:
        if each.kind == "resource" and each.change != "delete" and "unchanged" not in each.facts:
            changed.setdefault(each.change, []).append(each)
    return {change: names for change, held in changed.items() if (names := _named(held))}


def _is_contents(effect: Resource) -> bool:
    """Whether the effect is a container's contents. Automated backups are counted as backups instead."""
    return effect.approximate and not is_backup(effect.type)


def _named(effects: Sequence[Resource]) -> str:
    return named((each.type, each.count) for each in distinct(effects))
