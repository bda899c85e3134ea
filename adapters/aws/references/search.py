"""Looking a resource up in the index: what names it, and how far that answer can be trusted."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from foreshow.adapters.aws.model.change import Harm
from foreshow.adapters.aws.model.registry import LINKS
from foreshow.adapters.aws.model.resource import KINDS, Thing, World
from foreshow.adapters.aws.references import explorer, table
from foreshow.adapters.aws.references.addresses import addresses
from foreshow.adapters.aws.references.callers import Caller, callers
from foreshow.adapters.aws.references.names import Reference, Target, references_in
from foreshow.adapters.aws.references.row import Row, kind_called
from foreshow.adapters.aws.references.shelf import NEVER, Shelf
from foreshow.adapters.aws.references.view import Hit, View, view_of
from foreshow.adapters.kit import Consulted

_FEW_REGIONS = 3  # up to this many are all read as the call's own is
_HARMS: tuple[Harm, ...] = ("whole", "part", "maybe")
_PROGRAMS = ("ecs.service", "lambda.function")
_LINKED_BY_NAME = (
    "autoscaling",
    "elbv2",
    "events",
    "logs",
    "secretsmanager",
    "sns",
)  # services whose calls a link finds

_CALLER, _WITHHELD = kind_called("aws.caller", "caller"), kind_called("aws.resource", "resource")


class Dependent(NamedTuple):
    thing: Thing
    how: str
    harm: Harm
    is_last: bool = False  # what depends on it is not harmed, or is not ours to search


@dataclass
class Coverage:
    """Where the index was searched. An age is in seconds, and is 0 for what was read for this preview."""

    ages: dict[tuple[str, str], float | None] = field(default_factory=dict)  # by plural and region. None if unread
    far: dict[tuple[str, str], float | None] = field(default_factory=dict)  # what only the background has read
    unindexed: set[str] = field(default_factory=set)  # other services in which Resource Explorer lists something

    @property
    def unread_models(self) -> list[str]:
        """The unread kinds whose resources have tags in a preview, so that a guard could be on one."""
        modelled = {row.plural for row in table.ROWS if row.is_modelled}
        return [plural for (plural, _), age in self.ages.items() if age is None and plural in modelled]

    def add(self, other: "Coverage") -> None:
        self.unindexed |= other.unindexed
        for own, more in ((self.ages, other.ages), (self.far, other.far)):
            own |= {key: _older(own.get(key, 0), age) for key, age in more.items()}


class _Found(NamedTuple):
    hits: list[Hit]
    coverage: Coverage


def dependents(world: World, thing: Thing, is_deleted: bool, coverage: Coverage) -> list[Dependent]:
    """Return what names a resource, after the plan's earlier steps, and add where that was searched to `coverage`."""
    topic, view = table.topic_of(thing), view_of(world.source)
    if thing.new or not topic:
        return []
    if view is None:
        coverage.ages["the configuration of other services", ""] = None
        return []
    world = world.within(thing.region)
    if (hosts := addresses(view, thing, world.region) if is_deleted else []) is None:
        coverage.ages[f"references to the address of {thing}", ""] = None
    target = Target(thing, hosts or ())
    granted = callers(world, thing) if is_deleted else []
    key = (thing.key, thing.names, is_deleted)
    found = world.source.once(("named", key), lambda: _search(view, world, target, is_deleted, granted))
    coverage.add(found.coverage)
    own = [*filter(None, world.each(lambda hit: _dependent(world, hit, target), found.hits))]
    own += _set_by_the_plan(world, target, topic)
    unseen = (each for each in granted if not _is_accounted_for(each, found, world))
    result = [*own, *(_from_policy(each) for each in unseen)]
    if topic not in ("vpc", "ec2", "profile"):
        for other in world.source.once(("named abroad", key), lambda: _consult(view, world.region, target, is_deleted)):
            result += _abroad(other, world.region, coverage)
    return result


def _search(
    view: View, world: World, target: Target, is_deleted: bool, granted: list[Caller], is_own: bool = True
) -> _Found:
    thing, topic = target.thing, table.topic_of(target.thing)
    is_global = not thing.region or thing.kind.used_everywhere
    home = [world.region] if is_own else [*dict.fromkeys((world.region, view.index.home))]
    regions = World(world.source, world.region).regions() if is_global and is_own else home
    # After a restart, a recheck has to read what the preview had from the index.
    is_restarted = bool(view.recheck and view.recheck.timestamp() < view.index.made_at)
    near = regions if len(regions) <= _FEW_REGIONS or is_restarted else home

    def bears(row: Row, region: str) -> bool:
        is_in_reach = is_own and (is_global or row.is_global or region == world.region)
        links = LINKS.get(thing.kind.label, ()) if is_in_reach else ()
        is_linked = any(getattr(each.dependent, "label", None) == row.linked for each in links)
        is_blind = bool(target.addresses) and row.label in _PROGRAMS  # a link does not know the target's addresses
        return (is_deleted or not row.is_weak) and (is_blind or not is_linked)

    rows = [row for row in table.ROWS if row.can_name(topic) and bears(row, world.region)]
    fresh = [*dict.fromkeys(view.index.shelf(row, region) for region in near for row in rows)]
    far = [view.index.shelf(row, each) for each in regions if each not in near for row in rows if not row.is_global]
    far = [shelf for shelf in far if shelf.row is not table.EXPLORER]
    in_use = [shelf for shelf in far if any(each.listed or each.detailed for each in shelf.all())]
    ages = dict(zip([*fresh, *in_use], view.source.each(view.refresh, [*fresh, *in_use]), strict=True))
    coverage = Coverage(unindexed=explorer.unindexed_services(fresh))
    for shelf in (each for each in fresh if each.row is not table.EXPLORER):
        where = "" if shelf.row.is_global else shelf.region
        coverage.add(Coverage({(shelf.row.plural, where): ages[shelf]}))
    for shelf in far:
        read_at = shelf.read_at
        coverage.far[shelf.row.plural, shelf.region] = None if read_at == NEVER else max(view.began - read_at, 0)

    def hits(shelf: Shelf) -> list[Hit]:
        suspects = [each.name for each in granted if each.service == shelf.row.service and ages.get(shelf)]
        return [each for each in view.hits(shelf, target, is_own, suspects) if not (is_own and _is_itself(each, thing))]

    stocked = [each for each in view.index.shelves() if each.entries and bears(each.row, each.region)]
    found = [hit for some in view.source.each(hits, stocked) for hit in some]
    return _Found(
        sorted(found, key=lambda hit: (_HARMS.index(_harm(hit)), hit.shelf.row.label, hit.entry.id)), coverage
    )


def _is_itself(hit: Hit, thing: Thing) -> bool:
    is_alike = hit.shelf.row.label == thing.kind.label and _region(hit) == thing.region
    return hit.entry.arn in thing.names or (is_alike and not {hit.entry.id, hit.entry.name}.isdisjoint(thing.names))


def _dependent(world: World, hit: Hit, target: Target) -> Dependent | None:
    row, thing = hit.shelf.row, _thing(hit)
    if any(each is None or _is_repointed(each, hit, target) for each in _as_changed(world, thing)):
        return None
    if row.is_modelled:  # for its tags, and for the links that lead on from it
        with suppress(KeyError):  # of an odd reply
            own = World(world.source, thing.region or world.region, world.changes)
            thing = own.look(KINDS[row.label], thing.id) or thing
    return Dependent(thing, _how(row, hit.references), _harm(hit), row.is_weak)


def _as_changed(world: World, thing: Thing) -> Iterator[Thing | None]:
    """Yield what earlier steps have made of a resource, which is None if they delete it."""
    for label, things in world.changes.items():
        for (region, id), changed in things.items():
            is_alike = (label, region) == (thing.kind.label, thing.region)
            is_named = id in (thing.id, thing.name) or thing.id.endswith(f":service/{id}")  # ECS lists only ARNs
            if id == thing.arn or (is_alike and is_named):
                yield changed


def _is_repointed(changed: Thing, hit: Hit, target: Target) -> bool:
    """Whether an earlier step overwrites every field that names the target."""
    is_overwritten = all(each.field in changed.state for each in hit.references)
    return is_overwritten and not _named_by(changed, target)


def _set_by_the_plan(world: World, target: Target, topic: str) -> list[Dependent]:
    """Return what will name the target only once an earlier step has run."""
    labels = {row.label for row in table.ROWS if row.can_name(topic) and not (row.is_weak or row.linked)}
    changed = (each for label in sorted(labels) for each in world.changes.get(label, {}).values() if each)
    naming = ((each, _named_by(each, target)) for each in changed)
    return [
        Dependent(each, f"has a setting ({found[0].field}) that names", found[0].harm, True)
        for each, found in naming
        if found
    ]


def _named_by(thing: Thing, target: Target) -> list[Reference]:
    settings = {name: value for name, value in thing.state.items() if name != "Policy"}
    return target.named_in(references_in(settings, thing.kind.label.partition(".")[0], thing.region), thing.region)


def _is_accounted_for(caller: Caller, found: _Found, world: World) -> bool:
    """Whether the caller's own configuration has been read, which tells more than the policy does."""
    if any(caller.name in (each.entry.id, each.entry.name) for each in found.hits):
        return True
    if caller.account not in ("", world.source.account) or caller.region not in ("", world.region):
        return False
    plurals = {row.plural for row in table.ROWS if row.service.startswith(caller.service)}
    ages = [age for (plural, _), age in found.coverage.ages.items() if plural in plurals]
    return None not in ages and bool(ages or caller.service in _LINKED_BY_NAME)


def _from_policy(caller: Caller) -> Dependent:
    thing = Thing(_CALLER, caller.arn, caller.region, {}, {"Arn": caller.arn})
    return Dependent(thing, "is named in the policy of", "maybe", True)


def _consult(view: View, region: str, target: Target, is_deleted: bool) -> list[Consulted[_Found | None]]:
    def search(other: View) -> _Found | None:
        if other.source.account == view.source.account:
            return None
        world = World(other.source, region)
        return _search(replace(other, recheck=view.recheck), world, target, is_deleted, [], is_own=False)

    with view.source.once("consulting", threading.Lock):  # the daemon opens each other account once, on one thread
        return view.consult(search)


def _abroad(other: Consulted[_Found | None], region: str, coverage: Coverage) -> list[Dependent]:
    ages = other.found.coverage.ages.values() if other.found is not None else [None] if other.trouble else []
    for age in ages:
        coverage.add(Coverage({(f"the account {other.account}", region): age}))
    if other.found is None or not other.found.hits:
        return []
    other.cite()
    if other.is_withheld:  # not even how many, or of which type
        hidden = Thing(
            _WITHHELD, f"account {other.account}", "", {}, {"Name": f"(name withheld) in the account {other.account}"}
        )
        return [Dependent(hidden, "has a setting that names", _harm(each), True) for each in other.found.hits[:1]]
    found = []
    for hit in other.found.hits:
        thing = _thing(hit)
        info = thing.info | {"Name": f"{thing.name} in the account {other.account}", "OtherAccount": True}
        named = Thing(thing.kind, f"{other.account}/{thing.id}", thing.region, {}, info)
        found.append(Dependent(named, _how(hit.shelf.row, hit.references), _harm(hit), True))
    return found


def _thing(hit: Hit) -> Thing:
    return Thing(hit.shelf.row.kind, hit.entry.id, _region(hit), {}, {"Name": hit.entry.name, "Arn": hit.entry.arn})


def _region(hit: Hit) -> str:
    """Return where a resource lives. A trail is also listed in the other regions that it covers."""
    named = (hit.entry.arn or "").split(":")[3:4]
    return "" if hit.shelf.row.is_global else (named and named[0]) or hit.shelf.region


def _how(row: Row, references: list[Reference]) -> str:
    gravest = min(references, key=lambda each: (_HARMS.index(each.harm), each.field))
    return row.how or f"has a setting{f' ({gravest.field})' if gravest.field else ''} that names"


def _harm(hit: Hit) -> Harm:
    gravest = min(_HARMS.index(each.harm) for each in hit.references)
    return _HARMS[max(gravest, _HARMS.index(hit.shelf.row.harm))] if hit.is_confirmed else "maybe"


def _older(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else max(one, other)
