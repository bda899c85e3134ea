"""The blast radius: a tree of what changes, what goes with it, and what breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from foreshow.contracts.plan.effects import Breakage, Effect, Resource, is_bookkeeping

_MOST = 40


@dataclass
class Branch:
    effect: Resource | Breakage
    children: list["Branch"] = field(default_factory=list)

    @property
    def fate(self) -> str:
        if self.effect.kind == "resource":
            return f"{self.effect.change}d".replace("updated", "changed")
        return "broken" if self.effect.facts.get("certain", True) else "doubtful"

    @property
    def caption(self) -> str:
        effect, said = self.effect, {"broken": "breaks", "doubtful": "may break"}.get(self.fate, self.fate)
        link = f": {effect.facts['link']} it" if effect.kind == "breakage" and "link" in effect.facts else ""
        return f"{effect.type} · {said}{link}"

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Drawing:
    trees: list[Branch]
    left_out: int


def draw(effects: Sequence[Effect]) -> Drawing | None:
    """Build the trees. Returns None unless the plan breaks something, or a resource takes others with it."""
    branches: dict[tuple[str, str, str], Branch] = {}
    first: dict[str, Branch] = {}
    roots: list[Branch] = []
    for effect in effects:
        if effect.kind == "resource" and "date" not in effect.facts and not is_bookkeeping(effect):  # mail is listed
            branch = branches[effect.step, effect.type, effect.id] = Branch(effect)
            lead = first.setdefault(effect.step, branch)
            (roots if lead.effect.type == effect.type else lead.children).append(branch)
    for effect in sorted((each for each in effects if each.kind == "breakage"), key=lambda each: len(each.path)):
        above = (branches.get((effect.step, hop.type, hop.id)) for hop in reversed(effect.path[:-1]))
        parent = next(filter(None, above), first.get(effect.step))
        branch = branches[effect.step, effect.type, effect.id] = Branch(effect)
        (parent.children if parent else roots).append(branch)
    trees = [each for each in roots if each.children]
    trees.sort(key=lambda tree: all(each.effect.kind != "breakage" for each in tree.walk()))  # breakage first
    size = sum(1 for tree in trees for _ in tree.walk())
    return Drawing(_first(trees, count()), max(size - _MOST, 0)) if trees else None


def _first(branches: Sequence[Branch], places: Iterator[int]) -> list[Branch]:
    return [Branch(each.effect, _first(each.children, places)) for each in branches if next(places) < _MOST]
