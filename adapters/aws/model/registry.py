"""Where the modules of `services` register their previewers, their reads and the links between resources."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.model.change import Harm
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import Kind, Thing, World
from foreshow.adapters.aws.model.source import READS
from foreshow.adapters.aws.model.step import Step

Apply = Callable[[Step], None]
Finder = Callable[[World, Thing], Iterable[Thing]]


@dataclass(frozen=True)
class Previewer:
    """The hand-written function that works out what one operation would do."""

    name: str
    apply: Apply  # its docstring is its row in the docs
    plain: tuple[str, ...]  # parameters that have no consequence beyond what the request shows
    mints: tuple[str, ...] | Callable[[Fields], dict[str, str]]  # paths into the reply. `*` is each item of a list
    also: tuple[str, ...]  # IAM actions that the call can need besides its own

    @property
    def source(self) -> str:
        service, operation = self.name.split(":")
        return f"https://docs.aws.amazon.com/goto/WebAPI/{catalogue.model(service).metadata['uid']}/{operation}"


@dataclass(frozen=True)
class Link:
    """How one resource depends on another."""

    dependent: type[Kind]
    how: str  # goes between the two, as in "runs as"
    find: Finder
    harm: Harm
    names: Callable[[Thing], Iterable[str | None]] | None  # what a dependent calls its targets, if it knows them

    def is_global(self, target: Thing) -> bool:
        """Whether dependents of this target can be in any region."""
        return not self.dependent.everywhere and (not target.region or target.kind.used_everywhere)

    def regions(self, world: World, target: Thing) -> list[str]:
        return world.regions() if self.is_global(target) else [target.region]


PREVIEWERS: dict[str, Previewer] = {}
LINKS: dict[str, list[Link]] = {}


class Service:
    def __init__(self, name: str, reads: str) -> None:
        """`reads` lists the operations that previews call, which the read-only policy therefore allows."""
        self._name = name
        READS.update(f"{name}:{read}" for read in reads.split())

    def previews(
        self, operations: str, plain: str = "", mints: str | Callable[[Fields], dict[str, str]] = "", also: str = ""
    ) -> Callable[[Apply], Apply]:
        """Register the decorated function as the previewer of these operations."""

        def register(apply: Apply) -> Apply:
            for name in (f"{self._name}:{operation}" for operation in operations.split()):
                minted = tuple(mints.split()) if isinstance(mints, str) else mints
                PREVIEWERS[name] = Previewer(name, apply, tuple(plain.split()), minted, tuple(also.split()))
            return apply

        return register


def link(
    dependent: type[Kind],
    how: str,
    targets: str,
    by: str | Callable[[Thing], Iterable[str | None]] = "",
    narrow: Callable[[Thing], Fields] = lambda _: {},
    find: Finder | None = None,
    harm: Harm = "whole",
    unless: Callable[[Thing], object] = lambda _: False,
) -> None:
    """Register how one kind of resource depends on the kinds whose labels are in `targets`.

    `by` is the dependent's field, or a function, that names its target. If it names none, `find` lists a target's
    dependents. A target that passes `unless` has none by `by`.
    """

    def names(thing: Thing) -> Any:
        value = thing[by] if isinstance(by, str) else by(thing)
        return [value] if isinstance(value, str) else value or ()

    def naming(world: World, target: Thing) -> list[Thing]:
        if unless(target):
            return []
        return world.find(dependent, lambda each: not target.names.isdisjoint(names(each)), **narrow(target))

    for target in targets.split():
        LINKS.setdefault(target, []).append(Link(dependent, how, find or naming, harm, None if find else names))


def users(world: World, thing: Thing) -> list[Thing]:
    """Return the resources that certainly depend on this one."""
    found = world.each(
        lambda each: each.find(world, thing), [each for each in LINKS.get(thing.kind.label, ()) if each.harm != "maybe"]
    )
    return list({user.key: user for each in found for user in each if user.key != thing.key}.values())
