"""Many effects as a few sentences, the weightiest first."""

from collections.abc import Iterable
from dataclasses import dataclass

from foreshow.contracts.effects import Effect

_WEIGHT = {"irreversible": 0, "compensable": 1, "reversible": 2}


@dataclass(frozen=True)
class Group:
    effects: list[Effect]

    @property
    def first(self) -> Effect:
        return self.effects[0]

    @property
    def sentence(self) -> str:
        if len(self.effects) == 1 or self.first.group is None:
            return self.first.summary
        return self.first.group.replace("{count}", f"{len(self.effects):,}", 1)


def grouped(effects: Iterable[Effect]) -> list[Group]:
    alike: dict[object, list[Effect]] = {}
    for index, effect in enumerate(effects):
        key = (effect.account, effect.group, effect.reversibility, effect.basis) if effect.group else index
        alike.setdefault(key, []).append(effect)
    return sorted(map(Group, alike.values()), key=_weight)


def _weight(group: Group) -> tuple[int, bool]:
    first = group.first
    return _WEIGHT[first.reversibility], first.kind == "resource" and first.change != "delete"
