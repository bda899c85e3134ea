"""Summarise many effects in a few sentences, the most serious first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from foreshow.contracts.base.nouns import by_name, is_backup
from foreshow.contracts.base.text import counted, listing, size
from foreshow.contracts.plan.effects import (
    Amount,
    Effect,
    Resource,
    distinct,
    is_aside,
    is_bookkeeping,
    is_estimate,
    is_incidental,
)
from foreshow.contracts.plan.money import shown
from foreshow.contracts.plan.references import readable
from foreshow.contracts.preview.tally import headcount

_WEIGHT = {"irreversible": 0, "compensable": 1, "reversible": 2}
_LOST_DATA, _HARMLESS = (-2, 0), (2, 1)


@dataclass(frozen=True)
class Group:
    effects: list[Effect]

    @property
    def first(self) -> Effect:
        return self.effects[0]

    @property
    def sentence(self) -> str:
        if len(self.effects) == 1 or self.first.group is None:
            return readable(self.first.summary)
        sentence = self.first.group.replace("{count}", f"{len(self.effects):,}", 1)
        if "{bytes}" in sentence:
            sentence = sentence.replace(
                "{bytes}", size(sum(getattr(each, "bytes", 0) or 0 for each in self.effects)), 1
            )
        if "{total}" in sentence:
            sentence = sentence.replace("{total}", f"{sum(getattr(each, 'count', 0) for each in self.effects):,}", 1)
        if "{amount}" in sentence:
            amounts = [each.amount for each in self.effects if each.kind == "money"]
            total = Amount(minor=sum(each.minor for each in amounts), currency=amounts[0].currency)
            sentence = sentence.replace("{amount}", shown(total), 1)
        if "{names}" in sentence:
            sentence = sentence.replace(
                "{names}", readable(listing([getattr(each, "name", "") for each in self.effects], 3)), 1
            )
        if people := self.people:
            return f"{sentence.removesuffix('.')}, to {counted(len(people), 'person', 'people')}: {listing(people, 3)}."
        return sentence

    @property
    def people(self) -> list[str]:
        messages = (effect for effect in self.effects if effect.kind == "message")
        counting = [(effect, {*headcount(effect)}) for effect in messages]
        named = (each.address for effect, own in counting for each in effect.recipients if each.address.lower() in own)
        return list(dict.fromkeys(named))


def grouped(effects: Iterable[Effect]) -> list[Group]:
    alike: dict[object, list[Effect]] = {}
    for index, effect in enumerate(effects):
        currency = effect.amount.currency if effect.kind == "money" else None  # two are never added together
        key = (effect.account, effect.group, effect.reversibility, effect.basis, currency) if effect.group else index
        alike.setdefault(key, []).append(effect)
    groups = [*map(Group, alike.values())]
    emptied = {(each.step, each.id) for group in groups if _is_contents(group.first) for each in _resources(group)}

    def order(group: Group) -> tuple[tuple[int, int], int]:
        """Sort deletions of things that hold data first, followed by their contents and backups."""
        first = group.first
        if first.kind != "resource" or first.change != "delete":
            return _weight(group), 1
        if emptied and any((each.step, f"{each.id}/*") in emptied for each in _resources(group)):
            return _LOST_DATA, 0
        holds_data = _is_contents(first) or ("backups_left" in first.facts and not is_backup(first.type))
        is_lost = first.reversibility == "irreversible" and (holds_data or is_backup(first.type))
        return _LOST_DATA if is_lost else _weight(group), 2 if is_backup(first.type) else int(not holds_data)

    return sorted(groups, key=order)


def _is_contents(effect: Effect) -> bool:
    return effect.kind == "resource" and effect.approximate and effect.change == "delete"


def _resources(group: Group) -> list[Resource]:
    return [each for each in group.effects if each.kind == "resource"]


def headline(effects: Iterable[Effect]) -> str:
    """Summarise a plan in one line. If it has more than three serious consequences, say how many are left out."""
    groups = grouped(effects)
    weighty = [group for group in groups if _weight(group) < _HARMLESS] or groups[:1]
    more = f" And {counted(len(weighty) - 3, 'more consequence')}." if weighty[3:] else ""
    return " ".join(group.sentence for group in weighty[:3]) + more


def _weight(group: Group) -> tuple[int, int]:
    first = group.first
    if first.kind == "money" and not first.estimate:
        return -1, ("now", "next_invoice", "recurring").index(first.when)
    if first.kind == "access" and first.public:
        return 0, 0
    if first.kind == "unknown" and first.may_hide == ("money",) and first.reversibility == "reversible":
        return 2, 3  # a price that is not known
    if is_aside(first) or is_bookkeeping(first):
        return 2, 3
    if first.kind in ("breakage", "unknown"):  # after what cannot be undone, and before the rest
        return 0, 2 if first.kind == "breakage" else 3
    if is_incidental(first):  # after the change that it tells of
        return 1, 2
    if is_estimate(first):
        return 2, 2
    return _WEIGHT[first.reversibility], first.kind == "resource" and first.change != "delete"


def touches(effects: Sequence[Effect]) -> str:
    """Total up the people, resources and money that the effects touch, in one sentence."""
    things, sums = Counter[str](), Counter[str]()
    changed = (each for each in effects if each.kind == "resource" and "unchanged" not in each.facts)
    for thing in distinct(each for each in changed if not is_bookkeeping(each)):
        things[thing.type] += thing.count
    for each in effects:
        if each.kind == "money" and each.when == "now":
            sums[each.amount.currency] += each.amount.minor
    people = {address for each in effects if each.kind in ("message", "access") for address in headcount(each)}
    parts = [counted(len(people), "person", "people")] if people else []
    parts += by_name(things.most_common())
    parts += [shown(Amount(minor=minor, currency=currency)) for currency, minor in sums.items()]
    is_unsure = any(each.kind == "unknown" and {*each.may_hide} - {"breakage", "money"} for each in effects)
    return (
        f"{listing(parts, 6) or 'Nothing that is known'}{', and perhaps more that is not known' if is_unsure else ''}."
    )
