"""What stops working: a walk from the resources that a step changes to those that depend on them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from foreshow.adapters.aws.model.change import Change, Harm, facts_of
from foreshow.adapters.aws.model.registry import LINKS, Link
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.preview import scope
from foreshow.adapters.aws.preview.indexed_tags import tag_facts
from foreshow.adapters.aws.preview.scope import Search, in_regions
from foreshow.adapters.aws.references.search import Coverage, dependents
from foreshow.adapters.aws.references.view import view_of
from foreshow.adapters.kit import Breakage, Hop


@dataclass(frozen=True)
class _Reached:
    cause: Change
    path: tuple[Thing, ...]
    how: str
    sure: bool
    harm: Harm
    is_last: bool = False


@dataclass
class Walk:
    """The searches that were made while looking for dependents."""

    searches: list[Search] = field(default_factory=list)
    gaps: dict[str, str] = field(default_factory=dict)  # of the searches that were not complete
    unsearched: list[str] = field(default_factory=list)


def add_breakage(changes: Sequence[Change], before: World, hops: int) -> Walk:
    """Add a `breakage` effect for each resource that depends on a changed one.

    `before` is the world as the step finds it. Each dependent is named once, by its surest and shortest path.
    """
    walk, coverage = Walk(), Coverage()
    deleted = {change.thing.key for change in changes if change.after is None}
    frontier = [
        _Reached(change, (change.thing,), "", change.breaks == "surely", "whole")
        for change in changes
        if change.breaks != "nothing"
    ]
    known = [
        _Reached(change, (change.thing, thing), how, harm != "maybe", harm)
        for change in changes
        for thing, how, harm in change.hits
    ]
    origins = deleted | {each.path[0].key for each in (*frontier, *known)}
    down = {name for change in changes if change.breaks == "surely" for name in change.thing.names}
    reached: dict[tuple[str, str, str], _Reached] = {}
    for depth in range(hops + 1):
        found, known, frontier = [*_next(before, frontier, walk), *known, *_named(before, frontier, coverage)], [], []
        for each in sorted(found, key=lambda each: not each.sure):
            key = each.path[-1].key
            if key in origins or (key in reached and (reached[key].sure or not each.sure)):
                continue
            if (legs := each.path[-1].kind.stands_on(before, each.path[-1])) and down.issuperset(legs):
                each = replace(each, harm="whole")
            if depth < hops:
                reached[key] = each
                frontier += [] if each.is_last else [each]
            elif key not in reached:
                before.gaps[f"what breaks more than {hops} hops away"] = "The walk stops there. `hops` sets how far."
    named = _without_repeats([*reached.values()])
    alike = Counter((each.path[-1].kind, each.sure) for each in named)
    tags = tag_facts(before, (each.path[-1] for each in named))
    for each in named:
        each.cause.effects.append(_effect(each, many=alike[each.path[-1].kind, each.sure] > 5))
        each.cause.add_facts(-1, **tags.get(each.path[-1].key, {}))
    view = view_of(before.source)
    searches, unsearched = scope.of_the_index(coverage, is_recheck=bool(view and view.recheck))
    walk.searches += searches
    walk.unsearched += unsearched
    return walk


def _without_repeats(reached: Sequence[_Reached]) -> list[_Reached]:
    """Drop a dependent that another one stands for, unless a path leads on from it.

    A service stands for the task definition that it runs. A link and the index can give one resource two ids.
    """
    passed = {thing.key for each in reached for thing in each.path[:-1]}
    seen = {task.arn for each in reached if isinstance(task := each.path[-1]["Task"], Thing)}
    repeats = set()
    for thing in (each.path[-1] for each in sorted(reached, key=lambda each: not each.sure)):
        if thing.arn and thing.arn in seen and thing.key not in passed:
            repeats.add(thing.key)
        seen.add(thing.arn)
    return [each for each in reached if each.path[-1].key not in repeats]


def is_deletion(change: Change) -> bool:
    main = change.effects[0]
    return change.breaks != "nothing" and main.kind == "resource" and main.change == "delete"


def _named(world: World, frontier: Sequence[_Reached], coverage: Coverage) -> list[_Reached]:
    """Look the frontier up in the index. What names a resource that loses only a part, such as its logs, gets by."""

    def look_up(at: _Reached) -> tuple[list[_Reached], Coverage]:
        own, is_sure = Coverage(), at.sure and at.harm == "whole"
        found = dependents(world, at.path[-1], len(at.path) == 1 and is_deletion(at.cause), own)
        return [
            _Reached(at.cause, (*at.path, thing), how, is_sure and harm != "maybe", harm, is_last)
            for thing, how, harm, is_last in found
        ], own

    results = world.each(look_up, [at for at in frontier if at.harm in ("whole", "maybe")])
    for _, own in results:
        coverage.add(own)
    return [each for found, _ in results for each in found]


def _next(world: World, frontier: Sequence[_Reached], walk: Walk) -> list[_Reached]:
    def follow(job: tuple[_Reached, Link, str]) -> tuple[list[_Reached], dict[str, str]]:
        at, link, region = job
        sure = at.sure and at.harm == "whole" and link.harm != "maybe"
        own = replace(world.within(region), gaps={})
        found = [
            _Reached(at.cause, (*at.path, each), link.how, sure, link.harm) for each in link.find(own, at.path[-1])
        ]
        return found, own.gaps

    links = [
        (at, link)
        for at in frontier
        for link in LINKS.get(at.path[-1].kind.label, ())
        if at.harm != "starved" or link.harm == "starved"
    ]
    if world.source.other_regions is not None and any(link.is_global(at.path[-1]) for at, link in links):
        walk.unsearched.append("regions that `other_regions` leaves out")
    jobs = [(at, link, region) for at, link in links for region in link.regions(world, at.path[-1])]
    results = world.each(follow, jobs)
    missed: dict[str, dict[str, str]] = defaultdict(dict)
    for (_, link, region), (_, gaps) in zip(jobs, results, strict=True):
        where = "" if link.dependent.everywhere else region or world.region
        walk.searches.append(Search(link.dependent.plural(), where, not gaps))
        for about, why in gaps.items():
            plain = about.removesuffix(f" in {where}")
            missed[plain][where if plain != about else ""] = why
    # A read that is denied in every region is one unknown.
    walk.gaps |= {about + in_regions(why): min(why.values()) for about, why in missed.items()}
    return [each for found, _ in results for each in found]


def _effect(reached: _Reached, many: bool) -> Breakage:
    *_, target, thing = reached.path
    verb = "May break" if not reached.sure else "Breaks a part of" if reached.harm == "part" else "Breaks"
    return Breakage(
        summary=f"{verb} {thing}: it {reached.how} {target}.",
        group=f"{'Breaks' if reached.sure else 'May break'} {{count}} {thing.kind.plural()}: {{names}}."
        if many
        else None,
        reversibility="reversible" if reached.cause.effects[0].reversibility == "reversible" else "compensable",
        basis="inferred",
        facts=facts_of(thing) | {"certain": reached.sure, "hops": len(reached.path) - 1, "link": reached.how},
        type=thing.kind.label,
        id=thing.id,
        name=thing.name,
        because=f"It {reached.how} {target}.",
        path=tuple(Hop(type=each.kind.label, id=each.id, name=each.name) for each in reached.path),
    )
